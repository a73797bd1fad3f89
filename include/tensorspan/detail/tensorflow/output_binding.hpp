// One output of a runner: copies the tensor that TensorFlow returns into the caller's destination.
#pragma once

#include <cstddef>
#include <optional>

#include "binding_options.hpp"
#include "staging_pool.hpp"
#include "view.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf {

namespace detail {

/// The destination of an output: `span`, `bound_tensor`, or neither if it is only fetched.
struct output_destination {
  std::optional<destination> span = {};
  TF_Tensor* bound_tensor = nullptr;
  output_options options = {};

  address_range get_address_range() const noexcept {
    if (bound_tensor != nullptr)
      return {TF_TensorData(bound_tensor), TF_TensorByteSize(bound_tensor)};
    if (!span) return {};
    if (span->shape().empty() || span->size() == 0) return {span->data(), span->size_bytes()};
    region elements;
    make_region(elements,
                {span->data(), span->type(), false, span->shape(), span->byte_strides().data()}, 0);
    const byte_range range =
        elements.get_source_range(static_cast<std::ptrdiff_t>(size_of(span->type())));
    return {span->data() + range.begin, static_cast<std::size_t>(range.end - range.begin)};
  }

  status write_output(const TF_Tensor* fetched, conversions allowed) const noexcept {
    if (!span && bound_tensor == nullptr) return {};
    any_view values;
    TENSORSPAN_TRY(assign_view(values, fetched, options.scale.has_value()));
    const copy_options copy = to_copy_options(options, true);
    shape_buffer shape;
    TENSORSPAN_TRY(select_shape(shape, values.shape(), options.indices));
    if (span) {
      if (!options.may_be_shorter || options.pad.has_value() || !span->shape().empty())
        return values.copy_into(*span, copy);
      return values.copy_into(
          {span->data(), min_value(span->size(), shape.size()), span->type(), span->kernels()},
          copy);
    }
    const dtype type = to_dtype(TF_TensorType(bound_tensor));
    if (type == dtype::none) return make_type_error(TF_TensorType(bound_tensor));
    const std::size_t capacity = TF_TensorByteSize(bound_tensor) / size_of(type);
    if (shape.size() > capacity) return make_size_error(shape.extents(), shape.size(), capacity);
    TENSORSPAN_TRY(
        copy_converted(TF_TensorData(bound_tensor), shape.size(), type, values, copy, allowed));
    reshape(bound_tensor, shape.extents());
    return {};
  }
};

struct output_binding {
  output_destination target = {};
  TF_Tensor* fetched = nullptr;  ///< The last run's output, or null.
  tensor owner = {};             ///< Owns `fetched`, unless it was moved to a fed-back input.
};

}  // namespace detail
}  // namespace tensorspan::inline TENSORSPAN_ABI::tf
