"""Lazy, sparse and encoded sources need no temporary of their dense size."""

import ctypes
import re
from decimal import Decimal
from pathlib import Path

import dask.array as da
import h5py
import numpy as np
import pandas as pd
import probe
import pyarrow as pa
import pytest
import scipy.sparse
import tensorflow as tf
import torch
import xarray as xr
from probe_helpers import Source, read_array, read_vector
from tensorspan import copy_into, pack_strings

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")
EXTENT = 4096  # 64 MiB of float32


def get_memory_mib(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10


def measure_peak_mib(function):
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = get_memory_mib("VmRSS")
    function()
    return get_memory_mib("VmHWM") - before


def make_dataset():
    file = h5py.File("unused", "w", driver="core", backing_store=False)
    return file.create_dataset("values", (EXTENT, EXTENT), "f4", fillvalue=1)


SPARSE = {
    "torch": lambda: torch.sparse_coo_tensor([[0], [0]], [1.0], (EXTENT, EXTENT)),
    "scipy": lambda: scipy.sparse.eye_array(EXTENT, format="csr"),
    "tensorflow": lambda: tf.SparseTensor([[0, 0]], [1.0], [EXTENT, EXTENT]),
    "slices": lambda: tf.IndexedSlices(tf.ones((1, EXTENT)), tf.constant([0]), (EXTENT, EXTENT)),
    "pandas": lambda: pd.arrays.SparseArray.from_spmatrix(scipy.sparse.eye(EXTENT**2, 1)),
    "categorical": lambda: pd.Series(pd.Categorical.from_codes(np.zeros(EXTENT**2, "i1"), [1.0])),
    "object categories": lambda: pd.Categorical.from_codes(np.zeros(EXTENT**2, "i1"), [Decimal(1)]),
    "multi-index": lambda: pd.MultiIndex.from_product([range(1, EXTENT + 1), range(EXTENT // 2)]),
    "run-end": lambda: pa.RunEndEncodedArray.from_arrays([EXTENT**2], [1.0]),
    "rows": lambda: list(np.ones((EXTENT * 8, EXTENT // 8), "f8")),
}
LAZY = {
    "h5py": make_dataset,
    "dask": lambda: da.ones((EXTENT, EXTENT), dtype="f4") + 0,
    "xarray": lambda: xr.DataArray(da.ones((EXTENT, EXTENT), dtype="f4") + 0),
    "range index": lambda: pd.RangeIndex(1, EXTENT**2 + 1),
    "list of lazy rows": lambda: [make_dataset()],
}


def test_the_measurement_detects_a_temporary():
    assert measure_peak_mib(lambda: np.ones(EXTENT**2, "f4")) >= 60


@pytest.mark.parametrize("name", [*SPARSE, *LAZY])
def test_the_size_is_checked_before_values_are_computed(name):
    source = (SPARSE | LAZY)[name]()

    def check_rejected():
        for call in (
            lambda: copy_into(source, np.empty(4)),
            lambda: read_vector(source, 4),
            lambda: probe.count_rows(source, 4),
        ):
            with pytest.raises(ValueError, match=r"expected"):
                call()

    assert measure_peak_mib(check_rejected) < 24


@pytest.mark.parametrize("name", SPARSE)
def test_values_are_written_directly_to_the_destination(name):
    source, out = SPARSE[name](), np.full(EXTENT**2, -1, "f4")
    assert measure_peak_mib(lambda: copy_into(source, out)) < 24
    assert (out[0], out.min() >= 0) == (1, True)


@pytest.mark.parametrize("name", ["torch", "scipy", "h5py"])
def test_numbers_are_rejected_as_strings_before_they_are_computed(name):
    source = (SPARSE | LAZY)[name]()

    def check_rejected():
        with pytest.raises(TypeError, match="is not a string"):
            pack_strings(source)

    assert measure_peak_mib(check_rejected) < 24


@pytest.mark.parametrize("name", LAZY)
def test_a_deferred_source_is_read_when_it_fits(name):
    source = LAZY[name]()
    assert read_array(source).min() == 1
    if not isinstance(source, list):
        opened = Source(source)
        assert (opened.dtype, opened.view()[2]) == (source.dtype.name, False)
