// Indexed access, as dictionaries and sparse tensors need it: a batch of indices at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "execute/writer.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

inline constexpr index_type index_batch_size = writer::max_scatter_count;

/// Holds a batch of elements of any type.
using gather_buffer = std::byte[index_batch_size * 32];

/// Returns as much of `storage` as the next batch of `remaining` indices takes.
inline std::span<index_type> get_batch(index_type (&storage)[index_batch_size],
                                       index_type remaining) noexcept {
  return {storage, static_cast<std::size_t>(min_value(remaining, index_batch_size))};
}

/// Fills `out` from integers that are `stride` bytes apart. One above INT64_MAX becomes negative.
TENSORSPAN_NOINLINE inline void load_indices(const std::byte* data, dtype type, index_type stride,
                                             std::span<index_type> out) noexcept {
  const auto load_as = [&]<class Integer>(Integer /*tag*/) {
    for (std::size_t i = 0; i < out.size(); ++i)  // NOLINTNEXTLINE(bugprone-signed-char-misuse)
      out[i] = load<Integer>(data + static_cast<index_type>(i) * stride);
  };
  switch (type) {
    case dtype::int8: return load_as(std::int8_t{});
    case dtype::int16: return load_as(std::int16_t{});
    case dtype::int32: return load_as(std::int32_t{});
    case dtype::uint8: return load_as(std::uint8_t{});
    case dtype::uint16: return load_as(std::uint16_t{});
    case dtype::uint32: return load_as(std::uint32_t{});
    default: return load_as(std::int64_t{});
  }
}

/// Whether load_indices can read `view`.
inline bool is_index_vector(const strided_elements& view) noexcept {
  return view.shape.size() == 1 && is_index_type(view.type) && !view.swapped;
}

/// Fills `out` from element `first` on. Requires is_index_vector(vector).
inline void load_indices(const strided_elements& vector, index_type first,
                         std::span<index_type> out) noexcept {
  const index_type stride = vector.byte_strides[0];
  load_indices(static_cast<const std::byte*>(vector.data) + first * stride, vector.type, stride,
               out);
}

/// Returns how many leading indices are in [0, limit).
inline std::size_t count_valid_indices(index_span indices, index_type limit) noexcept {
  std::size_t count = 0;
  while (count < indices.size() &&
         static_cast<std::uint64_t>(indices[count]) < static_cast<std::uint64_t>(limit))
    ++count;
  return count;
}

/// Sets element i of `out` to the `element_size` bytes at `data + indices[i] * stride`.
TENSORSPAN_NOINLINE inline void gather_elements(const void* data, index_type stride,
                                                index_type element_size, index_span indices,
                                                gather_buffer& out) noexcept {
  with_element_size(element_size, [&](auto size) {
    for (std::size_t i = 0; i < indices.size(); ++i)
      std::memcpy(out + i * size, static_cast<const std::byte*>(data) + indices[i] * stride, size);
  });
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
