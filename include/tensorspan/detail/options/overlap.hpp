// Exact tests of whether strided elements share memory.
#pragma once

#include "../layout.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Searches for multiples of some strides whose sum is in a range. The problem is NP-hard, but for
/// slices of one array each stride leaves only a few candidates.
class stride_equation {
 public:
  /// Adds a term `stride * i`, for any i in [first, last].
  void add_term(i64 stride, i64 first, i64 last) noexcept {
    constant_ += stride * (stride < 0 ? last : first);
    stride = abs_value(stride);
    if (stride == 0 || first == last) return;
    int index = 0;
    while (index < count_ && terms_[index].stride < stride) ++index;
    if (index == count_ || terms_[index].stride != stride) {
      for (int i = count_++; i > index; --i) terms_[i] = terms_[i - 1];
      terms_[index] = {stride, 0};
    }
    terms_[index].limit += last - first;
  }

  /// Whether the sum can be in [low, high]. Also true if the search takes too long.
  bool may_reach(i64 low, i64 high) noexcept {
    for (i64 i = 0, span = 0, divisor = 0; i < count_; ++i) {
      term& next = terms_[i];
      next.inner_span = span;
      span += next.stride * next.limit;
      for (i64 other = next.stride; other != 0;) divisor = std::exchange(other, divisor % other);
      next.divisor = divisor;
    }
    return search(count_ - 1, low - constant_, high - constant_);
  }

 private:
  struct term {
    i64 stride;
    i64 limit;
    i64 inner_span = 0;  ///< The greatest sum of the terms before it.
    i64 divisor = 0;     ///< Of this stride and those before it.
  };

  bool search(int index, i64 low, i64 high) noexcept {
    if (high < 0) return false;
    if (low <= 0) return true;
    if (index < 0 || high / terms_[index].divisor * terms_[index].divisor < low) return false;
    const auto [stride, limit, inner_span, divisor] = terms_[index];
    for (i64 i = min_value(limit, high / stride); i >= 0 && i * stride + inner_span >= low; --i) {
      if (--remaining_steps_ < 0 || search(index - 1, low - i * stride, high - i * stride))
        return true;
    }
    return false;
  }

  term terms_[2 * (max_rank + 1)];  // by ascending stride
  int count_ = 0;
  i64 constant_ = 0;
  i64 remaining_steps_ = 1 << 22;
};

/// Whether two of the destination's elements, of `size` bytes, have a byte in common.
inline bool overlaps_itself(const region& elements, ptrdiff_t size) noexcept {
  // Axis i is the last along which the two elements differ.
  ptrdiff_t inner_span = size;
  for (int i = 0; i < elements.rank; ++i) {
    const ptrdiff_t stride = abs_value(elements.axes[i].destination_stride);
    const bool is_nested = stride >= inner_span;
    inner_span += stride * (elements.axes[i].extent - 1);
    if (is_nested) continue;
    stride_equation distance;
    for (int j = 0; j <= i; ++j) {
      const axis along = elements.axes[j];
      distance.add_term(along.destination_stride, j == i ? 1 : 1 - along.extent, along.extent - 1);
    }
    if (distance.may_reach(1 - size, size - 1)) return true;
  }
  return false;
}

/// Whether a source element of `source` has a byte in a destination element of `destination`.
/// `distance` is from the first source element to the first destination element.
TENSORSPAN_NOINLINE inline bool overlaps_destination(const region& source, ptrdiff_t source_size,
                                                     const region& destination,
                                                     ptrdiff_t destination_size,
                                                     ptrdiff_t distance) noexcept {
  byte_range range{distance, distance + destination_size};
  for (int i = 0; i < destination.rank; ++i) {
    const ptrdiff_t span =
        (destination.axes[i].extent - 1) * destination.axes[i].destination_stride;
    (span < 0 ? range.begin : range.end) += span;
  }
  if (!source.get_source_range(source_size).overlaps(range)) return false;
  stride_equation difference;
  for (int i = 0; i < source.rank; ++i)
    difference.add_term(source.axes[i].source_stride, 0, source.axes[i].extent - 1);
  for (int i = 0; i < destination.rank; ++i)
    difference.add_term(-destination.axes[i].destination_stride, 0, destination.axes[i].extent - 1);
  return difference.may_reach(distance - source_size + 1, distance + destination_size - 1);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
