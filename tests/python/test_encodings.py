"""Sparse, dictionary, run-end and list-view data convert to the values of their dense form."""

import ctypes
import sys
from decimal import Decimal

import jax.experimental.sparse
import numpy as np
import pandas as pd
import polars as pl
import probe
import pyarrow as pa
import pytest
import scipy.sparse
import tensorflow as tf
import torch
from packing import pack_reference
from probe_helpers import Source, read_array, read_values
from routes import make_exporter
from tensorspan import copy_into, pack_strings


def make_dense(shape, seed=0):
    generator = np.random.default_rng(seed)
    return (generator.integers(1, 100, shape) * (generator.random(shape) < 0.2)).astype("f4")


SPARSE_MATRICES = {
    **{
        name: getattr(scipy.sparse, f"{name}_array")
        for name in ["csr", "csc", "coo", "dok", "lil", "bsr"]
    },
    "csr_matrix": scipy.sparse.csr_matrix,
    "torch coo": lambda dense: torch.tensor(dense).to_sparse(),
    "torch hybrid": lambda dense: torch.tensor(dense).to_sparse(1),
    "torch csr": lambda dense: torch.tensor(dense).to_sparse_csr(),
    "torch csc": lambda dense: torch.tensor(dense).to_sparse_csc(),
    "torch bsr": lambda dense: torch.tensor(dense).to_sparse_bsr((1, 1)),
    "tensorflow": tf.sparse.from_dense,
    "slices": lambda dense: tf.IndexedSlices(dense[::-1], tf.range(len(dense))[::-1], dense.shape),
    "pandas": lambda dense: pd.DataFrame(dense).astype(pd.SparseDtype("f4", 0)),
}


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("name", SPARSE_MATRICES)
@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (90, 70)])
def test_a_sparse_matrix_equals_its_dense_form(name, shape):
    dense = make_dense(shape)
    source = SPARSE_MATRICES[name](dense)
    for dtype in ("f4", "i2", "c16"):
        out = np.full(shape, 7, dtype)
        copy_into(source, out)
        assert np.array_equal(out, dense)
    assert np.array_equal(read_array([source, dense, source]), [dense] * 3)

    dense[-1, -1] = 0.5
    out = np.full(shape, 7, "i8")
    with pytest.raises(ValueError, match=rf"0.5 at index \({shape[0] - 1}, {shape[1] - 1}\)"):
        copy_into(SPARSE_MATRICES[name](dense), out)
    assert (out == 7).all()


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("shape", [(9,), (3, 4, 5), (0, 4)])
def test_sparse_tensors_of_other_ranks(shape):
    dense = make_dense(shape, 3)
    for source in (scipy.sparse.coo_array(dense), torch.tensor(dense).to_sparse()):
        assert np.array_equal(read_array(source), dense)
    assert read_values(scipy.sparse.csr_array(dense.ravel())) == dense.ravel().tolist()
    assert read_values(scipy.sparse.dok_array(dense.ravel())) == dense.ravel().tolist()
    assert read_values(scipy.sparse.dia_array(np.eye(2))) == [[1, 0], [0, 1]]
    assert read_values(torch.eye(2).expand(2, 2, 2).to_sparse_csr()) == [[[1, 0], [0, 1]]] * 2


@pytest.mark.filterwarnings("ignore:Sparse")
def test_repeated_indices_are_summed_without_changing_the_source():
    coo = scipy.sparse.coo_array(([1, 5, 2], ([0, 0, 0], [1, 0, 1])), (1, 2))
    csr = scipy.sparse.csr_array(([1, 5, 2], [1, 0, 1], [0, 3]), (1, 2))
    uncoalesced = torch.sparse_coo_tensor([[0, 0, 0], [1, 0, 1]], [1, 5, 2], (1, 2))
    slices = tf.IndexedSlices(tf.constant([[1, 1], [4, 2]]), tf.constant([0, 0]), (1, 2))
    assert [read_values(source) for source in (coo, csr, uncoalesced, slices)] == [[[5, 3]]] * 4
    assert (coo.data.tolist(), csr.data.tolist()) == ([1, 5, 2], [1, 5, 2])
    with pytest.raises(ValueError, match="repeated"):
        read_values(tf.SparseTensor([[1], [0], [1]], [1, 5, 2], [2]))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(("indices", "expected"), [([0, 1, 0], [5, 2]), ([0, 0, 1], [3, 4])])
def test_repeated_indices_with_a_stale_canonical_flag(indices, expected):
    coo = scipy.sparse.coo_array(np.array([[1, 2, 4]]))
    csr = coo.tocsr()
    assert coo.has_canonical_format
    assert csr.has_canonical_format
    coo.col, csr.indices[:] = np.array(indices), indices
    for source in (
        coo,
        csr,
        torch.sparse_csr_tensor([0, 3], indices, [1, 2, 4], (1, 3)),
        torch.sparse_csc_tensor([0, 3], indices, [1, 2, 4], (3, 1)),
        torch.sparse_coo_tensor([indices], [1, 2, 4], (3,), is_coalesced=True),
    ):
        assert read_array(source).ravel().tolist() == [*expected, 0]


@pytest.mark.parametrize("index", [-1, 2])
def test_a_sparse_index_out_of_bounds(index):
    source = scipy.sparse.csr_array(np.eye(2))
    assert source.has_canonical_format
    source.indices[1] = index
    with pytest.raises(ValueError, match="out of bounds"):
        read_values(source)


def test_a_view_of_sparse_or_categorical_data_is_of_a_dense_copy():
    for source in (
        scipy.sparse.csr_array(np.eye(2, dtype="i8") * (2**53 + 1)),
        pd.Series(np.array([2**53 + 1, 0], "u8"), dtype="Sparse[uint64]"),
        pd.Categorical([2**53 + 1]),
    ):
        opened = Source(source)
        address, _, is_writable = opened.view()
        assert (ctypes.c_int64.from_address(address).value, is_writable) == (2**53 + 1, False)
        assert opened.view()[0] == address


def test_pandas_fill_values():
    large = np.array([2**53 + 1, 0], "u8")
    assert read_values(pd.Series(large, dtype="Sparse[uint64]"), "i8") == large.tolist()
    assert read_values(pd.arrays.SparseArray([7, 1, 7], fill_value=7, kind="block")) == [7, 1, 7]
    assert read_values(pd.arrays.SparseArray([1.0, 2.0]), "i8") == [1, 2]  # its NaN is not used
    tenth = pd.arrays.SparseArray(np.float32([0.1, 1]), fill_value=np.float32(0.1))
    assert read_values(tenth, "f8") == [float(np.float32(0.1)), 1]
    with pytest.raises(ValueError, match="nan at index 1"):
        read_values(pd.arrays.SparseArray([1.0, np.nan, 2.0]), "i8")
    with pytest.raises(ValueError, match="index 1 is missing"):
        read_values(pd.arrays.SparseArray([1, pd.NA], fill_value=pd.NA))


@pytest.mark.parametrize("size", [5, 70_000])
def test_categoricals(size):
    codes = np.arange(size) % 2
    for categories in ([2**53 + 1, 3], [2**53 + 1, 3, "unused"], pd.array([2**53 + 1, 3], "Int64")):
        column = pd.Categorical.from_codes(codes, categories)
        expected = np.where(codes, 3, 2**53 + 1)
        assert np.array_equal(read_array(column[::-1], "i8"), expected[::-1])
        frame = pd.DataFrame({"a": codes, "b": column})
        assert np.array_equal(read_array(frame, "i8"), np.stack([codes, expected], 1))
    assert read_values(pd.Categorical.from_codes([0], [1, 0.5]), "i8") == [1]
    for categories in (["é", "b"], ["é", "b", 1]):
        strings = pd.Categorical.from_codes(codes, categories)
        assert pack_strings(strings).tobytes() == pack_reference(
            [categories[code] for code in codes]
        )


@pytest.mark.parametrize("row_count", [2, 5000])
def test_categories_that_are_not_an_array(row_count):
    codes = np.arange(row_count) % 2
    for categories in (
        pd.Index([Decimal(7), 2**60 + 1], dtype=object),
        pd.Index([7, 2**60 + 1], dtype="int64[pyarrow]"),
        pd.Index([7, 2**60 + 1, 0.5, "unused"], dtype=object),
    ):
        source = pd.Categorical.from_codes(codes, categories)
        expected = [7, 2**60 + 1] * (row_count // 2)
        assert read_values(source, "i8") == read_values([source], "i8")[0] == expected
        out = np.zeros(row_count, "i4")
        with pytest.raises(OverflowError, match="at index 1 "):
            copy_into(source, out)
        assert not out.any()


def test_a_multi_index_with_a_categorical_level():
    keys = pd.Categorical([30, 20], categories=[10, 20, 30])
    frame = pd.DataFrame({"a": keys, "b": [1, 2], "c": 0})
    assert read_values(frame.groupby(["a", "b"]).sum().index) == [[20, 2], [30, 1]]
    assert read_values(frame.groupby(["a", "b"], sort=False).sum().index) == [[30, 1], [20, 2]]


def test_a_multi_index_is_rows_by_levels():
    index = pd.MultiIndex.from_tuples([(2**53 + 1, 2.0), (3, 4.0)], names=["id", "weight"])
    assert read_values(index, "i8") == [[2**53 + 1, 2], [3, 4]]
    assert pack_strings(pd.MultiIndex.from_tuples([("a", "b")])).tobytes() == pack_reference(
        ["a", "b"]
    )
    grouped = pd.Series(1, [1.0, np.nan]).groupby([[1, 1], [1.0, np.nan]], dropna=False).sum()
    for incomplete in (pd.MultiIndex.from_tuples([(1, 2), (3, None)]), grouped.index):
        with pytest.raises(ValueError, match=r"column 1.*index \(1, 1\) is missing"):
            read_values(incomplete)


def make_encoded_arrays(rows):
    """Returns Arrow arrays that all equal `rows[[1, 1, 0]]`."""
    return [
        pa.DictionaryArray.from_arrays([0, 1, 1, 0], rows)[1:],
        pa.RunEndEncodedArray.from_arrays([1, 4, 6], rows.take([0, 1, 0]))[2:5],
        pa.RunEndEncodedArray.from_arrays(pa.array([2, 3], "int16"), rows.take([1, 0])),
    ]


@pytest.mark.parametrize("items", [[1, 2, 3, 4], [True, False, False, True], list("abcd")])
def test_arrow_encodings_and_list_views(items):
    flat = pa.array(items)
    pairs = pa.FixedSizeListArray.from_arrays(flat, 2)
    lists = pa.ListArray.from_arrays([0, 2, 4], flat)
    cases = [(source, [items[1], items[1], items[0]]) for source in make_encoded_arrays(flat)]
    for source in (
        *make_encoded_arrays(pairs),
        *make_encoded_arrays(lists),
        pa.ListViewArray.from_arrays([1, 2, 2, 0], [1, 2, 2, 2], flat)[1:],
        pa.LargeListViewArray.from_arrays([2, 2, 0], [2, 2, 2], flat),
    ):
        cases.append((source, [items[2:], items[2:], items[:2]]))
    for source, expected in cases:
        for container in (
            source,
            pa.chunked_array([source[:1], source[1:]]),
            pa.table({"a": source}),
        ):
            if isinstance(items[0], str):
                assert pack_strings(container).tobytes() == pack_reference(
                    np.ravel(expected).tolist()
                )
            else:
                assert read_array(container).ravel().tolist() == np.ravel(expected).tolist()
        assert (
            isinstance(items[0], str)
            or read_values(source) == read_values(list(source)) == expected
        )


def test_nulls_and_ragged_rows_under_an_encoding():
    for rows, message in [
        (pa.array([None, 1]), "index 2 is missing"),
        (pa.array([None, [1]]), "list at index 2 is missing"),
        (pa.array([[1, 2], [1]]), "ragged rows: expected length 1 at index 2, got 2"),
    ]:
        for source in make_encoded_arrays(rows):
            with pytest.raises(ValueError, match=message):
                read_values(source)


@pytest.mark.parametrize("make_table", [pa.table, pl.DataFrame, pd.DataFrame])
def test_a_table_of_one_embedding_column(make_table):
    table = make_table({"embedding": [[1.0, 2.0], [3.0, 4.0]]})
    assert read_values(table) == [[1, 2], [3, 4]]
    assert probe.count_rows(table, 2) == 2
    assert read_values(make_table({"a": [1.0, 2.0]})) == [[1], [2]]


def test_polars_objects():
    objects = pl.Series("b", [2**53 + 1, 2.0], dtype=pl.Object)
    assert read_values(objects, "i8") == [2**53 + 1, 2]
    assert read_values(pl.DataFrame([pl.Series("a", [1, 2]), objects]), "i8") == [
        [1, 2**53 + 1],
        [2, 2],
    ]


def test_polars_objects_are_not_leaked():
    item = Decimal(7)
    source = pl.Series([item], dtype=pl.Object)
    frame = source.to_frame()
    reference_count = sys.getrefcount(item)
    assert (read_values(source), read_values(frame)) == ([7], [[7]])
    assert sys.getrefcount(item) == reference_count


def test_a_jax_sparse_array():
    assert read_values(jax.experimental.sparse.BCOO.fromdense(np.eye(2))) == [[1, 0], [0, 1]]


def test_arrow_device_arrays():
    column = pa.array([[1, 2]])
    assert read_values(make_exporter("__arrow_c_device_array__", column)) == [[1, 2]]
    assert pack_strings(make_exporter("__arrow_c_device_array__", pa.array(["a"]))).size == 5

    capsules = column.__arrow_c_device_array__()
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    device_type_offset = 88
    address = get_pointer(capsules[1], b"arrow_device_array") + device_type_offset
    ctypes.c_int32.from_address(address).value = 2
    with pytest.raises(ValueError, match="on CUDA device"):
        read_values(make_exporter("__arrow_c_device_array__", None, lambda: capsules))


def test_an_arrow_device_stream():
    """No library here exports one, so this forwards the callbacks of a plain stream."""
    capsule = pa.chunked_array([[1], [2, 3]]).__arrow_c_stream__()
    pointer = ctypes.c_void_p
    get_pointer = ctypes.PYFUNCTYPE(pointer, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    make_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, pointer, ctypes.c_char_p, pointer)(
        ("PyCapsule_New", ctypes.pythonapi)
    )
    plain = get_pointer(capsule, b"arrow_array_stream")
    function = ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer)
    callbacks = [
        function(lambda _, out, address=address: function(address)(plain, out))
        for address in (pointer * 2).from_address(plain)
    ]
    cpu_device = 1
    stream = (pointer * 6)(
        cpu_device, *(ctypes.cast(callback, pointer) for callback in callbacks * 2)
    )
    export = make_capsule(ctypes.addressof(stream), b"arrow_device_array_stream", None)
    assert read_values(make_exporter("__arrow_c_device_stream__", None, lambda: export)) == [
        1,
        2,
        3,
    ]
