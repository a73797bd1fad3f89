"""Objects that are inconsistent or mutate. Each yields correct values or an exception."""

import contextlib
import ctypes
import enum
import gc
import signal
import time
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from fake_dlpack import Legacy, Producer, Versioned
from packing import pack_reference
from probe_helpers import Source, read_values, read_vector
from routes import CustomSequence, make_exporter
from tensorspan import pack_strings


class SideEffectNumber:
    """Calls `action` when converted to float, and returns 7."""

    def __init__(self, action):
        self.action = action

    def __float__(self):
        self.action()
        return 7.0


@pytest.fixture(params=["borrowed", "acquired"])
def copy(request):
    return read_vector if request.param == "borrowed" else lambda source, _: read_values(source)


@pytest.mark.parametrize("index", [0, 50, 299])
@pytest.mark.parametrize("change", [list.clear, list.pop, lambda items: items.extend(range(10**5))])
def test_a_list_that_changes_size(copy, change, index):
    items = [i + 0.5 for i in range(300)]
    items[index] = SideEffectNumber(lambda: change(items))
    with pytest.raises(ValueError, match="changed size"):
        copy(items, 300)


def test_a_list_whose_items_are_replaced(copy):
    items = [
        SideEffectNumber(lambda: items.__setitem__(slice(None), [0.0, 1.0, 2.0])),
        1e3 + 1,
        1e3 + 2,
    ]
    assert copy(items, 3) == [7, 1, 2]


def test_a_list_that_changes_after_it_was_acquired():
    for change in (lambda rows: rows.append([5, 6]), lambda rows: rows[1].append(5)):
        source = Source(rows := [[1, 2], [3, 4]])
        change(rows)
        with pytest.raises(ValueError, match=r"changed size|ragged"):
            source.copy()


def test_a_float_that_frees_its_row_and_the_source():
    owner = [[[SideEffectNumber(lambda: (rows.clear(), gc.collect())), 1e3 + 1], [2, 3]]]
    rows = owner[0]
    with pytest.raises(ValueError, match="changed size"):
        read_values(owner.pop())

    array = np.array(
        [SideEffectNumber(lambda: array.fill(1.5)), SideEffectNumber(list), SideEffectNumber(list)],
        object,
    )
    assert read_values(array) == [7, 1.5, 1.5]


def test_a_float_that_reshapes_its_array():
    array = np.array([SideEffectNumber(lambda: array.resize((4, 1))), 1.0, 2.0, 3.0], object)
    with pytest.raises(ValueError, match="ragged"):
        read_values(array)


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt, MemoryError])
def test_a_float_that_raises(copy, error):
    def fail():
        raise error("original message")

    with pytest.raises(error, match=r"^original message$"):
        copy([1.0, SideEffectNumber(fail)], 2)


def test_a_float_that_converts_something_else():
    def evict_every_type():
        for _ in range(40):
            assert read_values(type("Fresh", (CustomSequence,), {})([1, 2, 3])) == [1, 2, 3]

    assert read_values([np.float32(1), SideEffectNumber(evict_every_type), np.float32(3)]) == [
        1,
        7,
        3,
    ]


def make_cyclic_objects():
    first, last, array, scalar = [], [1.0], np.empty(1, object), np.empty((), object)
    first += [first, first]
    last.append(last)
    array[0] = array
    scalar[()] = scalar
    method = make_exporter("__array__", None, lambda: method)
    return [first, last, array, scalar, [scalar], method, CustomSequence(first * 2)]


@pytest.mark.parametrize("index", range(7))
@pytest.mark.parametrize("convert", [read_values, pack_strings])
def test_an_object_that_contains_itself(convert, index):
    with pytest.raises((ValueError, TypeError), match=r"16|ragged|not a string"):
        convert(make_cyclic_objects()[index])


@pytest.mark.parametrize("convert", [read_values, pack_strings])
@pytest.mark.parametrize(
    ("length", "error"),
    [(4, IndexError), (-1, ValueError), (2**64, OverflowError), ("3", TypeError)],
)
def test_an_incorrect_length(convert, length, error):
    items = [1, 2, 3] if convert is read_values else list("abc")
    with pytest.raises(error):
        convert(type("WrongLength", (CustomSequence,), {"__len__": lambda _: length})(items))


def test_a_length_that_changes_is_read_once():
    lengths = iter([2, 1000])
    source = type("WrongLength", (list,), {"__len__": lambda _: next(lengths)})([1, 2, 3])
    assert read_values(source) == [1, 2]


def test_an_array_changed_while_it_is_acquired():
    array = np.arange(6.0).reshape(2, 3).copy()
    source = Source(array)
    with pytest.raises(ValueError, match="cannot resize"):
        array.resize(1000)
    array.resize((1, 6, 1))
    del array
    assert source.copy().tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("kind", [Legacy, Versioned])
def test_a_dlpack_capsule_that_its_producer_keeps(kind):
    producer = Producer([1, 2, 3], kind)
    retained = [producer.make_capsule({})]
    exporter = make_exporter("__dlpack__", None, lambda **_: retained[0])
    source = Source(exporter)
    with pytest.raises(ValueError, match=r"(?i)capsule"):
        np.from_dlpack(exporter)
    with pytest.raises(TypeError, match="unused DLPack capsule"):
        Source(exporter)
    retained.clear()
    assert (source.copy().tolist(), producer.delete_count) == ([1, 2, 3], 0)
    del source
    assert producer.delete_count == 1


def test_arrow_capsules_that_their_producer_keeps():
    retained = pa.array([1, 2, 3]).__arrow_c_array__()
    exporter = make_exporter("__arrow_c_array__", None, lambda *_: retained)
    source = Source(exporter)
    for consume in (pa.array, Source):
        with pytest.raises(ValueError, match="released"):
            consume(exporter)
    assert source.copy().tolist() == [1, 2, 3]


def test_a_used_arrow_stream():
    retained = pa.chunked_array([[1], [2]]).__arrow_c_stream__()
    exporter = make_exporter("__arrow_c_stream__", None, lambda *_: retained)
    pa.chunked_array(exporter)
    with pytest.raises(ValueError, match="released"):
        Source(exporter)


@pytest.mark.parametrize(
    "entries",
    [
        {"shape": (2**32, 2**32)},
        {"shape": (2**61,), "typestr": "<f8"},
        {"shape": (2**63,)},
        {"shape": (0, 2**62, 2**62)},
        {"shape": (3,), "strides": (2**62,)},
        {"shape": (2,), "strides": (-(2**63),)},
        {"shape": (2, 2), "strides": (2**61, 2**61)},
        {"shape": (2,), "strides": (-1,)},
        {"shape": (2,), "offset": 2**63 - 1},
    ],
)
def test_sizes_that_overflow(entries):
    entries = {"typestr": "|u1", "data": b"abcd", **entries}
    with pytest.raises((ValueError, OverflowError), match=r"overflow|too big|more bytes|past the"):
        Source(type("Described", (), {"__array_interface__": entries})())


@contextlib.contextmanager
def expect_interrupt():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.process_time()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert time.process_time() - start < 1


def test_an_interrupt_during_a_copy():
    with expect_interrupt():
        read_values([[[[]] * 1000] * 1000] * 1000)
    with expect_interrupt():
        read_vector(range(10**8), 10**8)
    with expect_interrupt():
        pack_strings([[[np.array([], "S1")] * 1000] * 1000] * 100)


def test_repeated_rows_are_checked_once():
    assert pack_strings([[[[]] * 10**4] * 10**4] * 10**4).size == 0


def test_a_ctypes_union_is_rejected_despite_its_byte_format():
    class IntOrFloat(ctypes.Union):
        _fields_ = (("whole", ctypes.c_int32), ("real", ctypes.c_float))

    with pytest.raises(TypeError, match="4-byte items"):
        read_values((IntOrFloat * 3)())


def test_enums_and_fractions_of_numpy_integers():
    flag = enum.IntFlag("Flag", "A B")
    assert read_values([enum.IntEnum("Kind", "A B").B, flag.A | flag.B]) == [2, 3]
    assert read_values([Fraction(np.int64(3), np.int64(2))]) == [1.5]


def test_a_mask_that_is_not_an_array():
    class Flags:
        def __array__(self):
            return self

        def ravel(self):
            return np.broadcast_to(False, 10**9)

    with pytest.raises(TypeError, match="mask"):
        read_values(np.ones(3).view(type("Masked", (np.ndarray,), {"mask": Flags()})))


def test_a_tall_frame_whose_column_is_not_a_numpy_array():
    class Column(pd.arrays.NumpyExtensionArray):
        def __array__(self, dtype=None, copy=None):
            return make_exporter("__array_interface__", self._ndarray)

    first = np.arange(40_000.0)
    frame = type("Frame", (pd.DataFrame,), {})({"a": first, "b": first}, dtype=object)
    type(frame)._get_column_array = lambda _, index: [Column(first), first[::-1]][index]
    assert read_values(frame) == np.stack([first, first[::-1]], 1).tolist()


def test_strings_that_change_while_sibling_rows_are_opened():
    def clear():
        rows.clear()
        return np.array(["b"])

    rows = [np.array(["a"]), make_exporter("__array__", None, clear), ["".join("cd")]]
    assert pack_strings(rows).tobytes() == pack_reference(["a", "b", "cd"])
