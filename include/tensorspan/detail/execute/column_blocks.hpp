// Writes a matrix that arrives column by column, as a transposition.
#pragma once

#include "../callback.hpp"
#include "writer.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// A rectangle of a table.
struct table_block {
  index_type first_row;
  index_type row_count;
  index_type first_column;
  index_type column_count;
};

/// A table of up to this many rows never serves as its own buffer.
inline constexpr index_type max_short_table_rows = 512;

/// Writes the first column of a block. It may go on with the others, one after the other.
using column_writer = callback<const table_block&>;

/// Writes the columns of `block` one after the other from `position`. Returns false after an error.
TENSORSPAN_NOINLINE inline bool try_write_columns(writer& out, std::size_t position,
                                                  table_block block, column_writer write) noexcept {
  out.seek(position);
  const ptrdiff_t column_bytes =
      static_cast<ptrdiff_t>(block.row_count) * static_cast<ptrdiff_t>(size_of(out.type()));
  while (block.column_count > 0) {
    const ptrdiff_t start = out.offset();
    if (!write(block)) return false;
    const ptrdiff_t size = out.offset() - start;
    const index_type count = size == column_bytes ? 1 : size / column_bytes;
    block.first_column += count, block.column_count -= count;
  }
  return true;
}

/// Writes a table at the writer's position, by converting the columns of one tile after another
/// into a buffer, and transposing them from there. Requires can_transpose(). Each function returns
/// false after an error, whose index would be wrong. A template, so that only the programs that
/// copy matrices compile it.
template <class Tag>
struct table_transposer {
  writer& out;
  extents size;
  column_writer write;
  std::size_t origin = out.position();
  ptrdiff_t element_size = static_cast<ptrdiff_t>(size_of(out.type()));

  /// A tall table's last rows serve the others as a buffer, so that each call writes many values.
  bool run() const noexcept {
    if (out.is_validating()) return write_rows(0, size.rows, size, out.output(), false);
    // An odd multiple of 16, or the buffer's columns would compete for the same cache sets.
    const ptrdiff_t height = (32768 / size.columns & -32) + 16;
    const ptrdiff_t last =
        2 * height > max_short_table_rows && size.rows >= 2 * height ? size.rows - height : 0;
    byte* const last_rows = out.output() + out.offset() + last * size.columns * element_size;
    return write_rows(0, last, {height, size.columns}, last_rows, true) && write_on_stack(last);
  }

  TENSORSPAN_NOINLINE bool write_on_stack(ptrdiff_t first_row) const noexcept {
    alignas(cache_line_size) byte buffer[max_tile_bytes];
    // A tile's rows are about a cache line long, so that its columns are long.
    const ptrdiff_t capacity = max_tile_bytes / element_size, row_count = size.rows - first_row;
    const ptrdiff_t min_width = max_value<ptrdiff_t>(cache_line_size / element_size, 16);
    const ptrdiff_t width =
        size.columns < 32
            ? size.columns
            : min_value(size.columns, max_value(min_width, capacity / row_count & -16));
    return write_rows(first_row, size.rows, {divide_evenly(row_count, capacity / width), width},
                      buffer, false);
  }

  TENSORSPAN_NOINLINE bool write_rows(ptrdiff_t first, ptrdiff_t last, extents tile, byte* buffer,
                                      bool may_bypass_cache) const noexcept {
    for (ptrdiff_t row = first; row < last; row += tile.rows) {
      const ptrdiff_t row_count = min_value(tile.rows, last - row);
      for (ptrdiff_t next = 0; next < size.columns; next += tile.columns) {
        // The last tile is at least 16 columns wide, and may overlap the one before.
        const ptrdiff_t column = min_value(next, max_value<ptrdiff_t>(size.columns - 16, 0));
        const ptrdiff_t column_count = min_value(tile.columns, size.columns - column);
        byte* const output = out.begin_reordering(buffer);
        const bool is_written =
            try_write_columns(out, 0, {row, row_count, column, column_count}, write);
        out.end_reordering(output);
        if (!is_written) return false;
        out.seek(origin + static_cast<std::size_t>(row * size.columns + column));
        if (!out.is_validating())
          out.write_transposed(buffer, {row_count, column_count}, size.columns, may_bypass_cache);
      }
    }
    return true;
  }
};

template <class Tag>
bool write_column_blocks(writer& out, extents size, column_writer write) noexcept {
  return table_transposer<Tag>{out, size, write}.run();
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
