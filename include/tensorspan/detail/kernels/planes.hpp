// The table of the kernels that only a source of two or more axes can need.
#pragma once

#include "channels.hpp"
#include "groups.hpp"
#include "transpose.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// `size` is 1, 2, 4 or 8.
template <template <class> class Kernel, class Tag>
plane_kernel dispatch_by_size(ptrdiff_t size, cpu_level level) noexcept {
  if (size == 1) return dispatch<Kernel<u8>>(level);
  if (size == 2) return dispatch<Kernel<u16>>(level);
  return size == 4 ? dispatch<Kernel<u32>>(level) : dispatch<Kernel<u64>>(level);
}

/// `size` is the element size for a transposition, the run size for groups, and for pixels the
/// channel count. A template, so that a program which copies only vectors does not compile these
/// kernels.
template <class Tag = void>
TENSORSPAN_NOINLINE plane_kernel find_plane_kernel(copy_strategy strategy, ptrdiff_t size,
                                                   cpu_level level) noexcept {
  const auto regroup = [&]<int... Channel>(std::integer_sequence<int, Channel...>) {
    const plane_kernel to_planar = dispatch<regroup_channels<true, Channel...>>(level);
    const plane_kernel to_pixels = dispatch<regroup_channels<false, Channel...>>(level);
    return strategy == copy_strategy::deinterleave ? to_planar : to_pixels;
  };
  if (strategy == copy_strategy::short_rows) return &move_rows<>;
  if (strategy == copy_strategy::groups) return find_run_mover<>(size);
  if (strategy == copy_strategy::transpose_groups)
    return dispatch_by_size<transpose_runs, Tag>(size, level);
  if (strategy != copy_strategy::transpose) {
    if (size == 2) return regroup(std::make_integer_sequence<int, 2>{});
    if (size == 3) return regroup(std::make_integer_sequence<int, 3>{});
    return regroup(std::make_integer_sequence<int, 4>{});
  }
  if ((size & (size - 1)) == 0) return dispatch_by_size<transpose_plane, Tag>(size, level);
  return size == 3 ? dispatch<transpose_padded<u32>>(level)
                   : dispatch<transpose_padded<u64>>(level);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
