// Unaligned loads and stores of scalars, and arithmetic on addresses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "compiler.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

using std::byte;
using std::ptrdiff_t;

inline constexpr ptrdiff_t cache_line_size = 64;
inline constexpr ptrdiff_t page_size = 4096;

template <std::size_t Size>
using unsigned_of = std::conditional_t<
    Size == 1, std::uint8_t,
    std::conditional_t<Size == 2, std::uint16_t,
                       std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>>>;

template <std::size_t Size>
using signed_of = std::make_signed_t<unsigned_of<Size>>;

/// The unsigned integer that holds a T's bits.
template <class T>
using bits_of = unsigned_of<sizeof(T)>;

template <class T>
TENSORSPAN_INLINE T load(const void* source) noexcept {
  T value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <class T>
TENSORSPAN_INLINE void store(void* destination, const T& value) noexcept {
  std::memcpy(destination, &value, sizeof value);
}

inline void copy_bytes(void* destination, const void* source, ptrdiff_t size) noexcept {
  std::memcpy(destination, source, static_cast<std::size_t>(size));
}

/// Compilers reduce this to one instruction.
template <class Bits>
TENSORSPAN_INLINE Bits swap_bytes(Bits value) noexcept {
  if constexpr (sizeof value == 1) {
    return value;
  } else {
    using half = unsigned_of<sizeof value / 2>;
    return static_cast<Bits>(Bits{swap_bytes(static_cast<half>(value))} << 8 * sizeof(half) |
                             swap_bytes(static_cast<half>(value >> 8 * sizeof(half))));
  }
}

/// Calls `function(size)`, with a compile-time constant if `size` is a power of two up to 16.
template <class Function>
TENSORSPAN_INLINE void with_element_size(ptrdiff_t size, const Function& function) noexcept {
  if (size == 1) return function(std::integral_constant<std::size_t, 1>{});
  if (size == 2) return function(std::integral_constant<std::size_t, 2>{});
  if (size == 4) return function(std::integral_constant<std::size_t, 4>{});
  if (size == 8) return function(std::integral_constant<std::size_t, 8>{});
  if (size == 16) return function(std::integral_constant<std::size_t, 16>{});
  function(static_cast<std::size_t>(size));
}

/// Returns the last index below `count` that `matches`, or 0. Those that match must come first.
/// Unlike std::partition_point, it has no branch to mispredict.
template <class Predicate>
TENSORSPAN_INLINE std::size_t find_last_match(std::size_t count,
                                              const Predicate& matches) noexcept {
  std::size_t index = 0;
  for (; count > 1; count -= count / 2) index += matches(index + count / 2) ? count / 2 : 0;
  return index;
}

/// Returns the 64 bits that have a 1 in each lane of `lane_size` bytes: 1, 2, 4 or 8.
inline std::uint64_t get_lane_ones(ptrdiff_t lane_size) noexcept {
  return lane_size == 4   ? 0x0000000100000001
         : lane_size == 8 ? 1
         : lane_size == 2 ? 0x0001000100010001
                          : 0x0101010101010101;
}

/// Returns the bytes from `origin` to `address`, which may point into different objects.
TENSORSPAN_INLINE ptrdiff_t get_distance(const void* origin, const void* address) noexcept {
  return static_cast<ptrdiff_t>(reinterpret_cast<std::uintptr_t>(address) -
                                reinterpret_cast<std::uintptr_t>(origin));
}

/// Returns the bytes from the last multiple of `alignment`, a power of two, to `address`.
TENSORSPAN_INLINE ptrdiff_t get_misalignment(const void* address,
                                             ptrdiff_t alignment = cache_line_size) noexcept {
  return get_distance(nullptr, address) & (alignment - 1);
}

/// Returns the bytes from `address` to the next multiple of `alignment`, a power of two.
TENSORSPAN_INLINE ptrdiff_t get_padding(const void* address,
                                        ptrdiff_t alignment = cache_line_size) noexcept {
  return get_distance(address, nullptr) & (alignment - 1);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
