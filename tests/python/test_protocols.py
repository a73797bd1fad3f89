"""The buffer protocol, DLPack and NumPy's Python-level protocols, from unknown producers."""

import array
import ctypes
import mmap

import numpy as np
import pytest
from fake_dlpack import UNREADABLE, DeviceProducer, ExchangeProducer, Legacy, Producer, Versioned
from probe_helpers import Source, read_array, read_values, read_vector


@pytest.mark.parametrize("code", "bBhHiIlLqQfd")
def test_array_module(code):
    assert read_values(array.array(code, [1, 2, 100])) == [1, 2, 100]


def test_other_buffers():
    assert read_values((ctypes.c_double * 2)(1.5, 2)) == [1.5, 2]
    assert read_values((ctypes.c_int16.__ctype_be__ * 2 * 2)((1, -2), (3, 4))) == [[1, -2], [3, 4]]
    assert read_values((ctypes.c_bool * 2)(True, False)) == [1, 0]
    assert read_values(ctypes.c_longdouble(1.5)) == 1.5
    assert read_values(memoryview(bytes(range(6)))[::-2]) == [5, 3, 1]
    assert read_values(mmap.mmap(-1, 2)) == [0, 0]


@pytest.mark.parametrize(
    "element", [ctypes.c_char, ctypes.c_wchar, ctypes.c_void_p, ctypes.c_wchar_p, ctypes.py_object]
)
def test_buffers_that_are_not_numbers(element):
    with pytest.raises(TypeError, match="is not a number"):
        read_array((element * 2)())


def test_a_buffer_is_held_as_long_as_its_source_and_no_longer():
    data = bytearray(b"ab")
    source = Source(data)
    with pytest.raises(BufferError):
        data.append(0)
    assert (source.route, source.view()[2], source.copy().tolist()) == ("buffer", True, [97, 98])
    del source
    with pytest.raises(ValueError, match="expected 3 values, got 2"):
        read_vector(data, 3)
    data.append(0)


@pytest.mark.parametrize(
    ("make", "route", "writable"),
    [
        (Producer, "dlpack", True),
        (lambda numbers: Producer(numbers, flags=1), "dlpack", False),
        (lambda numbers: Producer(numbers, flags=2), "dlpack", False),
        (lambda numbers: Producer(numbers, Legacy), "dlpack", False),
        (lambda numbers: Producer(numbers, device=(3, 0)), "dlpack", True),
        (ExchangeProducer, "dlpack_exchange", True),
    ],
)
def test_dlpack_exports_once_and_deletes_once(make, route, writable):
    producer = make([1, 2, 3])
    source = Source(producer)
    assert (source.route, source.view()[2], source.copy().tolist()) == (route, writable, [1, 2, 3])
    assert (producer.export_count, producer.delete_count) == (1, 0)
    del source
    assert read_vector(producer, 3) == [1, 2, 3]
    assert (producer.export_count, producer.delete_count) == (2, 2)


@pytest.mark.parametrize("make", [Producer, ExchangeProducer])
@pytest.mark.parametrize(
    ("overrides", "error", "message"),
    [
        ({"version": (2, 0)}, ValueError, "DLPack 2.0"),
        ({"lanes": 4}, TypeError, "4 lanes"),
        ({"code": 17, "bits": 4}, TypeError, "4 bits"),
        ({"ndim": -1}, ValueError, "rank -1"),
        ({"data": None}, ValueError, "no memory"),
        (
            {"data": UNREADABLE, "device": (13, 0)},
            ValueError,
            "CUDA managed device 0.*no host copy",
        ),
        ({"code": 5, "bits": 64}, TypeError, "imaginary"),
        ({"shape": None}, ValueError, "no valid shape"),
    ],
)
def test_dlpack_errors_delete_once_too(make, overrides, error, message):
    producer = make([1, 2, 3], Versioned, **overrides)
    with pytest.raises(error, match=message):
        read_vector(producer, 3)
    assert producer.export_count == producer.delete_count > 0


def test_dlpack_from_before_max_version():
    class LegacyProducer:
        def __dlpack__(self, stream=None):
            return np.arange(6.0)[::-2].__dlpack__()

    assert read_values(LegacyProducer()) == [5, 3, 1]


def test_a_used_capsule_is_rejected():
    class CapsuleReusingProducer:
        capsule = np.ones(2).__dlpack__()

        def __dlpack__(self, **options):
            return self.capsule

        def __dlpack_device__(self):
            return (1, 0)

    np.from_dlpack(CapsuleReusingProducer())
    with pytest.raises(TypeError, match="unused DLPack capsule"):
        read_array(CapsuleReusingProducer())


def test_a_device_tensor_is_copied_to_the_host_once_and_never_viewed():
    producer = DeviceProducer([1, 2, 3])
    source = Source(producer)
    assert (source.shape, source.dtype, source.copied) == ((3,), "float32", True)
    with pytest.raises(ValueError, match="on CUDA device 1"):
        source.view()
    with pytest.raises(ValueError, match="expected 2 values"):
        read_vector(producer, 2)
    assert producer.host_copy_count == 0
    assert (source.copy().tolist(), producer.host_copy_count) == ([1, 2, 3], 1)
    assert (read_vector(producer, 3), producer.host_copy_count) == ([1, 2, 3], 2)
    assert (read_values([producer, [4, 5, 6]]), producer.host_copy_count) == (
        [[1, 2, 3], [4, 5, 6]],
        3,
    )
    del source
    assert producer.export_count == producer.delete_count


def test_a_device_tensor_may_copy_through_its_array_method():
    class ArrayMethodProducer(Producer):
        def __array__(self):
            return self.values

    assert read_values(ArrayMethodProducer([1, 2], data=UNREADABLE, device=(2, 0))) == [1, 2]


def test_a_device_tensor_that_dlpack_cannot_describe_still_reports_its_device():
    class SubByteProducer(Producer):
        def __array__(self):
            return self.values

        def __dlpack_device__(self):
            return (2, 3)

    source = Source(SubByteProducer([1, 2], data=UNREADABLE, device=(2, 3), bits=4))
    assert (source.copy().tolist(), source.copied) == ([1, 2], True)
    with pytest.raises(ValueError, match="on CUDA device 3"):
        source.view()


def test_a_host_copy_does_not_depend_on_the_strides_on_the_device():
    strides = np.array([2**62 - 1], "i8")  # CuPy's -1
    producer = DeviceProducer([1, 2, 3])
    producer.overrides["strides"] = strides.ctypes.data
    assert read_values(producer) == read_vector(producer, 3) == [1, 2, 3]


class ArrayInterfaceProducer:
    def __init__(self, owner=None, **description):
        self.owner = owner
        self.__array_interface__ = {"version": 3, **description}


def test_array_interface_on_an_instance():
    matrix = np.arange(6, dtype=">i2").reshape(2, 3).T
    producer = ArrayInterfaceProducer(matrix, **matrix.__array_interface__)
    assert (Source(producer).route, read_values(producer)) == ("array_interface", matrix.tolist())
    assert read_values([producer]) == [matrix.tolist()]
    assert read_values(
        ArrayInterfaceProducer(shape=(2,), typestr="|u1", data=b"abcd", offset=3, strides=(-2,))
    ) == [
        100,
        98,
    ]


@pytest.mark.parametrize(
    ("overrides", "error", "message"),
    [
        ({"shape": (5,)}, ValueError, "more bytes"),
        ({"strides": (-1,)}, ValueError, "more bytes"),
        ({"offset": 9}, ValueError, "past the end"),
        ({"shape": (-1,)}, ValueError, "negative extent"),
        ({"shape": (2**62, 2**62)}, ValueError, "overflows"),
        ({"shape": (1,) * 17}, ValueError, "limit of 16"),
        ({"shape": [2]}, ValueError, "tuples"),
        ({"shape": None}, ValueError, "lacks"),
        ({"strides": (1, 1)}, ValueError, "one stride for each axis"),
        ({"data": (0, True)}, ValueError, "no memory"),
        ({"data": (0,)}, ValueError, "address"),
        ({"mask": np.ones(2, bool)}, ValueError, "mask"),
        ({"typestr": "<V2"}, TypeError, "'<V2' is not a number"),
        ({"typestr": "<f1"}, TypeError, "not a number"),
        ({"typestr": "<M8[D]"}, TypeError, "not a number"),
    ],
)
def test_invalid_array_interfaces(overrides, error, message):
    with pytest.raises(error, match=message):
        read_array(
            ArrayInterfaceProducer(
                **{"shape": (2,), "typestr": "|u1", "data": b"abcd", **overrides}
            )
        )


class FallbackProducer:
    """Raises `error` from __dlpack__, and supports every later route."""

    def __init__(self, error, result):
        self.error, self.result = error, result

    def __dlpack__(self, **options):
        raise self.error

    def __array__(self):
        if isinstance(self.result, Exception):
            raise self.result
        return self.result

    def __len__(self):
        return 2

    def __getitem__(self, index):
        pytest.fail("read item by item")


def test_a_failed_protocol_falls_back_to_the_next():
    source = Source(FallbackProducer(BufferError(), np.ones(2)))
    assert (source.route, source.copied, source.copy().tolist()) == ("array_method", False, [1, 1])
    with pytest.raises(BufferError, match="the first"):
        read_array(FallbackProducer(BufferError("the first"), RuntimeError("the second")))
    with pytest.raises(ValueError, match="masked"):
        read_array(FallbackProducer(BufferError(), np.ma.array([1, 2], mask=[0, 1])))


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_fatal_errors_are_never_suppressed(error):
    with pytest.raises(error):
        read_array(FallbackProducer(error(), np.ones(2)))
