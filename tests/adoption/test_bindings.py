"""The vendored header, and the example that is built with it."""

import re
import sys

import pytest
from amalgamate import amalgamate
from build_helpers import (
    EXAMPLE_CHECK,
    EXAMPLE_ERROR,
    QUICK_BUILD,
    WARNINGS,
    build_and_check_example,
    copy_examples,
    get_diagnostics,
    run_command,
)
from environment import ROOT
from triton_python import ensure_installed


def test_the_wheel_ships_the_single_header():
    path = run_command(ensure_installed(), "-I", "-m", "tensorspan", "--single-header").strip()
    with open(path, encoding="utf-8") as file:
        header = file.read()
    assert header == amalgamate()
    assert re.match(r"/\* tensorspan \d+\.\d+\.\d+, ", header)
    assert (ROOT / "LICENSE").read_text() in header


@pytest.mark.parametrize("name", ["pybind11", "nanobind"])
def test_the_single_header_has_casters_for_libraries_included_before_it(name):
    example = ROOT / "examples" / "bindings" / name
    vendored = f"#include <{name}/{name}.h>\n" + amalgamate().replace("#pragma once\n", "")
    source = (example / "module.cpp").read_text()
    source = source.replace(f"#include <tensorspan/{name}.hpp>\n", vendored)
    assert get_diagnostics(source, f"-iquote{example}", *WARNINGS) == ""


@pytest.fixture(scope="module")
def two_versions(tmp_path_factory):
    """Builds the C API example with this version, and a later one with a different message."""
    examples = [copy_examples(tmp_path_factory.mktemp(name)) / "bindings/c_api" for name in "ab"]
    run_command(sys.executable, ROOT / "tools/amalgamate.py", "tensorspan.hpp", cwd=examples[0])
    build_and_check_example(examples[0])

    later_header = re.sub(r"(#define TENSORSPAN_VERSION_PATCH) \d+", r"\1 999", amalgamate())
    (examples[1] / "tensorspan.hpp").write_text(
        later_header.replace("expected shape", "required shape")
    )
    build = [sys.executable, "setup.py", "build_ext", "--build-lib=installed"]
    run_command(*build, cwd=examples[1], **QUICK_BUILD)
    return [next((example / "installed").glob("nearest.*.so")) for example in examples]


@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_two_versions_in_one_process(two_versions, scope):
    script = f"import os, sys\nsys.setdlopenflags(os.RTLD_NOW | os.{scope})\n"
    for library in two_versions:
        script += f"sys.path[0] = {str(library.parent)!r}\n{EXAMPLE_CHECK}\n"
        script += "del sys.modules['nearest']\n"
    output = run_command(sys.executable, "-c", script)
    assert output == EXAMPLE_ERROR + EXAMPLE_ERROR.replace("expected", "required")


def test_two_versions_share_no_symbol(two_versions):
    command = ["nm", "--dynamic", "--defined-only", "--format=just-symbols"]
    first, second = (
        {name for name in run_command(*command, library).split() if "tensorspan" in name}
        for library in two_versions
    )
    assert first
    assert not first & second
