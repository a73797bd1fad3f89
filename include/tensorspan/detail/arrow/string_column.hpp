// Reads the strings of one Arrow array: any string or binary layout, plain or encoded.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "../strings/element.hpp"
#include "column_reader.hpp"
#include "slice.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail {

/// How a leaf array stores its strings.
struct string_type {
  enum layout_type : std::uint8_t { none, nulls, offsets32, offsets64, views, fixed };

  layout_type layout = none;
  index_type width = 0;  ///< Of fixed-size binary.

  static string_type parse(std::string_view format) noexcept {
    if (format == "n") return {nulls};
    if (format == "u" || format == "z") return {offsets32};
    if (format == "U" || format == "Z") return {offsets64};
    if (format == "vu" || format == "vz") return {views};
    if (!consume_prefix(format, "w:")) return {};
    const index_type size = consume_number(format);
    return {size >= 0 && format.empty() ? fixed : none, size};
  }
};

/// One leaf run of strings.
struct string_column {
  string_type type;
  leaf_run run;

  status check() const noexcept {
    return check_strings(run.is_encoded() ? run.entries() : run.items);
  }

  /// Fills the front of `out` with the items from `first` on, and returns their count.
  std::size_t read(index_type first, std::span<string_element> out) const noexcept {
    if (run.is_encoded()) return read_encoded(first, out);
    read_strings({run.items.values, run.items.first + first, static_cast<index_type>(out.size())},
                 out, [](index_type i) { return i; });
    return out.size();
  }

 private:
  std::size_t read_encoded(index_type first, std::span<string_element> out) const noexcept {
    index_type indices[index_batch_size];
    out = out.first(min_value(out.size(), std::size(indices)));
    run.decode(first, {indices, out.size()});
    read_strings(run.entries(), out, [&](index_type i) { return indices[i]; });
    if (run.kind == level_kind::dictionary && run.items.may_have_nulls()) {
      for (string_element& element : out) {
        if (!run.items.get_bit(0, first++)) element = make_null();
      }
    }
    return out.size();
  }

  static string_element make_null() noexcept {
    return string_element::fault(string_form::missing, "null");
  }

  static string_element make_corrupt() noexcept {
    return string_element::fault(string_form::corrupt, "an Arrow offset is out of bounds");
  }

  /// A buffer of bytes may be null if it is empty, so those are checked as they are read.
  status check_strings(const slice& strings) const noexcept {
    if (type.layout == string_type::nulls) return strings.check(0);
    if (type.layout == string_type::fixed) {
      TENSORSPAN_TRY(strings.check(type.width == 0 ? 1 : 2));
      index_type end = strings.start() + strings.count;
      return checked_multiply(end, type.width) ? status()
                                               : make_malformed_error("a length is out of bounds");
    }
    TENSORSPAN_TRY(strings.check(2));
    const index_type buffer_count = strings.values->n_buffers;
    const bool is_complete = strings.count == 0 || buffer_count == 3 ||
                             (buffer_count > 3 && strings.get_buffer(buffer_count - 1) != nullptr);
    return is_complete ? status() : make_malformed_error("a buffer is missing");
  }

  /// Sets `out[i]` to item `get_index(i)` of `strings`.
  template <class GetIndex>
  void read_strings(const slice& strings, std::span<string_element> out,
                    GetIndex get_index) const noexcept {
    const auto fill = [&](auto fetch) {
      const bool has_nulls = strings.may_have_nulls();
      const index_type start = strings.start();
      for (std::size_t i = 0; i < out.size(); ++i) {
        const index_type item = get_index(static_cast<index_type>(i));
        if (item < 0 || item >= strings.count) [[unlikely]]
          out[i] = make_corrupt();
        else
          out[i] = has_nulls && !strings.get_bit(0, item) ? make_null() : fetch(start + item);
      }
    };
    switch (strings.count == 0 ? string_type::none : type.layout) {
      case string_type::offsets32: return fill(offset_reader<std::int32_t>(strings));
      case string_type::offsets64: return fill(offset_reader<std::int64_t>(strings));
      case string_type::views: return fill(view_reader(strings));
      case string_type::fixed:
        return fill([&, size = static_cast<std::size_t>(type.width)](index_type position) {
          const void* data = size == 0 ? nullptr : strings.get_buffer(1) + position * type.width;
          return string_element{data, size, string_form::bytes};
        });
      default:
        for (string_element& element : out)
          element = type.layout == string_type::nulls ? make_null() : make_corrupt();
    }
  }

  template <class Offset>
  struct offset_reader {
    explicit offset_reader(const slice& strings) noexcept
        : offsets(strings.get_buffer(1)),
          bytes(strings.get_buffer(2)),
          size(bytes == nullptr ? 0 : get_offset(strings.values->offset + strings.values->length)) {
    }

    index_type get_offset(index_type position) const noexcept {
      return load<Offset>(offsets + position * index_type{sizeof(Offset)});
    }

    string_element operator()(index_type position) const noexcept {
      const index_type begin = get_offset(position);
      const index_type end = get_offset(position + 1);
      if (begin < 0 || begin > end || end > size) [[unlikely]]
        return make_corrupt();
      return {bytes + begin, static_cast<std::size_t>(end - begin), string_form::bytes};
    }

    const std::byte* offsets;
    const std::byte* bytes;
    index_type size;
  };

  /// A view is a length and up to 12 bytes; or a length, a prefix, a buffer and an offset in it.
  struct view_reader {
    explicit view_reader(const slice& items) noexcept
        : strings(items),
          records(items.get_buffer(1)),
          data_buffer_count(items.values->n_buffers - 3) {}

    string_element operator()(index_type position) const noexcept {
      const std::byte* const record = records + 16 * position;
      const auto size = load<std::uint32_t>(record);
      if (size <= 12) return {record + 4, size, string_form::bytes};
      const index_type index = load<std::uint32_t>(record + 8);
      const index_type offset = load<std::uint32_t>(record + 12);
      if (index >= data_buffer_count || strings.get_buffer(2 + index) == nullptr ||
          offset + size > load<std::int64_t>(strings.get_buffer(2 + data_buffer_count) + 8 * index))
          [[unlikely]]
        return make_corrupt();
      return {strings.get_buffer(2 + index) + offset, size, string_form::bytes};
    }

    slice strings;
    const std::byte* records;
    index_type data_buffer_count;
  };
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail
