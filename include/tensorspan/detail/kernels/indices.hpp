// Checks adjacent integers that an adapter will use as indices or offsets.
#pragma once

#include "../simd/dispatch.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Adds `addend` to each 8 bytes, which hold several integers. With IsProgression, each sum must be
/// the integers `entry_size` bytes further on. Otherwise no sum, and no integer, may have a bit of
/// `mask`. A carry only leaves an integer that fails the test itself.
template <bool IsProgression>
struct test_integers {
  struct job {
    const byte* data;
    ptrdiff_t size;  ///< At least min_size.
    ptrdiff_t entry_size;
    u64 addend;
    u64 mask;
  };
  static constexpr ptrdiff_t min_size = 32;

  template <class V>
  static constexpr bool supports = V::size <= min_size;

  template <class V>
  static TENSORSPAN_INLINE bool run(const job& integers) noexcept {
    const V addend = integers.addend;
    const auto read = [&](const byte* source) TENSORSPAN_INLINE_LAMBDA {
      const V v = V::load(source), sum = add<u64>(v, addend);
      return IsProgression ? sum ^ V::load(source + integers.entry_size) : sum | v;
    };
    const ptrdiff_t last = integers.size - V::size;
    V bits = read(integers.data + last);
    TENSORSPAN_UNROLL(2)
    for (ptrdiff_t offset = 0; offset < last; offset += V::size)
      bits |= read(integers.data + offset);
    return !test_any_bits(bits, integers.mask);
  }
};

/// Whether `count` integers are in [0, limit). It also returns false if they fill less than a
/// vector, or if one has its top bit set.
inline bool are_indices_below(const byte* data, ptrdiff_t entry_size, ptrdiff_t count,
                              u64 limit) noexcept {
  using kernel = test_integers<false>;
  const u64 top_bit = u64{1} << (8 * entry_size - 1), ones = get_lane_ones(entry_size);
  return count * entry_size >= kernel::min_size &&
         dispatch<kernel>(current_cpu_level())({data, count * entry_size, entry_size,
                                                (top_bit - min_value(limit, top_bit)) * ones,
                                                top_bit * ones});
}

/// Whether each of the `count` integers after the first, at least 8 of 4 or 8 bytes, is `step` more
/// than the one before. The first must not be negative, and the expected last one must fit.
inline bool has_constant_step(const byte* data, ptrdiff_t entry_size, ptrdiff_t count,
                              u64 step) noexcept {
  return dispatch<test_integers<true>>(current_cpu_level())(
      {data, count * entry_size, entry_size, step * get_lane_ones(entry_size), ~u64{0}});
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
