// The executor: runs a plan, plane by plane and tile by tile.
//
// Each function returns false if cast::checked rejects a value. Every element is written even then.
#pragma once

#include "../simd/float_mode.hpp"
#include "tile.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Returns how many of `count` elements are past their last cache line boundary, or 0 if they span
/// less than a line.
inline ptrdiff_t count_past_line(const byte* start, ptrdiff_t count, ptrdiff_t stride) noexcept {
  const ptrdiff_t excess = get_misalignment(start + count * stride);
  return excess == 0 || count * stride < cache_line_size ? 0 : excess / stride;
}

/// Returns the tile at `origin`. Where all of its rows, or all of its columns, can end on cache
/// lines, they do. Tiles stay equally high along a row of tiles, and equally wide down a column.
TENSORSPAN_INLINE tile cut_tile(const execution_plan& plan, tile work, extents origin) noexcept {
  const axis rows = plan.rows(), columns = plan.columns();
  work.advance(rows, origin.rows);
  work.advance(columns, origin.columns);
  const extents left{work.size.rows - origin.rows, work.size.columns - origin.columns};
  const extents limit = plan.tile_size;
  extents size{min_value(limit.rows, left.rows), min_value(limit.columns, left.columns)};
  const bool are_rows_aligned = limit.rows == 1 || rows.destination_stride % cache_line_size == 0;
  if (size.columns < left.columns && are_rows_aligned)
    size.columns -= count_past_line(work.destination, size.columns, columns.destination_stride);
  if (plan.strategy == copy_strategy::transpose && size.rows < left.rows &&
      columns.source_stride % cache_line_size == 0)
    size.rows -= count_past_line(work.source, size.rows, rows.source_stride);
  return {cursor(work), size, {left.rows - size.rows, left.columns - size.columns}};
}

/// Copies `sections.extent` planes like `plane`, one tile of each in turn. Only a plan that stores
/// past the cache has more than one.
TENSORSPAN_NOINLINE inline bool copy_tiles(const execution_plan& plan, const tile& plane,
                                           axis sections, byte* buffer) noexcept {
  bool is_valid = true;
  for (extents origin{};;) {
    const tile work = cut_tile(plan, plane, origin);
    is_valid &= plan.store_nontemporal != nullptr
                    ? copy_tile_nontemporal(plan, work, origin, sections, buffer)
                    : copy_tile(plan, work, buffer);
    if (work.remaining.rows == 0 && work.remaining.columns == 0) return is_valid;
    if (plan.is_column_major ? work.remaining.rows != 0 : work.remaining.columns == 0)
      origin = {origin.rows + work.size.rows, plan.is_column_major ? origin.columns : 0};
    else
      origin = {plan.is_column_major ? 0 : origin.rows, origin.columns + work.size.columns};
  }
}

/// Copies the sections of a plane, and then the indices that they leave.
TENSORSPAN_NOINLINE inline bool copy_sections(const execution_plan& plan, tile plane,
                                              byte* buffer) noexcept {
  const axis along = plan.elements.axes[plan.section_axis];
  // Sections are whole cache lines apart. At a power of two they would compete for the same memory
  // banks, so each takes an odd number of units, a little under its share.
  const auto stride_bits = static_cast<u32>(along.destination_stride | cache_line_size);
  const ptrdiff_t unit = cache_line_size >> std::countr_zero(stride_bits);
  const ptrdiff_t share = along.extent / section_count - along.extent / 509;
  const ptrdiff_t length = ((share / unit - 1) | 1) * unit;
  if (length * abs_value(along.destination_stride) < min_section_bytes)
    return copy_tiles(plan, plane, unit_axis, buffer);
  ptrdiff_t& extent = plan.section_axis == row_axis ? plane.size.rows : plane.size.columns;
  extent = length;
  const axis sections{section_count, length * along.source_stride,
                      length * along.destination_stride, length * along.operand_stride};
  const bool is_valid = copy_tiles(plan, plane, sections, buffer);
  extent = along.extent - section_count * length;
  if (extent == 0) return is_valid;
  plane.advance(sections, section_count);
  return copy_tiles(plan, plane, unit_axis, buffer) && is_valid;
}

/// Loops over the axes around the plane. `buffer` is null if the plan needs none.
TENSORSPAN_NOINLINE inline bool copy_planes(const execution_plan& plan, const byte* source,
                                            byte* destination, byte* buffer) noexcept {
  const region& elements = plan.elements;
  const extents size{plan.rows().extent, plan.columns().extent};
  tile plane{{source + elements.source_offset, destination + elements.destination_offset,
              elements.operand_offset},
             size};
  ptrdiff_t indices[max_rank + 1];
  for (int i = 2; i < plan.loop_rank; ++i) indices[i] = 0;
  for (bool is_valid = true;;) {
    if (!plan.is_tiled)
      is_valid &= copy_tile(plan, plane, buffer);
    else if (plan.store_nontemporal != nullptr && plan.section_axis != no_axis)
      is_valid &= copy_sections(plan, plane, buffer);
    else
      is_valid &= copy_tiles(plan, plane, unit_axis, buffer);

    int i = 2;
    for (; i < plan.loop_rank && indices[i] == elements.axes[i].extent - 1; ++i)
      plane.advance(elements.axes[i], -std::exchange(indices[i], 0));
    if (i >= plan.loop_rank) return is_valid;
    ++indices[i];
    plane.advance(elements.axes[i], 1);
  }
}

/// Out of line, so that a plan without a buffer takes little stack.
template <ptrdiff_t Size, std::size_t Alignment>
TENSORSPAN_NOINLINE bool copy_planes_buffered(const execution_plan& plan, const byte* source,
                                              byte* destination) noexcept {
  alignas(Alignment) byte buffer[Size];
  return copy_planes(plan, source, destination, buffer);
}

template <ptrdiff_t Size>
bool copy_planes_with(const execution_plan& plan, const byte* source, byte* destination) noexcept {
  return plan.store_nontemporal
             ? copy_planes_buffered<Size, page_size>(plan, source, destination)
             : copy_planes_buffered<Size, cache_line_size>(plan, source, destination);
}

/// The thread must be in default_float_mode. If the plan stores past the cache, the caller ends
/// with fence_nontemporal_stores.
inline bool execute_plan(const execution_plan& plan, const byte* source,
                         byte* destination) noexcept {
  if (!plan.is_tiled && !plan.has_two_steps()) return copy_planes(plan, source, destination, {});
  if (plan.store_nontemporal == nullptr &&
      plan.tile_size.rows * plan.tile_size.columns * plan.get_buffered_size() <= small_tile_bytes)
    return copy_planes_buffered<small_tile_bytes + cache_line_size, cache_line_size>(plan, source,
                                                                                     destination);
  if (plan.conversion.has_transform)
    return copy_planes_with<transform_buffer_bytes>(plan, source, destination);
  return copy_planes_with<buffer_bytes>(plan, source, destination);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
