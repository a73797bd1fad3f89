"""A failed copy leaves its destination unchanged, whatever the source and the size."""

import array
import collections
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import probe
import pyarrow as pa
import pytest
import torch
from routes import CustomSequence
from tensorspan import copy_into

# Each converts a float64 matrix into a source.
SOURCES = {
    "array": lambda rows: rows,
    "transposed": np.asfortranarray,
    "swapped": lambda rows: rows.astype(">f8"),
    "objects": lambda rows: rows.astype(object),
    "lists": np.ndarray.tolist,
    "deque": lambda rows: collections.deque(rows),
    "rows": list,
    "strided rows": lambda rows: list(np.asfortranarray(rows)),
    "matrices": lambda rows: [row.reshape(2, -1).T.copy().T for row in rows],
    "buffers": lambda rows: [array.array("d", row) for row in rows],
    "torch rows": lambda rows: list(torch.tensor(rows)),
    "mixed rows": lambda rows: [(list, np.array, pa.array)[i % 3](r) for i, r in enumerate(rows)],
    "chunks": lambda rows: pa.chunked_array(list(rows)),
    "dictionary": lambda rows: pa.array(rows.ravel()).dictionary_encode(),
    "decimals": lambda rows: pa.array(list(map(Decimal, rows.flat))),
    "arrow table": lambda rows: pa.table(list(rows.T), list(map(str, range(rows.shape[1])))),
    "polars table": pl.DataFrame,
    "pandas table": lambda rows: pd.DataFrame(rows).astype({0: "i8"}),
    "pandas objects": lambda rows: pd.DataFrame(rows).astype({0: object}),
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("shape", [(3, 4), (2000, 4), (400, 60), (60, 1200)])
def test_an_invalid_last_value(name, shape):
    rows = np.random.default_rng(0).integers(0, 100, shape).astype("f8")
    for preserve_on_error in (True, False):
        out = np.full(rows.size, -1, "i2")
        copy_into(SOURCES[name](rows), out, preserve_on_error=preserve_on_error)
        assert np.array_equal(out, rows.ravel())

    rows[-1, -1] = 40000
    source, out = SOURCES[name](rows), np.full(rows.size, -1, "i2")
    for copy in (copy_into, lambda *arguments: probe.copy_source(probe.acquire(source), out)):
        with pytest.raises(OverflowError, match="40000 at index") as preserved:
            copy(source, out)
        assert (out == -1).all()
    with pytest.raises(OverflowError) as overwritten:
        copy_into(source, out, preserve_on_error=False)
    assert (str(overwritten.value), out[0]) == (str(preserved.value), rows[0, 0])


class Interrupted:
    def __array__(self):
        raise KeyboardInterrupt


@pytest.mark.parametrize("cast", ["checked", "saturate"])
@pytest.mark.parametrize("width", [2, 5000])
@pytest.mark.parametrize(
    ("make_last_row", "error"),
    [
        (lambda width: np.ones(width + 1), ValueError),
        (lambda width: [1] * (width - 1) + [None], ValueError),
        (lambda width: pa.array([1] * (width - 1) + [None]), ValueError),
        (lambda width: np.ma.masked_all(width), ValueError),
        (lambda width: np.ones(width, complex), TypeError),
        (lambda width: np.full(width, "1"), TypeError),
        (
            lambda width: type("Short", (CustomSequence,), {"__len__": lambda _: width})([1]),
            IndexError,
        ),
        (lambda _: Interrupted(), KeyboardInterrupt),
    ],
)
def test_an_invalid_last_row(cast, width, make_last_row, error):
    out = np.full((3, width), 9, "f4")
    with pytest.raises(error):
        copy_into([np.ones(width, "f4"), [2] * width, make_last_row(width)], out, cast=cast)
    assert (out == 9).all()


def test_an_error_in_a_row_names_the_row():
    for width in (2, 5000):
        rows = [pa.array([1] * width), pa.array([1] * (width - 1) + [None])]
        with pytest.raises(ValueError, match=f"item at index 1: .* index {width - 1} is missing"):
            copy_into(rows, np.empty((2, width)))


def test_a_row_that_moves_while_a_later_one_is_opened():
    class Resizing:
        def __array__(self):
            first.resize_(10**6)
            return np.zeros(5000)

    first, out = torch.ones(5000), np.empty((2, 5000), "f4")
    copy_into([first, Resizing()], out)
    assert out.sum(1).tolist() == [5000, 0]


@pytest.mark.parametrize("size", [8, 8000])
@pytest.mark.parametrize(
    "make",
    [
        lambda out: pa.DictionaryArray.from_arrays(np.arange(len(out))[::-1], pa.array(out)),
        lambda out: pa.DictionaryArray.from_arrays(pa.array(out), np.arange(len(out))),
        lambda out: pa.RunEndEncodedArray.from_arrays([len(out)], pa.array(out[:1])),
        lambda out: pa.ListArray.from_arrays(pa.array(out.view("i4")[1:3]), np.ones(1)),
        lambda out: pa.Array.from_buffers(pa.bool_(), len(out), [None, pa.py_buffer(out)]),
        lambda out: pa.Array.from_buffers(pa.decimal64(9), len(out), [None, pa.py_buffer(out)]),
        lambda out: pd.Categorical.from_codes(np.arange(len(out)), pd.Index(out, copy=False)),
        lambda out: torch.sparse_coo_tensor(
            [[0]], torch.from_numpy(out[1:2]), [len(out)], is_coalesced=True
        ),
        lambda out: [out[len(out) // 2 :], out[: len(out) // 2]],
    ],
)
@pytest.mark.filterwarnings("ignore:Sparse")
def test_overlap_with_any_buffer_of_the_source(make, size):
    memory = np.arange(size)
    source = make(memory)
    out = memory[: np.prod(probe.describe(probe.acquire(source))[0])]
    with pytest.raises(ValueError, match="share memory"):
        copy_into(source, out)
    assert np.array_equal(memory, np.arange(size))


@pytest.mark.parametrize("width", [2, 5000])
def test_rows_may_be_the_destinations_own(width):
    out = np.ones((2, width))
    copy_into([out[0], [2] * width], out)
    assert out.sum(1).tolist() == [width, 2 * width]


def test_an_empty_batch_fits_any_width():
    for source in ([], pa.array([[1.0, 2.0]])[:0], np.empty((0, 3), object), pd.DataFrame()):
        copy_into(source, np.empty((0, 4), "f4"))
        assert probe.count_rows(source, 4) == 0
        with pytest.raises(ValueError, match="shape"):
            copy_into(source, np.empty((1, 4), "f4"))
