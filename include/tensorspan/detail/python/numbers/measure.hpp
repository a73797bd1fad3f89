// Finds the greatest extents of a tensor whose rows may be ragged, and a type for all its values.
#pragma once

#include "../traversal.hpp"
// Python.h comes first.
#include "../../arrow/ragged.hpp"
#include "../../extent_bounds.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Returns the least destination type that holds the values of `type`, or the widest of its kind.
constexpr dtype get_destination_type(dtype type) noexcept {
  if (type == dtype::none || is_destination_type(type)) return type;
  if (!is_float(type)) return dtype_from(get_traits(type).kind, 1);
  const std::size_t size = component_of(type) == dtype::long_double ? 8 : 4;
  return is_complex(type) ? dtype_from('c', 2 * size) : dtype_from('f', size);
}

/// As NumPy's promote_types, on destination types. dtype::none gives the other type.
constexpr dtype promote_types(dtype a, dtype b) noexcept {
  if (a == b || b == dtype::none || (b == dtype::boolean && a != dtype::none)) return a;
  if (a == dtype::none || a == dtype::boolean) return b;
  const bool has_float = is_float(a) || is_float(b);
  const bool has_sign = get_traits(a).kind == 'i' || get_traits(b).kind == 'i';
  const auto get_needed_size = [=](dtype type) -> std::size_t {
    const bool widens = has_float ? !is_float(type) : has_sign && get_traits(type).kind == 'u';
    return type == dtype::bfloat16 ? 4 : size_of(component_of(type)) * (widens ? 2 : 1);
  };
  const std::size_t size = max_value(get_needed_size(a), get_needed_size(b));
  if (is_complex(a) || is_complex(b)) return size > 4 ? dtype::complex128 : dtype::complex64;
  if (size > 8) return dtype::float64;
  return dtype_from(has_float ? 'f' : has_sign ? 'i' : 'u', size);
}

/// A template, so that only its users compile it.
template <class Tag>
class tensor_measurer {
 public:
  /// Unless it `reads_types`, it reads one item of each innermost row, and no user-defined
  /// sequence.
  explicit tensor_measurer(bool reads_types) noexcept : reads_types_(reads_types) {}

  status add(const imported_tensor& tensor, std::size_t depth = 0) noexcept {
    shape_buffer shape;
    TENSORSPAN_TRY(shape.push(tensor.extents()));
    if (bool is_ragged = false; tensor.form == tensor_form::arrow) {
      TENSORSPAN_TRY(arrow::detail::measure_shape<Tag>(tensor.chunks, shape, is_ragged));
      has_ragged_item_ |= is_ragged;
    }
    if (depth + shape.rank() > max_rank) return make_rank_limit_error();
    const bool visits_items =
        tensor.form == tensor_form::sequence && (reads_types_ || is_built_in_sequence(tensor));
    for (std::size_t axis = 0; axis < (visits_items ? 1 : shape.rank()); ++axis)
      bounds_.add(depth + axis, shape.extents()[axis]);
    if (visits_items) return add_items(tensor, depth + 1);
    return reads_types_ ? add_types(tensor) : status();
  }

  index_span get_shape() const noexcept { return bounds_.maxima(); }
  bool is_ragged() const noexcept { return bounds_.is_ragged() || has_ragged_item_; }

  /// float64 if there is no value.
  dtype get_type() const noexcept {
    const dtype type = promote_types(type_, integer_type_);
    return type == dtype::none ? dtype::float64 : type;
  }

 private:
  void add_type(dtype type) noexcept { type_ = promote_types(type_, get_destination_type(type)); }

  status add_items(const imported_tensor& sequence, std::size_t depth) noexcept {
    if (call_foreign(PyErr_CheckSignals) != 0) return make_python_error();
    for (index_type i = 0; i < sequence.extents()[0]; ++i) {
      ref item;
      TENSORSPAN_TRY(
          get_item(sequence.owner.get(), sequence.is_mapping, static_cast<Py_ssize_t>(i), item));
      type_info info;
      if (!get_item_info(item.get(), info)) return make_python_error();
      if (info.item == item_kind::missing) continue;
      if (is_element(info, sequence.options)) {
        if (!reads_types_) return {};
        add_number(item.get(), info);
        continue;
      }
      imported_tensor row(make_item_options(sequence.options, false));
      TENSORSPAN_TRY(resolve(item.get(), info, row));
      TENSORSPAN_TRY(add(row, depth));
    }
    return {};
  }

  void add_number(PyObject* item, const type_info& info) noexcept {
    if (info.scalar_type != dtype::none) return add_type(info.scalar_type);
    if (PyBool_Check(item)) return add_type(dtype::boolean);
    if (PyComplex_Check(item)) return add_type(dtype::complex128);
    if (PyIndex_Check(item) == 0) return add_type(dtype::float64);
    int overflow = 0;
    if (PyLong_Check(item)) PyLong_AsLongLongAndOverflow(item, &overflow);
    // An integer never becomes a float to fit: one that fits neither type is an error of the copy.
    if (integer_type_ != dtype::uint64) integer_type_ = overflow > 0 ? dtype::uint64 : dtype::int64;
  }

  status add_types(const imported_tensor& tensor) noexcept {
    tensor_measurer parts(true);
    if (tensor.form == tensor_form::scalar) {
      type_info info;
      if (!get_item_info(tensor.owner.get(), info)) return make_python_error();
      if (info.item != item_kind::missing) add_number(tensor.owner.get(), info);
    } else if (tensor.form == tensor_form::dictionary ||
               (tensor.form == tensor_form::table &&
                // pyarrow joins uint64 and signed columns as int64, where NumPy takes float64.
                !(tensor.is_joined() && tensor.parts[0].type() == dtype::int64))) {
      for (std::size_t i = tensor.form == tensor_form::table ? 0 : 1; i < tensor.parts.size(); ++i)
        TENSORSPAN_TRY(parts.add(tensor.parts[i]));
      add_type(parts.get_type());
    } else if (tensor.form == tensor_form::arrow) {
      arrow::detail::tensor_reader reader(tensor.chunks);
      TENSORSPAN_TRY(reader.open());
      for (index_type i = 0; i < reader.column_count(); ++i) {
        TENSORSPAN_TRY(reader.visit_column(i, [&](const arrow::detail::column_reader& column) {
          const dtype type = column.type().leaf().type;
          return add_type(type == dtype::none ? dtype::float64 : type), status();
        }));
      }
    } else if (tensor.type() == dtype::none) {
      imported_tensor dense;
      TENSORSPAN_TRY(materialize(tensor, dense));
      TENSORSPAN_TRY(parts.add(dense));
      add_type(parts.get_type());
    } else {
      add_type(tensor.type());
      if (tensor.has_fill) add_type(tensor.parts.back().type());
    }
    return {};
  }

  extent_bounds bounds_;
  dtype type_ = dtype::none;
  dtype integer_type_ = dtype::none;  // of Python's integers
  bool reads_types_;
  bool has_ragged_item_ = false;
};

/// A missing row has the length 0.
template <class Tag>
status copy_row_lengths(const imported_tensor& tensor, std::span<index_type> lengths) noexcept {
  if (tensor.form == tensor_form::arrow)
    return arrow::detail::copy_row_lengths<Tag>(tensor.chunks, lengths);
  const index_span shape = tensor.extents();
  const bool is_sequence = tensor.form == tensor_form::sequence;
  if (shape.empty() || lengths.size() != static_cast<std::size_t>(shape[0]) ||
      (shape.size() < 2 && !lengths.empty()))
    return make_row_length_count_error(shape, lengths.size());
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    lengths[i] = is_sequence ? 0 : shape[1];
    if (!is_sequence) continue;
    ref item;
    TENSORSPAN_TRY(
        get_item(tensor.owner.get(), tensor.is_mapping, static_cast<Py_ssize_t>(i), item));
    type_info info;
    if (!get_item_info(item.get(), info)) return make_python_error();
    if (info.item == item_kind::missing) continue;
    imported_tensor row(make_item_options(tensor.options, false));
    TENSORSPAN_TRY(resolve(item.get(), info, row));
    if (row.extents().empty()) return add_item_context(make_rank_error({}, 1), {{}, i});
    lengths[i] = row.extents()[0];
  }
  return {};
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
