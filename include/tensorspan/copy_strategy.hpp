// The strategies that a copy_plan chooses among.
#pragma once

#include <cstdint>

#include "detail/version.hpp"

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

/// How a copy brings its source elements into the destination's order.
enum class copy_strategy : std::uint8_t {
  contiguous,        ///< The rows are contiguous, and long enough to be read in place.
  elements,          ///< One element at a time.
  short_rows,        ///< Contiguous rows that are shorter than a few vectors.
  fill,              ///< Each row repeats one element.
  shuffle,           ///< Byte shuffles along rows with a small stride.
  shuffle_pixels,    ///< Byte shuffles over several very short rows at once.
  interleave,        ///< Two to four planes into pixels.
  deinterleave,      ///< Pixels into two to four planes.
  transpose,         ///< Square blocks, transposed in registers.
  groups,            ///< Several short axes at once, by a table of their offsets.
  transpose_groups,  ///< As transpose, with such a table for one side.
};

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI
