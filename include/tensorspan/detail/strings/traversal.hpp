// Visits the strings of a tensor in C order.
#pragma once

#include "../layout.hpp"
#include "fixed.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// A string tensor with its axes merged: rows of equally spaced items.
struct string_rows {
  const void* data = nullptr;
  string_reader reader = nullptr;  ///< Null for fixed-width strings.
  string_form form = string_form::bytes;
  index_type item_size = 0;
  index_type size = 0;
  region items;           ///< Its innermost axis is a row.
  byte_range bytes = {};  ///< Of all items, from `data`.

  TENSORSPAN_INLINE index_type get_row_offset(index_type row) const noexcept {
    index_type offset = 0;
    int i = 1;
    for (; i < items.rank - 1; ++i) {
      offset += row % items.axes[i].extent * items.axes[i].source_stride;
      row /= items.axes[i].extent;
    }
    return offset + row * items.axes[i].source_stride;
  }

  fixed_run get_run(index_type offset) const noexcept {
    const auto* const base = static_cast<const byte*>(data);
    return {base + offset, items.axes[0].extent, items.axes[0].source_stride, item_size,
            base + bytes.end};
  }

  /// Fetches elements from index `first` on, and returns how many: at least 1.
  std::size_t read(index_type first, std::span<string_element> out) const noexcept {
    const axis row = items.axes[0];
    const index_type column = first % row.extent;
    const index_type offset = get_row_offset(first / row.extent) + column * row.source_stride;
    out = out.first(min_value(out.size(), static_cast<std::size_t>(row.extent - column)));
    if (reader != nullptr) return reader(data, offset, row.source_stride, out);
    const fixed_run run = get_run(offset);
    index_type i = 0;
    for (string_element& element : out)
      element = trim_item<scalar>(run.source + i++ * run.stride, run, form);
    return out.size();
  }
};

/// The kernel that writes every string to a sink.
template <class Sink>
struct string_kernel {
  struct job {
    const string_rows* rows;
    Sink* sink;
  };

  template <class V>
  static constexpr bool supports = true;

  template <class V>
  static TENSORSPAN_INLINE bool run(const job& strings) noexcept {
    const string_rows& rows = *strings.rows;
    Sink sink = *strings.sink;  // in registers, which stores cannot alias
    const bool is_written = rows.reader ? write_fetched<V>(rows, sink) : write_fixed<V>(rows, sink);
    *strings.sink = sink;
    return is_written;
  }

  template <class V>
  static TENSORSPAN_INLINE bool write_fixed(const string_rows& rows, Sink& sink) noexcept {
    fixed_writer<V, Sink> writer(rows.get_run(0), rows.form);
    for (index_type row = 0, left = rows.size; left > 0; ++row, left -= rows.items.axes[0].extent) {
      if (!writer.write(sink, rows.get_run(rows.get_row_offset(row)))) return false;
    }
    return true;
  }

  template <class V>
  static TENSORSPAN_INLINE bool write_fetched(const string_rows& rows, Sink& sink) noexcept {
    const index_type extent = rows.items.axes[0].extent, stride = rows.items.axes[0].source_stride;
    string_element batch[string_batch_size];
    for (index_type row = 0, left = rows.size; left > 0; ++row, left -= extent) {
      const index_type offset = rows.get_row_offset(row);
      for (index_type first = 0; first < extent;) {
        const auto batch_size =
            static_cast<std::size_t>(min_value(extent - first, string_batch_size));
        const std::size_t count =
            rows.reader(rows.data, offset + first * stride, stride, {batch, batch_size});
        if constexpr (!Sink::writes) sink.check_overlap({batch, count});
        if (!write_batch<V>(sink, {batch, count})) return false;
        first += static_cast<index_type>(count);
      }
    }
    return true;
  }
};

/// Returns false if a string is invalid or the sink is full.
template <class Sink>
bool write_strings(const string_rows& rows, Sink& sink) noexcept {
  return rows.size == 0 || dispatch<string_kernel<Sink>>(current_cpu_level())({&rows, &sink});
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
