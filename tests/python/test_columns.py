"""pyarrow, polars and pandas."""

import datetime
import itertools
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from probe_helpers import Source, read_array, read_values, read_vector

LARGE_INTEGER = 2**53 + 1
ROWS = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]
PAIR_TYPE = pa.list_(pa.float32(), 2)


@pytest.mark.parametrize(
    "code", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "?"]
)
def test_primitive_columns_sliced_and_chunked(code):
    numbers = np.random.default_rng(1).integers(0, 2 if code == "?" else 100, 5000).astype(code)
    column = pa.array(numbers)
    for start, stop in [(0, 5000), (3, 4), (13, 4999), (64, 64)]:
        expected = numbers[start:stop].tolist()
        assert read_values(column[start:stop]) == expected
        assert (
            read_values(
                pa.chunked_array([column[:start], column[start:stop], column[stop:]])[start:stop]
            )
            == expected
        )
        assert read_values(pl.from_arrow(column)[start:stop]) == expected
        if code != "f2":
            assert read_values(column.dictionary_encode()[start:stop]) == expected


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array(ROWS)[1:], ROWS[1:]),
        (pa.array(ROWS, pa.large_list(pa.int8()))[1:2], ROWS[1:2]),
        (pa.array(ROWS, PAIR_TYPE)[2:], ROWS[2:]),
        (pa.FixedSizeListArray.from_arrays(pa.array([None, *range(1, 7)])[1:], 2)[1:], ROWS[1:]),
        (pa.array([None, [9.0], *ROWS, [None]])[2:5], ROWS),
        (pa.array([ROWS, ROWS[::-1]])[1:], [ROWS[::-1]]),
        (pa.array([[True, False], [False, True]])[1:], [[0, 1]]),
        (pa.array([[], []]), [[], []]),
        (pa.chunked_array([[], ROWS[:1], [], ROWS[1:]], PAIR_TYPE), ROWS),
        (pa.chunked_array([[1.0], [], [2.0, 3.0]]), [1, 2, 3]),
        (pa.chunked_array([], pa.int8()), []),
        (
            pa.DictionaryArray.from_arrays(
                pa.array([2, 0], pa.uint8()), pa.array([[1.0, 2.0], None, [5.0, 6.0]])
            ),
            ROWS[::-2],
        ),
        (pa.DictionaryArray.from_arrays([0, 2], pa.array([None, 7, None, 8])[1:]), [7, 8]),
        (
            pa.ListArray.from_arrays([0, 2, 4], pa.array([1, 2, 2, 1]).dictionary_encode()),
            [[1, 2], [2, 1]],
        ),
        (pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, -3], pa.int8())), [0, 1]),
        (pa.array([Decimal("1.5")]), [1.5]),
        (pa.Tensor.from_numpy(np.array(ROWS).T), np.array(ROWS).T.tolist()),
        (list(pa.array(ROWS)), ROWS),
        (list(pa.array([1.5, 2])), [1.5, 2]),
        (pl.Series(ROWS, dtype=pl.Array(pl.Float32, 2))[1:], ROWS[1:]),
        (pl.concat([pl.Series(ROWS[:1]), pl.Series(ROWS[1:])], rechunk=False), ROWS),
        (pl.Series([Decimal("1.5")]), [1.5]),
        (pd.Series([10, 20, 30], index=[2, 0, 1]), [10, 20, 30]),
        (pd.Series([1, 2], index=["__dlpack__", "__array_interface__"]), [1, 2]),
        (pd.Index([3, 1]), [3, 1]),
        (pd.RangeIndex(2), [0, 1]),
        (pd.Series([True, False], dtype="boolean"), [1, 0]),
        (pd.Series([10.0, 20.0, 10.0], dtype="category"), [10, 20, 10]),
        (pd.Series([0.0, 2.0], dtype="Sparse[float]"), [0, 2]),
        (pd.Series([np.array(row) for row in ROWS], index=[5, 4, 3]), ROWS),
        (pd.Series(ROWS, dtype=pd.ArrowDtype(PAIR_TYPE)), ROWS),
        (pd.DataFrame({"a": [1, 2], "b": [3.0, 4.0]}, index=[7, 9]), [[1, 3], [2, 4]]),
        (pd.DataFrame(ROWS)[[1, 0]], [row[::-1] for row in ROWS]),
        (pd.DataFrame(index=[1, 2]), [[], []]),
        (pa.record_batch({"a": [1, 2], "b": [True, False]})[1:], [[2, 0]]),
        (pa.array([{"a": 1, "b": 2.0}, {"a": 3, "b": 4.0}])[1:], [[3, 4]]),
    ],
)
def test_columns_alone_and_in_lists(column, expected):
    assert read_values(column) == expected
    assert read_values([column, expected, column]) == [expected] * 3


@pytest.mark.parametrize(
    "table",
    [
        pa.table({"a": [LARGE_INTEGER], "b": [2.0]}),
        pl.DataFrame({"a": [LARGE_INTEGER], "b": [2.0]}),
        pd.DataFrame({"a": [LARGE_INTEGER], "b": [2.0]}),
        pd.DataFrame({"a": pd.array([LARGE_INTEGER], "Int64"), "b": pd.Categorical([2])}),
        pd.DataFrame({"a": pd.array([LARGE_INTEGER], "int64[pyarrow]"), "b": [Decimal(2)]}),
    ],
)
def test_each_column_converts_from_its_own_type(table):
    assert read_values(table, "i8") == [[LARGE_INTEGER, 2]]
    assert read_values(table, "c16") == [[float(LARGE_INTEGER), 2]]


def test_tall_tables_cross_blocks_and_chunks():
    numbers = np.random.default_rng(1).integers(0, 100, (40_000, 5))
    frame = pd.DataFrame(
        {code: numbers[:, i].astype(code) for i, code in enumerate(["i1", "f4", "u8", "f8", "i4"])}
    )
    table = pa.Table.from_batches(pa.Table.from_pandas(frame).to_batches(17_001))
    for source in (
        frame,
        frame.astype({"f4": "Float32", "u8": object}),
        table,
        pl.from_arrow(table),
        table.to_reader(),
    ):
        np.testing.assert_array_equal(read_array(source), numbers)


@pytest.mark.parametrize("start", [0, 3, 7])
def test_a_single_null_is_found_at_any_index(start):
    for index in range(200):
        column = pa.array(np.ones(start + 200), mask=np.arange(start + 200) == start + index)
        with pytest.raises(ValueError, match=f"index {index} is missing"):
            read_array(column[start:])


def test_nan_is_a_value_in_numpy_backed_columns():
    for source in (
        pd.Series([1, np.nan]),
        pd.Series([1, np.nan]).array,
        pd.DataFrame({"a": [1], "b": [np.nan]}),
        pa.array([1, np.nan]),
        pl.Series([1, np.nan], dtype=pl.Float64),
    ):
        np.testing.assert_array_equal(read_vector(source, 2), [1, np.nan])


@pytest.mark.parametrize("permutation", list(itertools.permutations(range(3))))
def test_fixed_shape_tensors(permutation):
    stored = np.arange(72.0).reshape(3, 2, 3, 4)
    kind = pa.fixed_shape_tensor(pa.float64(), (2, 3, 4), ["shape", 'p"', "c"], list(permutation))
    column = pa.ExtensionArray.from_storage(
        kind, pa.FixedSizeListArray.from_arrays(stored.ravel(), 24)
    )
    expected = stored.transpose(0, *(axis + 1 for axis in permutation))
    np.testing.assert_array_equal(read_array(column[1:]), expected[1:])
    np.testing.assert_array_equal(read_array(pa.chunked_array([column[:1], column[1:]])), expected)
    np.testing.assert_array_equal(read_array(list(column)), expected)
    assert Source(column).view()[1] == expected.strides


def test_embeddings_from_parquet(tmp_path):
    embeddings = np.random.default_rng(1).random((100, 8), "f4")
    path = tmp_path / "embeddings.parquet"
    pq.write_table(pa.table({"vector": list(embeddings)}), path, row_group_size=30)
    for column in (
        pq.read_table(path)["vector"],
        pl.read_parquet(path)["vector"],
        pd.read_parquet(path)["vector"],
    ):
        np.testing.assert_array_equal(read_array(column), embeddings)


def generate_failing_batches():
    yield pa.record_batch({"a": [1]})
    raise OSError("injected read error")


