// A borrowed tensor whose type is known at run time.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "copy_options.hpp"
#include "destination.hpp"
#include "detail/atomic_cell.hpp"
#include "detail/options/request.hpp"
#include "dtype.hpp"
#include "shape.hpp"
#include "status.hpp"

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

/// As a tensor_view's Rank: known only at run time.
inline constexpr std::size_t dynamic_rank = std::dynamic_extent;

template <class T, std::size_t Rank = dynamic_rank>
class tensor_view;

/// Strided memory as its producer describes it, not yet validated. Index is the producer's own
/// integer type, so that its arrays need no copy.
template <class Index = index_type>
struct memory_layout {
  const void* data = nullptr;  ///< The first element in C order. Any alignment.
  dtype type = dtype::none;
  std::span<const Index> shape = {};
  const Index* strides = nullptr;  ///< One for each axis, of any sign. Null means C order.
  std::size_t stride_unit = 1;     ///< The size in bytes of a stride of 1.
  std::endian byte_order = std::endian::native;
  bool writable = false;
};

/// A pointer, a dtype, a byte order, extents and byte strides. It owns nothing and is trivially
/// copyable. No member allocates, locks or needs the GIL.
class any_view {
 public:
  /// An empty vector of float32.
  TENSORSPAN_ISA_INLINE any_view() noexcept { set_vector(0); }

  /// A vector. Writable unless T is const.
  template <class T, std::size_t Extent>
  TENSORSPAN_ISA_INLINE any_view(std::span<T, Extent> values) noexcept
      : data_(values.data()), type_(dtype_of<T>), writable_(!std::is_const_v<T>) {
    static_assert(dtype_of<T> != dtype::none, "tensorspan: the element type must be a number");
    set_vector(values.size());
  }

  /// Validates `layout`: the rank, the extents, that no size or offset overflows, and that `data`
  /// is not null unless the tensor is empty.
  template <class Index = index_type, class = detail::isa_tag>
  static result<any_view> make(const memory_layout<Index>& layout) noexcept {
    result<any_view> view{std::in_place};
    if (const status checked = view->assign(layout); !checked) view = checked;
    return view;
  }

  /// As make, in place. After a failure the view is empty.
  template <class Index = index_type, class = detail::isa_tag>
  TENSORSPAN_NOINLINE status assign(const memory_layout<Index>& layout) noexcept {
    data_ = layout.data;
    type_ = layout.type;
    swapped_ = layout.byte_order != std::endian::native;
    writable_ = layout.writable;
    write_flag_ = nullptr;
    if (is_plain_vector(layout))
      return set_vector(static_cast<std::size_t>(layout.shape[0])), status();
    shape_.clear();
    for (const Index extent : layout.shape) {
      if (!shape_.try_push(extent))
        return reset_with_error(detail::make_extent_error(rank(), extent));
    }
    if (!set_strides(layout.strides, layout.stride_unit) || !detail::is_numeric(type_) ||
        (data_ == nullptr && size() != 0))
      return reset_with_layout_error();
    return {};
  }

  TENSORSPAN_ISA_INLINE const void* data() const noexcept { return data_; }
  TENSORSPAN_ISA_INLINE dtype type() const noexcept { return type_; }
  TENSORSPAN_ISA_INLINE std::endian byte_order() const noexcept {
    return swapped_ == (std::endian::native == std::endian::little) ? std::endian::big
                                                                    : std::endian::little;
  }
  TENSORSPAN_ISA_INLINE bool writable() const noexcept { return writable_; }
  TENSORSPAN_ISA_INLINE std::size_t rank() const noexcept { return shape_.rank(); }
  TENSORSPAN_ISA_INLINE std::size_t size() const noexcept { return shape_.size(); }
  TENSORSPAN_ISA_INLINE dims shape() const noexcept { return shape_.extents(); }

  /// An axis of length 1, and every axis of an empty tensor, reports its C-order stride.
  TENSORSPAN_ISA_INLINE dims byte_strides() const noexcept { return index_span{strides_, rank()}; }

  /// Whether the elements are in C order with no gaps.
  TENSORSPAN_ISA_INLINE bool is_contiguous() const noexcept { return contiguous_; }

  /// Forbids writing through this view and its copies.
  TENSORSPAN_ISA_INLINE void make_read_only() noexcept { writable_ = false; }

  /// Fails unless the shape is `expected`, in which any_extent matches every extent.
  TENSORSPAN_ISA_INLINE status expect_shape(const dims& expected) const noexcept {
    return detail::expect_shape(shape(), expected);
  }

  /// Converts every element into `out`, in C order. The sizes must be equal. A failed call leaves
  /// `out` unchanged, unless `options` says otherwise.
  ///
  /// It validates and writes only `selected_part`. The calls for all parts, on any threads,
  /// together perform the whole copy.
  template <class Tag = detail::isa_tag>  // see with_plane_kernels
  status copy_into(const destination& out, const copy_options& options,
                   part selected_part = {}) const noexcept {
    TENSORSPAN_TRY(detail::check_part(selected_part));
    if (const detail::entry_point run_request = detail::find_entry_point(out, options)) {
      return run_request({out, options, shape_.extents(), detail::row_handling::uniform,
                          [&](const detail::copy_job& job) { return run(job, selected_part); }});
    }
    if (size() != out.size()) return detail::make_size_error(shape(), size(), out.size());
    return run({detail::with_plane_kernels<Tag>(out), options, shape_.extents()}, selected_part);
  }

  template <class = detail::isa_tag>
  status copy_into(const destination& out, cast policy = cast::checked,
                   part selected_part = {}) const noexcept {
    return copy_into(out, copy_options{policy}, selected_part);
  }

  /// Returns `count` rows from row `first`, along the first axis.
  template <class = detail::isa_tag>
  result<any_view> slice_rows(index_type first, index_type count) const noexcept {
    return make_row_view(first, count, 0);
  }

  /// Returns one row, without the first axis.
  template <class = detail::isa_tag>
  result<any_view> row(index_type index) const noexcept {
    return make_row_view(index, 1, 1);
  }

  /// Returns the typed view of the same memory, or an error. A non-const T requires
  /// writable memory. Defined in tensor_view.hpp.
  template <class T, std::size_t Rank = dynamic_rank, class = detail::isa_tag>
  result<tensor_view<T, Rank>> as() const noexcept;

  /// For adapters: changes the address and keeps the layout.
  TENSORSPAN_ISA_INLINE void set_data(const void* data) noexcept { data_ = data; }

  /// For adapters: makes `as` set `*flag` when it returns a mutable view.
  TENSORSPAN_ISA_INLINE void set_write_flag(detail::atomic_cell<bool>* flag) noexcept {
    write_flag_ = flag;
  }

  /// For adapters: called whenever the memory is handed out for writing.
  TENSORSPAN_ISA_INLINE void record_write() const noexcept {
    if (write_flag_ != nullptr) static_cast<detail::atomic_cell<bool>*>(write_flag_)->store(true);
  }

  /// For adapters: the layout, as a writer takes it.
  TENSORSPAN_ISA_INLINE detail::strided_elements elements() const noexcept {
    return {data_, type_, swapped_, shape_.extents(), strides_};
  }

  /// For adapters: writes this view as one piece of a larger tensor.
  template <class = detail::isa_tag>
  status write_to(detail::writer& writer) const noexcept {
    return contiguous_ ? writer.write(data_, type_, size(), swapped_) : writer.write(elements());
  }

  /// For adapters: runs a copy whose whole source is this view.
  TENSORSPAN_ISA_INLINE status run(const detail::copy_job& job,
                                   part selected_part = {}) const noexcept {
    if (job.extension != nullptr) return job.extension->copy(job, elements(), selected_part);
    return contiguous_ && selected_part.count == 1 ? job.run(data_, type_, swapped_)
                                                   : job.run_task(elements(), selected_part);
  }

 private:
  template <class = detail::isa_tag>
  result<any_view> make_row_view(index_type first, index_type count,
                                 std::size_t first_axis) const noexcept {
    if (rank() == 0 || first < 0 || count < 0 || count > shape()[0] - first)
      return status::failure(errc::invalid_data, "%lld rows from row %lld are outside the shape %s",
                             static_cast<long long>(count), static_cast<long long>(first),
                             detail::tuple_text(shape()).c_str());
    index_type extents[max_rank] = {count};
    for (std::size_t axis = 1; axis < rank(); ++axis) extents[axis] = shape()[axis];
    const index_type offset = size() == 0 || count == 0 ? 0 : first * strides_[0];
    result<any_view> rows = make({.data = static_cast<const std::byte*>(data_) + offset,
                                  .type = type_,
                                  .shape = {extents + first_axis, rank() - first_axis},
                                  .strides = strides_ + first_axis,
                                  .byte_order = byte_order(),
                                  .writable = writable_});
    if (rows) rows->write_flag_ = write_flag_;
    return rows;
  }

  /// Whether `layout` is a valid contiguous vector, the usual case, by a shorter test.
  template <class Index>
  static TENSORSPAN_ISA_INLINE bool is_plain_vector(const memory_layout<Index>& layout) noexcept {
    if (layout.shape.size() != 1 || layout.data == nullptr || !detail::is_numeric(layout.type))
      return false;
    const std::size_t size = size_of(layout.type), unit = layout.stride_unit;
    const auto stride =
        static_cast<std::uint64_t>(layout.strides != nullptr ? layout.strides[0] : 0);
    return static_cast<std::uint64_t>(layout.shape[0]) <= PTRDIFF_MAX / 64 &&
           (layout.strides == nullptr ||
            (unit == 1 ? stride == size : unit == size && stride == 1));
  }

  TENSORSPAN_ISA_INLINE void set_vector(std::size_t size) noexcept {
    shape_.clear();
    shape_.try_push(static_cast<index_type>(size));  // any span's size fits
    strides_[0] = static_cast<index_type>(size_of(type_));
    contiguous_ = true;
  }

  /// Returns false if the size in bytes, or the byte span of the strides, overflows.
  template <class Index>
  TENSORSPAN_ISA_INLINE bool set_strides(const Index* strides, std::size_t stride_unit) noexcept {
    constexpr index_type max_bytes = PTRDIFF_MAX / 2;
    index_type dense_stride =
        detail::is_numeric(type_) ? static_cast<index_type>(size_of(type_)) : 1;
    index_type byte_span = 0;
    contiguous_ = true;
    for (std::size_t axis = rank(); axis-- > 0;) {
      const index_type extent = shape_.extents()[axis];
      index_type stride = dense_stride;
      if (strides != nullptr && extent > 1 && size() != 0) {
        if (strides[axis] < -max_bytes) return false;
        stride = detail::abs_value<index_type>(strides[axis]);
        index_type axis_bytes = extent - 1;
        if (!detail::checked_multiply(stride, static_cast<index_type>(stride_unit)) ||
            !detail::checked_multiply(axis_bytes, stride) || axis_bytes > max_bytes - byte_span)
          return false;
        byte_span += axis_bytes;
        if (strides[axis] < 0) stride = -stride;
        contiguous_ &= stride == dense_stride;
      }
      strides_[axis] = stride;
      if (!detail::checked_multiply(dense_stride, detail::max_value<index_type>(extent, 1)))
        return false;
    }
    return dense_stride <= max_bytes;
  }

  template <class = detail::isa_tag>
  TENSORSPAN_COLD status reset_with_error(const status& error) noexcept {
    *this = any_view();
    return error;
  }

  template <class = detail::isa_tag>
  TENSORSPAN_COLD status reset_with_layout_error() noexcept {
    const detail::tuple_text text(shape());
    if (!detail::is_numeric(type_))
      return reset_with_error(
          status::failure(errc::unsupported_type, "the element type is not a number"));
    if (data_ == nullptr && size() != 0)
      return reset_with_error(status::failure(
          errc::invalid_data, "the tensor of shape %s has no memory: its data pointer is null",
          text.c_str()));
    return reset_with_error(status::failure(
        errc::limit_exceeded,
        "the size or strides of the tensor of shape %s overflow the address space", text.c_str()));
  }

  const void* data_ = nullptr;
  void* write_flag_ = nullptr;  // a detail::atomic_cell<bool>, or null
  dtype type_ = dtype::float32;
  bool swapped_ = false;
  bool writable_ = false;
  bool contiguous_;
  data_detail::shape_buffer shape_;
  index_type strides_[max_rank];
};

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI
