// Arrow string and binary data as a string tensor. No Python, and no Arrow header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "../detail/arrow/string_column.hpp"
#include "../detail/arrow/structs.hpp"
#include "../detail/arrow/tensor_reader.hpp"
#include "../detail/growable_array.hpp"
#include "../strings.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::arrow {
namespace detail {

/// One leaf run of one column. Elements are numbered column by column.
struct string_segment {
  string_column strings;
  index_type first;           ///< The index of its first element.
  index_type end;             ///< The index past its last element.
  std::size_t segment_count;  ///< Set in the first segment only.
};

inline std::size_t read_segments(const void* data, index_type index, index_type stride,
                                 std::span<string_element> out) noexcept {
  const auto* segment = static_cast<const string_segment*>(data);
  for (std::size_t count = segment->segment_count; count > 1;) {
    const std::size_t half = count / 2;
    if (segment[half].first <= index) segment += half;
    count -= half;
  }
  const auto available = static_cast<std::size_t>(stride == 1 ? segment->end - index : 1);
  return segment->strings.read(index - segment->first, out.first(min_value(out.size(), available)));
}

}  // namespace detail

/// A column of strings, or of equally long lists of them; or a table of strings, as rows by
/// columns. Move-only. It allocates one entry for each run of adjacent strings, and copies no
/// string.
class string_source {
 public:
  /// An empty vector.
  string_source() noexcept = default;

  /// Validates the types and the lists, and infers the shape. Null strings are detected when they
  /// are read.
  static result<string_source> open(chunks data) noexcept {
    string_source source;
    source.data_ = std::move(data);
    TENSORSPAN_TRY(source.find_segments());
    return source;
  }

  /// Valid while this source lives, wherever it is moved.
  const strings_view& view() const& noexcept { return view_; }
  void view() && = delete;

 private:
  static status get_string_type(const detail::column_reader& column,
                                detail::string_type& type) noexcept {
    const char* const format = column.type().leaf_schema->format;
    type = detail::string_type::parse(format);
    if (type.layout != detail::string_type::none) return {};
    return status::failure(errc::unsupported_type, "the Arrow type '%.20s' is not a string",
                           format);
  }

  status find_segments() noexcept {
    detail::tensor_reader reader(data_);
    TENSORSPAN_TRY(reader.open());
    TENSORSPAN_TRY(reader.check_rows());
    detail::string_type type;
    for (index_type index = 0; index < reader.column_count(); ++index) {
      TENSORSPAN_TRY(reader.visit_column(index, [&](const detail::column_reader& column) {
        return get_string_type(column, type);
      }));
    }
    const auto add_run = [&](const detail::column_reader& column, const detail::leaf_run& run) {
      TENSORSPAN_TRY(get_string_type(column, type));
      return add_segment({type, run});
    };
    TENSORSPAN_TRY(reader.for_each_run(add_run));
    const index_type matrix_strides[] = {1, reader.row_count()};
    const result<strings_view> view =
        strings_view::of_reader({segments_.data(), 1, reader.shape().extents(),
                                 reader.is_matrix() ? matrix_strides : nullptr},
                                &detail::read_segments);
    if (view) view_ = *view;
    return view.error();
  }

  status add_segment(const detail::string_column& strings) noexcept {
    TENSORSPAN_TRY(strings.check());
    const index_type first = segments_.size() == 0 ? 0 : segments_.back().end;
    TENSORSPAN_TRY(segments_.push_back({strings, first, first + strings.run.items.count, 0}));
    segments_[0].segment_count = segments_.size();
    return {};
  }

  chunks data_;
  detail::growable_array<detail::string_segment> segments_;
  strings_view view_;
};

/// Borrows an ArrowSchema and an ArrowArray. The caller releases them, after the source's last use.
template <class Schema, class Array>
  requires requires(Schema s, Array a) { s.format, a.null_count; }
result<string_source> acquire_strings(const Schema* type, const Array* values) noexcept {
  chunks data;
  TENSORSPAN_TRY(
      data.borrow(reinterpret_cast<const schema*>(type), reinterpret_cast<const array*>(values)));
  return string_source::open(std::move(data));
}

/// Reads an ArrowArrayStream to its end, and owns its chunks. The caller still releases the stream.
template <class Stream>
  requires requires(Stream s) { s.get_next; }
result<string_source> acquire_strings(Stream* batches) noexcept {
  chunks data;
  TENSORSPAN_TRY(data.drain(reinterpret_cast<stream*>(batches)));
  return string_source::open(std::move(data));
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::arrow
