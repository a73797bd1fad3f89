// Finds the missing elements in a bitmap or an array of flags.
#pragma once

#include <bit>

#include "../execute/extension.hpp"
#include "../simd/dispatch.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// The missing elements of one batch, by their offsets from its start.
class missing_offsets {
  static constexpr index_type word_size = 56;  // 8 bytes hold this many bits from any first bit

 public:
  static constexpr index_type batch_size = 16 * word_size;

  /// Reads `count` elements from `first`, at most batch_size.
  missing_offsets(const missing_mask& mask, index_type first, index_type count) noexcept {
    // A table reads each bitmap in runs too short for the CPU's own prefetching.
    for (ptrdiff_t offset = 256; mask.is_bitmap && offset < 448; offset += cache_line_size)
      prefetch<2>(mask.data, static_cast<ptrdiff_t>((mask.first + first) / 8) + offset);
    std::size_t size = 0;
    for (index_type start = 0; start < count; start += word_size) {
      u64 bits = read_bits(mask, mask.first + first + start, count - start);
      // A branch for each bit would be mispredicted in each word, so four are taken at once.
      const auto take_bit = [&]() TENSORSPAN_INLINE_LAMBDA {
        offsets_[size] = static_cast<u16>(start + std::countr_zero(bits | u64{1} << word_size));
        size += bits != 0 ? 1 : 0;
        bits &= bits - 1;
      };
      do take_bit(), take_bit(), take_bit(), take_bit();
      while (bits != 0);
    }
    size_ = size;
  }

  std::span<const u16> get() const noexcept { return {offsets_, size_}; }

 private:
  /// Returns a word with a 1 for each missing element from `first`, of which `available` exist.
  static u64 read_bits(const missing_mask& mask, index_type first, index_type available) noexcept {
    constexpr bool is_little_endian = std::endian::native == std::endian::little;
    const index_type count = min_value(available, word_size);
    u64 bits = 0;
    if (mask.is_bitmap) {
      if (is_little_endian && available >= 64) {
        bits = load<u64>(mask.data + first / 8);
      } else {
        for (index_type i = (first + count + 7) / 8; i-- > first / 8;)
          bits = bits << 8 | static_cast<u8>(mask.data[i]);
      }
      return ~bits >> first % 8 & ((u64{1} << count) - 1);
    }
    index_type i = 0;
    for (; i + 8 <= count && is_little_endian; i += 8) {
      constexpr u64 low_bits = 0x7f7f7f7f7f7f7f7f;
      const auto word = load<u64>(mask.data + first + i);
      const u64 top_bits = (word | ((word & low_bits) + low_bits)) & ~low_bits;
      bits |= top_bits * 0x0002040810204081 >> 56 << i;
    }
    for (; i < count; ++i) bits |= u64{mask.data[first + i] != byte{}} << i;
    return bits;
  }

  u16 offsets_[batch_size + 1];
  std::size_t size_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
