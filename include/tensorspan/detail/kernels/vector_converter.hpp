// The value rules of `cast` on whole vectors, for every pair of types.
#pragma once

#include "ieee.hpp"
#include "map.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// `read<T>(source)` converts as many elements as fill one vector of T. It loads and extends the
/// source, or narrows several reads of a wider type, so each pair is a chain of a few steps.
///
/// Rare values, such as infinity or a huge integer, need extra work. The fast path only records
/// that it has seen one. Its fallback, with HandlesRareValues, branches for each such vector.
///
/// With Rounds, float32 goes to the nearest integer of at most 16 bits.
template <class V, class To, class From, bool HandlesRareValues = !V::has_rounding,
          bool Rounds = false>
class vector_converter : public element_op<V, To, From> {
  static constexpr bool from_integer = std::is_integral_v<From>;
  static constexpr bool truncates = !from_integer && std::is_integral_v<To> && !same<To, bool>;
  static constexpr bool truncates_doubles =
      truncates && (sizeof(From) == 8 || sizeof(To) == 8 || (same<To, u32> && HandlesRareValues));
  /// x86 converts doubles to int32 in one step, and gives INT32_MIN for those out of range.
  static constexpr bool narrows_doubles = truncates && same<From, double> && sizeof(To) <= 4 &&
                                          !same<To, u32> && !HandlesRareValues &&
                                          V::level != cpu_level::baseline;
  /// Whether a float cannot hold the source closely enough to be rounded again.
  static constexpr bool rounds_via_double =
      !std::is_arithmetic_v<To> &&
      (same<From, double> || (same<To, bfloat16> && integer_size<From> == 8));
  /// Each target adds to every includer's compile time, so rare sources skip SSE2 and AVX-512.
  static constexpr bool is_common_source =
      !from_integer || same<From, u8> || same<From, i16> || same<From, i32> || same<From, i64>;

 public:
  static constexpr bool is_supported =
      (V::has_rounding || !truncates_doubles) &&
      (is_common_source || V::level == cpu_level::avx2 || TENSORSPAN_MAX_LEVEL == 0);
  static constexpr int unroll = HandlesRareValues ? 1 : min_value<int>(sizeof(To), 4);
  static constexpr bool is_fast_path =
      !HandlesRareValues && !same<To, bool> &&
      (truncates || !std::is_arithmetic_v<To> || (sizeof(From) == 8 && sizeof(To) < 8));
  using fallback_op = vector_converter<V, To, From, true, Rounds>;

  TENSORSPAN_INLINE V operator()(const byte* source) noexcept {
    return read<std::conditional_t<same<To, bool>, u8, To>>(source);
  }

  TENSORSPAN_INLINE bool needs_fallback() const noexcept {
    if constexpr (narrows_doubles || (truncates && !truncates_doubles))
      return test_any_lane(is_greater<i32>(same<To, u32> ? 0 : INT32_MIN + 0x10000, extreme_));
    constexpr bool uses_bits = integer_size<From> == 8 ||
                               (integer_size<From> == 4 && same<To, bfloat16>) ||
                               (std::is_unsigned_v<To> && sizeof(To) >= 4);
    constexpr bool uses_extreme = !from_integer || same<To, float16>;
    return (uses_bits && test_any_bits(rare_bits_, rare_mask_)) ||
           (uses_extreme && test_any_lane(is_greater<i16>(extreme_, extreme_limit_)));
  }

  TENSORSPAN_INLINE bool is_valid() const noexcept {
    V errors = errors_ | (range_bits_ & range_mask_);
    if constexpr (truncates) {
      using format = ieee<std::conditional_t<truncates_doubles, double, float>>;
      errors |= (inexact_bits_ & format::magnitude_mask);
    }
    return !test_any_bits(errors, errors);
  }

 private:
  /// The source bytes behind one vector of T.
  template <class T>
  static constexpr ptrdiff_t stride = lane_count<T, V> * sizeof(From);

  /// Adding this to a whole number below 2^51 adds the number to its bits, and the reverse.
  static constexpr double integer_bias = 0x1.8p52;

  template <class T>
  TENSORSPAN_INLINE V read(const byte* source) noexcept {
    if constexpr (same<T, double>) {
      return read_doubles(source);
    } else if constexpr (same<T, float>) {
      return read_floats(source);
    } else if constexpr (!std::is_integral_v<T>) {
      return narrow_floats(read_floats(source), read_floats(source + stride<float>));
    } else if constexpr (same<To, bool> && sizeof(T) == sizeof(From)) {
      return test_nonzero(V::load(source));
    } else if constexpr (from_integer && sizeof(T) >= sizeof(From)) {
      return extend_integers<T>(source);
    } else if constexpr (sizeof(T) == 1 && (sizeof(From) >= 4 || truncates)) {
      return narrow<T>(read_in_range<i32>(source), read_in_range<i32>(source + stride<i32>),
                       read_in_range<i32>(source + 2 * stride<i32>),
                       read_in_range<i32>(source + 3 * stride<i32>));
    } else if constexpr (sizeof(T) <= 2) {
      using wider = signed_of<2 * sizeof(T)>;
      return narrow<T>(read_in_range<wider>(source), read_in_range<wider>(source + stride<wider>));
    } else if constexpr (same<To, bool>) {
      return narrow<T>(read<i64>(source), read<i64>(source + stride<i64>));
    } else if constexpr (from_integer) {
      return narrow_integers<T>(V::load(source), V::load(source + stride<i64>));
    } else if constexpr (!truncates_doubles) {
      return truncate_floats(read_floats(source));
    } else if constexpr (narrows_doubles) {
      const V a = V::load(source), b = V::load(source + stride<double>);
      inexact_bits_ |= (a ^ round_toward_zero(a)) | (b ^ round_toward_zero(b));
      const V truncated = truncate_to_int32(a, b);
      return extreme_ = min_lanes<i16>(extreme_, truncated), truncated;
    } else if constexpr (sizeof(T) == 4) {
      return narrow<T>(truncate_doubles<T>(read_doubles(source)),
                       truncate_doubles<T>(read_doubles(source + stride<double>)));
    } else {
      return truncate_doubles<T>(read_doubles(source));
    }
  }

  /// Whether `bits & mask` is nonzero. The fast path only records that, and returns false.
  TENSORSPAN_INLINE bool has_rare_bits(const V& bits, u64 mask) noexcept {
    if constexpr (HandlesRareValues) return test_any_bits(bits, mask);
    rare_bits_ |= bits;
    rare_mask_ = mask;
    return false;
  }

  /// For the fast path from integers to floats: those past int32 are rare, and so are those that
  /// would round twice on their way to bfloat16.
  TENSORSPAN_INLINE void record_large(const V& v) noexcept {
    using bits = bits_of<From>;
    constexpr int digits = same<To, bfloat16> ? 24 : 31;
    rare_bits_ |= std::is_signed_v<From> ? add<bits>(v, bits{1} << digits) : v;
    rare_mask_ = static_cast<bits>(~u64{0} << (digits + std::is_signed_v<From>));
  }

  /// Records the greatest magnitude of floats, by their top 16 bits. `limit` is the least rare one.
  template <class F>
  TENSORSPAN_INLINE void record_magnitude(const V& v, bits_of<F> limit) noexcept {
    using bits = bits_of<F>;
    constexpr int shift = ieee<F>::bit_count - 16;
    extreme_ = max_lanes<i16>(extreme_, v & static_cast<bits>(bits{0x7fff} << shift));
    extreme_limit_ = static_cast<bits>(((limit >> shift) - 1) << shift);
  }

  /// Reads a wider integer, which narrow will saturate, and records whether it fits To.
  template <class T>
  TENSORSPAN_INLINE V read_in_range(const byte* source) noexcept {
    using bits = bits_of<T>;
    const V v = read<T>(source);
    if constexpr (!same<To, bool>) {
      range_bits_ |= add<bits>(v, static_cast<bits>(-std::numeric_limits<To>::lowest()));
      range_mask_ = static_cast<bits>(~0U << 8 * sizeof(To));
    }
    return v;
  }

  template <class T>
  TENSORSPAN_INLINE V extend_integers(const byte* source) noexcept {
    const V v =
        V::template load_extended<T, std::conditional_t<same<From, bool>, u8, From>>(source);
    if constexpr (same<From, bool>) {
      return min_lanes<u8>(v, u8{1});
    } else if constexpr (same<T, From> || (std::is_signed_v<From> ? std::is_signed_v<T>
                                                                  : sizeof(T) > sizeof(From))) {
      return v;
    } else if constexpr (std::is_unsigned_v<From> && sizeof(T) < 8 && V::has_rounding) {
      const V clamped = min_lanes<From>(v, (std::numeric_limits<T>::max)());
      if constexpr (sizeof(To) == sizeof(T)) errors_ |= (clamped ^ v);  // or narrowing finds it
      return clamped;
    } else {
      // One side is unsigned, so a lane with its top bit set is out of range.
      const T limit = std::is_signed_v<From> ? 0 : (std::numeric_limits<T>::max)();
      const V clamped = select_lanes<T>(is_greater<signed_of<sizeof(T)>>(V{}, v), limit, v);
      errors_ |= (clamped ^ v);
      return clamped;
    }
  }

  /// Whether every 64-bit integer of `a` and `b` fits the 32-bit T.
  template <class T>
  TENSORSPAN_INLINE bool fits_32_bits(const V& a, const V& b) noexcept {
    constexpr bool is_symmetric = std::is_signed_v<T> && std::is_signed_v<From>;
    const V offset = is_symmetric ? u64{1} << 31 : 0;
    return !has_rare_bits(add<u64>(a, offset) | add<u64>(b, offset),
                          ~u64{is_symmetric ? UINT32_MAX : (std::numeric_limits<T>::max)()});
  }

  template <class T>
  TENSORSPAN_INLINE V narrow_integers(const V& a, const V& b) noexcept {
    if (fits_32_bits<T>(a, b)) [[likely]]
      return narrow<T>(a, b);
    errors_ = 1;
    const auto clamp = [](const V& v) TENSORSPAN_INLINE_LAMBDA {
      constexpr i64 highest = (std::numeric_limits<T>::max)();
      constexpr i64 lowest = std::is_signed_v<From> ? std::numeric_limits<T>::lowest() : 0;
      const V capped = select_lanes<i64>(is_greater<i64>(v, highest), highest, v);
      const auto is_too_low = is_greater<i64>(lowest, v);  // or a uint64 past 2^63
      return select_lanes<i64>(is_too_low, std::is_signed_v<From> ? lowest : highest, capped);
    };
    return narrow<T>(clamp(a), clamp(b));
  }

  /// Returns 0 or 1 in each lane of the source's size.
  TENSORSPAN_INLINE V test_nonzero(const V& v) noexcept {
    using lane = signed_of<sizeof(From)>;
    const V one = lane{1};
    if constexpr (sizeof(From) == 1) {
      if constexpr (!same<From, bool>) errors_ |= (v & i8{-2});
      return min_lanes<u8>(v, one);
    } else if constexpr (from_integer && sizeof(From) < 8 && V::has_rounding) {
      errors_ |= v & lane{-2};
      return min_lanes<bits_of<From>>(v, one);
    } else {
      const auto is_nonzero = is_greater<lane>(v & (std::numeric_limits<lane>::max)(), V{});
      errors_ |= from_integer ? v & lane{-2} : select_lanes<lane>(is_nonzero, v ^ From{1}, V{});
      const V result = select_lanes<lane>(is_nonzero, one, V{});
      return from_integer ? select_lanes<lane>(is_greater<lane>(V{}, v), one, result) : result;
    }
  }

  TENSORSPAN_INLINE V truncate_floats(const V& v) noexcept {
    V truncated = convert_lanes<i32, float>(v);
    if constexpr (Rounds) truncated = round_to_integers(v);
    V difference = v ^ convert_lanes<float, i32>(truncated);
    // uint32 holds some of the values that the fallback will take.
    if constexpr (same<To, u32>)
      difference = select_lanes<i32>(is_greater<i32>(V{}, truncated), V{}, difference);
    inexact_bits_ |= difference;
    if constexpr (!HandlesRareValues)
      return extreme_ = min_lanes<i16>(extreme_, truncated), truncated;
    if (!test_any_lane(is_equal<u32>(truncated, INT32_MIN))) [[likely]]
      return truncated;
    const auto is_too_high = is_greater<i32>(v, ieee<float>::power_of_two(31) - 1);
    errors_ = select_lanes<i32>(is_too_high, v, errors_);
    return select_lanes<i32>(exceeds_magnitude<float>(v, ieee<float>::infinity), V{},
                             select_lanes<i32>(is_too_high, INT32_MAX, truncated));
  }

  /// Returns 64-bit lanes, whose low bits are the value saturated to T.
  template <class T>
  TENSORSPAN_INLINE V truncate_doubles(const V& v) noexcept {
    using format = ieee<double>;
    using limits = std::numeric_limits<T>;
    const auto to_integers = [](const V& whole) TENSORSPAN_INLINE_LAMBDA {
      const V biased = add<double>(whole, integer_bias);
      return sizeof(T) == 4 ? biased : subtract<u64>(biased, integer_bias);
    };
    const V whole = round_toward_zero(v);
    inexact_bits_ |= (v ^ whole);
    V integers = to_integers(whole);
    constexpr int rare_exponent = min_value(limits::digits, 51);
    if constexpr (!HandlesRareValues) {
      record_magnitude<double>(v, format::power_of_two(rare_exponent));
      if constexpr (!limits::is_signed) has_rare_bits(v, format::sign_mask);
      return integers;
    }

    // Flipping the sign puts negative numbers above all positive ones.
    constexpr u64 flip = limits::is_signed ? 0 : format::sign_mask;
    const V key = limits::is_signed ? v & format::magnitude_mask : v ^ flip;
    const auto is_at_least = [&](int exponent) TENSORSPAN_INLINE_LAMBDA {
      return is_greater<i64>(key, (format::power_of_two(exponent) - 1) ^ flip);
    };
    if (!test_any_lane(is_at_least(rare_exponent))) [[likely]]
      return integers;

    if constexpr (sizeof(T) == 8) {
      const V high = round_toward_zero(multiply<double>(v, 0x1p-32));
      const V low = round_toward_zero(subtract<double>(v, multiply<double>(high, 0x1p32)));
      integers = add<u64>(shift_left<u64>(to_integers(high), 32), to_integers(low));
    }
    const auto is_outside = is_at_least(limits::digits);
    const auto is_negative = is_greater<i64>(V{}, v);
    // Of the values outside, T's lowest is valid: -0 or a negative power of two.
    const V lowest =
        format::sign_mask | (limits::is_signed ? format::power_of_two(limits::digits) : 0);
    errors_ |= select_lanes<u64>(is_outside, v ^ lowest, V{});
    const V limit =
        select_lanes<u64>(is_negative, static_cast<u64>(limits::lowest()), u64{(limits::max)()});
    return select_lanes<u64>(exceeds_magnitude<double>(v, format::infinity), V{},
                             select_lanes<u64>(is_outside, limit, integers));
  }

  /// Exact, or for a 64-bit integer on its way to a narrower float, rounded to odd.
  TENSORSPAN_INLINE V read_doubles(const byte* source) noexcept {
    if constexpr (!from_integer) {
      return V::template load_extended<double, From>(source);
    } else if constexpr (sizeof(From) < 8) {
      const V bias = integer_bias;
      return subtract<double>(add<u64>(extend_integers<i64>(source), bias), bias);
    } else {
      V v = V::load(source);
      if constexpr (!same<To, double>) {
        const V biased = add<u64>(v, integer_bias);
        // Ids that are past 2^31 are seldom past 2^51.
        if (!test_any_bits(std::is_signed_v<From> ? biased ^ 0x1p52 : v,
                           ~u64{0} << (std::is_signed_v<From> ? 52 : 51)))
          return subtract<double>(biased, integer_bias);
        v = prepare_integer_for_float<From>(v);
      }
      if constexpr (V::has_int64_conversion) {
        return convert_lanes<double, From>(v);
      } else {
        // Each half goes into a mantissa, and only their sum rounds. The lowest bit of `high` is 0:
        // clearing it keeps -ffast-math from regrouping the terms.
        constexpr double high_bias = std::is_signed_v<From> ? 0x1p84 + 0x1p63 : 0x1p84;
        const V high = subtract<double>(shift_right<u64>(v, 32) ^ high_bias, high_bias + 0x1p52);
        const V low = (v & u64{UINT32_MAX}) | 0x1p52;
        return add<double>(high & ~u64{1}, low);
      }
    }
  }

  /// Makes doubles exact as floats, which then round to To as the doubles would.
  static TENSORSPAN_INLINE V prepare_for_rounding(const V& v) noexcept {
    // The low half becomes one sticky bit. bfloat16's subnormals are floats that would lose it.
    if constexpr (same<To, float16> && V::level != cpu_level::baseline)
      return shift_lanes_left<u32>(min_lanes<u32>(v, u64{0xffffffff00000001}), u64{29});
    else
      return round_to_odd<excess_double_bits>(v);
  }

  TENSORSPAN_INLINE V read_floats(const byte* source) noexcept {
    if constexpr (same<From, float>) {
      return V::load(source);
    } else if constexpr (!std::is_arithmetic_v<From>) {
      return load_16_bit_floats<From, V>(source);
    } else if constexpr (sizeof(From) == 8 || rounds_via_double) {
      if constexpr (from_integer && !HandlesRareValues) {
        const V a = V::load(source), b = V::load(source + stride<double>);
        record_large(a), record_large(b);
        return convert_lanes<float, i32>(narrow<i32>(a, b));
      } else if constexpr (from_integer && !rounds_via_double && !V::has_rounding) {
        const V a = V::load(source), b = V::load(source + stride<double>);
        if (fits_32_bits<i32>(a, b)) [[likely]]
          return convert_lanes<float, i32>(narrow<i32>(a, b));
      }
      V a = read_doubles(source), b = read_doubles(source + stride<double>);
      if constexpr (rounds_via_double) a = prepare_for_rounding(a), b = prepare_for_rounding(b);
      return from_integer ? narrow<float>(a, b) : narrow_checked<float, double>(a, b);
    } else {
      V v = extend_integers<std::conditional_t<same<From, u32>, u32, i32>>(source);
      constexpr bool rounds_twice = same<To, bfloat16> && sizeof(From) == 4;
      if constexpr (rounds_twice && HandlesRareValues) v = prepare_integer_for_float<From>(v);
      if constexpr (rounds_twice && !HandlesRareValues) record_large(v);
      if constexpr (!same<From, u32> || (rounds_twice && !HandlesRareValues))
        return convert_lanes<float, i32>(v);
      const V high = convert_lanes<float, i32>(shift_right<u32>(v, 16));
      return add<float>(multiply<float>(high, 0x1p16F), convert_lanes<float, i32>(v & 0xffff));
    }
  }

  TENSORSPAN_INLINE V narrow_floats(const V& a, const V& b) noexcept {
    if constexpr (same<To, float16> && V::has_float16) {
      return narrow_checked<To, float>(a, b);
    } else if constexpr (HandlesRareValues) {
      return narrow<u16>(round_to_16_bits<To>(a, errors_), round_to_16_bits<To>(b, errors_));
    } else {
      if constexpr (!from_integer) {
        record_magnitude<float>(a, nested_ieee<To, float>::overflow_limit);
        record_magnitude<float>(b, nested_ieee<To, float>::overflow_limit);
      }
      return narrow<u16>(round_to_16_bits<To>(a), round_to_16_bits<To>(b));
    }
  }

  /// The fast path looks for infinity after narrowing, when the values fill half as many vectors.
  /// Under -ffast-math, Clang 23 would fold an exact test of `v`, so the fallback reads the source.
  template <class Narrow, class Wide>
  TENSORSPAN_INLINE V narrow_checked(const V& a, const V& b) noexcept {
    const V v = narrow<Narrow>(a, b);
    if constexpr (HandlesRareValues) {
      constexpr bits_of<Wide> top = bits_of<Wide>{0x7fff} << (ieee<Wide>::bit_count - 16);
      constexpr bits_of<Wide> limit = ((nested_ieee<Narrow, Wide>::overflow_limit & top) - 1) & top;
      // Where this is the fallback, a branch would often be mispredicted.
      if (V::has_rounding ||
          test_any_lane(is_greater<i32>(a & top, limit) | is_greater<i32>(b & top, limit)))
        errors_ |= find_overflow<Narrow, Wide>(a) | find_overflow<Narrow, Wide>(b);
    } else if constexpr (same<Narrow, To>) {
      record_magnitude<To>(v, ieee<To>::infinity);
    }
    return v;
  }

  // A set bit is an error. The masks are applied once, in is_valid.
  V errors_{};
  V inexact_bits_{};  // where floats differ from their truncation, the sign of zero included
  V range_bits_{}, range_mask_{};  // integers minus To's lowest

  // The fast path's evidence of rare values. The masks and limits become constants.
  V rare_bits_{}, rare_mask_{};
  V extreme_{}, extreme_limit_{};
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
