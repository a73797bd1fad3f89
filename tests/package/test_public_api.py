"""The pip package uses only the API that any other extension can use."""

import re

import pytest
from build_helpers import HEADERS, WARNINGS, get_diagnostics
from environment import ROOT

INTERNAL_NAME = (
    r"\w*detail\b|\b(?:kernels|simd)\b(?=\s*(?:::|;))|\bTENSORSPAN_(?!TRY\b|VERSION_)\w+"
)
SOURCES = sorted((ROOT / "python/src").iterdir())


def find_internal_names(text):
    code = re.sub(r"//.*", "", text)
    return re.findall(INTERNAL_NAME, code)


def test_sources_name_no_internal():
    assert SOURCES
    found = {path.name: find_internal_names(path.read_text()) for path in SOURCES}
    assert {name: names for name, names in found.items() if names} == {}


def test_sources_include_only_documented_headers():
    pages = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for path in SOURCES:
        for header in re.findall(r'#include [<"](.*tensorspan/.*)[>"]', path.read_text()):
            assert (HEADERS.parent / header).is_file()
            assert f"`<{header}>`" in pages


@pytest.mark.parametrize(
    "line",
    [
        "#include <tensorspan/detail/python/object.hpp>",
        "namespace internal = ts::py::detail;",
        "ts::data_detail::shape_buffer shape;",
        "using namespace ts::kernels;",
        "auto function = &ts::kernels::convert;",
        "TENSORSPAN_COLD void report();",
    ],
)
def test_an_internal_name_is_found(line):
    assert find_internal_names(line)


def test_copy_into_array_compiles_with_each_gil_release():
    source = """#include <tensorspan/pybind11.hpp>
        bool copy_twice(PyObject* source, PyObject* out) {
          return tensorspan::py::copy_into_array(source, out) &&
                 tensorspan::py::copy_into_array<pybind11::gil_scoped_release>(source, out);
        }"""
    assert get_diagnostics(source, *WARNINGS) == ""
