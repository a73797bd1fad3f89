// Measures Arrow lists whose lengths may differ.
#pragma once

#include "../extent_bounds.hpp"
#include "numbers.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail {

/// Calls `visit(axis, length)` for each list of `items`, at level `depth`, and of the lists inside
/// them down to `last_axis`. A null list has the length any_extent.
template <class Visit>
status for_each_list(const column_reader& column, std::size_t depth, const slice& items,
                     std::size_t last_axis, const Visit& visit) noexcept {
  const level& current = column.type().levels[depth];
  if (items.count == 0 || depth + 1 == column.type().depth || current.axis > last_axis) return {};
  TENSORSPAN_TRY(column_reader::check_items(current, items, nullptr));
  for (index_type i = 0; i < items.count; ++i) {
    const slice item{items.values, items.first + i, 1};
    const bool is_null = column_reader::count_present(current, item) == 0;
    slice children{};
    if (!is_null) TENSORSPAN_TRY(column_reader::get_children(current, item, children));
    if (is_null || !current.is_encoding())
      visit(current.axis, is_null                         ? any_extent
                          : current.has_variable_length() ? children.count
                                                          : column.type().extents[current.axis]);
    TENSORSPAN_TRY(for_each_list(column, depth + 1, children, last_axis, visit));
  }
  return {};
}

template <class Visit>
status for_each_list(const tensor_reader& reader, std::size_t last_axis,
                     const Visit& visit) noexcept {
  return reader.visit_column(0, [&](const column_reader& column) {
    for (const array& chunk : reader.data().arrays())
      TENSORSPAN_TRY(for_each_list(column, 0, reader.get_rows(chunk, 0), last_axis, visit));
    return status();
  });
}

/// Sets `shape` to the greatest length on each axis.
template <class Tag = void>
status measure_shape(const chunks& data, shape_buffer& shape, bool& is_ragged) noexcept {
  tensor_reader reader(data);
  TENSORSPAN_TRY(reader.open());
  shape = reader.shape(), is_ragged = false;
  const std::size_t last_axis = reader.get_last_variable_axis();
  if (last_axis == 0) return {};
  index_type extents[max_rank];
  bool is_seen[max_rank] = {};
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) extents[axis] = shape.extents()[axis];
  TENSORSPAN_TRY(for_each_list(reader, last_axis, [&](std::size_t axis, index_type length) {
    if (length == any_extent) return;
    is_ragged |= std::exchange(is_seen[axis], true) && length != extents[axis];
    extents[axis] = max_value(extents[axis], length);
  }));
  const std::size_t rank = shape.rank();
  return shape.clear(), shape.push(index_span{extents, rank});
}

/// A null row has the length 0.
template <class Tag = void>
status copy_row_lengths(const chunks& data, std::span<index_type> lengths) noexcept {
  tensor_reader reader(data);
  TENSORSPAN_TRY(reader.open());
  TENSORSPAN_TRY(reader.check_rows());
  const index_span shape = reader.shape().extents();
  if (shape.size() < 2 || lengths.size() != static_cast<std::size_t>(shape[0]))
    return make_row_length_count_error(shape, lengths.size());
  for (index_type& length : lengths) length = shape[1];
  if (reader.is_matrix()) return {};
  index_type* next = lengths.data();
  return for_each_list(reader, 1, [&](std::size_t /*axis*/, index_type length) {
    *next++ = max_value<index_type>(length, 0);
  });
}

/// Writes the rows one after the other. `out` must have the sum of their lengths.
template <class Tag>
status concatenate_rows(const chunks& data, const destination& out, cast policy) noexcept {
  shape_buffer shape;
  bool is_ragged = false;
  TENSORSPAN_TRY(measure_shape<Tag>(data, shape, is_ragged));
  tensor_reader reader(data);
  TENSORSPAN_TRY(reader.open());
  if (is_ragged || !reader.is_matrix())
    TENSORSPAN_TRY(reader.set_list_lengths(shape.extents(), true));
  writer values(with_plane_kernels<Tag>(out), policy, {});
  return write_numbers(reader, values);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail
