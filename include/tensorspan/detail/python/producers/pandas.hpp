// pandas. Read by position, and never through a frame's Arrow export, which needs pyarrow, turns
// NaN into null and adds the index as a column.
#pragma once

#include "../composite.hpp"
#include "../protocols/array_interface.hpp"
#include "numpy.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail::pandas {

/// A column with its own missing values, which __array__ would turn into NaN.
TENSORSPAN_COLD inline status open_extension_array(PyObject* column,
                                                   imported_tensor& out) noexcept {
  return numpy::open_masked(call_method<"isna">(column), {}, "NA", out, [&](bool has_missing) {
    const bool has_array = static_cast<bool>(find_attribute<"__array__">(get_type(column)));
    if (!has_missing)
      return has_array ? call_array_method(column, out)
                       : out.forward(call_method<"to_numpy">(column));
    ref values = find_attribute<"_data">(column);
    if (numpy::as_plain_array(values.get()) == nullptr) {
      // An integer column would pass through float64 unless its type is given.
      const ref type = find_attribute<"numpy_dtype">(get_attribute<"dtype">(column));
      values = type ? call_method<"to_numpy">(column, type, Py_False, Py_False)
                    : call_method<"to_numpy">(column);
    }
    out.may_be_temporary = true;
    return numpy::as_plain_array(values.get()) == nullptr
               ? out.forward(std::move(values))
               : numpy::open_array_data(values.get(), out);
  });
}

TENSORSPAN_COLD inline status open_categorical(PyObject* column, imported_tensor& out) noexcept {
  const ref codes = get_attribute<"codes">(column);
  return open_dictionary(column, codes, get_attribute<"categories">(column), &open_extension_array,
                         out);
}

/// Without a dtype, __array__ makes float64 of uint64 values and an int fill value.
TENSORSPAN_COLD inline status densify_sparse_array(PyObject* column,
                                                   imported_tensor& out) noexcept {
  const ref fill = get_attribute<"fill_value">(column);
  if (!fill || PyIndex_Check(fill.get()) == 0) return call_array_method(column, out);
  const ref type = get_attribute<"dtype">(get_attribute<"sp_values">(column));
  return out.forward(call_method<"__array__">(column, type), true);
}

TENSORSPAN_COLD inline status open_sparse_array(PyObject* column, imported_tensor& out) noexcept {
  const ref indices =
      get_attribute<"indices">(call_method<"to_int_index">(get_attribute<"sp_index">(column)));
  sparse_arrays arrays{get_attribute<"shape">(column), get_attribute<"sp_values">(column),
                       call_api(PyTuple_Pack, 1, indices), -1, get_attribute<"fill_value">(column)};
  const numpy::array* const values = numpy::as_plain_array(arrays.values.get());
  if (!arrays.fill || values == nullptr || numpy::identify(*values->type) == dtype::none)
    return densify_sparse_array(column, out);
  // A float fill value is rounded to the column's type. Any other keeps its own, as NaN must.
  const bool is_rounded = values->type->kind == 'f' && PyFloat_Check(arrays.fill.get());
  arrays.fill =
      call_method<"asarray">(import_module("numpy"), arrays.fill,
                             is_rounded ? reinterpret_cast<PyObject*>(values->type) : Py_None);
  return open_sparse(column, arrays, &densify_sparse_array, out);
}

/// Each level is a categorical column. from_codes rejects a level that holds NaN, and would index
/// a categorical level's categories instead of the level.
TENSORSPAN_COLD inline status open_multi_index(PyObject* index, imported_tensor& out) noexcept {
  const ref categorical = get_attribute<"Categorical">(import_module("pandas"));
  const ref codes = get_attribute<"codes">(index);
  const ref levels = get_attribute<"levels">(index);
  const Py_ssize_t level_count = get_length(levels);
  const ref columns = call_api(PyList_New, 0);
  for (Py_ssize_t i = 0; columns && i < level_count; ++i) {
    const ref level = call_api(PySequence_GetItem, levels, i);
    const ref column =
        is_true(get_attribute<"hasnans">(level)) || find_attribute<"categories">(level)
            ? call_api(PyObject_CallFunctionObjArgs, categorical,
                       call_method<"get_level_values">(index, call_api(PyLong_FromSsize_t, i)),
                       nullptr)
            : call_method<"from_codes">(categorical, call_api(PySequence_GetItem, codes, i), level);
    if (!call_method<"append">(columns, column)) break;
  }
  const Py_ssize_t row_count = get_length(index);
  return open_table(columns, row_count, get_attribute<"names">(index), out);
}

/// The private method, where it exists, saves building a Series for each column.
TENSORSPAN_COLD inline ref get_columns(PyObject* frame) noexcept {
  if (find_attribute<"_iter_column_arrays">(get_type(frame)))
    return call_method<"_iter_column_arrays">(frame);
  ref columns = call_api(PySequence_List, call_method<"items">(frame));
  for (Py_ssize_t i = 0; columns && i < PyList_Size(columns.get()); ++i) {
    ref column = call_api(PySequence_GetItem, PyList_GetItem(columns.get(), i), 1);
    if (!column || call_foreign(PyList_SetItem, columns.get(), i, column.release()) != 0) return {};
  }
  return columns;
}

