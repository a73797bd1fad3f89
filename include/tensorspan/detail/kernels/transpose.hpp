// Moves a plane whose columns are contiguous in the source, by transposing in registers.
#pragma once

#include "groups.hpp"
#include "move.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Transposes squares of 16 bytes a side, one in each group of a vector, since shuffles within
/// groups are cheap on every CPU. With as many lines as a vector has lanes, it then transposes the
/// groups too.
template <class T>
class square_transposer {
 public:
  static constexpr int side = 16 / sizeof(T);

  /// Takes `load(i)` for each input line, and calls `store(i, vector)` for each output line.
  template <int... Line, class Load, class Store>
  static TENSORSPAN_INLINE void run(std::integer_sequence<int, Line...>, const Load& load,
                                    const Store& store) noexcept {
    using V = decltype(load(0));
    // The first round is part of the loads, or GCC 16 computes and spills every address first.
    const V lines[] = {interleave_lines<Line>(load)...};
    finish<V, 2, Line...>(lines, store);
  }

 private:
  template <int Count, bool High, class V, class Lane = unsigned_of<sizeof(T) * Count>>
  static TENSORSPAN_INLINE V interleave(const V& a, const V& b) noexcept {
    return High ? interleave_high<Lane>(a, b) : interleave_low<Lane>(a, b);
  }

  /// Loads in ascending order, which takes one addition for each address.
  template <int Line, class Load>
  static TENSORSPAN_INLINE auto interleave_lines(const Load& load) noexcept {
    const auto first = load(Line & ~1);
    return interleave<1, Line % 2>(first, load(Line | 1));
  }

  /// Each set of Done lines is transposed already, and is interleaved with its neighbour. Selecting
  /// the even and the odd groups then does the same for groups.
  template <class V, int Done, int... Line, class Store>
  static TENSORSPAN_INLINE void finish(const V* lines, const Store& store) noexcept {
    constexpr int count = sizeof...(Line);
    if constexpr (Done < side) {
      constexpr int first[] = {Line - (Line % (2 * Done) + 1) / 2 ...};
      const V next[] = {
          interleave<Done, Line % 2>(lines[first[Line]], lines[first[Line] + Done])...};
      finish<V, 2 * Done, Line...>(next, store);
    } else if constexpr (Done < count) {
      constexpr int first[] = {2 * Line % count - Line % side...};
      const V next[] = {
          select_groups<2 * Line / count>(lines[first[Line]], lines[first[Line] + side])...};
      finish<V, 2 * Done, Line...>(next, store);
    } else {
      (store(Line, lines[Line]), ...);
    }
  }
};

/// Calls `visit(source, destination, column)` for blocks that cover `size`. Those at the edges
/// overlap. Each row of blocks is visited in ascending order.
template <ptrdiff_t Height, ptrdiff_t Width, ptrdiff_t BandHeight, class Visit>
TENSORSPAN_INLINE void for_each_block(const plane_job& job, extents size, ptrdiff_t element_size,
                                      const Visit& visit) noexcept {
  // A band is as high as a cache line, so that each line of the source is fetched once.
  for (ptrdiff_t band = 0; band < size.rows; band += BandHeight) {
    const ptrdiff_t band_end = min_value(band + BandHeight, size.rows);
    for (ptrdiff_t next_column = 0; next_column < size.columns; next_column += Width) {
      const ptrdiff_t column = min_value(next_column, size.columns - Width);
      ptrdiff_t next_row = band;
      do {
        const ptrdiff_t row = min_value(next_row, size.rows - Height);
        visit(job.source + row * element_size + column * job.columns.source_stride,
              job.destination + row * job.rows.destination_stride + column * element_size, column);
      } while (Height < BandHeight && (next_row += Height) < band_end);
    }
  }
}

/// One block of elements of the size of T. From 4 bytes on, there are enough registers to store
/// whole vectors.
template <class T, class V>
struct transposed_block {
  static constexpr int size = sizeof(T), side = square_transposer<T>::side;
  static constexpr int height = lane_count<T, V>, width = size >= 4 ? height : side;

  /// `locate(i)` returns the source of column i.
  template <class Locate>
  static TENSORSPAN_INLINE void move(const Locate& locate, byte* destination,
                                     ptrdiff_t row_stride) noexcept {
    square_transposer<T>::run(
        std::make_integer_sequence<int, width>{},
        [&](int line) TENSORSPAN_INLINE_LAMBDA { return V::load(locate(line)); },
        [&](int line, const V& v) TENSORSPAN_INLINE_LAMBDA {
          if constexpr (size >= 4)
            store_vector(destination + line * row_stride, v);
          else
            store_spans(destination + line * row_stride, side * row_stride, v);
        });
  }
};

/// For elements of the size of T.
template <class T>
struct transpose_plane {
  using job = plane_job;

  template <class V>
  static constexpr bool supports = !same<V, scalar> && (V::size <= 32 || sizeof(T) >= 4);

  template <class V>
  static TENSORSPAN_INLINE void run(const plane_job& plane) noexcept {
    using block = transposed_block<T, V>;
    if (plane.rows.extent < block::height || plane.columns.extent < block::width) {
      plane_kernel narrower = select_kernel<transpose_plane, V::level, typename V::narrower>();
      if (narrower == nullptr) narrower = &move_elements;
      return narrower(plane);
    }
    const plane_job job = plane;
    const ptrdiff_t in = job.columns.source_stride, out = job.rows.destination_stride;
    const auto move_block = [&](const byte* source, byte* destination,
                                ptrdiff_t /*column*/) TENSORSPAN_INLINE_LAMBDA {
      block::move([&](int line) TENSORSPAN_INLINE_LAMBDA { return source + line * in; },
                  destination, out);
    };
    for_each_block<block::height, block::width, cache_line_size / block::size>(
        job, {job.rows.extent, job.columns.extent}, block::size, move_block);
  }
};

/// For groups whose runs have the size of T, and are adjacent along the plane's rows or columns.
/// Each line of groups is a matrix whose columns are the runs.
template <class T>
struct transpose_runs {
  using job = plane_job;

  template <class V>
  static constexpr bool supports = !same<V, scalar> && V::size <= 32;

  template <class V>
  static TENSORSPAN_INLINE void run(const plane_job& plane) noexcept {
    using block = transposed_block<T, V>;
    const group_layout& group = *plane.group;
    const bool along_rows = plane.rows.source_stride == block::size;
    const axis outer = along_rows ? plane.columns : plane.rows;
    plane_job matrix{plane.source,
                     plane.destination,
                     along_rows ? plane.rows : plane.columns,
                     {group.run_count, 0, block::size},
                     block::size};
    if (matrix.rows.extent < block::height || group.run_count < block::width) {
      plane_kernel narrower = select_kernel<transpose_runs, V::level, typename V::narrower>();
      if (narrower == nullptr) narrower = &move_runs<block::size, true>;
      return narrower(plane);
    }
    const auto move_block = [&](const byte* source, byte* destination,
                                ptrdiff_t run) TENSORSPAN_INLINE_LAMBDA {
      block::move([&](int line)
                      TENSORSPAN_INLINE_LAMBDA { return source + group.run_offsets[run + line]; },
                  destination, matrix.rows.destination_stride);
    };
    for (ptrdiff_t i = 0; i < outer.extent; ++i) {
      matrix.source = plane.source + i * outer.source_stride;
      matrix.destination = plane.destination + i * outer.destination_stride;
      for_each_block<block::height, block::width, cache_line_size / block::size>(
          matrix, {matrix.rows.extent, matrix.columns.extent}, block::size, move_block);
    }
  }
};

/// For elements of more than half of T's size, such as RGB pixels. Shuffles pad each to a T, and
/// remove the padding again. Loads and stores then extend into the next `margin` elements, so the
/// last rows and columns are moved singly, afterwards.
template <class T>
struct transpose_padded {
  using job = plane_job;

  template <class V>
  static constexpr bool supports = V::shuffle_span == 16;

  template <class V>
  static TENSORSPAN_INLINE void run(const plane_job& plane) noexcept {
    constexpr int side = square_transposer<T>::side, height = lane_count<T, V>, margin = 2;
    const plane_job job = plane;
    const ptrdiff_t size = job.element_size;
    const ptrdiff_t in = job.columns.source_stride, out = job.rows.destination_stride;
    extents inner{job.rows.extent - (job.remaining.rows < margin ? margin : 0),
                  job.columns.extent - margin};
    if (inner.rows < height || inner.columns < side) inner = {0, job.columns.extent};

    static constexpr padding_table tables[] = {sizeof(T) - 1, sizeof(T) * 3 / 4, sizeof(T) / 2 + 1};
    const padding_table& table = tables[ptrdiff_t{sizeof(T)} - 1 - size];
    const V pad = V::load_spans(table.pad, 0), unpad = V::load_spans(table.unpad, 0);
    const auto move_block = [&](const byte* source, byte* destination,
                                ptrdiff_t /*column*/) TENSORSPAN_INLINE_LAMBDA {
      square_transposer<T>::run(
          std::make_integer_sequence<int, side>{},
          [&](int line) TENSORSPAN_INLINE_LAMBDA {
            return shuffle_bytes(V::load_spans(source + line * in, side * size), pad);
          },
          [&](int line, const V& v) TENSORSPAN_INLINE_LAMBDA {
            store_spans(destination + line * out, side * out, shuffle_bytes(v, unpad));
          });
    };
    for_each_block<height, side, cache_line_size / sizeof(T)>(job, inner, size, move_block);

    const plane_kernel move = find_run_mover<sizeof(T) / 2>(size);
    plane_job edge = job;  // the last columns, with the long axis innermost
    edge.source += inner.columns * in, edge.destination += inner.columns * size;
    edge.rows = {job.columns.extent - inner.columns, in, size};
    edge.columns = {inner.rows, size, out};
    move(edge);
    edge = job;
    edge.rows.extent -= inner.rows;
    if (edge.rows.extent == 0) return;
    edge.source += inner.rows * size, edge.destination += inner.rows * out;
    move(edge);
  }

 private:
  struct padding_table {
    byte pad[16] = {}, unpad[16] = {};

    constexpr padding_table(std::size_t size) noexcept {
      for (std::size_t packed = 0; packed < 16 / sizeof(T) * size; ++packed) {
        const std::size_t padded = packed / size * sizeof(T) + packed % size;
        pad[padded] = static_cast<byte>(packed), unpad[packed] = static_cast<byte>(padded);
      }
    }
  };
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
