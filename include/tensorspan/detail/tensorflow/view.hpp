// TensorFlow's tensors as views. They are const, since an output can share its memory with an
// input, a constant or a variable.
#pragma once

#include <cstddef>
#include <type_traits>

#include "../../tensor_view.hpp"
#include "types.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf {
namespace detail {

/// tensorflow::Tensor, recognised without its header.
template <class Tensor>
concept cpp_tensor = requires(const Tensor& source) {
  source.dim_size(source.dims());
  source.tensor_data();
  source.IsInitialized();
};

/// The type, shape and buffer of a dense tensor from either the C or the C++ API.
struct dense_tensor {
  status read(const TF_Tensor* source) noexcept {
    if (source == nullptr) return status::failure(errc::invalid_data, "the TF_Tensor is null");
    code = TF_TensorType(source);
    for (int axis = 0, rank = TF_NumDims(source); axis < rank; ++axis)
      TENSORSPAN_TRY(shape.push(TF_Dim(source, axis)));
    // An empty tensor may have no buffer.
    if (shape.size() != 0) data = TF_TensorData(source), bytes = TF_TensorByteSize(source);
    return {};
  }

  template <cpp_tensor Tensor>
  status read(const Tensor& source) noexcept {
    code = source.dtype();
    for (int axis = 0; axis < source.dims(); ++axis)
      TENSORSPAN_TRY(shape.push(source.dim_size(axis)));
    if (shape.size() == 0) return {};
    if (!source.IsInitialized())
      return status::failure(errc::invalid_data, "the tensorflow::Tensor has no memory");
    if (source.GetMemoryType() == decltype(source.GetMemoryType())::kDevice)
      return status::failure(errc::device, "the tensorflow::Tensor is in device memory");
    data = source.data(), bytes = source.TotalBytes();
    return {};
  }

  /// TF_SetShape accepts a shape that is larger than the buffer.
  status check_buffer(std::size_t element_size) const noexcept {
    if (shape.size() * element_size <= bytes && shape.size() <= SIZE_MAX / 32) return {};
    return status::failure(errc::invalid_data,
                           "a buffer of %zu bytes is too short for shape %s at %zu bytes each",
                           bytes, tuple_text(shape.extents()).c_str(), element_size);
  }

  int code = 0;
  const void* data = nullptr;
  std::size_t bytes = 0;
  shape_buffer shape;
};

/// Sets `view` to the elements of `source`, without constructing a result. If `has_scale`, a
/// quantized type is viewed as its integers.
template <class Tensor>
status assign_view(any_view& view, const Tensor& source, bool has_scale = false) noexcept {
  dense_tensor dense;
  TENSORSPAN_TRY(dense.read(source));
  const dtype type = has_scale ? to_storage_dtype(dense.code) : to_dtype(dense.code);
  if (type == dtype::none) return make_type_error(dense.code);
  TENSORSPAN_TRY(dense.check_buffer(size_of(type)));
  return view.assign({.data = dense.data, .type = type, .shape = dense.shape.extents()});
}

/// A pointer to a TF_Tensor, or an lvalue tensorflow::Tensor.
template <class Source>
concept viewable = std::is_convertible_v<Source, const TF_Tensor*> ||
                   (std::is_lvalue_reference_v<Source> && cpp_tensor<std::remove_cvref_t<Source>>);

}  // namespace detail

/// Views a `TF_Tensor*` or a `tensorflow::Tensor` of any numeric type, read-only. Valid until the
/// tensor is deleted. Allocates nothing.
template <detail::viewable Source>
result<any_view> view(Source&& source) noexcept {
  result<any_view> source_view{std::in_place};
  if (const status checked = detail::assign_view(*source_view, source); !checked)
    source_view = checked;
  return source_view;
}

/// Typed overload: `view<const float, 2>(output)`.
template <class T, std::size_t Rank = dynamic_rank, detail::viewable Source>
result<tensor_view<T, Rank>> view(Source&& source) noexcept {
  static_assert(std::is_const_v<T>, "tensorspan: TensorFlow's tensors are viewed as const");
  any_view source_view;
  TENSORSPAN_TRY(detail::assign_view(source_view, source));
  return source_view.as<T, Rank>();
}

/// As `view(source)->copy_into(out, options)`. With a scale, it also reads the quantized types.
template <detail::viewable Source>
status copy_into(Source&& source, const destination& out,
                 const copy_options& options = {}) noexcept {
  any_view values;
  TENSORSPAN_TRY(detail::assign_view(values, source, options.scale.has_value()));
  return values.copy_into(out, options);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::tf
