// Numbers that no kernel type can hold: long doubles, and Python's integers and fractions.
#pragma once

#include <bit>
#include <cfloat>

#include "ieee.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// The number `digits * 2^exponent`, and whether nonzero digits follow, so that it rounds
/// correctly.
struct exact_number {
  enum kind_type : u8 { finite, infinite, not_a_number };

  u64 digits = 0;
  int exponent = 0;
  bool negative = false;
  bool is_inexact = false;  ///< Nonzero digits follow. Then the top bit of `digits` is set.
  kind_type kind = finite;
};

/// `x` as a whole multiple of 2^step, rounded toward zero, and what that drops.
struct split_number {
  u64 whole = 0;
  bool round_bit = false;   ///< The first bit dropped.
  bool sticky_bit = false;  ///< Any later bit.

  /// The multiple must fit in 64 bits.
  TENSORSPAN_COLD split_number(const exact_number& x, int step) noexcept
      : sticky_bit(x.is_inexact) {
    const int drop = step - x.exponent;
    if (x.digits == 0) return;
    if (drop <= 0) {
      whole = x.digits << -drop;
    } else if (drop <= 64) {
      whole = x.digits >> (drop - 1) >> 1;
      round_bit = (x.digits >> (drop - 1) & 1) != 0;
      sticky_bit |= x.digits << (64 - drop) << 1 != 0;
    } else {
      sticky_bit = true;
    }
  }
};

/// The n for which 2^(n-1) <= |x| < 2^n.
inline int get_binary_length(const exact_number& x) noexcept {
  return x.digits == 0 ? -2000 : 64 - std::countl_zero(x.digits) + x.exponent;
}

TENSORSPAN_NOINLINE inline bool has_fraction(const exact_number& x) noexcept {
  if (x.kind != exact_number::finite || get_binary_length(x) > 64) return false;
  const split_number parts(x, 0);
  return parts.round_bit || parts.sticky_bit;
}

/// Rounds to a whole number, ties to even.
inline exact_number round_number(const exact_number& x) noexcept {
  if (!has_fraction(x)) return x;
  const split_number parts(x, 0);
  const bool rounds_up = parts.round_bit && (parts.sticky_bit || (parts.whole & 1) != 0);
  return {.digits = parts.whole + (rounds_up && parts.whole != UINT64_MAX), .negative = x.negative};
}

/// The bits of `x` as a double: the nearest, or else the odd neighbour, which rounds correctly
/// again.
TENSORSPAN_NOINLINE inline u64 to_double_bits(const exact_number& x, bool to_nearest,
                                              bool& has_error) noexcept {
  using format = ieee<double>;
  const u64 sign = x.negative ? format::sign_mask : 0;
  if (x.kind != exact_number::finite)
    return sign | (x.kind == exact_number::infinite ? format::infinity : format::quiet_nan);
  u64 magnitude = format::infinity;
  if (get_binary_length(x) <= 1024) {
    const int step = max_value(get_binary_length(x) - 53, -1074);
    const split_number parts(x, step);
    // The leading digit carries into the exponent field, as does rounding up.
    magnitude = (static_cast<u64>(step + 1074) << 52) + parts.whole;
    if (!to_nearest)
      magnitude |= u64{parts.round_bit || parts.sticky_bit};
    else if (parts.round_bit && (parts.sticky_bit || (magnitude & 1) != 0))
      ++magnitude;
  }
  has_error |= magnitude == format::infinity;
  return sign | magnitude;
}

/// The bits of `x` truncated and clamped to an int64 or a uint64.
TENSORSPAN_NOINLINE inline u64 to_integer_bits(const exact_number& x, bool is_signed,
                                               bool& has_error) noexcept {
  const u64 highest = is_signed ? INT64_MAX : UINT64_MAX;
  const u64 limit = x.negative ? ~highest : highest;
  const bool fits = x.kind == exact_number::finite && get_binary_length(x) <= 64;
  const u64 whole = fits ? split_number(x, 0).whole : limit;
  has_error |= !fits || whole > limit || has_fraction(x);
  if (x.kind == exact_number::not_a_number) return 0;
  return x.negative ? 0 - min_value(whole, limit) : min_value(whole, limit);
}

/// The 64-bit type through which an exact number reaches the real type `to`.
constexpr dtype get_intermediate_type(dtype to) noexcept {
  return is_float(to) ? dtype::float64 : to == dtype::uint64 ? to : dtype::int64;
}

/// The bits of a get_intermediate_type(to) that converts to `to` as `x` would.
TENSORSPAN_NOINLINE inline u64 to_intermediate_bits(const exact_number& x, dtype to,
                                                    bool& has_error) noexcept {
  if (is_float(to)) return to_double_bits(x, to == dtype::float64, has_error);
  bool inexact = false;
  const u64 whole = to_integer_bits(x, to != dtype::uint64, inexact);
  has_error |= inexact;
  return to == dtype::boolean && inexact ? 1 : whole;
}

/// Reads the bits of an F.
template <class F>
exact_number read_ieee(u64 bits) noexcept {
  using format = ieee<F>;
  const u64 magnitude = bits & format::magnitude_mask;
  const int field = max_value(static_cast<int>(magnitude >> format::mantissa_bits), 1);
  exact_number x{.digits = magnitude - (static_cast<u64>(field - 1) << format::mantissa_bits),
                 .exponent = field - format::bias - format::mantissa_bits,
                 .negative = bits != magnitude};
  if (magnitude >= format::infinity)
    x.kind = magnitude == format::infinity ? exact_number::infinite : exact_number::not_a_number;
  return x;
}

/// Reads x87's 80-bit format or IEEE's 128-bit one, whichever long double is here.
inline exact_number read_long_double(const byte* source) noexcept {
  exact_number x;
  u16 sign_and_exponent = 0;
  if constexpr (LDBL_MANT_DIG == 64) {
    sign_and_exponent = load<u16>(source + 8);
    x.digits = load<u64>(source);
  } else {
    const int high_offset = std::endian::native == std::endian::little ? 8 : 0;
    const auto high = load<u64>(source + high_offset);
    const auto low = load<u64>(source + 8 - high_offset);
    sign_and_exponent = static_cast<u16>(high >> 48);
    x.is_inexact = low << 15 != 0;
    // Subnormals are far below every other type's range, so it only matters that they are not 0.
    if (high << 1 != 0 || low != 0) x.digits = u64{1} << 63 | high << 15 | low >> 49;
  }
  x.negative = sign_and_exponent >= 0x8000;
  x.exponent = (sign_and_exponent & 0x7fff) - 16383 - 63;
  if ((sign_and_exponent & 0x7fff) == 0x7fff)
    x.kind = x.digits << 1 != 0 || x.is_inexact ? x.not_a_number : x.infinite;
  return x;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
