"""The C++ interface for Python strings, under the limited API."""

import gc
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from packing import pack_reference
from string_reader import read

# Long enough to fill the scratch space within a batch, and to outgrow it.
ROWS = [["", "a\0b", "é" * 300], ["東" * 900, "😀" * 5000, "x"]] * 20
FLAT = [text.encode() for row in ROWS for text in row]


@pytest.mark.parametrize(
    "make_source",
    [
        list,
        np.array,
        lambda rows: np.array(rows, object),
        lambda rows: np.array(rows, "T"),
        lambda rows: [[text.encode() for text in row] for row in rows],
        lambda rows: [np.array(row, "T") for row in rows],
        pa.array,
        pd.DataFrame,
    ],
)
def test_shape_offsets_and_packing(make_source):
    assert read(make_source(ROWS)) == ([40, 3], FLAT, pack_reference(FLAT))


def test_no_utf8_copy_is_left():
    strings = ["é" * size for size in range(2, 9)]
    before = list(map(sys.getsizeof, strings))
    read(strings)
    assert list(map(sys.getsizeof, strings)) == before


def test_errors():
    with pytest.raises(TypeError, match=r"index 1 is not a string \(complex\)"):
        read(["a", 1j])
    with pytest.raises(ValueError, match=r"index 0 .* surrogate"):
        read(["\ud800"])


def test_a_source_outlives_changes_to_its_object():
    rows = [["a" * 50, "b"], ["c", "d"]]
    assert read(rows, lambda: (rows[0].__setitem__(0, "new"), gc.collect()))[1][0] == b"new"
    for change in (rows[1].pop, rows.clear):
        with pytest.raises(ValueError, match="a list has changed"):
            read(rows, change)
        rows[1:] = [["c", "d"]]

    array = np.array([["a", "b"], ["c", "d"]], "T")
    actual = read(array, lambda: array.__setitem__(0, "moved to the heap " * 50))
    assert actual[:2] == ([2, 2], [b"moved to the heap " * 50] * 2 + [b"c", b"d"])
