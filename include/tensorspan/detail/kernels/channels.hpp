// Moves pixels of two to four channels between interleaved and planar order. Each vector is loaded
// once and serves every channel, where shuffle.hpp would load it again for each.
#pragma once

#include "shuffle.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// With ToPlanar, the plane's rows are the channels; otherwise its columns are. Interleaved pixels
/// must have no gaps, and an element has 1, 2, 4 or 8 bytes.
template <bool ToPlanar, int... Channel>
struct regroup_channels {
  using job = plane_job;
  static constexpr int count = sizeof...(Channel);

  template <class V>
  static constexpr bool supports = V::shuffle_span == 16;

  template <class V>
  static TENSORSPAN_INLINE void run(const plane_job& job) noexcept {
    if constexpr (!V::has_channel_loads)
      return regroup<V, void>(job);
    else if (job.element_size == 1)
      regroup<V, u8>(job);
    else if (job.element_size == 2)
      regroup<V, u16>(job);
    else if (job.element_size == 4)
      regroup<V, u32>(job);
    else
      regroup<V, u64>(job);
  }

 private:
  /// For 16 bytes of each channel: the position in the input of each byte of the output.
  struct permutation {
    u8 offsets[count * 16];

    constexpr permutation(int element_size) noexcept : offsets{} {
      for (int planar = 0; planar < count * 16; ++planar) {
        const int part = planar % element_size;
        const int interleaved = (planar % 16 - part) * count + planar / 16 * element_size + part;
        offsets[ToPlanar ? planar : interleaved] = static_cast<u8>(ToPlanar ? interleaved : planar);
      }
    }
  };

  /// Uses the target's channel loads on lanes of T, or shuffles if T is void.
  template <class V, class T>
  static TENSORSPAN_INLINE void regroup(const plane_job& plane) noexcept {
    static constexpr permutation tables[] = {1, 2, 4, 8};
    const plane_job job = plane;
    const ptrdiff_t last = (ToPlanar ? job.columns : job.rows).extent * job.element_size - V::size;
    if (last < 0) return move_elements(plane);
    using shuffle = window_shuffle<V, Channel...>;
    const permutation& table = tables[std::countr_zero(static_cast<u32>(job.element_size))];
    [[maybe_unused]] const shuffle pick[] = {shuffle(table.offsets + 16 * Channel)...};
    // `offset` counts the bytes of one channel. The last block overlaps the one before.
    for (ptrdiff_t next = 0; next < last + V::size; next += V::size) {
      const ptrdiff_t offset = min_value(next, last);
      const byte* const source = job.source + offset * (ToPlanar ? count : 1);
      byte* const destination = job.destination + offset * (ToPlanar ? 1 : count);
      const ptrdiff_t stride = ToPlanar ? job.rows.destination_stride : job.columns.source_stride;
      V v[] = {ToPlanar ? V::load_spans(source + 16 * Channel, 16 * count)
                        : V::load(source + Channel * stride)...};
      if constexpr (ToPlanar && same<T, void>) {
        (store_vector(destination + Channel * stride, pick[Channel](v)), ...);
      } else if constexpr (ToPlanar) {
        load_channels<T>(source, v[Channel]...);
        (store_vector(destination + Channel * stride, v[Channel]), ...);
      } else if constexpr (same<T, void>) {
        (store_spans(destination + 16 * Channel, 16 * count, pick[Channel](v)), ...);
      } else {
        store_channels<T>(destination, v[Channel]...);
      }
    }
  }
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
