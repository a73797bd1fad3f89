// Writes a table, whose columns each have their own type and memory, as rows by columns.
#pragma once

#include <cstddef>

#include "execute/column_blocks.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Writes one column at a time at its final positions. Blocks of rows stay cached between columns.
TENSORSPAN_NOINLINE inline status scatter_columns(writer& out, std::size_t origin, extents size,
                                                  column_writer write) noexcept {
  const index_type block_size =
      out.is_validating() ? size.rows : max_value<index_type>(32768 / size.columns, 256);
  for (index_type row = 0; row < size.rows; row += block_size) {
    for (index_type column = 0; column < size.columns; ++column) {
      out.seek(origin + static_cast<std::size_t>(row * size.columns + column),
               static_cast<std::size_t>(size.columns));
      TENSORSPAN_TRY(write({row, min_value<index_type>(block_size, size.rows - row), column, 1}));
    }
  }
  return {};
}

/// Calls `write` until the whole table is written. A call `is_repeatable` if it writes only the
/// block's rows and has no other effect. The table is then transposed, or scattered to name an
/// error.
TENSORSPAN_NOINLINE inline status write_table(writer& out, index_type row_count,
                                              index_type column_count, bool is_repeatable,
                                              column_writer write) noexcept {
  if (row_count == 0 || column_count == 0) return {};
  const std::size_t origin = out.position();
  const extents size{static_cast<ptrdiff_t>(row_count), static_cast<ptrdiff_t>(column_count)};
  const auto write_blocks =
      reinterpret_cast<decltype(&write_column_blocks<void>)>(out.kernels().write_column_blocks);
  const bool is_written =
      is_repeatable && out.can_transpose() &&
      (row_count == 1 || column_count == 1
           ? try_write_columns(out, origin, {0, row_count, 0, column_count}, write)
           : write_blocks != nullptr && write_blocks(out, size, write));
  if (!is_written) TENSORSPAN_TRY(scatter_columns(out, origin, size, write));
  return out.seek(origin + static_cast<std::size_t>(row_count * column_count)), status();
}

TENSORSPAN_COLD inline status add_column_context(const status& error, index_type index,
                                                 const char* name) noexcept {
  return status::failure(error.code(), "column %lld ('%.40s'): %s", static_cast<long long>(index),
                         name, error.message());
}

TENSORSPAN_COLD inline status make_nested_column_error() noexcept {
  return status::failure(errc::shape_mismatch,
                         "it holds lists, which a table of several columns cannot; pass it alone");
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
