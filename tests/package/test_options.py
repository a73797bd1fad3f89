"""Each option on each kind of source."""

import decimal
import fractions

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from tensorspan import asarray, copy_into

MATRIX = np.arange(12).reshape(4, 3) % 5
COLUMNS = {name: MATRIX[:, i] for i, name in enumerate("abc")}
MATRICES = {
    "array": lambda: MATRIX,
    "Fortran": lambda: np.asfortranarray(MATRIX),
    "lists": MATRIX.tolist,
    "list of arrays": lambda: list(MATRIX),
    "masked": lambda: np.ma.array(MATRIX, mask=False),
    "Arrow lists": lambda: pa.array(MATRIX.tolist()),
    "Arrow fixed lists": lambda: pa.array(MATRIX.tolist(), pa.list_(pa.int8(), 3)),
    "Arrow chunks": lambda: pa.chunked_array([MATRIX[:1].tolist(), MATRIX[1:].tolist()]),
    "Arrow table": lambda: pa.concat_tables([pa.table(COLUMNS)[:3], pa.table(COLUMNS)[3:]]),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "pandas": lambda: pd.DataFrame(COLUMNS).astype({"a": "Int64", "b": "category", "c": object}),
    "CSR": lambda: scipy.sparse.csr_array(MATRIX),
    "CSC": lambda: scipy.sparse.csc_array(MATRIX),
}
NULLABLE = [1, None, 3, None]
VECTORS_WITH_NULLS = {
    "None": lambda: NULLABLE,
    "NA": lambda: [1, pd.NA, 3, pd.NA],
    "masked": lambda: np.ma.masked_invalid([1, np.nan, 3, np.inf]),
    "masked, reversed": lambda: np.ma.masked_invalid([np.nan, 3, np.nan, 1])[::-1],
    "pandas Int64": lambda: pd.Series(NULLABLE, dtype="Int64"),
    "pandas sparse": lambda: pd.arrays.SparseArray([1, pd.NA, 3, pd.NA], fill_value=pd.NA),
    "pandas categorical": lambda: pd.Categorical(NULLABLE),
    "Arrow": lambda: pa.array([0, *NULLABLE])[1:],
    "Arrow dictionary": lambda: pa.array(NULLABLE).dictionary_encode(),
    "Arrow decimal": lambda: pa.array(NULLABLE, pa.decimal128(9, 2)),
    "polars": lambda: pl.Series(NULLABLE),
}
ROWS = [[1, 2], [], [3, 4, 5], [6]]
RAGGED = {
    "lists": lambda: ROWS,
    "arrays": lambda: [np.array(row, "i2") for row in ROWS],
    "Arrow": lambda: pa.array([[7], *ROWS])[1:],
    "Arrow list view": lambda: pa.array(ROWS, pa.list_view(pa.int32())),
    "polars": lambda: pl.Series(ROWS),
    "pandas": lambda: pd.Series(ROWS),
}
PADDED = np.array([row + [-1] * (3 - len(row)) for row in ROWS])


@pytest.mark.parametrize("name", MATRICES)
@pytest.mark.parametrize("indices", [None, [3, 0, 0, 2, 1], []])
def test_all_options_together_on_each_source(name, indices):
    rows = MATRIX if indices is None else MATRIX[np.array(indices, int)]
    canvas = np.full((7, 8), 99, "f4")
    out = canvas[1 : 1 + len(rows), 6:1:-1]
    scale, offset = np.arange(1.0, 6), np.arange(len(rows))[:, None]
    copy_into(
        MATRICES[name](),
        out,
        scale=scale,
        offset=offset,
        pad=-1,
        missing=-2,
        indices=indices,
        require_finite=True,
    )
    assert_array_equal(out[:, :3], rows * scale[:3] + offset)
    assert_array_equal(out[:, 3:], -1)
    assert (canvas != 99).sum() == out.size


@pytest.mark.parametrize("name", VECTORS_WITH_NULLS)
def test_missing_is_written_unscaled(name):
    source = VECTORS_WITH_NULLS[name]()
    assert_array_equal(asarray(source, "i4", missing=-1), [1, -1, 3, -1])
    assert_array_equal(asarray(source, "f4", missing=7, scale=2, indices=[3, 2]), [7, 6])
    assert_array_equal(asarray(source, "i4", indices=[2, 0]), [3, 1])
    with pytest.raises(ValueError, match="index 3 is missing"):
        asarray(source, "i4", indices=[0, 3])


@pytest.mark.parametrize("null_fraction", [0.001, 0.3, 1])
def test_a_long_table_with_nulls(null_fraction):
    random = np.random.default_rng(0)
    values = random.integers(0, 2**62, (3001, 3))
    mask = random.random(values.shape) < null_fraction
    table = pa.table({str(i): pa.array(values[:, i], mask=mask[:, i]) for i in range(3)})[3:]
    frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    for source in (table, frame, np.ma.array(values, mask=mask, order="F")[3:]):
        for order in "CF":
            assert_array_equal(
                asarray(source, missing=-1, order=order), np.where(mask, -1, values)[3:]
            )


@pytest.mark.parametrize("name", RAGGED)
def test_ragged_rows_are_padded(name):
    source = RAGGED[name]()
    assert_array_equal(asarray(source, pad=-1), PADDED)
    assert_array_equal(asarray(source, pad=-1, indices=[3, 0]), PADDED[[3, 0], :2])
    out = np.zeros((4, 4), "f4", order="F")
    copy_into(source, out, pad=-1, scale=2)
    assert_array_equal(out[:, :3], np.where(PADDED < 0, -1, 2 * PADDED))
    with pytest.raises(ValueError, match="ragged rows"):
        asarray(source)
    narrow = np.zeros((4, 2), "i4")
    with pytest.raises(ValueError, match=r"at most .* at index 2"):
        copy_into(source, narrow, pad=-1)
    assert not narrow.any()


def test_items_are_padded_on_every_axis():
    images = [np.ones((1, 3)), np.full((2, 2), 2.0)]
    expected = [[[1, 1, 1], [0, 0, 0]], [[2, 2, 0], [2, 2, 0]]]
    lists = [image.tolist() for image in images]
    masked = [np.ma.array(images[0], mask=[[0, 1, 0]]), np.ma.array(images[1], mask=np.eye(2))]
    converted = [list(map(convert, lists)) for convert in (pa.array, scipy.sparse.csr_array)]
    assert asarray(masked, pad=0, missing=9).tolist() == [
        [[1, 9, 1], [0, 0, 0]],
        [[9, 2, 0], [2, 9, 0]],
    ]
    for source in (images, lists, pa.array(lists), *converted):
        assert_array_equal(asarray(source, pad=0), expected)


@pytest.mark.parametrize("convert", [list, pa.array])
def test_a_missing_row_is_filled(convert):
    source = convert([None, [1, 2], [None]])
    assert_array_equal(asarray(source, missing=9, pad=0), [[9, 9], [1, 2], [9, 0]])


@pytest.mark.parametrize("convert", [pa.array, pl.Series])
def test_a_null_row_of_a_table_is_filled(convert):
    table = convert([{"a": 1, "b": 2}, None, {"a": 3, "b": None}])
    assert_array_equal(asarray(table, missing=9), [[1, 2], [9, 9], [3, 9]])
    assert_array_equal(asarray(table, missing=9, indices=[1, 0]), [[9, 9], [1, 2]])
    with pytest.raises(ValueError, match="index 1 is missing"):
        asarray(table)


def test_a_null_in_a_permuted_tensor_is_filled():
    storage = pa.array([[1, 2, None, 4, 5, 6]] * 2, pa.list_(pa.int32(), 6))
    tensor_type = pa.fixed_shape_tensor(pa.int32(), [2, 3], permutation=[1, 0])
    tensors = pa.ExtensionArray.from_storage(tensor_type, storage)
    assert_array_equal(asarray(tensors, missing=3), [[[1, 4], [2, 5], [3, 6]]] * 2)


@pytest.mark.parametrize(
    "convert", [float, np.float16, np.float32, np.longdouble, decimal.Decimal, fractions.Fraction]
)
def test_round_takes_ties_to_even(convert):
    values = [convert(value) for value in (-300.0, -2.5, -0.5, 0.5, 1.5, 2.5, 2.75, 127.5)]
    assert_array_equal(asarray(values, "i1", cast="round"), [-128, -2, 0, 0, 2, 2, 3, 127])


