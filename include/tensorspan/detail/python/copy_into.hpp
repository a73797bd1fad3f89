// The definitions of py::copy_into and py::copy_into_array.
#pragma once

#include "../../python.hpp"
// Python.h comes first.
#include <bit>
#include <cstddef>
#include <type_traits>

#include "numbers/options.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py {
namespace detail {

TENSORSPAN_COLD inline status make_out_type_error(PyObject* out) noexcept {
  return make_error(errc::unsupported_type,
                    "out must be a numeric array in host memory, which this ", get_type_name(out),
                    " is not");
}

/// Opens `out` as py::acquire and mutable_view() would, without their copies of the view.
inline status open_out_array(PyObject* out, imported_tensor& array) noexcept {
  if (const status opened = resolve(out, array); !opened)
    return opened.code() == errc::unsupported_type ? make_out_type_error(out) : opened;
  if (array.form == tensor_form::masked) return check_present(array, 0, array.size());
  return array.form != tensor_form::strided || array.copied ? make_out_type_error(out) : status();
}

/// Constructs a GilRelease if `tensor` is one array or Arrow data. Requires equal sizes.
template <class GilRelease>
TENSORSPAN_NOINLINE status copy_without_gil(const imported_tensor& tensor, const destination& out,
                                            const copy_options& options) noexcept {
  if (tensor.form == tensor_form::deferred) {
    imported_tensor dense;
    TENSORSPAN_TRY(materialize(tensor, dense));
    return copy_without_gil<GilRelease>(dense, out, options);
  }
  if (tensor.form == tensor_form::strided) {
    any_view view;
    TENSORSPAN_TRY(get_current_view(tensor, view));
    [[maybe_unused]] const GilRelease released;
    return view.copy_into(out, options);
  }
  const copy_job job{out, options, tensor.extents()};
  if (tensor.form != tensor_form::arrow) return copy_composite(tensor, job);
  [[maybe_unused]] const GilRelease released;
  return copy_composite(tensor, job);
}

/// Copies into `view`, which is an array's memory. `out` is the same memory, as a range.
template <class GilRelease>
status copy_into_shape(const imported_tensor& tensor, const any_view& view, const destination& out,
                       const copy_options& options) noexcept {
  if (!is_compatible_shape(tensor.extents(), view.elements().shape))
    return diagnose_shape_error(tensor, make_out_shape_error(view.shape(), tensor.extents()));
  if constexpr (!std::is_void_v<GilRelease>) {
    if (out.size_bytes() >= min_gil_release_bytes && tensor.size() == out.size())
      return copy_without_gil<GilRelease>(tensor, with_plane_kernels(out), options);
  }
  return copy_tensor(tensor, with_plane_kernels(out), options);
}

/// Records for autograd a copy that may have changed `tensor`. An error in `outcome` has priority.
TENSORSPAN_NOINLINE inline status record_copy(const ref& tensor, const status& outcome) noexcept {
  if (outcome) return torch::record_write(tensor);
  saved_failure failure;
  failure.save(outcome);
  failure.save(torch::record_write(tensor));
  return failure.restore();
}

/// Opens the array `out`, and copies `opened` into it, or if that is null, `object`.
template <class GilRelease>
status copy_to_array(const imported_tensor* opened, PyObject* object, PyObject* out,
                     const copy_options& options) noexcept {
  imported_tensor array({.outlives_call = true});
  TENSORSPAN_TRY(open_out_array(out, array));
  const any_view& view = array.view;
  const destination memory(const_cast<void*>(view.data()), view.size(), view.type(),
                           select_any_kernels<GilRelease>(view.type()));
  const bool is_plain =
      view.is_contiguous() && view.writable() && is_destination_type(view.type()) &&
      view.byte_order() == std::endian::native && find_entry_point(memory, options) == nullptr;
  const auto copy = [&]() -> status {
    if (!is_plain) TENSORSPAN_TRY(destination(view).check());
    imported_tensor tensor({.outlives_call = !std::is_void_v<GilRelease> &&
                                             memory.size_bytes() >= min_gil_release_bytes,
                            .has_scale = options.scale.has_value()});
    if (opened == nullptr) TENSORSPAN_TRY(import_tensor(object, tensor));
    const imported_tensor& source = opened != nullptr ? *opened : tensor;
    if (is_plain) return copy_into_shape<GilRelease>(source, view, memory, options);
    const destination shaped(view);
    return copy_with_options<GilRelease>(find_entry_point(shaped, options), source, shaped,
                                         options);
  };
  status outcome = copy();
  if (array.autograd_tensor && (outcome || !options.preserve_on_error)) [[unlikely]]
    outcome = record_copy(array.autograd_tensor, outcome);
  return outcome;
}

/// py::copy_into, with options. Out of line, so that a plain copy does not pay for its stack frame.
template <class Tag>
TENSORSPAN_NOINLINE status import_and_copy(entry_point run_request, PyObject* object,
                                           const destination& out,
                                           const copy_options& options) noexcept {
  imported_tensor tensor({.outlives_call = false, .has_scale = options.scale.has_value()});
  TENSORSPAN_TRY(import_tensor(object, tensor));
  if (out.shape().size() < 2 && !options.pad.has_value() && !options.indices.has_value() &&
      !is_vector(tensor))
    return make_vector_error(tensor, out.size());
  return copy_with_options<Tag>(run_request, tensor, out, options);
}

}  // namespace detail

template <class Tag>
status copy_into(PyObject* object, const destination& out, const copy_options& options) noexcept {
  const detail::entry_point run_request = detail::find_entry_point(out, options);
  if (run_request == nullptr) return detail::copy_vector(object, out, options);
  return detail::import_and_copy<Tag>(run_request, object, out, options);
}

inline status copy_into(PyObject* object, const destination& out, cast policy) noexcept {
  return detail::copy_vector(object, out, {policy});
}

template <class GilRelease>
status copy_into_array(PyObject* object, PyObject* out, const copy_options& options) noexcept {
  if (detail::try_copy_to_small_array<GilRelease>(object, out, options)) return {};
  return detail::copy_to_array<GilRelease>(nullptr, object, out, options);
}

template <class GilRelease>
status source::copy_into_array(PyObject* out, const copy_options& options) const noexcept {
  TENSORSPAN_TRY(state_.check_measuring());
  return detail::copy_to_array<GilRelease>(&tensor(), nullptr, out, options);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py
