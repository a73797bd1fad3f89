// Conversion to and from std::mdspan, or any mdspan with its interface. It includes none of them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

#include "tensorspan.hpp"

namespace tensorspan::inline TENSORSPAN_ABI {
namespace detail {

template <class Mdspan>
constexpr void assert_plain_mdspan() noexcept {
  using element = typename Mdspan::element_type;
  static_assert(Mdspan::is_always_strided() &&
                    std::is_same_v<typename Mdspan::data_handle_type, element*> &&
                    std::is_same_v<typename Mdspan::reference, element&>,
                "tensorspan: the mdspan must have a strided layout and a plain accessor");
}

/// Checks the requirements of every mdspan layout: positive strides, no element at two indices, and
/// offsets of at most `limit`.
inline status check_mapping(const dims& shape, const dims& strides, std::uint64_t limit) noexcept {
  bool empty = false;
  for (const index_type extent : shape) empty |= extent == 0;
  index_type span = 1;
  index_type max_index_value = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    max_index_value = max_value(max_index_value, max_value(shape[axis], strides[axis]));
    if (empty || shape[axis] == 1) continue;
    span += (shape[axis] - 1) * strides[axis];
    index_type inner_span = 0;  // the span of the other axes whose strides are no greater
    for (std::size_t other = 0; other < shape.size(); ++other) {
      if (other != axis && strides[other] <= strides[axis])
        inner_span += (shape[other] - 1) * abs_value(strides[other]);
    }
    if (strides[axis] <= inner_span)
      return status::failure(errc::layout_mismatch,
                             "an mdspan needs positive strides that do not overlap, and axis %zu "
                             "of shape %s has the stride %lld",
                             axis, tuple_text(shape).c_str(),
                             static_cast<long long>(strides[axis]));
  }
  if (static_cast<std::uint64_t>(max_value(max_index_value, span)) <= limit) return {};
  return status::failure(errc::limit_exceeded, "shape %s is too large for the mdspan's index type",
                         tuple_text(shape).c_str());
}

}  // namespace detail

/// Returns a tensor_view of the elements of `values`, with the same rank.
template <class Mdspan>
result<tensor_view<typename Mdspan::element_type, Mdspan::rank()>> from_mdspan(
    const Mdspan& values) noexcept {
  detail::assert_plain_mdspan<Mdspan>();
  std::array<index_type, Mdspan::rank()> shape{};
  std::array<index_type, Mdspan::rank()> strides{};
  if constexpr (Mdspan::rank() > 0) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = static_cast<index_type>(values.extent(axis));
      strides[axis] = static_cast<index_type>(values.stride(axis));
    }
  }
  return make_view<Mdspan::rank()>(values.data_handle(), shape, strides);
}

/// Returns an Mdspan of the elements of `view`. Fails if its type, extents or layout cannot
/// represent them.
template <class Mdspan>
result<Mdspan> to_mdspan(const any_view& view) noexcept {
  detail::assert_plain_mdspan<Mdspan>();
  using index = typename Mdspan::index_type;
  using extents = typename Mdspan::extents_type;
  using mapping = typename Mdspan::mapping_type;
  constexpr std::size_t rank = Mdspan::rank();

  const auto typed = view.as<typename Mdspan::element_type, rank>();
  if (!typed) return typed.error();
  std::array<index_type, rank> static_extents{};
  std::array<index_type, rank> strides{};
  std::array<index, rank> mdspan_shape{};
  std::array<index, rank> mdspan_strides{};
  for (std::size_t axis = 0; axis != rank; ++axis) {
    const std::size_t extent = Mdspan::static_extent(axis);
    static_extents[axis] =
        extent == std::dynamic_extent ? any_extent : static_cast<index_type>(extent);
    strides[axis] = typed->stride(axis);
    mdspan_shape[axis] = static_cast<index>(typed->extent(axis));
    mdspan_strides[axis] = static_cast<index>(strides[axis]);
  }
  TENSORSPAN_TRY(view.expect_shape(static_extents));
  TENSORSPAN_TRY(detail::check_mapping(view.shape(), strides, (std::numeric_limits<index>::max)()));

  if constexpr (!std::is_constructible_v<mapping, extents>) {
    return Mdspan(typed->data_handle(), mapping(extents(mdspan_shape), mdspan_strides));
  } else {
    const mapping dense{extents(mdspan_shape)};
    if constexpr (rank > 0) {
      for (std::size_t axis = 0; axis < rank && !typed->empty(); ++axis) {
        if (mdspan_shape[axis] == 1 || dense.stride(axis) == mdspan_strides[axis]) continue;
        return status::failure(errc::layout_mismatch,
                               "the mdspan's layout needs the stride %lld on axis %zu, got %lld",
                               static_cast<long long>(dense.stride(axis)), axis,
                               static_cast<long long>(strides[axis]));
      }
    }
    return Mdspan(typed->data_handle(), dense);
  }
}

}  // namespace tensorspan::inline TENSORSPAN_ABI
