"""The pybind11 and nanobind casters, which must behave identically."""

import ctypes
import sys
import weakref

import casters_nanobind
import casters_pybind11
import numpy as np
import pyarrow as pa
import pytest
from fake_dlpack import Producer

MATRIX = np.arange(6, dtype="f4").reshape(2, 3)
HUGE = np.broadcast_to(np.int8(1), (2**30, 2**30))


@pytest.fixture(params=[casters_pybind11, casters_nanobind], ids=["pybind11", "nanobind"])
def module(request):
    return request.param


class RaisingArray:
    def __init__(self, error):
        self.error = error

    def __array__(self):
        raise self.error


@pytest.mark.parametrize(
    "tensor",
    [
        MATRIX,
        MATRIX.tolist(),
        list(MATRIX),
        np.asfortranarray(MATRIX),
        MATRIX.astype("i8"),
        MATRIX.astype(">f4"),
        memoryview(MATRIX),
        np.frombuffer(b"\0" + MATRIX.tobytes(), "f4", offset=1).reshape(2, 3),
    ],
)
def test_any_tensor_is_a_source_a_const_view_or_a_batch(module, tensor):
    assert module.source(tensor) == module.matrix(tensor) == [0, 1, 2, 3, 4, 5]
    assert get_rows(module.batch(tensor)) == (3, MATRIX.tolist())


def get_rows(description):
    width, _, rows, values, viewed = description
    assert values == viewed == [value for row in rows for value in row]
    return width, rows


def test_a_batch_is_a_matrix_a_vector_or_empty(module):
    assert (
        get_rows(module.batch([1, 2]))
        == get_rows(module.batch_of_width([[1, 2]], 2))
        == (2, [[1, 2]])
    )
    assert get_rows(module.batch([])) == (0, [])
    assert get_rows(module.batch([[], []])) == (0, [[], []])
    assert (
        get_rows(module.batch(np.empty((0, 3))))
        == get_rows(module.batch_of_width([], 3))
        == (3, [])
    )
    assert get_rows(module.batch_of_width([1e300], 1)) == (1, [[np.inf]])


def test_a_batch_copies_only_when_necessary(module):
    assert module.batch(MATRIX)[1] == module.strict_batch(MATRIX)[1] == MATRIX.ctypes.data
    for other in (MATRIX.T, MATRIX.astype("f8"), MATRIX.tolist()):
        with pytest.raises(TypeError, match="incompatible function arguments"):
            module.strict_batch(other)


def test_a_width_mismatch_is_detected_before_allocating(module):
    with pytest.raises(ValueError, match=r"expected shape \(any, 2\)"):
        module.batch_of_width(HUGE, 2)


def get_heap_bytes():
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = type(
        "Info", (ctypes.Structure,), {"_fields_": [("n", ctypes.c_size_t * 10)]}
    )
    fields = mallinfo2().n
    return fields[4] + fields[7]  # hblkhd and uordblks


@pytest.mark.parametrize("name", ["rows", "address"])
def test_copies_are_freed(module, name):
    doubles = np.zeros(1_000_000)
    out_of_range = np.append(doubles, 1e300)
    before = get_heap_bytes()
    getattr(module, name)(doubles)
    with pytest.raises(OverflowError):
        getattr(module, name)(out_of_range)
    assert get_heap_bytes() - before < 1_000_000


def test_empty_tensors(module):
    assert module.source([]) == module.matrix(np.empty((0, 3))) == module.matrix([[], []]) == []


def test_a_const_view_copies_only_when_necessary(module):
    for view in (MATRIX, MATRIX.T, MATRIX[::-1, ::2], np.broadcast_to(MATRIX, (2, 2, 3))):
        assert module.address(view) == view.ctypes.data
    assert module.strict(MATRIX[1, ::2]) == [3, 5]
    with pytest.raises(TypeError, match="incompatible function arguments"):
        module.strict([1.0])


def test_a_mutable_view_is_the_callers_memory(module):
    out = np.zeros(4, "f4")
    module.fill(out[::2])
    assert out.tolist() == [7, 0, 7, 0]


