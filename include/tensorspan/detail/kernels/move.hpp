// The plain ways to move elements unchanged: by rows, one at a time, or repeated.
#pragma once

#include "jobs.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Copies rows of at least BlockSize bytes, a block in each iteration.
template <int BlockSize>
struct copy_blocks {
  using job = row_job;

  template <class V>
  static constexpr bool supports = V::size >= 32 && 2 * V::size <= BlockSize;

  template <class V>
  static TENSORSPAN_INLINE void run(const row_job& rows) noexcept {
    constexpr auto vectors = std::make_integer_sequence<int, BlockSize / V::size>{};
    const ptrdiff_t last = rows.count - BlockSize;
    for (row_job job = rows;; job.advance_row()) {
      // The first and last blocks overlap the aligned ones between them.
      copy_block<V>(job.source, job.destination, vectors);
      for (ptrdiff_t i = BlockSize - get_misalignment(job.destination); i < last; i += BlockSize)
        copy_block<V>(job.source + i, job.destination + i, vectors);
      if (last != 0) copy_block<V>(job.source + last, job.destination + last, vectors);
      if (job.row_count == 1) return;
    }
  }

  template <class V, int... I>
  static TENSORSPAN_INLINE void copy_block(const byte* source, byte* destination,
                                           std::integer_sequence<int, I...>) noexcept {
    const V vectors[] = {V::load(source + I * V::size)...};
    (store_vector(destination + I * V::size, vectors[I]), ...);
  }
};

/// Copies rows of `job.count` bytes. Inside the first-level cache, aligned vectors beat memcpy.
/// They also do further out under 4K aliasing, when the destination is just past the source within
/// a page: the `rep movsb` in glibc's memcpy then takes 10 to 30 times as long on a Zen 3.
TENSORSPAN_INLINE void copy_rows(const row_job& job, cpu_level level) noexcept {
  const bool has_4k_aliasing =
      ((get_distance(job.source, job.destination) - 1) & (page_size - 1)) < 63;
  if (job.count >= 64 && job.count <= (has_4k_aliasing ? 1 << 20 : 32768)) {
    // Long blocks would copy much of a short row twice.
    const auto kernel = job.count >= (level == cpu_level::avx512 ? 128 : 1024)
                            ? dispatch<copy_blocks<128>>(level)
                            : dispatch<copy_blocks<64>>(level);
    if (kernel != nullptr) return kernel(job);
  }
  for (ptrdiff_t row = 0; row < job.row_count; ++row)
    copy_bytes(job.destination + row * job.destination_stride, job.source + row * job.source_stride,
               job.count);
}

/// Fills contiguous rows a vector at a time, with one load for each element of T. Returns false if
/// the rows are too short for that.
template <class T, class V = baseline_target>
TENSORSPAN_NOINLINE bool try_gather_rows(const plane_job& plane) noexcept {
  if constexpr (!same<V, scalar>) {
    constexpr ptrdiff_t size = sizeof(T), lanes = lane_count<T, V>,
                        step = max_value<ptrdiff_t>(lanes, 4);
    const axis rows = plane.rows;
    const ptrdiff_t stride = plane.columns.source_stride, last = plane.columns.extent - step;
    const auto move_block = [=](const byte* input, byte* output) TENSORSPAN_INLINE_LAMBDA {
      store_vector(output, V::template load_strided<T>(input, stride));
      if constexpr (lanes < step)
        store_vector(output + V::size, V::template load_strided<T>(input + lanes * stride, stride));
    };
    const byte* const source = plane.source;
    byte* const destination = plane.destination;
    for (ptrdiff_t row = 0; last >= 0 && row < rows.extent; ++row) {
      const byte* const input = source + row * rows.source_stride;
      byte* const output = destination + row * rows.destination_stride;
      for (ptrdiff_t i = 0; i < last; i += step) move_block(input + i * stride, output + i * size);
      move_block(input + last * stride, output + last * size);  // may overlap the one before
    }
    return last >= 0;
  }
  return false;
}

/// Moves any plane, at any destination strides, one element at a time.
TENSORSPAN_NOINLINE inline void move_elements(const plane_job& job) noexcept {
  if (const ptrdiff_t size = job.element_size;
      job.columns.destination_stride == size &&
      (size == 4   ? try_gather_rows<u32>(job)
       : size == 8 ? try_gather_rows<u64>(job)
                   : size == 2 && try_gather_rows<u16>(job)))
    return;
  // A very short inner loop would cost more than it moves.
  const bool by_columns = job.columns.extent < 8 && job.rows.extent > job.columns.extent;
  const axis outer = by_columns ? job.columns : job.rows;
  const axis inner = by_columns ? job.rows : job.columns;
  with_element_size(job.element_size, [=, source = job.source, destination = job.destination](
                                          auto size) TENSORSPAN_INLINE_LAMBDA {
    for (ptrdiff_t i = 0; i < outer.extent; ++i) {
      const byte* const input = source + i * outer.source_stride;
      byte* const output = destination + i * outer.destination_stride;
      TENSORSPAN_UNROLL(2)
      for (ptrdiff_t j = 0; j < inner.extent; ++j)
        std::memcpy(output + j * inner.destination_stride, input + j * inner.source_stride, size);
    }
  });
}

/// Fills each row with its one source element, of 1, 2, 4 or 8 bytes.
struct fill_rows {
  using job = plane_job;

  template <class V>
  static constexpr bool supports = true;

  template <class V>
  static TENSORSPAN_INLINE void run(const plane_job& plane) noexcept {
    const plane_job job = plane;
    const ptrdiff_t size = job.element_size, last = job.columns.extent * size - V::size;
    if (last < 0) return move_elements(plane);
    const u64 ones = get_lane_ones(size);
    for (ptrdiff_t row = 0; row < job.rows.extent; ++row) {
      const byte* const source = job.source + row * job.rows.source_stride;
      byte* const destination = job.destination + row * job.rows.destination_stride;
      const V v = ones * (size == 4   ? load<u32>(source)
                          : size == 8 ? load<u64>(source)
                          : size == 2 ? load<u16>(source)
                                      : load<u8>(source));
      store_vector(destination, v);
      store_vector(destination + last, v);
      // Vectors must start on whole elements, so a misaligned element keeps its row misaligned.
      const ptrdiff_t first = (get_padding(destination + size, V::size) & -size) + size;
      for (ptrdiff_t offset = first; offset < last; offset += V::size)
        store_vector(destination + offset, v);
    }
  }
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
