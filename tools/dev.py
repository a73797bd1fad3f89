#!/usr/bin/env python3
"""The project's commands. Each installs what it needs into .env/ first."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
from pathlib import Path

from environment import ROOT, ensure_environment, get_environment_variables, run_or_exit

BUILD = ROOT / "build" / "default"


BENCH_PATH = os.pathsep.join(
    map(str, [BUILD / "modules", ROOT / "bench/baselines", ROOT / "tools"])
)


def run_tool(*command: str | Path, **variables: str) -> None:
    run_or_exit(*command, env={**get_environment_variables("main"), **variables})


def list_sources(*patterns: str) -> list[str]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns]
    names = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return [name for name in names if (ROOT / name).exists()]


def build_targets(targets: list[str]) -> None:
    """Build the tests, or the named targets."""
    run_tool("cmake", "--preset", "default", "--log-level=WARNING")
    run_tool("cmake", "--build", "--preset", "default", "--target", *(targets or ["all"]))


def print_cpu_levels() -> None:
    """Print each C++ test program's report of CPU levels, which ctest only writes to its log."""
    program = ""
    for line in (BUILD / "Testing/Temporary/LastTest.log").read_text(errors="replace").splitlines():
        if " Test: " in line:
            program = line.split()[-1]
        elif line.startswith("CPU levels run:"):
            print(f"{program:20}{line}", flush=True)


def run_tests(arguments: list[str]) -> None:
    """Build and run all tests. With arguments, run only pytest with them."""
    build_targets([])
    if not arguments:
        run_tool("ctest", "--preset", "default", "--parallel", "2")
        print_cpu_levels()
    run_tool("python", "-m", "pytest", *arguments)


def run_annoy_demo(arguments: list[str]) -> None:
    """Time stock Annoy and Annoy with tensorspan on TensorFlow tensors."""
    run_or_exit(
        "python",
        "examples/annoy/demo.py",
        *arguments,
        env={**get_environment_variables("annoy"), "PYTHONPATH": str(ROOT / "tools")},
    )


def run_long_tests(arguments: list[str]) -> None:
    """Run the slow checks in tests/long/: other Pythons, compilers and platforms, and fuzzing."""
    build_targets([])
    run_tool("python", "-m", "pytest", "tests/long", *arguments)


def format_sources(files: list[str]) -> None:
    """Format the named files, or all, with clang-format and ruff."""
    if cpp := [name for name in list_sources(*files) if name.endswith((".hpp", ".cpp"))]:
        run_tool("clang-format", "-i", *cpp)
    if python := [name for name in list_sources(*files) if name.endswith((".py", ".pyi"))]:
        run_tool("ruff", "check", "--quiet", "--fix-only", *python)
        run_tool("ruff", "format", "--quiet", *python)


def lint_sources(files: list[str]) -> None:
    """Run clang-format, ruff, mypy and clang-tidy. With files, run clang-tidy on those only."""
    run_tool("clang-format", "--dry-run", "--Werror", *list_sources("*.hpp", "*.cpp"))
    run_tool("ruff", "check")
    run_tool("ruff", "format", "--check", *list_sources("*.py", "*.pyi"))
    typed_directories = {Path(name).parent for name in list_sources("*.py", ":!tests")}
    for directory in sorted(typed_directories):
        run_tool(
            "mypy",
            "--no-error-summary",
            *sorted((ROOT / directory).glob("*.py")),
            MYPYPATH=BENCH_PATH,
        )

    # A separate build directory, so that the tests can run meanwhile.
    directory = ROOT / "build" / "lint"
    options = ["--log-level=WARNING", "-DUNITY_TESTS=OFF"]
    run_tool("cmake", "--preset", "default", "-B", directory, *options)
    # A file that is built with several sets of flags is checked with the first.
    selected_files = {str(ROOT / name) for name in list_sources(*(files or ["*.cpp"]))}
    entries = json.loads((directory / "compile_commands.json").read_text())
    first_entries = {
        entry["file"]: entry for entry in reversed(entries) if entry["file"] in selected_files
    }
    database = directory / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(first_entries.values())))
    # Use the standard library of the GCC that builds, wherever it is installed.
    libgcc = Path(subprocess.check_output(["c++", "-print-libgcc-file-name"], text=True))
    run_tool(
        "run-clang-tidy.py",
        "-quiet",
        "-p",
        database,
        f"-extra-arg=--gcc-install-dir={libgcc.parent}",
    )


def run_benchmark(arguments: list[str]) -> None:
    """Run the benchmark bench/NAME/run.py: bench NAME [its arguments]."""
    names = sorted(path.parent.name for path in ROOT.glob("bench/*/run.py"))
    if not arguments or arguments[0] not in names:
        raise SystemExit(f"name a benchmark: {', '.join(names)}")
    if arguments[0] == "matrix":
        ensure_environment("compilers")  # one variant of the subject is built with Clang
    build_targets([f"bench_{arguments[0]}"])
    run_tool("python", f"bench/{arguments[0]}/run.py", *arguments[1:], PYTHONPATH=BENCH_PATH)


def main() -> None:
    commands = {
        "annoy": run_annoy_demo,
        "test": run_tests,
        "long": run_long_tests,
        "lint": lint_sources,
        "format": format_sources,
        "build": build_targets,
        "bench": run_benchmark,
    }
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:8}{command.__doc__}" for name, command in commands.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=commands)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    commands[options.command](options.arguments)


if __name__ == "__main__":
    main()
