"""Objects that wrap an array: proxies, lazy arrays, and quantities with units."""

import array
import ctypes
import platform
import weakref

import astropy.units
import astropy.utils.masked
import dask.array as da
import numpy as np
import pandas as pd
import pint
import pytest
import torch
import unyt
import wrapt
from probe_helpers import read_values
from routes import make_object
from tensorspan import copy_into, pack_strings

UNITS = pint.UnitRegistry()


class Delegate:
    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)


@pytest.mark.parametrize("wrap", [weakref.proxy, wrapt.ObjectProxy, Delegate])
def test_a_proxy_is_read_as_its_referent(wrap):
    masked = np.ma.array([1.0, 99.0], mask=[0, 1])
    masked_text = np.ma.array(["a", "b"], mask=[0, 1])
    for convert, source in [(read_values, masked), (pack_strings, masked_text)]:
        for argument in (wrap(source), [wrap(source)]):
            with pytest.raises(ValueError, match="masked"):
                convert(argument)
    negated = torch.tensor([3 + 4j]).conj().imag
    series = pd.Series([10, 20], index=[1, 0])
    assert (read_values(wrap(negated)), read_values(wrap(series))) == ([-4], [10, 20])
    out = np.zeros(2)
    copy_into([1, 2], wrap(out))
    assert out.tolist() == [1, 2]


def test_a_wrapper_that_selects_items_is_not_a_proxy():
    class Head(Delegate):
        def __len__(self):
            return 2

        def __getitem__(self, index):
            return self.inner[index]

    assert read_values(Head(torch.arange(5))) == read_values(Head(np.arange(5))) == [0, 1]


def test_a_wrapper_that_changes_items_is_not_a_proxy():
    class Scaled(Delegate):
        def __len__(self):
            return len(self.inner)

        def __getitem__(self, index):
            return self.inner[index] * 10

    for inner in (array.array("d", [1, 2]), pd.Series([1, 2]), torch.tensor([1, 2])):
        assert read_values(Scaled(inner)) == [10, 20]


@pytest.mark.parametrize("width", [4, 4096])
def test_rows_that_reuse_one_buffer(width):
    buffer = np.zeros(width)

    def fill_buffer(value):
        buffer[:] = value
        return buffer

    for source in (
        make_object(__len__=lambda _: 3, __getitem__=lambda _, index: fill_buffer(index)),
        [make_object(__array__=lambda _, index=index: fill_buffer(index)) for index in range(3)],
    ):
        copy_into(source, out := np.empty((3, width)))
        assert out[:, -1].tolist() == [0, 1, 2]


def test_a_mask_behind_a_lazy_array_or_a_wrapper():
    masked = np.ma.array([1.0, 99.0], mask=[0, 1])
    lazy = da.ma.masked_equal(da.from_array(masked.data), 99)
    for source in (
        lazy,
        lazy[lazy.map_blocks(np.ma.getdata) > 0],
        [lazy],
        make_object(shape=(2,), mask=masked.mask, __array__=lambda _: masked.data),
        astropy.utils.masked.Masked([1.0, 99.0] * astropy.units.percent, mask=masked.mask),
    ):
        with pytest.raises(ValueError, match="index 1 is missing"):
            read_values(source)


@pytest.mark.parametrize("units", [UNITS, astropy.units, unyt])
def test_units(units):
    percent, meter = 1.0 * units.percent, 1.0 * units.meter
    assert read_values([50 * percent, 2]) == [0.5, 2]
    assert read_values([np.array([50.0]) * percent]) == [[0.5]]
    assert read_values(np.array([50.0]) * percent) == [0.5]
    assert read_values(np.array([50.0]) * meter) == [50]
    assert read_values(np.array([90.0]) * units.degree) == [90]
    with pytest.raises(Exception, match=r"(?i)convert"):
        read_values([1 * meter, 1.0 * units.kilometer])
    assert read_values([np.array([1.0]) * meter, np.array([2.0]) * meter]) == [[1], [2]]
    with pytest.raises(ValueError, match=r"index 1: the unit .* differs"):
        read_values([np.ones(1) * meter, np.ones(1) * units.kilometer])


def test_a_logarithmic_unit_returns_magnitudes():
    decibels = UNITS.Quantity(np.array([20.0]), "dB")
    assert read_values(decibels) == read_values(astropy.units.Magnitude([20.0])) == [20]


def test_a_destination_with_no_unit():
    out = np.zeros(2) * astropy.units.one
    copy_into([1, 2], out)
    assert out.value.tolist() == [1, 2]


def test_an_integer_quantity_stays_exact():
    assert read_values([(2**60 + 1) * UNITS.dimensionless], "i8") == [2**60 + 1]
    assert read_values(unyt.unyt_array([2**60 + 1], ""), "i8") == [2**60 + 1]


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_producer_computes_in_the_default_rounding_mode():
    sources = [
        np.array([7.0]) * UNITS.percent,
        torch.sparse_coo_tensor([[0, 0]], [0.1, 0.2], (1,), dtype=torch.float64),
    ]
    set_rounding_mode = ctypes.CDLL("libm.so.6").fesetround
    toward_zero = {"x86_64": 0xC00, "aarch64": 0xC00000}[platform.machine()]
    assert set_rounding_mode(toward_zero) == 0
    try:
        results = [read_values(source, "f8") for source in sources]
    finally:
        set_rounding_mode(0)
    assert results == [[0.07], [0.1 + 0.2]]
