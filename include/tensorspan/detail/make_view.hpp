// The definition of make_view, which tensorspan.hpp declares.
#pragma once

#include <cstddef>
#include <type_traits>

#include "../tensorspan.hpp"

namespace tensorspan::inline TENSORSPAN_ABI {

template <std::size_t Rank, class T>
result<tensor_view<T, Rank>> make_view(T* data, const dims& shape, const dims& strides) noexcept {
  if (!strides.empty() && strides.size() != shape.size()) {
    return status::failure(errc::invalid_data, "got %zu strides for %zu axes", strides.size(),
                           shape.size());
  }
  any_view view;
  TENSORSPAN_TRY(view.assign({.data = data,
                              .type = dtype_of<T>,
                              .shape = shape,
                              .strides = strides.empty() ? nullptr : strides.data(),
                              .stride_unit = sizeof(T),
                              .writable = !std::is_const_v<T>}));
  return view.as<T, Rank>();
}

}  // namespace tensorspan::inline TENSORSPAN_ABI
