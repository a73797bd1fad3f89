// A plan: plain data that holds every decision about one copy, and no pointer to its memory.
#pragma once

#include "../kernels/groups.hpp"
#include "../kernels/nontemporal.hpp"
#include "../kernels/shuffle.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

class tile_transform;

/// What a copy converts, and the kernels that it may use.
struct element_types {
  dtype source;  ///< Real, if the destination is.
  dtype destination;
  bool is_swapped;
  kernel_table kernels;
  bool rounds = false;
  tile_transform* transform = nullptr;  ///< If not null, it converts each tile.
  converter_mode mode = converter_mode::checked;
};

/// The kernels from contiguous source elements to the destination: swap bytes, decode, round,
/// convert.
struct conversion_plan {
  struct {
    row_kernel kernel;
    dtype job_type;
  } stages[4];
  int stage_count;
  cpu_level level;
  bool is_scattered;  ///< The last stage leaves elements that are not adjacent in the destination.
  bool adds_imaginary;  ///< Scattering does, rather than a stage.
  bool has_transform;
  ptrdiff_t component_count;  ///< A complex number has two. A group has those of all its numbers.
  ptrdiff_t source_size;      ///< Of one component.
  ptrdiff_t destination_size;
  ptrdiff_t destination_stride;

  ptrdiff_t get_element_size() const noexcept { return component_count * source_size; }
  bool narrows() const noexcept { return destination_stride < get_element_size() && !is_scattered; }
  bool is_plain_copy() const noexcept {
    return stage_count == 0 && !is_scattered && !has_transform;
  }
};

/// The steps that each tile takes. With two, the first writes to a buffer.
enum class tile_steps : u8 { convert, gather, gather_then_convert, convert_then_gather };

inline constexpr ptrdiff_t max_tile_bytes = 16384;

/// A plan whose tiles are this small takes little stack.
inline constexpr ptrdiff_t small_tile_bytes = 4096;
/// A transform takes stack for buffers of its own.
inline constexpr ptrdiff_t max_transform_tile_bytes = 9216;

/// The most bytes, overlap aside, that are converted between two bursts of non-temporal stores.
inline constexpr ptrdiff_t max_burst_bytes = 2048;

/// Main memory is fastest when addresses that are far apart are read at once. So a long axis is
/// cut into this many sections, which take turns.
inline constexpr ptrdiff_t section_count = 3;
inline constexpr ptrdiff_t min_section_bytes = 16384;

inline constexpr int no_axis = -1, column_axis = 0, row_axis = 1;

struct execution_plan {
  execution_plan() noexcept {}  // plan_copy writes only the members that the strategy reads

  /// The first two axes form a plane, which is cut into tiles. The others up to `loop_rank` are
  /// loops around it. The rest are inside an element.
  region elements;
  int loop_rank;
  ptrdiff_t element_count;
  element_types types;
  conversion_plan conversion;
  copy_strategy strategy;
  tile_steps steps;
  int channel_axis;  ///< The axis that the gather kernel needs whole.
  plane_kernel gather;
  shuffle_pattern pattern;
  group_layout group;  ///< Only if has_groups().

  bool is_tiled;  ///< If not, the plane is one tile, and the next two members are unused.
  bool is_column_major;
  extents tile_size;

  /// If this is null, the stores use the cache, and the next three members are unused.
  kernel_pointer<store_rows_nontemporal> store_nontemporal;
  extents overlap;  ///< See nontemporal_job.
  int section_axis;
  prefetch_schedule prefetch;

  const axis& columns() const noexcept { return elements.axes[column_axis]; }
  const axis& rows() const noexcept { return elements.axes[row_axis]; }

  bool has_groups() const noexcept { return loop_rank < elements.rank; }

  ptrdiff_t get_max_tile_bytes() const noexcept {
    return conversion.has_transform ? max_transform_tile_bytes : max_tile_bytes;
  }

  bool has_two_steps() const noexcept {
    return steps == tile_steps::gather_then_convert || steps == tile_steps::convert_then_gather;
  }

  /// Returns the size of an element after a tile's first step.
  ptrdiff_t get_buffered_size() const noexcept {
    return steps == tile_steps::gather_then_convert ? conversion.get_element_size()
                                                    : columns().destination_stride;
  }
};

/// Replaces a plan's conversion. See options/transform.hpp.
class tile_transform {
 public:
  /// Converts `rows`, which run along the plan's axis `inner` from the index `operand`, and whose
  /// operands it sets. Returns false if the options reject a value, but writes every element.
  virtual bool convert(const execution_plan& plan, int inner, i64 operand,
                       scaled_row_job& rows) noexcept = 0;

  /// Returns the error for a rejected `element`, whose operands are at `operand`.
  virtual status make_error(const byte* element, const element_types& types, i64 operand,
                            const index_text& index) noexcept = 0;

 protected:
  ~tile_transform() = default;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
