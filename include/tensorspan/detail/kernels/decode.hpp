// Swaps bytes, and turns the rarer source types without loss into one that convert.hpp reads. For
// those, the number of kernels is sources plus destinations, not their product.
#pragma once

#include "convert.hpp"
#include "exact.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// On x86, rare types get vector code for AVX2 alone.
template <class V>
inline constexpr bool decodes_on = same<V, scalar> || V::shuffle_span == 16;

/// How a minifloat encodes NaN. With `ieee_nan` it has infinities too.
enum class nan_encoding : u8 { no_nan, ieee_nan, all_ones_nan, negative_zero_nan };

/// A float format of at most 8 bits.
struct minifloat_format {
  u8 exponent_bits, mantissa_bits, bias;
  nan_encoding nan;
};

constexpr minifloat_format get_minifloat_format(dtype type) noexcept {
  using enum nan_encoding;
  switch (type) {
    case dtype::float4_e2m1fn: return {2, 1, 1, no_nan};
    case dtype::float6_e2m3fn: return {2, 3, 1, no_nan};
    case dtype::float6_e3m2fn: return {3, 2, 3, no_nan};
    case dtype::float8_e3m4: return {3, 4, 3, ieee_nan};
    case dtype::float8_e4m3: return {4, 3, 7, ieee_nan};
    case dtype::float8_e4m3b11fnuz: return {4, 3, 11, negative_zero_nan};
    case dtype::float8_e4m3fn: return {4, 3, 7, all_ones_nan};
    case dtype::float8_e4m3fnuz: return {4, 3, 8, negative_zero_nan};
    case dtype::float8_e5m2: return {5, 2, 15, ieee_nan};
    case dtype::float8_e5m2fnuz: return {5, 2, 16, negative_zero_nan};
    case dtype::float8_e5m3fnu: return {5, 3, 15, all_ones_nan};
    default: return {8, 0, 127, all_ones_nan};  // float8_e8m0fnu
  }
}

/// Any minifloat to float. The format is data, so one kernel serves all.
template <class V>
struct minifloat_decoder : element_op<V, float, u8> {
  static constexpr bool is_supported = decodes_on<V>;
  i32 magnitude_mask, shift, rebias, min_normal_code, subnormal_unit, zero, max_finite_code;
  i32 infinity_code = -1, nan_code = -1;  // -1 matches no code

  void set_type(dtype type) noexcept {
    const auto [exponent_bits, mantissa_bits, bias, nan] = get_minifloat_format(type);
    magnitude_mask = (1 << (exponent_bits + mantissa_bits)) - 1;
    shift = 23 - mantissa_bits;
    rebias = (127 - bias) << 23;
    min_normal_code = 1 << mantissa_bits;
    subnormal_unit = (128 - bias - mantissa_bits) << 23;
    zero = mantissa_bits == 0 ? 1 << 22 : 0;  // that format's code 0 is 2^-127
    max_finite_code = magnitude_mask - (nan == nan_encoding::all_ones_nan ? 1 : 0);
    if (nan == nan_encoding::negative_zero_nan) nan_code = 0x80;
    if (nan == nan_encoding::ieee_nan) infinity_code = (max_finite_code -= min_normal_code) + 1;
  }

  TENSORSPAN_INLINE V operator()(const byte* source) const noexcept {
    const V code = V::template load_extended<u32, u8>(source);
    const V magnitude = code & magnitude_mask;
    const V subnormal = multiply<float>(convert_lanes<float, i32>(magnitude), subnormal_unit);
    V v = select_lanes<u32>(is_greater<i32>(min_normal_code, magnitude), subnormal | zero,
                            add<u32>(shift_left<u32>(magnitude, shift), rebias));
    const auto is_special = is_greater<i32>(magnitude, max_finite_code);
    const auto is_nan_code = is_equal<u32>(code, nan_code);
    if (test_any_lane(is_special | is_nan_code)) [[unlikely]] {
      v = select_lanes<u32>(is_special | is_nan_code, ieee<float>::quiet_nan, v);
      v = select_lanes<u32>(is_equal<u32>(magnitude, infinity_code), ieee<float>::infinity, v);
    }
    // The subtraction is negative if `code` has a bit above the magnitude.
    return v | (subtract<u32>(magnitude, code) & ieee<float>::sign_mask);
  }
};

/// float8_e4m3fn and float8_e5m2, the two in common use, by way of a float16 with the same fields.
template <class V>
struct float8_decoder : element_op<V, float, u8> {
  static constexpr bool is_supported = true;
  static constexpr int step = lane_count<u16, V>;
  static constexpr int unroll = 2;
  bool is_e5m2;

  TENSORSPAN_INLINE void set_type(dtype type) noexcept { is_e5m2 = type == dtype::float8_e5m2; }

