// The baseline target of x86. It documents the operations that need several lanes.
#pragma once

#include "scalar.hpp"

#if TENSORSPAN_HAS_SSE2
#include <emmintrin.h>

#define TENSORSPAN_FOR_sse2

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Loads 2, 4, 8 or 16 bytes into the low end of a register.
template <int Size>
TENSORSPAN_INLINE __m128i load_low_bytes(const void* source) noexcept {
  if constexpr (Size == 16) return _mm_loadu_si128(static_cast<const __m128i*>(source));
  if constexpr (Size == 8) return _mm_loadl_epi64(static_cast<const __m128i*>(source));
  if constexpr (Size < 8)
    return _mm_cvtsi32_si128(static_cast<int>(load<unsigned_of<Size>>(source)));
}

struct sse2 : target_defaults {
  static constexpr int size = 16;
  static constexpr bool has_nontemporal_stores = true;
  using narrower = scalar;

  __m128i bits;

  sse2() = default;
  TENSORSPAN_INLINE sse2(__m128i value) noexcept : bits(value) {}
  TENSORSPAN_INLINE sse2(__m128 value) noexcept : bits(_mm_castps_si128(value)) {}
  TENSORSPAN_INLINE sse2(__m128d value) noexcept : bits(_mm_castpd_si128(value)) {}

  template <number T>
  sse2(T value) noexcept {
    const auto lane = std::bit_cast<signed_of<sizeof(T)>>(value);
    if constexpr (sizeof(T) == 1) bits = _mm_set1_epi8(lane);
    if constexpr (sizeof(T) == 2) bits = _mm_set1_epi16(lane);
    if constexpr (sizeof(T) == 4) bits = _mm_set1_epi32(lane);
    if constexpr (sizeof(T) == 8) bits = _mm_set1_epi64x(lane);
  }

  template <class T>
  auto as() const noexcept {
    if constexpr (std::is_integral_v<T>) return bits;
    if constexpr (same<T, float>) return _mm_castsi128_ps(bits);
    if constexpr (same<T, double>) return _mm_castsi128_pd(bits);
  }

  template <class Kernel>
  TENSORSPAN_KERNEL static kernel_result<Kernel> run(const typename Kernel::job& job) noexcept {
    return Kernel::template run<sse2>(job);
  }

  static sse2 load(const void* source) noexcept { return load_low_bytes<16>(source); }

  template <class T, class From>
  static sse2 load_extended(const void* source) noexcept {
    return extend_low<T, From>(load_low_bytes<16 / sizeof(T) * sizeof(From)>(source));
  }

  /// Loads each lane of 2, 4 or 8 bytes from `stride` bytes after the one before.
  template <class T>
  static TENSORSPAN_INLINE sse2 load_strided(const byte* source, ptrdiff_t stride) noexcept {
    const auto load_lane = [=](int lane) {
      return load_low_bytes<sizeof(T)>(source + lane * stride);
    };
    if constexpr (sizeof(T) == 2)
      return insert_words(load_lane(0), source, stride, std::make_integer_sequence<int, 7>{});
    if constexpr (sizeof(T) == 4)
      return _mm_unpacklo_epi64(_mm_unpacklo_epi32(load_lane(0), load_lane(1)),
                                _mm_unpacklo_epi32(load_lane(2), load_lane(3)));
    if constexpr (sizeof(T) == 8) return _mm_unpacklo_epi64(load_lane(0), load_lane(1));
  }

  /// The narrowest store that bypasses the cache.
  static void store_nontemporal_word(void* destination, i32 value) noexcept {
    _mm_stream_si32(static_cast<int*>(destination), value);
  }

  /// Orders non-temporal stores before later stores, so that other threads see them.
  static void fence() noexcept { _mm_sfence(); }

 private:
  template <int... Lane>
  static TENSORSPAN_INLINE sse2 insert_words(__m128i v, const byte* source, ptrdiff_t stride,
                                             std::integer_sequence<int, Lane...>) noexcept {
    ((v = _mm_insert_epi16(v, detail::load<i16>(source + (Lane + 1) * stride), Lane + 1)), ...);
    return v;
  }

  template <class T, class From>
  static sse2 extend_low(sse2 v) noexcept {
    if constexpr (sizeof(T) == sizeof(From)) {
      return v;
    } else if constexpr (same<From, float>) {
      return _mm_cvtps_pd(v.as<float>());
    } else {
      const sse2 high =
          std::is_signed_v<From> ? is_greater<signed_of<sizeof(From)>>(sse2{}, v) : sse2{};
      using wider = std::conditional_t<std::is_signed_v<From>, signed_of<2 * sizeof(From)>,
                                       unsigned_of<2 * sizeof(From)>>;
      return extend_low<T, wider>(interleave_low<bits_of<From>>(v, high));
    }
  }
};

