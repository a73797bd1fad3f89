// Writes a batch of strings that have been fetched or trimmed.
#pragma once

#include "utf8.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Encodes many strings as one stream of code points, so that every vector is full and no branch
/// depends on a string's form. Their lengths are computed afterwards.
template <class V>
class dense_encoder {
 public:
  /// Writes as many strings of code points as fit from the front of `texts`, and removes them.
  template <class Sink>
  TENSORSPAN_INLINE bool write(Sink& sink, std::span<const string_element>& texts) noexcept {
    constexpr index_type placeholder_count = Sink::prefix_size / 4;  // 4-byte code points
    std::size_t count = 0;
    std::size_t size_bits = 0;
    for (index_type total = 0; count < texts.size(); ++count) {
      const string_element& text = texts[count];
      if (!text.has_code_points() || text.size >= static_cast<std::size_t>(capacity - total) ||
          is_mostly_ascii<V>(text))
        break;
      total += placeholder_count + static_cast<index_type>(text.size);
      size_bits |= text.size - (text.size != 0);
    }
    // Every string takes as many steps as most need: a mispredicted branch costs more than a step.
    const std::size_t min_size = min_value<std::size_t>(size_bits + 1, 64);
    const string_element* readable = texts.data();
    if constexpr (!V::has_byte_masks) readable = copy_with_padding(texts.first(count), min_size);

    index_type total = 0;
    for (std::size_t i = 0; i < count; ++i) {
      if (min_size > 16 && i + 8 < texts.size()) {
        for (index_type line = 1; line <= 4; ++line)
          prefetch(texts[i + 8].data, line * cache_line_size);
      }
      const string_element text = readable[i];
      codes_[total] = 0x10000;
      total += placeholder_count;
      for (index_type index = 0, loaded_count = 0;; index += step) {
        store_vector(codes_ + total, shuffle_code_points<V>(text, index, loaded_count));
        total += loaded_count;
        if (static_cast<std::size_t>(index + step) >= max_value(text.size, min_size)) break;
      }
      ends_[i] = total;
    }
    store_vector(codes_ + total, V{});
    texts = texts.subspan(count);

    index_type begin = sink.used;
    V errors{};
    for (index_type index = 0, i = 0; index <= total; index += step, ++i) {
      V v = V::load(codes_ + index);
      vectors_[i] = {sink.used, encode_lanes(v, min_value(total - index, step), errors)};
      if (!sink.append_selected(v, vectors_[i].mask)) return false;
    }

    for (std::size_t i = 0; i < count; ++i) {
      const encoded_vector& last = vectors_[static_cast<std::size_t>(ends_[i]) / step];
      sink.used = last.start + std::popcount(last.mask & get_low_bits(4 * (ends_[i] & (step - 1))));
      static_cast<void>(sink.close(begin + Sink::prefix_size));  // it is short
      begin = sink.used;
    }
    return !test_any_bits(errors, errors);
  }

 private:
  static constexpr index_type step = lane_count<u32, V>;
  static constexpr index_type capacity = 1024;  // code points; each takes 10 to 12 bytes of stack

  struct encoded_vector {
    index_type start;  // in the sink
    u64 mask;          // the bytes that were written
  };

  /// Copies the strings to where shuffle_code_points may read past their ends.
  TENSORSPAN_INLINE const string_element* copy_with_padding(std::span<const string_element> texts,
                                                            std::size_t min_size) noexcept {
    byte_sink<true> copies{.data = padded_units_, .capacity = sizeof padded_units_};
    string_element* next = padded_;
    for (const string_element& text : texts) {
      const auto size = static_cast<index_type>(text.size << get_unit_shift(text.form));
      *next++ = {copies.data + copies.used, text.size, text.form};
      static_cast<void>(min_size <= 16 ? copies.append<V, 64>(text.data, size)
                                       : copies.append<V, 0>(text.data, size));
    }
    store_vector(copies.data + copies.used, V{});
    return padded_;
  }

  alignas(64) u32 codes_[capacity + step];
  encoded_vector vectors_[capacity / step + 1];
  index_type ends_[string_batch_size];
  string_element padded_[V::has_byte_masks ? 1 : string_batch_size];
  byte padded_units_[V::has_byte_masks ? 1 : 4 * capacity + V::size];
};

template <class V, int Size, class Sink>
TENSORSPAN_INLINE bool write_bytes(Sink& sink, std::span<const string_element> texts) noexcept {
  for (const string_element& text : texts) {
    if (!write_element<V, Size>(sink, {text.data, text.size, string_form::bytes})) return false;
  }
  return true;
}

/// Writes up to string_batch_size elements. Returns false if one is not a valid string, or the sink
/// is full.
template <class V, class Sink>
TENSORSPAN_INLINE bool write_batch(Sink& sink, std::span<const string_element> texts) noexcept {
  std::size_t encoded_count = 0;
  std::size_t max_size = 0;
  for (const string_element& text : texts) {
    encoded_count += text.form > string_form::ascii ? 1 : 0;
    if (Sink::writes) prefetch(text.data, static_cast<ptrdiff_t>(text.size));
    max_size = max_value(max_size, text.size);
  }
  if (encoded_count == 0)
    return max_size > short_string_size<V> ? write_bytes<V, medium_string_size<V>>(sink, texts)
                                           : write_bytes<V, short_string_size<V>>(sink, texts);
  // If few need encoding, the others are faster as bytes.
  [[maybe_unused]] const bool is_dense = 4 * encoded_count > texts.size();
  for (; !texts.empty(); texts = texts.subspan(1)) {
    if constexpr (V::shuffle_span != 0) {
      dense_encoder<V> encoder;
      if (is_dense && texts[0].has_code_points() && !is_mostly_ascii<V>(texts[0]) &&
          !encoder.write(sink, texts))
        return false;
      if (texts.empty()) break;
    }
    if (!write_element<V>(sink, texts[0])) return false;
  }
  return true;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