  TENSORSPAN_INLINE V operator()(const byte* source) const noexcept {
    const V code = V::template load_extended<i16, i8>(source);
    if (is_e5m2) return shift_left<u16>(code, 8);
    // Only NaN, which is all ones, carries into the top bit of the exponent.
    const V halves = shift_left<u16>(code, 7) & u16{0xbfff};
    return halves | (add<u16>(halves, u16{0x80}) & u16{0x4000});
  }

  TENSORSPAN_INLINE void store_result(byte* destination, const V& halves) const noexcept {
    const V scale = is_e5m2 ? 1.0F : 256.0F;
    store_vector(destination, multiply<float>(extend_float16<0>(halves), scale));
    store_vector(destination + V::size, multiply<float>(extend_float16<1>(halves), scale));
  }
};

template <class V>
using float8_op = std::conditional_t<V::has_float16, float8_decoder<V>, minifloat_decoder<V>>;

/// An integer of 1, 2 or 4 bits to int8.
template <class V>
struct small_integer_decoder : element_op<V, i8, u8> {
  static constexpr bool is_supported = decodes_on<V>;
  V mask, sign;

  TENSORSPAN_INLINE void set_type(dtype type) noexcept {
    const dtype_traits& traits = get_traits(type);
    const int sign_bit = traits.kind == 'i' ? 1 << traits.exponent_limit : 0;
    sign = static_cast<u8>(sign_bit);
    mask = static_cast<u8>(sign_bit | ((1 << traits.exponent_limit) - 1));
  }

  TENSORSPAN_INLINE V operator()(const byte* source) const noexcept {
    return subtract<u8>((V::template load_extended<u8, u8>(source) & mask) ^ sign, sign);
  }
};

/// Reverses the bytes of each T.
template <class V, class T>
struct byte_swapper : element_op<V, T, T> {
  static constexpr bool is_supported = decodes_on<V>;
  static constexpr int unroll = same<V, scalar> ? 1 : 2;

  TENSORSPAN_INLINE V operator()(const byte* source) const noexcept {
    if constexpr (same<V, scalar>) {
      return scalar(swap_bytes(load<T>(source)));
    } else {
      constexpr u64 low = 0x0706050403020100 ^ 0x0101010101010101 * (sizeof(T) - 1);
      static constexpr u64 indices[] = {low, low | 0x0808080808080808, low,
                                        low | 0x0808080808080808};
      return shuffle_bytes(V::load(source), V::load(indices));
    }
  }
};

TENSORSPAN_COLD inline bool swap_long_doubles(const row_job& rows) noexcept {
  constexpr ptrdiff_t size = sizeof(long double);
  for (row_job job = rows;; job.advance_row()) {
    for (ptrdiff_t i = 0; i < job.count * size; ++i)
      job.destination[i] = job.source[i + size - 1 - i % size * 2];
    if (job.row_count == 1) return true;
  }
}

/// A long double to the intermediate type of the destination type, which is the job's dtype.
template <class V, class Rounds>
struct long_double_decoder : element_op<V, u64, long double> {
  static constexpr bool is_supported = same<V, scalar>;
  dtype destination_type;
  bool has_error = false;

  void set_type(dtype type) noexcept { destination_type = type; }

  scalar operator()(const byte* source) noexcept {
    const exact_number number = read_long_double(source);
    return to_intermediate_bits(Rounds::value ? round_number(number) : number, destination_type,
                                has_error);
  }

  bool is_valid() const noexcept { return !has_error; }
};

inline row_kernel find_byte_swapper(std::size_t size, cpu_level level) noexcept {
  if (size == 2) return dispatch<map_rows<byte_swapper, u16>>(level);
  if (size == 4) return dispatch<map_rows<byte_swapper, u32>>(level);
  if (size == 8) return dispatch<map_rows<byte_swapper, u64>>(level);
  return size == 1 ? nullptr : &swap_long_doubles;
}

struct decoder {
  row_kernel kernel;  ///< Null if the type needs no decoding.
  dtype job_type;
  dtype result_type;
};

/// Returns how to decode the real type `from` on its way to the type `to`.
TENSORSPAN_NOINLINE inline decoder find_decoder(dtype from, dtype to, cpu_level level) noexcept {
  const auto to_float = [from](row_kernel kernel) { return decoder{kernel, from, dtype::float32}; };
  if (!needs_decoding(from, to)) return {nullptr, from, from};
  switch (from) {
    case dtype::float16: return to_float(get_converter<float, float16>(level));
    case dtype::bfloat16: return to_float(get_converter<float, bfloat16>(level));
    case dtype::long_double:
      return {dispatch<map_rows<long_double_decoder, std::false_type>>(level), component_of(to),
              get_intermediate_type(component_of(to))};
    case dtype::float8_e4m3fn:
    case dtype::float8_e5m2: return to_float(dispatch<map_rows<float8_op>>(level));
    default:
      if (is_float(from)) return to_float(dispatch<map_rows<minifloat_decoder>>(level));
      return {dispatch<map_rows<small_integer_decoder>>(level), from, dtype::int8};
  }
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