TENSORSPAN_OPERATION(sse2, operator&, u8, _mm_and_si128)
TENSORSPAN_OPERATION(sse2, operator|, u8, _mm_or_si128)
TENSORSPAN_OPERATION(sse2, operator^, u8, _mm_xor_si128)
TENSORSPAN_INTEGER_OPERATIONS(sse2, add, u, _mm_add_epi)
TENSORSPAN_OPERATION(sse2, add, float, _mm_add_ps)
TENSORSPAN_OPERATION(sse2, add, double, _mm_add_pd)
TENSORSPAN_INTEGER_OPERATIONS(sse2, subtract, u, _mm_sub_epi)
TENSORSPAN_OPERATION(sse2, subtract, double, _mm_sub_pd)
TENSORSPAN_OPERATION(sse2, multiply, float, _mm_mul_ps)
TENSORSPAN_OPERATION(sse2, multiply, double, _mm_mul_pd)
TENSORSPAN_OPERATION(sse2, min_lanes, u8, _mm_min_epu8)
TENSORSPAN_OPERATION(sse2, is_equal, u16, _mm_cmpeq_epi16)
TENSORSPAN_OPERATION(sse2, is_equal, u32, _mm_cmpeq_epi32)
TENSORSPAN_OPERATION(sse2, is_greater, i8, _mm_cmpgt_epi8)
TENSORSPAN_OPERATION(sse2, is_greater, i16, _mm_cmpgt_epi16)
TENSORSPAN_OPERATION(sse2, is_greater, i32, _mm_cmpgt_epi32)
// In each group of 16 bytes, these alternate the lanes of one half of `a` and of `b`.
TENSORSPAN_INTEGER_OPERATIONS(sse2, interleave_low, u, _mm_unpacklo_epi)
TENSORSPAN_INTEGER_OPERATIONS(sse2, interleave_high, u, _mm_unpackhi_epi)
TENSORSPAN_OPERATION(sse2, narrow, i8, _mm_packs_epi16)
TENSORSPAN_OPERATION(sse2, narrow, u8, _mm_packus_epi16)
TENSORSPAN_OPERATION(sse2, narrow, i16, _mm_packs_epi32)

inline void store_vector(void* destination, sse2 v) noexcept {
  _mm_storeu_si128(static_cast<__m128i*>(destination), v.bits);
}

/// Stores each span `stride` bytes after the one before. Only AVX2 has two: see shuffle_span.
inline void store_spans(byte* destination, ptrdiff_t /*stride*/, sse2 v) noexcept {
  store_vector(destination, v);
}

/// Bypasses the cache. `destination` must be aligned to the vector's size.
inline void store_nontemporal(void* destination, sse2 v) noexcept {
  _mm_stream_si128(static_cast<__m128i*>(destination), v.bits);
}

/// Returns a word whose bit i tells whether byte i is not zero.
inline u64 get_nonzero_bytes(sse2 v) noexcept {
  return static_cast<u32>(_mm_movemask_epi8(_mm_cmpeq_epi8(v.bits, _mm_setzero_si128()))) ^ 0xffff;
}

inline bool test_any_bits(sse2 a, sse2 b) noexcept { return get_nonzero_bytes(a & b) != 0; }
inline bool test_any_lane(sse2 mask) noexcept { return _mm_movemask_epi8(mask.bits) != 0; }

template <class T>
inline sse2 shift_left(sse2 v, int count) noexcept {
  if constexpr (same<T, u32>) return _mm_slli_epi32(v.bits, count);
  if constexpr (same<T, u64>) return _mm_slli_epi64(v.bits, count);
}

template <class T>
inline sse2 shift_right(sse2 v, int count) noexcept {
  if constexpr (same<T, u32>) return _mm_srli_epi32(v.bits, count);
  if constexpr (same<T, u64>) return _mm_srli_epi64(v.bits, count);
}

/// Where the high halves are equal, the borrow from the low halves decides.
template <class T>
  requires same<T, i64>
inline sse2 is_greater(const sse2& a, const sse2& b) noexcept {
  const sse2 high = is_greater<i32>(a, b) | (is_equal<u32>(a, b) & subtract<u64>(b, a));
  return _mm_shuffle_epi32(high.bits, 0xf5);
}

template <class T>
inline sse2 select_lanes(sse2 mask, sse2 if_true, sse2 if_false) noexcept {
  return (mask & if_true) | _mm_andnot_si128(mask.bits, if_false.bits);
}

template <class To, class From>
inline sse2 convert_lanes(sse2 v) noexcept {
  if constexpr (same<From, i32>) return _mm_cvtepi32_ps(v.bits);
  if constexpr (same<From, float>) return _mm_cvttps_epi32(v.as<float>());
}

/// Converts the lanes of `a`, then those of `b`, from twice T's size. Signed integers saturate into
/// 8 or 16 bits, and keep their low half as 32 bits. Floats round to nearest even.
template <class T>
  requires(same<T, u16> || sizeof(T) == 4)
inline sse2 narrow(const sse2& a, const sse2& b) noexcept {
  if constexpr (same<T, u16>) {
    const auto bias = [](sse2 v) { return subtract<u32>(v & is_greater<i32>(v, 0), 0x8000); };
    return narrow<i16>(bias(a), bias(b)) ^ u16 { 0x8000 };
  }
  if constexpr (integer_size<T> == 4) return _mm_shuffle_ps(a.as<float>(), b.as<float>(), 0x88);
  if constexpr (same<T, float>)
    return _mm_movelh_ps(_mm_cvtpd_ps(a.as<double>()), _mm_cvtpd_ps(b.as<double>()));
}

/// Saturates four vectors of i32 into one of bytes.
template <class T>
inline sse2 narrow(sse2 a, sse2 b, sse2 c, sse2 d) noexcept {
  return narrow<T>(narrow<i16>(a, b), narrow<i16>(c, d));
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
#endif
