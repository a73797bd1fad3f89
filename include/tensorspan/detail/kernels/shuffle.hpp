// Gathers small strides with byte shuffles whose pattern is data. One kernel serves steps,
// reversal, interleaved and planar channels, and short rows.
#pragma once

#include "move.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Picks bytes from several windows, each of V::shuffle_span bytes.
template <class V, int... Window>
class window_shuffle {
 public:
  /// `offsets` gives the position of each output byte, as if the windows were adjacent.
  TENSORSPAN_INLINE explicit window_shuffle(const u8* offsets) noexcept {
    constexpr int span = V::shuffle_span;
    const V all = V::load_spans(reinterpret_cast<const byte*>(offsets), 0);
    const V window = all & static_cast<u8>(-span), index = all & u8{span - 1}, zero = u8{0x80};
    ((indices_[Window] = select_lanes<u8>(is_equal<u8>(window, u8{Window * span}), index, zero)),
     ...);
  }

  TENSORSPAN_INLINE V operator()(const V (&windows)[sizeof...(Window)]) const noexcept {
    return (shuffle_bytes(windows[Window], indices_[Window]) | ...);
  }

 private:
  V indices_[sizeof...(Window)];
};

struct shuffle_job {
  const shuffle_pattern* pattern;
  const byte* source;
  byte* destination;
  const axis* runs;
  ptrdiff_t last_pixel;  ///< The first pixel of a run's last group.
};

/// How to pack a run of pixels, each of one or a few channels. A group of pixels is read as up to
/// four windows, and written as one span.
///
/// Windows cover the gaps between a run's elements, but never extend past its first or last one.
struct shuffle_pattern {
  static constexpr int max_window_count = 4;

  u8 offsets[64 + 8];  ///< For window_shuffle. The planner writes them eight at a time.
  void (*kernel)(const shuffle_job&) noexcept;
  axis channels;
  ptrdiff_t pixel_stride;
  ptrdiff_t window_stride;
  ptrdiff_t window_offset;    ///< From a group's first element to its first window.
  ptrdiff_t group_size;       ///< In pixels.
  ptrdiff_t min_pixel_count;  ///< The pixels that keep one group's loads and store in bounds.
};

template <int... Window>
struct shuffle_runs {
  using job = shuffle_job;

  template <class V>
  static constexpr bool supports = V::shuffle_span != 0;

  template <class V>
  static TENSORSPAN_INLINE void run(const shuffle_job& shuffle) noexcept {
    // Where a vector has two spans, each takes a group.
    constexpr int group_count = V::size / V::shuffle_span;
    const shuffle_job job = shuffle;
    const axis runs = *job.runs;
    const shuffle_pattern& pattern = *job.pattern;
    const window_shuffle<V, Window...> pick(pattern.offsets);
    const ptrdiff_t window_stride = pattern.window_stride;
    const ptrdiff_t in = pattern.pixel_stride;
    const ptrdiff_t out = pattern.channels.extent * pattern.channels.destination_stride;
    const ptrdiff_t second = group_count == 2 ? min_value(pattern.group_size, job.last_pixel) : 0;
    const ptrdiff_t step = group_count * pattern.group_size, last = job.last_pixel - second;
    const auto pack = [&](const byte* source) TENSORSPAN_INLINE_LAMBDA {
      return pick({V::load_spans(source + Window * window_stride, second * in)...});
    };
    for (ptrdiff_t run = 0; run < runs.extent; ++run) {
      const byte* const start = job.source + run * runs.source_stride;
      const byte* source = start;
      byte* destination = job.destination + run * runs.destination_stride;
      byte* const end = destination + last * out;
      // With few windows, stores are the bottleneck, so adjacent spans are stored together.
      if (group_count == 2 && sizeof...(Window) <= 2 && second * out == V::shuffle_span) {
        for (; destination < end; destination += step * out, source += step * in)
          store_vector(destination, pack(source));
      }
      for (; destination < end; destination += step * out, source += step * in)
        store_spans(destination, second * out, pack(source));
      store_spans(end, second * out, pack(start + last * in));
    }
  }
};

inline auto find_shuffle_kernel(int window_count, cpu_level level) noexcept {
  return window_count == 1   ? dispatch<shuffle_runs<0>>(level)
         : window_count == 2 ? dispatch<shuffle_runs<0, 1>>(level)
         : window_count == 3 ? dispatch<shuffle_runs<0, 1, 2>>(level)
                             : dispatch<shuffle_runs<0, 1, 2, 3>>(level);
}

/// The plane kernel. If pixels have several channels they are the rows, and otherwise the columns.
inline void shuffle_plane(const plane_job& job) noexcept {
  const shuffle_pattern& pattern = *job.pattern;
  const bool has_channels = pattern.channels.extent > 1;
  const axis& pixels = has_channels ? job.rows : job.columns;
  const ptrdiff_t spare_count = pixels.extent - pattern.min_pixel_count +
                                (has_channels ? job.remaining.rows : job.remaining.columns);
  ptrdiff_t done = 0;
  if (spare_count >= 0) {
    const ptrdiff_t last =
        min_value(spare_count, max_value<ptrdiff_t>(pixels.extent - pattern.group_size, 0));
    pattern.kernel({&pattern, job.source + pattern.window_offset, job.destination,
                    has_channels ? &unit_axis : &job.rows, last});
    done = last + pattern.group_size;
  }
  if (done >= pixels.extent) return;
  plane_job rest = job;
  rest.source += done * pixels.source_stride;
  rest.destination += done * pixels.destination_stride;
  (has_channels ? rest.rows : rest.columns).extent -= done;
  move_elements(rest);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
