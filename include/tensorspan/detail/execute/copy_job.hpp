// Decides how many passes a copy takes, so that a failed one leaves the destination unchanged.
#pragma once

#include "../../copy_options.hpp"
#include "../../destination.hpp"
#include "../callback.hpp"
#include "../kernels/planes.hpp"
#include "../plan/axes.hpp"
#include "column_blocks.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// The largest destination that is staged on the stack. A contiguous source may use more, since it
/// needs no tile buffer besides.
inline constexpr std::size_t max_staged_bytes = 8192;
inline constexpr std::size_t max_staged_contiguous_bytes = 16384;

/// Up to this many strided elements take less time to gather singly than to plan for.
inline constexpr std::size_t max_unplanned_count = 512;

/// Returns `out`, without any shape, for a source that may have several axes. A template, so that
/// only the programs that call it compile those kernels.
template <class Tag = void>
destination with_plane_kernels(const destination& out) noexcept {
  kernel_table kernels = out.kernels();
  kernels.find_plane_kernel = &find_plane_kernel<Tag>;
  kernels.arrange_axes = &arrange_axes<Tag>;
  kernels.write_column_blocks =
      reinterpret_cast<data_detail::erased_function>(&write_column_blocks<Tag>);
  return {out.data(), out.size(), out.type(), kernels};
}

/// Returns the function that runs a copy with these options, or null for a plain copy.
TENSORSPAN_INLINE entry_point find_entry_point(const destination& out,
                                               const copy_options& options) noexcept {
  const auto select = [](auto... candidates) TENSORSPAN_INLINE_LAMBDA {
    data_detail::erased_function found = nullptr;
    if ((reinterpret_cast<std::uintptr_t>(candidates) | ...) != 0) [[unlikely]]
      ((found = candidates != nullptr ? candidates : found), ...);
    return reinterpret_cast<entry_point>(found);
  };
  // Those that can transform values come last.
  return select(out.entry_point(), options.missing.entry_point(), options.pad.entry_point(),
                options.indices.entry_point(), options.scale.entry_point(),
                options.offset.entry_point(), options.require_finite.entry_point());
}

/// One call to copy_into. A `write` argument is a function `status(writer&)` that writes the whole
/// source.
struct copy_job {
  const destination& out;
  const copy_options& options;
  index_span shape;  ///< The source's, with as many elements as `out`.
  writer_extension* extension = nullptr;

  writer make_writer() const noexcept { return {out, options.policy, shape, extension}; }

  /// Whether `run` stages on the stack. A writer that maps its pieces needs that space itself.
  bool can_stage(std::size_t capacity = max_staged_bytes) const noexcept {
    return out.size_bytes() <= capacity && (extension == nullptr || !extension->maps_pieces);
  }

  /// One pass, straight into the destination.
  template <class Write>
  TENSORSPAN_INLINE status run_directly(const Write& write) const noexcept {
    writer output = make_writer();
    return write(output);
  }

  /// One pass into `Capacity` bytes of stack, which the destination must not exceed.
  template <std::size_t Capacity, class Write>
  TENSORSPAN_NOINLINE status run_staged(const Write& write) const noexcept {
    alignas(cache_line_size) std::byte buffer[Capacity];
    writer output = make_writer();
    output.stage_in(buffer);
    TENSORSPAN_TRY(write(output));
    commit(buffer, 0, out.size());
    return {};
  }

  /// Two passes: `write` is called twice.
  TENSORSPAN_NOINLINE status run_validated(callback<writer&> write) const noexcept {
    writer validator = make_writer();
    validator.validate_only();
    TENSORSPAN_TRY(write(validator));
    return run_directly(write);
  }

  /// For a `write` that can fail part-way, and that may be called twice.
  template <std::size_t Capacity = max_staged_bytes, class Write>
  TENSORSPAN_INLINE status run(const Write& write) const noexcept {
    if (!options.preserve_on_error) return run_directly(write);
    return can_stage(Capacity) ? run_staged<Capacity>(write) : run_validated(write);
  }

  /// Copies a source that is one contiguous piece.
  TENSORSPAN_INLINE status run(const void* data, dtype type, bool swapped) const noexcept {
    const auto write = [&](writer& output) {
      return output.write(data, type, out.size(), swapped);
    };
    return can_fail(type, out.type(), options.policy) ? run<max_staged_contiguous_bytes>(write)
                                                      : run_directly(write);
  }

  /// Copies a few strided elements in less time than a plan takes, by making them contiguous first.
  /// Returns false for any other source, and for any error, which a plan then reports.
  TENSORSPAN_NOINLINE bool try_run_gathered(const strided_elements& source) const noexcept {
    alignas(cache_line_size) std::byte buffer[max_unplanned_count * 8];
    const auto size = static_cast<ptrdiff_t>(size_of(source.type));
    region elements;
    const ptrdiff_t count = make_region(elements, source, size);
    const axis planes = elements.rank > 2 ? elements.axes[2] : unit_axis;
    // Single bytes are not gathered by vectors, so a shuffle repays its plan sooner.
    const ptrdiff_t max_bytes = size == 1 ? max_unplanned_count / 2 : sizeof buffer;
    if (count == 0 || count * size > max_bytes || elements.rank > 3 || planes.extent > 8 ||
        elements.get_source_range(size).overlaps(
            byte_range::at(out.data(), out.size_bytes(), source.data)))
      return false;
    const bool is_plain =
        source.type == out.type() && !source.swapped && source.type != dtype::boolean;
    for (ptrdiff_t i = 0; i < planes.extent; ++i)
      move_elements({static_cast<const std::byte*>(source.data) + i * planes.source_stride,
                     (is_plain ? out.data() : buffer) + i * planes.destination_stride,
                     elements.axes[row_axis], elements.axes[column_axis], size});
    const auto write = [&](writer& output) {
      return output.write(buffer, source.type, out.size(), source.swapped);
    };
    return is_plain || run_passes(can_fail(source.type, out.type(), options.policy), {}, write);
  }

  /// Copies one task of a source that is one strided piece.
  TENSORSPAN_INLINE status run_task(const strided_elements& source, part task) const noexcept {
    return out.size() <= max_unplanned_count && task.count == 1 && try_run_gathered(source)
               ? status()
               : plan_and_run(source, task);
  }

  TENSORSPAN_NOINLINE status plan_and_run(const strided_elements& source,
                                          part task) const noexcept {
    execution_plan plan;
    TENSORSPAN_TRY(make_writer().make_plan(plan, source));
    return run_task(plan, source.data, task);
  }

  /// Copies one task of a plan from writer::make_plan, for a source at `data`.
  status run_task(const execution_plan& plan, const void* data, part task) const noexcept {
    const auto write = [&](writer& output) { return output.write(plan, data, task); };
    return run_passes(can_fail(plan.types.source, out.type(), options.policy), task, write);
  }

  /// For a `write` of one task, which is not staged, since it leaves the other elements unwritten.
  template <class Write>
  status run_passes(bool may_fail, part task, const Write& write) const noexcept {
    if (!options.preserve_on_error || !may_fail) return run_directly(write);
    return task.count == 1 ? run(callback<writer&>(write)) : run_validated(write);
  }

  /// Copies elements [first, last) from a staging buffer to the destination.
  TENSORSPAN_INLINE void commit(const std::byte* buffer, std::size_t first,
                                std::size_t last) const noexcept {
    if (first == last) return;
    if (extension != nullptr && extension->maps_pieces)
      return extension->commit(buffer, first, last);
    const std::size_t offset = first * size_of(out.type());
    const auto size = static_cast<std::ptrdiff_t>((last - first) * size_of(out.type()));
    copy_rows({buffer + offset, out.data() + offset, size}, current_cpu_level());
  }
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
