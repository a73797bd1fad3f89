// Checks values against cast::checked, and finds the first invalid one, with no destination.
#pragma once

#include "../plan/planner.hpp"
#include "executor.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Returns false if a source element does not fit the destination type. It reads the distinct
/// elements in memory order, so a transposed array is one run, and converts them in blocks that all
/// overwrite one buffer.
TENSORSPAN_NOINLINE inline bool validate_elements(const region& elements,
                                                  const element_types& types,
                                                  const byte* source) noexcept {
  alignas(cache_line_size) byte buffer[4096];
  const region sorted = sort_axes(elements, &axis::source_stride);
  region merged;
  for (int i = 0; i < sorted.rank; ++i)
    merged.add_outer_axis(
        {sorted.axes[i].extent, sorted.axes[i].source_stride, 0, sorted.axes[i].operand_stride});

  // A block is the inner axes that fit the buffer, and `length` indices of the split axis.
  int split_index = 0;
  auto stride = static_cast<ptrdiff_t>(size_of(types.destination));
  for (; split_index + 1 < merged.rank &&
         stride * merged.axes[split_index].extent <= ptrdiff_t{sizeof buffer};
       ++split_index) {
    merged.axes[split_index].destination_stride = stride;
    stride *= merged.axes[split_index].extent;
  }
  const axis split = merged.axes[split_index];
  ptrdiff_t length = ptrdiff_t{sizeof buffer} / stride, block_count = 0;
  // The whole blocks, and then the indices that they leave.
  for (ptrdiff_t first = 0; first < split.extent; first += block_count * length) {
    length = min_value(length, split.extent - first), block_count = (split.extent - first) / length;
    execution_plan plan;
    plan.types = types;
    if (types.transform == nullptr && !is_complex(types.destination))
      plan.types.mode = converter_mode::validating;
    plan.elements.source_offset = sorted.source_offset + first * split.source_stride;
    plan.elements.operand_offset = sorted.operand_offset + first * split.operand_stride;
    // The split axis becomes two: within a block, and from one block to the next.
    for (int i = 0; i <= max_value(merged.rank, 1); ++i) {
      axis next = merged.axes[i <= split_index ? i : i - 1];
      if (i == split_index) next.extent = length, next.destination_stride = stride;
      if (i == split_index + 1)
        next = {block_count, length * split.source_stride, 0, length * split.operand_stride};
      plan.elements.add_outer_axis(next);
    }
    plan_copy(plan, 0, get_cpu_info());
    if (!execute_plan(plan, source, buffer)) return false;
  }
  return true;
}

/// Narrows a region that has an invalid element to the first one in the destination. Bisection
/// costs at most one more pass.
TENSORSPAN_COLD inline region find_invalid_element(const region& elements,
                                                   const element_types& types,
                                                   const byte* source) noexcept {
  region found = sort_axes(elements, &axis::destination_stride);
  for (int i = found.rank; i-- > 0;) {
    for (ptrdiff_t extent = found.axes[i].extent; extent > 1; extent = found.axes[i].extent) {
      found.narrow(i, 0, extent / 2);
      if (validate_elements(found, types, source)) found.narrow(i, extent / 2, extent - extent / 2);
    }
  }
  return found;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
