// Chooses how to make strided elements adjacent. It knows their size, and not their type.
#pragma once

#include "grouping.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

constexpr int get_shuffle_span(cpu_level level) noexcept {
  if (level == cpu_level::baseline) return baseline_target::shuffle_span;
  return level == cpu_level::avx2 ? 16 : 64;
}

/// Lays out the windows for a run of `pixels`. Returns false if that is impossible, or slower than
/// moving single elements.
TENSORSPAN_NOINLINE inline bool plan_shuffle(shuffle_pattern& pattern, axis pixels, axis channels,
                                             ptrdiff_t element_size, cpu_level level) noexcept {
  const int span = get_shuffle_span(level);
  const int max_bytes = shuffle_pattern::max_window_count * span;
  if (pixels.source_stride == 0 || abs_value(pixels.source_stride) >= max_bytes ||
      channels.extent * element_size > span || element_size > 16)
    return false;
  const auto step = static_cast<int>(abs_value(pixels.source_stride));
  const auto pixel_size = static_cast<int>(channels.extent * element_size);
  const ptrdiff_t last_channel_offset = (channels.extent - 1) * channels.source_stride;

  // Channels that are far apart get a window each.
  const bool is_planar = abs_value(channels.source_stride) >= span;
  const ptrdiff_t pixel_span = element_size + (is_planar ? 0 : abs_value(last_channel_offset));
  if (is_planar ? channels.extent > shuffle_pattern::max_window_count : pixel_span > max_bytes)
    return false;
  const int slack = (is_planar ? span : max_bytes) - static_cast<int>(pixel_span);
  int group_size = min_value(span / pixel_size, 1 + slack / step);
  // A second window is not worth one more pixel in five.
  if (const int fitting_count = 1 + (span - static_cast<int>(pixel_span)) / step;
      pixel_span <= span && fitting_count >= 4 && fitting_count + 1 == group_size)
    group_size = fitting_count;
  const int used = static_cast<int>(pixel_span) + (group_size - 1) * step;
  const int excess = -used & (span - 1);  // read beyond the group, on the side of the next one
  const int window_count = is_planar ? static_cast<int>(channels.extent) : (used + excess) / span;
  pattern.min_pixel_count =
      max_value(group_size + (excess + step - 1) / step, (span + pixel_size - 1) / pixel_size);
  // Without a shuffle, an element whose size is no power of two takes two moves.
  const int move_count = (element_size & (element_size - 1)) == 0 ? 1 : 2;
  if (group_size * channels.extent * move_count < 2 * window_count ||
      pixels.extent < pattern.min_pixel_count + group_size / 2)
    return false;

  pattern.kernel = find_shuffle_kernel(window_count, level);
  pattern.channels = {channels.extent, channels.source_stride, element_size};
  pattern.pixel_stride = pixels.source_stride;
  pattern.group_size = group_size;
  pattern.window_stride = is_planar ? channels.source_stride : span;
  pattern.window_offset = (pixels.source_stride < 0 ? -(group_size - 1) * step - excess : 0) +
                          (is_planar ? 0 : min_value<ptrdiff_t>(last_channel_offset, 0));
  std::memset(pattern.offsets, 0, 64);
  // Each word holds eight consecutive offsets: all targets with shuffles are little-endian.
  constexpr u64 ones = 0x0101010101010101;
  const u64 channel_step = static_cast<u64>(is_planar ? span : channels.source_stride) * ones;
  u64 pixel_word = 0x0706050403020100 - static_cast<u64>(pattern.window_offset) * ones;
  for (int offset = 0; offset < group_size * pixel_size;
       pixel_word += static_cast<u64>(pixels.source_stride) * ones) {
    const int end = offset + pixel_size;
    for (u64 word = pixel_word; offset < end;
         offset += static_cast<int>(element_size), word += channel_step) {
      store(pattern.offsets + offset, word);
      if (element_size > 8) store(pattern.offsets + offset + 8, word + 8 * ones);
    }
  }
  return true;
}

/// Sets the plan's strategy, gather kernel and channel axis. plan_transpose_kernel completes a
/// transposition.
TENSORSPAN_INLINE void plan_gather(execution_plan& plan) noexcept {
  using enum copy_strategy;
  const axis rows = plan.rows(), columns = plan.columns();
  const ptrdiff_t size = plan.conversion.get_element_size();
  const cpu_level level = plan.conversion.level;
  const auto choose = [&plan](copy_strategy strategy, plane_kernel kernel, int channels = no_axis) {
    plan.strategy = strategy, plan.gather = kernel, plan.channel_axis = channels;
  };
  const auto can_shuffle = [&](axis pixels, axis channels) {  // on the widest target that suits
    if (plan_shuffle(plan.pattern, pixels, channels, size, level)) return true;
    return level > cpu_level::avx2 &&
           plan_shuffle(plan.pattern, pixels, channels, size, cpu_level::avx2);
  };
  const auto find_kernel = plan.types.kernels.find_plane_kernel;
  if (plan.has_groups() && (plan.group.run_count > 1 || size > 16 || (size & (size - 1)) != 0)) {
    // Of the vector kernels, only a shuffle and a transposition take such elements.
    if (plan.group.run_count == 1 && can_shuffle(columns, unit_axis))
      return choose(shuffle, &shuffle_plane);
    if (plan.group.run_count == 1 && size < 8 && rows.source_stride == size &&
        abs_value(columns.source_stride) > size && get_shuffle_span(level) != 0 &&
        min_value(rows.extent, columns.extent) >= min_long_extent)
      return choose(transpose, nullptr);
    const copy_strategy strategy =
        can_transpose_groups(plan.group, rows) || can_transpose_groups(plan.group, columns)
            ? transpose_groups
            : groups;
    return choose(strategy, find_kernel(strategy, plan.group.run_size, level));
  }
  const bool is_column_contiguous =
      find_kernel != nullptr && rows.source_stride == size && size <= 8;
  const ptrdiff_t short_side = min_value(rows.extent, columns.extent);
  const bool can_transpose = is_column_contiguous && abs_value(columns.source_stride) > size &&
                             short_side * size >= 16 && !same<baseline_target, scalar>;

  if (rows.extent * columns.extent >= 64) {  // fewer do not repay a kernel's set-up
    // A row must hold one of the level's vectors.
    if (const ptrdiff_t row_bytes = columns.extent * size;
        columns.source_stride == 0 && size <= 8 && row_bytes >= 16 && columns.extent > 4)
      return choose(fill,
                    dispatch<fill_rows>(min_value(level, row_bytes >= 64   ? cpu_level::avx512
                                                         : row_bytes >= 32 ? cpu_level::avx2
                                                                           : cpu_level::baseline)));
    // A wider span makes up for the extra loads of a shuffle, but not for wider elements.
    if (const int span = get_shuffle_span(level); is_column_contiguous && span != 0) {
      if (columns.extent <= 4 && (span == 16 || plan.conversion.narrows()))
        return choose(interleave, find_kernel(interleave, columns.extent, level), column_axis);
      if (span == 16 && rows.extent <= 4 && columns.source_stride == rows.extent * size)
        return choose(deinterleave, find_kernel(deinterleave, rows.extent, level), row_axis);
    }
    if (can_transpose && short_side > 4) return choose(transpose, nullptr);
    if (rows.extent > 1 && can_shuffle(rows, columns))
      return choose(shuffle_pixels, &shuffle_plane, column_axis);
    if (columns.source_stride == size && find_kernel != nullptr)
      return choose(short_rows, find_kernel(short_rows, size, level));
    if (can_shuffle(columns, unit_axis)) return choose(shuffle, &shuffle_plane);
  }
  choose(can_transpose ? transpose : elements, &move_elements);
}

/// Chooses the kernel for the plan's tiles, whose elements may have been converted first.
inline void plan_transpose_kernel(execution_plan& plan) noexcept {
  const ptrdiff_t size = plan.get_buffered_size();
  const extents tile = plan.tile_size;
  // Just past one 64-byte block, a second would repeat most of it.
  const ptrdiff_t short_side_bytes = min_value(tile.rows, tile.columns) * size;
  const cpu_level limit =
      short_side_bytes == 64 || short_side_bytes > 96 ? cpu_level::avx512 : cpu_level::avx2;
  plan.gather = plan.types.kernels.find_plane_kernel(copy_strategy::transpose, size,
                                                     min_value(plan.conversion.level, limit));
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
