"""pack_strings and unpack_strings with NumPy and plain Python. Also run under NumPy 1.26."""

import concurrent.futures
import contextlib
import sys
import tracemalloc

import numpy as np
import pytest
from gil import is_gil_released
from packing import pack_reference
from tensorspan import pack_strings, unpack_strings

ALPHABET = list("ab \0é\xffж東\uffff😀")
DTYPES = ["S", "<U", ">U", "O", *(["T"] if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else [])]


def make_random_array(random, dtype, shape, max_length, alphabet=ALPHABET):
    lengths = random.integers(0, max_length + 1, np.prod(shape, dtype=int))
    texts = ["".join(alphabet[i] for i in random.integers(len(alphabet), size=n)) for n in lengths]
    return np.array([text.encode() for text in texts] if dtype == "S" else texts, dtype).reshape(
        shape
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_arrays_of_any_strides_pack_as_their_items_do(dtype, cpu_level):
    random = np.random.default_rng(0)
    for max_length, alphabet in [
        (5, ALPHABET[:4]),
        (5, ALPHABET),
        (70, ALPHABET[:3]),
        (70, ALPHABET),
    ]:
        base = make_random_array(random, dtype, (3, 4, 30), max_length, alphabet)
        if dtype == ">U":
            base = base.astype(base.dtype.newbyteorder(">"))
        views = [base, base.T, base[::-1, 1:, ::-3], base[1, 2, 3, ...], base[:, :0]]
        for array in [*views, np.broadcast_to(base[0, :, :1], (2, 4, 50))]:
            expected = pack_reference(array.ravel().tolist())
            result = pack_strings(array)
            assert (result.dtype, result.ndim, result.tobytes()) == (np.uint8, 1, expected)
            if array.size:
                assert pack_strings(array.tolist()).tobytes() == expected
            unpacked = unpack_strings(result, array.shape)
            assert (unpacked.dtype, unpacked.shape, pack_reference(unpacked.flat)) == (
                object,
                array.shape,
                expected,
            )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("outlier", [0, 300], ids=["even", "outliers"])
def test_large_tensors_whose_size_is_estimated(dtype, outlier):
    random = np.random.default_rng(1)
    array = random.choice(make_random_array(random, "O", (500,), 20, ALPHABET[:3]), 40_000)
    array[7::4001] = "x" * outlier
    array = array.astype(dtype)
    assert pack_strings(array).tobytes() == pack_reference(array.tolist())


def test_an_underestimated_size_is_corrected():
    strings = ["ab"] * 40_000
    strings[12_345] = "x" * 1_000_000
    assert pack_strings(strings).tobytes() == pack_reference(strings)


def test_fields_subclasses_and_scalars():
    class Text(str):
        def __str__(self):
            return "other"

    records = np.array([(1, "é", b"xy"), (2, "bc", b"z")], "u1,U2,S3")
    assert pack_strings(records["f1"]).tobytes() == pack_reference(["é", "bc"])
    assert pack_strings(records["f2"]).tobytes() == pack_reference([b"xy", b"z"])
    items = (Text("é\0"), np.str_("b"), np.bytes_(b"c"), b"\0")
    assert pack_strings(items).tobytes() == pack_reference(["é\0", "b", b"c", b"\0"])
    assert (
        pack_strings("abc").tobytes() == pack_strings(b"abc").tobytes() == pack_reference(["abc"])
    )
    assert pack_strings(np.ma.array(["a", "b"], mask=[0, 0])).tobytes() == pack_reference("ab")
    assert pack_strings(np.ma.array(["a", "b"])).tobytes() == pack_reference("ab")
    assert pack_strings(np.array(["a", "b"]).view(np.recarray)).tobytes() == pack_reference("ab")
    assert pack_strings([]).size == pack_strings([[], []]).size == 0


def test_rows_may_be_arrays():
    rows = [["a", "é"], np.array(["bc", ""]), np.array([b"d", b"e"], object), (b"f", "g")]
    flat = ["a", "é", "bc", "", "d", "e", "f", "g"]
    assert pack_strings(rows).tobytes() == pack_reference(flat)
    assert pack_strings([rows[1:], rows[:3]]).tobytes() == pack_reference(flat[2:] + flat[:6])


def make_nested_list(depth):
    return "a" if depth == 0 else [make_nested_list(depth - 1)]


def make_cyclic_list():
    rows = []
    rows.append(rows)
    return rows


@pytest.mark.parametrize(
    ("strings", "error", "message"),
    [
        ([["a", "b"], ["c", None]], ValueError, r"index \(1, 1\) is missing \(None\)"),
        (np.array(["a", None]), ValueError, r"index 1 is missing"),
        (np.array(["a", np.nan], object), ValueError, r"index 1 is missing \(NaN\)"),
        (np.ma.array([["a", "b"]], mask=[[0, 1]]), ValueError, r"index \(0, 1\) is missing"),
        ([["a"], np.ma.array(["b"], mask=[1])], ValueError, r"is missing"),
        (["a", 1], TypeError, r"index 1 is not a string \(int\)"),
        (np.array(["a", 1.5], object), TypeError, r"index 1 is not a string \(float\)"),
        (["a", "é\udc80"], ValueError, r"index 1 .* character 1 is U\+DC80, a surrogate"),
        (np.array([["a"], ["\ud800"]]), ValueError, r"index \(1, 0\) .* surrogate"),
        (np.array([65, 0x110000], "u4").view("U1"), ValueError, r"index 1 .* beyond Unicode"),
        ([["a", "b"], ["c"]], ValueError, "ragged"),
        ([["a"], ["b", "c"]], ValueError, "ragged"),
        ([[], ["b"]], ValueError, "ragged"),
        ([["a", "b"], "cd"], ValueError, "ragged"),
        (["a", ["b"]], ValueError, "ragged"),
        ([np.array(["a"]), np.array(["b", "c"])], ValueError, "ragged"),
        (make_nested_list(17), ValueError, "limit of 16"),
        (make_cyclic_list(), ValueError, "limit of 16"),
        (np.arange(3.0), TypeError, "float64"),
        (np.zeros(2, "u1,u2"), TypeError, "is not a string"),
        ({"a": "b"}, TypeError, "dict"),
        (5, TypeError, "int"),
    ],
)
def test_errors_name_the_cause(strings, error, message):
    with pytest.raises(error, match=message):
        pack_strings(strings)


def test_no_string_is_left_with_a_utf8_copy_or_a_reference():
    strings = ["é" * n + "東😀"[n % 2 :] for n in range(1, 50)]

    def get_sizes_and_refcounts():
        return [(sys.getsizeof(text), sys.getrefcount(text)) for text in strings]

    before = get_sizes_and_refcounts()
    for make_container in (list, tuple, lambda items: np.array(items, object)):
        pack_strings(make_container(strings))
    assert get_sizes_and_refcounts() == before


@pytest.mark.parametrize("dtype", [*DTYPES, "U200", "list"])
def test_peak_memory_is_near_the_packed_size(dtype):
    random = np.random.default_rng(2)
    array = random.choice(make_random_array(random, "O", (500,), 5, ALPHABET[:3]), (100, 256))
    strings = array.tolist() if dtype == "list" else array.astype(dtype)
    pack_strings(["numpy is loaded by now"])
    tracemalloc.start()
    try:
        size = pack_strings(strings).size
        assert tracemalloc.get_traced_memory()[1] < 1.3 * size
    finally:
        tracemalloc.stop()


def test_a_list_may_change_on_another_thread():
    rows = [[f"{i:040}" for i in range(300)] for _ in range(8)]

    def mutate_rows():
        for iteration in range(3000):
            row = rows[iteration % 8]
            row.clear()
            row.extend(f"{i:040}" for i in range(300))

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        future = pool.submit(mutate_rows)
        while not future.done():
            with contextlib.suppress(ValueError):  # ragged, at that moment
                assert all(map(bytes.isdigit, unpack_strings(pack_strings(rows))))
    assert pack_strings(rows).size == 8 * 300 * 44


def test_large_packs_release_the_gil():
    array = np.broadcast_to(np.array("é" * 100), 200_000)
    assert is_gil_released(lambda: pack_strings(array))


def test_unpacking_accepts_any_buffer_and_any_form_of_shape():
    strings = [b"a\0", b"", b"cde", b"f"]
    data = pack_reference(strings)
    strided = np.repeat(np.frombuffer(data, np.uint8), 2)[::2]
    for buffer in (data, bytearray(data), memoryview(data), strided):
        for shape in (None, 4, [4], np.array([4])):
            assert unpack_strings(buffer, shape).tolist() == strings
    assert unpack_strings(data=data, shape=(2, 2)).tolist() == [strings[:2], strings[2:]]
    assert unpack_strings(pack_reference([b"x"]), ()).item() == b"x"
    assert unpack_strings(b"").shape == (0,)


@pytest.mark.parametrize(
    ("data", "shape", "error", "message"),
    [
        (pack_reference(["a"]) + b"\1\0", None, ValueError, "index 1 is cut short"),
        (
            pack_reference("abc") + b"\xff\xff\xff\xffz",
            (2, 2),
            ValueError,
            r"\(1, 1\) claims 4294967295",
        ),
        (
            pack_reference("ab"),
            (3,),
            ValueError,
            r"shape \(3,\) needs 3 strings, but the data has 2",
        ),
        (pack_reference("ab"), (2**20, 2**20), ValueError, "needs 1099511627776 strings"),
        (pack_reference("ab"), (-1,), ValueError, "negative"),
        (b"", (0,) * 17, ValueError, "limit of 16"),
        (b"", (1.5,), TypeError, "float"),
        ("text", None, TypeError, "str"),
        (np.array([b"ab"], object), None, TypeError, "Python objects"),
    ],
)
def test_unpacking_checks_before_it_allocates(data, shape, error, message):
    with pytest.raises(error, match=message):
        unpack_strings(data, shape)
