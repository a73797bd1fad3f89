// Chooses the size and order of a plane's tiles, to suit the first-level cache or main memory.
#pragma once

#include "grouping.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Whether neighbouring rows share cache lines in the source.
inline bool has_interleaved_rows(const axis& rows, const axis& columns) noexcept {
  return rows.source_stride != 0 &&
         abs_value(rows.source_stride) < abs_value(columns.source_stride);
}

/// Returns the size of near-equal parts of at most `limit`, so that the last is not tiny.
inline ptrdiff_t divide_evenly(ptrdiff_t extent, ptrdiff_t limit) noexcept {
  if (extent <= limit) return extent;
  if (limit > 16) limit &= -16;  // whole blocks, and often whole cache lines
  const ptrdiff_t part_count = (extent + limit - 1) / limit;
  return min_value(limit, ((extent + part_count - 1) / part_count + 15) & -16);
}

/// Sets tiles of at most `capacity` elements. Up to `max_row_count` interleaved rows go together,
/// so that each cache line is read once.
TENSORSPAN_NOINLINE inline void fit_tile(execution_plan& plan, ptrdiff_t capacity,
                                         ptrdiff_t max_row_count) noexcept {
  const axis rows = plan.rows(), columns = plan.columns();
  ptrdiff_t max_column_count = capacity;
  if (has_interleaved_rows(rows, columns) && plan.channel_axis != column_axis)
    max_column_count = max_value(capacity / min_value(rows.extent, max_row_count),
                                 min_value(capacity, min_long_extent));
  if (plan.store_nontemporal != nullptr)
    max_column_count = min_value(max_column_count, max_burst_bytes / columns.destination_stride);
  plan.tile_size.columns = divide_evenly(columns.extent, max_column_count);
  plan.tile_size.rows = divide_evenly(rows.extent, capacity / plan.tile_size.columns);
}

/// For stores through the cache.
inline void plan_cached_tiles(execution_plan& plan, ptrdiff_t tile_bytes) noexcept {
  const axis rows = plan.rows(), columns = plan.columns();
  plan.tile_size = {rows.extent, columns.extent};
  plan.is_tiled = rows.extent * columns.extent * plan.get_buffered_size() > tile_bytes &&
                  (plan.has_two_steps() || has_interleaved_rows(rows, columns));
  if (!plan.is_tiled) return;
  // A conversion is fastest on long runs of the source.
  plan.is_column_major = plan.steps == tile_steps::convert_then_gather;
  const ptrdiff_t capacity = tile_bytes / plan.get_buffered_size();
  const auto min_column_count =
      max_value<ptrdiff_t>(cache_line_size / columns.destination_stride, 32);
  // Without a transposition, each row reads a line of every column again, so those should be few.
  const bool has_few_columns = plan.is_column_major || plan.strategy == copy_strategy::elements;
  fit_tile(plan, capacity,
           has_few_columns ? max_value<ptrdiff_t>(capacity / min_column_count, 1) : 64);
}

/// For a destination that can be written from front to back. Main memory is fastest when reads and
/// writes alternate closely, so a tile is about a kilobyte: a few whole rows, or part of one.
inline void plan_sequential_tiles(execution_plan& plan, bool takes_whole_rows) noexcept {
  const axis rows = plan.rows(), columns = plan.columns();
  const ptrdiff_t size = columns.destination_stride, row_bytes = columns.extent * size;
  ptrdiff_t step = columns.source_stride;  // about the bytes read for each element, with gaps
  if (plan.channel_axis == column_axis) step = rows.source_stride / columns.extent;
  step = max_value(abs_value(step), plan.conversion.get_element_size());
  // A gather takes longer to start. A broadcast reads little, so its tiles can be long.
  const ptrdiff_t read_bytes = plan.steps == tile_steps::convert ? 1024 : 1536;
  auto count = max_value<ptrdiff_t>(min_value(read_bytes / step, max_burst_bytes / size) & -64, 64);
  if (columns.source_stride == 0 || (rows.source_stride == 0 && rows.extent >= 256))
    count = (plan.conversion.has_transform ? max_burst_bytes : 3 * max_burst_bytes) /
            max_value(size, plan.conversion.get_element_size());
  if (plan.steps == tile_steps::convert_then_gather)  // it reads each column separately
    count = max_burst_bytes / 2 / size;
  // A transform takes longer to start, and should not repeat a long row as its overlap.
  if (plan.conversion.has_transform && plan.steps == tile_steps::convert) {
    takes_whole_rows &= row_bytes < max_burst_bytes / 2;
    count = min_value(2 * count, 2 * max_burst_bytes / size);
  }
  if (takes_whole_rows) {
    // The overlap is converted twice, so it should be a small part of a tile.
    const ptrdiff_t min_row_count =
        plan.conversion.has_transform || row_bytes % cache_line_size == 0 ? 1 : 6;
    plan.tile_size = {max_value(count / columns.extent, min_row_count), columns.extent};
    plan.overlap.rows = (cache_line_size + row_bytes - 1) / row_bytes;
  } else {
    plan.tile_size = {1, count};
    plan.overlap.columns = cache_line_size / size;
  }
  // A few long rows would not divide evenly.
  const bool splits_rows = rows.extent < 256 && row_bytes >= section_count * min_section_bytes;
  if (!has_interleaved_rows(rows, columns))
    plan.section_axis = splits_rows ? column_axis : row_axis;
}

/// For rows that cannot be produced one after the other, such as a transposition's.
inline void plan_rectangular_tiles(execution_plan& plan, ptrdiff_t tile_bytes) noexcept {
  const axis rows = plan.rows(), columns = plan.columns();
  const ptrdiff_t size = plan.conversion.get_element_size();
  const bool is_skewed = rows.destination_stride % cache_line_size != 0;
  if (plan.strategy == copy_strategy::transpose) {
    // A tile that converts first, or has a transform, has both of its steps in one buffer.
    const bool converts_first = plan.steps == tile_steps::convert_then_gather;
    const ptrdiff_t capacity = plan.conversion.has_transform
                                   ? tile_bytes / 2 / max_value(size, columns.destination_stride)
                                   : tile_bytes / plan.get_buffered_size();
    // Skewed rows overlap, so they should be long. Otherwise, read few runs of the source.
    ptrdiff_t max_row_count = size >= 4 && !converts_first ? 16 : 32;
    if (!is_skewed) max_row_count = capacity / max_value<ptrdiff_t>(256 / size, 64);
    fit_tile(plan, converts_first ? capacity / 2 : capacity, max_row_count);
    plan.is_column_major = true;  // reading is what takes the time
  } else {
    const ptrdiff_t output_bytes = min_value(tile_bytes / 2, max_tile_bytes / 4);
    fit_tile(plan, output_bytes / max_value(2 * size, columns.destination_stride), 16);
  }
  const ptrdiff_t line = cache_line_size / columns.destination_stride;
  extents& tile = plan.tile_size;
  if (is_skewed && tile.rows > 1 && tile.columns < columns.extent && tile.columns >= 3 * line) {
    plan.overlap.columns = line;
    tile.columns -= line;
  }
}

inline prefetch_schedule plan_prefetch(const execution_plan& plan) noexcept {
  const extents tile = plan.tile_size;
  const axis rows{tile.rows, plan.rows().source_stride, 0};
  const axis columns{tile.columns + (tile.rows > 1 ? plan.overlap.columns : 0),
                     plan.columns().source_stride, plan.columns().destination_stride};
  const bool next_is_below = plan.is_column_major || tile.columns >= plan.columns().extent;
  const ptrdiff_t distance =
      next_is_below ? tile.rows * rows.source_stride : tile.columns * columns.source_stride;

  const bool by_columns = has_interleaved_rows(rows, columns);
  axis runs = by_columns ? columns : rows, run = by_columns ? rows : columns;
  if (runs.extent > 1 && runs.source_stride != 0 &&
      abs_value(runs.source_stride) <= 2 * cache_line_size)
    run = runs, runs.extent = 1;
  if (distance == 0 || abs_value(run.source_stride) > 2 * cache_line_size) return {};
  // A run's first line was the last of the previous tile. Requests against its direction are slow.
  const ptrdiff_t line = run.source_stride < 0 ? -cache_line_size : cache_line_size;
  // A pair is two lines of one run, unless each run has only one.
  const bool pairs_runs =
      runs.extent > 1 && abs_value(run.extent * run.source_stride) <= cache_line_size;
  const ptrdiff_t line_stride = pairs_runs ? line : 2 * line;
  const ptrdiff_t run_length =
      (run.extent * run.source_stride + line_stride - line / cache_line_size) / line_stride;
  const ptrdiff_t run_count = pairs_runs ? (runs.extent + 1) / 2 : runs.extent;
  return {.first_offset = distance + line - line / cache_line_size,
          .pair_offset = pairs_runs ? runs.source_stride : line,
          .line_stride = line_stride,
          .run_span = run_length * line_stride,
          .run_stride = (pairs_runs ? 2 : 1) * runs.source_stride,
          .run_count = run_count,
          .rate = run_count * run_length * prefetch_schedule::rate_unit *
                  prefetch_schedule::bytes_per_step /
                  (rows.extent * columns.extent * columns.destination_stride)};
}

/// For non-temporal stores. Such a copy is large, so its planning need not be fast.
TENSORSPAN_COLD inline void plan_nontemporal_tiles(execution_plan& plan,
                                                   ptrdiff_t tile_bytes) noexcept {
  const axis rows = plan.rows(), columns = plan.columns();
  const ptrdiff_t row_bytes = columns.extent * columns.destination_stride;
  const ptrdiff_t max_row_bytes =
      max_value(row_bytes, columns.extent * plan.conversion.get_element_size());
  const bool has_adjacent_rows = rows.destination_stride == row_bytes;
  plan.is_tiled = true, plan.is_column_major = false;
  plan.overlap = {}, plan.section_axis = no_axis;
  const bool has_long_runs = has_adjacent_rows || row_bytes >= max_burst_bytes;
  if (plan.channel_axis == column_axis ? has_adjacent_rows
                                       : has_long_runs && !has_interleaved_rows(rows, columns))
    plan_sequential_tiles(plan, has_adjacent_rows && max_row_bytes <= max_burst_bytes);
  else
    plan_rectangular_tiles(plan, tile_bytes);
  plan.prefetch = plan_prefetch(plan);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
