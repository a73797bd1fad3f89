// Finds the length of a fixed-width string, which is padded with NULs: NumPy's S and U.
#pragma once

#include "bytes.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Equally spaced elements. Reads may cover the gaps between them, but end before `limit`.
struct fixed_run {
  const byte* source;
  index_type count;
  index_type stride;
  index_type item_size;
  const byte* limit;
  index_type prefetch_offset = 0;  ///< From an element to one that is worth prefetching.
};

/// Returns the position after the last nonzero byte among `count`, which is 1 to V::size.
template <class V>
TENSORSPAN_INLINE index_type trim_vector(const byte* source, index_type count,
                                         const byte* limit) noexcept {
  if constexpr (V::has_byte_masks) {
    return 64 - std::countl_zero(get_nonzero_bytes(V::load_first(source, count)));
  } else {
    if (limit - source < V::size) [[unlikely]] {
      while (count > 0 && source[count - 1] == byte{0}) --count;
      return count;
    }
    if constexpr (same<V, scalar>) {
      const u64 word = to_little_endian(load<u64>(source)) & ~u64{0} >> (64 - 8 * count);
      return (71 - std::countl_zero(word)) >> 3;
    } else {
      return 64 - std::countl_zero(get_nonzero_bytes(V::load(source)) & ((u64{1} << count) - 1));
    }
  }
}

/// Returns the length of one item of `run` without its trailing zero bytes.
template <class V>
TENSORSPAN_INLINE index_type get_trimmed_size(const byte* item, const fixed_run& run) noexcept {
  // Blocks are tried from the end. Within one, reading every vector costs less than the
  // mispredicted branch that would stop at the right one.
  constexpr index_type block_size = min_value(8 * V::size, 256);
  prefetch(item + run.item_size, run.prefetch_offset);
  index_type end = run.item_size;
  // Long padding is skipped with one test for each block.
  for (; end > block_size; end -= block_size) {
    V bits{};
    TENSORSPAN_UNROLL(8)
    for (index_type offset = -block_size; offset < 0; offset += V::size) {
      if (offset % cache_line_size == 0) prefetch(item + end + offset, run.prefetch_offset);
      bits |= V::load(item + end + offset);
    }
    if (test_any_bits(bits, bits)) break;
  }
  while (end > 0) {
    const index_type begin = (end - 1) & -block_size;
    index_type length = 0;
    for (index_type offset = begin; offset < end; offset += V::size) {
      if (offset % cache_line_size == 0) prefetch(item + offset, run.prefetch_offset);
      const index_type used =
          trim_vector<V>(item + offset, min_value<index_type>(end - offset, V::size), run.limit);
      length = max_value(length, (offset + used) & -index_type{used != 0});
    }
    if (begin == 0 || length != 0) return length;
    end = begin;
  }
  return 0;
}

/// Returns one element of the form bytes, utf32 or utf32_swapped, without its padding.
template <class V>
TENSORSPAN_INLINE string_element trim_item(const byte* item, const fixed_run& run,
                                           string_form form) noexcept {
  const auto size = static_cast<std::size_t>(get_trimmed_size<V>(item, run));
  return {item, form == string_form::bytes ? size : (size + 3) / 4, form};
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
