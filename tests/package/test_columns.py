"""pack_strings with other libraries' containers, and with NumPy 2's missing strings."""

import collections
import ctypes

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tensorflow as tf
from packing import pack_reference
from tensorspan import pack_strings

WORDS = ["", "a\0b\0", "é東😀", "twelve bytes", "thirteen byte", "long " * 30] * 40
ROWS = [WORDS[i : i + 3] for i in range(0, len(WORDS), 3)]
TABLE = {name: [row[i] for row in ROWS] for i, name in enumerate("abc")}
ARROW_TYPES = [
    pa.string,
    pa.large_string,
    pa.string_view,
    pa.binary,
    pa.large_binary,
    pa.binary_view,
]

CONTAINERS = {
    "dictionary": lambda: pa.array(WORDS).dictionary_encode(),
    "dictionary with an unused null": lambda: pa.DictionaryArray.from_arrays(
        pa.array([1 + i % 6 for i in range(240)], "int8"), pa.array(["x", None, *WORDS[:6]])[1:]
    ),
    "lists": lambda: pa.array([["skipped"], *ROWS, None])[1:-1],
    "large lists in chunks": lambda: pa.chunked_array(
        [[], ROWS[:7], ROWS[7:]], pa.large_list(pa.string())
    ),
    "fixed lists": lambda: pa.array([ROWS[0], *ROWS], pa.list_(pa.string_view(), 3))[1:],
    "lists of lists": lambda: pa.array([ROWS[:40], ROWS[40:]]),
    "table": lambda: pa.concat_tables([pa.table(TABLE)[:9], pa.table(TABLE)[9:]]),
    "record batch": lambda: pa.record_batch(TABLE),
    "stream": lambda: pa.table({"a": WORDS}).to_reader(max_chunksize=7),
    "polars": lambda: pl.concat([pl.Series(WORDS[:99]), pl.Series(WORDS[99:])], rechunk=False),
    "polars binary": lambda: pl.Series(["x", *WORDS]).cast(pl.Binary)[1:],
    "polars categorical": lambda: pl.Series(WORDS, dtype=pl.Categorical),
    "polars enum": lambda: pl.Series(WORDS, dtype=pl.Enum(WORDS[:6])),
    "polars array": lambda: pl.Series(ROWS, dtype=pl.Array(pl.String, 3)),
    "polars frame": lambda: pl.DataFrame(TABLE),
    "polars objects": lambda: pl.Series(WORDS, dtype=pl.Object),
    **{
        f"pandas {dtype}": lambda dtype=dtype: pd.Series(WORDS, range(240, 0, -1), dtype)
        for dtype in ("str", object, "string[python]", "category", pd.ArrowDtype(pa.binary()))
    },
    "pandas index": lambda: pd.Index(WORDS),
    "pandas lists": lambda: pd.Series(ROWS),
    "pandas frame": lambda: pd.DataFrame(TABLE, range(9, 89)).astype({"b": object}),
    "tensorflow": lambda: tf.constant(ROWS),
    "tensorflow variable": lambda: tf.Variable(WORDS),
    "tensorflow ragged": lambda: tf.ragged.constant(ROWS),
    "tensorflow rows": lambda: list(tf.constant(ROWS)),
    "deque": lambda: collections.deque(ROWS),
    "user list": lambda: collections.UserList(WORDS),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_each_container_packs_to_the_same_bytes(name):
    assert pack_strings(CONTAINERS[name]()).tobytes() == pack_reference(WORDS)


@pytest.mark.parametrize("kind", ARROW_TYPES)
def test_arrow_slices_and_chunks(kind):
    column = pa.array([None, *WORDS, None], kind())
    random = np.random.default_rng(0)
    for _ in range(30):
        boundaries = np.sort(random.integers(1, len(WORDS) + 2, random.integers(2, 8)))
        chunks = [column[start:stop] for start, stop in zip(boundaries, boundaries[1:])]
        expected = pack_reference(WORDS[boundaries[0] - 1 : boundaries[-1] - 1])
        assert pack_strings(pa.chunked_array(chunks)).tobytes() == expected
        assert pack_strings(column[boundaries[0] : boundaries[-1]]).tobytes() == expected


def test_fixed_binary_scalars_and_empty_columns():
    column = pa.array([b"xx", b"a\0", b"\0\0"], pa.binary(2))[1:]
    assert pack_strings(column).tobytes() == pack_reference([b"a\0", b"\0\0"])
    assert pack_strings(pa.array(["", ""])).tobytes() == pack_reference(["", ""])
    assert pack_strings(tf.constant("a\0")).tobytes() == pack_reference(["a\0"])
    empty = [pa.array([]), pa.chunked_array([], pa.string()), pa.array([[], []]), pa.table({})]
    for strings in [
        *empty,
        pd.DataFrame(),
        pd.DataFrame(index=[1]),
        pl.Series([], dtype=pl.String),
    ]:
        assert pack_strings(strings).size == 0


def test_a_string_sentinel_is_a_string():
    dtype = np.dtypes.StringDType(na_object="N/Å")
    assert pack_strings(np.array(["a", "N/Å"], dtype)).tobytes() == pack_reference(["a", "N/Å"])
    assert pack_strings(np.empty(2, "T")).tobytes() == pack_reference(["", ""])


def make_column_with_offsets(*offsets):
    """Overwrites the offsets in memory, since pyarrow validates them on construction."""
    column = pa.array(["ab", "cd"])
    (ctypes.c_int32 * 3).from_address(column.buffers()[1].address)[:] = offsets
    return column


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (
            lambda: np.array(["a", None], np.dtypes.StringDType(na_object=None)),
            ValueError,
            "1 is m",
        ),
        (
            lambda: pa.chunked_array([["a"], ["b", None]]),
            ValueError,
            r"index 2 is missing \(null\)",
        ),
        (lambda: pa.array([None]), ValueError, "index 0 is missing"),
        (lambda: pa.array(["a", None]).dictionary_encode(), ValueError, "index 1 is missing"),
        (lambda: pa.DictionaryArray.from_arrays([1, 0], [None, "a"]), ValueError, "1 is missing"),
        (lambda: pa.array([["a", "b"], ["c", None]]), ValueError, r"\(1, 1\) is missing"),
        (lambda: pa.array([["a"], None]), ValueError, "index 1 is missing"),
        (lambda: pa.array([["a"], ["b", "c"]]), ValueError, "ragged"),
        (lambda: pa.array([[], ["b"]]), ValueError, "ragged"),
        (lambda: pa.table({"a": ["x", "y"], "b": [None, "z"]}), ValueError, r"\(0, 1\) is missing"),
        (lambda: pa.table({"a": [["x"]], "b": ["y"]}), ValueError, "holds lists"),
        (lambda: pa.table({"a": ["x"], "b": [1]}), TypeError, "'l' is not a string"),
        (lambda: pa.array([1.5]), TypeError, "float64 is not a string"),
        (lambda: make_column_with_offsets(0, 9, 4), ValueError, "index 0 is corrupt"),
        (lambda: make_column_with_offsets(-1, 2, 4), ValueError, "index 0 is corrupt"),
        (
            lambda: pa.DictionaryArray.from_arrays([0, 5], ["a"], safe=False),
            ValueError,
            "1 is corr",
        ),
        (lambda: pl.Series(["a", None]), ValueError, "index 1 is missing"),
        (lambda: pd.Series(["a", None]), ValueError, "index 1 is missing"),
        (lambda: pd.Series(["a", None], dtype="string[python]"), ValueError, r"missing \(NA\)"),
        (lambda: pd.Series(["a", None], dtype="category"), ValueError, "index 1 is missing"),
        (lambda: pd.DataFrame({"a": ["x"], "b": [1]}), TypeError, r"column 1 \('b'\): .*int64"),
        (lambda: tf.constant([1.0]), TypeError, "float32"),
        (lambda: tf.ragged.constant([["a"], []]), ValueError, "ragged"),
    ],
)
def test_errors_name_the_cause(make, error, message):
    with pytest.raises(error, match=message):
        pack_strings(make())
