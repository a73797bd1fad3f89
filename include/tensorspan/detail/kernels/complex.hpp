// Turns real numbers into complex ones.
#pragma once

#include "converter_modes.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// A converter that follows each result with an imaginary part of zero.
template <class V, class To, class From, class Converter = converter<V, To, From>>
struct complex_converter : Converter {
  using fallback_op = complex_converter<V, To, From, typename Converter::fallback_op>;
  static constexpr bool is_supported = same<V, scalar> || has_converter_modes<V>;
  static constexpr ptrdiff_t destination_size = 2 * sizeof(To);

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the op's type is static
  static TENSORSPAN_INLINE void store_result(byte* destination, const V& reals) noexcept {
    using T = bits_of<To>;
    if constexpr (same<V, scalar>) {
      store_lanes<T>(destination, reals);
      store(destination + sizeof(T), T{});
    } else {
      const V low = interleave_low<T>(reals, V{}), high = interleave_high<T>(reals, V{});
      if constexpr (V::size == 16) {
        store_vector(destination, low);
        store_vector(destination + V::size, high);
      } else {
        store_vector(destination, select_groups<0>(low, high));
        store_vector(destination + V::size, select_groups<1>(low, high));
      }
    }
  }
};

/// map_rows takes no template with a default argument.
template <class V, class To, class From>
struct complex_op : complex_converter<V, To, From> {};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
