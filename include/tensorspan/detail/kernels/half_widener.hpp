// Converts a 16-bit float to double, by way of float.
#pragma once

#include "ieee.hpp"
#include "map.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

template <class V, class From>
struct half_widener : element_op<V, double, From> {
  static constexpr bool is_supported = V::size <= 32;
  static constexpr int step = lane_count<float, V>;
  static constexpr int unroll = same<V, scalar> ? 1 : 2;

  TENSORSPAN_INLINE V operator()(const byte* source) const noexcept {
    return load_16_bit_floats<From, V>(source);
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the op's type is static
  static TENSORSPAN_INLINE void store_result(byte* destination, const V& v) noexcept {
    byte floats[V::size];
    store_lanes<float>(floats, v);
    store_lanes<double>(destination, V::template load_extended<double, float>(floats));
    if constexpr (step > 1)
      store_vector(destination + V::size,
                   V::template load_extended<double, float>(floats + V::size / 2));
  }
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
