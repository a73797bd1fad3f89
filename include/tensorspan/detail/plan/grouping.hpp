// Treats short inner axes as one element, so that the plane has long axes.
#pragma once

#include "plan.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// A loop over fewer indices costs more than it moves.
inline constexpr ptrdiff_t min_long_extent = 16;
/// Likewise, a plane with fewer elements.
inline constexpr ptrdiff_t min_plane_size = 192;

/// Whether the runs of a group are single elements that can be transposed with the axis `along`.
inline bool can_transpose_groups(const group_layout& group, const axis& along) noexcept {
  const ptrdiff_t size = group.run_size;
  return along.source_stride == size && size <= 8 && (size & (size - 1)) == 0 &&
         min_value(along.extent, group.run_count) >= max_value<ptrdiff_t>(16 / size, 4) &&
         !same<baseline_target, scalar>;
}

/// Whether the first two of three or more axes would make a slow plane: a tiny one, a short line of
/// pixels, or one that takes a cache line for each row although an outer axis is dense.
inline bool is_slow_plane(const region& elements, ptrdiff_t element_size) noexcept {
  const axis& rows = elements.axes[row_axis];
  bool has_dense_axis = false;
  for (int i = row_axis + 1; i < elements.rank; ++i) {
    const ptrdiff_t stride = elements.axes[i].source_stride;
    has_dense_axis |= stride != 0 && abs_value(stride) < cache_line_size;
  }
  const axis& columns = elements.axes[column_axis];
  const bool has_pixels = columns.source_stride == element_size && columns.extent <= 4;
  return rows.extent * columns.extent < min_plane_size || (has_pixels && rows.extent < 512) ||
         (has_dense_axis && abs_value(rows.source_stride) >= cache_line_size);
}

/// Moves leading short axes into `plan.group`, and behind the loops in `plan.elements`. The
/// conversion then takes a group's numbers as the components of one element.
TENSORSPAN_NOINLINE inline void group_short_axes(execution_plan& plan) noexcept {
  constexpr ptrdiff_t max_group_bytes = 512;
  region& elements = plan.elements;
  group_layout& group = plan.group;
  conversion_plan& conversion = plan.conversion;
  group.run_size = conversion.get_element_size(), group.run_count = 1, group.run_offsets[0] = 0;
  for (; plan.loop_rank > 1; --plan.loop_rank) {
    const axis inner = elements.axes[0];
    const ptrdiff_t size = inner.extent * conversion.get_element_size();
    const bool is_one_run =
        group.run_count == 1 && inner.source_stride == group.run_size && size <= cache_line_size;
    // A conversion needs longer rows than a plain copy.
    const bool is_long =
        inner.extent >=
        (conversion.is_plain_copy() || inner.source_stride == group.run_size ? 1 : 2) *
            min_long_extent;
    if ((is_long && !is_one_run) || size > max_group_bytes ||
        (!is_one_run && group.run_count * inner.extent > group_layout::max_run_count) ||
        elements.axes[1].destination_stride != inner.extent * inner.destination_stride)
      break;
    if (is_one_run) {
      group.run_size = size;
    } else {
      for (ptrdiff_t i = group.run_count; i < group.run_count * inner.extent; ++i)
        group.run_offsets[i] = group.run_offsets[i - group.run_count] + inner.source_stride;
      group.run_count *= inner.extent;
    }
    conversion.component_count *= inner.extent, conversion.destination_stride *= inner.extent;
    for (int i = 1; i < plan.loop_rank; ++i) elements.axes[i - 1] = elements.axes[i];
    elements.axes[plan.loop_rank - 1] = inner;
  }
  if (plan.loop_rank == 1) {
    elements.axes[elements.rank++] = std::exchange(elements.axes[row_axis], unit_axis);
    plan.loop_rank = 2;
  }
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