@pytest.mark.parametrize(
    ("name", "tensor", "error", "message"),
    [
        ("source", ["1"], TypeError, "must be real number"),
        ("source", np.array(["1"]), TypeError, "<U1 is not a number"),
        ("source", RaisingArray(KeyError("its own")), KeyError, "its own"),
        ("matrix", MATRIX[0], ValueError, r"^expected rank 2, got shape \(3,\)$"),
        ("matrix", [1, 2], ValueError, r"^expected rank 2, got shape \(2,\)$"),
        ("matrix", [[1, None]], ValueError, r"index \(0, 1\) is missing"),
        ("matrix", np.array([[1e300]]), OverflowError, "out of range for float32"),
        ("matrix", [[1, RaisingArray(KeyError("its own"))]], KeyError, "its own"),
        ("matrix", HUGE, MemoryError, None),
        ("batch", HUGE, MemoryError, None),
        ("batch", np.zeros((1, 1, 1)), ValueError, r"\(any, any\), got \(1, 1, 1\)"),
        ("batch", np.float32(1), ValueError, r"\(any, any\), got \(\)"),
        ("batch", [[1], [2, 3]], ValueError, "ragged"),
        ("fill", np.zeros(2), TypeError, "^expected dtype float32, got float64$"),
        ("fill", [0.0], ValueError, "can only be copied"),
        ("fill", np.broadcast_to(np.float32(0), 2), ValueError, "read-only"),
        ("optional", MATRIX, ValueError, "expected rank 1"),
        ("overloaded", MATRIX, ValueError, "expected rank 1"),
        ("strict", RaisingArray(KeyboardInterrupt()), KeyboardInterrupt, None),
        ("overloaded", RaisingArray(MemoryError()), MemoryError, None),
    ],
)
def test_errors_come_from_tensorspan(module, name, tensor, error, message):
    with pytest.raises(error, match=message):
        getattr(module, name)(tensor)


def test_an_overload_that_needs_no_copy_is_preferred(module):
    arguments = [np.ones(2, "f4"), np.ones(2), "text", [1, 2]]
    assert [module.overloaded(argument) for argument in arguments] == [
        "float32",
        "float64",
        "text",
        "float32",
    ]


def test_overload_resolution_does_not_consume_a_stream(module):
    assert module.rows(pa.table({"a": [1, 2, 3]}).to_reader()) == 3


def test_views_inside_containers_are_valid_for_the_call(module):
    assert (module.optional(), module.optional(None), module.optional([1, 2])) == ([], [], [1, 2])
    assert module.get_first_values([[1] * 99, None, [2] * 99, np.full(99, 3), None]) == [
        1,
        -1,
        2,
        3,
        -1,
    ]
    with pytest.raises((TypeError, ValueError)):
        module.get_first_values([[1], "text"])


def test_a_manual_cast_never_dangles():
    assert casters_pybind11.cast([1, 2]) == [1, 2]
    with pytest.raises(RuntimeError, match="bad_cast"):
        casters_nanobind.cast([1, 2])


@pytest.mark.parametrize("name", ["source", "batch", "address", "optional", "overloaded", "fill"])
def test_no_reference_is_retained_after_a_call(module, name):
    producer, array = Producer([1, 2, 3]), np.ones(3, "f4")
    before = sys.getrefcount(array)
    getattr(module, name)(producer)
    getattr(module, name)(array)
    assert producer.export_count == producer.delete_count > 0
    assert sys.getrefcount(array) == before


def test_no_reference_is_retained_after_an_error(module):
    array = np.ones(3)
    reference = weakref.ref(array)
    with pytest.raises(ValueError, match="rank"):
        module.matrix(array)
    del array
    assert reference() is None


def test_views_and_check_work_without_the_gil(module):
    assert module.without_gil([1, 2], 2)
    with pytest.raises(ValueError, match="expected 3 values, got 2"):
        module.without_gil([1, 2], 3)


def test_an_invalid_argument_raises_under_a_call_guard(module):
    with pytest.raises(ValueError, match="expected rank 1"):
        module.without_gil(MATRIX, 6)
    with pytest.raises(KeyError, match="its own"):
        module.without_gil(RaisingArray(KeyError("its own")), 1)


def test_returned_arrays(module):
    assert np.asarray(module.reshape(range(6), 2, 3)).tolist() == MATRIX.tolist()
    with pytest.raises(ValueError, match=r"shape \(2, 2\) does not fit 6 values"):
        module.reshape(range(6), 2, 2)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("source", ": numpy.typing.ArrayLike"),
        ("matrix", ': typing.Annotated[numpy.typing.ArrayLike, "float32, 2-D"]'),
        ("batch", '"float32, 1-D or 2-D"]'),
        ("address", '"float32"]'),
        ("high_rank", '"int8, 12-D, writable"]'),
        ("optional", '"float32, 1-D"] | None'),
    ],
)
def test_signatures(module, name, hint):
    assert hint in getattr(module, name).__doc__
