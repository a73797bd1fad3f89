"""The headers compile without warnings: each alone, and after other projects' headers."""

import os
import re
import sys
from pathlib import Path

import pytest
from amalgamate import amalgamate
from build_helpers import HEADERS, SITE_PACKAGES, WARNINGS, get_diagnostics, make_include_line
from environment import ROOT, ensure_environment
from presets import install_from_debian

ALL_HEADERS = sorted(HEADERS.rglob("*.hpp"))
ALL_INCLUDES = "".join(map(make_include_line, ALL_HEADERS))
EXAMPLES = ROOT / "examples" / "bindings"
PREFIX = Path(sys.prefix)

# Each third-party library's headers, and the include directories that they need.
THIRD_PARTY_HEADERS = {
    "numpy": (["Python.h", "numpy/arrayobject.h"], [SITE_PACKAGES / "numpy/_core/include"]),
    "torch": (
        ["torch/extension.h", "ATen/DLConvertor.h"],
        [PREFIX / "include", PREFIX / "include/torch/csrc/api/include"],
    ),
    "tensorflow": (
        ["Python.h", "tensorflow/c/c_api.h", "tensorflow/core/framework/tensor.h"],
        [SITE_PACKAGES / "tensorflow/include"],
    ),
    "arrow_and_dlpack": (
        ["Python.h", "arrow/api.h", "arrow/c/abi.h", "dlpack/dlpack.h"],
        [SITE_PACKAGES / "pyarrow/include", PREFIX / "include"],
    ),
}

# MinGW's windows.h lacks three macros of Microsoft's. They break libstdc++, so it comes first.
WINDOWS = """
#include <bits/stdc++.h>
#include <pybind11/pybind11.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <windows.h>
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) < (b) ? (b) : (a))
#define small char
"""


@pytest.fixture(params=["c++", "g++-12", "clang++"], ids=["system", "oldest_gcc", "newest_clang"])
def compiler(request):
    if request.param == "g++-12":
        install_from_debian("g++-12", "g++-12")
    return (
        ensure_environment("compilers") / "bin/clang++"
        if request.param == "clang++"
        else request.param
    )


def read_example(name):
    """Returns the source of example `name`, which instantiates the templates."""
    source = (EXAMPLES / name / "module.cpp").read_text()
    return source.replace('"tensorspan.hpp"', "<tensorspan/python.hpp>").replace(
        '"../index.hpp"', f'"{EXAMPLES / "index.hpp"}"'
    )


def assert_clean(source, *flags, **options):
    diagnostics = get_diagnostics(source, *WARNINGS, *flags, **options)
    assert not diagnostics, diagnostics


@pytest.mark.parametrize("header", ALL_HEADERS, ids=lambda path: str(path.relative_to(HEADERS)))
def test_a_header_alone(header):
    assert_clean(make_include_line(header))


@pytest.mark.parametrize("name", ["c_api", "pybind11", "nanobind"])
def test_an_optimised_example(name, compiler):
    """Some warnings come only from the optimiser."""
    assert_clean(read_example(name), "-O3", compiler=compiler, mode=["-S", "-o", os.devnull])


@pytest.mark.parametrize("debug", ["-g0", "-g"])
def test_building_for_size_inlines_the_vector_operations(compiler, debug, tmp_path):
    """-Os is nanobind's default. A call from a kernel to an operation would be in its loop."""
    assembly = tmp_path / "module.s"
    assert_clean(
        read_example("c_api"), "-Os", debug, compiler=compiler, mode=["-S", "-o", assembly]
    )
    text = assembly.read_text()
    assert re.search(r"vcvtph2ps\s.*%zmm", text)
    assert not re.findall(r"call\w*\s+(_ZN\w+6detail(?:4avx2|6avx512)(?!3run)\w+)", text)


def test_the_single_header_with_every_extra(compiler, tmp_path):
    extras = ["python/strings.hpp", "mdspan.hpp", "throwing.hpp", "arrow.hpp", "realtime.hpp"]
    (tmp_path / "vendored.hpp").write_text(amalgamate(*extras))
    assert_clean(f'#include "{tmp_path}/vendored.hpp"\n', compiler=compiler)


@pytest.mark.parametrize("name", THIRD_PARTY_HEADERS)
def test_after_third_party_headers(name, compiler):
    headers, directories = THIRD_PARTY_HEADERS[name]
    includes = "".join(f"#include <{header}>\n" for header in headers)
    paths = [f"-isystem{directory}" for directory in directories]
    assert_clean(includes + ALL_INCLUDES + read_example("c_api"), *paths, compiler=compiler)


def test_after_windows_h():
    compiler = ensure_environment("windows-compiler") / "bin" / "x86_64-w64-mingw32-g++"
    python = f"-isystem{ensure_environment('windows-python') / 'include'}"
    assert_clean(WINDOWS + ALL_INCLUDES + read_example("c_api"), python, compiler=compiler)
