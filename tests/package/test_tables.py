"""Tables that are transposed in tiles, and pandas frames that are opened by block."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from tensorspan import copy_into


@pytest.mark.parametrize("column_count", [2, 3, 17, 200])
@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table])
def test_a_table_of_several_blocks(convert, column_count):
    expected = np.arange(120_001 // column_count * column_count).reshape(-1, column_count) % 30_000
    columns = {str(i): expected[:, i].astype(("i2", "f8")[i % 2]) for i in range(column_count)}
    out = np.empty(expected.shape, "i4")
    copy_into(convert(columns), out)
    np.testing.assert_array_equal(out, expected)
    columns["1"][5] = 0.5
    with pytest.raises(ValueError, match=r"index \(5, 1\)"):
        copy_into(convert(columns), out, preserve_on_error=False)


def test_a_column_may_be_the_destinations_own():
    out = np.arange(100_000.0).reshape(-1, 2)
    copy_into(pd.DataFrame({"a": np.zeros(len(out)), "b": out[:, 1]}, copy=False), out)
    np.testing.assert_array_equal(out, np.arange(100_000.0).reshape(-1, 2) * [0, 1])


def make_columns(rng, row_count, column_count, types):
    expected = rng.integers(0, 100, (row_count, column_count))
    run_length = rng.choice([1, 3, 40])
    run_types = rng.choice(types, column_count)
    columns = {
        f"c{i}": expected[:, i].astype(run_types[i // run_length]) for i in range(column_count)
    }
    return expected, columns


def make_reordered_frame(columns):
    """Returns a frame whose blocks hold their columns in the opposite order."""
    return pd.DataFrame(dict(reversed(columns.items()))).copy().iloc[:, ::-1]


@pytest.mark.parametrize("convert", [pd.DataFrame, make_reordered_frame, pa.table, pl.DataFrame])
def test_random_tables(convert):
    rng = np.random.default_rng(0)
    for _ in range(60):
        row_count = rng.choice([1, 2, 15, 130, 257, 1100, 4500])
        column_count = rng.choice([2, 5, 16, 17, 31, 33, 64, 65, 100, 270])
        expected, columns = make_columns(rng, row_count, column_count, ["u1", "i8", "f4", "f8"])
        table = convert(columns)
        out = np.full(expected.shape, 111, rng.choice(["u1", "i2", "f4", "f8", "c16"]))
        copy_into(table, out)
        np.testing.assert_array_equal(out, expected)
        indices = rng.integers(0, row_count, row_count)
        copy_into(table, out, indices=indices, offset=1)
        np.testing.assert_array_equal(out, expected[indices] + 1)


@pytest.mark.parametrize("row_count", [1, 7, 600])
@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table])
def test_an_error_inside_a_run_of_columns_names_its_column(convert, row_count):
    columns = {f"c{i}": np.ones(row_count, "f8" if i else "i4") for i in range(50)}
    columns["c37"][-1] = 0.5
    out = np.zeros((row_count, 50), "i4")
    with pytest.raises(ValueError, match=rf"column 37 \('c37'\).*\({row_count - 1}, 37\)"):
        copy_into(convert(columns), out)
    assert not out.any()


def test_a_frame_may_mix_blocks_with_other_columns():
    expected = np.random.default_rng(0).integers(0, 9, (700, 40))
    types = ["f8", "f8", "Int32", "i2", "i2", "category", "f8", "object", "int8[pyarrow]", "f8"]
    for type_count in (7, 10):
        frame = pd.DataFrame(expected).astype({i: types[i % type_count] for i in range(40)}).copy()
        out = np.empty(expected.shape, "f4")
        copy_into(frame, out)
        np.testing.assert_array_equal(out, expected)


def test_nulls_are_filled_in_every_tile():
    rng = np.random.default_rng(0)
    values, mask = rng.random((700, 40)), rng.random((700, 40)) < 0.1
    table = pa.table({str(i): pa.array(values[:, i], mask=mask[:, i]) for i in range(40)})
    out = np.empty(values.shape)
    copy_into(table, out, missing=-1)
    np.testing.assert_array_equal(out, np.where(mask, -1, values))


@pytest.mark.parametrize("preserve_on_error", [True, False])
def test_a_column_may_not_be_the_start_of_the_destination(preserve_on_error):
    out = np.zeros((3000, 2))
    table = pa.table({"a": out.ravel()[:3000], "b": np.ones(3000)})
    with pytest.raises(ValueError, match="share memory"):
        copy_into(table, out, preserve_on_error=preserve_on_error)
