"""The package's copy_into: its requirements on `out`, and its arguments. Also for NumPy 1.26."""

import array
import ctypes
import sys

import numpy as np
import pytest
from gil import is_gil_released
from tensorspan import copy_into

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_destination_type(dtype):
    values = np.random.default_rng(0).integers(0, 2 if dtype == "?" else 100, (70, 300))
    for source in (values, values.astype(">f8")[::-1], values.astype("u1").T, values.tolist()):
        out = np.empty(np.shape(source), dtype)
        assert copy_into(source, out) is None
        assert np.array_equal(out, source)


def test_any_writable_buffer_is_a_destination():
    for out in (bytearray(3), array.array("d", [0] * 3), (ctypes.c_int16 * 3)()):
        copy_into(source=(1, 2, 3), out=out)
        assert list(out) == [1, 2, 3]
    unaligned = np.zeros(13, "u1")[1:].view("f4")
    copy_into([1, 2, 3], unaligned)
    assert unaligned.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("source", "out"),
    [
        ((2, 3), (6,)),
        ((2, 3), (1, 2, 1, 3)),
        ((1, 6), (6, 1)),
        ((), (1, 1)),
        ((1,), ()),
        ((2, 0), (0,)),
    ],
)
def test_out_is_flat_or_has_the_shape_of_the_source(source, out):
    values = np.arange(np.prod(source, dtype=int)).reshape(source)
    result = np.empty(out)
    copy_into(values, result)
    assert result.ravel().tolist() == values.ravel().tolist()


def make_read_only(values):
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((3, 2)), ValueError, r"\(3, 2\).*\(2, 3\)"),
        (np.zeros((6, 1)), ValueError, r"\(6, 1\).*\(2, 3\)"),
        (np.zeros(5), ValueError, "expected 5 values, got 6"),
        (np.zeros(6, np.dtype("f8").newbyteorder()), ValueError, "byte order"),
        (make_read_only(np.zeros(6)), ValueError, "read-only"),
        (bytes(6), ValueError, "read-only"),
        ([0] * 6, TypeError, "out must be"),
        (np.zeros(6, object), TypeError, "out must be"),
        (np.zeros(6, "M8[s]"), TypeError, "out must be"),
    ],
)
def test_an_invalid_out_is_rejected_unchanged(out, error, message):
    before = repr(out)
    with pytest.raises(error, match=message):
        copy_into(np.ones((2, 3)), out)
    assert repr(out) == before


@pytest.mark.parametrize("size", [3, 300_000])
def test_casts(size):
    source = np.resize([1.0, -2.5, 300], size)
    out = np.empty(size, "u1")
    with pytest.raises(ValueError, match="index 1"):
        copy_into(np.abs(source), out, cast="checked")
    with pytest.raises(OverflowError, match="index 2"):
        copy_into(np.abs(source).round(), out)
    copy_into(source, out, cast="".join(["satu", "rate"]))
    assert np.array_equal(out, np.resize([1, 0, 255], size))


def test_overlap_is_rejected():
    values = np.arange(4.0)
    with pytest.raises(ValueError, match="share memory"):
        copy_into(values[::-1], values)


def test_a_source_cannot_free_the_destination():
    class ClearingNumber:
        def __float__(self):
            out.clear()

        __index__ = __float__

    out = bytearray(2)
    with pytest.raises(BufferError):
        copy_into([ClearingNumber(), 1], out)


@pytest.mark.parametrize(
    ("arguments", "keywords", "error"),
    [
        (1, {}, TypeError),
        (3, {}, TypeError),
        (2, {"out": None}, TypeError),
        (2, {"casting": "checked"}, TypeError),
        (2, {"cast": None}, TypeError),
        (2, {"cast": "unsafe"}, ValueError),
    ],
)
def test_invalid_arguments(arguments, keywords, error):
    with pytest.raises(error):
        copy_into(*[np.zeros(1)] * arguments, **keywords)


def test_no_reference_is_kept():
    source, out = np.ones(3), np.empty(3, "f4")
    before = sys.getrefcount(source), sys.getrefcount(out)
    copy_into(source, out)
    with pytest.raises(ValueError, match="expected 2"):
        copy_into(source, out[1:])
    assert (sys.getrefcount(source), sys.getrefcount(out)) == before


def test_large_copies_release_the_gil():
    source, out = np.ones(4_000_000), np.empty(4_000_000, "f4")
    assert is_gil_released(lambda: copy_into(source, out))


def test_a_short_list_obeys_the_same_rules():
    out = np.zeros(4, "u1")
    copy_into([1.0, 2, 300.0, -1], out, cast="saturate")
    assert out.tolist() == [1, 2, 255, 0]
    with pytest.raises(OverflowError, match="300 at index 2"):
        copy_into([1.0, 2, 300.0, 4], out)
    with pytest.raises(ValueError, match="shape"):
        copy_into([1.0, 2.0, 3.0, 4.0], out.reshape(2, 2))
