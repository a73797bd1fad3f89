// A converter without its checks, and one without its stores. Each only discards a result, and the
// compiler removes the instructions behind it, so the value rules are not written again.
#pragma once

#include "scalar_converter.hpp"
#include "vector_converter.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

template <class V, class To, class From>
struct converter : std::conditional_t<same<V, scalar>, scalar_converter<To, From>,
                                      vector_converter<V, To, From>> {};

/// Only AVX2 and NEON get these kernels, which keeps builds short.
template <class V>
inline constexpr bool has_converter_modes = V::shuffle_span == 16;

template <class V, class To, class From>
struct unchecked_converter : converter<V, To, From> {
  /// The hardware narrows every float correctly, so rare values need a fallback only to be checked.
  static constexpr bool is_fast_path =
      converter<V, To, From>::is_fast_path &&
      !(same<From, double> ? same<To, float> : same<From, float> && same<To, float16>);
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the op's type is static
  static bool is_valid() noexcept { return true; }
};

template <class V, class To, class From>
struct validator : converter<V, To, From> {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the op's type is static
  static TENSORSPAN_INLINE void store_result(byte* /*destination*/, const V& /*result*/) noexcept {}
};

/// The row kernel for one of those. Short rows and rare values go to the checked kernels, so even a
/// validator's job needs a destination.
template <template <class...> class Mode, class To, class From>
struct map_rows_in_mode {
  using job = row_job;
  template <class V>
  static constexpr bool supports = has_converter_modes<V>;
  template <class V>
  static constexpr map_loop<map_rows<converter, To, From>, V, Mode<V, To, From>> run{};
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
