// The arguments of the kernels, and the table through which the planner finds them.
#pragma once

#include "../../copy_strategy.hpp"
#include "../layout.hpp"
#include "../simd/dispatch.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Rows of `count` adjacent elements. The strides are in bytes, from one row to the next.
struct row_job {
  const byte* source;
  byte* destination;
  ptrdiff_t count;
  ptrdiff_t row_count = 1;  ///< At least one.
  ptrdiff_t source_stride = 0;
  ptrdiff_t destination_stride = 0;
  dtype type = dtype::none;  ///< For kernels that serve several types.

  /// Drops the first row, which must not be the only one.
  TENSORSPAN_INLINE void advance_row() noexcept {
    source += source_stride, destination += destination_stride, --row_count;
  }

  /// Keeps only the first row, from element `first` on.
  TENSORSPAN_INLINE void narrow_to_row_end(ptrdiff_t first, ptrdiff_t source_size,
                                           ptrdiff_t destination_size) noexcept {
    source += first * source_size, destination += first * destination_size;
    count -= first, row_count = 1;
  }
};

/// A scale or an offset in the arithmetic type, for the rows of a job.
struct row_operand {
  const byte* data;
  ptrdiff_t row_stride;
};

/// Each operand has one number for each row, or one for each element if `column_stride` is not 0.
struct scaled_row_job : row_job {
  row_operand scale;
  row_operand offset;
  ptrdiff_t column_stride;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the job's type is static
  TENSORSPAN_INLINE void advance_row() noexcept {
    row_job::advance_row();
    scale.data += scale.row_stride, offset.data += offset.row_stride;
  }

  TENSORSPAN_INLINE void narrow_to_row_end(ptrdiff_t first, ptrdiff_t source_size,
                                           ptrdiff_t destination_size) noexcept {
    row_job::narrow_to_row_end(first, source_size, destination_size);
    scale.data += first * column_stride, offset.data += first * column_stride;
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

/// Writes the saturated value of every element. Returns false if cast::checked rejects one.
using row_kernel = bool (*)(const row_job&) noexcept;

struct extents {
  ptrdiff_t rows;
  ptrdiff_t columns;
};

struct execution_plan;
struct group_layout;
struct shuffle_pattern;

/// Elements to be moved unchanged, into rows that are contiguous.
struct plane_job {
  const byte* source;
  byte* destination;
  axis rows;
  alignas(16) axis columns;  // or a store to it may span two pages, and wait for non-temporal ones
  ptrdiff_t element_size;
  /// The rows and columns that follow this tile. If there are any, a kernel may write up to one
  /// vector past the tile, to avoid a scalar remainder loop. So write tiles in ascending order.
  extents remaining = {};
  const shuffle_pattern* pattern = nullptr;
  const group_layout* group = nullptr;
};

using plane_kernel = void (*)(const plane_job&) noexcept;

/// What a conversion needs from its kernel. A checked kernel also serves the next two.
enum class converter_mode : u8 {
  checked,
  unchecked,   ///< The values, but not whether they are valid.
  validating,  ///< Whether the values are valid. The destination is scratch memory.
  complex,     ///< As checked, with a zero after each value. Only into a complex type.
};

/// Returns the kernel from a real source type into the components of one destination type, or null
/// if the bytes need no change.
using converter_finder = row_kernel (*)(dtype source_type, cpu_level, converter_mode) noexcept;

/// The kernels that are costly to compile. Only those that a program's tables name are compiled.
struct kernel_table {
  converter_finder find_converter;
  /// For an integer destination: see round.hpp.
  row_kernel (*find_rounder)(dtype source_type, cpu_level) noexcept = nullptr;
  /// The kernels for two axes, by element size, run size or channel count; null if there is none.
  /// If this is null itself, the planner uses slower strategies.
  plane_kernel (*find_plane_kernel)(copy_strategy, ptrdiff_t, cpu_level) noexcept = nullptr;
  /// Both are set with find_plane_kernel: see plan/axes.hpp and execute/column_blocks.hpp.
  void (*arrange_axes)(execution_plan&) noexcept = nullptr;
  void (*write_column_blocks)() = nullptr;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
