// A reference implementation of the conversion rules, independent of the library's. Every value is
// converted to long double, which represents all of them exactly, and <cmath> does the rounding.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <limits>
#include <string_view>
#include <tensorspan/dtype.hpp>
#include <tensorspan/status.hpp>
#include <vector>

namespace reference {

using tensorspan::dtype;
using tensorspan::errc;
using real = long double;
static_assert(std::numeric_limits<real>::digits >= 64);

inline constexpr real infinity = std::numeric_limits<real>::infinity();
inline constexpr real not_a_number = std::numeric_limits<real>::quiet_NaN();

inline constexpr dtype real_destination_types[] = {
    dtype::boolean,  dtype::int8,    dtype::int16,  dtype::int32,  dtype::int64,
    dtype::uint8,    dtype::uint16,  dtype::uint32, dtype::uint64, dtype::float16,
    dtype::bfloat16, dtype::float32, dtype::float64};
inline constexpr dtype complex_destination_types[] = {dtype::complex64, dtype::complex128};

inline bool is_real_destination(dtype type) {
  return std::ranges::count(real_destination_types, type) != 0;
}

inline std::vector<dtype> get_source_types() {
  std::vector<dtype> types(static_cast<std::size_t>(dtype::none));
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = static_cast<dtype>(i);
  return types;
}

inline std::vector<dtype> get_real_source_types() {
  std::vector<dtype> types = get_source_types();
  std::erase_if(types, tensorspan::is_complex);
  return types;
}

/// A real type's format, parsed from its name.
struct number_format {
  bool is_float = false;
  bool is_signed = true;
  bool is_finite_only = false;     // "fn": no infinity
  bool has_unsigned_zero = false;  // "uz": negative zero is NaN
  int bit_count = 0;
  int exponent_bits = 0;
  int mantissa_bits = 0;
  int bias = 0;

  explicit number_format(dtype type) {
    const char* text = name_of(type);
    const std::string_view name = text;
    const auto parse_number_after = [&](std::string_view prefix) {
      return static_cast<int>(std::strtol(text + name.rfind(prefix) + prefix.size(), nullptr, 10));
    };
    is_float = name.find("float") != std::string_view::npos;
    if (!is_float) {
      is_signed = name.starts_with("int");
      bit_count = name.find("int") == std::string_view::npos ? 1 : parse_number_after("int");
      return;
    }
    bit_count = parse_number_after("float");
    exponent_bits = bit_count <= 8      ? parse_number_after("_e")
                    : bit_count == 64   ? 11
                    : name == "float16" ? 5
                                        : 8;
    mantissa_bits = bit_count <= 8 ? parse_number_after("m") : bit_count - 1 - exponent_bits;
    is_signed = exponent_bits + mantissa_bits < bit_count;
    is_finite_only = name.find("fn") != std::string_view::npos;
    has_unsigned_zero = name.ends_with("uz");
    bias = name.find("b11") != std::string_view::npos
               ? 11
               : (1 << (exponent_bits - 1)) - (has_unsigned_zero ? 0 : 1);
  }
};

inline real decode_float(std::uint64_t code, const number_format& format) {
  const std::uint64_t fraction_mask = (std::uint64_t{1} << format.mantissa_bits) - 1;
  const std::uint64_t fraction = code & fraction_mask;
  const int max_exponent = (1 << format.exponent_bits) - 1;
  const int biased_exponent = static_cast<int>(code >> format.mantissa_bits) & max_exponent;
  const real sign = code >> format.mantissa_bits >> format.exponent_bits != 0 ? -1 : 1;
  if (format.has_unsigned_zero && code == 0x80) return not_a_number;
  if (biased_exponent == max_exponent && !format.is_finite_only)
    return fraction == 0 ? sign * infinity : not_a_number;
  if (biased_exponent == max_exponent && format.bit_count == 8 && !format.has_unsigned_zero &&
      fraction == fraction_mask)
    return not_a_number;
  if (biased_exponent == 0 && format.mantissa_bits > 0)
    return sign * std::ldexp(static_cast<real>(fraction), 1 - format.bias - format.mantissa_bits);
  return sign * std::ldexp(static_cast<real>(fraction + fraction_mask + 1),
                           biased_exponent - format.bias - format.mantissa_bits);
}

/// Reads and converts the values of one real type.
class number_type {
 public:
  explicit number_type(dtype type) : type_(type), format_(type) {}

  real read_value(const std::byte* element, bool is_byte_swapped = false) const {
    std::byte bytes[16] = {};
    std::copy_n(element, size_of(type_), bytes);
    if (is_byte_swapped) std::reverse(bytes, bytes + size_of(type_));
    if (type_ == dtype::long_double) {
      real value;
      std::memcpy(&value, bytes, sizeof value);
      return value;
    }
    std::uint64_t code;
    std::memcpy(&code, bytes, 8);
    if (type_ == dtype::boolean) return code != 0;
    if (format_.is_float) return decode_float(code, format_);
    const int padding_bits = 64 - format_.bit_count;
    if (format_.is_signed)
      return static_cast<real>(static_cast<std::int64_t>(code << padding_bits) >> padding_bits);
    return static_cast<real>(code << padding_bits >> padding_bits);
  }

  /// Saturates `value` to this type, and returns the error code that cast::checked would give.
  errc convert_value(real& value) const {
    const real exact = value;
    if (format_.is_float) {
      if (!std::isfinite(exact) || exact == 0) return errc::ok;
      const int ulp_exponent =
          std::max(std::ilogb(exact), 1 - format_.bias) - format_.mantissa_bits;
      value = std::ldexp(std::nearbyint(std::ldexp(exact, -ulp_exponent)), ulp_exponent);
      if (std::abs(value) < std::ldexp(real{1}, format_.bias + 1)) return errc::ok;
      value = std::copysign(infinity, exact);
      return errc::out_of_range;
    }
    const real upper_limit = std::ldexp(real{1}, format_.bit_count - (format_.is_signed ? 1 : 0));
    if (type_ == dtype::boolean)
      value = exact != 0;
    else
      value = std::isnan(exact)
                  ? 0
                  : std::clamp(std::trunc(exact), format_.is_signed ? -upper_limit : 0,
                               upper_limit - 1) +
                        0;
    if (value == exact) return errc::ok;
    return std::trunc(exact) == exact ? errc::out_of_range : errc::inexact;
  }

  /// Whether the value at `element` equals `expected`. A bool must be the byte 0 or 1.
  bool has_value(const std::byte* element, real expected) const {
    if (type_ == dtype::boolean) return static_cast<int>(*element) == expected;
    const real actual = read_value(element);
    if (std::isnan(expected)) return std::isnan(actual);
    return actual == expected && std::signbit(actual) == std::signbit(expected);
  }

 private:
  dtype type_;
  number_format format_;
};

}  // namespace reference
