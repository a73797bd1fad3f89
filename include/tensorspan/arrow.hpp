// Arrow columns and tables as tensors, through Arrow's C interfaces. Needs neither Python nor an
// Arrow header: each function accepts any declaration of the structs, including the one in
// detail/arrow/structs.hpp.
#pragma once

#include <cstddef>
#include <utility>

#include "detail/arrow/options.hpp"
#include "detail/arrow/ragged.hpp"
#include "detail/arrow/structs.hpp"
#include "tensorspan.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::arrow {

/// A column of numbers, or of lists of them; or a table of numbers, as rows by
/// columns. Move-only.
class source {
 public:
  /// Validates the types and finds the shape. Nulls are detected when the values are read.
  static result<source> open(chunks data) noexcept {
    detail::tensor_reader reader(data);
    TENSORSPAN_TRY(reader.open());
    TENSORSPAN_TRY(detail::check_numeric(reader));
    source opened(reader.type());
    TENSORSPAN_TRY(detail::measure_shape(data, opened.shape_, opened.is_ragged_));
    opened.data_ = std::move(data);
    return opened;
  }

  /// Whether lists differ in length. The shape then has the greatest length on each axis.
  bool is_ragged() const noexcept { return is_ragged_; }

  /// Writes the length of each row, or 0 for a null one. Requires a rank of 2 or more.
  status copy_row_lengths(std::span<index_type> lengths) const noexcept {
    return detail::copy_row_lengths(data_, lengths);
  }

  dims shape() const noexcept { return shape_.extents(); }
  std::size_t rank() const noexcept { return shape_.rank(); }
  std::size_t size() const noexcept { return shape_.size(); }

  /// dtype::none for a table, and for decimals.
  dtype type() const noexcept { return type_; }

  status expect_shape(const dims& expected) const noexcept {
    const status outcome = detail::expect_shape(shape(), expected);
    return outcome && !is_ragged_ ? outcome
                                  : detail::tensor_reader::diagnose_shape_error(data_, outcome);
  }

  /// As any_view::copy_into. It allocates only to select rows from several chunks.
  status copy_into(const destination& out, const copy_options& options) const noexcept {
    if (const detail::entry_point run_request = detail::find_entry_point(out, options)) {
      return run_request({out, options, shape_.extents(), detail::get_row_handling(data_),
                          [this](const detail::copy_job& job) {
                            return job.run([&](detail::writer& writer) {
                              return detail::write_with_options<void>(data_, job.shape, 0,
                                                                      job.shape[0], writer);
                            });
                          }});
    }
    if (size() != out.size()) {
      return detail::tensor_reader::diagnose_shape_error(
          data_, detail::make_size_error(shape(), size(), out.size()));
    }
    const destination output = detail::with_plane_kernels(out);
    const detail::copy_job job{output, options, shape_.extents()};
    if (any_view lists; detail::try_view_lists(data_, job, lists)) return lists.run(job);
    return job.run([this](detail::writer& writer) { return detail::write_numbers(data_, writer); });
  }

  status copy_into(const destination& out, cast policy = cast::checked) const noexcept {
    return copy_into(out, copy_options{policy});
  }

  /// A read-only view, if the values are one chunk of plain numbers with no nulls.
  result<any_view> view() const& noexcept {
    any_view values;
    TENSORSPAN_TRY(detail::view_numbers(data_, values));
    return values;
  }
  void view() && = delete;  // the view would outlive a stream's chunks

 private:
  explicit source(dtype element) noexcept : type_(element) {}

  chunks data_;
  detail::shape_buffer shape_;
  dtype type_;
  bool is_ragged_ = false;
};

/// Borrows an ArrowSchema and an ArrowArray. The caller releases them, after the source's last use.
template <class Schema, class Array>
  requires requires(Schema s, Array a) { s.format, a.null_count; }
result<source> acquire(const Schema* type, const Array* values) noexcept {
  chunks data;
  TENSORSPAN_TRY(
      data.borrow(reinterpret_cast<const schema*>(type), reinterpret_cast<const array*>(values)));
  return source::open(std::move(data));
}

/// Reads an ArrowArrayStream to its end, and owns its chunks; this allocates a list of them.
/// The caller still releases the stream.
template <class Stream>
  requires requires(Stream s) { s.get_next; }
result<source> acquire(Stream* batches) noexcept {
  chunks data;
  TENSORSPAN_TRY(data.drain(reinterpret_cast<stream*>(batches)));
  return source::open(std::move(data));
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::arrow
