"""Wide, short tables, which pyarrow joins into one matrix if that is exact. polars must agree."""

import datetime
import decimal
import itertools
import multiprocessing

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from tensorspan import asarray, copy_into

TYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


@pytest.fixture(params=[pa.record_batch, pa.table, pl.DataFrame])
def make_table(request):
    """The table has `last` as column 9, after nine copies of `first`."""
    return lambda first, last: request.param({f"c{i}": first for i in range(9)} | {"c9": last})


def get_extremes(name):
    """Returns the values at which a conversion to a narrower type starts to change them."""
    if name[0] == "f":
        return [0.1, -float(np.finfo(name).max), np.nan, np.inf]
    limits = np.iinfo(name)
    candidates = [limits.min, limits.max, 1, 2**11 + 1, 2**24 + 1, 2**53 + 1, -(2**53) - 1]
    return [value for value in candidates if limits.min <= value <= limits.max]


def test_every_pair_of_types_stays_exact(make_table):
    for first_type, last_type in itertools.product(TYPES, TYPES):
        for value in get_extremes(last_type):
            last = np.array([2, value], last_type)
            table = make_table(np.array([3, 4], first_type), last)
            out = np.zeros((2, 10), last_type)
            copy_into(table, out)
            np.testing.assert_array_equal(out[:, 9], last)
            assert out[:, :9].tolist() == [[3] * 9, [4] * 9]


def test_the_inferred_type_is_numpys(make_table):
    for first_type, last_type in itertools.product(TYPES, TYPES):
        table = make_table(np.ones(3, first_type), np.ones(3, last_type))
        assert asarray(table).dtype == np.result_type(first_type, last_type)


@pytest.mark.parametrize("options", [{"scale": 0.1}, {"offset": -0.3}])
def test_each_column_is_scaled_in_its_own_precision(make_table, options):
    singles = np.random.default_rng(0).random(200, "f4")
    table = make_table(singles, singles.astype("f8"))
    expected = np.column_stack(
        [asarray(singles, "f4", **options)] * 9 + [asarray(singles.astype("f8"), "f4", **options)]
    )
    assert (expected[:, 0] != expected[:, 9]).any()
    np.testing.assert_array_equal(asarray(table, "f4", **options), expected)


@pytest.mark.parametrize("value", [1, 1.0])
def test_a_null_is_not_nan(make_table, value):
    table = make_table([1.0, 2.0], [value, None])
    out = np.zeros((2, 10))
    with pytest.raises(ValueError, match=r"column 9 \('c9'\).*null"):
        copy_into(table, out)
    copy_into(table, out, missing=-1)
    assert out[:, 9].tolist() == [1, -1]


def test_an_error_names_its_column(make_table):
    out = np.zeros((2, 10), "u1")
    with pytest.raises(OverflowError, match=r"column 9 \('c9'\): 300 at index \(1, 9\)"):
        copy_into(make_table([1.0, 2.0], [3, 300]), out)
    assert not out.any()


@pytest.mark.parametrize("value", [datetime.date(2020, 1, 1), datetime.timedelta(1), "1"])
def test_a_column_that_holds_no_numbers_is_refused(make_table, value):
    with pytest.raises(TypeError, match="c9"):
        copy_into(make_table([1], [value]), np.zeros((1, 10)))


def test_a_decimal_is_not_rounded(make_table):
    table = make_table([1], [decimal.Decimal("1.00000000000000000001")])
    with pytest.raises(ValueError, match="whole number"):
        copy_into(table, np.zeros((1, 10), "i8"))


def test_rows_are_selected_into_a_strided_destination(make_table):
    out = np.zeros((10, 3), "f4").T
    copy_into(make_table([1, 2], [0.5, 1.5]), out, indices=[1, 0, 1])
    assert out.tolist() == [[2] * 9 + [1.5], [1] * 9 + [0.5], [2] * 9 + [1.5]]


def test_a_slice_of_several_chunks():
    expected = np.arange(400).reshape(40, 10)
    table = pa.table({str(i): expected[:, i].astype(("i4", "f8")[i % 2]) for i in range(10)})
    np.testing.assert_array_equal(asarray(table.to_batches()[0][3:17]), expected[3:17])
    chunks = pa.concat_tables([table[:7], table[7:9], table[9:]])
    np.testing.assert_array_equal(asarray(chunks[3:17]), expected[3:17])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_reads_a_table(make_table):
    """A producer's thread pool has no threads in a DataLoader's worker."""
    table = make_table(np.arange(100), np.arange(100.0))
    np.asarray(table)
    child = multiprocessing.get_context("fork").Process(target=asarray, args=[table], daemon=True)
    child.start()
    child.join(timeout=30)
    assert child.exitcode == 0
