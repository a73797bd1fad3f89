"""Compiles each ```cpp block of README.md, docs/ and the examples' pages.

How to write a block:
- It is a whole translation unit, with its own includes; statements go inside a function. It is not
  linked, so it needs no main, and may call functions that it only declares.
- It compiles as C++20 with no diagnostic under the compiler's default warnings.
- It may include the headers as <tensorspan/...>, the vendored one as "tensorspan.hpp", and those of
  Python, pybind11, nanobind, TensorFlow's C API and DLPack. With <mdspan>, it compiles as C++23.
- A deliberate fragment, such as a diff, takes another language tag.
"""

import re

import pytest
from amalgamate import amalgamate
from build_helpers import get_diagnostics
from environment import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")])
BLOCKS = {
    f"{page.relative_to(ROOT)}-{index}": code
    for page in PAGES
    for index, code in enumerate(re.findall(r"(?ms)^ *```cpp\n(.*?)^ *```", page.read_text()), 1)
}


@pytest.fixture(scope="module")
def vendored_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("vendored")
    (directory / "tensorspan.hpp").write_text(amalgamate())
    return directory


def test_blocks_are_found():
    assert "docs/realtime.md-1" in BLOCKS


@pytest.mark.parametrize("name", BLOCKS)
def test_block_compiles(name, vendored_directory):
    standard = "-std=c++23" if "<mdspan>" in BLOCKS[name] else "-std=c++20"
    diagnostics = get_diagnostics(BLOCKS[name], standard, f"-iquote{vendored_directory}")
    assert not diagnostics, diagnostics
