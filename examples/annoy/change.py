"""The patch for Annoy 1.17.3. Each edit is located by a pattern, and has only the new lines."""

from __future__ import annotations

import re
from pathlib import Path

from amalgamate import amalgamate

CONVERSION = """\
#include "tensorspan.hpp"
#include <vector>
bool convert_list_to_vector(PyObject* v, int, std::vector<float>* w) {
  using tensorspan::errc;
  const tensorspan::status s = tensorspan::py::copy_into(v, *w);
  const bool wrong_length = s.code() == errc::size_mismatch || s.code() == errc::shape_mismatch;
  return s || tensorspan::py::raise(s, wrong_length ? PyExc_IndexError : nullptr);  // returns null
}
"""

EDITS = [
    ("src/annoymodule.cc", r"(?s)(\nconvert_list_to_vector\(.*?\)) {\n.*?\n}\n", r"\1;\n"),
    (
        "setup.py",
        r"c\+\+14(.*\n)",
        r"c++20\1    else:\n        extra_compile_args += ['/std:c++20']\n",
    ),
    ("setup.py", r"('src/annoymodule\.cc')", r"\1, 'src/convert.cc'"),
    ("MANIFEST.in", r"\Z", "include src/tensorspan.hpp\n"),
]


def apply_patch(annoy: Path) -> None:
    """Vendors the header into the unpacked source package `annoy`, and applies EDITS."""
    (annoy / "src" / "tensorspan.hpp").write_text(amalgamate(), encoding="utf-8")
    (annoy / "src" / "convert.cc").write_text(CONVERSION)
    for name, pattern, replacement in EDITS:
        text, count = re.subn(pattern, replacement, (annoy / name).read_text())
        if count != 1:
            raise RuntimeError(f"{pattern!r} matches {name} {count} times")
        (annoy / name).write_text(text)
