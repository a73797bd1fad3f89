// Writes an imported tensor of any form but deferred to a writer, in one pass.
#pragma once

#include <cstddef>

#include "../traversal.hpp"
// Python.h comes first.
#include "../../arrow/numbers.hpp"
#include "../../dictionary.hpp"
#include "../../sparse.hpp"
#include "../../table.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

TENSORSPAN_HIDDEN status write_tensor(const imported_tensor& tensor, writer& out) noexcept;

/// Defined in copy.hpp.
TENSORSPAN_HIDDEN status write_sequence(const imported_tensor& sequence, writer& out) noexcept;

/// Whether writing `tensor` reads Python objects. If so, it must not be written twice.
TENSORSPAN_NOINLINE inline bool holds_objects(const imported_tensor& tensor) noexcept {
  bool found = tensor.form == tensor_form::sequence || tensor.form == tensor_form::scalar;
  for (const imported_tensor& part : tensor.parts) found |= holds_objects(part);
  return found;
}

TENSORSPAN_NOINLINE inline status write_current_view(const imported_tensor& tensor,
                                                     writer& out) noexcept {
  if (tensor.storage_offset < 0) return tensor.view.write_to(out);
  any_view view;
  TENSORSPAN_TRY(get_current_view(tensor, view));
  return view.write_to(out);
}

/// What only a copy with options needs. options.hpp defines these, and sets them as the `adapter`
/// of the writer's extension.
struct option_hooks {
  status (*write_masked_rows)(const imported_tensor&, index_type, index_type, writer&) noexcept;
  status (*write_padded_item)(const imported_tensor&, index_span, writer&) noexcept;
};

inline const option_hooks* get_option_hooks(const writer& out) noexcept {
  return out.extension() == nullptr ? nullptr
                                    : static_cast<const option_hooks*>(out.extension()->adapter);
}

/// Writes `count` rows of a masked tensor, from row `first`. One of rank 0 has one row.
inline status write_masked_rows(const imported_tensor& tensor, index_type first, index_type count,
                                writer& out) noexcept {
  const option_hooks* const hooks = get_option_hooks(out);
  return hooks == nullptr ? check_present(tensor, 0, tensor.size())
                          : hooks->write_masked_rows(tensor, first, count, out);
}

TENSORSPAN_NOINLINE inline status write_dictionary_rows(const imported_tensor& tensor,
                                                        index_type first, index_type count,
                                                        writer& out) noexcept {
  any_view codes;
  any_view categories;
  TENSORSPAN_TRY(get_current_view(tensor.parts[0], codes));
  TENSORSPAN_TRY(get_current_view(tensor.parts[1], categories));
  return write_dictionary(out, codes, categories, first, count);
}

TENSORSPAN_NOINLINE inline status write_sparse(const imported_tensor& tensor,
                                               writer& out) noexcept {
  growable_array<any_view> views;
  const result<sparse_view> source = make_sparse_view(tensor, views);
  return source ? sparse_writer(*source, out).write() : source.error();
}

inline bool can_split_rows(const imported_tensor& column) noexcept {
  return column.form == tensor_form::dictionary || column.form == tensor_form::masked ||
         (column.form == tensor_form::strided && column.storage_offset < 0);
}

/// A column that cannot be split into blocks of rows is written whole, with the first block.
TENSORSPAN_NOINLINE inline status write_part(const imported_tensor& part, const table_block& block,
                                             writer& out) noexcept {
  const index_type first = block.first_row, count = block.row_count;
  if (part.form == tensor_form::dictionary) return write_dictionary_rows(part, first, count, out);
  if (part.form == tensor_form::masked) return write_masked_rows(part, first, count, out);
  if (!can_split_rows(part)) return first == 0 ? write_tensor(part, out) : status();
  strided_elements columns = part.view.elements();
  const bool is_matrix = columns.shape.size() == 2;
  const index_type skipped_count = block.first_column - part.first_column;
  const index_type row_stride = columns.byte_strides[is_matrix ? 1 : 0];
  const index_type shape[] = {
      is_matrix ? min_value(columns.shape[0] - skipped_count, block.column_count) : 1, count};
  const index_type strides[] = {columns.byte_strides[0], row_stride};
  columns.data =
      static_cast<const std::byte*>(columns.data) + skipped_count * strides[0] + first * row_stride;
  const auto size = static_cast<index_type>(size_of(columns.type));
  if (row_stride == size && (shape[0] == 1 || strides[0] == count * size))
    return out.write(columns.data, columns.type, static_cast<std::size_t>(shape[0] * count),
                     columns.swapped);
  columns.shape = shape, columns.byte_strides = strides;
  return out.write(columns);
}

