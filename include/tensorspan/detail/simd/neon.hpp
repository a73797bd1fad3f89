// The target of little-endian AArch64.
#pragma once

#include "scalar.hpp"

#if TENSORSPAN_HAS_NEON
#include <arm_neon.h>

#define TENSORSPAN_FOR_neon

namespace tensorspan::inline TENSORSPAN_ABI::detail {

struct neon : target_defaults {
  static constexpr int size = 16;
  static constexpr int shuffle_span = 16;
  static constexpr bool has_float16 = true;
  static constexpr bool has_rounding = true;
  static constexpr bool has_int64_conversion = true;
  static constexpr bool has_channel_loads = true;
  using narrower = scalar;

  uint8x16_t bits;

  neon() = default;

  /// From any of NEON's 16-byte types.
  template <class Register>
    requires(sizeof(Register) == 16)
  TENSORSPAN_INLINE neon(Register value) noexcept : bits(std::bit_cast<uint8x16_t>(value)) {}

  template <number T>
  neon(T value) noexcept {
    const auto lane = std::bit_cast<bits_of<T>>(value);
    if constexpr (sizeof(T) == 1) *this = vdupq_n_u8(lane);
    if constexpr (sizeof(T) == 2) *this = vdupq_n_u16(lane);
    if constexpr (sizeof(T) == 4) *this = vdupq_n_u32(lane);
    if constexpr (sizeof(T) == 8) *this = vdupq_n_u64(lane);
  }

  template <class T>
  auto as() const noexcept {
    if constexpr (same<T, u8>) return bits;
    if constexpr (same<T, u16>) return vreinterpretq_u16_u8(bits);
    if constexpr (same<T, u32>) return vreinterpretq_u32_u8(bits);
    if constexpr (same<T, u64>) return vreinterpretq_u64_u8(bits);
    if constexpr (same<T, i8>) return vreinterpretq_s8_u8(bits);
    if constexpr (same<T, i16>) return vreinterpretq_s16_u8(bits);
    if constexpr (same<T, i32>) return vreinterpretq_s32_u8(bits);
    if constexpr (same<T, i64>) return vreinterpretq_s64_u8(bits);
    if constexpr (same<T, float>) return vreinterpretq_f32_u8(bits);
    if constexpr (same<T, double>) return vreinterpretq_f64_u8(bits);
  }

  template <class Kernel>
  TENSORSPAN_KERNEL static kernel_result<Kernel> run(const typename Kernel::job& job) noexcept {
    return Kernel::template run<neon>(job);
  }

  static neon load(const void* source) noexcept { return vld1q_u8(static_cast<const u8*>(source)); }
  static neon load_spans(const byte* source, ptrdiff_t /*stride*/) noexcept { return load(source); }

  template <class T, class From>
  static neon load_extended(const void* source) noexcept {
    if constexpr (sizeof(T) == sizeof(From)) {
      return load(source);
    } else {
      using source_bits = unsigned_of<16 / sizeof(T) * sizeof(From)>;
      return extend_low<T, From>(neon(detail::load<source_bits>(source)));
    }
  }

  template <class T>
  static TENSORSPAN_INLINE neon load_strided(const byte* source, ptrdiff_t stride) noexcept {
    return insert_lanes<T>(source, stride, std::make_integer_sequence<int, 16 / sizeof(T)>{});
  }

 private:
  template <class T, int... Lane>
  static TENSORSPAN_INLINE neon insert_lanes(const byte* source, ptrdiff_t stride,
                                             std::integer_sequence<int, Lane...>) noexcept {
    const auto load_lane = [=](int lane) { return detail::load<T>(source + lane * stride); };
    auto v = neon(T{}).template as<T>();
    if constexpr (sizeof(T) == 2) ((v = vsetq_lane_u16(load_lane(Lane), v, Lane)), ...);
    if constexpr (sizeof(T) == 4) ((v = vsetq_lane_u32(load_lane(Lane), v, Lane)), ...);
    if constexpr (sizeof(T) == 8) ((v = vsetq_lane_u64(load_lane(Lane), v, Lane)), ...);
    return v;
  }

  template <class T, class From>
  static neon extend_low(neon v) noexcept {
    if constexpr (sizeof(T) == sizeof(From)) {
      return v;
    } else {
      if constexpr (same<From, i8>) return extend_low<T, i16>(vmovl_s8(vget_low_s8(v.as<i8>())));
      if constexpr (same<From, u8>) return extend_low<T, u16>(vmovl_u8(vget_low_u8(v.bits)));
      if constexpr (same<From, i16>)
        return extend_low<T, i32>(vmovl_s16(vget_low_s16(v.as<i16>())));
      if constexpr (same<From, u16>)
        return extend_low<T, u32>(vmovl_u16(vget_low_u16(v.as<u16>())));
      if constexpr (same<From, i32>) return vmovl_s32(vget_low_s32(v.as<i32>()));
      if constexpr (same<From, u32>) return vmovl_u32(vget_low_u32(v.as<u32>()));
      if constexpr (same<From, float16>)
        return vcvt_f32_f16(vreinterpret_f16_u8(vget_low_u8(v.bits)));
      if constexpr (same<From, float>) return vcvt_f64_f32(vget_low_f32(v.as<float>()));
    }
  }
};

TENSORSPAN_OPERATION(neon, operator&, u8, vandq_u8)
TENSORSPAN_OPERATION(neon, operator|, u8, vorrq_u8)
TENSORSPAN_OPERATION(neon, operator^, u8, veorq_u8)
TENSORSPAN_INTEGER_OPERATIONS(neon, add, u, vaddq_u)
TENSORSPAN_OPERATION(neon, add, float, vaddq_f32)
TENSORSPAN_OPERATION(neon, add, double, vaddq_f64)
TENSORSPAN_INTEGER_OPERATIONS(neon, subtract, u, vsubq_u)
TENSORSPAN_OPERATION(neon, subtract, double, vsubq_f64)
TENSORSPAN_OPERATION(neon, multiply, float, vmulq_f32)
TENSORSPAN_OPERATION(neon, multiply, double, vmulq_f64)
TENSORSPAN_OPERATION(neon, min_lanes, u8, vminq_u8)
TENSORSPAN_OPERATION(neon, min_lanes, u16, vminq_u16)
TENSORSPAN_OPERATION(neon, min_lanes, u32, vminq_u32)
TENSORSPAN_OPERATION(neon, min_lanes, i16, vminq_s16)
TENSORSPAN_OPERATION(neon, max_lanes, i16, vmaxq_s16)
TENSORSPAN_INTEGER_OPERATIONS(neon, is_equal, u, vceqq_u)
TENSORSPAN_INTEGER_OPERATIONS(neon, is_greater, i, vcgtq_s)
TENSORSPAN_INTEGER_OPERATIONS(neon, interleave_low, u, vzip1q_u)
TENSORSPAN_INTEGER_OPERATIONS(neon, interleave_high, u, vzip2q_u)
TENSORSPAN_OPERATION(neon, shuffle_bytes, u8, vqtbl1q_u8)

inline void store_vector(void* destination, neon v) noexcept {
  vst1q_u8(static_cast<u8*>(destination), v.bits);
}

inline void store_spans(byte* destination, ptrdiff_t /*stride*/, neon v) noexcept {
  store_vector(destination, v);
}

inline u64 get_nonzero_bytes(neon v) noexcept {
  uint8x16_t sums = (neon(vtstq_u8(v.bits, v.bits)) & neon(u64{0x8040201008040201})).bits;
  sums = vpaddq_u8(sums, sums);
  sums = vpaddq_u8(sums, sums);
  return vgetq_lane_u16(neon(vpaddq_u8(sums, sums)).as<u16>(), 0);
}

inline bool test_any_lane(neon mask) noexcept {
  return vgetq_lane_u64(neon(vpmaxq_u32(mask.as<u32>(), mask.as<u32>())).as<u64>(), 0) != 0;
}

inline bool test_any_bits(neon a, neon b) noexcept { return test_any_lane(a & b); }

/// A negative `count` shifts right.
template <class T>
inline neon shift_left(neon v, int count) noexcept {
  if constexpr (same<T, u16>) return vshlq_u16(v.as<u16>(), vdupq_n_s16(static_cast<i16>(count)));
  if constexpr (same<T, u32>) return vshlq_u32(v.as<u32>(), vdupq_n_s32(count));
  if constexpr (same<T, u64>) return vshlq_u64(v.as<u64>(), vdupq_n_s64(count));
}

template <class T>
inline neon shift_right(neon v, int count) noexcept {
  return shift_left<T>(v, -count);
}

template <class T>
inline neon select_lanes(neon mask, neon if_true, neon if_false) noexcept {
  return vbslq_u8(mask.bits, if_true.bits, if_false.bits);
}

template <class To, class From>
inline neon convert_lanes(neon v) noexcept {
  if constexpr (same<From, i32>) return vcvtq_f32_s32(v.as<i32>());
  if constexpr (same<From, i64>) return vcvtq_f64_s64(v.as<i64>());
  if constexpr (same<From, u64>) return vcvtq_f64_u64(v.as<u64>());
  if constexpr (same<From, float>) {
    const neon fits = is_greater<i32>(neon(0x1p31F), v & neon(INT32_MAX));
    return select_lanes<i32>(fits, vcvtq_s32_f32(v.as<float>()), neon(INT32_MIN));
  }
}

inline neon round_toward_zero(neon v) noexcept { return vrndq_f64(v.as<double>()); }

template <class F>
inline neon round_to_nearest(neon v) noexcept {
  if constexpr (same<F, float>) return vrndnq_f32(v.as<float>());
  if constexpr (same<F, double>) return vrndnq_f64(v.as<double>());
}

inline neon round_to_integers(neon v) noexcept {
  return convert_lanes<i32, float>(round_to_nearest<float>(v));
}

template <int Half>
inline neon extend_float16(neon v) noexcept {
  return vcvt_f32_f16(vreinterpret_f16_u8(Half ? vget_high_u8(v.bits) : vget_low_u8(v.bits)));
}

template <class T>
inline neon narrow(neon a, neon b) noexcept {
  if constexpr (same<T, i8>) return vqmovn_high_s16(vqmovn_s16(a.as<i16>()), b.as<i16>());
  if constexpr (same<T, u8>) return vqmovun_high_s16(vqmovun_s16(a.as<i16>()), b.as<i16>());
  if constexpr (same<T, i16>) return vqmovn_high_s32(vqmovn_s32(a.as<i32>()), b.as<i32>());
  if constexpr (same<T, u16>) return vqmovun_high_s32(vqmovun_s32(a.as<i32>()), b.as<i32>());
  if constexpr (integer_size<T> == 4) return vuzp1q_u32(a.as<u32>(), b.as<u32>());
  if constexpr (same<T, float16>)
    return vcvt_high_f16_f32(vcvt_f16_f32(a.as<float>()), b.as<float>());
  if constexpr (same<T, float>)
    return vcvt_high_f32_f64(vcvt_f32_f64(a.as<double>()), b.as<double>());
}

template <class T>
inline neon narrow(neon a, neon b, neon c, neon d) noexcept {
  return narrow<T>(narrow<i16>(a, b), narrow<i16>(c, d));
}

// load_channels<T> reads interleaved pixels of 2 to 4 channels into one vector for each channel.
// store_channels<T> is its inverse. Neither needs alignment.
#define TENSORSPAN_CHANNEL_OPERATIONS(count, bit_count)                                       \
  template <class T, class... Vectors>                                                        \
    requires(sizeof...(Vectors) == (count) && 8 * sizeof(T) == (bit_count))                   \
  inline void load_channels(const void* source, Vectors&... channels) noexcept {              \
    const auto loaded = vld##count##q_u##bit_count(static_cast<const u##bit_count*>(source)); \
    int index = 0;                                                                            \
    ((channels = neon(loaded.val[index++])), ...);                                            \
  }                                                                                           \
  template <class T, class... Vectors>                                                        \
    requires(sizeof...(Vectors) == (count) && 8 * sizeof(T) == (bit_count))                   \
  inline void store_channels(void* destination, const Vectors&... channels) noexcept {        \
    using lane_type = u##bit_count;                                                           \
    using registers = decltype(vld##count##q_u##bit_count(static_cast<lane_type*>(nullptr))); \
    using register_type = std::remove_reference_t<decltype(registers{}.val[0])>;              \
    const registers stored{{std::bit_cast<register_type>(channels.bits)...}};                 \
    vst##count##q_u##bit_count(static_cast<lane_type*>(destination), stored);                 \
  }
#define TENSORSPAN_CHANNEL_SIZES(count)    \
  TENSORSPAN_CHANNEL_OPERATIONS(count, 8)  \
  TENSORSPAN_CHANNEL_OPERATIONS(count, 16) \
  TENSORSPAN_CHANNEL_OPERATIONS(count, 32) \
  TENSORSPAN_CHANNEL_OPERATIONS(count, 64)
TENSORSPAN_CHANNEL_SIZES(2)
TENSORSPAN_CHANNEL_SIZES(3)
TENSORSPAN_CHANNEL_SIZES(4)
#undef TENSORSPAN_CHANNEL_SIZES
#undef TENSORSPAN_CHANNEL_OPERATIONS

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
#endif
