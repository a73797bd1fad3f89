// Checks, views and writes the numbers of an Arrow tensor.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "../../any_view.hpp"
#include "../decimal.hpp"
#include "../dictionary.hpp"
#include "../execute/writer.hpp"
#include "../table.hpp"
#include "tensor_reader.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail {

TENSORSPAN_COLD inline status make_type_error(std::string_view format,
                                              std::string_view extension) noexcept {
  const char* cause = "not a number or a list of numbers";
  if (format.find_first_of("uUzZvw") == 0) cause = "text or bytes, not a number";
  if (format.starts_with('t') || extension == "pandas.period")
    cause = "a date or a duration, not a number; cast it to an integer first";
  char name[41] = {};
  (extension.empty() ? format : extension).copy(name, sizeof name - 1);
  return status::failure(errc::unsupported_type, "the Arrow type '%s' is %s", name, cause);
}

/// Checks that every column of an opened tensor holds numbers.
TENSORSPAN_NOINLINE inline status check_numeric(const tensor_reader& reader) noexcept {
  for (index_type index = 0; index < reader.column_count(); ++index) {
    if (find_plain_type(reader.get_schema(index)) != dtype::none) continue;
    TENSORSPAN_TRY(reader.visit_column(index, [](const column_reader& column) {
      const schema& leaf = *column.type().leaf_schema;
      return column.type().leaf().kind == level_kind::not_numeric
                 ? make_type_error(leaf.format, get_extension_name(leaf))
                 : status();
    }));
  }
  return {};
}

/// Reads the leaf runs of one numeric column.
class number_reader {
 public:
  explicit number_reader(const column_reader& column) noexcept
      : column_(column), type_(column.type()), leaf_(type_.leaf()) {}

  /// Writes `rows` of the column, which start at its row `first_row`.
  TENSORSPAN_NOINLINE status write(const slice& rows, index_type first_row,
                                   writer& out) const noexcept {
    return column_.for_each_run(rows, first_row, &out, [&](const leaf_run& run, index_type first) {
      return run.is_encoded() ? write_encoded(run, first, out) : write_run(run.items, first, out);
    });
  }

  /// Views a run that is the whole column.
  status view(const leaf_run& run, any_view& out) const noexcept {
    if (run.is_encoded() || leaf_.kind == level_kind::bits || leaf_.kind == level_kind::decimal ||
        static_cast<std::size_t>(run.items.count) != column_.shape().size()) {
      return status::failure(errc::layout_mismatch,
                             "Arrow's packed bits, decimals, encodings and unordered list views "
                             "can only be copied");
    }
    TENSORSPAN_TRY(check_values(run.items, 0));
    return make_view(run.items, column_.shape().extents(), out);
  }

 private:
  /// `first` is the index of the first item in the column.
  status write_run(const slice& items, index_type first, writer& out) const noexcept {
    const bool fills_nulls = out.has_missing();
    if (fills_nulls && leaf_.kind == level_kind::nulls)
      return out.write_missing(static_cast<std::size_t>(items.count), "null");
    TENSORSPAN_TRY(fills_nulls ? items.check(2) : check_values(items, first));
    TENSORSPAN_TRY(check_disjoint(&out, items, 0, 1, items.count));
    if (!fills_nulls || !items.may_have_nulls()) return write_values(items, out);
    if (type_.permuted_rank != 0) return write_permuted_with_nulls(items, out);
    return out.extension()->write_masked(out, {items.get_buffer(0), items.start(), true},
                                         items.count, [&](index_type begin, index_type count) {
                                           return write_values(
                                               {items.values, items.first + begin, count}, out);
                                         });
  }

  TENSORSPAN_NOINLINE status write_values(const slice& items, writer& out) const noexcept {
    if (leaf_.kind == level_kind::primitive) {
      if (type_.permuted_rank != 0) return write_permuted(items, out);
      return out.write(get_values(items), leaf_.type, static_cast<std::size_t>(items.count));
    }
    TENSORSPAN_TRY(check_disjoint(&out, items, 1, get_bit_count(), items.count));
    return leaf_.kind == level_kind::bits
               ? write_bits(items, out)
               : write_decimals(out, get_values(items), items.count, type_.decimal);
  }

  TENSORSPAN_NOINLINE std::size_t get_bit_count() const noexcept {
    if (leaf_.kind == level_kind::bits) return 1;
    return 8 * (leaf_.kind == level_kind::decimal ? static_cast<std::size_t>(type_.decimal.size)
                                                  : size_of(leaf_.type));
  }

  const std::byte* get_values(const slice& items) const noexcept {
    return items.get_entries(1, get_bit_count() / 8);
  }

  TENSORSPAN_COLD status make_null_error(index_type index) const noexcept {
    return make_missing_value_error(column_.shape().extents(), static_cast<std::size_t>(index),
                                    "null");
  }

  TENSORSPAN_NOINLINE status check_values(const slice& items, index_type first) const noexcept {
    if (leaf_.kind == level_kind::nulls) return make_null_error(first);
    TENSORSPAN_TRY(items.check(2));
    const index_type null = items.find_first_null();
    return null == items.count ? status() : make_null_error(first + null);
  }

  /// `shape` ends with the axes of the permuted tensor, if there is one.
  TENSORSPAN_NOINLINE status make_view(const slice& items, index_span shape,
                                       any_view& out) const noexcept {
    index_type strides[max_rank];
    index_type dense_stride = 1;
    for (std::size_t axis = shape.size(), from_end = 1; axis-- > 0; ++from_end) {
      strides[axis] = from_end <= type_.permuted_rank
                          ? type_.tensor_strides[type_.permuted_rank - from_end]
                          : dense_stride;
      dense_stride *= shape[axis];
    }
    return out.assign({.data = get_values(items),
                       .type = leaf_.type,
                       .shape = shape,
                       .strides = strides,
                       .stride_unit = size_of(leaf_.type)});
  }

  TENSORSPAN_COLD status write_permuted(const slice& items, writer& out) const noexcept {
    shape_buffer shape;
    TENSORSPAN_TRY(shape.push(items.count / type_.levels[type_.depth - 2].length));
    TENSORSPAN_TRY(shape.push(column_.shape().extents().last(type_.permuted_rank)));
    any_view tensors;
    TENSORSPAN_TRY(make_view(items, shape.extents(), tensors));
    return tensors.write_to(out);
  }

  TENSORSPAN_COLD status write_permuted_with_nulls(const slice& items, writer& out) const noexcept {
    const index_span shape = column_.shape().extents().last(type_.permuted_rank);
    const index_type tensor_size = type_.levels[type_.depth - 2].length;
    for (index_type i = 0; i < items.count; ++i) {
      index_type stored = i - i % tensor_size, rest = i;
      for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
        stored += rest % shape[axis] * type_.tensor_strides[axis];
      TENSORSPAN_TRY(
          items.get_bit(0, stored)
              ? out.write(get_values({items.values, items.first + stored, 1}), leaf_.type, 1)
              : out.write_missing(1, "null"));
    }
    return {};
  }

  TENSORSPAN_NOINLINE static status write_bits(const slice& items, writer& out) noexcept {
    if (!out.reads_values(dtype::boolean))
      return out.skip(static_cast<std::size_t>(items.count)), status();
    constexpr index_type batch_size = 2048;
    std::uint8_t bytes[batch_size + 8];
    for (index_type done = 0; done < items.count; done += batch_size) {
      const index_type start = items.start() + done;
      const index_type count = min_value(batch_size, items.count - done);
      for (index_type i = 0; 8 * i < start % 8 + count; ++i) {
        // Copies the bits into eight bytes, then keeps a different one in each.
        constexpr std::uint64_t diagonal =
            std::endian::native == std::endian::little ? 0x8040201008040201 : 0x0102040810204080;
        const auto bits = static_cast<std::uint64_t>(items.get_buffer(1)[start / 8 + i]);
        store(bytes + 8 * i, bits * 0x0101010101010101 & diagonal);
      }
      TENSORSPAN_TRY(out.write(bytes + start % 8, dtype::boolean, static_cast<std::size_t>(count)));
    }
    return {};
  }

  TENSORSPAN_NOINLINE status write_encoded(const leaf_run& run, index_type first,
                                           writer& out) const noexcept {
    const slice entries = run.entries();
    if (leaf_.kind == level_kind::nulls) return write_run(run.items, first, out);
    TENSORSPAN_TRY(entries.check(2));
    TENSORSPAN_TRY(check_disjoint(&out, entries, 0, 1, entries.count));
    TENSORSPAN_TRY(check_disjoint(&out, entries, 1, get_bit_count(), entries.count));

    const bool has_null_items = run.kind == level_kind::dictionary && run.items.may_have_nulls();
    index_type storage[index_batch_size];
    const auto size = static_cast<index_type>(
        size_of(leaf_.kind == level_kind::primitive ? leaf_.type : dtype::uint8));
    const bool is_plain = run.kind == level_kind::dictionary &&
                          leaf_.kind == level_kind::primitive && !has_null_items &&
                          !entries.may_have_nulls() && entries.count != 0;
    for (index_type done = 0; done < run.items.count;) {
      if (is_plain)
        TENSORSPAN_TRY(write_valid_codes(
            out, run.items.get_entries(1, size_of(run.index_dtype)), run.index_dtype, done,
            run.items.count, {get_values(entries), leaf_.type, false, {&entries.count, 1}, &size}));
      std::span batch = get_batch(storage, run.items.count - done);
      run.decode(done, batch);
      const auto is_null_item = [&](std::size_t i) {
        return has_null_items && !run.items.get_bit(0, done + static_cast<index_type>(i));
      };
      while (!batch.empty()) {
        const std::size_t valid_count = count_valid_indices(batch, entries.count);
        std::size_t count = has_null_items || entries.may_have_nulls() ? 0 : valid_count;
        while (count < valid_count && !is_null_item(count) &&
               (!entries.may_have_nulls() || entries.get_bit(0, batch[count])))
          ++count;
        TENSORSPAN_TRY(write_entries(entries, batch.first(count), out));
        if (count < batch.size()) {
          if (count == valid_count && !is_null_item(count))
            return make_malformed_error("a dictionary index or a run end is out of bounds");
          if (!out.has_missing())
            return make_null_error(first + done + static_cast<index_type>(count));
          TENSORSPAN_TRY(out.write_missing(1, "null"));
          ++count;
        }
        done += static_cast<index_type>(count), batch = batch.subspan(count);
      }
    }
    return {};
  }

  status write_entries(const slice& entries, index_span indices, writer& out) const noexcept {
    if (leaf_.kind != level_kind::primitive) return write_packed_entries(entries, indices, out);
    const auto size = static_cast<index_type>(size_of(leaf_.type));
    return write_gathered(out, {get_values(entries), leaf_.type, false, {&entries.count, 1}, &size},
                          indices);
  }

  /// Writes the `entries` at `indices`, for bits and decimals.
  TENSORSPAN_NOINLINE status write_packed_entries(const slice& entries, index_span indices,
                                                  writer& out) const noexcept {
    gather_buffer gathered;
    if (leaf_.kind == level_kind::bits) {
      for (std::size_t i = 0; i < indices.size(); ++i)
        gathered[i] = static_cast<std::byte>(entries.get_bit(1, indices[i]));
      return out.write(gathered, dtype::boolean, indices.size());
    }
    gather_elements(get_values(entries), type_.decimal.size, type_.decimal.size, indices, gathered);
    return write_decimals(out, gathered, static_cast<index_type>(indices.size()), type_.decimal);
  }

  const column_reader& column_;
  const column_type& type_;
  const level& leaf_;
};

/// Writes `rows` of one column, which start at row `first_row` of the tensor.
TENSORSPAN_NOINLINE inline status write_column(const tensor_reader& reader, index_type index,
                                               const slice& rows, index_type first_row,
                                               writer& out) noexcept {
  if (const dtype type = find_plain_type(reader.get_schema(index));
      type != dtype::none && rows.check(2) && !rows.may_have_nulls() &&
      check_disjoint(&out, rows, 0, 1, rows.count)) {
    const status outcome =
        out.write(rows.get_entries(1, size_of(type)), type, static_cast<std::size_t>(rows.count));
    return outcome ? status() : reader.add_context(outcome, index);
  }
  return reader.visit_column(index, [&](const column_reader& column) {
    return number_reader(column).write(rows, first_row, out);
  });
}

/// Writes data that check_numeric has accepted.
TENSORSPAN_NOINLINE inline status write_numbers(const tensor_reader& reader, writer& out) noexcept {
  if (!out.has_missing()) TENSORSPAN_TRY(reader.check_rows());
  index_type chunk_row = 0;
  for (const array& chunk : reader.data().arrays()) {
    for (index_type start = 0; start < chunk.length;) {
      const auto write_block = [&](const table_block& block) {
        const slice rows = reader.get_rows(chunk, block.first_column);
        return write_column(reader, block.first_column,
                            {rows.values, rows.first + start + block.first_row, block.row_count},
                            chunk_row + start + block.first_row, out);
      };
      const index_type count = reader.count_present_rows(chunk, start);
      TENSORSPAN_TRY(
          count == 0           ? out.write_missing(
                                     reader.shape().size() / static_cast<std::size_t>(reader.row_count()),
                                     "a null row")
          : reader.is_matrix() ? write_table(out, count, reader.column_count(), true, write_block)
                               : write_block({0, count, 0, 1}));
      start += max_value<index_type>(count, 1);
    }
    chunk_row += chunk.length;
  }
  return {};
}

inline status write_numbers(const chunks& data, writer& out) noexcept {
  tensor_reader reader(data);
  TENSORSPAN_TRY(reader.open());
  return write_numbers(reader, out);
}

/// Sets `view` if the data is lists that form one run of plain numbers, outside the destination of
/// `job`. Copying that view reads their offsets once, where write_numbers does in each pass.
TENSORSPAN_NOINLINE inline bool try_view_lists(const chunks& data, const copy_job& job,
                                               any_view& view) noexcept {
  if (job.shape.size() < 2 || job.out.size() < 1024 || job.extension != nullptr ||
      data.arrays().size() != 1 || is_table(data.type()))
    return false;
  tensor_reader reader(data);
  writer out = job.make_writer();
  return reader.open() && reader.only_column().for_each_run(
                              slice::of(data.arrays().data()), 0, &out,
                              [&](const leaf_run& run, index_type /*first*/) {
                                TENSORSPAN_TRY(number_reader(reader.only_column()).view(run, view));
                                return check_disjoint(&out, run.items, 0, 1, run.items.count);
                              });
}

/// A read-only view of data that check_numeric has accepted, if it is one run of plain numbers.
TENSORSPAN_NOINLINE inline status view_numbers(const chunks& data, any_view& out) noexcept {
  tensor_reader reader(data);
  TENSORSPAN_TRY(reader.open());
  std::size_t chunk_count = 0;
  for (const array& chunk : data.arrays()) chunk_count += chunk.length != 0 ? 1 : 0;
  if (reader.is_matrix() || chunk_count > 1) {
    return status::failure(errc::layout_mismatch, "an Arrow %s can only be copied",
                           reader.is_matrix() ? "table" : "column of several chunks");
  }
  TENSORSPAN_TRY(reader.for_each_run([&](const column_reader& column, const leaf_run& run) {
    return number_reader(column).view(run, out);
  }));
  if (reader.shape().size() != 0) return {};
  const dtype type = reader.type() == dtype::none ? dtype::float32 : reader.type();
  return out.assign({.type = type, .shape = reader.shape().extents()});
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail
