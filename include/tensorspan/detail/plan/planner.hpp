// The planner: from a region, its dtypes and the CPU to a plan.
#pragma once

#include "conversion.hpp"
#include "gather.hpp"
#include "tiling.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Whether to write `size` adjacent bytes past the cache. If the `footprint` of a copy overflows
/// the last level, the destination will not stay there, so reading it in first is wasted.
inline bool should_bypass_cache(ptrdiff_t size, ptrdiff_t footprint, const cpu_info& cpu) noexcept {
  return baseline_target::has_nontemporal_stores && size >= max_burst_bytes / 2 &&
         footprint >= cpu.last_level_size / 4 * 3;
}

/// Returns about how much of the last-level cache the source of a copy takes.
TENSORSPAN_COLD inline ptrdiff_t estimate_source_footprint(const region& elements,
                                                           const cpu_info& cpu) noexcept {
  const axis outermost = elements.axes[max_value(elements.rank - 1, 0)];
  const ptrdiff_t destination_bytes = outermost.extent * outermost.destination_stride;
  const byte_range range = elements.get_source_range(1);
  // Wide gaps are not read. Distant lines, as a transposition reads, use a cache half as well.
  const bool has_channels = elements.rank > 2 && elements.axes[0].extent <= 4;
  const axis line = elements.axes[has_channels ? 1 : 0];
  const bool is_scattered =
      elements.rank > 1 && line.extent > 4 && abs_value(line.source_stride) > 256;
  return min_value(range.end - range.begin, 8 * min_value(destination_bytes, cpu.last_level_size)) +
         (is_scattered ? cpu.last_level_size / 8 * 3 : 0);
}

/// Whether the conversion should read rows in place. Short rows are gathered first, since a kernel
/// is fastest on whole vectors.
inline bool can_convert_in_place(const execution_plan& plan) noexcept {
  const axis columns = plan.columns();
  if (columns.source_stride != plan.conversion.get_element_size()) return false;
  // Rows that only an operand keeps apart are converted as one.
  if (plan.elements.rank < 2 ||
      (plan.conversion.has_transform &&
       plan.rows().source_stride == columns.extent * columns.source_stride))
    return true;
  if (plan.conversion.is_plain_copy())
    return columns.extent * columns.source_stride >= cache_line_size;
  return columns.extent >= (columns.source_stride >= 4 ? 32 : 64);
}

/// Whether a gather gains from non-temporal stores, whose bursts interrupt its reading. It does not
/// if it narrows into a destination that could stay cached, or if its source is mostly gaps.
inline bool can_gather_past_cache(const execution_plan& plan, ptrdiff_t total_bytes,
                                  const cpu_info& cpu) noexcept {
  const axis columns = plan.columns();
  const axis densest = has_interleaved_rows(plan.rows(), columns) ? plan.rows() : columns;
  const bool has_wide_gaps =
      densest.extent >= min_long_extent &&
      abs_value(densest.source_stride) >
          max_value(2 * columns.destination_stride, plan.conversion.get_element_size());
  return !has_wide_gaps && (!plan.conversion.narrows() || total_bytes > cpu.last_level_size / 3);
}

inline tile_steps choose_steps(const execution_plan& plan) noexcept {
  const conversion_plan& conversion = plan.conversion;
  // A kernel that takes whole rows writes them with no gaps.
  const bool can_gather_in_place =
      plan.channel_axis != column_axis || plan.store_nontemporal != nullptr ||
      plan.rows().destination_stride == plan.columns().extent * plan.columns().destination_stride;
  // Narrow elements are transposed into many rows at once, which must not share their cache sets.
  const ptrdiff_t size = conversion.get_element_size();
  const bool has_set_conflicts = plan.strategy == copy_strategy::transpose && size <= 2 &&
                                 plan.store_nontemporal == nullptr && plan.rows().extent >= 32 &&
                                 (plan.rows().destination_stride & (1024 * size - 1)) == 0;
  if (conversion.is_plain_copy() && can_gather_in_place && !has_set_conflicts)
    return tile_steps::gather;
  // Narrow elements are quicker to transpose.
  const bool transposes = plan.strategy == copy_strategy::transpose ||
                          (plan.strategy == copy_strategy::interleave && can_gather_in_place);
  if (transposes && conversion.narrows() && plan.rows().extent >= 32 && !plan.has_groups())
    return tile_steps::convert_then_gather;
  return tile_steps::gather_then_convert;
}

/// Completes a plan whose `elements` and `types` are set. The elements may be one piece of a
/// destination of `total_bytes`. If that is 0, the destination stays in the cache.
TENSORSPAN_NOINLINE inline void plan_copy(execution_plan& plan, ptrdiff_t total_bytes,
                                          const cpu_info& cpu) noexcept {
  region& elements = plan.elements;
  const auto source_size = static_cast<ptrdiff_t>(size_of(plan.types.source));
  const auto destination_size = static_cast<ptrdiff_t>(size_of(plan.types.destination));
  if (elements.rank == 0) elements.axes[column_axis] = {1, source_size, destination_size};
  plan_conversion(plan.conversion, plan.types, plan.columns().destination_stride, cpu.level);
  const bool is_contiguous = can_convert_in_place(plan);

  // The footprint is at most 9 times the destination, plus 3/8 of the cache.
  const bool may_bypass_cache =
      total_bytes > cpu.last_level_size / 32 && !plan.conversion.is_scattered;
  const ptrdiff_t footprint =
      may_bypass_cache ? total_bytes + estimate_source_footprint(elements, cpu) : 0;
  plan.loop_rank = elements.rank;
  if (!is_contiguous && elements.rank > 1 && plan.types.kernels.arrange_axes != nullptr)
    plan.types.kernels.arrange_axes(plan);
  const ptrdiff_t element_size = plan.columns().destination_stride;
  const ptrdiff_t row_bytes = plan.columns().extent * element_size;
  // Between gaps, short rows would be mostly partial cache lines. Tiles end on whole elements.
  const bool has_whole_lines =
      (row_bytes >= 4 * cache_line_size || plan.rows().destination_stride == row_bytes) &&
      (element_size & (element_size - 1)) == 0 &&
      (!plan.has_groups() || max_value(element_size, plan.conversion.get_element_size()) <= 16);
  const bool bypasses_cache = may_bypass_cache && has_whole_lines &&
                              (is_contiguous || can_gather_past_cache(plan, total_bytes, cpu)) &&
                              should_bypass_cache(plan.rows().extent * row_bytes, footprint, cpu);
  plan.store_nontemporal = bypasses_cache ? dispatch<store_rows_nontemporal>(cpu.level) : nullptr;

  plan.strategy = copy_strategy::contiguous, plan.channel_axis = no_axis;
  if (!is_contiguous) plan_gather(plan);
  plan.steps = is_contiguous ? tile_steps::convert : choose_steps(plan);

  const ptrdiff_t tile_bytes = min_value(cpu.l1_size / 2, plan.get_max_tile_bytes());
  if (plan.store_nontemporal != nullptr)
    plan_nontemporal_tiles(plan, tile_bytes);
  else
    plan_cached_tiles(plan, tile_bytes);
  if (plan.strategy == copy_strategy::transpose) plan_transpose_kernel(plan);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
