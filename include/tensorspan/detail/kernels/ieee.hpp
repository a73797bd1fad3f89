// IEEE 754 formats, and conversions between them on the lanes of any target.
//
// Floats are classified by their bits, which neither -ffast-math nor flush-to-zero changes.
#pragma once

#include "../simd/scalar.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// The fields of a binary format.
template <class F>
struct ieee {
  using bits = bits_of<F>;
  static constexpr int bit_count = 8 * sizeof(F);
  static constexpr int mantissa_bits = same<F, double>    ? 52
                                       : same<F, float>   ? 23
                                       : same<F, float16> ? 10
                                                          : 7;
  static constexpr int bias = (1 << (bit_count - mantissa_bits - 2)) - 1;
  static constexpr bits sign_mask = bits{1} << (bit_count - 1);
  static constexpr bits magnitude_mask = sign_mask - 1;
  static constexpr bits infinity = bits{2 * bias + 1} << mantissa_bits;
  static constexpr bits quiet_nan = infinity | bits{1} << (mantissa_bits - 1);

  static constexpr bits power_of_two(int exponent) noexcept {
    return static_cast<bits>(static_cast<bits>(bias + exponent) << mantissa_bits);
  }
};

/// A narrow format's limits, in the bits of a wide one.
template <class Narrow, class Wide>
struct nested_ieee {
  using bits = bits_of<Wide>;
  static constexpr int shift = ieee<Wide>::mantissa_bits - ieee<Narrow>::mantissa_bits;
  static constexpr bits half_ulp = bits{1} << (shift - 1);
  static constexpr bits rebias = ieee<Wide>::power_of_two(-ieee<Narrow>::bias);
  /// The least magnitude that rounds to Narrow's infinity.
  static constexpr bits overflow_limit =
      rebias + (bits{ieee<Narrow>::infinity} << shift) - half_ulp;
};

/// Returns the mask of the lanes whose magnitude has greater bits than `limit`.
template <class F, class V>
TENSORSPAN_INLINE auto exceeds_magnitude(const V& v, bits_of<F> limit) noexcept {
  return is_greater<signed_of<sizeof(F)>>(v & ieee<F>::magnitude_mask, limit);
}

/// Returns nonzero lanes where a finite Wide rounds to Narrow's infinity.
template <class Narrow, class Wide, class V>
TENSORSPAN_INLINE V find_overflow(const V& v) noexcept {
  using bits = bits_of<Wide>;
  // Each subtraction flips the sign bit if the magnitude is below its bound.
  const V from_limit = subtract<bits>(v, nested_ieee<Narrow, Wide>::overflow_limit);
  return (from_limit ^ subtract<bits>(v, ieee<Wide>::infinity)) & ieee<Wide>::sign_mask;
}

/// Clears the low Count bits of 64-bit lanes, and sets the next bit if any was set. Rounding the
/// result to at least two bits fewer is the same as rounding the original once.
template <int Count, class V>
TENSORSPAN_INLINE V round_to_odd(const V& v) noexcept {
  constexpr u64 dropped = (u64{1} << Count) - 1;
  return (v | add<u64>(v & dropped, dropped)) & ~dropped;
}

/// Dropping this many leaves a double 13 bits, which a float holds unless a 16-bit float is zero.
inline constexpr int excess_double_bits = 40;

/// Rounds an integer of 32 or 64 bits to odd if the float of that size cannot hold it.
template <class From, class V>
TENSORSPAN_INLINE V prepare_integer_for_float(const V& v) noexcept {
  using bits = bits_of<From>;
  constexpr int digits = sizeof(From) == 8 ? 53 : 24;
  const V offset = std::is_signed_v<From> ? bits{1} << (digits - 1) : bits{0};
  const auto is_large =
      is_greater<signed_of<sizeof(From)>>(shift_right<bits>(add<bits>(v, offset), digits), V{});
  const V dropped = select_lanes<bits>(is_large, (bits{1} << (8 * sizeof(From) - digits)) - 1, V{});
  return ((v | add<bits>(v & dropped, dropped)) | dropped) ^ dropped;
}

