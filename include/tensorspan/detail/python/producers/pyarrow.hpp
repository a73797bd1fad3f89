// pyarrow's chunked arrays, and its scalars, which indexing its arrays returns.
#pragma once

#include "../imported_tensor.hpp"
#include "../protocols/arrow.hpp"
#include "numpy.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail::pyarrow {

/// Exporting a chunk takes as long as copying a thousand numbers, so pyarrow first joins many
/// shorter ones. That is exact for integers and floats with no nulls.
TENSORSPAN_NOINLINE inline status open_chunks(PyObject* column, const type_info& info,
                                              imported_tensor& out) noexcept {
  constexpr Py_ssize_t uint8_id = 2, float64_id = 12;
  const Py_ssize_t chunk_count = to_count(get_attribute<"num_chunks">(column));
  if (chunk_count >= 16 && get_length(column) / chunk_count < 1024 && numpy::get_api() != nullptr) {
    const Py_ssize_t id = to_count(get_attribute<"id">(get_attribute<"type">(column)));
    if (id >= uint8_id && id <= float64_id && to_count(get_attribute<"null_count">(column)) == 0)
      return out.forward(call_method<"to_numpy">(column), true);
  }
  return open_arrow(column, info, out);
}

/// A row of a list column has its values as an array. Any other scalar is a Python object.
TENSORSPAN_COLD inline status open_scalar(PyObject* scalar, imported_tensor& out) noexcept {
  ref values = find_attribute<"values">(scalar);
  if (!values || PyCallable_Check(values.get()) != 0)
    return out.set_scalar(call_method<"as_py">(scalar));
  return values.get() == Py_None ? make_missing_value_error({}, 0, "a null list")
                                 : out.forward(std::move(values));
}

/// By default as_py() returns the storage value, which for a period is not a number.
TENSORSPAN_COLD inline status open_extension_scalar(PyObject* scalar,
                                                    imported_tensor& out) noexcept {
  const ref name = get_attribute<"extension_name">(get_attribute<"type">(scalar));
  const char* const text = to_utf8(name);
  if (text == nullptr) return make_python_error();
  if (arrow::detail::is_opaque_extension(text)) return arrow::detail::make_type_error("", text);
  return open_scalar(scalar, out);
}

/// A row of a tensor column. Its own to_numpy() misreads some permutations.
TENSORSPAN_COLD inline status open_tensor_scalar(PyObject* scalar, imported_tensor& out) noexcept {
  const ref type = get_attribute<"type">(scalar);
  const ref permutation = get_attribute<"permutation">(type);
  const ref storage = get_attribute<"value">(scalar);
  if (storage.get() == Py_None) return make_missing_value_error({}, 0, "a null tensor");
  const ref flat = call_method<"to_numpy">(get_attribute<"values">(storage));  // rejects nulls
  ref stored = call_method<"reshape">(flat, get_attribute<"shape">(type));
  return out.forward(permutation.get() == Py_None ? std::move(stored)
                                                  : call_method<"transpose">(stored, permutation));
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail::pyarrow
