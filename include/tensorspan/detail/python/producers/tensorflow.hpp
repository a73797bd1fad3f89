// TensorFlow.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "../composite.hpp"
#include "../protocols/order.hpp"
#include "numpy.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail::tensorflow {

/// Sets `out.device`, since a device tensor's array is an unmarked host copy.
TENSORSPAN_NOINLINE inline status record_device(PyObject* tensor, imported_tensor& out) noexcept {
  const ref device = get_attribute<"backing_device">(tensor);
  const char* const text = to_utf8(device);  // ends as in "/device:GPU:0"
  if (text == nullptr) return make_python_error();
  const char* const separator = std::strrchr(text, ':');
  if (separator == nullptr || std::strstr(text, "CPU:") != nullptr) return {};
  constexpr std::int32_t cuda = 2;
  constexpr std::int32_t extension = 12;
  out.device = {std::strstr(text, "GPU:") != nullptr ? cuda : extension,
                static_cast<std::int32_t>(std::strtol(separator + 1, nullptr, 10))};
  out.copied = true;
  return {};
}

/// Looks the method up on the type, since a tensor's __getattr__ is slow. Null with no exception if
/// the method is absent.
TENSORSPAN_NOINLINE inline ref call_private_method(PyObject* tensor, interned_name& name) noexcept {
  const ref function = find_attribute_by_name(get_type(tensor), name);
  if (!function) return {};
#ifdef Py_LIMITED_API
  return ref(call_foreign(PyObject_CallFunctionObjArgs, function.get(), tensor, nullptr));
#else
  return ref(call_foreign(PyObject_CallOneArg, function.get(), tensor));
#endif
}

/// Rejects the types that hold no values, and without a scale the quantized ones, which export as
/// plain integers.
TENSORSPAN_NOINLINE inline status check_type(PyObject* tensor, import_options options) noexcept {
  ref number = call_private_method(tensor, interned<"_datatype_enum">);
  if (!number) number = get_attribute<"as_datatype_enum">(get_attribute<"dtype">(tensor));
  const Py_ssize_t code = to_count(number);
  if (code < 0) return make_python_error();
  constexpr Py_ssize_t string = 7, first_quantized = 11, bfloat = 14, last_quantized = 16,
                       resource = 20, variant = 21;
  const bool is_quantized = code >= first_quantized && code <= last_quantized && code != bfloat;
  if ((!is_quantized || options.has_scale) && (code != string || options.expects_strings) &&
      code != resource && code != variant)
    return {};
  return make_error(
      errc::unsupported_type, "the TensorFlow type ", get_attribute<"dtype">(tensor),
      is_quantized ? " has no scale; give one, or dequantize it first" : " is not a number");
}

/// The buffer and __array__ both wrap the array that _numpy_internal makes over the tensor's
/// memory. Taking that directly is a third faster, and covers the types that have no buffer format.
TENSORSPAN_NOINLINE inline status open_eager(PyObject* tensor, const type_info& info,
                                             imported_tensor& out) noexcept {
  if (out.options.outlives_call) TENSORSPAN_TRY(record_device(tensor, out));
  ref array = call_private_method(tensor, interned<"_numpy_internal">);
  if (const numpy::array* const plain = numpy::as_plain_array(array.get());
      plain != nullptr && plain->type->kind == 'f') {
    TENSORSPAN_TRY(numpy::open_array_data(array.get(), out));
    out.view.make_read_only();  // the array is wrongly flagged as writable
    return {};
  }
  if (!array) TENSORSPAN_TRY(clear_recoverable_error());  // the protocols give the public error
  TENSORSPAN_TRY(check_type(tensor, out.options));
  return array ? out.forward(std::move(array)) : open_by_protocol(tensor, info, out);
}

/// Opens any object that TensorFlow can convert, such as a variable under tf.distribute.
TENSORSPAN_COLD inline status convert_to_tensor(PyObject* object, imported_tensor& out) noexcept {
  return out.forward(call_method<"convert_to_tensor">(import_module("tensorflow"), object));
}

inline ref call_sparse_function(interned_name& name, handle tensor) noexcept {
  const ref module = get_attribute<"sparse">(import_module("tensorflow"));
  return call_method_by_name(name, {module.get(), tensor.object}, 2);
}

TENSORSPAN_COLD inline status densify_sparse(PyObject* tensor, imported_tensor& out) noexcept {
  const ref sorted = call_sparse_function(interned<"reorder">, tensor);
  return out.forward(call_sparse_function(interned<"to_dense">, sorted), true);
}

inline ref get_dense_shape(PyObject* tensor) noexcept {
  const ref extents = get_attribute<"dense_shape">(tensor);
  const ref converted = call_method<"convert_to_tensor">(import_module("tensorflow"), extents);
  return call_method<"tolist">(call_method<"numpy">(converted));
}

/// A repeated index is an error, as it is for tf.sparse.to_dense.
TENSORSPAN_COLD inline status open_sparse_tensor(PyObject* tensor, imported_tensor& out) noexcept {
  TENSORSPAN_TRY(check_type(tensor, out.options));
  // A symbolic tensor gets its own error here.
  TENSORSPAN_TRY(add_part(get_attribute<"dense_shape">(tensor), false, out));
  const ref sorted = call_sparse_function(interned<"reorder">, tensor);
  const sparse_arrays arrays{
      get_dense_shape(tensor), get_attribute<"values">(sorted),
      get_attribute<"T">(call_method<"numpy">(get_attribute<"indices">(sorted)))};
  TENSORSPAN_TRY(open_sparse(tensor, arrays, &densify_sparse, out));
  const result<bool> has_duplicates = may_have_duplicates(out);
  if (!has_duplicates || !*has_duplicates) return has_duplicates.error();
  return status::failure(errc::invalid_data, "malformed sparse tensor: an index is repeated");
}

/// The rows of a repeated index are summed.
TENSORSPAN_COLD inline status open_slices(PyObject* slices, imported_tensor& out) noexcept {
  if (get_attribute<"dense_shape">(slices).get() == Py_None) return convert_to_tensor(slices, out);
  const ref module = import_module("tensorflow");
  const ref unique = call_method<"unique">(module, get_attribute<"indices">(slices));
  const ref rows = call_api(PySequence_GetItem, unique, 0);
  const ref segments = call_api(PySequence_GetItem, unique, 1);
  const ref values = get_attribute<"values">(slices);
  const ref row_count = call_method<"size">(module, rows);
  return open_sparse(slices,
                     {get_dense_shape(slices),
                      call_method<"unsorted_segment_sum">(get_attribute<"math">(module), values,
                                                          segments, row_count),
                      call_api(PyTuple_Pack, 1, rows)},
                     &convert_to_tensor, out);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail::tensorflow
