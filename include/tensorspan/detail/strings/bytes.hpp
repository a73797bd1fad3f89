// Byte masks and short copies for the string kernels.
#pragma once

#include "../simd/dispatch.hpp"
#include "element.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// How many elements are fetched before they are written.
inline constexpr index_type string_batch_size = 64;

/// Hardware prefetching falls behind loops whose every step has a long latency.
inline constexpr index_type prefetch_distance = 2048;

/// Converts between native and little-endian order.
template <class Word>
TENSORSPAN_INLINE Word to_little_endian(Word word) noexcept {
  return std::endian::native == std::endian::little ? word : swap_bytes(word);
}

/// Returns a mask of the lowest `count` bits. Requires `0 <= count <= 64`.
TENSORSPAN_INLINE u64 get_low_bits(index_type count) noexcept {
  return (u64{count < 64} << (count & 63)) - 1;
}

/// Copies `size` bytes, at most 4 * Part, with no branch on `size`. Reads no other bytes, but may
/// write to any of the first Part.
template <index_type Part>
TENSORSPAN_INLINE void copy_short(byte* destination, const void* source, index_type size) noexcept {
  static constexpr byte filler[Part] = {};
  const index_type is_long_enough = ~((size - Part) >> 63);  // all ones, or 0 to copy the filler
  const auto fallback = reinterpret_cast<index_type>(filler);
  const auto* const input = reinterpret_cast<const byte*>(
      fallback ^ ((fallback ^ reinterpret_cast<index_type>(source)) & is_long_enough));
  const index_type last = (size - Part) & is_long_enough;
  std::memcpy(destination, input, Part);
  std::memcpy(destination + min_value(last, Part), input + min_value(last, Part), Part);
  std::memcpy(destination + min_value(last, 2 * Part), input + min_value(last, 2 * Part), Part);
  std::memcpy(destination + last, input + last, Part);
  if constexpr (Part > 1) copy_short<Part / 4>(destination, source, size);
}

/// For each choice of 1 to 4 bytes from each of four 32-bit lanes, the shuffle that joins them.
struct lane_packing_table {
  alignas(16) u8 indices[256][16] = {};

  constexpr lane_packing_table() noexcept {
    for (int key = 0; key < 256; ++key) {
      for (int input = 0, output = 0; input < 16; ++input) {
        if (input % 4 <= (key >> input / 4 * 2 & 3))
          indices[key][output++] = static_cast<u8>(input);
      }
    }
  }
};

/// Stores the bytes that `mask` selects side by side. They must be the first 1 to 4 of each 32-bit
/// lane, up to the last lane that has any. May write to any of the first V::size bytes.
template <class V>
TENSORSPAN_INLINE void store_packed_lanes(byte* destination, const V& v, u64 mask) noexcept {
  static constexpr lane_packing_table table;
  u64 keys = (mask >> 1 & 0x11111111) + (mask >> 2 & 0x11111111) + (mask >> 3 & 0x11111111);
  keys = (keys | keys >> 2) & 0x0f0f0f0f;
  keys |= keys >> 4;
  const u8* const first = table.indices[keys & 0xff];
  const V indices = V::load_spans(reinterpret_cast<const byte*>(first),
                                  get_distance(first, table.indices[keys >> 16 & 0xff]));
  store_spans(destination, std::popcount(mask & 0xffff), shuffle_bytes(v, indices));
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
