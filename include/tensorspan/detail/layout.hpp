// Axes, their coalescing and byte ranges, for numbers, strings and adapters.
#pragma once

#include "../dtype.hpp"
#include "../shape.hpp"
#include "memory.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// An operand index is the scale's index, plus this times the offset's. So one stride serves both.
inline constexpr std::int64_t offset_operand_unit = std::int64_t{1} << 32;

constexpr std::int64_t get_scale_index(std::int64_t operand) noexcept {
  return static_cast<std::int32_t>(operand);
}

constexpr std::int64_t get_offset_index(std::int64_t operand) noexcept {
  return (operand - get_scale_index(operand)) >> 32;
}

/// One dimension of a copy. The strides of the source and the destination are in bytes.
struct axis {
  axis() = default;
  constexpr axis(ptrdiff_t count, ptrdiff_t source, ptrdiff_t destination,
                 std::int64_t operand = 0) noexcept
      : extent(count),
        source_stride(source),
        destination_stride(destination),
        operand_stride(operand) {}

  ptrdiff_t extent;
  ptrdiff_t source_stride;
  ptrdiff_t destination_stride;
  std::int64_t operand_stride;
};

/// A position in the source, the destination and the operands.
struct cursor {
  const byte* source;
  byte* destination;
  std::int64_t operand;

  TENSORSPAN_INLINE void advance(const axis& along, ptrdiff_t count) noexcept {
    source += count * along.source_stride, destination += count * along.destination_stride;
    operand += count * along.operand_stride;
  }
};

inline constexpr axis unit_axis{1, 0, 0};

/// Byte offsets [begin, end) from some origin.
struct byte_range {
  ptrdiff_t begin;
  ptrdiff_t end;

  /// Returns the range of `size` bytes at `data`.
  static byte_range at(const void* data, std::size_t size, const void* origin) noexcept {
    const ptrdiff_t offset = get_distance(origin, data);
    return {offset, static_cast<ptrdiff_t>(static_cast<std::size_t>(offset) + size)};
  }

  /// An empty range overlaps nothing.
  bool overlaps(byte_range other) const noexcept {
    return begin < other.end && other.begin < end && begin < end && other.begin < other.end;
  }
};

/// Whether `a_size` bytes at `a` and `b_size` bytes at `b` have a byte in common.
inline bool overlaps(const void* a, std::size_t a_size, const void* b,
                     std::size_t b_size) noexcept {
  return byte_range::at(a, a_size, a).overlaps(byte_range::at(b, b_size, a));
}

/// The elements of a copy, at least one, relative to a source and a destination pointer.
struct region {
  ptrdiff_t source_offset = 0;
  ptrdiff_t destination_offset = 0;
  std::int64_t operand_offset = 0;
  int rank = 0;
  /// Innermost first. The first two always exist, as unit axes if `rank` is lower.
  axis axes[max_rank + 1];

  region() noexcept { axes[0] = axes[1] = unit_axis; }

  /// Adds an outermost axis. Merges it with the one inside if the order of elements allows.
  void add_outer_axis(axis outer) noexcept {
    if (outer.extent == 1) return;
    axis& inner = axes[max_value(rank - 1, 0)];
    if (rank > 0 && outer.source_stride == inner.extent * inner.source_stride &&
        outer.destination_stride == inner.extent * inner.destination_stride &&
        outer.operand_stride == inner.extent * inner.operand_stride)
      inner.extent *= outer.extent;
    else
      axes[rank++] = outer;
  }

  void copy_offsets(const region& other) noexcept {
    source_offset = other.source_offset, destination_offset = other.destination_offset;
    operand_offset = other.operand_offset;
  }

  /// Keeps `count` indices of one axis, from `first`.
  void narrow(int index, ptrdiff_t first, ptrdiff_t count) noexcept {
    source_offset += first * axes[index].source_stride;
    destination_offset += first * axes[index].destination_stride;
    operand_offset += first * axes[index].operand_stride;
    axes[index].extent = count;
  }

  /// Visits one axis in the opposite order.
  void reverse(int index) noexcept {
    const axis forward = axes[index];
    narrow(index, forward.extent - 1, 1);
    axes[index] = {forward.extent, -forward.source_stride, -forward.destination_stride,
                   -forward.operand_stride};
  }

  /// Returns the source bytes from the lowest element to the highest.
  byte_range get_source_range(ptrdiff_t element_size) const noexcept {
    byte_range range{source_offset, source_offset + element_size};
    for (int i = 0; i < rank; ++i) {
      const ptrdiff_t distance = (axes[i].extent - 1) * axes[i].source_stride;
      (distance < 0 ? range.begin : range.end) += distance;
    }
    return range;
  }
};

/// Strided elements. The layout must be one that any_view accepts.
struct strided_elements {
  const void* data;
  dtype type;
  bool swapped;
  index_span shape;
  const index_type* byte_strides;
};

/// Fills the default-constructed `out` with the elements of `source`, paired in C order with
/// destination elements `destination_stride` bytes apart. Returns the number of elements. If that
/// is 0, `out` is not valid.
inline ptrdiff_t make_region(region& out, const strided_elements& source,
                             ptrdiff_t destination_stride) noexcept {
  ptrdiff_t count = 1;
  for (std::size_t i = source.shape.size(); i-- > 0 && count != 0;) {
    const auto extent = static_cast<ptrdiff_t>(source.shape[i]);
    out.add_outer_axis(
        {extent, static_cast<ptrdiff_t>(source.byte_strides[i]), count * destination_stride});
    count *= extent;
  }
  return count;
}

/// Returns `elements` with positive strides in one operand, the smallest innermost, and without the
/// axes along which neither that nor a scale or offset varies.
TENSORSPAN_NOINLINE inline region sort_axes(region elements, ptrdiff_t axis::* stride) noexcept {
  const int rank = elements.rank;
  elements.rank = 0;
  for (int i = 0; i < rank; ++i) {
    if (elements.axes[i].*stride < 0) elements.reverse(i);
    const axis next = elements.axes[i];
    elements.axes[i] = unit_axis;
    if (next.*stride == 0 && next.operand_stride == 0) continue;
    int index = elements.rank++;
    for (; index > 0 && elements.axes[index - 1].*stride > next.*stride; --index)
      elements.axes[index] = elements.axes[index - 1];
    elements.axes[index] = next;
  }
  return elements;
}

/// Whether a source element has a byte in `range`.
TENSORSPAN_COLD inline bool has_element_in(region elements, ptrdiff_t element_size,
                                           byte_range range) noexcept {
  const byte_range source = elements.get_source_range(element_size);
  if (!source.overlaps(range)) return false;
  if (source.begin >= range.begin || source.end <= range.end || elements.rank == 0) return true;
  // The source surrounds the range, which may still be in a gap between its elements.
  const axis outer = elements.axes[--elements.rank];
  for (ptrdiff_t i = 0; i < (outer.source_stride == 0 ? 1 : outer.extent); ++i) {
    if (has_element_in(elements, element_size, range)) return true;
    elements.source_offset += outer.source_stride;
  }
  return false;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
