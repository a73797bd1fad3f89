"""Lists, tuples and other sequences, and Python's own numbers."""

import collections
import math
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import probe
import pytest
from probe_helpers import Source, read_array, read_values, read_vector


class CustomSequence:
    def __init__(self, items):
        self.items = items

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]


@pytest.mark.parametrize(
    "kind",
    [
        list,
        tuple,
        collections.deque,
        collections.UserList,
        CustomSequence,
        lambda items: dict(reversed(list(enumerate(items)))),
    ],
)
def test_each_kind_of_sequence(kind):
    items = [0.5 * i if i % 3 else i for i in range(1500)]
    assert read_vector(kind(items), 1500) == items
    assert read_values(kind([kind([1, 2]), (3, 4), np.array([5, 6]), range(7, 9)])) == [
        [1, 2],
        [3, 4],
        [5, 6],
        [7, 8],
    ]
    assert Source(kind([])).shape == (0,)
    assert Source(kind([[], []])).copy().shape == (2, 0)


def test_numbers_of_mixed_kinds():
    class Real:
        def __float__(self):
            return 2.5

    class Integer:
        def __index__(self):
            return 2**53 + 1

    items = [Decimal("1.5"), True, np.float16(2), Fraction(1, 4), np.array(3), Real(), -(2**64)]
    assert read_values(items) == [1.5, 1, 2, 0.25, 3, 2.5, -(2**64)]
    assert read_values([1, 2j, 0.5], "c8") == [1, 2j, 0.5]
    assert read_values([Integer(), 1.0], "i8") == [2**53 + 1, 1]


@pytest.mark.parametrize("kind", [int, Decimal, Fraction])
def test_no_integer_passes_through_a_double(kind):
    signed = [2**53 + 1, -(2**63), 2**63 - 1, 0, -1]
    assert read_values([kind(n) for n in signed], "i8") == signed
    assert read_values([kind(2**64 - 1)], "u8") == [2**64 - 1]
    assert read_values([kind(2**60 + 2**36 + 1)]) == [
        2**60 + 2**37
    ]  # a double would round to the tie
    assert read_values([kind(2**100 + 2**76 + 1)]) == [2**100 + 2**77]
    for number, dtype in [
        (2**63, "i8"),
        (-(2**63) - 1, "i8"),
        (2**64, "u8"),
        (-1, "u8"),
        (10**400, "f8"),
        (2, "?"),
    ]:
        with pytest.raises(OverflowError, match="at index 1 is out of range"):
            read_array([0, kind(number)], dtype)
    assert read_values([kind(10**400), kind(-(10**400))], "i1", saturate=True) == [127, -128]
    assert read_values([kind(-(10**400))], "f4", saturate=True) == [-math.inf]


def test_fractions_round_once_or_are_rejected():
    generator = random.Random(1)
    numbers = [
        Fraction(generator.getrandbits(90) - 2**89, generator.getrandbits(70) + 1)
        * Fraction(2) ** generator.randint(-1120, 990)
        for _ in range(2000)
    ]
    assert read_values(numbers, "f8") == [float(number) for number in numbers]
    assert read_values(numbers, "i8", saturate=True) == [
        max(-(2**63), min(int(n), 2**63 - 1)) for n in numbers
    ]
    for number in (Fraction(2**62 * 3 + 1, 3), Decimal("1e-400"), Decimal("NaN"), Decimal("0.5")):
        with pytest.raises(ValueError, match="not a whole number"):
            read_array([number], "i8")
        assert read_values([number], "?", saturate=True) == [True]


def test_extreme_decimal_exponents_are_fast():
    assert read_values([Decimal("1e-999999999"), Decimal("-Infinity"), Decimal("0e999999999")]) == [
        0,
        -math.inf,
        0,
    ]
    with pytest.raises(OverflowError):
        read_array([Decimal("1e999999999")])


class NoLength:
    def __getitem__(self, index):
        return 1.0


class NoItems:
    def __len__(self):
        return 3