/// Returns the entries of an ndarray, or none unless it is a contiguous vector of Py_ssize_t.
inline std::span<const Py_ssize_t> get_positions(const ref& object) noexcept {
  const numpy::array* const array = numpy::as_plain_array(object.get());
  if (array == nullptr || array->rank != 1 || (array->flags & numpy::c_order_flag) == 0 ||
      numpy::identify(*array->type) != dtype_of<Py_ssize_t>)
    return {};
  return {reinterpret_cast<const Py_ssize_t*>(array->data),
          static_cast<std::size_t>(array->shape[0])};
}

/// pandas stores the columns of one dtype as the rows of a block. Column i is row `rows[i]` of
/// block `numbers[i]`. Each run of columns in a block of numbers becomes one part, with no call.
TENSORSPAN_NOINLINE inline status open_blocks(PyObject* frame, const ref& blocks,
                                              std::span<const Py_ssize_t> numbers,
                                              std::span<const Py_ssize_t> rows,
                                              imported_tensor& out) noexcept {
  const Py_ssize_t row_count = get_length(frame);
  ref names = get_attribute<"columns">(frame);
  const auto continues_run = [&](std::size_t i) {
    return numbers[i] == numbers[i - 1] && rows[i] == rows[i - 1] + 1;
  };
  std::size_t run_count = 1;
  for (std::size_t i = 1; i < numbers.size(); ++i) run_count += continues_run(i) ? 0 : 1;
  out.parts = {};
  TENSORSPAN_TRY(out.parts.reserve(run_count));
  ref first_blocks[8];  // a frame has one for each dtype, until columns are inserted
  for (std::size_t i = 0, end = 0; i < numbers.size(); i = end) {
    ref other_block;
    ref& values = numbers[i] >= 0 && numbers[i] < 8 ? first_blocks[numbers[i]] : other_block;
    if (!values) values = get_attribute<"values">(call_api(PySequence_GetItem, blocks, numbers[i]));
    const numpy::array* const block = numpy::as_plain_array(values.get());
    const auto index = static_cast<Py_ssize_t>(i);
    end = i + 1;
    if (block == nullptr || block->rank != 2 || block->shape[1] != row_count ||
        numpy::identify(*block->type) == dtype::none) {
      TENSORSPAN_TRY(
          add_column(call_method<"_get_column_array">(frame, call_api(PyLong_FromSsize_t, index)),
                     index, row_count, names, out));
      continue;
    }
    while (end < numbers.size() && continues_run(end)) ++end;
    const Py_ssize_t shape[] = {static_cast<Py_ssize_t>(end - i), row_count};
    if (rows[i] < 0 || shape[0] > block->shape[0] - rows[i])
      return status::failure(errc::invalid_data, "the DataFrame's column %zd is outside its block",
                             index);
    TENSORSPAN_TRY(out.parts.grow(1));
    imported_tensor& part = out.parts.back();
    TENSORSPAN_TRY(part.view.assign<Py_ssize_t>({.data = block->data + rows[i] * block->strides[0],
                                                 .type = numpy::identify(*block->type),
                                                 .shape = shape,
                                                 .strides = block->strides,
                                                 .byte_order = block->type->order()}));
    part.owner = ref::borrow(values.get()), part.first_column = index;
  }
  out.set_form(tensor_form::table, route::columns, std::move(names));
  return out.set_shape({row_count, numbers.size()});
}

/// One array would force the columns into a common type, which can round them. So it is used only
/// if the frame is one block of numbers.
TENSORSPAN_NOINLINE inline status open_frame(PyObject* frame, imported_tensor& out) noexcept {
  if (find_attribute<"_can_fast_transpose">(frame).get() == Py_True) {
    ref block = get_attribute<"values">(frame);
    const numpy::array* const values = numpy::as_plain_array(block.get());
    if (values != nullptr && numpy::identify(*values->type) != dtype::none)
      return out.forward(std::move(block));
  }
  const ref manager = find_attribute<"_mgr">(frame);
  const ref numbers = find_attribute<"blknos">(manager), rows = find_attribute<"blklocs">(manager);
  if (const ref blocks = find_attribute<"blocks">(manager);
      blocks && !out.options.expects_strings && out.options.depth == 0 &&
      get_positions(numbers).size() > 1 &&
      get_positions(numbers).size() == get_positions(rows).size() &&
      find_attribute<"_get_column_array">(get_type(frame)))
    return open_blocks(frame, blocks, get_positions(numbers), get_positions(rows), out);
  const Py_ssize_t row_count = get_length(frame);
  const ref columns = get_columns(frame);
  return open_table(columns, row_count, get_attribute<"columns">(frame), out);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail::pandas
