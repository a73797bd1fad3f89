"""Rows of different lengths, through the C++ calls."""

import numpy as np
import polars as pl
import probe
import pyarrow as pa
import pytest
from probe_helpers import Source

ROWS = [[1], [], [2, 3, 4], [5, 6]]
SOURCES = {
    "lists": lambda: ROWS,
    "arrays": lambda: [np.array(row, "f4") for row in ROWS],
    "Arrow, sliced": lambda: pa.array([[9], *ROWS])[1:],
    "Arrow, int16": lambda: pa.array(ROWS, pa.list_(pa.int16())),
    "Arrow chunks": lambda: pa.chunked_array([ROWS[:1], ROWS[1:]]),
    "polars": lambda: pl.Series(ROWS),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_ragged_source_gives_its_lengths_values_and_offsets(name):
    source = SOURCES[name]()
    assert Source(source).shape == (4, 3)
    assert probe.describe_rows(source) == (True, (1, 0, 3, 2))
    assert probe.acquire_ragged(source)[:2] == ((1, 2, 3, 4, 5, 6), (0, 1, 1, 4, 6))


@pytest.mark.parametrize("convert", [list, np.array, pa.array])
def test_equal_rows_are_not_ragged(convert):
    source = convert([[1, 2], [3, 4]])
    assert probe.describe_rows(source) == (False, (2, 2))
    assert probe.acquire_ragged(source)[:2] == ((1, 2, 3, 4), (0, 2, 4))


def test_arrow_buffers_are_borrowed():
    lists = pa.array(ROWS, pa.large_list(pa.int64()))
    _, offsets, _, values = lists.buffers()
    assert probe.acquire_ragged(lists)[2:] == (values.address, offsets.address)


@pytest.mark.parametrize("convert", [list, pa.array])
@pytest.mark.parametrize("rows", [[[1], None], [[1], [2, None]]])
def test_a_missing_row_or_value_is_an_error(convert, rows):
    with pytest.raises(ValueError, match="missing"):
        probe.acquire_ragged(convert(rows))


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_an_interrupt_while_rows_are_measured_is_raised_by_the_copy(error):
    errors = [error]

    class Row:
        def __array__(self, dtype=None, copy=None):
            if errors:
                raise errors.pop()
            return np.ones(2)

    source = Source([[1, 2], Row()])
    assert source.shape == (2, 2)
    assert errors == []
    with pytest.raises(error):
        source.copy()


@pytest.mark.parametrize("convert", [list, pa.array])
def test_a_strided_view_takes_equal_rows_only(convert):
    canvas = np.zeros((2, 3), "f4")
    probe.copy_into_view(convert([[1, 2], [3, 4]]), canvas[:, :0:-1])
    with pytest.raises(ValueError, match="ragged rows"):
        probe.copy_into_view(convert([[5], [6, 7]]), canvas[:, :0:-1])
    assert canvas.tolist() == [[0, 2, 1], [0, 4, 3]]
