// Chooses which of a region's axes form the plane, and the order of the loops around it.
#pragma once

#include "tiling.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Short rows keep the next axis as their plane's rows, since the destination continues along it.
/// Long rows take the densest of the axes that fill cache lines. A tiny plane takes the longest
/// instead.
inline void choose_row_axis(execution_plan& plan) noexcept {
  region& elements = plan.elements;
  const axis columns = plan.columns();
  axis& rows = elements.axes[row_axis];
  for (int i = 0; plan.has_groups() && i < plan.loop_rank; ++i) {
    if (!can_transpose_groups(plan.group, elements.axes[i])) continue;
    if (i > row_axis) std::swap(rows, elements.axes[i]);
    if (i != column_axis) return;
  }
  // Whether a tile reads much of each cache line that it touches, alone or with the columns. A
  // transposition needs only one vector of it.
  const auto fills_lines = [&](const axis& along) {
    const ptrdiff_t stride = abs_value(along.source_stride);
    const bool is_dense = stride == plan.conversion.get_element_size() && along.extent > 4 &&
                          along.extent * columns.extent >= min_plane_size;
    return stride != 0 && stride < cache_line_size &&
           (along.extent * stride >= (is_dense ? 16 : cache_line_size / 2) ||
            along.extent * stride == abs_value(columns.source_stride));
  };
  // Rows that repeat one another read the same few lines.
  const bool is_short =
      columns.extent < (rows.source_stride == 0 ? 4 * min_long_extent : min_long_extent);
  for (int i = plan.loop_rank - 1; i > row_axis && !is_short; --i) {
    axis& other = elements.axes[i];
    const bool is_denser = rows.source_stride == 0 || has_interleaved_rows(other, rows);
    if (has_interleaved_rows(other, columns) &&
        (fills_lines(other) == fills_lines(rows) ? is_denser : fills_lines(other)))
      std::swap(rows, other);
  }
  const ptrdiff_t row_size = columns.extent * plan.conversion.component_count;
  for (int i = row_axis + 1; i < plan.loop_rank && rows.extent * row_size < min_plane_size; ++i) {
    if (elements.axes[i].extent > rows.extent) std::swap(rows, elements.axes[i]);
  }
  // A rotation is a transposition whose rows are visited backwards.
  if (columns.extent >= min_long_extent &&
      rows.source_stride == -plan.conversion.get_element_size())
    elements.reverse(row_axis);
}

/// Makes the loops that stay within the source's cache lines the innermost, so that the next plane
/// finds those lines cached.
inline void order_loops(execution_plan& plan) noexcept {
  axis* const axes = plan.elements.axes;
  for (int i = row_axis + 1, next = i; i < plan.loop_rank; ++i) {
    if (axes[i].source_stride != 0 && abs_value(axes[i].source_stride) < cache_line_size)
      std::swap(axes[next++], axes[i]);
  }
}

/// For a region of two or more axes whose rows are not read in place. A template, so that only the
/// programs that copy matrices compile it.
template <class Tag>
void arrange_axes(execution_plan& plan) noexcept {
  const conversion_plan& conversion = plan.conversion;
  if (plan.elements.rank > 2 && !conversion.has_transform && !conversion.is_scattered &&
      is_slow_plane(plan.elements, conversion.get_element_size()))
    group_short_axes(plan);
  choose_row_axis(plan);
  order_loops(plan);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
