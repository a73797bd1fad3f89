// The greatest extents of rows that may be ragged.
#pragma once

#include "../shape.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

class extent_bounds {
 public:
  /// Records one extent of `axis`, which is below max_rank. The axes before it must have one.
  void add(std::size_t axis, index_type extent) noexcept {
    if (axis == rank_) maxima_[rank_++] = extent;
    is_ragged_ |= extent != maxima_[axis];
    maxima_[axis] = max_value(maxima_[axis], extent);
  }

  index_span maxima() const noexcept { return {maxima_, rank_}; }
  bool is_ragged() const noexcept { return is_ragged_; }

 private:
  index_type maxima_[max_rank];
  std::size_t rank_ = 0;
  bool is_ragged_ = false;
};

TENSORSPAN_COLD inline status make_row_length_count_error(index_span shape,
                                                          std::size_t count) noexcept {
  return status::failure(errc::shape_mismatch,
                         "cannot give %zu row lengths for a source of shape %s", count,
                         tuple_text(shape).c_str());
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
