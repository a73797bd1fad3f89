// Runs a conversion_plan over contiguous rows.
#pragma once

#include "../kernels/move.hpp"
#include "../plan/plan.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Writes `count` adjacent components to a destination whose elements are not adjacent.
inline void scatter_components(const conversion_plan& plan, const byte* source, byte* destination,
                               ptrdiff_t count) noexcept {
  static constexpr byte zero[8] = {};
  const ptrdiff_t size = plan.component_count * plan.destination_size;
  const axis elements{count / plan.component_count, size, plan.destination_stride};
  move_elements({source, destination, unit_axis, elements, size});
  if (plan.adds_imaginary)
    move_elements({zero, destination + size, unit_axis, {count, 0, plan.destination_stride}, size});
}

/// The stages pass each other chunks that stay in the first-level cache. `job` counts components.
TENSORSPAN_NOINLINE inline bool convert_in_chunks(const conversion_plan& plan,
                                                  const row_job& job) noexcept {
  constexpr ptrdiff_t chunk_bytes = 2048;
  alignas(cache_line_size) byte buffers[2][chunk_bytes];
  // Decoding widens to at most 4 bytes, except from long double, which it narrows.
  const ptrdiff_t widest = max_value(plan.source_size, plan.destination_size);
  const ptrdiff_t chunk_size = chunk_bytes >> (widest > 8 ? 4 : widest > 4 ? 3 : 2);
  // A chunk has an even count, so it holds whole complex numbers, but it may split a group.
  const ptrdiff_t chunk_stride = chunk_size * plan.destination_stride / plan.component_count;
  bool is_valid = true;
  for (ptrdiff_t row = 0; row < job.row_count; ++row) {
    for (ptrdiff_t first = 0, offset = 0; first < job.count;
         first += chunk_size, offset += chunk_stride) {
      const ptrdiff_t count = min_value(chunk_size, job.count - first);
      const byte* input = job.source + row * job.source_stride + first * plan.source_size;
      byte* const destination = job.destination + row * job.destination_stride + offset;
      for (int i = 0; i < plan.stage_count; ++i) {
        byte* const output =
            !plan.is_scattered && i + 1 == plan.stage_count ? destination : buffers[i % 2];
        const auto [kernel, job_type] = plan.stages[i];
        is_valid &= kernel({input, output, count, 1, 0, 0, job_type});
        input = output;
      }
      if (plan.is_scattered) scatter_components(plan, input, destination, count);
    }
  }
  return is_valid;
}

/// Returns false if cast::checked rejects a value. Every element is written even then.
TENSORSPAN_NOINLINE inline bool convert_rows(const conversion_plan& plan, row_job&& job) noexcept {
  job.count *= plan.component_count;
  job.type = plan.stages[0].job_type;
  if (plan.stage_count > 1 || plan.is_scattered) return convert_in_chunks(plan, job);
  if (plan.stage_count == 1) return plan.stages[0].kernel(job);
  job.count *= plan.source_size;
  copy_rows(job, plan.level);
  return true;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
