// Splits a plan into tasks, which write disjoint parts of the destination in any order.
#pragma once

#include "../../destination.hpp"
#include "plan.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Returns how many tasks are worth running on separate threads: each moves about half a megabyte.
inline std::size_t get_task_count(const execution_plan& plan) noexcept {
  const std::size_t element_bytes = size_of(plan.types.source) + size_of(plan.types.destination);
  return max_value<std::size_t>(
      static_cast<std::size_t>(plan.element_count) / ((512 << 10) / element_bytes), 1);
}

struct index_range {
  std::size_t first;
  std::size_t count;
};

/// Returns one task's near-equal share of `extent` indices.
inline index_range get_task_range(std::size_t extent, part task) noexcept {
  return {extent / task.count * task.index + min_value(task.index, extent % task.count),
          extent / task.count + (task.index < extent % task.count ? 1 : 0)};
}

/// Narrows a plan to one of `task.count` near-equal tasks. Returns false if that task is empty.
TENSORSPAN_COLD inline bool narrow_to_task(execution_plan& plan, part task) noexcept {
  region& elements = plan.elements;
  // The outermost axis that divides evenly enough, or else the longest.
  int index = no_axis;
  std::size_t extent = 1;
  for (int i = plan.loop_rank; i-- > 0 && extent / 8 < task.count;) {
    if (i != plan.channel_axis && static_cast<std::size_t>(elements.axes[i].extent) > extent)
      extent = static_cast<std::size_t>(elements.axes[index = i].extent);
  }
  const auto [first, count] = get_task_range(extent, task);
  if (count != 0 && index != no_axis)
    elements.narrow(index, static_cast<ptrdiff_t>(first), static_cast<ptrdiff_t>(count));
  return count != 0;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
