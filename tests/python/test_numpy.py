"""NumPy arrays and scalars, with NumPy itself as the oracle."""

import warnings

import ml_dtypes
import numpy as np
import probe
import pytest
from cpu_levels import LEVEL_NAMES, use_cpu_level
from probe_helpers import Source, read_array, read_values, read_vector

DESTINATIONS = [
    *map(
        np.dtype,
        ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"],
    ),
    np.dtype(ml_dtypes.bfloat16),
]
SOURCES = [
    *DESTINATIONS,
    np.dtype("g"),
    np.dtype("G"),
    np.dtype(ml_dtypes.float8_e4m3fn),
    np.dtype(ml_dtypes.int4),
]
NARROW_DTYPES = [
    name for name in dir(ml_dtypes) if name.startswith(("float", "bfloat", "int", "uint"))
]


@pytest.fixture(params=LEVEL_NAMES)
def each_cpu_level(request):
    yield from use_cpu_level(request, probe.limit_cpu_level)


@pytest.mark.parametrize("name", [*NARROW_DTYPES, "float16"])
def test_every_value_of_a_narrow_type(name, each_cpu_level):
    dtype = np.dtype(name)
    source = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(read_array(source, "f8"), source.astype("f8"))
        np.testing.assert_array_equal(read_array(source, "f4"), source.astype("f4"))


def make_random_view(random, dtype):
    shape = random.integers(0, random.choice([3, 9, 70]), random.integers(0, 4)) + (
        random.random() < 0.9
    )
    array = random.integers(0, 2 if random.random() < 0.3 else 8, shape).astype(dtype)
    if dtype.kind in "iufc" and dtype.num < 256 and random.random() < 0.2:
        array = array.astype(dtype.newbyteorder())
    if random.random() < 0.2:  # a field of a packed record: odd strides, no alignment
        records = np.zeros(shape, [("pad", "u1"), ("value", array.dtype)])
        records["value"] = array
        array = records["value"]
    steps = (slice(None, None, random.choice([1, 1, 1, -1, 2, 3])) for _ in shape)
    array = array[(*steps, ...)].transpose(random.permutation(len(shape)))
    return np.broadcast_to(array, (3, *array.shape)) if random.random() < 0.1 else array


def test_random_views_agree_with_numpy(each_cpu_level):
    random = np.random.default_rng(1)
    for _ in range(1500):
        source = make_random_view(random, SOURCES[random.integers(len(SOURCES))])
        destination_dtype = DESTINATIONS[random.integers(len(DESTINATIONS))]
        if source.dtype.kind == "c" and destination_dtype.kind != "c":
            with pytest.raises(TypeError, match="imaginary"):
                read_array(source, destination_dtype)
            continue
        exact = source.astype("c16" if source.dtype.kind == "c" else "f8")
        if destination_dtype.kind == "b" and (exact > 1).any():
            with pytest.raises(OverflowError, match="out of range for bool"):
                read_array(source, destination_dtype)
        else:
            assert (
                read_array(source, destination_dtype).tobytes()
                == exact.astype(destination_dtype).tobytes()
            )
        if source.dtype.num < 256 and source.dtype.char not in "gG":
            assert (
                read_array(memoryview(source), destination_dtype, saturate=True).tobytes()
                == exact.astype(destination_dtype).tobytes()
            )


@pytest.mark.parametrize(
    ("source", "dtype", "error", "message"),
    [
        (
            np.array([[1, 2], [300, 4]]),
            "u1",
            OverflowError,
            r"^300 at index \(1, 0\) is out of range for uint8$",
        ),
        (
            np.array([1, -1], "i1"),
            "u8",
            OverflowError,
            "^-1 at index 1 is out of range for uint64$",
        ),
        (np.array([1, 1.5]), "i8", ValueError, "^1.5 at index 1 is not a whole number"),
        (np.array([np.nan], "f2"), "i4", ValueError, "^nan at index 0 is not a whole number"),
        (np.array([-np.inf]), "i4", OverflowError, "^-inf at index 0 is out of range"),
        (
            np.array([0, 1e300]),
            "f4",
            OverflowError,
            "e\\+300 at index 1 is out of range for float32",
        ),
        (
            np.array([1 + 1e300j]),
            "c8",
            OverflowError,
            "e\\+300 at index 0 is out of range for complex64",
        ),
        (np.array([1 + 2j]), "f4", TypeError, "complex128 to float32"),
        (np.array(["1", "2"]), "f4", TypeError, "<U1 is not a number"),
        (np.array([b"1"]), "f4", TypeError, "S1 is not a number"),
        (np.array(["2020-01-01"], "M8[D]"), "f4", TypeError, r"datetime64\[D\]"),
        (np.zeros(2, "u1,f8"), "f4", TypeError, "is not a number"),
        (np.timedelta64(5, "ns"), "u1", TypeError, "timedelta64"),
        ([np.timedelta64(5, "ns")], "f4", TypeError, "timedelta64"),
        ([np.datetime64("2020-01-01")], "f4", TypeError, "datetime64"),
        ([np.str_("1")], "f4", TypeError, "must be real number"),
        ([np.bytes_(b"1")], "f4", TypeError, "must be real number"),
        (np.bytes_(b"1"), "f4", TypeError, "is not a number"),
        ([np.complex64(1j)], "f4", TypeError, "imaginary"),
        (
            np.ma.array([[1.0, 9.0]], mask=[[0, 1]]),
            "f4",
            ValueError,
            r"index \(0, 1\) is missing \(masked\)",
        ),
        (
            np.ma.array([1.0, 9.0], mask=[0, 1], dtype=object),
            "f4",
            ValueError,
            "index 1 is missing",
        ),
        ([1.0, np.ma.masked], "f4", ValueError, "item at index 1.*masked"),
        (np.array([1, None]), "f4", ValueError, "index 1 is missing"),
        (np.zeros((1,) * 17), "f4", ValueError, "limit of 16"),
    ],
)
def test_errors_name_the_cause(source, dtype, error, message):
    with pytest.raises(error, match=message):
        read_array(source, dtype)


def test_saturate():
    source = np.array([-1e300, -1.9, 0.5, 300.7, np.nan, np.inf])
    assert read_values(source, "i1", saturate=True) == [-128, -1, 0, 127, 0, 127]
    assert read_values(source, "?", saturate=True) == [True] * 6
    assert read_values(source[:1], "f4", saturate=True) == [-np.inf]


def test_subclasses_and_object_arrays():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PendingDeprecationWarning)
        assert read_values(np.matrix([[1, 2], [3, 4]])) == [[1, 2], [3, 4]]
        assert read_values(np.matrix([[1, 2], [3, 4]], object)) == [[1, 2], [3, 4]]
    assert read_values(np.ma.array([1.0, 2.0], mask=[0, 0])) == [1, 2]
    assert read_values(np.ma.array([1.0, 2.0])) == [1, 2]
    assert read_values(np.array([[1, 2**53 + 1], [True, np.int8(4)]], object).T, "i8") == [
        [1, 1],
        [2**53 + 1, 4],
    ]
    assert read_values(np.array(2.5, object)) == 2.5
    rows = np.empty(2, object)
    rows[:] = [np.ones(2), [2, 3]]
    assert read_values(rows) == [[1, 1], [2, 3]]
    assert read_values(np.array([(7, 1.5)], "u1,f8")[0]) == [7, 1.5]


@pytest.mark.parametrize("dtype", SOURCES, ids=str)
def test_scalars_alone_and_in_lists(dtype):
    assert read_values(dtype.type(1), "c16") == 1
    assert read_values([*np.arange(2).astype(dtype), 2.0] * 600, "c16") == [0, 1, 2] * 600


def test_half_precision_complex():
    for dtype in (ml_dtypes.complex32, ml_dtypes.bcomplex32):
        assert read_values(np.array([1.5 - 2j]).astype(dtype), "c8") == [1.5 - 2j]


def test_bool_bytes_other_than_zero_read_as_one():
    source = np.uint8([0, 2, 255]).view(bool)
    assert read_values(source) == [0, 1, 1]
    assert read_array(source, "?").view("u1").tolist() == [0, 1, 1]


def test_a_vector_has_at_most_one_long_axis():
    for shape in [(4,), (1, 4), (4, 1), (1, 1, 4, 1)]:
        assert read_vector(np.arange(4).reshape(shape), 4) == [0, 1, 2, 3]
    assert read_vector(np.array(7), 1) == [7]
    with pytest.raises(ValueError, match=r"vector of 4 values, got shape \(2, 2\)"):
        read_vector(np.ones((2, 2)), 4)


@pytest.mark.parametrize(
    "source", [np.ones(3), np.ones(4, "c8"), np.ones((2, 2)), [1.0] * 5, np.array(list("abcd"))]
)
def test_shape_and_type_errors_leave_the_destination_unchanged(source):
    out = np.full(4, 9, "f4")
    with pytest.raises((ValueError, TypeError)):
        probe.copy_vector(source, out)
    assert out.tolist() == [9] * 4


def test_overlap_is_rejected_unless_the_elements_are_the_same():
    memory = np.arange(12, dtype="f4")
    probe.copy_vector(memory, memory)
    probe.copy_vector(memory[::11], memory[1:3])  # the destination is between the source's elements
    assert memory[:4].tolist() == [0, 0, 11, 3]
    for source in (memory[1:5], memory[3::-1], memory[:4].view("i4"), memory[:8:2]):
        with pytest.raises(ValueError, match="share memory"):
            probe.copy_vector(source, memory[:4])
    matrix = memory.reshape(3, 4)
    with pytest.raises(ValueError, match="share memory"):
        probe.copy_source(Source(list(matrix[::-1])).handle, matrix)


def test_a_source_keeps_its_array_and_its_shape():
    array = np.arange(6.0)
    source = Source(array)
    array.resize((2, 3), refcheck=False)
    del array
    assert source.copy().tolist() == [0, 1, 2, 3, 4, 5]


def test_views_are_the_arrays_own_memory():
    array = np.zeros((3, 4), "f4")[:, ::-2]
    assert Source(array).view() == (array.ctypes.data, array.strides, True)
    probe.fill_matrix(array)
    assert array.tolist() == [[0, 1], [10, 11], [20, 21]]


class TemporaryArrayProducer:
    def __array__(self):
        return np.zeros((2, 2), "f4")


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((2, 2)), TypeError, "expected dtype float32, got float64"),
        (np.zeros((2, 2), ">f4"), TypeError, "byte order"),
        (np.zeros(2, "f4"), ValueError, r"expected rank 2, got shape \(2,\)"),
        (np.broadcast_to(np.float32(0), (2, 2)), ValueError, "read-only"),
        (np.broadcast_arrays(np.zeros(2, "f4"), np.zeros((2, 2)))[0], ValueError, "read-only"),
        (np.zeros(17, "u1")[1:].view("f4").reshape(2, 2), ValueError, "not aligned"),
        (np.zeros((2, 2), "f4,u1")["f0"], ValueError, "not multiples of 4"),
        ([[0.0]], ValueError, "sequence"),
        (TemporaryArrayProducer(), ValueError, "read-only"),
    ],
)
def test_a_mutable_view_is_never_a_temporary_or_read_only(out, error, message):
    with pytest.raises(error, match=message):
        probe.fill_matrix(out)
