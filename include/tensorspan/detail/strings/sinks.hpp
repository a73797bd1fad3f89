// Where string kernels write. Measuring is writing to a sink that stores nothing, so each kernel
// serves the size, the length-prefixed format and offsets.
#pragma once

#include "../layout.hpp"
#include "bytes.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// The sizes up to which appending without a branch beats memcpy on target V: where most strings
/// are short, and where many are longer.
template <class V>
inline constexpr int short_string_size = V::has_byte_masks ? 64
                                         : same<V, scalar> ? 0
                                                           : 16;
template <class V>
inline constexpr int medium_string_size = V::has_byte_masks ? 128 : 0;

/// A position in the caller's bytes. A sink adds `prefix_size`, the bytes that precede each string,
/// and `close(start)`, which ends the string that began at `start` and is false if it is too long.
template <bool Writes>
struct byte_sink {
  static constexpr bool writes = Writes;

  byte* data = nullptr;
  index_type capacity = 0;
  index_type used = 0;

  TENSORSPAN_INLINE bool has_capacity(index_type size) const noexcept {
    return !Writes || size <= capacity - used;
  }

  /// Reads exactly `size` bytes. Returns false if they do not fit. Sizes of up to ShortSize take
  /// one path: unlike memcpy, it does not branch on lengths that no predictor can learn.
  template <class V, int ShortSize = short_string_size<V>>
  TENSORSPAN_INLINE bool append(const void* source, index_type size) noexcept {
    if constexpr (Writes) {
      if (!has_capacity(size)) return false;
      if constexpr (V::has_byte_masks) {
        if (size <= ShortSize) {
          const auto count = min_value<index_type>(size, V::size);
          append_first(V::load_first(source, count), count);
          if constexpr (ShortSize > V::size)
            append_first(V::load_first(static_cast<const byte*>(source) + count, size - count),
                         size - count);
          return true;
        }
      } else if constexpr (ShortSize != 0) {
        if (size <= ShortSize && has_capacity(ShortSize / 4)) {
          copy_short<ShortSize / 4>(data + used, source, size);
          used += size;
          return true;
        }
      }
      if (size != 0) copy_bytes(data + used, source, static_cast<ptrdiff_t>(size));
    }
    used += size;
    return true;
  }

  /// Appends the bytes of `v` that `mask` selects. Without byte masks, see store_packed_lanes.
  template <class V>
  TENSORSPAN_INLINE bool append_selected(const V& v, u64 mask) noexcept {
    const index_type size = std::popcount(mask);
    if constexpr (Writes && V::has_byte_masks) {
      return has_capacity(size) && (append_first(compress_bytes(v, mask), size), true);
    } else {
      if constexpr (Writes) {
        if (!has_capacity(V::size)) [[unlikely]] {
          byte packed[V::size];
          store_packed_lanes(packed, v, mask);
          return append<scalar>(packed, size);
        }
        store_packed_lanes(data + used, v, mask);
      }
      used += size;
      return true;
    }
  }

 private:
  /// Appends the first `size` bytes of `v`, which must fit.
  template <class V>
  TENSORSPAN_INLINE void append_first(const V& v, index_type size) noexcept {
    if (has_capacity(V::size)) [[likely]] {
      prefetch(data + used, prefetch_distance);
      store_vector(data + used, v);
    } else {
      store_first(data + used, size, v);
    }
    used += size;
  }
};

/// Returns the base-2 logarithm of the bytes in one code unit, without a branch.
constexpr int get_unit_shift(string_form form) noexcept {
  return 0x221000 >> 4 * static_cast<int>(form) & 3;
}

/// Counts the bytes of the length-prefixed format.
struct size_sink : byte_sink<false> {
  static constexpr index_type prefix_size = length_prefix_size;

  index_type max_length = max_packed_length;
  std::span<const std::span<const byte>> destinations = {};  ///< No string may overlap these.
  bool has_overlap = false;

  TENSORSPAN_INLINE void check_overlap(std::span<const string_element> strings) noexcept {
    for (const std::span<const byte> range : destinations) {
      for (const string_element& text : strings)
        has_overlap |= overlaps(range.data(), range.size(), text.data,
                                text.size << (text.is_string() ? get_unit_shift(text.form) : 0));
    }
  }

  TENSORSPAN_INLINE bool close(index_type start) const noexcept {
    return used - start <= max_length;
  }
};

struct prefix_sink : byte_sink<true> {
  static constexpr index_type prefix_size = length_prefix_size;

  TENSORSPAN_INLINE bool close(index_type start) noexcept {
    store(data + start - prefix_size, to_little_endian(static_cast<u32>(used - start)));
    return used - start <= max_packed_length;
  }
};

template <class Offset>
struct offset_sink : byte_sink<true> {
  static constexpr index_type prefix_size = 0;

  Offset* next = nullptr;

  /// The capacity is one that Offset can count.
  TENSORSPAN_INLINE bool close(index_type /*start*/) noexcept {
    *next++ = static_cast<Offset>(used);
    return true;
  }
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
