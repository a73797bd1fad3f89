// Writes fixed-width strings.
#pragma once

#include "batch.hpp"
#include "slots.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Writes runs of one item size and form.
template <class V, class Sink>
class fixed_writer {
 public:
  /// `run` has the count, stride and item size of every run.
  TENSORSPAN_INLINE fixed_writer(const fixed_run& run, string_form form) noexcept : form_(form) {
    const bool is_contiguous = run.stride == run.item_size;
    const auto item_span =
        max_value<index_type>(run.item_size, is_contiguous ? 1 : cache_line_size);
    const auto prefetch_count = max_value<index_type>(prefetch_distance / item_span, 2);
    prefetch_offset_ = min_value(prefetch_count, run.count - 1) * run.stride;
    const index_type unit_count = form == string_form::bytes ? run.item_size : run.item_size / 4;
    if (form != string_form::bytes && is_contiguous && unit_count >= 1 &&
        run.count * unit_count >= V::size)
      strings_per_tile_ = tile_size / unit_count;
    uses_slots_ = can_use_slots && is_contiguous && slots_.plan(run.count, unit_count);
  }

  /// Returns false if a string is invalid or the sink is full.
  TENSORSPAN_INLINE bool write(Sink& sink, fixed_run run) noexcept {
    run.prefetch_offset = prefetch_offset_;
    while (run.count > 0) {
      fixed_run part = run;
      if (strings_per_tile_ != 0) part.count = min_value(run.count, strings_per_tile_);
      run.count -= part.count;
      if (run.count > 0) run.source += part.count * run.stride;

      const bool is_bytes =
          form_ == string_form::bytes || (strings_per_tile_ != 0 && narrow_run(sink, part));
      if (!(is_bytes ? write_bytes(sink, part) : write_utf32(sink, part))) return false;
    }
    return true;
  }

 private:
  static constexpr bool can_use_slots = V::has_byte_masks && Sink::prefix_size != 0;
  static constexpr index_type tile_size = 2048;
  static constexpr index_type max_overrun_size = 64;

  /// Turns a contiguous UTF-32 run into byte strings in the tile, one byte for each unit. That
  /// serves any sink if the text is ASCII. A sink that only counts is given the further bytes.
  TENSORSPAN_INLINE bool narrow_run(Sink& sink, fixed_run& run) noexcept {
    const index_type count = run.count * run.item_size / 4;
    if (count < V::size) return false;
    if (narrow_units<V, false>(run.source, 0, count) != 0) {
      if constexpr (Sink::writes) return false;
      const index_type split = count & -V::size;
      const u32 sum = narrow_units<V, true>(run.source, 0, split) +
                      narrow_units<scalar, true>(run.source, split, count);
      if (sum >> 16 != 0) return false;
      sink.used += sum - count;
    }
    std::memset(tile_ + count, 0, max_overrun_size);
    run = {tile_, run.count, run.item_size / 4, run.item_size / 4,
           tile_ + count + max_overrun_size};
    return true;
  }

  /// Stores a byte in the tile for each of the units [first, last). Without Counts that is the unit
  /// itself, and the result is 0 if all are ASCII. With Counts it is 1 unless the unit is NUL, and
  /// the result is the UTF-8 size, plus 2^16 for each invalid unit.
  template <class Target, bool Counts>
  TENSORSPAN_INLINE u32 narrow_units(const byte* source, index_type first,
                                     index_type last) noexcept {
    constexpr index_type lanes = lane_count<u32, Target>, step = lane_count<u8, Target>;
    const bool is_swapped = form_ == string_form::utf32_swapped;
    const int shift = is_swapped ? 24 : 0;
    Target summary{};
    const auto read = [&](index_type index) TENSORSPAN_INLINE_LAMBDA {
      const Target code = load_units<Target, u32>(source + 4 * index, Counts && is_swapped);
      if constexpr (Counts) {
        const utf8_lanes<Target> utf8(code);
        summary = add<u32>(summary, utf8.length | shift_left<u32>(utf8.is_invalid, 16));
        return select_lanes<u32>(is_equal<u32>(code, Target{}), Target{}, 1);
      } else {
        summary |= code;
        return shift_right<u32>(code, shift);
      }
    };
    for (index_type next = first; next < last; next += step) {
      const index_type i = min_value(next, last - step);
      if constexpr (same<Target, scalar>) {
        store_lanes<u8>(tile_ + i, read(i));
      } else {
        for (index_type offset = 0; offset < 4 * step; offset += cache_line_size)
          prefetch(source + 4 * i, prefetch_distance + offset);
        store_vector(tile_ + i, narrow<u8>(read(i), read(i + lanes), read(i + 2 * lanes),
                                           read(i + 3 * lanes)));
      }
    }
    if constexpr (!Counts) return test_any_bits(summary, ~(0x7fU << shift));
    u32 sums[lanes], total = 0;
    store_lanes<u32>(sums, summary);
    for (const u32 sum : sums) total += sum;
    return total;
  }

  TENSORSPAN_INLINE bool write_bytes(Sink& sink, fixed_run run) const noexcept {
    if constexpr (can_use_slots) {
      if (uses_slots_ && !slots_.write<V>(sink, run)) return false;
    }
    if (run.item_size >= 1 && run.item_size <= 8) return write_with_overrun<scalar, 8>(sink, run);
    if (run.item_size >= 1 && run.item_size <= max_overrun_size)
      return write_with_overrun<V, max_overrun_size>(sink, run);
    for (index_type i = 0; i < run.count; ++i) {
      const string_element text =
          trim_item<V>(run.source + i * run.stride, run, string_form::bytes);
      if (!write_element<V, medium_string_size<V>>(sink, text)) return false;
    }
    return true;
  }

  /// Stores Size bytes for each string, and then advances by its length. The bytes that it loads
  /// past an item are not the source's, so they are stored as zeros.
  template <class Target, index_type Size>
  static TENSORSPAN_INLINE bool write_with_overrun(Sink& sink, const fixed_run& run) noexcept {
    constexpr index_type vector_count = Size / Target::size;
    byte mask_bytes[Size] = {};
    std::memset(mask_bytes, 0xff, static_cast<std::size_t>(run.item_size));
    Target item_mask[vector_count];
    TENSORSPAN_UNROLL(8)
    for (index_type i = 0; i < vector_count; ++i)
      item_mask[i] = Target::load(mask_bytes + i * Target::size);
    const auto write_item = [&](const byte* item) TENSORSPAN_INLINE_LAMBDA {
      const index_type length = vector_count == 1
                                    ? trim_vector<Target>(item, run.item_size, item + Size)
                                    : get_trimmed_size<Target>(item, run);
      const index_type start = sink.used += Sink::prefix_size;
      if constexpr (Sink::writes) {
        if constexpr (Size >= cache_line_size) prefetch(sink.data + start, prefetch_distance);
        TENSORSPAN_UNROLL(8)
        for (index_type i = 0; i < vector_count; ++i)
          store_vector(sink.data + start + i * Target::size,
                       Target::load(item + i * Target::size) & item_mask[i]);
      }
      sink.used += length;
      static_cast<void>(sink.close(start));  // it is short
    };
    // Words are so cheap that several share their bounds checks.
    constexpr index_type group_size = Size == 8 ? 4 : 1;
    const index_type group_span = Size + max_value<index_type>((group_size - 1) * run.stride, 0);
    for (index_type i = 0; i < run.count;) {
      const byte* const item = run.source + i * run.stride;
      if (run.count - i < group_size || run.limit - item < group_span ||
          !sink.has_capacity(group_size * (Sink::prefix_size + Size))) [[unlikely]] {
        if (!write_element<scalar>(sink, trim_item<scalar>(item, run, string_form::bytes)))
          return false;
        ++i;
        continue;
      }
      if constexpr (vector_count == 1) prefetch(item, run.prefetch_offset);
      TENSORSPAN_UNROLL(4)
      for (index_type k = 0; k < group_size; ++k) write_item(item + k * run.stride);
      i += group_size;
    }
    return true;
  }

  /// Trims a batch and then encodes it, so that the encoder never waits for a length.
  TENSORSPAN_INLINE bool write_utf32(Sink& sink, const fixed_run& run) const noexcept {
    string_element batch[string_batch_size];
    for (index_type first = 0; first < run.count; first += string_batch_size) {
      const index_type count = min_value(run.count - first, string_batch_size);
      for (index_type i = 0; i < count; ++i)
        batch[i] = trim_item<V>(run.source + (first + i) * run.stride, run, form_);
      if (!write_batch<V>(sink, {batch, static_cast<std::size_t>(count)})) return false;
    }
    return true;
  }

  string_form form_;
  bool uses_slots_;
  index_type prefetch_offset_;
  index_type strings_per_tile_ = 0;  // how many UTF-32 strings to try as ASCII at once
  slot_packer slots_;
  alignas(64) byte tile_[tile_size + max_overrun_size];
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
