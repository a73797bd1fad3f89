// Writes Arrow numbers under the options that change the shape: `pad` and `indices`.
#pragma once

#include "../growable_array.hpp"
#include "numbers.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail {

/// Writes the rows that `indices` selects. It allocates only for several chunks.
template <class Tag>
class selected_row_writer {
 public:
  selected_row_writer(const tensor_reader& reader, writer& out) noexcept
      : reader_(reader), chunks_(reader.data().arrays()), out_(out) {}

  /// Writes rows [first, first + count) of the result.
  status write(index_type first, index_type count) noexcept {
    if (chunks_.size() > 1) TENSORSPAN_TRY(chunk_starts_.grow(chunks_.size()));
    for (std::size_t i = 0; i < chunk_starts_.size(); ++i)
      chunk_starts_[i] = i == 0 ? 0 : chunk_starts_[i - 1] + chunks_[i - 1].length;
    const auto write_column = [&](const table_block& block) {
      const index_type index = block.first_column, row = block.first_row,
                       row_count = block.row_count;
      return reader_.visit_column(index, [&](const column_reader& column) {
        const bool is_plain =
            column.type().depth == 1 && column.type().leaf().kind == level_kind::primitive;
        for (index_type done = 0; done < row_count; done += is_plain ? index_batch_size : 1) {
          TENSORSPAN_TRY(is_plain ? write_values(column, index, first + row + done,
                                                 min_value(row_count - done, index_batch_size))
                                  : write_row(column, index, first + row + done));
        }
        return status();
      });
    };
    return reader_.is_matrix()
               ? write_table(out_, count, reader_.column_count(), true, write_column)
               : write_column({0, count, 0, 1});
  }

 private:
  struct located_row {
    slice rows;        ///< All of the column in the row's chunk.
    index_type index;  ///< In `rows`.
    bool is_null;      ///< Whether the table's whole row is null.
  };

  located_row find_row(index_type column_index, index_type row) const noexcept {
    const std::size_t index = find_last_match(
        chunk_starts_.size(), [&](std::size_t chunk) { return chunk_starts_[chunk] <= row; });
    row -= index == 0 ? 0 : chunk_starts_[index];
    const slice table = slice::of(&chunks_[index]),
                rows = reader_.get_rows(chunks_[index], column_index);
    return {rows, row,
            rows.values != table.values && table.may_have_nulls() && !table.get_bit(0, row)};
  }

  status write_row(const column_reader& column, index_type column_index,
                   index_type result_row) noexcept {
    const index_type source_row = out_.extension()->get_source_row(result_row);
    const auto [rows, row, is_null] = find_row(column_index, source_row);
    if (is_null)
      return out_.write_missing(
          column.shape().size() / static_cast<std::size_t>(reader_.row_count()), "a null row");
    return number_reader(column).write({rows.values, rows.first + row, 1}, source_row, out_);
  }

  status write_values(const column_reader& column, index_type column_index, index_type first,
                      index_type count) noexcept {
    const dtype type = column.type().leaf().type;
    const auto size = static_cast<ptrdiff_t>(size_of(type));
    std::byte values[index_batch_size * sizeof(double)], nulls[index_batch_size];
    bool has_nulls = false;
    for (index_type i = 0; i < count; ++i) {
      const index_type source_row = out_.extension()->get_source_row(first + i);
      const located_row found = find_row(column_index, source_row);
      const slice& rows = found.rows;
      const index_type row = found.index;
      if (rows.values != checked_values_) {
        TENSORSPAN_TRY(rows.check(2));
        TENSORSPAN_TRY(check_disjoint(&out_, rows, 0, 1, rows.count));
        TENSORSPAN_TRY(check_disjoint(&out_, rows, 1, 8 * size_of(type), rows.count));
        checked_values_ = rows.values;
      }
      const bool is_null = found.is_null || (rows.may_have_nulls() && !rows.get_bit(0, row));
      if (is_null && !out_.has_missing())
        return make_missing_value_error({}, static_cast<std::size_t>(source_row), "null");
      nulls[i] = std::byte{is_null}, has_nulls |= is_null;
      with_element_size(size, [&](auto bytes) {
        if (bytes <= sizeof(double))
          std::memcpy(values + i * size, rows.get_entries(1, bytes) + row * size, bytes);
      });
    }
    const auto write_range = [&](index_type begin, index_type length) {
      return out_.write(values + begin * size, type, static_cast<std::size_t>(length));
    };
    if (!has_nulls) return write_range(0, count);
    return out_.extension()->write_masked(out_, {nulls, 0, false}, count, write_range);
  }

  const tensor_reader& reader_;
  std::span<const array> chunks_;
  writer& out_;
  growable_array<index_type> chunk_starts_;
  const array* checked_values_ = nullptr;
};

inline row_handling get_row_handling(const chunks& data) noexcept {
  tensor_reader reader(data);
  return reader.open() && reader.get_last_variable_axis() != 0 ? row_handling::padded
                                                               : row_handling::uniform;
}

/// Writes rows [first, first + count) of the result, if there are indices, or else all of them.
/// Lists of variable length take their lengths from `shape`.
template <class Tag>
status write_with_options(const chunks& data, index_span shape, index_type first, index_type count,
                          writer& out) noexcept {
  tensor_reader reader(data);
  TENSORSPAN_TRY(reader.open());
  const bool is_variable = reader.get_last_variable_axis() != 0;
  if (is_variable) TENSORSPAN_TRY(reader.set_list_lengths(shape, out.has_pad()));
  if (!out.extension()->has_indices) return write_numbers(reader, out);
  if (any_view view; !is_variable && !reader.is_matrix() && view_numbers(data, view))
    return out.extension()->write_selected(out, view.elements(), first, count);
  return selected_row_writer<Tag>(reader, out).write(first, count);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail
