// `value * scale + offset`, between a conversion to the arithmetic type and one from it.
#pragma once

#include "round.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

using scaling_kernel = bool (*)(const scaled_row_job&) noexcept;

template <bool Varies, bool Rounds>
struct scaling_mode {
  static constexpr bool varies = Varies;  ///< Whether the operands vary along a row.
  static constexpr bool rounds = Rounds;
};

template <class V, class To, class From, class Mode, class Writer>
class basic_scaler : public element_op<V, To, From> {
  using real = std::conditional_t<same<To, double>, double, float>;
  using bits = bits_of<real>;
  static constexpr int real_count = lane_count<real, V>;

 public:
  using job = scaled_row_job;
  /// SSE2 takes the pairs with a conversion in separate stages, which keeps builds short.
  static constexpr bool is_supported = same<V, scalar> || V::has_rounding || same<To, From>;
  static constexpr int unroll = Writer::unroll;
  static constexpr bool is_fast_path = Writer::is_fast_path;
  using fallback_op =
      basic_scaler<V, To, From, Mode, vector_converter<V, To, real, true, Mode::rounds>>;

  TENSORSPAN_INLINE void start_row(const job& row) noexcept {
    source_ = row.source, scales_ = row.scale.data, offsets_ = row.offset.data;
    if constexpr (!Mode::varies) scale_ = load<bits>(scales_), offset_ = load<bits>(offsets_);
  }

  TENSORSPAN_INLINE V operator()(const byte* source) noexcept {
    return convert(source, std::make_integer_sequence<int, lane_count<To, V> / real_count>{});
  }

  TENSORSPAN_INLINE bool needs_fallback() const noexcept { return writer_.needs_fallback(); }
  TENSORSPAN_INLINE bool is_valid() const noexcept { return Mode::rounds || writer_.is_valid(); }

 private:
  /// The compiler keeps `scaled` in registers.
  template <int... Part>
  TENSORSPAN_INLINE V convert(const byte* source, std::integer_sequence<int, Part...>) noexcept {
    byte scaled[sizeof...(Part) * V::size];
    (store_lanes<real>(scaled + Part * V::size, scale(source + Part * real_count * sizeof(From))),
     ...);
    return writer_(scaled);
  }

  TENSORSPAN_INLINE V scale(const byte* source) noexcept {
    if constexpr (Mode::varies) {
      const ptrdiff_t distance = (source - source_) * (ptrdiff_t{sizeof(real)} / this->source_size);
      scale_ = V::template load_extended<bits, bits>(scales_ + distance);
      offset_ = V::template load_extended<bits, bits>(offsets_ + distance);
    }
    V product = multiply<real>(reader_(source), scale_);
    if constexpr (V::may_fuse) product |= opaque_zero_;
    const V sum = add<real>(product, offset_);
    if constexpr (Mode::rounds && same<V, scalar>) return round_to_whole<real>(sum, opaque_zero_);
    return sum;
  }

  converter<V, real, From> reader_{};
  Writer writer_{};
  V scale_{}, offset_{}, opaque_zero_ = load_opaque_zero<V>();
  const byte *source_{}, *scales_{}, *offsets_{};
};

template <class V, class To, class From, class Mode>
struct scaler
    : basic_scaler<
          V, To, From, Mode,
          std::conditional_t<Mode::rounds && !same<V, scalar>,
                             vector_converter<V, To, float, !V::has_rounding, true>,
                             converter<V, To, std::conditional_t<same<To, double>, To, float>>>> {};

/// Returns the kernel for a pair of real types whose arithmetic type is one of the two, or null if
/// that pair has none. float32 and float64 have one into themselves.
template <bool Varies>
scaling_kernel find_scaler(dtype to, dtype from, bool rounds, cpu_level level) noexcept {
  const auto find = [&]<class To, class From>(To /*tag*/, From /*tag*/) -> scaling_kernel {
    if constexpr (std::is_integral_v<To>) {
      if (rounds) return dispatch<map_rows<scaler, To, From, scaling_mode<Varies, true>>>(level);
    }
    return dispatch<map_rows<scaler, To, From, scaling_mode<Varies, false>>>(level);
  };
  if (to == from && to == dtype::float64) return find(0.0, 0.0);
  if (to == from && to == dtype::float32) return find(0.0F, 0.0F);
  if (level == cpu_level::baseline && !baseline_target::has_rounding) return nullptr;
  const auto find_either = [&](auto narrow) {
    return to == dtype::float32 ? find(0.0F, narrow) : find(narrow, 0.0F);
  };
  switch (to == dtype::float32 ? from : from == dtype::float32 ? to : dtype::none) {
    case dtype::int8: return find_either(i8{});
    case dtype::uint8: return find_either(u8{});
    case dtype::int16: return find_either(i16{});
    case dtype::float16: return find_either(float16{});
    case dtype::bfloat16: return find_either(bfloat16{});
    default: return nullptr;
  }
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
