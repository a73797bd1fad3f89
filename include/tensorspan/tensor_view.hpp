// A borrowed tensor whose type is known at compile time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "any_view.hpp"
#include "detail/view_requirements.hpp"

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

/// Aligned, native-order elements of T at any strides, with std::mdspan's member names. Strides
/// count elements. It owns nothing and is trivially copyable. Indices are not checked.
template <class T, std::size_t Rank>
class tensor_view {
  static_assert(dtype_of<T> != dtype::none, "tensorspan: the element type must be a number");
  static_assert(Rank == dynamic_rank || Rank <= max_rank, "tensorspan: the rank is at most 16");

 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;
  using index_type = tensorspan::index_type;

  /// A vector.
  template <class U, std::size_t Extent>
    requires(std::is_convertible_v<U (*)[], T (*)[]> && (Rank == 1 || Rank == dynamic_rank))
  TENSORSPAN_ISA_INLINE tensor_view(std::span<U, Extent> values) noexcept
      : tensor_view(any_view(values)) {}

  /// Adds const, or makes the rank dynamic.
  template <class U, std::size_t OtherRank>
    requires(std::is_convertible_v<U (*)[], T (*)[]> && (Rank == OtherRank || Rank == dynamic_rank))
  TENSORSPAN_ISA_INLINE tensor_view(const tensor_view<U, OtherRank>& other) noexcept
      : tensor_view(other.erased()) {}

  TENSORSPAN_ISA_INLINE T* data_handle() const noexcept { return data_; }
  TENSORSPAN_ISA_INLINE constexpr std::size_t rank() const noexcept {
    return Rank == dynamic_rank ? rank_ : Rank;
  }
  TENSORSPAN_ISA_INLINE index_type extent(std::size_t axis) const noexcept {
    return extents_[axis];
  }
  TENSORSPAN_ISA_INLINE index_type stride(std::size_t axis) const noexcept {
    return strides_[axis];
  }
  TENSORSPAN_ISA_INLINE dims shape() const noexcept { return std::span{extents_, rank()}; }
  TENSORSPAN_ISA_INLINE std::size_t size() const noexcept { return size_; }
  TENSORSPAN_ISA_INLINE bool empty() const noexcept { return size_ == 0; }

  /// Whether the elements are in C order with no gaps.
  TENSORSPAN_ISA_INLINE bool is_contiguous() const noexcept { return contiguous_; }

  /// The element at one index for each axis.
  template <class... Indices>
    requires(std::is_integral_v<Indices> && ...)
  TENSORSPAN_ISA_INLINE T& operator()(Indices... indices) const noexcept {
    static_assert(Rank == dynamic_rank || sizeof...(Indices) == Rank,
                  "tensorspan: give one index for each axis");
    [[maybe_unused]] const index_type* stride = strides_;
    T* element = data_;
    ((element += static_cast<index_type>(indices) * *stride++), ...);
    return *element;
  }

  /// An element of a vector, or a view of one row of a higher rank.
  TENSORSPAN_ISA_INLINE decltype(auto) operator[](index_type index) const noexcept
    requires(Rank != dynamic_rank && Rank > 0)
  {
    if constexpr (Rank == 1) {
      return (*this)(index);
    } else {
      return tensor_view<T, Rank - 1>(
          make_erased_view(1, empty() ? data_ : data_ + index * strides_[0]));
    }
  }

  /// As any_view::slice_rows.
  template <class = detail::isa_tag>
  result<tensor_view> slice_rows(index_type first, index_type count) const noexcept {
    const result<any_view> rows = erased().slice_rows(first, count);
    if (!rows) return rows.error();
    return tensor_view(*rows);
  }

  TENSORSPAN_ISA_INLINE any_view erased() const noexcept { return make_erased_view(0, data_); }
  TENSORSPAN_ISA_INLINE operator any_view() const noexcept { return erased(); }

  /// As any_view::expect_shape.
  TENSORSPAN_ISA_INLINE status expect_shape(const dims& expected) const noexcept {
    return detail::expect_shape(shape(), expected);
  }

  /// As any_view::copy_into.
  TENSORSPAN_ISA_INLINE status copy_into(const destination& out, const copy_options& options,
                                         part selected_part = {}) const noexcept {
    return erased().copy_into(out, options, selected_part);
  }
  TENSORSPAN_ISA_INLINE status copy_into(const destination& out, cast policy = cast::checked,
                                         part selected_part = {}) const noexcept {
    return erased().copy_into(out, policy, selected_part);
  }

 private:
  friend class any_view;
  template <class, std::size_t>
  friend class tensor_view;

  static constexpr std::size_t capacity =
      Rank == dynamic_rank ? max_rank : detail::max_value<std::size_t>(Rank, 1);

  /// Requires that `view` has passed detail::check_view for T and Rank.
  template <class = detail::isa_tag>
  explicit tensor_view(const any_view& view) noexcept
      : data_(static_cast<T*>(const_cast<void*>(view.data()))),
        size_(view.size()),
        rank_(static_cast<std::uint8_t>(view.rank())),
        contiguous_(view.is_contiguous()) {
    for (std::size_t axis = 0; axis < rank(); ++axis) {
      extents_[axis] = view.shape()[axis];
      strides_[axis] = view.byte_strides()[axis] / index_type{sizeof(T)};
    }
  }

  /// Returns the axes from `first_axis` on, at the address `data`.
  template <class = detail::isa_tag>
  any_view make_erased_view(std::size_t first_axis, T* data) const noexcept {
    any_view view;
    static_cast<void>(view.assign({.data = data,
                                   .type = dtype_of<T>,
                                   .shape = shape().subspan(first_axis),
                                   .strides = strides_ + first_axis,
                                   .stride_unit = sizeof(T),
                                   .writable = !std::is_const_v<T>}));  // validated at construction
    return view;
  }

  T* data_;
  std::size_t size_;
  index_type extents_[capacity] = {};
  index_type strides_[capacity] = {};
  std::uint8_t rank_;
  bool contiguous_;
};

template <class T, std::size_t Extent>
tensor_view(std::span<T, Extent>) -> tensor_view<T, 1>;

template <class T, std::size_t Rank, class>
result<tensor_view<T, Rank>> any_view::as() const noexcept {
  TENSORSPAN_TRY(detail::check_view(*this, {dtype_of<T>, alignof(T), Rank, !std::is_const_v<T>}));
  if (!std::is_const_v<T>) record_write();
  return tensor_view<T, Rank>(*this);
}

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI
