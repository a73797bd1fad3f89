// The target for any CPU, and for rows shorter than a vector. It defines each operation's result.
#pragma once

#include "target.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Eight bytes to `load`, `store_vector` and the bitwise operators. To all other operations it is
/// one lane, in the low bits.
struct scalar : target_defaults {
  static constexpr int size = 8;
  using narrower = scalar;  ///< The target for inputs that are too short for this one.

  u64 bits;

  scalar() = default;

  template <number T>
  TENSORSPAN_INLINE scalar(T value) noexcept : bits(std::bit_cast<bits_of<T>>(value)) {}

  template <class Kernel>
  TENSORSPAN_NOINLINE static kernel_result<Kernel> run(const typename Kernel::job& job) noexcept {
    return Kernel::template run<scalar>(job);
  }

  /// Loads `size` bytes at any alignment.
  static TENSORSPAN_INLINE scalar load(const void* source) noexcept {
    return detail::load<u64>(source);
  }

  /// Loads one From for each lane of type T: an integer that is no narrower, or a wider float.
  template <class T, class From>
  static TENSORSPAN_INLINE scalar load_extended(const void* source) noexcept {
    return static_cast<T>(detail::load<From>(source));
  }

  template <class T>
  TENSORSPAN_INLINE T get() const noexcept {
    return std::bit_cast<T>(static_cast<bits_of<T>>(bits));
  }
};

TENSORSPAN_INLINE void store_vector(void* destination, scalar v) noexcept {
  store(destination, v.bits);
}

TENSORSPAN_INLINE scalar operator&(scalar a, scalar b) noexcept { return a.bits & b.bits; }
TENSORSPAN_INLINE scalar operator|(scalar a, scalar b) noexcept { return a.bits | b.bits; }
TENSORSPAN_INLINE scalar operator^(scalar a, scalar b) noexcept { return a.bits ^ b.bits; }

/// Whether `a & b` has a bit set.
TENSORSPAN_INLINE bool test_any_bits(scalar a, scalar b) noexcept { return (a.bits & b.bits) != 0; }

/// T is a float, or an unsigned integer, which wraps.
template <class T>
TENSORSPAN_INLINE scalar add(scalar a, scalar b) noexcept {
  return static_cast<T>(a.get<T>() + b.get<T>());
}

/// T is double, or an unsigned integer, which wraps.
template <class T>
TENSORSPAN_INLINE scalar subtract(scalar a, scalar b) noexcept {
  return static_cast<T>(a.get<T>() - b.get<T>());
}

/// T is float or double.
template <class T>
TENSORSPAN_INLINE scalar multiply(scalar a, scalar b) noexcept {
  return a.get<T>() * b.get<T>();
}

/// Both shifts fill with zeros. T is unsigned, and has 16 bits or more.
template <class T>
TENSORSPAN_INLINE scalar shift_left(scalar v, int count) noexcept {
  return static_cast<T>(v.bits << count);
}

template <class T>
TENSORSPAN_INLINE scalar shift_right(scalar v, int count) noexcept {
  return v.bits >> count;
}

/// A comparison returns a mask, of a type that each target chooses. T is u8, u16 or u32.
template <class T>
TENSORSPAN_INLINE bool is_equal(scalar a, scalar b) noexcept {
  return a.get<T>() == b.get<T>();
}

/// T is a signed integer.
template <class T>
TENSORSPAN_INLINE bool is_greater(scalar a, scalar b) noexcept {
  return a.get<T>() > b.get<T>();
}

/// Whether a mask selects a lane. This overload also takes AVX-512's masks.
TENSORSPAN_INLINE bool test_any_lane(u64 mask) noexcept { return mask != 0; }

template <class T>
TENSORSPAN_INLINE scalar select_lanes(bool mask, scalar if_true, scalar if_false) noexcept {
  return if_false.bits ^ ((if_true.bits ^ if_false.bits) & (0 - u64{mask}));
}

/// Converts between i32 and float. A float is truncated; NaN and values out of range give INT32_MIN
/// in a vector, and are not allowed here.
template <class To, class From>
TENSORSPAN_INLINE scalar convert_lanes(scalar v) noexcept {
  return static_cast<To>(v.get<From>());
}

template <std::derived_from<target_defaults> V>
TENSORSPAN_INLINE void operator|=(V& a, const V& b) noexcept {
  a = a | b;
}

/// Stores the lanes of type T: a whole vector, or a scalar's one lane.
template <class T, class V>
TENSORSPAN_INLINE void store_lanes(void* destination, const V& v) noexcept {
  if constexpr (same<V, scalar>)
    store(destination, static_cast<bits_of<T>>(v.bits));
  else
    store_vector(destination, v);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
