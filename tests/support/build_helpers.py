"""Helpers that build and compile as a user would, outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from environment import ROOT, ensure_environment, get_environment_variables

HEADERS = ROOT / "include" / "tensorspan"
SITE_PACKAGES = Path(sysconfig.get_path("platlib"))
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
QUICK_BUILD = {"CXXFLAGS": "-O0 -g0", "SKBUILD_CMAKE_BUILD_TYPE": "None"}
EXAMPLE_OUTPUT = "1 2 3 4 5 6 "

# The checks that every example in examples/bindings/ must pass.
EXAMPLE_CHECK = """
import array, nearest
points = [[0, 0], [5, 5], [9, 0]]
def search(queries): return memoryview(nearest.search(points, queries)).tolist()
assert search([[8.5, 1], [1, 1], [4, 6]]) == [2, 0, 1]
assert search(array.array("f", [4, 4])) == [1]
assert search([]) == []
try: search([[1, 2, 3]])
except ValueError as error: print(error)
"""
EXAMPLE_ERROR = "expected shape (any, 2), got (1, 3)\n"


def run_command(*command, cwd=None, **variables):
    """Runs `command`, which must succeed, with .env/main on PATH. Returns its stdout."""
    environment = {**get_environment_variables("main"), **variables}
    process = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def get_diagnostics(source, *flags, compiler="c++", mode=("-fsyntax-only",)):
    """Returns the compiler's diagnostics for `source`, or an empty string if there are none."""
    third_party_directories = [
        sysconfig.get_path("include"),
        SITE_PACKAGES / "pybind11/include",
        SITE_PACKAGES / "nanobind/include",
        ensure_environment("libtensorflow") / "include",
    ]
    command = [compiler, "-std=c++20", *mode, f"-I{HEADERS.parent}", *flags]
    command += [*(f"-isystem{directory}" for directory in third_party_directories), "-xc++", "-"]
    environment = {**os.environ, "LC_ALL": "C"}
    process = subprocess.run(command, input=source, env=environment, capture_output=True, text=True)
    return process.stderr or ("" if process.returncode == 0 else f"exit code {process.returncode}")


def make_include_line(header):
    """Returns the #include line for `header`, a path under HEADERS."""
    name = header.relative_to(HEADERS.parent).as_posix()
    return f"#include <{name}>\n"


def copy_examples(directory):
    return shutil.copytree(ROOT / "examples", directory / "examples")


def make_repository(directory):
    """Creates a git repository of the current working tree in `directory`, on the branch main."""
    file_list = run_command(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    )
    for name in file_list.splitlines():
        if (ROOT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-b", "main"], ["add", "."], [*author, "commit", "-m", "All"]):
        run_command("git", *step, cwd=directory)
    return directory


def build_and_check_example(example, python=sys.executable):
    """Installs one of examples/bindings/ with pip, in an isolated build, and calls it."""
    target = example / "installed"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--target", target, example]
    run_command(*pip, **QUICK_BUILD)
    assert run_command(python, "-c", EXAMPLE_CHECK, cwd=target) == EXAMPLE_ERROR
