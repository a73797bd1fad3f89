// Checks that the memory of an any_view can be accessed through a tensor_view.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "../any_view.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Whether every byte along the axes from `axis` on is 0 or 1.
inline bool has_only_valid_bools(const any_view& view, const std::uint8_t* data,
                                 std::size_t axis) noexcept {
  if (axis == view.rank()) return *data <= 1;
  const index_type stride = view.byte_strides()[axis];
  const index_type index_count = stride == 0 ? 1 : view.shape()[axis];
  for (index_type i = 0; i < index_count; ++i) {
    if (!has_only_valid_bools(view, data + i * stride, axis + 1)) return false;
  }
  return true;
}

TENSORSPAN_COLD inline status make_read_only_error() noexcept {
  return status::failure(errc::read_only, "expected writable memory, got a read-only tensor");
}

/// The requirements of a tensor_view's element type and rank.
struct view_requirements {
  dtype type;
  std::size_t alignment;
  std::size_t rank;
  bool writable;
};

inline status check_view(const any_view& view, const view_requirements& expected) noexcept {
  const std::size_t size = size_of(expected.type);
  if (view.type() != expected.type)
    return status::failure(errc::dtype_mismatch, "expected dtype %s, got %s",
                           name_of(expected.type), name_of(view.type()));
  if (view.byte_order() != std::endian::native && size > 1)
    return status::failure(errc::dtype_mismatch,
                           "expected %s in native byte order, got it byte-swapped",
                           name_of(expected.type));
  if (expected.rank != dynamic_rank && view.rank() != expected.rank)
    return make_rank_error(view.shape(), expected.rank);
  if (expected.writable && !view.writable()) return make_read_only_error();
  if (view.size() == 0) return {};
  if ((reinterpret_cast<std::uintptr_t>(view.data()) & (expected.alignment - 1)) != 0) {
    return status::failure(errc::layout_mismatch,
                           "the data is not aligned to the %zu bytes that %s needs",
                           expected.alignment, name_of(expected.type));
  }
  for (std::size_t axis = 0; axis < view.rank() && !view.is_contiguous(); ++axis) {
    if (view.byte_strides()[axis] % static_cast<index_type>(size) == 0) continue;
    return status::failure(errc::layout_mismatch, "the byte strides %s are not multiples of %zu",
                           tuple_text(view.byte_strides()).c_str(), size);
  }
  // Reading any other byte as a C++ bool is undefined.
  if (expected.type == dtype::boolean &&
      !has_only_valid_bools(view, static_cast<const std::uint8_t*>(view.data()), 0)) {
    return status::failure(
        errc::layout_mismatch,
        "the bool tensor holds bytes other than 0 and 1, so it can only be copied");
  }
  return {};
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
