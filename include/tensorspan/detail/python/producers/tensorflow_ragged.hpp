// tf.RaggedTensor, whose row splits and flat values are Arrow's large lists in all but name.
#pragma once

#include "../protocols/arrow.hpp"
#include "tensorflow.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail::tensorflow {

/// One level of an Arrow column whose buffers are borrowed. Its child is the next level in memory.
struct arrow_level {
  arrow::schema type;
  arrow::array values;
  arrow::schema* child_type;
  arrow::array* child_values;
  const void* buffers[2];
  char format[24];

  /// The caller then writes `format`.
  void assign(index_type length, const void* data, bool has_child) noexcept {
    *this = {};
    if (has_child) child_type = &this[1].type, child_values = &this[1].values;
    buffers[1] = data;
    type.format = format, type.children = &child_type, type.release = [](arrow::schema*) {};
    values.length = length, values.n_buffers = 2, values.buffers = buffers;
    values.children = &child_values, values.release = [](arrow::array*) {};
    type.n_children = values.n_children = has_child ? 1 : 0;
  }
};

/// Requires that `out.parts` are the flat values and then the row splits, outermost first.
TENSORSPAN_COLD inline status describe_as_arrow(imported_tensor& out) noexcept {
  const any_view& values = out.parts[0].view;
  const std::size_t level_count = out.parts.size() - 1 + values.rank();
  ref storage = call_api(PyByteArray_FromStringAndSize, nullptr,
                         static_cast<Py_ssize_t>(level_count * sizeof(arrow_level)));
  if (!storage) return make_python_error();
  auto* const levels = reinterpret_cast<arrow_level*>(PyByteArray_AsString(storage.get()));
  arrow_level* level = levels;
  for (std::size_t i = 1; i < out.parts.size(); ++i, ++level) {
    const any_view& splits = out.parts[i].view;
    level->assign(splits.shape()[0] - 1, splits.data(), true);
    level->format[0] = '+', level->format[1] = splits.type() == dtype::int32 ? 'l' : 'L';
  }
  index_type length = values.shape()[0];
  for (std::size_t axis = 1; axis < values.rank(); length *= values.shape()[axis++], ++level) {
    level->assign(length, nullptr, true);
    std::snprintf(level->format, sizeof level->format, "+w:%lld",
                  static_cast<long long>(values.shape()[axis]));
  }
  level->assign(length, values.data(), false);
  level->format[0] = arrow::detail::get_primitive_format(values.type());
  TENSORSPAN_TRY(out.chunks.borrow(&levels->type, &levels->values));
  out.set_form(tensor_form::arrow, route::arrow, std::move(storage));
  return describe_arrow_chunks(out);
}

/// For a dtype that Arrow lacks, numpy() gives an array, of rows if they differ in length.
TENSORSPAN_COLD inline status open_ragged(PyObject* tensor, imported_tensor& out) noexcept {
  TENSORSPAN_TRY(check_type(tensor, out.options));
  if (out.options.expects_strings) return out.forward(call_method<"numpy">(tensor));
  const ref splits = call_api(PySequence_Tuple, get_attribute<"nested_row_splits">(tensor));
  out.parts = {};
  TENSORSPAN_TRY(add_part(get_attribute<"flat_values">(tensor), false, out));
  for (Py_ssize_t i = 0; i < Py_SIZE(splits.get()); ++i)
    TENSORSPAN_TRY(add_part(ref::borrow(PyTuple_GetItem(splits.get(), i)), false, out));
  bool is_arrow = arrow::detail::get_primitive_format(out.parts[0].type()) != '\0';
  for (const imported_tensor& part : out.parts) {
    is_arrow &=
        part.form == tensor_form::strided && part.view.is_contiguous() && part.size() != 0 &&
        part.view.rank() != 0 &&
        (&part == out.parts.data() || part.type() == dtype::int32 || part.type() == dtype::int64);
    out.copied |= part.copied;
  }
  if (is_arrow) return describe_as_arrow(out);
  return out.parts = {}, out.forward(call_method<"numpy">(tensor));
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail::tensorflow