/// Drops the mantissa bits of floats that Narrow lacks, rounding to nearest even.
template <class Narrow, class V>
TENSORSPAN_INLINE V round_mantissa(const V& v) noexcept {
  using format = nested_ieee<Narrow, float>;
  const V parity = shift_right<u32>(v, format::shift) & 1;
  return shift_right<u32>(add<u32>(add<u32>(v, format::half_ulp - 1), parity), format::shift);
}

/// Rounds floats below To's overflow limit to that 16-bit format, in the low half of each lane.
template <class To, class V>
TENSORSPAN_INLINE V round_to_16_bits(const V& v) noexcept {
  if constexpr (same<To, bfloat16>) {
    return round_mantissa<To>(v);
  } else {
    const V magnitude = v & ieee<float>::magnitude_mask;
    // The unit in the last place of 0.5 is the spacing of float16's subnormals.
    const V subnormal = subtract<u32>(add<float>(magnitude, 0.5F), 0.5F);
    const V normal = round_mantissa<To>(subtract<u32>(magnitude, nested_ieee<To, float>::rebias));
    return shift_right<u32>(v ^ magnitude, 16) |
           select_lanes<u32>(is_greater<i32>(0x1p-14F, magnitude), subnormal, normal);
  }
}

/// The same for all floats. It sets bits of `errors` on overflow. A NaN becomes quiet and keeps the
/// top of its payload, as in hardware.
template <class To, class V>
TENSORSPAN_INLINE V round_to_16_bits(const V& v, V& errors) noexcept {
  using format = nested_ieee<To, float>;
  if constexpr (same<To, bfloat16> && V::has_rounding) {
    // Here this is a fallback, whose branch would often be mispredicted. Rounding gives infinity by
    // itself.
    errors |= find_overflow<To, float>(v);
    const auto is_nan = exceeds_magnitude<float>(v, ieee<float>::infinity);
    return select_lanes<u32>(is_nan, shift_right<u32>(v | ieee<float>::quiet_nan, 16),
                             round_to_16_bits<To>(v));
  }
  const V rounded = round_to_16_bits<To>(v);
  const auto is_large = exceeds_magnitude<float>(v, format::overflow_limit - 1);
  if (!test_any_lane(is_large)) [[likely]]
    return rounded;
  errors |= find_overflow<To, float>(v);
  const V payload = shift_right<u32>(v, format::shift) & u32{ieee<To>::magnitude_mask};
  const V special = select_lanes<u32>(exceeds_magnitude<float>(v, ieee<float>::infinity),
                                      payload | u32{ieee<To>::quiet_nan}, u32{ieee<To>::infinity});
  return select_lanes<u32>(is_large, special | shift_right<u32>(v & ieee<float>::sign_mask, 16),
                           rounded);
}

/// Loads one vector of floats from a 16-bit format.
template <class From, class V>
TENSORSPAN_INLINE V load_16_bit_floats(const byte* source) noexcept {
  if constexpr (same<From, bfloat16>) {
    return shift_left<u32>(V::template load_extended<u32, u16>(source), 16);
  } else if constexpr (V::has_float16) {
    return V::template load_extended<float, float16>(source);
  } else {
    using format = nested_ieee<float16, float>;
    const V code = V::template load_extended<u32, u16>(source);
    const V magnitude = code & 0x7fff;
    V v = add<u32>(shift_left<u32>(magnitude, format::shift), format::rebias);
    if (const auto is_special = is_greater<i32>(magnitude, 0x7bff); test_any_lane(is_special)) {
      const auto is_nan = is_greater<i32>(magnitude, 0x7c00);
      v = select_lanes<u32>(is_special, v | ieee<float>::infinity, v);
      v = select_lanes<u32>(is_nan, v | ieee<float>::quiet_nan, v);
    }
    const V subnormal = multiply<float>(convert_lanes<float, i32>(magnitude), 0x1p-24F);
    v = select_lanes<u32>(is_greater<i32>(0x400, magnitude), subnormal, v);
    return v | shift_left<u32>(code ^ magnitude, 16);
  }
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