class RaisingSequence(NoItems):
    def __getitem__(self, index):
        raise IndexError("original message")


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (NoLength(), TypeError, r"^object of type 'NoLength' has no len\(\)$"),
        (NoItems(), TypeError, "^'NoItems' object is not subscriptable$"),
        (RaisingSequence(), IndexError, "^original message$"),
        (None, TypeError, "has no len"),
        (1.5, TypeError, "has no len"),
        ({1, 2}, TypeError, "not subscriptable"),
        ("12", TypeError, "text"),
        (["1", "2"], TypeError, "^must be real number, not str$"),
        ([b"1", b"2"], TypeError, "^must be real number, not bytes$"),
        ([[1, 2], "ab"], TypeError, "not str"),
        ([object()], TypeError, "^must be real number, not object$"),
        ([1j], TypeError, "imaginary"),
        ([[1.0, 2.0], [3.0, None]], ValueError, r"index \(1, 1\) is missing \(None\)"),
        ([[1.0, 2.0], None], ValueError, "missing"),
        (
            [[1.0], [2.0, 3.0]],
            ValueError,
            r"^ragged rows: expected shape \(1,\) at index 1, got \(2,\)$",
        ),
        ([[1.0], 2.0], ValueError, r"expected shape \(1,\) at index 1, got \(\)"),
        ([1.0, [2.0]], ValueError, r"expected shape \(\) at index 1, got \(1,\)"),
        (
            [np.ones((2, 3)), np.ones((3, 2))],
            ValueError,
            r"expected shape \(2, 3\) at index 1, got \(3, 2\)",
        ),
        ([[], [1.0]], ValueError, "ragged"),
        ([[0.0] * 700, [0.0] * 699 + [1e300]], OverflowError, r"index \(1, 699\)"),
    ],
)
def test_errors_name_the_cause(source, error, message):
    with pytest.raises(error, match=message):
        read_array(source)


def test_a_length_mismatch_is_reported_before_any_item_is_read():
    with pytest.raises(ValueError, match="expected 2 values, got a sequence of length 3"):
        read_vector(RaisingSequence(), 2)


def test_nested_vectors():
    assert read_vector([[1, 2, 3]], 3) == read_vector([[1], [2], [3]], 3) == [1, 2, 3]
    with pytest.raises(ValueError, match=r"got shape \(2, 2\)"):
        read_vector([[1, 2], [3, 4]], 2)


def test_bytes_are_a_vector_only_on_their_own():
    assert read_values(b"12") == [49, 50]
    assert read_values([bytearray(b"12")]) == [[49, 50]]


def test_expect_shape_and_count_rows():
    probe.expect_shape([[1, 2, 3]] * 2, (-1, 3))
    with pytest.raises(ValueError, match=r"^expected shape \(any, 1792\), got \(2, 3\)$"):
        probe.expect_shape([[1, 2, 3]] * 2, (-1, 1792))
    assert [
        probe.count_rows(batch, 3) for batch in ([], [1, 2, 3], np.ones((5, 3)), np.ones((0, 3)))
    ] == [0, 1, 5, 0]
    with pytest.raises(ValueError, match=r"expected shape \(any, 3\), got \(4,\)"):
        probe.count_rows(np.ones(4), 3)


def test_borrowing_uses_the_scratch_buffer_only_when_necessary():
    matrix = np.arange(6, dtype="f4").reshape(2, 3)
    assert probe.borrow_or_copy(matrix) == (matrix.tobytes(), 0)
    for other in (
        matrix.astype("f8"),
        matrix.astype(">f4"),
        np.asfortranarray(matrix),
        matrix.tolist(),
    ):
        assert probe.borrow_or_copy(other) == (matrix.tobytes(), 6)


def test_integers_on_both_sides_of_each_internal_digit():
    items = [
        sign * (2**bits + step)
        for bits in (0, 15, 30, 31, 52)
        for step in (-1, 0, 1)
        for sign in (1, -1)
    ]
    assert read_values([0.5, *items, True], "f8") == [0.5, *items, 1]
