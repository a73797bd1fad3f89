// Arrow chunks as one tensor: its shape and its columns, for numbers and strings alike.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../table.hpp"
#include "column_reader.hpp"
#include "structs.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail {

/// A column; a table, which is rows by columns; or a table of one column of lists, which is read
/// as that column.
class tensor_reader {
 public:
  TENSORSPAN_NOINLINE explicit tensor_reader(const chunks& data) noexcept
      : data_(data), is_table_(is_table(data.type())) {}

  /// Validates the chunks and infers the shape.
  TENSORSPAN_NOINLINE status open() noexcept {
    for (const array& chunk : data_.arrays()) {
      const slice rows = slice::of(&chunk);
      TENSORSPAN_TRY(rows.check(is_table_ ? 1 : 0));
      if (chunk.length > INT64_MAX - row_count_)
        return make_malformed_error("the chunks' lengths overflow");
      if (row_count_ == 0 && chunk.length != 0) first_chunk_ = &chunk;
      row_count_ += chunk.length;
    }
    if (column_count() == 1) TENSORSPAN_TRY(add_context(open_column(0, only_column_), 0));
    return is_matrix() ? matrix_shape_.push({row_count_, column_count()}) : status();
  }

  const chunks& data() const noexcept { return data_; }
  index_type row_count() const noexcept { return row_count_; }
  index_type column_count() const noexcept { return is_table_ ? data_.type().n_children : 1; }

  /// Whether the tensor is rows by columns.
  bool is_matrix() const noexcept {
    return is_table_ && (column_count() != 1 || only_column_.shape().rank() == 1);
  }

  const shape_buffer& shape() const noexcept {
    return is_matrix() ? matrix_shape_ : only_column_.shape();
  }

  /// dtype::none for a matrix, and for values that no dtype holds.
  dtype type() const noexcept {
    return is_matrix() ? dtype::none : only_column_.type().leaf().type;
  }

  /// Requires that there is one column.
  const column_reader& only_column() const noexcept { return only_column_; }

  /// Returns the last axis whose lists can differ in length, or 0.
  std::size_t get_last_variable_axis() const noexcept {
    std::size_t axis = 0;
    for (std::size_t depth = 0; depth < only_column_.type().depth; ++depth) {
      const level& current = only_column_.type().levels[depth];
      if (current.has_variable_length()) axis = current.axis;
    }
    return axis;
  }

  /// As column_reader's. Requires that there is one column.
  status set_list_lengths(index_span shape, bool is_padded) noexcept {
    return only_column_.set_list_lengths(shape, is_padded);
  }

  /// Counts the rows of `chunk` from `first` up to the table's next null row.
  TENSORSPAN_NOINLINE index_type count_present_rows(const array& chunk,
                                                    index_type first) const noexcept {
    const slice rows{&chunk, first, chunk.length - first};
    return is_table_ ? rows.find_first_null() : rows.count;
  }

  /// Fails if a table has a null row.
  TENSORSPAN_NOINLINE status check_rows() const noexcept {
    index_type first_row = 0;
    for (const array& chunk : data_.arrays()) {
      if (const index_type count = count_present_rows(chunk, 0); count < chunk.length)
        return make_missing_value_error({}, static_cast<std::size_t>(first_row + count),
                                        "a null row");
      first_row += chunk.length;
    }
    return {};
  }

  /// May return null.
  const schema* get_schema(index_type column_index) const noexcept {
    return is_table_ ? get_child(data_.type(), column_index) : &data_.type();
  }

  /// The rows of one column in one chunk.
  slice get_rows(const array& chunk, index_type column_index) const noexcept {
    const slice rows = slice::of(&chunk);
    return is_table_ ? slice{rows.get_child(column_index), rows.start(), rows.count} : rows;
  }

  /// Adds to an error the name of a table's column.
  TENSORSPAN_NOINLINE status add_context(const status& outcome, index_type index) const noexcept {
    if (outcome) return {};
    if (!is_table_) return outcome;
    const schema* const column = get_schema(index);
    return add_column_context(outcome, index,
                              column == nullptr || column->name == nullptr ? "" : column->name);
  }

  /// Returns `visit(column_reader)`. An error names the column of a table.
  TENSORSPAN_NOINLINE status visit_column(index_type index,
                                          callback<const column_reader&> visit) const noexcept {
    if (column_count() == 1) return add_context(visit(only_column_), index);
    column_reader column;
    if (const status opened = open_column(index, column); !opened)
      return add_context(opened, index);
    return add_context(column.shape().rank() == 1 ? visit(column) : make_nested_column_error(),
                       index);
  }

  /// Calls `visit(column_reader, leaf_run)` for all runs, column by column.
  TENSORSPAN_NOINLINE status
  for_each_run(callback<const column_reader&, const leaf_run&> visit) const noexcept {
    TENSORSPAN_TRY(check_rows());
    index_type index = 0;
    const auto visit_chunks = [&](const column_reader& column) {
      const auto visit_run = [&](const leaf_run& run, index_type /*first*/) {
        return visit(column, run);
      };
      index_type first_row = 0;
      for (const array& chunk : data_.arrays()) {
        TENSORSPAN_TRY(column.for_each_run(get_rows(chunk, index), first_row, nullptr, visit_run));
        first_row += chunk.length;
      }
      return status();
    };
    for (; index < column_count(); ++index) TENSORSPAN_TRY(visit_column(index, visit_chunks));
    return {};
  }

  /// Returns the error for ragged or null lists if there are any, or else `shape_error`: the shape
  /// of ragged data, which comes from its first row, would mislead.
  TENSORSPAN_COLD static status diagnose_shape_error(const chunks& data,
                                                     const status& shape_error) noexcept {
    tensor_reader reader(data);
    if (!reader.open() || reader.is_matrix()) return shape_error;
    const status outcome =
        reader.for_each_run([](const column_reader&, const leaf_run&) { return status(); });
    return outcome ? shape_error : outcome;
  }

 private:
  status open_column(index_type index, column_reader& column) const noexcept {
    return column.open(get_schema(index), row_count_,
                       first_chunk_ == nullptr ? slice{} : get_rows(*first_chunk_, index));
  }

  const chunks& data_;
  bool is_table_;
  const array* first_chunk_ = nullptr;  // the first with rows
  index_type row_count_ = 0;
  column_reader only_column_;
  shape_buffer matrix_shape_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail
