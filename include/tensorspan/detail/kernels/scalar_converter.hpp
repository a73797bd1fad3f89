// The value rules of `cast`, one element at a time: the reference for vector_converter.hpp.
//
// Each function returns the saturated value, and sets bits of `errors` where cast::checked rejects
// it, so one kernel serves both policies.
#pragma once

#include "ieee.hpp"
#include "map.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

template <class To, class From>
TENSORSPAN_INLINE To clamp_integer(From value, scalar& errors) noexcept {
  using from = std::numeric_limits<From>;
  using to = std::numeric_limits<To>;
  From clamped = value;
  if constexpr (from::is_signed && (!to::is_signed || to::digits < from::digits))
    clamped = max_value(clamped, From{to::lowest()});
  if constexpr (to::digits < from::digits) clamped = min_value(clamped, From{(to::max)()});
  errors.bits |= static_cast<bits_of<From>>(clamped ^ value);
  return static_cast<To>(clamped);
}

template <class To, class From>
TENSORSPAN_INLINE To truncate_float(From value, scalar& errors) noexcept {
  using format = ieee<From>;
  using to = std::numeric_limits<To>;
  const auto bits = std::bit_cast<bits_of<From>>(value);
  const bits_of<From> magnitude = bits & format::magnitude_mask;
  To truncated = 0;
  if ((to::is_signed ? magnitude : bits) < format::power_of_two(to::digits)) [[likely]] {
    truncated = static_cast<To>(value);
  } else if (magnitude <= format::infinity && bits == magnitude) {
    return errors.bits = 1, (to::max)();
  } else if (magnitude <= format::infinity) {
    truncated = to::lowest();
  }
  errors.bits |=
      (std::bit_cast<bits_of<From>>(static_cast<From>(truncated)) ^ bits) & format::magnitude_mask;
  return truncated;
}

/// From is an integer, float or double.
template <class To, class From>
TENSORSPAN_INLINE To convert_value(From value, scalar& errors) noexcept {
  const scalar v = value;
  if constexpr (same<To, From>) {
    return value;
  } else if constexpr (same<To, bool>) {
    const bool is_nonzero =
        (std::is_integral_v<From> ? v.bits : v.bits << (65 - 8 * sizeof value)) != 0;
    errors.bits |= is_nonzero ? v.bits ^ scalar(From{1}).bits : 0;
    return is_nonzero;
  } else if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    return clamp_integer<To>(value, errors);
  } else if constexpr (std::is_integral_v<To>) {
    return truncate_float<To>(value, errors);
  } else if constexpr (std::is_floating_point_v<To>) {
    if constexpr (same<From, double>) errors |= find_overflow<To, From>(v);
    return static_cast<To>(value);
  } else if constexpr (same<From, float>) {
    return round_to_16_bits<To>(v, errors).template get<To>();
  } else if constexpr (same<From, double>) {
    return convert_value<To>(
        convert_value<float>(round_to_odd<excess_double_bits>(v).template get<double>(), errors),
        errors);
  } else if constexpr (sizeof(From) <= 2 || same<To, float16>) {  // a float is exact in To's range
    return convert_value<To>(static_cast<float>(value), errors);
  } else if constexpr (sizeof(From) == 4) {
    return convert_value<To>(static_cast<double>(value), errors);
  } else {
    return convert_value<To>(
        static_cast<double>(prepare_integer_for_float<From>(v).template get<From>()), errors);
  }
}

template <class To, class From>
struct scalar_converter : element_op<scalar, To, From> {
  using fallback_op = scalar_converter;
  static constexpr bool is_supported = true;
  scalar errors{};

  TENSORSPAN_INLINE scalar operator()(const byte* source) noexcept {
    if constexpr (same<From, bool>)
      return std::bit_cast<bits_of<To>>(convert_value<To>(u8{load<u8>(source) != 0}, errors));
    else if constexpr (std::is_arithmetic_v<From>)
      return std::bit_cast<bits_of<To>>(convert_value<To>(load<From>(source), errors));
    else
      return std::bit_cast<bits_of<To>>(convert_value<To>(
          load_16_bit_floats<From, scalar>(source).template get<float>(), errors));
  }

  bool is_valid() const noexcept { return errors.bits == 0; }
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