@pytest.mark.parametrize("size", [5, 1001, 100_003])
def test_an_array_is_scaled_in_place(size):
    values = np.arange(size, dtype="f4")
    copy_into(values, values, scale=2, offset=1)
    assert_array_equal(values, 2 * np.arange(size) + 1)


@pytest.mark.parametrize("preserve_on_error", [True, False])
def test_a_masked_array_is_scaled_in_place_once(preserve_on_error):
    values = np.tile([1, np.nan, 3], 700)
    source = np.ma.masked_invalid(values, copy=False)
    options = {"scale": 2, "missing": 0, "require_finite": True}
    copy_into(source, values, preserve_on_error=preserve_on_error, **options)
    assert_array_equal(values, np.tile([2, 0, 6], 700))


def test_complex_numbers_take_a_real_offset():
    assert_array_equal(asarray([1 + 2j, 3j], scale=[2, 3], offset=1), [3 + 4j, 1 + 9j])
    assert_array_equal(asarray([1, 2], "c8", scale=2, offset=1), [3, 5])


def test_interleaved_views_of_one_array_do_not_overlap():
    matrix = np.arange(20_000.0).reshape(-1, 4)
    copy_into(matrix[:, :2], matrix[:, 2:])
    assert_array_equal(matrix[:, 2:], matrix[:, :2])
    with pytest.raises(ValueError, match="share memory"):
        copy_into(matrix[:, :2], matrix[:, 1:3])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"scale": [1, 2]}, ValueError, r"scale has 2 values along axis -1, .* shape \(4, 3\)"),
        ({"offset": np.ones((4, 3))}, ValueError, "offset: it varies along more than one axis"),
        ({"scale": "2"}, TypeError, "scale: "),
        ({"scale": 100}, OverflowError, r"after scaling, 300 at index \(1, 0\)"),
        ({"indices": [0, 1, 2, 4]}, ValueError, r"indices\[3\] is 4, but the source has 4 rows"),
        ({"indices": [0, -1, 2, 3]}, ValueError, r"indices\[1\] is -1"),
        ({"indices": [True] * 4}, TypeError, "indices: expected integers, got bool"),
        ({"indices": [2, 2, 2, 1], "scale": 80}, OverflowError, r"320 at index \(1, 1\)"),
        ({"missing": 256}, OverflowError, "missing does not fit"),
        ({"pad": 0.5}, ValueError, "pad does not fit"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(options, error, message):
    out = np.full((4, 3), 77, "u1")
    with pytest.raises(error, match=message):
        copy_into(MATRIX, out, **options)
    assert (out == 77).all()


def test_a_destination_must_not_overlap_itself():
    out = np.lib.stride_tricks.as_strided(np.zeros(12), (4, 3), (16, 8))
    with pytest.raises(ValueError, match="out overlaps itself"):
        copy_into(MATRIX, out)


def test_asarray_returns_memory_that_already_fits():
    assert asarray(MATRIX) is MATRIX
    assert asarray(MATRIX.T, order="F").base is MATRIX.T.base
    assert asarray(MATRIX.T).flags.c_contiguous
    column = pa.array([1.5, 2.5])
    borrowed = asarray(column)
    assert borrowed.ctypes.data == column.buffers()[1].address
    del column
    assert_array_equal(borrowed, [1.5, 2.5])
    assert not borrowed.flags.writeable


@pytest.mark.parametrize(
    "source",
    [[], [True], [1, 2], [1, 2.5], [2**63], [1j], [np.ones(2, "u1"), np.ones(2, "i1")],
     3, 2.5, np.float32(2), [np.ones(2, "f2"), np.ones(2, "i2")],
     pd.DataFrame({"a": [1], "b": np.ones(1, "f4")})],
)  # fmt: skip
def test_asarray_finds_the_dtype_that_numpy_does(source):
    assert_array_equal(asarray(source), np.asarray(source), strict=True)


@pytest.mark.parametrize("dtype", [str, object, ">f4"])
def test_asarray_names_an_unusable_dtype(dtype):
    with pytest.raises(TypeError, match="dtype must be numeric"):
        asarray([1, 2], dtype)
