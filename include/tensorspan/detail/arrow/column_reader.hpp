// Descends through an Arrow column's lists and encodings to its leaf values, whatever their type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "../callback.hpp"
#include "../execute/writer.hpp"
#include "../kernels/indices.hpp"
#include "column_type.hpp"
#include "slice.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail {

/// Consecutive elements of a column: a slice of the leaf array, or of an encoding directly over it.
/// Its visitor checks the leaf array's buffers, and the nulls.
struct leaf_run : encoded_slice {
  bool is_encoded() const noexcept { return kind != level_kind::primitive; }
};

/// Rejects a destination that overlaps `count` entries of `bit_count` bits in one of the slice's
/// buffers. `out` may be null.
TENSORSPAN_NOINLINE inline status check_disjoint(const writer* out, const slice& items,
                                                 index_type buffer_index, std::size_t bit_count,
                                                 index_type count) noexcept {
  if (out == nullptr || items.count == 0 || items.get_buffer(buffer_index) == nullptr) return {};
  if (bit_count == 1)
    return out->check_disjoint(items.get_buffer(buffer_index) + items.start() / 8,
                               (items.start() % 8 + count + 7) / 8);
  return out->check_disjoint(items.get_entries(buffer_index, bit_count / 8),
                             count * static_cast<index_type>(bit_count / 8));
}

/// A column is a tensor with one axis for its rows, and more for each level of list.
class column_reader {
 public:
  TENSORSPAN_NOINLINE column_reader() noexcept {}

  /// Finds the shape, in which each list is as long as the first at its level that is not null.
  TENSORSPAN_NOINLINE status open(const schema* type, index_type row_count,
                                  slice first_row) noexcept {
    TENSORSPAN_TRY(type_.parse(type));
    type_.extents[0] = row_count;
    for (std::size_t depth = 0; depth + 1 < type_.depth; ++depth) {
      level& current = type_.levels[depth];
      if (current.axis == type_.rank) break;
      if (first_row.count != 0) TENSORSPAN_TRY(check_items(current, first_row, nullptr));
      while (first_row.count != 0 &&
             count_present(current, {first_row.values, first_row.first, 1}) == 0)
        ++first_row.first, --first_row.count;
      if (const slice item = first_row; item.count != 0)
        TENSORSPAN_TRY(get_children(current, item, first_row));
      if (current.has_variable_length())
        type_.extents[current.axis] = current.length = first_row.count;
    }
    return shape_.push(index_span{type_.extents, type_.rank});
  }

  /// Takes the lengths of variable-length lists from `shape`. They may be shorter if `is_padded`.
  status set_list_lengths(index_span shape, bool is_padded) noexcept {
    for (std::size_t depth = 0; shape.size() == type_.rank && depth + 1 < type_.depth; ++depth) {
      if (level& current = type_.levels[depth]; current.has_variable_length())
        type_.extents[current.axis] = current.length = shape[current.axis];
    }
    if (!matches_shape(shape.subspan(1), index_span{type_.extents + 1, type_.rank - 1}))
      return make_out_shape_error(shape, shape_.extents());
    is_padded_ = is_padded;
    return shape_.clear(), shape_.push(index_span{type_.extents, type_.rank});
  }

  const shape_buffer& shape() const noexcept { return shape_; }
  const column_type& type() const noexcept { return type_; }

  /// Calls `visit(leaf_run, element_index)` for the elements of `rows` in storage order, where
  /// `rows` starts at row `first_row` of the column. A list that is null or short is an error,
  /// unless `out` has a value to write in its place. `out` may be null. If not, no buffer above the
  /// leaf may overlap its destination.
  TENSORSPAN_NOINLINE status
  for_each_run(const slice& rows, index_type first_row, writer* out,
               callback<const leaf_run&, index_type> visit) const noexcept {
    // An encoding directly over the leaf is left to the visitor, which decodes it in batches.
    std::size_t run_depth = type_.depth - 1;
    if (run_depth > 0 && type_.levels[run_depth - 1].is_encoding()) --run_depth;
    const level& run_level = type_.levels[run_depth];

    slice pending[max_rank + 2];             // what remains to be visited at each depth
    index_type next_index[max_rank + 2];     // of its first item, among those of its level
    index_type present_count[max_rank + 2];  // before its first null, or 0 if not yet counted
    index_type gap[max_rank + 2];            // the children that the current list lacks
    pending[0] = rows;
    next_index[0] = first_row;
    for (std::size_t depth = 0, checked_depth = 0;;) {
      slice& items = pending[depth];
      const level& current = type_.levels[depth];
      if (items.count == 0) {
        if (depth == 0) return {};
        checked_depth = depth--;
        if (gap[depth] != 0 && out->has_pad())
          TENSORSPAN_TRY(out->extension()->write_padding(*out, get_size(current.axis, gap[depth])));
      } else if (depth == run_depth) {
        const leaf_run run{{run_level.is_encoding() ? run_level.kind : level_kind::primitive,
                            run_level.type, items}};
        if (run.is_encoded()) TENSORSPAN_TRY(check_encoding(run, out));
        TENSORSPAN_TRY(visit(run, next_index[depth]));
        items.count = 0;
      } else {
        if (depth == checked_depth) TENSORSPAN_TRY(check_items(current, items, out));
        if (depth == checked_depth || present_count[depth] == 0)
          present_count[depth] = count_present(current, items);
        index_type count = 1;
        if (present_count[depth] == 0) {
          if (out == nullptr || !out->has_missing())
            return make_null_error(current, next_index[depth]);
          TENSORSPAN_TRY(out->write_missing(get_size(current.axis, 1), "null"));
          pending[depth + 1].count = gap[depth] = 0;
        } else {
          TENSORSPAN_TRY(descend(current, {items.values, items.first, present_count[depth]},
                                 next_index[depth], count, pending[depth + 1]));
          gap[depth] = current.has_variable_length() && count == 1
                           ? current.length - pending[depth + 1].count
                           : 0;
          present_count[depth] -= count;
        }
        items.first += count, items.count -= count;
        next_index[depth + 1] = next_index[depth] * (current.is_encoding() ? 1 : current.length);
        next_index[depth] += count;
        checked_depth = ++depth;
      }
    }
  }

  /// Checks the bounds and buffers of items above the leaf. `out` may be null.
  TENSORSPAN_NOINLINE static status check_items(const level& current, const slice& items,
                                                const writer* out) noexcept {
    if (current.is_encoding()) return check_encoding({current.kind, current.type, items}, out);
    const index_type buffer_count = current.kind == level_kind::list_view ? 3
                                    : current.kind == level_kind::list    ? 2
                                                                          : 1;
    TENSORSPAN_TRY(items.check(buffer_count));
    TENSORSPAN_TRY(check_disjoint(out, items, 0, 1, items.count));
    for (index_type index = 1; index < buffer_count; ++index)
      TENSORSPAN_TRY(check_disjoint(out, items, index, 8 * size_of(current.type),
                                    items.count + (current.kind == level_kind::list ? 1 : 0)));
    return {};
  }

  /// Counts the checked `items` before the first null.
  static index_type count_present(const level& current, const slice& items) noexcept {
    return current.kind == level_kind::run_end ? items.count : items.find_first_null();
  }

  /// Sets `children` to those of the first of the checked `items`.
  TENSORSPAN_NOINLINE static status get_children(const level& current, const slice& items,
                                                 slice& children) noexcept {
    if (current.is_encoding()) {
      const encoded_slice encoded{current.kind, current.type, items};
      children = {encoded.entries().values, 0, 1};
      return encoded.decode(0, {&children.first, 1}), status();
    }
    const bool is_fixed = current.kind == level_kind::fixed_list;
    children = {items.get_child(0),
                is_fixed ? items.start() : items.get_integer(1, current.type, 0),
                is_fixed ? current.length : get_list_length(current, items, 0)};
    return children.count < 0 || (is_fixed && !checked_multiply(children.first, current.length))
               ? make_offsets_error()
               : status();
  }

 private:
  /// Returns the elements in `count` items that have the axes from `axis` on.
  TENSORSPAN_NOINLINE std::size_t get_size(std::size_t axis, index_type count) const noexcept {
    for (; axis < shape_.rank(); ++axis) count *= shape_.extents()[axis];
    return static_cast<std::size_t>(count);
  }

  TENSORSPAN_COLD static status make_offsets_error() noexcept {
    return make_malformed_error("a list's offsets are out of bounds");
  }

  TENSORSPAN_NOINLINE static status check_encoding(const encoded_slice& encoded,
                                                   const writer* out) noexcept {
    TENSORSPAN_TRY(encoded.check());
    const slice indices = encoded.kind == level_kind::run_end ? encoded.run_ends() : encoded.items;
    TENSORSPAN_TRY(check_disjoint(out, indices, 0, 1, indices.count));
    return check_disjoint(out, indices, 1, 8 * size_of(encoded.index_dtype), indices.count);
  }

  /// Negative if the offsets are invalid.
  static index_type get_list_length(const level& list, const slice& items,
                                    index_type item) noexcept {
    const index_type begin = items.get_integer(1, list.type, item);
    if (begin < 0) return -1;
    if (list.kind == level_kind::list_view) return items.get_integer(2, list.type, item);
    return max_value<index_type>(items.get_integer(1, list.type, item + 1), -1) - begin;
  }

  /// Sets `count` to that of the leading `items` whose children are adjacent, and `children` to
  /// those.
  status descend(const level& current, const slice& items, index_type first_index,
                 index_type& count, slice& children) const noexcept {
    TENSORSPAN_TRY(get_children(current, items, children));
    if (current.is_encoding() || (is_padded_ && children.count < current.length)) return {};
    count =
        current.kind == level_kind::fixed_list ? items.count : count_adjacent_lists(current, items);
    if (count == 0) return make_ragged_error(current, items, first_index);
    return checked_multiply(children.count, count) ? status() : make_offsets_error();
  }

  /// Returns how many of `limit` lists have `length` items, in whole blocks from `offsets` on.
  template <class Offset>
  static index_type count_equal_blocks(const std::byte* offsets, index_type limit,
                                       index_type length) noexcept {
    index_type count = 0;
    for (index_type size = 0; (size = min_value<index_type>(limit - count, 1024)) >= 8;
         count += size) {
      const std::byte* const block = offsets + count * index_type{sizeof(Offset)};
      if (length > ((std::numeric_limits<Offset>::max)() - load<Offset>(block)) / size ||
          !has_constant_step(block, sizeof(Offset), static_cast<std::ptrdiff_t>(size),
                             static_cast<u64>(length)))
        break;
    }
    return count;
  }

  /// Counts the leading lists that have the level's length, and follow each other in the child.
  TENSORSPAN_NOINLINE static index_type count_adjacent_lists(const level& list,
                                                             const slice& items) noexcept {
    const auto count_as = [&]<class Offset>(Offset /*tag*/) {
      const bool is_view = list.kind == level_kind::list_view;
      const std::byte* const offsets = items.get_entries(1, sizeof(Offset));
      const std::byte* const sizes = is_view ? items.get_entries(2, sizeof(Offset)) : nullptr;
      const auto get = [](const std::byte* entries, index_type index) -> index_type {
        return load<Offset>(entries + index * index_type{sizeof(Offset)});
      };
      index_type count = 0;
      for (index_type begin = get(offsets, 0); count < items.count; ++count, begin += list.length) {
        if (count == 16 && !is_view) {  // after a few equal lists, whole blocks are likely
          count += count_equal_blocks<Offset>(offsets + 16 * sizeof(Offset), items.count - 17,
                                              list.length);
          begin = get(offsets, count);
        }
        if (begin < 0 || begin > INT64_MAX - list.length) break;
        if (is_view ? get(offsets, count) != begin || get(sizes, count) != list.length
                    : get(offsets, count + 1) != begin + list.length)
          break;
      }
      return count;
    };
    return list.type == dtype::int32 ? count_as(std::int32_t{}) : count_as(std::int64_t{});
  }

  /// Returns the error for the first of `items`, which is list `index` of its level.
  TENSORSPAN_COLD status make_ragged_error(const level& list, const slice& items,
                                           index_type index) const noexcept {
    const index_type length = get_list_length(list, items, 0);
    if (length < 0 || length == list.length) return make_offsets_error();
    return status::failure(
        errc::shape_mismatch, "ragged rows: expected %slength %lld at %s, got %lld",
        is_padded_ ? "at most " : "", static_cast<long long>(list.length),
        index_text(shape_.extents().first(list.axis), static_cast<std::size_t>(index)).c_str(),
        static_cast<long long>(length));
  }

  TENSORSPAN_COLD status make_null_error(const level& current, index_type index) const noexcept {
    const index_span shape = shape_.extents();
    const auto item_index = static_cast<std::size_t>(index);
    if (current.axis >= shape.size()) return make_missing_value_error(shape, item_index, "null");
    std::size_t element_index = item_index;
    for (const index_type extent : shape.subspan(current.axis))
      element_index *= static_cast<std::size_t>(max_value<index_type>(extent, 1));
    return status::failure(errc::missing_value, "the list at %s is missing, so %s",
                           index_text(shape.first(current.axis), item_index).c_str(),
                           make_missing_value_error(shape, element_index, "null").message());
  }

  column_type type_;
  shape_buffer shape_;
  bool is_padded_ = false;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail
