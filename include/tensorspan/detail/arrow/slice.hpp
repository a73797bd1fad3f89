// Checked access to an Arrow array's buffers. The C interface has no buffer sizes, so lengths and
// offsets are checked against each other, and the buffers are trusted to match them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "../indices.hpp"
#include "column_type.hpp"
#include "structs.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail {

/// Items [first, first + count) of an array, before its own offset is added.
struct slice {
  const array* values;
  index_type first;
  index_type count;

  /// All the items of `values`, which may be null.
  static slice of(const array* values) noexcept {
    return {values, 0, values == nullptr ? 0 : values->length};
  }

  /// The index of the slice's first item in the array's buffers.
  index_type start() const noexcept { return values->offset + first; }

  const std::byte* get_buffer(index_type index) const noexcept {
    return static_cast<const std::byte*>(values->buffers[index]);
  }

  /// The slice's first entry in a buffer whose entries have `size` bytes.
  const std::byte* get_entries(index_type buffer_index, std::size_t size) const noexcept {
    return get_buffer(buffer_index) + start() * static_cast<index_type>(size);
  }

  /// Returns null if the array has no child at `index`.
  const array* get_child(index_type index) const noexcept {
    return index < values->n_children && values->children != nullptr ? values->children[index]
                                                                     : nullptr;
  }

  /// Checks that the array holds the slice, and has `buffer_count` buffers. Only the first, the
  /// validity bitmap, may be null.
  TENSORSPAN_NOINLINE status check(index_type buffer_count) const noexcept {
    constexpr index_type limit = index_type{1} << 56;  // can be multiplied by any item's size
    if (values == nullptr) return make_malformed_error("an array is missing");
    if (values->offset < 0 || values->offset > limit || values->length < 0 ||
        values->length > limit || first < 0 || count < 0 || first > values->length - count) {
      return make_malformed_error("an offset or a length is out of bounds");
    }
    if (count == 0 || buffer_count == 0) return {};
    bool is_complete = values->n_buffers >= buffer_count && values->buffers != nullptr &&
                       (values->null_count <= 0 || get_buffer(0) != nullptr);
    for (index_type index = 1; is_complete && index < buffer_count; ++index)
      is_complete = get_buffer(index) != nullptr;
    return is_complete ? status() : make_malformed_error("a buffer is missing");
  }

  bool get_bit(index_type buffer_index, index_type item) const noexcept {
    const index_type index = start() + item;
    return (static_cast<unsigned>(get_buffer(buffer_index)[index >> 3]) >> (index & 7) & 1) != 0;
  }

  /// Fills `out` from a buffer of integers, from entry `item` on.
  void load_integers(index_type buffer_index, dtype type, index_type item,
                     std::span<index_type> out) const noexcept {
    const auto size = static_cast<index_type>(size_of(type));
    load_indices(get_entries(buffer_index, size_of(type)) + item * size, type, size, out);
  }

  index_type get_integer(index_type buffer_index, dtype type, index_type item) const noexcept {
    index_type value = 0;
    load_integers(buffer_index, type, item, {&value, 1});
    return value;
  }

  /// The array's null count may include items outside the slice.
  bool may_have_nulls() const noexcept {
    return count != 0 && values->null_count != 0 && get_buffer(0) != nullptr;
  }

  /// Returns the first null item, or `count`.
  TENSORSPAN_NOINLINE index_type find_first_null() const noexcept {
    if (!may_have_nulls()) return count;
    for (index_type item = 0; item < count;) {
      const index_type index = start() + item;
      if (index % 8 == 0 && count - item >= 64 &&
          load<std::uint64_t>(get_buffer(0) + index / 8) == UINT64_MAX)
        item += 64;
      else if (get_bit(0, item))
        ++item;
      else
        return item;
    }
    return count;
  }
};

/// Items of a dictionary or run-end array, each of which refers to one of `entries()`.
struct encoded_slice {
  level_kind kind;
  dtype index_dtype;
  slice items;

  status check() const noexcept {
    TENSORSPAN_TRY(items.check(kind == level_kind::dictionary ? 2 : 0));
    if (kind == level_kind::run_end) TENSORSPAN_TRY(run_ends().check(2));
    return entries().check(0);
  }

  slice entries() const noexcept {
    return slice::of(kind == level_kind::dictionary ? items.values->dictionary
                                                    : items.get_child(1));
  }

  slice run_ends() const noexcept { return slice::of(items.get_child(0)); }

  /// A run-end array has no validity bitmap of its own.
  index_type find_first_null() const noexcept {
    return kind == level_kind::dictionary ? items.find_first_null() : items.count;
  }

  /// Sets `out[i]` to the entry of item `first + i`. The caller checks the bounds.
  TENSORSPAN_NOINLINE void decode(index_type first, std::span<index_type> out) const noexcept {
    if (kind == level_kind::dictionary) return items.load_integers(1, index_dtype, first, out);
    const slice ends = run_ends();
    index_type position = items.start() + first;
    index_type run = 0;
    for (index_type limit = ends.count; run < limit;) {
      const index_type middle = run + (limit - run) / 2;
      if (ends.get_integer(1, index_dtype, middle) <= position)
        run = middle + 1;
      else
        limit = middle;
    }
    for (std::size_t i = 0; i < out.size(); ++run) {
      const index_type end = run < ends.count ? ends.get_integer(1, index_dtype, run) : INT64_MAX;
      for (; i < out.size() && position < end; ++position) out[i++] = run < ends.count ? run : -1;
    }
  }
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail
