// The caller's memory, as every copy_into takes it.
#pragma once

#include <bit>
#include <cstddef>
#include <span>
#include <type_traits>

#include "detail/execute/entry_point.hpp"
#include "detail/kernels/table.hpp"
#include "dtype.hpp"
#include "status.hpp"

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

/// Borrowed, writable memory with an element type. It converts implicitly from a contiguous range,
/// which takes a source of any shape, and from a view, whose shape the source must match.
class destination {
 public:
  template <class Range>
    requires requires(Range&& range) { std::span{range}; }
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): it is constrained
  TENSORSPAN_ISA_INLINE destination(Range&& range) noexcept {
    const std::span elements{range};
    using element = typename decltype(elements)::element_type;
    constexpr dtype type = dtype_of<element>;
    static_assert(!std::is_const_v<element>, "tensorspan: the destination must not be const");
    static_assert(
        detail::is_destination_type(type),
        "tensorspan: the destination must hold bool, integers, floats or complex numbers");
    static_assert(std::is_lvalue_reference_v<Range> ||
                      std::ranges::enable_borrowed_range<std::remove_cv_t<Range>>,
                  "tensorspan: the destination must not be a temporary container");
    if constexpr (!std::is_const_v<element> && detail::is_destination_type(type))
      assign(elements.data(), elements.size(), type, detail::get_kernels<type>());
  }

  /// A mutable tensor_view, at any strides. It compiles the kernels for that one type.
  template <class View, class T = typename View::element_type, class Tag = detail::isa_tag>
    requires requires(const View& view) { view.erased(); }
  destination(const View& view) noexcept {
    static_assert(!std::is_const_v<T> && detail::is_destination_type(dtype_of<T>),
                  "tensorspan: the destination must be a mutable view of bool, integers, floats or "
                  "complex numbers");
    assign_view<Tag>(view.erased(), detail::get_kernels<dtype_of<T>>());
  }

  /// An any_view, at any strides. A copy into it fails unless it is writable, in native byte order,
  /// and of a destination type. As `of`, it compiles the kernels for every type.
  template <class View, class Tag = detail::isa_tag>
    requires requires(const View& view) { view.byte_order(); }
  destination(const View& view) noexcept {
    assign_view<Tag>(view, detail::select_any_kernels<Tag>(view.type()));
    view.record_write();
  }

  /// `size` elements, at any alignment, of a type known only at run time.
  /// This compiles the kernels for every type, which takes about ten times as long as for one.
  template <class Tag = detail::isa_tag>
  static result<destination> of(void* data, std::size_t size, dtype type) noexcept {
    const destination out(data, size, type, detail::select_any_kernels<Tag>(type));
    TENSORSPAN_TRY(out.check());
    return out;
  }

  /// For adapters, which choose the kernels that are compiled.
  TENSORSPAN_ISA_INLINE destination(void* data, std::size_t size, dtype type,
                                    detail::kernel_table kernels) noexcept {
    assign(data, size, type, kernels);
  }

  /// The first element in C order.
  TENSORSPAN_ISA_INLINE std::byte* data() const noexcept { return data_; }
  TENSORSPAN_ISA_INLINE std::size_t size() const noexcept { return size_; }
  TENSORSPAN_ISA_INLINE std::size_t size_bytes() const noexcept { return size_ * size_of(type_); }
  TENSORSPAN_ISA_INLINE dtype type() const noexcept { return type_; }
  TENSORSPAN_ISA_INLINE detail::kernel_table kernels() const noexcept {
    return std::bit_cast<detail::kernel_table>(kernels_);
  }

  /// Both are empty for a range.
  TENSORSPAN_ISA_INLINE index_span shape() const noexcept { return {layout_.shape, rank_}; }
  TENSORSPAN_ISA_INLINE index_span byte_strides() const noexcept {
    return {layout_.strides, rank_};
  }

  /// For adapters: gives a range a shape of the same size, in C order. A copy checks it only if it
  /// has an option that needs an entry point.
  TENSORSPAN_ISA_INLINE void set_shape(index_span extents) noexcept {
    rank_ = static_cast<std::uint8_t>(extents.size());
    auto stride = static_cast<index_type>(size_of(type_));
    for (std::size_t axis = rank_; axis-- > 0; stride *= extents[axis])
      layout_.shape[axis] = extents[axis], layout_.strides[axis] = stride;
  }

  /// For adapters: null for a range.
  TENSORSPAN_ISA_INLINE data_detail::erased_function entry_point() const noexcept {
    return entry_point_;
  }

  /// Fails if no copy can write to this memory.
  template <class = detail::isa_tag>
  status check() const noexcept {
    if (!detail::is_destination_type(type_))
      return status::failure(errc::unsupported_type, "%s cannot be a destination", name_of(type_));
    if (is_read_only_) return status::failure(errc::read_only, "out is read-only");
    if (is_swapped_)
      return status::failure(errc::layout_mismatch, "out must have the native byte order");
    return {};
  }

 private:
  TENSORSPAN_ISA_INLINE void assign(void* data, std::size_t size, dtype type,
                                    detail::kernel_table kernels) noexcept {
    data_ = static_cast<std::byte*>(data), size_ = size, type_ = type;
    kernels_ = std::bit_cast<erased_table>(kernels);
  }

  template <class Tag, class View>
  void assign_view(const View& view, detail::kernel_table kernels) noexcept {
    assign(const_cast<void*>(view.data()), view.size(), view.type(), kernels);
    entry_point_ = detail::get_entry_point<false, Tag>();
    is_read_only_ = !view.writable();
    is_swapped_ = view.byte_order() != std::endian::native && size_of(type_) > 1;
    rank_ = static_cast<std::uint8_t>(view.rank());
    for (std::size_t axis = 0; axis < rank_; ++axis)
      layout_.shape[axis] = view.shape()[axis], layout_.strides[axis] = view.byte_strides()[axis];
  }

  /// A kernel_table, whose own type names the instruction set.
  struct erased_table {
    data_detail::erased_function functions[5];
  };

  std::byte* data_;
  std::size_t size_;
  erased_table kernels_;
  data_detail::erased_function entry_point_ = nullptr;
  dtype type_;
  std::uint8_t rank_ = 0;
  bool is_read_only_ = false;
  bool is_swapped_ = false;
  struct {
    index_type shape[max_rank];
    index_type strides[max_rank];
  } layout_;  // not initialised past rank_
};

/// One of `count` near-equal parts of a copy, for callers that spread it over their own threads.
struct part {
  std::size_t index = 0;
  std::size_t count = 1;
};

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI

namespace tensorspan::inline TENSORSPAN_ABI::detail {

inline status check_part(part task) noexcept {
  if (task.index < task.count) return {};
  return status::failure(errc::invalid_data, "part.index (%zu) must be less than part.count (%zu)",
                         task.index, task.count);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
