// pyarrow's tables and record batches. Exporting a column takes as long as copying a thousand
// numbers, so pyarrow joins a wide, short table into one matrix, which is used if it is exact.
#pragma once

#include "../protocols/arrow.hpp"
#include "numpy.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail::pyarrow {

/// Tells whether a joined number may differ from its column's: a finite float so large that it may
/// be a rounded integer, or a negative int64, which may be a wrapped uint64.
struct may_be_inexact {
  struct job {
    const byte* data;
    ptrdiff_t byte_count;  ///< At least one vector.
    dtype type;            ///< float32, float64 or int64.
  };

  template <class V>
  static constexpr bool supports = V::size <= 32;

  template <class V>
  static TENSORSPAN_INLINE bool run(const job& numbers) noexcept {
    const bool is_single = numbers.type == dtype::float32;
    const auto repeat = [=](u64 single, u64 full) {
      return is_single ? single * get_lane_ones(sizeof(float)) : full;
    };
    const u64 sign = repeat(ieee<float>::sign_mask, ieee<double>::sign_mask);
    // Added to a magnitude that has reached their limit, these carry into its sign.
    const V inexact_bias =
        sign - repeat(ieee<float>::power_of_two(24), ieee<double>::power_of_two(53));
    const V infinity_bias = sign - repeat(ieee<float>::infinity, ieee<double>::infinity);
    const V magnitude_mask = ~sign;
    const ptrdiff_t last = numbers.byte_count - V::size;
    V all_bits{}, large_bits{};
    for (ptrdiff_t next = 0; next < last + V::size; next += V::size) {
      const V v = V::template load_extended<u64, u64>(numbers.data + min_value(next, last));
      all_bits |= v;
      large_bits |=
          add<u64>(v & magnitude_mask, inexact_bias) ^ add<u64>(v & magnitude_mask, infinity_bias);
    }
    return test_any_bits(numbers.type == dtype::int64 ? all_bits : large_bits, sign);
  }
};

/// A table must have this many columns to be joined, so that its matrix fills a vector.
inline constexpr Py_ssize_t min_joined_column_count = 8;

/// After an error it returns false, and an exception is pending.
inline bool should_join(PyObject* table, import_options options) noexcept {
  if (options.expects_strings || options.has_scale || options.is_item || options.depth != 0)
    return false;
  const Py_ssize_t column_count = to_count(get_attribute<"num_columns">(table));
  const Py_ssize_t row_count = column_count < min_joined_column_count ? 0 : get_length(table);
  return row_count > 0 && row_count <= (column_count <= 512 ? 2048 : 1024) &&
         numpy::get_api() != nullptr;
}

/// Sets `columns` to the joined matrix, with one row for each column. Returns false if its values
/// may have changed, or if a column has nulls or no numbers. An exception may then be pending.
TENSORSPAN_NOINLINE inline bool try_join(PyObject* table, imported_tensor& columns) noexcept {
  // The arguments are null_to_nan and row_major.
  const ref matrix = call_method<"to_numpy">(call_method<"to_tensor">(table, Py_False, Py_False));
  const ref transposed = get_attribute<"T">(matrix);
  if (numpy::as_plain_array(transposed.get()) == nullptr ||
      !numpy::open_array_data(transposed.get(), columns) || columns.form != tensor_form::strided)
    return false;
  const any_view& view = columns.view;
  const may_be_inexact::job numbers{static_cast<const byte*>(view.data()),
                                    static_cast<ptrdiff_t>(view.size() * size_of(view.type())),
                                    view.type()};
  if (view.rank() != 2 || view.shape()[0] < min_joined_column_count || view.size() == 0 ||
      !view.is_contiguous())
    return false;
  return (numbers.type != dtype::float32 && numbers.type != dtype::float64 &&
          numbers.type != dtype::int64) ||
         !dispatch<may_be_inexact>(current_cpu_level())(numbers);
}

/// A converter from a joined table to its columns in their own types.
inline status reopen_columns(PyObject* table, imported_tensor& out) noexcept {
  type_info info;
  return get_type_info(table, info) ? open_arrow(table, info, out) : make_python_error();
}

TENSORSPAN_NOINLINE inline status open_columns(PyObject* table, const type_info& info,
                                               imported_tensor& out) noexcept {
  if (should_join(table, out.options)) {
    out.parts = {};
    TENSORSPAN_TRY(out.parts.grow(1));
    if (imported_tensor& columns = out.parts[0]; try_join(table, columns)) {
      columns.first_column = 0;
      out.set_form(tensor_form::table, route::columns, ref::borrow(table));
      out.materialize = &reopen_columns;
      out.copied = true;
      return out.set_shape({columns.extents()[1], columns.extents()[0]});
    }
    out.parts = {};
  }
  TENSORSPAN_TRY(clear_recoverable_error());
  return open_arrow(table, info, out);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail::pyarrow
