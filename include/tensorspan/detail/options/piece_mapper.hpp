// Maps pieces, which are consecutive in the result's C order, onto a strided destination and onto
// the indices of its operands.
#pragma once

#include "../execute/writer.hpp"
#include "result_layout.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// In the regions that it takes, the destination strides and offset count positions.
class piece_mapper {
 public:
  /// Requires a `layout` whose source shape is not empty. `out` gives the first element.
  void open(const result_layout& layout, const destination& out) noexcept {
    destination_ = out.data();
    element_size_ = static_cast<ptrdiff_t>(size_of(out.type()));
    size_bytes_ = static_cast<ptrdiff_t>(out.size_bytes());
    const index_span shape = layout.source_shape();
    for (std::size_t i = shape.size(), step = 1; i-- > 0;) {
      axis along = layout.get_axis(i);
      along.extent = shape[i], along.source_stride = static_cast<ptrdiff_t>(step);
      positions_.add_outer_axis(along);
      step *= static_cast<std::size_t>(shape[i]);
    }
    if (positions_.rank == 0) positions_.axes[positions_.rank++] = {1, 1, element_size_};
  }

  /// Whether the destination holds the positions in order, with no gaps.
  bool is_dense() const noexcept {
    for (int i = 0; i < positions_.rank; ++i) {
      const axis& along = positions_.axes[i];
      if (along.destination_stride != along.source_stride * element_size_) return false;
    }
    return true;
  }

  /// Returns the address of the element at `position`.
  byte* locate(ptrdiff_t position) const noexcept {
    byte* address = destination_;
    for (int i = positions_.rank; i-- > 0; position %= positions_.axes[i].source_stride)
      address +=
          position / positions_.axes[i].source_stride * positions_.axes[i].destination_stride;
    return address;
  }

  /// Calls `visit(by_position, by_address)` for boxes that together are `elements`. Both have the
  /// box's axes and operand strides; the second has the destination's offset and strides in bytes.
  /// It consumes `elements`.
  TENSORSPAN_NOINLINE status
  for_each_box(region& elements, callback<const region&, const region&> visit) const noexcept {
    for (;;) {
      region box;
      const auto [index, count] = fit_box(elements, box);
      if (index == no_axis) return visit(elements, box);
      region head = elements;
      head.narrow(index, 0, count);
      TENSORSPAN_TRY(for_each_box(head, visit));
      elements.narrow(index, count, elements.axes[index].extent - count);
    }
  }

  /// Stores a box at `output`, or only validates it if that is null. Returns false if a value is
  /// rejected. The thread must be in default_float_mode.
  bool copy_box(const byte* source, const element_types& types, const region& box, byte* output,
                part task, bool keeps_cached = false) noexcept {
    execution_plan plan;
    plan.types = types;
    const auto set_elements = [&plan](const region& sorted) {
      plan.elements.copy_offsets(sorted);
      for (int i = 0; i < sorted.rank; ++i) plan.elements.add_outer_axis(sorted.axes[i]);
    };
    bool is_sorted = box.axes[0].destination_stride > 0;
    for (int i = 1; i < box.rank; ++i)
      is_sorted &= box.axes[i].destination_stride > box.axes[i - 1].destination_stride;
    is_sorted ? set_elements(box) : set_elements(sort_axes(box, &axis::destination_stride));
    // In place, a tile must not read the elements that the one before has stored past its end.
    const bool may_bypass_cache =
        !keeps_cached && output == destination_ && !is_identity(source, types, box);
    plan_copy(plan, may_bypass_cache ? size_bytes_ : 0, get_cpu_info());
    if (task.count != 1 && !narrow_to_task(plan, task)) return true;
    if (output == nullptr) return validate_elements(plan.elements, types, source);
    needs_fence_ |= plan.store_nontemporal != nullptr;
    return execute_plan(plan, source, output);
  }

  /// Whether a box reads each element from where it writes it.
  bool is_identity(const byte* source, const element_types& types,
                   const region& box) const noexcept {
    bool is_same = types.source == types.destination && (!types.is_swapped || element_size_ == 1) &&
                   source + box.source_offset == destination_ + box.destination_offset;
    for (int i = 0; i < box.rank; ++i)
      is_same &= box.axes[i].source_stride == box.axes[i].destination_stride;
    return is_same;
  }

  ~piece_mapper() {
    if (needs_fence_) fence_nontemporal_stores();
  }

 private:
  struct split {
    int index;  ///< Of the axis, or no_axis.
    ptrdiff_t count;
  };

  /// Fills `box`, dividing the axes of `elements` that span several of the result's. If there is an
  /// axis that starts or ends part-way through a row of the result, returns where to cut it.
  split fit_box(region& elements, region& box) const noexcept {
    ptrdiff_t reach[max_rank];  // the greatest index so far on each of the result's axes
    box.source_offset = elements.source_offset;
    ptrdiff_t position = elements.destination_offset;
    for (int k = positions_.rank; k-- > 0; position %= positions_.axes[k].source_stride) {
      reach[k] = position / positions_.axes[k].source_stride;
      box.destination_offset += reach[k] * positions_.axes[k].destination_stride;
      box.operand_offset += reach[k] * positions_.axes[k].operand_stride;
    }
    elements.operand_offset = box.operand_offset;
    for (int i = 0; i < elements.rank; ++i) {
      axis& along = elements.axes[i];
      int k = positions_.rank - 1;
      while (positions_.axes[k].source_stride > along.destination_stride) --k;
      const axis target = positions_.axes[k];
      const ptrdiff_t step = along.destination_stride / target.source_stride;
      const ptrdiff_t max_extent = (target.extent - 1 - reach[k]) / step + 1;
      if (along.extent > 1 && along.destination_stride % target.source_stride != 0) return {i, 1};
      if (along.extent > max_extent) {
        if (max_extent * step != target.extent || elements.rank > int{max_rank})
          return {i, max_extent};
        if (along.extent % max_extent != 0) return {i, along.extent / max_extent * max_extent};
        for (int j = elements.rank++; j > i; --j) elements.axes[j] = elements.axes[j - 1];
        elements.axes[i + 1] = {along.extent / max_extent, along.source_stride * max_extent,
                                along.destination_stride * max_extent};
        along.extent = max_extent;
      }
      reach[k] += (along.extent - 1) * step;
      along.operand_stride = step * target.operand_stride;
      box.add_outer_axis({along.extent, along.source_stride, step * target.destination_stride,
                          along.operand_stride});
    }
    return {no_axis, 0};
  }

  region positions_;  // the result's axes, whose source strides count positions
  byte* destination_ = nullptr;
  ptrdiff_t element_size_ = 1;
  ptrdiff_t size_bytes_ = 0;
  bool needs_fence_ = false;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
