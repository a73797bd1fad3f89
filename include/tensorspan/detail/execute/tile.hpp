// Copies one tile, which fits the first-level cache. Compiled once, whatever the types.
//
// Each function returns false if cast::checked rejects a value.
#pragma once

#include "conversion.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

struct tile : cursor {
  extents size;
  extents remaining = {};  ///< See plane_job.
};

/// A plan's buffer holds a tile, and a cache line for a gather to overrun. Without a transform, a
/// burst follows. For non-temporal stores the buffer starts a page, so that the burst stays within
/// one: a store that spanned two would wait for the non-temporal ones.
inline constexpr ptrdiff_t burst_offset = max_tile_bytes + cache_line_size;
inline constexpr ptrdiff_t buffer_bytes = burst_offset + max_burst_bytes + cache_line_size;
inline constexpr ptrdiff_t transform_buffer_bytes = max_transform_tile_bytes + cache_line_size;

/// Converts the tile from `input`, where its elements are adjacent along the plan's axis `inner`.
/// The strides are those of the other axis.
TENSORSPAN_INLINE bool convert_tile(const execution_plan& plan, const tile& work, int inner,
                                    const byte* input, ptrdiff_t input_stride, byte* output,
                                    ptrdiff_t output_stride) noexcept {
  const conversion_plan& conversion = plan.conversion;
  // The kernels read the job in place: a copy of it would wait for earlier non-temporal stores.
  scaled_row_job job;
  job.source = input, job.source_stride = input_stride;
  job.destination = output, job.destination_stride = output_stride;
  job.count = inner == column_axis ? work.size.columns : work.size.rows;
  job.row_count = inner == column_axis ? work.size.rows : work.size.columns;
  if (conversion.has_transform)
    return plan.types.transform->convert(plan, inner, work.operand, job);
  if (input_stride == job.count * conversion.get_element_size() &&
      output_stride == job.count * conversion.destination_stride)
    job.count *= std::exchange(job.row_count, 1);
  return convert_rows(conversion, static_cast<row_job&&>(job));
}

/// The first step of convert_then_gather, whose columns are adjacent in `buffer`.
TENSORSPAN_NOINLINE inline bool convert_columns(const execution_plan& plan, const tile& work,
                                                byte* buffer) noexcept {
  return convert_tile(plan, work, row_axis, work.source, plan.columns().source_stride, buffer,
                      work.size.rows * plan.get_buffered_size());
}

/// Runs all but a final conversion, into rows `row_stride` bytes apart. For convert_then_gather,
/// `buffer` must hold the converted tile.
TENSORSPAN_INLINE bool assemble_tile(const execution_plan& plan, const tile& work, byte* output,
                                     ptrdiff_t row_stride, byte* buffer) noexcept {
  const auto [row_count, column_count] = work.size;
  const ptrdiff_t source_row_stride = plan.rows().source_stride;
  if (plan.steps == tile_steps::convert)
    return convert_tile(plan, work, column_axis, work.source, source_row_stride, output,
                        row_stride);
  const ptrdiff_t size = plan.get_buffered_size(), column_stride = plan.columns().source_stride;
  plane_job job{work.source,
                output,
                {row_count, source_row_stride, row_stride},
                {column_count, column_stride, size},
                size,
                work.remaining,
                &plan.pattern,
                &plan.group};
  bool is_valid = true;
  if (plan.steps == tile_steps::convert_then_gather) {
    is_valid = convert_columns(plan, work, buffer);
    job.source = buffer;
    job.rows.source_stride = size;
    job.columns.source_stride = row_count * size;
  }
  plan.gather(job);
  return is_valid;
}

/// Stores through the cache. `buffer` is needed if the plan has two steps.
TENSORSPAN_NOINLINE inline bool copy_tile(const execution_plan& plan, const tile& work,
                                          byte* buffer) noexcept {
  const ptrdiff_t row_stride = plan.rows().destination_stride;
  const bool converts_last = plan.steps == tile_steps::gather_then_convert;
  const ptrdiff_t buffer_stride = work.size.columns * plan.conversion.get_element_size();
  const bool is_valid = assemble_tile(plan, work, converts_last ? buffer : work.destination,
                                      converts_last ? buffer_stride : row_stride, buffer);
  return converts_last ? convert_tile(plan, work, column_axis, buffer, buffer_stride,
                                      work.destination, row_stride)
                       : is_valid;
}

/// Converts a gathered tile and stores it past the cache, a burst at a time: a few of the job's
/// rows, or part of its one row.
TENSORSPAN_NOINLINE inline bool convert_in_bursts(const execution_plan& plan,
                                                  const nontemporal_job& whole,
                                                  byte* buffer) noexcept {
  const int shift = std::countr_zero(static_cast<u32>(plan.columns().destination_stride));
  const ptrdiff_t own_size = whole.size - whole.overlap_size;
  const ptrdiff_t max_row_count = whole.row_count == 1 ? 1 : max_burst_bytes / whole.size;
  nontemporal_job burst = whole;
  burst.source = buffer;
  bool is_valid = true;
  for (ptrdiff_t row = 0; row < whole.row_count; row += max_row_count) {
    burst.row_count = min_value(max_row_count, whole.row_count - row);
    for (ptrdiff_t offset = 0; offset < own_size; offset += max_burst_bytes) {
      const ptrdiff_t size = min_value(max_burst_bytes, own_size - offset);
      burst.destination = whole.destination + row * whole.destination_stride + offset;
      burst.size = min_value(size + cache_line_size, whole.size - offset);
      burst.overlap_size = burst.size - size;
      burst.starts_on_line = whole.starts_on_line || offset != 0;
      const byte* const gathered = whole.source + ((row * whole.size + offset) >> shift) *
                                                      plan.conversion.get_element_size();
      is_valid &=
          convert_rows(plan.conversion, {gathered, buffer, burst.row_count * burst.size >> shift});
      plan.store_nontemporal(burst);
    }
  }
  return is_valid;
}

/// In each section, assembles the tile and its overlap in a buffer, and stores them past the cache.
/// `origin` is the tile's position in its section.
TENSORSPAN_INLINE bool copy_tile_nontemporal(const execution_plan& plan, tile work, extents origin,
                                             const axis& sections, byte* buffer) noexcept {
  const ptrdiff_t size = plan.columns().destination_stride,
                  row_stride = plan.rows().destination_stride;
  const extents overlap = plan.overlap;
  // If its rows are adjacent, the tile is one run of the destination, and overlaps the next rows.
  const bool is_run = row_stride == work.size.columns * size;
  const auto get_row_bytes = [&] {
    return is_run ? work.size.rows * row_stride : work.size.columns * size;
  };
  const ptrdiff_t own_size = get_row_bytes(), row_count = is_run ? 1 : work.size.rows;
  if (row_count > 1 || get_misalignment(work.destination + own_size) != 0) {
    const extents extra{is_run ? min_value(overlap.rows, work.remaining.rows) : 0,
                        min_value(overlap.columns, work.remaining.columns)};
    work.size = {work.size.rows + extra.rows, work.size.columns + extra.columns};
    work.remaining = {work.remaining.rows - extra.rows, work.remaining.columns - extra.columns};
  }
  nontemporal_job job{.source = buffer,
                      .destination = work.destination,
                      .size = get_row_bytes(),
                      .overlap_size = get_row_bytes() - own_size,
                      .row_count = row_count,
                      .destination_stride = row_stride,
                      .starts_on_line = (is_run ? overlap.rows * origin.rows
                                                : overlap.columns * origin.columns) != 0};
  const bool needs_buffer =
      plan.steps != tile_steps::convert || !plan.conversion.is_plain_copy() || work.size.rows > 1;
  const bool transforms_last =
      plan.steps == tile_steps::gather_then_convert && plan.conversion.has_transform;
  bool is_valid = true;
  for (ptrdiff_t i = 1;; ++i, work.advance(sections, 1), job.destination = work.destination) {
    const i64 address = i64{get_distance(nullptr, work.source)} + plan.prefetch.first_offset;
    prefetch_cursor progress{address, address + plan.prefetch.run_span, plan.prefetch.run_count};
    job.schedule = &plan.prefetch, job.cursor = &progress;
    byte* const second_half = buffer + plan.get_max_tile_bytes() / 2;
    const ptrdiff_t buffer_stride = work.size.columns * plan.get_buffered_size();
    if (needs_buffer)
      is_valid &= assemble_tile(plan, work, transforms_last ? second_half : buffer, buffer_stride,
                                second_half);
    else
      job.source = work.source;
    if (transforms_last)
      is_valid &= convert_tile(plan, work, column_axis, second_half, buffer_stride, buffer,
                               work.size.columns * size);
    if (plan.steps == tile_steps::gather_then_convert && !transforms_last)
      is_valid &= convert_in_bursts(plan, job, buffer + burst_offset);
    else
      plan.store_nontemporal(job);
    if (i == sections.extent) return is_valid;
  }
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
