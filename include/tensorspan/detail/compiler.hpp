// Attributes, builtins and workarounds: all that differs between compilers.
#pragma once

#include <cstdint>

#include "version.hpp"

// Whether GCC's attributes, builtins and asm exist. Without them, as with MSVC, the library is
// C++20 and the CPU vendors' intrinsics. The tests define this as 0 to run that code everywhere.
#ifndef TENSORSPAN_GNU
#if defined(__GNUC__) || defined(__clang__)
#define TENSORSPAN_GNU 1
#else
#define TENSORSPAN_GNU 0
#endif
#endif

// Out-of-line functions are private to their binary, so calls to them skip the PLT.
#if TENSORSPAN_GNU && !defined(_WIN32)
#define TENSORSPAN_HIDDEN __attribute__((visibility("hidden")))
#else
#define TENSORSPAN_HIDDEN
#endif

#if TENSORSPAN_GNU
#define TENSORSPAN_INLINE __attribute__((always_inline)) inline
#define TENSORSPAN_INLINE_LAMBDA __attribute__((always_inline))
#define TENSORSPAN_NOINLINE __attribute__((noinline)) TENSORSPAN_HIDDEN
#define TENSORSPAN_COLD __attribute__((cold)) TENSORSPAN_NOINLINE
#else
#if defined(_MSC_VER)
#define TENSORSPAN_INLINE __forceinline
#define TENSORSPAN_NOINLINE __declspec(noinline)
#else
#define TENSORSPAN_INLINE inline
#define TENSORSPAN_NOINLINE
#endif
#define TENSORSPAN_INLINE_LAMBDA
#define TENSORSPAN_COLD TENSORSPAN_NOINLINE
#endif

// GCC 12 to 16 unroll no loop at -O2 if the code grows. Clang does, and would warn where it cannot.
#if TENSORSPAN_GNU && !defined(__clang__)
#define TENSORSPAN_PRAGMA(text) _Pragma(#text)
#define TENSORSPAN_UNROLL(count) TENSORSPAN_PRAGMA(GCC unroll count)
#else
#define TENSORSPAN_UNROLL(count)
#endif

#if TENSORSPAN_GNU
// Compiles a function for instructions beyond the includer's flags. MSVC needs no attribute.
#define TENSORSPAN_TARGET(features) __attribute__((target(features)))
// A kernel's entry point. Generic code cannot inline a target's operations, so the entry point
// does. It starts on a cache line, or a short loop's speed would depend on the link order.
#define TENSORSPAN_KERNEL __attribute__((flatten, aligned(64))) TENSORSPAN_NOINLINE
// Makes `type` non-trivial for calls, so that it is returned through memory. Its register ABI would
// differ between generic code and the target's (GCC 12 to 16 and Clang 23 diagnose that).
#define TENSORSPAN_RETURNED_IN_MEMORY(type) \
  type(const type&) = default;              \
  type& operator=(const type&) = default;   \
  type(const volatile type&) noexcept;
#else
#define TENSORSPAN_TARGET(features)
#define TENSORSPAN_KERNEL TENSORSPAN_NOINLINE
#define TENSORSPAN_RETURNED_IN_MEMORY(type)
#endif

// Has the compiler check a printf format, which is parameter number `index`.
#if !TENSORSPAN_GNU
#define TENSORSPAN_PRINTF(index)
#elif defined(__clang__)
#define TENSORSPAN_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))
#else
#define TENSORSPAN_PRINTF(index) __attribute__((format(gnu_printf, index, (index) + 1)))
#endif

// Marks a function that calls a producer's callback. We declare the C structs under our own names,
// so the callback's type differs from the producer's in name alone.
#if defined(__clang__)
#define TENSORSPAN_FOREIGN_CALL __attribute__((no_sanitize("function")))
#else
#define TENSORSPAN_FOREIGN_CALL
#endif

// Marks our declaration of a C struct that the includer may pass under its own declaration.
#if TENSORSPAN_GNU
#define TENSORSPAN_MAY_ALIAS __attribute__((may_alias))
#else
#define TENSORSPAN_MAY_ALIAS
#endif

/// Returns a failed status from the enclosing function.
#define TENSORSPAN_TRY(...)                                                                 \
  do {                                                                                      \
    if (const ::tensorspan::status tensorspan_outcome = (__VA_ARGS__); !tensorspan_outcome) \
      return ::tensorspan::detail::propagate_error(tensorspan_outcome);                     \
  } while (false)

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Multiplies `product` by `factor`, neither negative. False if the result does not fit.
[[nodiscard]] inline bool checked_multiply(std::int64_t& product, std::int64_t factor) noexcept {
#if TENSORSPAN_GNU
  return !__builtin_mul_overflow(product, factor, &product);
#else
  const bool may_overflow = (product | factor) > INT32_MAX;  // a division is slow
  if (may_overflow && factor != 0 && product > INT64_MAX / factor) return false;
  product *= factor;
  return true;
#endif
}

// <algorithm> is slow to parse, and windows.h defines min and max as macros.
template <class T>
TENSORSPAN_INLINE constexpr T min_value(T a, T b) noexcept {
  return b < a ? b : a;
}

template <class T>
TENSORSPAN_INLINE constexpr T max_value(T a, T b) noexcept {
  return a < b ? b : a;
}

template <class T>
TENSORSPAN_INLINE constexpr T abs_value(T value) noexcept {
  return value < 0 ? -value : value;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
