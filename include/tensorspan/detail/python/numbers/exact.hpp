// Reads a Python number that is neither a float nor a 64-bit integer, without rounding it.
#pragma once

#include <bit>
#include <cstdint>

#include "../type_info.hpp"
// Python.h comes first.
#include "../../kernels/exact.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// An exponent beyond every destination type's range.
inline constexpr int extreme_exponent = 9999;

/// The top 64 bits of numerator / denominator, for integers of any size and type.
TENSORSPAN_COLD inline status read_ratio(const ref& numerator, const ref& denominator,
                                         exact_number& out) noexcept {
  const ref signed_dividend = call_api(PyNumber_Index, numerator);
  const ref dividend = call_api(PyNumber_Absolute, signed_dividend);
  const ref divisor = call_api(PyNumber_Index, denominator);
  out = {.negative = is_true(call_api(PyObject_RichCompare, dividend, signed_dividend, Py_NE))};
  const Py_ssize_t dividend_bits = to_count(call_method<"bit_length">(dividend));
  const Py_ssize_t divisor_bits = to_count(call_method<"bit_length">(divisor));
  if (divisor_bits < 0 || dividend_bits == 0) return check_python_error();

  // This scale leaves a quotient of 63 or 64 bits; with 63, the loop repeats once.
  for (Py_ssize_t scale = 63 - (dividend_bits - divisor_bits); out.digits >> 63 == 0; ++scale) {
    const ref scaled = call_api(PyNumber_Lshift, scale < 0 ? divisor : dividend,
                                call_api(PyLong_FromSsize_t, abs_value(scale)));
    const ref parts =
        call_api(PyNumber_Divmod, scale < 0 ? dividend : scaled, scale < 0 ? scaled : divisor);
    if (!parts) return make_python_error();
    out.digits = call_foreign(PyLong_AsUnsignedLongLong, PyTuple_GetItem(parts.get(), 0));
    out.is_inexact = is_true(PyTuple_GetItem(parts.get(), 1));
    if (has_error()) return make_python_error();
    out.exponent = static_cast<int>(
        max_value<Py_ssize_t>(min_value<Py_ssize_t>(-scale, extreme_exponent), -extreme_exponent));
  }
  return {};
}

inline status read_integer(const ref& integer, exact_number& out) noexcept {
  return read_ratio(integer, ref::borrow(Py_True), out);
}

/// Returns the sign of `number - other`; 0 also if the two cannot be ordered, or after an error.
TENSORSPAN_COLD inline int compare_numbers(PyObject* number, const ref& other) noexcept {
  const int sign = is_true(call_api(PyObject_RichCompare, number, other, Py_GT))   ? 1
                   : is_true(call_api(PyObject_RichCompare, number, other, Py_LT)) ? -1
                                                                                   : 0;
  if (has_error() && PyErr_ExceptionMatches(PyExc_TypeError) != 0) clear_error();
  return sign;
}

/// Moves a nonzero `number` up or down by less than its 64th bit, by the sign of `direction`, so
/// that it is neither an integer nor a rounding tie.
inline void offset_by_epsilon(exact_number& number, int direction) noexcept {
  if (direction == 0 || number.digits == 0) return;
  const int shift = std::countl_zero(number.digits);
  number.digits <<= shift;
  number.exponent -= shift;
  if ((direction < 0) != number.negative && --number.digits >> 63 == 0)
    number.digits = UINT64_MAX, --number.exponent;
  number.is_inexact = true;
}

/// For a number whose float() is `nearest`: zero or infinite. Its ratio could be too large to
/// compute, as that of Decimal("1e99999999") is.
TENSORSPAN_COLD inline void read_extreme_number(PyObject* number, const type_info& info,
                                                double nearest, exact_number& out) noexcept {
  if (out.kind == exact_number::finite) {
    if (const int sign = compare_numbers(number, call_api(PyLong_FromLong, 0L)); sign != 0)
      out = {.digits = 1, .exponent = -extreme_exponent, .negative = sign < 0};
  } else if (info.origin == producer::decimal  // comparing a Decimal with a float can trap
                 ? is_true(call_method<"is_finite">(number))
                 : compare_numbers(number, call_api(PyFloat_FromDouble, nearest)) != 0) {
    out = {.digits = 1, .exponent = extreme_exponent, .negative = out.negative};
  }
}

/// Reads any object that float() accepts. Where the object offers more precision than a double,
/// through a ratio or through comparisons, the result has it.
TENSORSPAN_COLD inline status read_exact_number(PyObject* number, const type_info& info,
                                                exact_number& out) noexcept {
  PyObject* const type = get_type(number);
  if (find_attribute<"denominator">(type) && find_attribute<"numerator">(type)) {
    const ref numerator = get_attribute<"numerator">(number);
    const ref denominator = get_attribute<"denominator">(number);
    if (!denominator) return make_python_error();
    if (PyIndex_Check(numerator.get()) != 0) return read_ratio(numerator, denominator, out);
  }
  const double nearest = has_error() ? 0 : call_foreign(PyFloat_AsDouble, number);
  if (has_error()) return make_python_error();
  out = read_ieee<double>(std::bit_cast<std::uint64_t>(nearest));
  if (out.kind == exact_number::not_a_number) return {};
  if (out.kind == exact_number::infinite || out.digits == 0)
    return read_extreme_number(number, info, nearest, out), check_python_error();

  if (find_attribute<"as_integer_ratio">(type)) {
    const ref ratio = call_method<"as_integer_ratio">(number);
    const ref numerator = call_api(PySequence_GetItem, ratio, 0);
    return read_ratio(numerator, call_api(PySequence_GetItem, ratio, 1), out);
  }
  // Past 2^53 a double skips integers, so int() is the closer approximation.
  const bool uses_integer = get_binary_length(out) > 53 && find_attribute<"__int__">(type);
  const ref approximation =
      uses_integer ? call_api(PyNumber_Long, number) : call_api(PyFloat_FromDouble, nearest);
  if (uses_integer) TENSORSPAN_TRY(read_integer(approximation, out));
  if (!out.is_inexact) offset_by_epsilon(out, compare_numbers(number, approximation));
  return check_python_error();
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
