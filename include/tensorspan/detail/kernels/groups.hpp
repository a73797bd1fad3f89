// Moves elements that consist of short axes, such as pixels and small matrices.
#pragma once

#include "move.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Where an element's bytes are in the source: equal runs, which are adjacent in the destination.
struct group_layout {
  static constexpr ptrdiff_t max_run_count = 64;

  ptrdiff_t run_size;
  ptrdiff_t run_count;
  ptrdiff_t run_offsets[max_run_count];
};

/// Moves runs of Size to 2 * Size bytes as two parts that may overlap, or as one if IsExact.
template <ptrdiff_t Size, bool IsExact>
TENSORSPAN_NOINLINE void move_runs(const plane_job& job) noexcept {
  const group_layout& group = *job.group;
  const ptrdiff_t size = IsExact ? Size : group.run_size, run_count = group.run_count;
  const auto move_run = [=](byte* destination, const byte* source) TENSORSPAN_INLINE_LAMBDA {
    std::memcpy(destination, source, Size);
    if constexpr (!IsExact) std::memcpy(destination + size - Size, source + size - Size, Size);
  };
  const axis rows = job.rows, columns = job.columns;
  for (ptrdiff_t row = 0; row < rows.extent; ++row) {
    const byte* const source = job.source + row * rows.source_stride;
    byte* const destination = job.destination + row * rows.destination_stride;
    if (run_count < 4 && columns.extent > run_count) {  // the longer loop is the inner one
      for (ptrdiff_t run = 0; run < run_count; ++run) {
        const byte* const input = source + group.run_offsets[run];
        TENSORSPAN_UNROLL(2)
        for (ptrdiff_t i = 0; i < columns.extent; ++i)
          move_run(destination + run * size + i * columns.destination_stride,
                   input + i * columns.source_stride);
      }
      continue;
    }
    for (ptrdiff_t i = 0; i < columns.extent; ++i) {
      const byte* const input = source + i * columns.source_stride;
      byte* const output = destination + i * columns.destination_stride;
      TENSORSPAN_UNROLL(4)
      for (ptrdiff_t run = 0; run < run_count; ++run)
        move_run(output + run * size, input + group.run_offsets[run]);
    }
  }
}

/// Returns the plane kernel for runs of `size` bytes, at most 2 * Size.
template <ptrdiff_t Size = 32>
plane_kernel find_run_mover(ptrdiff_t size) noexcept {
  if constexpr (Size == 1) {
    return &move_runs<1, true>;
  } else {
    if (size < Size) return find_run_mover<Size / 2>(size);
    return size == Size ? &move_runs<Size, true> : &move_runs<Size, false>;
  }
}

/// Moves a plane whose rows are contiguous, each as one run.
template <class = void>
void move_rows(const plane_job& plane) noexcept {
  const axis rows = plane.rows;
  group_layout row;
  row.run_size = plane.columns.extent * plane.element_size;
  row.run_count = 1, row.run_offsets[0] = 0;
  if (row.run_size > cache_line_size)
    return copy_rows({plane.source, plane.destination, row.run_size, rows.extent,
                      rows.source_stride, rows.destination_stride},
                     current_cpu_level());
  plane_job runs{plane.source, plane.destination, unit_axis, rows, row.run_size};
  runs.group = &row;
  find_run_mover(row.run_size)(runs);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
