// The kernel_table of each destination type.
#pragma once

#include "round.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

template <dtype Type>
constexpr kernel_table get_kernels() noexcept {
  if constexpr (is_index_type(Type))
    return {get_converter_finder<Type>(), &find_rounder<std::bool_constant<is_index_type(Type)>>};
  else
    return {get_converter_finder<Type>()};
}

/// Returns the kernels into `type` if that is one of `Types`, and otherwise nulls.
template <dtype... Types>
kernel_table select_kernels([[maybe_unused]] dtype type) noexcept {
  kernel_table found{};
  static_cast<void>(((type == Types && (found = get_kernels<Types>(), true)) || ...));
  return found;
}

/// The same, for every destination type. A template, so that only its callers compile them.
template <class Tag>
kernel_table select_any_kernels(dtype type) noexcept {
  using enum dtype;
  return select_kernels<same<Tag, Tag> ? boolean : none, int8, int16, int32, int64, uint8, uint16,
                        uint32, uint64, float16, bfloat16, float32, float64, complex64, complex128>(
      type);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
