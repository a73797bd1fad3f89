// The options of a runner's inputs and outputs.
#pragma once

#include "../../copy_options.hpp"
#include "types.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf {

// The members that copy_options also has mean the same here. An array among them is read on each
// run, so it must outlive the binding.

struct input_options {
  cast policy = cast::checked;
  /// Feeds the memory itself where tf::borrow would and no other option changes the values, and a
  /// copy otherwise. Use it only for an input that the model does not retain: a variable assigned
  /// from it would keep sharing the memory. Binding different memory then incurs TF_NewTensor's
  /// allocations.
  bool borrow = false;
  operand scale = {};
  operand offset = {};
  fill_value pad = {};  ///< Extends each axis but the first to the extent that the graph declares.
  row_indices indices = {};
  finite_check require_finite = {};
};

struct output_options {
  cast policy = cast::checked;
  /// Allows an output shorter than the span, whose remainder is then unchanged. The runner's view
  /// of the output has the actual size and shape.
  bool may_be_shorter = false;
  operand scale = {};  ///< With a scale, the output may have a quantized type.
  operand offset = {};
  fill_value pad = {};
  row_indices indices = {};
  finite_check require_finite = {};
};

namespace detail {

template <class Options>
copy_options to_copy_options(const Options& options, bool preserve_on_error) noexcept {
  return {options.policy, preserve_on_error, options.scale,         options.offset, {},
          options.pad,    options.indices,   options.require_finite};
}

/// Sets `shape` to that of `source` after `indices`.
inline status select_shape(shape_buffer& shape, index_span source,
                           const row_indices& indices) noexcept {
  if (!indices.has_value() || source.empty()) return shape.push(source);
  TENSORSPAN_TRY(shape.push(static_cast<index_type>(indices.size())));
  return shape.push(source.subspan(1));
}

}  // namespace detail
}  // namespace tensorspan::inline TENSORSPAN_ABI::tf
