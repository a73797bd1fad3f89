// Code points to UTF-8.
#pragma once

#include "sinks.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// The UTF-8 of each 32-bit lane. It has no branch: mixed text would defeat the predictor.
template <class V>
struct utf8_lanes {
  V word;        ///< The first byte is the lowest. Unused bytes are zero.
  V length;      ///< 1 to 4.
  V is_invalid;  ///< 1 for a surrogate or a value above U+10FFFF, else 0.

  TENSORSPAN_INLINE explicit utf8_lanes(const V& code) noexcept : word(code), length(1) {
    const V fields = shift_right<u32>(code, 18) | (shift_right<u32>(code, 4) & 0x3f00) |
                     (shift_left<u32>(code, 10) & 0x3f0000) |
                     (shift_left<u32>(code, 24) & 0x3f000000);
    const auto encode_above = [&](int limit, int size, u32 markers) TENSORSPAN_INLINE_LAMBDA {
      const auto is_above = is_greater<i32>(code, limit);
      word = select_lanes<u32>(is_above, shift_right<u32>(fields, 32 - 8 * size) | markers, word);
      length = select_lanes<u32>(is_above, size, length);
    };
    encode_above(0x7f, 2, 0x80c0);
    encode_above(0x7ff, 3, 0x8080e0);
    encode_above(0xffff, 4, 0x808080f0);
    const V block = shift_right<u32>(code, 11);  // the surrogates are one such block
    is_invalid = shift_right<u32>(
        subtract<u32>(block ^ (0xd800 >> 11), 1) | subtract<u32>(0x10ffff >> 11, block), 31);
  }
};

/// Loads one Unit for each lane, as native code points.
template <class V, class Unit>
TENSORSPAN_INLINE V load_units(const byte* source, bool is_swapped) noexcept {
  const V v = V::template load_extended<u32, Unit>(source);
  if (sizeof(Unit) < 4 || !is_swapped) return v;
  return shift_right<u32>(v, 24) | (shift_right<u32>(v, 8) & 0xff00) |
         shift_left<u32>(v & 0xff00, 8) | shift_left<u32>(v, 24);
}

/// Loads the code points from `index` on, one for each lane.
template <class V>
TENSORSPAN_INLINE V load_code_points(const string_element& text, std::size_t index) noexcept {
  const auto* const units = static_cast<const byte*>(text.data);
  if (text.form <= string_form::latin1) return load_units<V, u8>(units + index, false);
  if (text.form == string_form::ucs2) return load_units<V, u16>(units + 2 * index, false);
  return load_units<V, u32>(units + 4 * index, text.form == string_form::utf32_swapped);
}

/// For each string_form, the shuffle that turns 16 units into native code points.
struct widening_table {
  alignas(64) u8 indices[6][64] = {};

  constexpr widening_table() noexcept {
    for (int form = 0; form < 6; ++form) {
      const int unit_size = 1 << get_unit_shift(static_cast<string_form>(form));
      const int flip = static_cast<string_form>(form) == string_form::utf32_swapped ? 3 : 0;
      for (int i = 0; i < 64; ++i)
        indices[form][i] =
            static_cast<u8>(i % 4 < unit_size ? i / 4 * unit_size + (i % 4 ^ flip) : 0x80);
    }
  }
};

/// As load_code_points, but with no branch on the form, and for any `index`. Sets `count` to the
/// lanes that are in the text. With byte masks the others are zero. Without them, it reads up to
/// one vector past the text.
template <class V>
TENSORSPAN_INLINE V shuffle_code_points(const string_element& text, index_type index,
                                        index_type& count) noexcept {
  static constexpr widening_table table;
  const int shift = get_unit_shift(text.form);
  index = min_value(index, static_cast<index_type>(text.size));
  count = min_value<index_type>(static_cast<index_type>(text.size) - index, lane_count<u32, V>);
  const byte* const source = static_cast<const byte*>(text.data) + (index << shift);
  const V indices =
      V::load_spans(reinterpret_cast<const byte*>(table.indices[static_cast<int>(text.form)]), 0);
  if constexpr (V::has_byte_masks)
    return shuffle_bytes(V::load_first(source, count << shift), indices);
  else
    return shuffle_bytes(V::load_spans(source, 4 << shift), indices);
}

/// Encodes `count` code points in their lanes, and returns the mask of the bytes to keep.
template <class V>
TENSORSPAN_INLINE u64 encode_lanes(V& v, index_type count, V& errors) noexcept {
  const utf8_lanes<V> utf8(v);
  errors |= utf8.is_invalid;
  v = utf8.word;
  return (get_nonzero_bytes(v) | 0x1111'1111'1111'1111) & get_low_bits(4 * count);
}

/// Appends code points from `index` on, while they fill V's lanes and the sink has 4 bytes for
/// each. Returns false if one is invalid.
template <class V, class Sink>
TENSORSPAN_INLINE bool append_utf8_lanes(Sink& sink, const string_element& text,
                                         std::size_t& index) noexcept {
  constexpr int count = lane_count<u32, V>;
  V errors{};
  for (; index + count <= text.size && sink.has_capacity(4 * count); index += count) {
    const utf8_lanes<V> utf8(load_code_points<V>(text, index));
    errors |= utf8.is_invalid;
    u32 words[count], lengths[count];
    store_lanes<u32>(words, utf8.word);
    store_lanes<u32>(lengths, utf8.length);
    TENSORSPAN_UNROLL(8)
    for (int i = 0; i < count; ++i) {
      if constexpr (Sink::writes) store(sink.data + sink.used, to_little_endian(words[i]));
      sink.used += lengths[i];
    }
  }
  return !test_any_bits(errors, errors);
}

/// Returns V::size code points from `index` on, as bytes. Those that are not ASCII stay so.
template <class V>
TENSORSPAN_INLINE V narrow_code_points(const string_element& text, std::size_t index) noexcept {
  const auto read = [&](std::size_t part) TENSORSPAN_INLINE_LAMBDA {
    return min_lanes<u32>(load_code_points<V>(text, index + part * lane_count<u32, V>), 0xffU);
  };
  return narrow<u8>(read(0), read(1), read(2), read(3));
}

/// Whether `text`, which has code points, is long and starts with ASCII but for a character or two.
template <class V>
TENSORSPAN_INLINE bool is_mostly_ascii(const string_element& text) noexcept {
  return text.size >= 96 && std::popcount(get_nonzero_bytes(narrow_code_points<V>(text, 0) &
                                                            u8{0x80})) <= V::size / 16;
}

/// Appends code points from `index` on, a vector of ASCII at a time, while few others interrupt
/// them. Returns false if one is invalid.
template <class V, class Sink>
TENSORSPAN_INLINE bool append_ascii_runs(Sink& sink, const string_element& text,
                                         std::size_t& index) noexcept {
  u64 errors = 0;
  while (index + V::size <= text.size && sink.has_capacity(V::size + 4)) {
    const V bytes = narrow_code_points<V>(text, index);
    const u64 others = get_nonzero_bytes(bytes & u8{0x80});
    if constexpr (Sink::writes) store_vector(sink.data + sink.used, bytes);
    if (others == 0) [[likely]] {
      index += V::size, sink.used += V::size;
      continue;
    }
    if (std::popcount(others) > V::size / 4) break;
    const int count = std::countr_zero(others);
    index += static_cast<std::size_t>(count), sink.used += count;
    const utf8_lanes<scalar> utf8(load_code_points<scalar>(text, index++));
    errors |= utf8.is_invalid.bits;
    if constexpr (Sink::writes) store(sink.data + sink.used, utf8.word.get<u32>());
    sink.used += utf8.length.get<u32>();
  }
  return errors == 0;
}

/// Appends code points as UTF-8. Returns false if one is invalid or the sink is full.
template <class V, class Sink>
TENSORSPAN_INLINE bool append_utf8(Sink& sink, const string_element& text) noexcept {
  std::size_t index = 0;
  if constexpr (V::shuffle_span != 0) {
    if (!append_ascii_runs<V>(sink, text, index)) return false;
  }
  if constexpr (V::has_byte_masks) {
    V errors{};
    for (index_type count = 0; index < text.size; index += static_cast<std::size_t>(count)) {
      V v = shuffle_code_points<V>(text, static_cast<index_type>(index), count);
      const u64 mask = encode_lanes(v, count, errors);
      if (!sink.append_selected(v, mask)) return false;
    }
    return !test_any_bits(errors, errors);
  } else {
    bool is_valid = same<V, scalar> || append_utf8_lanes<V>(sink, text, index);
    for (; index < text.size; ++index) {
      const utf8_lanes<scalar> utf8(load_code_points<scalar>(text, index));
      const u32 word = to_little_endian(utf8.word.get<u32>());
      is_valid &= utf8.is_invalid.bits == 0;
      if (sink.has_capacity(4)) [[likely]] {
        if constexpr (Sink::writes) store(sink.data + sink.used, word);
        sink.used += utf8.length.get<u32>();
      } else if (!sink.template append<scalar>(&word, utf8.length.get<u32>())) {
        return false;
      }
    }
    return is_valid;
  }
}

/// Writes one element with its prefix or offset. Returns false if it is not a valid string, or does
/// not fit.
template <class V, int ShortSize = short_string_size<V>, class Sink>
TENSORSPAN_INLINE bool write_element(Sink& sink, const string_element& text) noexcept {
  if (!sink.has_capacity(Sink::prefix_size)) return false;
  const index_type start = sink.used += Sink::prefix_size;
  if (text.is_verbatim()) {
    if (!sink.template append<V, ShortSize>(text.data, static_cast<index_type>(text.size)))
      return false;
  } else if (!text.is_string() || !append_utf8<V>(sink, text)) {
    return false;
  }
  return sink.close(start);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