@pytest.mark.parametrize(
    ("column", "error", "message"),
    [
        (pa.array([1, None, 3]), ValueError, "index 1 is missing"),
        (pa.chunked_array([[1] * 200, [1] * 130 + [None]])[3:], ValueError, "index 327 is missing"),
        (pa.array([None, None]), ValueError, "index 0 is missing"),
        (pa.array([[1.0, 2.0], None], PAIR_TYPE), ValueError, r"index \(1, 0\) is missing"),
        (pa.array([None, [1.0]]), ValueError, "missing"),
        (pa.array([[1.0, 2.0], [3.0, None]]), ValueError, r"index \(1, 1\) is missing"),
        (pa.array([1.0, None]).dictionary_encode(), ValueError, "index 1 is missing"),
        (pa.DictionaryArray.from_arrays([0, 1], [7, None]), ValueError, "index 1 is missing"),
        (pa.DictionaryArray.from_arrays([0, 5], [7], safe=False), ValueError, "out of bounds"),
        (
            pa.chunked_array([[[1.0]], [[2.0], [2.0, 3.0]]]),
            ValueError,
            "ragged rows: expected length 1 at index 2, got 2",
        ),
        (
            pa.table({"a": [1, 2], "b": [3, None]}),
            ValueError,
            r"column 1 \('b'\).*index 1 is missing",
        ),
        (pa.array([{"a": 1}, None]), ValueError, "missing"),
        (pa.table({"a": [1], "b": ["x"]}), TypeError, r"column 1 \('b'\).*text"),
        (pa.table({"id": [1, 2, 3], "vector": ROWS}), ValueError, "column 1.*pass it alone"),
        (pa.array(["1"]), TypeError, "text"),
        (pa.array(["1"]).dictionary_encode(), TypeError, "text"),
        (pa.array([datetime.date(2020, 1, 1)]), TypeError, "date"),
        (pa.array([1], pa.duration("ns")), TypeError, "duration"),
        (pa.array(pd.period_range("2020", periods=1, freq="D")), TypeError, "date"),
        (pa.array([Decimal(1), None]), ValueError, "missing"),
        (list(pa.array([1, None])), ValueError, "missing"),
        (list(pa.array([[1], None])), ValueError, "missing"),
        (
            pa.RecordBatchReader.from_batches(
                pa.schema({"a": pa.int64()}), generate_failing_batches()
            ),
            RuntimeError,
            "injected read error",
        ),
        (pl.Series([1, None]), ValueError, "index 1 is missing"),
        (pl.Series(["1"]), TypeError, "text"),
        (pd.Series([1, None], dtype="Int64"), ValueError, "index 1 is missing"),
        (pd.Series([1.0, None], dtype="category"), ValueError, "index 1 is missing"),
        (pd.Series([1.0, None], dtype="float64[pyarrow]"), ValueError, "index 1 is missing"),
        ([1, pd.NA], ValueError, "index 1 is missing"),
        (pd.Series(["1"]), TypeError, "text"),
        (pd.Series(pd.to_datetime(["2020-01-01"])), TypeError, "datetime64"),
        (
            pd.DataFrame({"a": [1, 2], "b": pd.array([1, None], "Int64")}),
            ValueError,
            "column 1.*index 1 is missing",
        ),
        (pd.DataFrame({"a": [1, 2], "b": [1.0, 1e300]}), OverflowError, r"index \(1, 1\)"),
        (pd.DataFrame({"a": [1, 2, 3], "b": ROWS}), ValueError, "column 1.*pass it alone"),
    ],
)
def test_errors_name_the_cause(column, error, message):
    with pytest.raises(error, match=message):
        read_array(column)


def test_one_chunk_is_viewed_in_place_and_read_only():
    column = pa.array(ROWS, PAIR_TYPE)
    assert Source(column[1:]).view() == (column.values.buffers()[1].address + 8, (8, 4), False)
    for other, message in [
        (pa.chunked_array([column, column]), "several chunks"),
        (pa.array([True]), "bits"),
        (pa.table({"a": [1]}), "table"),
        (pa.array([[1, None]]), "missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            Source(other).view()


def test_arrow_memory_is_released():
    before = pa.total_allocated_bytes()
    source = Source(pa.chunked_array([[[1.0] * 100]] * 20))
    with pytest.raises(ValueError, match="missing"):
        read_array(pa.chunked_array([[1], [None]]))
    assert pa.total_allocated_bytes() > before
    assert source.copy().sum() == 2000
    del source
    assert pa.total_allocated_bytes() == before
