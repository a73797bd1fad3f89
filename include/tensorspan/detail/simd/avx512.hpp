// The AVX-512 target.
#pragma once

#include "avx2.hpp"

#if TENSORSPAN_MAX_LEVEL >= 2
#define TENSORSPAN_FOR_avx512                \
  TENSORSPAN_TARGET(TENSORSPAN_AVX2_FEATURES \
                    ",avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2")
#define TENSORSPAN_AVX512 TENSORSPAN_FOR_avx512 inline

// GCC 12 warns about the undefined operands inside its own intrinsics: bug 105593.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

namespace tensorspan::inline TENSORSPAN_ABI::detail {

struct avx512 : target_defaults {
  static constexpr int size = 64;
  static constexpr cpu_level level = cpu_level::avx512;
  static constexpr int shuffle_span = 64;
  static constexpr bool has_float16 = true;
  static constexpr bool has_rounding = true;
  static constexpr bool may_fuse = true;
  static constexpr bool has_int64_conversion = true;
  static constexpr bool has_byte_masks = true;
  using narrower = avx2;

  __m512i bits;

  avx512() = default;
  TENSORSPAN_RETURNED_IN_MEMORY(avx512)
  TENSORSPAN_AVX512 avx512(__m512i value) noexcept : bits(value) {}
  TENSORSPAN_AVX512 avx512(__m512 value) noexcept : bits(_mm512_castps_si512(value)) {}
  TENSORSPAN_AVX512 avx512(__m512d value) noexcept : bits(_mm512_castpd_si512(value)) {}
  TENSORSPAN_AVX512 avx512(const avx2& low, const avx2& high) noexcept
      : bits(_mm512_inserti64x4(_mm512_castsi256_si512(low.bits), high.bits, 1)) {}

  template <number T>
  TENSORSPAN_AVX512 avx512(T value) noexcept {
    const auto lane = std::bit_cast<signed_of<sizeof(T)>>(value);
    if constexpr (sizeof(T) == 1) bits = _mm512_set1_epi8(lane);
    if constexpr (sizeof(T) == 2) bits = _mm512_set1_epi16(lane);
    if constexpr (sizeof(T) == 4) bits = _mm512_set1_epi32(lane);
    if constexpr (sizeof(T) == 8) bits = _mm512_set1_epi64(lane);
  }

  template <class T>
  TENSORSPAN_AVX512 auto as() const noexcept {
    if constexpr (std::is_integral_v<T>) return bits;
    if constexpr (same<T, float>) return _mm512_castsi512_ps(bits);
    if constexpr (same<T, double>) return _mm512_castsi512_pd(bits);
  }

  template <class Kernel>
  TENSORSPAN_FOR_avx512 TENSORSPAN_KERNEL static kernel_result<Kernel> run(
      const typename Kernel::job& job) noexcept {
    return Kernel::template run<avx512>(job);
  }

  static TENSORSPAN_AVX512 avx512 load(const void* source) noexcept {
    return _mm512_loadu_si512(source);
  }
  static TENSORSPAN_AVX512 avx512 load_spans(const byte* source, ptrdiff_t /*stride*/) noexcept {
    return load(source);
  }

  /// Reads only the first `count` bytes, 0 to 64. The others become zero.
  static TENSORSPAN_AVX512 avx512 load_first(const void* source, i64 count) noexcept {
    return _mm512_maskz_loadu_epi8(_bzhi_u64(~u64{0}, static_cast<u32>(count)), source);
  }

  template <class T, class From>
  static TENSORSPAN_AVX512 avx512 load_extended(const void* source) noexcept {
    if constexpr (sizeof(T) == sizeof(From)) {
      return load(source);
    } else if constexpr (sizeof(T) == 4 && sizeof(From) == 1) {
      const __m128i v = load_low_bytes<16>(source);
      return same<From, i8> ? _mm512_cvtepi8_epi32(v) : _mm512_cvtepu8_epi32(v);
    } else if constexpr (!std::is_integral_v<From>) {
      if constexpr (same<From, float16>) return _mm512_cvtph_ps(avx2::load(source).bits);
      if constexpr (same<From, float>) return _mm512_cvtps_pd(avx2::load(source).as<float>());
    } else {
      const __m256i v = avx2::load_extended<unsigned_of<sizeof(T) / 2>, From>(source).bits;
      constexpr bool is_signed = std::is_signed_v<From>;
      if constexpr (sizeof(T) == 2)
        return is_signed ? _mm512_cvtepi8_epi16(v) : _mm512_cvtepu8_epi16(v);
      if constexpr (sizeof(T) == 4)
        return is_signed ? _mm512_cvtepi16_epi32(v) : _mm512_cvtepu16_epi32(v);
      if constexpr (sizeof(T) == 8)
        return is_signed ? _mm512_cvtepi32_epi64(v) : _mm512_cvtepu32_epi64(v);
    }
  }
};

TENSORSPAN_OPERATION(avx512, operator&, u8, _mm512_and_si512)
TENSORSPAN_OPERATION(avx512, operator|, u8, _mm512_or_si512)
TENSORSPAN_OPERATION(avx512, operator^, u8, _mm512_xor_si512)
TENSORSPAN_INTEGER_OPERATIONS(avx512, add, u, _mm512_add_epi)
TENSORSPAN_OPERATION(avx512, add, float, _mm512_add_ps)
TENSORSPAN_OPERATION(avx512, add, double, _mm512_add_pd)
TENSORSPAN_INTEGER_OPERATIONS(avx512, subtract, u, _mm512_sub_epi)
TENSORSPAN_OPERATION(avx512, subtract, double, _mm512_sub_pd)
TENSORSPAN_OPERATION(avx512, multiply, float, _mm512_mul_ps)
TENSORSPAN_OPERATION(avx512, multiply, double, _mm512_mul_pd)
TENSORSPAN_OPERATION(avx512, shift_lanes_left, u32, _mm512_sllv_epi32)
TENSORSPAN_OPERATION(avx512, min_lanes, u8, _mm512_min_epu8)
TENSORSPAN_OPERATION(avx512, min_lanes, u16, _mm512_min_epu16)
TENSORSPAN_OPERATION(avx512, min_lanes, u32, _mm512_min_epu32)
TENSORSPAN_OPERATION(avx512, min_lanes, i16, _mm512_min_epi16)
TENSORSPAN_OPERATION(avx512, max_lanes, i16, _mm512_max_epi16)
TENSORSPAN_OPERATION_AS(u64, avx512, is_equal, u8, _mm512_cmpeq_epi8_mask)
TENSORSPAN_OPERATION_AS(u16, avx512, is_equal, u32, _mm512_cmpeq_epi32_mask)
TENSORSPAN_OPERATION_AS(u64, avx512, is_greater, i8, _mm512_cmpgt_epi8_mask)
TENSORSPAN_OPERATION_AS(u32, avx512, is_greater, i16, _mm512_cmpgt_epi16_mask)
TENSORSPAN_OPERATION_AS(u16, avx512, is_greater, i32, _mm512_cmpgt_epi32_mask)
TENSORSPAN_OPERATION_AS(u8, avx512, is_greater, i64, _mm512_cmpgt_epi64_mask)
TENSORSPAN_INTEGER_OPERATIONS(avx512, interleave_low, u, _mm512_unpacklo_epi)
TENSORSPAN_INTEGER_OPERATIONS(avx512, interleave_high, u, _mm512_unpackhi_epi)
TENSORSPAN_OPERATION(avx512, narrow_groups, i8, _mm512_packs_epi16)
TENSORSPAN_OPERATION(avx512, narrow_groups, u8, _mm512_packus_epi16)
TENSORSPAN_OPERATION(avx512, narrow_groups, i16, _mm512_packs_epi32)
TENSORSPAN_OPERATION(avx512, narrow_groups, u16, _mm512_packus_epi32)

TENSORSPAN_AVX512 void store_vector(void* destination, const avx512& v) noexcept {
  _mm512_storeu_si512(destination, v.bits);
}

TENSORSPAN_AVX512 void store_spans(byte* destination, ptrdiff_t, const avx512& v) noexcept {
  store_vector(destination, v);
}

/// Writes only the first `count` bytes, 0 to 64.
TENSORSPAN_AVX512 void store_first(void* destination, i64 count, const avx512& v) noexcept {
  _mm512_mask_storeu_epi8(destination, _bzhi_u64(~u64{0}, static_cast<u32>(count)), v.bits);
}

TENSORSPAN_AVX512 u64 get_nonzero_bytes(const avx512& v) noexcept {
  return _mm512_test_epi8_mask(v.bits, v.bits);
}

TENSORSPAN_AVX512 bool test_any_bits(const avx512& a, const avx512& b) noexcept {
  return _mm512_test_epi32_mask(a.bits, b.bits) != 0;
}

/// Compilers disagree on the type of an immediate count, so it is passed in a register.
template <class T>
TENSORSPAN_AVX512 avx512 shift_left(const avx512& v, int count) noexcept {
  if constexpr (same<T, u16>) return _mm512_sll_epi16(v.bits, _mm_cvtsi32_si128(count));
  if constexpr (same<T, u32>) return _mm512_sll_epi32(v.bits, _mm_cvtsi32_si128(count));
  if constexpr (same<T, u64>) return _mm512_sll_epi64(v.bits, _mm_cvtsi32_si128(count));
}

template <class T>
TENSORSPAN_AVX512 avx512 shift_right(const avx512& v, int count) noexcept {
  if constexpr (same<T, u32>) return _mm512_srl_epi32(v.bits, _mm_cvtsi32_si128(count));
  if constexpr (same<T, u64>) return _mm512_srl_epi64(v.bits, _mm_cvtsi32_si128(count));
}

template <class T>
TENSORSPAN_AVX512 avx512 select_lanes(unsigned_of<8 / sizeof(T)> mask, const avx512& if_true,
                                      const avx512& if_false) noexcept {
  if constexpr (sizeof(T) == 1) return _mm512_mask_mov_epi8(if_false.bits, mask, if_true.bits);
  if constexpr (sizeof(T) == 2) return _mm512_mask_mov_epi16(if_false.bits, mask, if_true.bits);
  if constexpr (sizeof(T) == 4) return _mm512_mask_mov_epi32(if_false.bits, mask, if_true.bits);
  if constexpr (sizeof(T) == 8) return _mm512_mask_mov_epi64(if_false.bits, mask, if_true.bits);
}

template <class To, class From>
TENSORSPAN_AVX512 avx512 convert_lanes(const avx512& v) noexcept {
  if constexpr (same<From, i32>) return _mm512_cvtepi32_ps(v.bits);
  if constexpr (same<From, i64>) return _mm512_cvtepi64_pd(v.bits);
  if constexpr (same<From, u64>) return _mm512_cvtepu64_pd(v.bits);
  if constexpr (same<From, float>) return _mm512_cvttps_epi32(v.as<float>());
}

TENSORSPAN_AVX512 avx512 truncate_to_int32(const avx512& a, const avx512& b) noexcept {
  return {_mm512_cvttpd_epi32(a.as<double>()), _mm512_cvttpd_epi32(b.as<double>())};
}

TENSORSPAN_AVX512 avx512 round_toward_zero(const avx512& v) noexcept {
  return _mm512_maskz_roundscale_pd(0xff, v.as<double>(), _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

template <class F>
TENSORSPAN_AVX512 avx512 round_to_nearest(const avx512& v) noexcept {
  constexpr int mode = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
  if constexpr (same<F, float>) return _mm512_maskz_roundscale_ps(0xffff, v.as<float>(), mode);
  if constexpr (same<F, double>) return _mm512_maskz_roundscale_pd(0xff, v.as<double>(), mode);
}

TENSORSPAN_AVX512 avx512 round_to_integers(const avx512& v) noexcept {
  return _mm512_maskz_cvtps_epi32(0xffff, v.as<float>());
}

template <int Half>
TENSORSPAN_AVX512 avx512 extend_float16(const avx512& v) noexcept {
  return _mm512_cvtph_ps(_mm512_maskz_extracti64x4_epi64(0xf, v.bits, Half));
}

template <class T>
TENSORSPAN_AVX512 avx512 narrow(const avx512& a, const avx512& b) noexcept {
  if constexpr (same<T, float16>)
    return {_mm512_maskz_cvtps_ph(0xffff, a.as<float>(), 0),
            _mm512_maskz_cvtps_ph(0xffff, b.as<float>(), 0)};
  if constexpr (same<T, float>)
    return {_mm512_cvtpd_ps(a.as<double>()), _mm512_cvtpd_ps(b.as<double>())};
  if constexpr (std::is_integral_v<T>) {
    avx512 groups = _mm512_shuffle_ps(a.as<float>(), b.as<float>(), 0x88);
    if constexpr (sizeof(T) < 4) groups = narrow_groups<T>(a, b);
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), groups.bits);
  }
}

template <class T>
TENSORSPAN_AVX512 avx512 narrow(const avx512& a, const avx512& b, const avx512& c,
                                const avx512& d) noexcept {
  const avx512 groups = narrow_groups<T>(narrow_groups<i16>(a, b), narrow_groups<i16>(c, d));
  return _mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), groups.bits);
}

template <int Parity>
TENSORSPAN_AVX512 avx512 select_groups(const avx512& a, const avx512& b) noexcept {
  return _mm512_shuffle_i64x2(a.bits, b.bits, Parity ? 0xdd : 0x88);
}

TENSORSPAN_AVX512 avx512 shuffle_bytes(const avx512& v, const avx512& indices) noexcept {
  return _mm512_maskz_permutexvar_epi8(~_mm512_movepi8_mask(indices.bits), indices.bits, v.bits);
}

/// Moves the selected bytes to the front. The zeroing form has a false dependency on Zen.
TENSORSPAN_AVX512 avx512 compress_bytes(const avx512& v, u64 mask) noexcept {
  return _mm512_mask_compress_epi8(v.bits, mask, v.bits);
}

/// Replaces the bytes of `v` that `mask` selects with the first bytes of `source`.
TENSORSPAN_AVX512 avx512 expand_bytes(const avx512& v, u64 mask, const avx512& source) noexcept {
  return _mm512_mask_expand_epi8(v.bits, mask, source.bits);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
#endif
