// The AVX2 target.
#pragma once

#include "sse2.hpp"

#if TENSORSPAN_MAX_LEVEL >= 1
#include <immintrin.h>

#define TENSORSPAN_AVX2_FEATURES "avx2,f16c,bmi,bmi2,lzcnt,popcnt"
#define TENSORSPAN_FOR_avx2 TENSORSPAN_TARGET(TENSORSPAN_AVX2_FEATURES)
#define TENSORSPAN_AVX2 TENSORSPAN_FOR_avx2 inline

namespace tensorspan::inline TENSORSPAN_ABI::detail {

struct avx2 : target_defaults {
  static constexpr int size = 32;
  static constexpr cpu_level level = cpu_level::avx2;
  static constexpr int shuffle_span = 16;
  static constexpr bool has_float16 = true;
  static constexpr bool has_rounding = true;
  static constexpr bool has_nontemporal_stores = true;
  using narrower = sse2;

  __m256i bits;

  avx2() = default;
  TENSORSPAN_RETURNED_IN_MEMORY(avx2)
  TENSORSPAN_AVX2 avx2(__m256i value) noexcept : bits(value) {}
  TENSORSPAN_AVX2 avx2(__m256 value) noexcept : bits(_mm256_castps_si256(value)) {}
  TENSORSPAN_AVX2 avx2(__m256d value) noexcept : bits(_mm256_castpd_si256(value)) {}
  TENSORSPAN_AVX2 avx2(sse2 low, sse2 high) noexcept
      : bits(_mm256_set_m128i(high.bits, low.bits)) {}

  template <number T>
  TENSORSPAN_AVX2 avx2(T value) noexcept {
    const auto lane = std::bit_cast<signed_of<sizeof(T)>>(value);
    if constexpr (sizeof(T) == 1) bits = _mm256_set1_epi8(lane);
    if constexpr (sizeof(T) == 2) bits = _mm256_set1_epi16(lane);
    if constexpr (sizeof(T) == 4) bits = _mm256_set1_epi32(lane);
    if constexpr (sizeof(T) == 8) bits = _mm256_set1_epi64x(lane);
  }

  template <class T>
  TENSORSPAN_AVX2 auto as() const noexcept {
    if constexpr (std::is_integral_v<T>) return bits;
    if constexpr (same<T, float>) return _mm256_castsi256_ps(bits);
    if constexpr (same<T, double>) return _mm256_castsi256_pd(bits);
  }

  template <class Kernel>
  TENSORSPAN_FOR_avx2 TENSORSPAN_KERNEL static kernel_result<Kernel> run(
      const typename Kernel::job& job) noexcept {
    return Kernel::template run<avx2>(job);
  }

  static TENSORSPAN_AVX2 avx2 load(const void* source) noexcept {
    return _mm256_loadu_si256(static_cast<const __m256i*>(source));
  }

  /// Loads each shuffle_span from `stride` bytes after the one before.
  static TENSORSPAN_AVX2 avx2 load_spans(const byte* source, ptrdiff_t stride) noexcept {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(load_low_bytes<16>(source)),
                                   load_low_bytes<16>(source + stride), 1);
  }

  template <class T, class From>
  static TENSORSPAN_AVX2 avx2 load_extended(const void* source) noexcept {
    if constexpr (sizeof(T) == sizeof(From)) {
      return load(source);
    } else {
      const sse2 v = load_low_bytes<32 / sizeof(T) * sizeof(From)>(source);
      constexpr int bit_count = 8 * sizeof(T);
      if constexpr (same<From, i8> && bit_count == 16) return _mm256_cvtepi8_epi16(v.bits);
      if constexpr (same<From, i8> && bit_count == 32) return _mm256_cvtepi8_epi32(v.bits);
      if constexpr (same<From, i8> && bit_count == 64) return _mm256_cvtepi8_epi64(v.bits);
      if constexpr (same<From, u8> && bit_count == 16) return _mm256_cvtepu8_epi16(v.bits);
      if constexpr (same<From, u8> && bit_count == 32) return _mm256_cvtepu8_epi32(v.bits);
      if constexpr (same<From, u8> && bit_count == 64) return _mm256_cvtepu8_epi64(v.bits);
      if constexpr (same<From, i16> && bit_count == 32) return _mm256_cvtepi16_epi32(v.bits);
      if constexpr (same<From, i16> && bit_count == 64) return _mm256_cvtepi16_epi64(v.bits);
      if constexpr (same<From, u16> && bit_count == 32) return _mm256_cvtepu16_epi32(v.bits);
      if constexpr (same<From, u16> && bit_count == 64) return _mm256_cvtepu16_epi64(v.bits);
      if constexpr (same<From, i32>) return _mm256_cvtepi32_epi64(v.bits);
      if constexpr (same<From, u32>) return _mm256_cvtepu32_epi64(v.bits);
      if constexpr (same<From, float16>) return _mm256_cvtph_ps(v.bits);
      if constexpr (same<From, float>) return _mm256_cvtps_pd(v.as<float>());
    }
  }
};

