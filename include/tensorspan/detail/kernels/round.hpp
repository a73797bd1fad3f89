// Rounds floats to whole numbers, ties to even, for cast::round.
#pragma once

#include "decode.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Or-ing this into a float makes the compiler round it. It could otherwise fuse a multiplication
/// with an addition, or regroup additions under -ffast-math.
template <class V>
TENSORSPAN_INLINE V load_opaque_zero() noexcept {
  const volatile u64 zero = 0;
  return u64{zero};
}

template <class F, class V>
TENSORSPAN_INLINE V round_to_whole(const V& v, const V& opaque_zero) noexcept {
  if constexpr (V::has_rounding) {
    return round_to_nearest<F>(v);
  } else {
    using format = ieee<F>;
    // From this magnitude on, a float has no fraction bits.
    constexpr bits_of<F> limit = format::power_of_two(format::mantissa_bits);
    const V magnitude = v & format::magnitude_mask;
    const V whole = add<F>(add<F>(magnitude, limit) | opaque_zero, limit | format::sign_mask);
    return select_lanes<bits_of<F>>(exceeds_magnitude<F>(v, limit - 1), v, whole | (v ^ magnitude));
  }
}

template <class V, class F>
struct rounder : element_op<V, F, F> {
  static constexpr bool is_supported = V::size <= 32;
  V opaque_zero = load_opaque_zero<V>();

  TENSORSPAN_INLINE V operator()(const byte* source) const noexcept {
    return round_to_whole<F>(V::template load_extended<bits_of<F>, bits_of<F>>(source),
                             opaque_zero);
  }
};

/// For float32 and float64, returns the kernel that rounds them. For long double, returns a
/// replacement for its decoder. A template, so that only integer destinations compile them.
template <class Rounds = std::true_type>
row_kernel find_rounder(dtype type, cpu_level level) noexcept {
  using single = std::conditional_t<Rounds::value, float, void>;
  using full = std::conditional_t<Rounds::value, double, void>;
  if (type == dtype::long_double) return dispatch<map_rows<long_double_decoder, Rounds>>(level);
  return type == dtype::float32 ? dispatch<map_rows<rounder, single>>(level)
                                : dispatch<map_rows<rounder, full>>(level);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
