// Opens the tensors that consist of several arrays: tables, dictionaries and sparse tensors.
#pragma once

#include <cstddef>
#include <cstdint>

#include "deferred.hpp"
#include "imported_tensor.hpp"
// Python.h comes first.
#include "../indices.hpp"
#include "../sparse.hpp"
#include "../table.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Appends a part to `out`. `object` is the result of a call.
TENSORSPAN_COLD inline status add_part(const ref& object, bool expects_strings,
                                       imported_tensor& out) noexcept {
  constexpr int max_depth = 3;  // bounds the recursion, and so the stack
  if (!object) return make_python_error();
  if (out.options.depth == max_depth)
    return status::failure(
        errc::limit_exceeded,
        "tables, categoricals and sparse tensors nest deeper than the limit of %d", max_depth);
  TENSORSPAN_TRY(out.parts.grow(1));
  imported_tensor& part = out.parts.back();
  part.options = {.expects_strings = expects_strings,
                  .depth = static_cast<std::uint8_t>(out.options.depth + 1),
                  .has_scale = out.options.has_scale};
  TENSORSPAN_TRY(import_tensor(object.get(), part));
  return materialize_in_place(part);
}

/// Adds the name of column `index` to `error`. `names` is a sequence, or a pyarrow table.
/// A Python exception is propagated unchanged.
TENSORSPAN_COLD inline status add_column_name(const status& error, const ref& names,
                                              std::size_t index) noexcept {
  if (error.code() == errc::python_error) return error;
  const ref listed = find_attribute<"column_names">(names);
  const ref name = call_api(PyObject_Str, call_api(PySequence_GetItem, listed ? listed : names,
                                                   static_cast<Py_ssize_t>(index)));
  const char* const text = to_utf8(name);
  TENSORSPAN_TRY(clear_recoverable_error());
  return add_column_context(error, static_cast<index_type>(index), text == nullptr ? "?" : text);
}

/// Appends column `index`, the result of a call. It has any shape if `row_count` is any_extent.
TENSORSPAN_COLD inline status add_column(const ref& column, Py_ssize_t index, Py_ssize_t row_count,
                                         const ref& names, imported_tensor& out) noexcept {
  status outcome = add_part(column, out.options.expects_strings, out);
  if (outcome && row_count != any_extent && !matches_shape(out.parts.back().extents(), {row_count}))
    outcome = make_nested_column_error();
  if (!outcome) return add_column_name(outcome, names, static_cast<std::size_t>(index));
  return out.parts.back().first_column = index, status();
}

/// Returns the part of `table` that holds `column`.
inline const imported_tensor& find_part(const imported_tensor& table, index_type column) noexcept {
  return table.parts[find_last_match(table.parts.size(), [&](std::size_t index) {
    return table.parts[index].first_column <= column;
  })];
}

/// Opens an iterable of `columns` as rows by columns. A single column of lists keeps its own shape.
TENSORSPAN_COLD inline status open_table(const ref& columns, Py_ssize_t row_count, ref names,
                                         imported_tensor& out) noexcept {
  const ref tuple = call_api(PySequence_Tuple, columns);
  if (!tuple) return make_python_error();
  if (out.options.depth != 0)
    return status::failure(errc::unsupported_type, "a table cannot be part of another table");
  const Py_ssize_t column_count = Py_SIZE(tuple.get());
  out.parts = {};
  for (Py_ssize_t i = 0; i < column_count; ++i) {
    TENSORSPAN_TRY(add_column(ref::borrow(PyTuple_GetItem(tuple.get(), i)), i,
                              column_count == 1 ? any_extent : row_count, names, out));
  }
  if (column_count == 1 && !matches_shape(out.parts[0].extents(), {row_count}))
    return out = imported_tensor(std::move(out.parts[0])), status();
  out.set_form(tensor_form::table, route::columns, std::move(names));
  return out.set_shape({row_count, column_count});
}

/// Opens `object`, whose element i is `categories[codes[i]]`. Numbers that cannot be indexed in
/// place are left to copy_dictionary, which takes only a whole source. Otherwise it calls
/// `materialize`, since a category that no code uses may be invalid.
TENSORSPAN_COLD inline status open_dictionary(PyObject* object, const ref& codes,
                                              const ref& categories,
                                              imported_tensor::converter materialize,
                                              imported_tensor& out) noexcept {
  if (!categories) return make_python_error();
  out.parts = {};
  TENSORSPAN_TRY(add_part(codes, false, out));
  if (out.parts[0].form != tensor_form::strided || !is_index_vector(out.parts[0].view.elements()))
    return status::failure(errc::invalid_data,
                           "a categorical's codes are not a vector of integers");
  const status opened = add_part(categories, out.options.expects_strings, out);
  if (opened.code() == errc::python_error) TENSORSPAN_TRY(clear_recoverable_error());
  const bool needs_array =
      !out.options.expects_strings && (out.options.depth != 0 || out.options.is_item);
  if (!opened || out.parts[1].extents().size() != 1 ||
      (needs_array && out.parts[1].form != tensor_form::strided))
    return out.parts = {}, materialize(object, out);
  out.set_form(tensor_form::dictionary, route::dictionary, ref::borrow(object));
  out.materialize = materialize;
  out.element_type = out.parts[1].type();
  return out.set_shape(out.parts[0].extents());
}

/// The arrays of a sparse tensor, as sparse_view describes them. Each is the result of a call.
struct sparse_arrays {
  ref shape;
  ref values;
  ref indices;  ///< An iterable of vectors.
  int compressed_axis = -1;
  ref fill = {};
};

/// Calls `materialize` instead if the values are not plain numbers.
TENSORSPAN_COLD inline status open_sparse(PyObject* object, const sparse_arrays& arrays,
                                          imported_tensor::converter materialize,
                                          imported_tensor& out) noexcept {
  const ref indices = call_api(PySequence_Tuple, arrays.indices);
  if (!indices) return make_python_error();
  out.parts = {};
  TENSORSPAN_TRY(add_part(arrays.values, out.options.expects_strings, out));
  for (Py_ssize_t axis = 0; axis < Py_SIZE(indices.get()); ++axis)
    TENSORSPAN_TRY(add_part(ref::borrow(PyTuple_GetItem(indices.get(), axis)), false, out));
  if (arrays.fill) TENSORSPAN_TRY(add_part(arrays.fill, false, out));
  for (const imported_tensor& part : out.parts) {
    if (part.form != tensor_form::strided) return out.parts = {}, materialize(object, out);
  }
  if (!parse_shape(arrays.shape, out.shape))
    return make_error(errc::limit_exceeded, "the sparse tensor's shape ", arrays.shape,
                      " exceeds the limit on rank or size");
  out.set_form(tensor_form::sparse, route::sparse, ref::borrow(object));
  out.materialize = materialize;
  out.element_type = out.parts[0].type();
  out.compressed_axis = static_cast<std::int8_t>(arrays.compressed_axis);
  out.has_fill = static_cast<bool>(arrays.fill);
  out.copied = true;
  return {};
}

/// Sets `views` to the current memory of a sparse tensor's parts, and describes it.
TENSORSPAN_COLD inline result<sparse_view> make_sparse_view(
    const imported_tensor& tensor, growable_array<any_view>& views) noexcept {
  TENSORSPAN_TRY(views.grow(tensor.parts.size()));
  for (std::size_t i = 0; i < views.size(); ++i)
    TENSORSPAN_TRY(get_current_view(tensor.parts[i], views[i]));
  return sparse_view{tensor.extents(),
                     views[0],
                     {views.data() + 1, views.size() - (tensor.has_fill ? 2 : 1)},
                     tensor.compressed_axis,
                     tensor.has_fill ? &views.back() : nullptr};
}

/// `tensor` comes from open_sparse. This reads the indices, since a producer's flag can be stale.
TENSORSPAN_COLD inline result<bool> may_have_duplicates(const imported_tensor& tensor) noexcept {
  if (tensor.form != tensor_form::sparse) return false;
  growable_array<any_view> views;
  const result<sparse_view> view = make_sparse_view(tensor, views);
  if (!view) return view.error();
  const result<bool> is_ascending = has_ascending_entries(*view);
  return is_ascending ? result<bool>(!*is_ascending) : is_ascending;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
