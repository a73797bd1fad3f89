// Chooses how the strings of an imported tensor are read.
#pragma once

#include <cstddef>
#include <utility>

#include "../resolver.hpp"
#include "gather.hpp"
#include "imported_strings.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

inline status set_view(const result<strings_view>& view, imported_strings& out) noexcept {
  if (view) out.view = *view;
  return view.error();
}

/// As in NumPy, a missing entry is a string if the dtype's na_object is one.
TENSORSPAN_COLD inline status open_string_dtype(imported_strings& out) noexcept {
  const ref marker = find_attribute<"na_object">(out.numpy_dtype);
  out.form = imported_strings::storage::string_dtype;
  out.null = marker ? string_element::fault(string_form::missing, "the dtype's na_object")
                    : string_element::of("");
  if (marker && PyUnicode_Check(marker.get()))
    out.null_text = call_api(PyUnicode_AsUTF8String, marker);
  if (PyObject* const text = out.null_text.get())
    out.null = {PyBytes_AsString(text), static_cast<std::size_t>(Py_SIZE(text)),
                string_form::bytes};
  return check_python_error();
}

/// For an ndarray of strings or of objects.
TENSORSPAN_NOINLINE inline status open_string_array(imported_strings& out) noexcept {
  const auto& array = *reinterpret_cast<const numpy::array*>(out.tensor.owner.get());
  const numpy::descriptor& type = *array.type;
  TENSORSPAN_TRY(numpy::get_shape(array, out.shape));
  for (int axis = 0; axis < array.rank; ++axis) out.strides[axis] = array.strides[axis];
  out.is_strided = true;
  out.data = array.data;
  out.numpy_api = numpy::get_api();
  out.numpy_dtype = ref::borrow(reinterpret_cast<PyObject*>(array.type));
  if (type.number == numpy::object_number)
    return out.form = imported_strings::storage::object_array, status();
  if (type.number == numpy::string_dtype_number) return open_string_dtype(out);

  const bool is_numpy_1 = numpy::get_abi_major(out.numpy_api) < 2;
  out.item_size = static_cast<std::size_t>(is_numpy_1 ? type.item_size_1x : type.item_size_2x);
  const string_layout layout{array.data, out.item_size, out.shape.extents(), out.strides};
  if (type.number == numpy::bytes_number)
    return set_view(strings_view::of_padded_bytes(layout), out);
  if (type.number == numpy::unicode_number)
    return set_view(strings_view::of_padded_utf32(layout, type.order()), out);
  if (type.number == numpy::void_number && get_attribute<"names">(out.numpy_dtype).get() == Py_None)
    return out.form = imported_strings::storage::raw_bytes, status();
  return make_error(errc::unsupported_type, "the NumPy dtype ", out.numpy_dtype,
                    " is not a string");
}

/// Whether `row` is nested lists and tuples of this shape. It skips a repeated row, since nested
/// `[row] * n` can have too many elements to visit.
inline bool is_nested_list(PyObject* row, index_span shape) noexcept {
  if (shape.empty()) return true;
  if (!is_list_or_tuple(row) || Py_SIZE(row) != shape[0]) return false;
  ref previous;
  for (index_type i = 0; shape.size() > 1 && i < shape[0]; ++i) {
    ref item = get_row_item(row, i);
    if (item.get() != previous.get() && !is_nested_list(item.get(), shape.subspan(1))) return false;
    previous = std::move(item);
  }
  return true;
}

/// The objects are read in place if they are all in lists or in one array.
TENSORSPAN_NOINLINE inline status open_string_objects(imported_strings& out) noexcept {
  imported_tensor& tensor = out.tensor;
  if (tensor.form == tensor_form::sequence && tensor.origin == producer::numpy_array) {
    const int array_rank = reinterpret_cast<const numpy::array*>(tensor.owner.get())->rank;
    if (out.is_strict ||
        (!tensor.has_array_rows && out.shape.rank() == static_cast<std::size_t>(array_rank)))
      return open_string_array(out);
    tensor.owner = call_method<"tolist">(tensor.owner);  // its items are rows
    tensor.origin = producer::list;
    if (!tensor.owner) return make_python_error();
  }
  if (!tensor.has_array_rows && is_nested_list(tensor.owner.get(), out.shape.extents())) {
    out.form = imported_strings::storage::nested_lists;
    out.data = tensor.owner.get();
    return {};
  }
  // Opening a row runs Python code, which could change a list.
  if (tensor.origin == producer::list) tensor.owner = call_api(PySequence_Tuple, tensor.owner);
  out.form = imported_strings::storage::gathered;
  return tensor.owner ? string_gatherer(out).gather() : make_python_error();
}

TENSORSPAN_NOINLINE inline status open_arrow_strings(imported_strings& out) noexcept {
  result<arrow::string_source> columns = arrow::string_source::open(std::move(out.tensor.chunks));
  if (!columns) return columns.error();
  out.columns = *std::move(columns);
  out.view = out.columns.view();
  return {};
}

/// The columns are gathered one after the other.
TENSORSPAN_NOINLINE inline status open_string_table(imported_strings& out) noexcept {
  const std::size_t column_count = out.tensor.parts.size();
  for (std::size_t index = 0; index < column_count; ++index) {
    const status outcome = append_strings(std::move(out.tensor.parts[index]),
                                          {out.shape.extents(), index, column_count}, out);
    if (!outcome) return add_column_name(outcome, out.tensor.owner, index);
  }
  out.form = imported_strings::storage::gathered;
  out.is_strided = true;
  out.strides[0] = 1;
  out.strides[1] = out.shape.extents()[0];
  return {};
}

/// Only the categories are gathered. If one is not a string, it reads the dense form, since that
/// category may be unused.
TENSORSPAN_NOINLINE inline status open_string_dictionary(imported_strings& out) noexcept {
  out.form = imported_strings::storage::dictionary;
  const status outcome = append_strings(std::move(out.tensor.parts[1]), {{}, 0}, out);
  if (outcome || outcome.code() == errc::python_error || outcome.code() == errc::out_of_memory)
    return outcome;
  imported_tensor dense;
  TENSORSPAN_TRY(materialize(out.tensor, dense));
  out = {};
  out.tensor = std::move(dense);
  return open_string_storage(out);
}

/// Completes `strings` from its `tensor`, which must have its whole shape.
TENSORSPAN_NOINLINE inline status open_string_storage(imported_strings& strings) noexcept {
  if (strings.tensor.type() == dtype::none) TENSORSPAN_TRY(materialize_in_place(strings.tensor));
  strings.shape.clear();
  TENSORSPAN_TRY(strings.shape.push(strings.tensor.extents()));
  switch (strings.tensor.form) {
    case tensor_form::string_array: return open_string_array(strings);
    case tensor_form::sequence:
    case tensor_form::scalar: return open_string_objects(strings);
    case tensor_form::arrow: return open_arrow_strings(strings);
    case tensor_form::table: return open_string_table(strings);
    case tensor_form::dictionary: return open_string_dictionary(strings);
    default:
      return status::failure(errc::unsupported_type, "the dtype %s is not a string",
                             name_of(strings.tensor.type()));
  }
}

TENSORSPAN_NOINLINE inline status import_strings(PyObject* object, imported_strings& out) noexcept {
  TENSORSPAN_TRY(resolve(object, out.tensor));
  // A strict array's items are never rows.
  if (needs_shape_inference(out.tensor) &&
      !(out.is_strict && out.tensor.origin == producer::numpy_array))
    TENSORSPAN_TRY(infer_shape(out.tensor));
  return open_string_storage(out);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
