"""Decimals, rationals and wide integers convert to each dtype with at most one rounding."""

import math
import random
from decimal import Decimal
from fractions import Fraction

import duckdb
import gmpy2
import ml_dtypes
import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sympy
from probe_helpers import read_array, read_values

FLOATS = [np.float64, np.float32, np.float16, ml_dtypes.bfloat16]


def round_exactly(number, dtype):
    """Returns the `dtype` value nearest to the Fraction `number`, ties to even, as a float."""
    info, size = ml_dtypes.finfo(dtype), abs(number)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(size / step) * step
    return (math.inf if rounded > Fraction(float(info.max)) else float(rounded)) * (
        -1 if number < 0 else 1
    )


def make_decimals(integers, bit_count, scale):
    make_type = getattr(pa, f"decimal{bit_count}")
    data = b"".join(i.to_bytes(bit_count // 8, "little", signed=True) for i in integers)
    return pa.Array.from_buffers(make_type(9, scale), len(integers), [None, pa.py_buffer(data)])


def make_unscaled_integers(generator, bit_count, scale):
    """Random integers of every length, and those next to a rounding tie of each float type."""
    integers = [0, -(2 ** (bit_count - 1)), 2 ** (bit_count - 1) - 1]
    for _ in range(150):
        integers.append(generator.getrandbits(generator.randrange(1, bit_count)))
        digit_count = generator.choice([8, 11, 24, 53])
        tie = Fraction(generator.getrandbits(digit_count) * 2 + 2**digit_count | 1, 2**digit_count)
        nearest = round(tie * Fraction(2) ** generator.randrange(-30, 40) * Fraction(10) ** scale)
        integers += [nearest - 1, nearest, nearest + 1]
    integers = [i * generator.choice([1, -1]) for i in integers]
    return [i for i in integers if -(2 ** (bit_count - 1)) <= i < 2 ** (bit_count - 1)]


@pytest.mark.parametrize("bit_count", [32, 64, 128, 256])
@pytest.mark.parametrize("scale", [-100, -20, -1, 0, 2, 9, 15, 18, 19, 38, 76, 100])
def test_decimals_agree_with_rational_arithmetic(bit_count, scale):
    integers = make_unscaled_integers(random.Random(bit_count + scale), bit_count, scale)
    numbers = [i / Fraction(10) ** scale for i in integers]
    column = make_decimals(integers, bit_count, scale)
    for dtype in FLOATS:
        actual = read_array(column, dtype, saturate=True).astype("f8").tolist()
        assert actual == [round_exactly(number, dtype) for number in numbers]
    for info in map(np.iinfo, ["i8", "u8", "i2"]):
        expected = [min(max(int(number), info.min), info.max) for number in numbers]
        assert read_values(column, info.dtype, saturate=True) == expected
        for index in range(0, len(numbers), 7):
            if numbers[index] == expected[index]:
                assert read_values(column[index : index + 1], info.dtype) == [expected[index]]
            else:
                with pytest.raises((ValueError, OverflowError), match="at index 0"):
                    read_values(column[index : index + 1], info.dtype)


def test_a_decimal_that_a_double_would_round_twice():
    # Just above a float32 tie, by less than half a float64 step.
    tie = Fraction(2**24 + 12345 * 2 + 1, 2**24)
    for offset in range(0, 40000, 2):
        number = Fraction(round((tie + Fraction(offset, 2**24)) * 10**15), 10**15)
        if np.float32(float(number)) != round_exactly(number, np.float32):
            break
    else:
        pytest.fail("no such number was found")
    column = make_decimals([int(number * 10**15)], 64, 15)
    assert read_values(column) == [round_exactly(number, np.float32)]


def test_decimals_in_every_container():
    column = pa.array([Decimal("1.25"), Decimal(-2), Decimal("1.25")])
    expected = [1.25, -2, 1.25]
    for source in (
        column.dictionary_encode(),
        pa.chunked_array([column[:1], column[1:]]),
        pl.from_arrow(column),
        pd.Series(column, dtype=pd.ArrowDtype(column.type)),
    ):
        assert read_values(source) == expected
    assert read_values(pa.FixedSizeListArray.from_arrays(column, 3)) == [expected]
    assert read_values(pa.table({"a": column[:1], "b": [2]})) == [[1.25, 2]]
    assert read_values(duckdb.sql("select sum(i) from range(4) t(i)"), "i8") == [[6]]
    with pytest.raises(ValueError, match=r"116\.97 at index 0 is not a whole number"):
        read_values(pl.from_arrow(pa.array([Decimal("116.97")]).view(pa.decimal128(3, 2))), "i8")
    with pytest.raises(ValueError, match="scale of magnitude 101 exceeds the limit of 100"):
        read_values(make_decimals([1], 128, 101))


def test_unsigned_integers_of_128_bits():
    relation = duckdb.sql(f"select {2**128 - 1}::uhugeint, 1")
    assert read_values(relation, "f8") == [[2.0**128, 1]]
    with pytest.raises(OverflowError):
        read_values(relation, "i8")


def test_an_error_does_not_round_a_fraction_away():
    with pytest.raises(ValueError, match="a number near 116 at index 0 is not a whole number"):
        read_values([Decimal("116.000000000000000001")], "i8")


def test_wide_integers():
    assert read_values(pl.Series([2**63 - 1, -2], dtype=pl.Int128), "i8") == [2**63 - 1, -2]
    assert read_values(pl.Series([2**64 - 1], dtype=pl.UInt128), "u8") == [2**64 - 1]
    assert read_values(pl.Series([2**128 - 1], dtype=pl.UInt128), "f8") == [2.0**128]
    with pytest.raises(OverflowError, match="index 1"):
        read_values(pl.Series([0, 2**63], dtype=pl.Int128), "i8")


class ComparableNumber:
    """Exposes its full precision only through comparisons and int()."""

    def __init__(self, number):
        self.number = number

    def __float__(self):
        return float(self.number)

    def __int__(self):
        return int(self.number)

    def __lt__(self, other):
        return self.number < other

    def __gt__(self, other):
        return self.number > other


@pytest.mark.parametrize(
    "make",
    [
        ComparableNumber,
        lambda number: sympy.Rational(number.numerator, number.denominator),
        lambda number: sympy.Float(sympy.Rational(number.numerator, number.denominator), 60),
        lambda number: gmpy2.mpq(number.numerator, number.denominator),
        lambda number: gmpy2.mpfr(gmpy2.mpq(number.numerator, number.denominator), 200),
        lambda number: mpmath.fdiv(number.numerator, number.denominator, prec=200),
    ],
)
def test_exact_numbers_do_not_pass_through_a_double(make):
    for sign in (1, -1):
        assert read_values([make(Fraction(sign * (2**61 + 1)))], "i8") == [sign * (2**61 + 1)]
        for number in (Fraction(2**61 + 1, 2), 1 - Fraction(1, 2**70), Fraction(1, 2**1100)):
            with pytest.raises(ValueError, match="not a whole number"):
                read_values([make(sign * number)], "i8")
            assert read_values([make(sign * number)], "i8", saturate=True) == [sign * int(number)]
        for offset in (1, -1):
            near_tie = sign * (1 + Fraction(2 - offset, 2**24) + Fraction(offset, 2**70))
            assert read_values([make(near_tie)]) == [round_exactly(near_tie, np.float32)]
        with pytest.raises(OverflowError):
            read_values([make(Fraction(sign * 10**400))], "f8")


def test_extreme_exponents_are_fast_and_special_values_are_preserved():
    assert read_values([mpmath.mpf("1e-999999999"), mpmath.inf, -sympy.oo]) == [
        0,
        math.inf,
        -math.inf,
    ]
    assert math.isnan(read_values([gmpy2.nan()])[0])
    assert read_values([mpmath.mpf("1e999999999")], saturate=True) == [math.inf]
    assert read_values([sympy.sqrt(2)], "f8") == [math.sqrt(2)]