TENSORSPAN_NOINLINE inline status write_columns(const imported_tensor& table,
                                                writer& out) noexcept {
  // One block is a transposed matrix. After an error, its columns are written again to name it.
  if (table.parts.size() == 1 && table.parts[0].extents().size() == 2 && out.can_transpose()) {
    strided_elements rows = table.parts[0].view.elements();
    const index_type strides[] = {rows.byte_strides[1], rows.byte_strides[0]};
    rows.shape = table.extents(), rows.byte_strides = strides;
    const std::size_t origin = out.position();
    if (out.write(rows)) return {};
    out.seek(origin);
  }
  bool is_repeatable = true;
  // A column may be the destination's own, which a tall table's buffer would overwrite.
  for (const imported_tensor& part : table.parts)
    is_repeatable =
        is_repeatable && can_split_rows(part) &&
        (table.extents()[0] <= max_short_table_rows || part.form == tensor_form::dictionary ||
         out.check_disjoint(part.view.elements()));
  const imported_tensor* part = table.parts.data();
  return write_table(
      out, table.extents()[0], table.extents()[1], is_repeatable, [&](const table_block& block) {
        // Most calls are for the part after the last, which saves a search.
        ++part;
        if (part == table.parts.end() || part->first_column != block.first_column)
          part = &find_part(table, block.first_column);
        const status outcome = write_part(*part, block, out);
        return outcome ? status()
                       : add_column_name(outcome, table.owner,
                                         static_cast<std::size_t>(block.first_column));
      });
}

TENSORSPAN_NOINLINE inline status write_tensor(const imported_tensor& tensor,
                                               writer& out) noexcept {
  switch (tensor.form) {
    case tensor_form::strided: return write_current_view(tensor, out);
    case tensor_form::masked:
      return write_masked_rows(tensor, 0, tensor.extents().empty() ? 1 : tensor.extents()[0], out);
    case tensor_form::arrow: return arrow::detail::write_numbers(tensor.chunks, out);
    case tensor_form::table: return write_columns(tensor, out);
    case tensor_form::dictionary: return write_dictionary_rows(tensor, 0, tensor.extents()[0], out);
    case tensor_form::sparse: return write_sparse(tensor, out);
    default: return write_sequence(tensor, out);
  }
}

/// The errors of a piece that is not strided have indices relative to the piece, so this adds the
/// index of the batch item that starts at element `position`.
TENSORSPAN_COLD inline status add_piece_context(const status& error, const imported_tensor& piece,
                                                const writer& out, std::size_t position) noexcept {
  const index_span shape = out.shape();
  const std::size_t rank = min_value(piece.extents().size(), shape.size());
  if (piece.form == tensor_form::strided || rank == shape.size()) return error;
  for (const index_type extent : shape.last(rank))
    position /= static_cast<std::size_t>(max_value<index_type>(extent, 1));
  return add_item_context(
      error, describe_item(shape.first(shape.size() - rank), position, out.extension()));
}

TENSORSPAN_NOINLINE inline status write_piece(const imported_tensor& piece, writer& out) noexcept {
  const std::size_t position = piece.form == tensor_form::strided ? 0 : out.position();
  const status outcome = write_tensor(piece, out);
  return outcome ? status() : add_piece_context(outcome, piece, out, position);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
