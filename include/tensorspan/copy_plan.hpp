// A copy that is planned once, and then run on any memory of the same layout.
#pragma once

#include <cstddef>
#include <cstdio>

#include "any_view.hpp"
#include "copy_strategy.hpp"

namespace tensorspan::inline TENSORSPAN_ABI {

/// Every decision about one copy: its strategy, tiles and kernels. It is trivially copyable, and
/// keeps no pointer to the memory that it was made from. No member allocates or locks, and any
/// number of threads may run one plan at once.
class copy_plan {
 public:
  /// The text of describe().
  struct description {
    char text[192];
  };

  /// Plans `source.copy_into(out, options)`, and reads no element. Fails if the sizes differ, or
  /// for a complex source and a real destination.
  template <class Tag = void>  // see with_plane_kernels
  static result<copy_plan> make(const any_view& source, const destination& out,
                                const copy_options& options = {}) noexcept {
    if (detail::find_entry_point(out, options) != nullptr)
      return status::failure(errc::layout_mismatch,
                             "a copy_plan takes a contiguous range as out, and no option but "
                             "policy and preserve_on_error");
    if (source.size() != out.size())
      return detail::make_size_error(source.shape(), source.size(), out.size());
    copy_plan made;
    const detail::writer writer(detail::with_plane_kernels<Tag>(out), options.policy, {});
    TENSORSPAN_TRY(writer.make_plan(made.plan_, source.elements()));
    TENSORSPAN_TRY(made.shape_.push(source.shape()));
    made.options_ = options;
    return made;
  }

  /// As any_view::copy_into, from the first element at `source` into `out`. Both must have the
  /// dtype and layout that the plan was made for, at any alignment.
  status run(const void* source, void* out, part task = {}) const noexcept {
    TENSORSPAN_TRY(detail::check_part(task));
    if (shape_.size() == 0) return {};
    if (source == nullptr || out == nullptr)
      return status::failure(errc::invalid_data, "%s is null, but the plan copies %zu values",
                             source == nullptr ? "source" : "out", shape_.size());
    const destination output(out, shape_.size(), plan_.types.destination, plan_.types.kernels);
    return detail::copy_job{output, options_, shape_.extents()}.run_task(plan_, source, task);
  }

  /// The most parts that are worth running on separate threads. `run` accepts any count.
  std::size_t task_count() const noexcept {
    return shape_.size() == 0 ? 1 : detail::get_task_count(plan_);
  }

  copy_strategy strategy() const noexcept {
    return shape_.size() == 0 ? copy_strategy::contiguous : plan_.strategy;
  }

  /// Whether the stores bypass the cache.
  bool is_nontemporal() const noexcept {
    return shape_.size() != 0 && plan_.store_nontemporal != nullptr;
  }

  /// Returns one line for a log. Its wording may change between versions.
  description describe() const noexcept {
    description line{"empty"};
    if (shape_.size() == 0) return line;
    std::snprintf(
        line.text, sizeof line.text,
        "%s to %s: %s, %s, planes of %td x %td, tiles of %td x %td, %s stores, task count %zu",
        name_of(plan_.types.source), name_of(plan_.types.destination), get_name(plan_.strategy),
        get_name(plan_.steps), plan_.rows().extent, plan_.columns().extent, plan_.tile_size.rows,
        plan_.tile_size.columns, is_nontemporal() ? "non-temporal" : "cached", task_count());
    return line;
  }

 private:
  copy_plan() noexcept = default;

  static const char* get_name(copy_strategy value) noexcept {
    switch (value) {
      case copy_strategy::contiguous: return "contiguous";
      case copy_strategy::elements: return "elements";
      case copy_strategy::short_rows: return "short_rows";
      case copy_strategy::fill: return "fill";
      case copy_strategy::shuffle: return "shuffle";
      case copy_strategy::shuffle_pixels: return "shuffle_pixels";
      case copy_strategy::interleave: return "interleave";
      case copy_strategy::deinterleave: return "deinterleave";
      case copy_strategy::transpose: return "transpose";
      case copy_strategy::groups: return "groups";
      case copy_strategy::transpose_groups: return "transpose_groups";
    }
    return "";
  }

  static const char* get_name(detail::tile_steps value) noexcept {
    switch (value) {
      case detail::tile_steps::convert: return "convert";
      case detail::tile_steps::gather: return "gather";
      case detail::tile_steps::gather_then_convert: return "gather_then_convert";
      case detail::tile_steps::convert_then_gather: return "convert_then_gather";
    }
    return "";
  }

  detail::execution_plan plan_;
  detail::shape_buffer shape_;
  copy_options options_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI
