// Stores that bypass the cache, so that the destination is not read before it is written.
#pragma once

#include "jobs.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// The source cache lines of the next tile, as equal runs, relative to the current tile. They are
/// requested evenly between the stores, since the CPU would drop most of a burst.
struct prefetch_schedule {
  static constexpr ptrdiff_t bytes_per_step = 2 * cache_line_size;  ///< Stored between requests.
  static constexpr ptrdiff_t rate_unit = 256;

  ptrdiff_t first_offset;
  ptrdiff_t pair_offset;  ///< Each request is for two lines, this far apart.
  ptrdiff_t line_stride;
  ptrdiff_t run_span;  ///< A multiple of line_stride.
  ptrdiff_t run_stride;
  ptrdiff_t run_count;
  ptrdiff_t rate;  ///< Requests for each step, times rate_unit.
};

/// The progress of a prefetch_schedule during one tile.
struct prefetch_cursor {
  i64 address;
  i64 run_end;
  i64 runs_left;
  i64 credit = 0;

  TENSORSPAN_INLINE void step(const prefetch_schedule& schedule) noexcept {
    for (credit += schedule.rate; credit > 0; credit -= prefetch_schedule::rate_unit) {
      prefetch<2>(nullptr, static_cast<ptrdiff_t>(address));
      prefetch<2>(nullptr, static_cast<ptrdiff_t>(address + schedule.pair_offset));
      address += schedule.line_stride;
      if (address != run_end) [[likely]]
        continue;
      if (--runs_left == 0) credit = INT32_MIN;
      address = (run_end += schedule.run_stride) - schedule.run_span;
    }
  }
};

/// Rows of `size` bytes that are adjacent in the source.
///
/// A cache line that is stored in two parts is slow. So a row may include an overlap: bytes of the
/// next tile, with which it ends on a line. That tile then starts on one.
struct nontemporal_job {
  const byte* source;
  byte* destination;
  ptrdiff_t size;
  ptrdiff_t overlap_size;  ///< Included in `size`.
  ptrdiff_t row_count;
  ptrdiff_t destination_stride;
  bool starts_on_line;  ///< The previous tile has stored each row up to its first line.
  const prefetch_schedule* schedule = nullptr;
  prefetch_cursor* cursor = nullptr;
};

struct store_rows_nontemporal {
  using job = nontemporal_job;

  template <class V>
  static constexpr bool supports = V::has_nontemporal_stores;

  template <class V>
  static TENSORSPAN_INLINE void run(const nontemporal_job& job) noexcept {
    const prefetch_schedule schedule = *job.schedule;
    prefetch_cursor cursor = *job.cursor;
    const ptrdiff_t own_size = job.size - job.overlap_size;
    for (ptrdiff_t row = 0; row < job.row_count; ++row) {
      const byte* const source = job.source + row * job.size;
      byte* const destination = job.destination + row * job.destination_stride;
      const ptrdiff_t end = min_value(own_size + get_padding(destination + own_size), job.size);
      const ptrdiff_t begin = min_value(get_padding(destination), end);
      if (begin != 0 && !job.starts_on_line) [[unlikely]]
        store_partial_line<baseline_target>(destination, source, begin);
      const byte* input = source + begin;
      byte* output = destination + begin;
      const ptrdiff_t size = end - begin;
      for (byte* const last = output + (size & -step); output != last;
           output += step, input += step) {
        cursor.step(schedule);
        store_lines<V, step>(output, input);
      }
      if ((size & cache_line_size) != 0) {
        cursor.step(schedule);
        store_lines<V, cache_line_size>(output, input);
      }
      if (const ptrdiff_t rest = size & (cache_line_size - 1); rest != 0) [[unlikely]]
        store_partial_line<baseline_target>(destination + end - rest, source + end - rest, rest);
    }
    *job.cursor = cursor;
  }

 private:
  static constexpr ptrdiff_t step = prefetch_schedule::bytes_per_step;

  template <class V, ptrdiff_t Size>
  static TENSORSPAN_INLINE void store_lines(byte* destination, const byte* source) noexcept {
    const V first = V::load(source), second = V::load(source + V::size);
    store_nontemporal(destination, first);
    store_nontemporal(destination + V::size, second);
    if constexpr (Size > 2 * V::size)
      store_lines<V, Size - 2 * V::size>(destination + 2 * V::size, source + 2 * V::size);
  }

  /// Adjacent parts of a line combine. No non-temporal store is narrower than 4 bytes, and mixing
  /// them with ordinary stores is far slower than ordinary ones alone.
  template <class V>
  TENSORSPAN_NOINLINE static void store_partial_line(byte* destination, const byte* source,
                                                     ptrdiff_t size) noexcept {
    if (((get_misalignment(destination) | size) & 3) != 0)
      return copy_bytes(destination, source, size);
    for (ptrdiff_t offset = 0; offset < size;) {
      if (size - offset >= V::size && get_misalignment(destination + offset, V::size) == 0) {
        store_nontemporal(destination + offset, V::load(source + offset));
        offset += V::size;
      } else {
        V::store_nontemporal_word(destination + offset, load<i32>(source + offset));
        offset += 4;
      }
    }
  }
};

/// Must follow the last non-temporal store of a copy.
template <class V = baseline_target>
void fence_nontemporal_stores() noexcept {
  if constexpr (V::has_nontemporal_stores) V::fence();
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
