// Which targets this build has, and what they have in common.
//
// A target is a vector type with named operations. A kernel is a struct with a type `job` and a
// TENSORSPAN_INLINE function template `run<V>(const job&)`, written over the operations of any
// target V. `V::run<Kernel>` compiles it for V's instruction set.
//
// A vector is untyped, and an operation takes its lane type as a template argument. scalar.hpp
// documents the operations of every target, and sse2.hpp those that need several lanes.
#pragma once

#include <bit>
#include <concepts>
#include <limits>
#include <utility>

#include "../../dtype.hpp"
#include "../memory.hpp"

// The tests define this as 0 to run the scalar target, as other CPUs do.
#ifndef TENSORSPAN_SIMD
#define TENSORSPAN_SIMD 1
#endif

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define TENSORSPAN_X86_64 1
#else
#define TENSORSPAN_X86_64 0
#endif

#if TENSORSPAN_SIMD && (TENSORSPAN_X86_64 || defined(__SSE2__) || defined(_M_IX86_FP))
#define TENSORSPAN_HAS_SSE2 1
#else
#define TENSORSPAN_HAS_SSE2 0
#endif

#if !TENSORSPAN_HAS_SSE2 || !TENSORSPAN_X86_64
#define TENSORSPAN_MAX_LEVEL 0
#elif defined(_WIN32) && defined(__GNUC__) && !defined(__clang__)
#define TENSORSPAN_MAX_LEVEL 0  // GCC 12 spills AVX registers to a misaligned stack: bug 54412
#elif defined(_MSC_VER) && defined(__clang__) && __clang_major__ < 19
#define TENSORSPAN_MAX_LEVEL 0  // <immintrin.h> declares only what the includer's flags enable
#elif TENSORSPAN_GNU || defined(_MSC_VER) || defined(__AVX512VBMI2__)
#define TENSORSPAN_MAX_LEVEL 2
#elif defined(__AVX2__) && defined(__F16C__)
#define TENSORSPAN_MAX_LEVEL 1
#else
#define TENSORSPAN_MAX_LEVEL 0
#endif

#if TENSORSPAN_SIMD && (defined(__AARCH64EL__) || defined(_M_ARM64))
#define TENSORSPAN_HAS_NEON 1
#else
#define TENSORSPAN_HAS_NEON 0
#endif

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

enum class cpu_level : std::uint8_t {
  baseline,  ///< SSE2 on x86, NEON on AArch64, and scalar code elsewhere.
  avx2,      ///< With F16C, BMI2 and LZCNT: Haswell, Zen 1 and later.
  avx512,    ///< With VBMI and VBMI2: Ice Lake, Zen 4 and later.
};

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI

namespace tensorspan::inline TENSORSPAN_ABI::detail {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

template <class T, class U>
inline constexpr bool same = std::is_same_v<T, U>;

/// A number converts to a vector with that value in each lane of its type.
template <class T>
concept number = std::is_arithmetic_v<T>;

/// The size of an integer lane, or 0 for a float.
template <class T>
inline constexpr int integer_size = std::is_integral_v<T> ? sizeof(T) : 0;

/// The optional operations. A target overrides the flags of those that it has.
struct target_defaults {
  static constexpr cpu_level level = cpu_level::baseline;

  /// shuffle_bytes(v, indices) sets byte i to `v[indices[i]]`, or to 0 if that index is 0x80. It
  /// works within each span of this many bytes; 0 if the operation does not exist.
  static constexpr int shuffle_span = 0;
  /// narrow<float16>, and extend_float16<Half>(v), which converts the low (0) or high (1) half.
  static constexpr bool has_float16 = false;
  /// round_toward_zero(v), on doubles; round_to_nearest<F>(v); and round_to_integers(v), which is
  /// convert_lanes<i32, float> to nearest even. Such a target also has min_lanes and max_lanes on
  /// i16, and min_lanes on u16 and u32.
  static constexpr bool has_rounding = false;
  /// Whether the compiler may have an instruction that multiplies and adds with one rounding.
#if TENSORSPAN_X86_64 && !defined(__FMA__) && !defined(__FMA4__) && !defined(__AVX2__)
  static constexpr bool may_fuse = false;
#else
  static constexpr bool may_fuse = true;
#endif
  /// convert_lanes<double, i64> and convert_lanes<double, u64>.
  static constexpr bool has_int64_conversion = false;
  /// store_nontemporal: see sse2.hpp.
  static constexpr bool has_nontemporal_stores = false;
  /// load_channels and store_channels: see neon.hpp.
  static constexpr bool has_channel_loads = false;
  /// load_first, store_first, compress_bytes and expand_bytes: see avx512.hpp.
  static constexpr bool has_byte_masks = false;
};

struct scalar;

/// The number of lanes of type T in a vector.
template <class T, class V>
inline constexpr int lane_count = same<V, scalar> ? 1 : V::size / int{sizeof(T)};

/// Spelled out, since `auto` would compile a kernel wherever it is named.
template <class Kernel>
struct kernel_signature {
  using result = decltype(Kernel::template run<scalar>(std::declval<typename Kernel::job&>()));
};

template <class Kernel>
using kernel_result = typename kernel_signature<Kernel>::result;

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail

// Each of these defines `name<lane>` on a target as one intrinsic. TENSORSPAN_FOR_<target> is the
// attribute that enables the target's instructions.
#define TENSORSPAN_OPERATION_AS(result, target, name, lane, intrinsic)                    \
  template <std::same_as<lane> T = lane>                                                  \
  TENSORSPAN_FOR_##target inline result name(const target& a, const target& b) noexcept { \
    return intrinsic(a.as<T>(), b.as<T>());                                               \
  }
#define TENSORSPAN_OPERATION(target, name, lane, intrinsic) \
  TENSORSPAN_OPERATION_AS(target, target, name, lane, intrinsic)
// For each size of integer, where `sign` is u or i, and the intrinsic's name ends in that size.
#define TENSORSPAN_INTEGER_OPERATIONS(target, name, sign, prefix) \
  TENSORSPAN_OPERATION(target, name, sign##8, prefix##8)          \
  TENSORSPAN_OPERATION(target, name, sign##16, prefix##16)        \
  TENSORSPAN_OPERATION(target, name, sign##32, prefix##32)        \
  TENSORSPAN_OPERATION(target, name, sign##64, prefix##64)