TENSORSPAN_OPERATION(avx2, operator&, u8, _mm256_and_si256)
TENSORSPAN_OPERATION(avx2, operator|, u8, _mm256_or_si256)
TENSORSPAN_OPERATION(avx2, operator^, u8, _mm256_xor_si256)
TENSORSPAN_INTEGER_OPERATIONS(avx2, add, u, _mm256_add_epi)
TENSORSPAN_OPERATION(avx2, add, float, _mm256_add_ps)
TENSORSPAN_OPERATION(avx2, add, double, _mm256_add_pd)
TENSORSPAN_INTEGER_OPERATIONS(avx2, subtract, u, _mm256_sub_epi)
TENSORSPAN_OPERATION(avx2, subtract, double, _mm256_sub_pd)
TENSORSPAN_OPERATION(avx2, multiply, float, _mm256_mul_ps)
TENSORSPAN_OPERATION(avx2, multiply, double, _mm256_mul_pd)
TENSORSPAN_OPERATION(avx2, shift_lanes_left, u32, _mm256_sllv_epi32)
TENSORSPAN_OPERATION(avx2, min_lanes, u8, _mm256_min_epu8)
TENSORSPAN_OPERATION(avx2, min_lanes, u16, _mm256_min_epu16)
TENSORSPAN_OPERATION(avx2, min_lanes, u32, _mm256_min_epu32)
TENSORSPAN_OPERATION(avx2, min_lanes, i16, _mm256_min_epi16)
TENSORSPAN_OPERATION(avx2, max_lanes, i16, _mm256_max_epi16)
TENSORSPAN_INTEGER_OPERATIONS(avx2, is_equal, u, _mm256_cmpeq_epi)
TENSORSPAN_INTEGER_OPERATIONS(avx2, is_greater, i, _mm256_cmpgt_epi)
TENSORSPAN_INTEGER_OPERATIONS(avx2, interleave_low, u, _mm256_unpacklo_epi)
TENSORSPAN_INTEGER_OPERATIONS(avx2, interleave_high, u, _mm256_unpackhi_epi)
TENSORSPAN_OPERATION(avx2, narrow_groups, i8, _mm256_packs_epi16)
TENSORSPAN_OPERATION(avx2, narrow_groups, u8, _mm256_packus_epi16)
TENSORSPAN_OPERATION(avx2, narrow_groups, i16, _mm256_packs_epi32)
TENSORSPAN_OPERATION(avx2, narrow_groups, u16, _mm256_packus_epi32)
TENSORSPAN_OPERATION(avx2, shuffle_bytes, u8, _mm256_shuffle_epi8)

TENSORSPAN_AVX2 void store_vector(void* destination, const avx2& v) noexcept {
  _mm256_storeu_si256(static_cast<__m256i*>(destination), v.bits);
}

TENSORSPAN_AVX2 void store_spans(byte* destination, ptrdiff_t stride, const avx2& v) noexcept {
  store_vector(destination, sse2(_mm256_castsi256_si128(v.bits)));
  store_vector(destination + stride, sse2(_mm256_extracti128_si256(v.bits, 1)));
}

TENSORSPAN_AVX2 void store_nontemporal(void* destination, const avx2& v) noexcept {
  _mm256_stream_si256(static_cast<__m256i*>(destination), v.bits);
}

TENSORSPAN_AVX2 u64 get_nonzero_bytes(const avx2& v) noexcept {
  return ~static_cast<u32>(_mm256_movemask_epi8(_mm256_cmpeq_epi8(v.bits, _mm256_setzero_si256())));
}

TENSORSPAN_AVX2 bool test_any_bits(const avx2& a, const avx2& b) noexcept {
  return _mm256_testz_si256(a.bits, b.bits) == 0;
}

TENSORSPAN_AVX2 bool test_any_lane(const avx2& mask) noexcept {
  return _mm256_movemask_epi8(mask.bits) != 0;
}

template <class T>
TENSORSPAN_AVX2 avx2 shift_left(const avx2& v, int count) noexcept {
  if constexpr (same<T, u16>) return _mm256_slli_epi16(v.bits, count);
  if constexpr (same<T, u32>) return _mm256_slli_epi32(v.bits, count);
  if constexpr (same<T, u64>) return _mm256_slli_epi64(v.bits, count);
}

template <class T>
TENSORSPAN_AVX2 avx2 shift_right(const avx2& v, int count) noexcept {
  if constexpr (same<T, u32>) return _mm256_srli_epi32(v.bits, count);
  if constexpr (same<T, u64>) return _mm256_srli_epi64(v.bits, count);
}

/// Not _mm256_blendv_epi8, which GCC 12 miscompiles under -funsigned-char.
template <class T>
TENSORSPAN_AVX2 avx2 select_lanes(const avx2& mask, const avx2& if_true,
                                  const avx2& if_false) noexcept {
  return (mask & if_true) | _mm256_andnot_si256(mask.bits, if_false.bits);
}

template <class To, class From>
TENSORSPAN_AVX2 avx2 convert_lanes(const avx2& v) noexcept {
  if constexpr (same<From, i32>) return _mm256_cvtepi32_ps(v.bits);
  if constexpr (same<From, float>) return _mm256_cvttps_epi32(v.as<float>());
}

/// As convert_lanes<i32, float>, for the doubles of `a` and then those of `b`.
TENSORSPAN_AVX2 avx2 truncate_to_int32(const avx2& a, const avx2& b) noexcept {
  return {_mm256_cvttpd_epi32(a.as<double>()), _mm256_cvttpd_epi32(b.as<double>())};
}

TENSORSPAN_AVX2 avx2 round_toward_zero(const avx2& v) noexcept {
  return _mm256_round_pd(v.as<double>(), _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

template <class F>
TENSORSPAN_AVX2 avx2 round_to_nearest(const avx2& v) noexcept {
  constexpr int mode = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
  if constexpr (same<F, float>) return _mm256_round_ps(v.as<float>(), mode);
  if constexpr (same<F, double>) return _mm256_round_pd(v.as<double>(), mode);
}

TENSORSPAN_AVX2 avx2 round_to_integers(const avx2& v) noexcept {
  return _mm256_cvtps_epi32(v.as<float>());
}

template <int Half>
TENSORSPAN_AVX2 avx2 extend_float16(const avx2& v) noexcept {
  return _mm256_cvtph_ps(_mm256_extracti128_si256(v.bits, Half));
}

template <class T>
TENSORSPAN_AVX2 avx2 narrow(const avx2& a, const avx2& b) noexcept {
  if constexpr (same<T, float16>)
    return {_mm256_cvtps_ph(a.as<float>(), 0), _mm256_cvtps_ph(b.as<float>(), 0)};
  if constexpr (same<T, float>)
    return {_mm256_cvtpd_ps(a.as<double>()), _mm256_cvtpd_ps(b.as<double>())};
  if constexpr (std::is_integral_v<T>) {
    avx2 groups = _mm256_shuffle_ps(a.as<float>(), b.as<float>(), 0x88);
    if constexpr (sizeof(T) < 4) groups = narrow_groups<T>(a, b);
    return _mm256_permute4x64_epi64(groups.bits, 0xd8);
  }
}

template <class T>
TENSORSPAN_AVX2 avx2 narrow(const avx2& a, const avx2& b, const avx2& c, const avx2& d) noexcept {
  const avx2 groups = narrow_groups<T>(narrow_groups<i16>(a, b), narrow_groups<i16>(c, d));
  return _mm256_permutevar8x32_epi32(groups.bits, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

/// Returns the even (0) or odd (1) groups of 16 bytes of `a`, and then those of `b`.
template <int Parity>
TENSORSPAN_AVX2 avx2 select_groups(const avx2& a, const avx2& b) noexcept {
  return _mm256_permute2x128_si256(a.bits, b.bits, Parity ? 0x31 : 0x20);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
#endif
