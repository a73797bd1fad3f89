// Shapes and indices: their types, their limits, and their formatting in error messages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <span>
#include <type_traits>

#include "status.hpp"

namespace tensorspan::inline TENSORSPAN_ABI {

/// The type of extents, strides and indices.
using index_type = std::int64_t;

/// The limit on rank and on nesting.
inline constexpr std::size_t max_rank = 16;

/// In an expected shape, matches every extent.
inline constexpr index_type any_extent = -1;

/// An extent given as any integer type. A std::size_t would not convert to index_type in braces.
struct extent_value {
  template <class Integer>
    requires std::is_integral_v<Integer>
  constexpr extent_value(Integer extent) noexcept : value(static_cast<index_type>(extent)) {}
  index_type value;
};

/// Borrowed extents or strides.
using index_span = std::span<const index_type>;

namespace detail {

TENSORSPAN_COLD inline status make_rank_limit_error() noexcept {
  return status::failure(errc::limit_exceeded, "rank or nesting is deeper than the limit of %zu",
                         max_rank);
}

TENSORSPAN_COLD inline status make_extent_error(std::size_t axis, index_type extent) noexcept {
  if (axis == max_rank) return make_rank_limit_error();
  if (extent < 0)
    return status::failure(errc::invalid_data, "axis %zu has the negative extent %lld", axis,
                           static_cast<long long>(extent));
  return status::failure(errc::limit_exceeded,
                         "the element count overflows at axis %zu, of extent %lld", axis,
                         static_cast<long long>(extent));
}

}  // namespace detail
}  // namespace tensorspan::inline TENSORSPAN_ABI

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

/// Extents or strides. It borrows a span or a container, and owns a copy of a braced list such as
/// `{row_count, 3}`, whose own storage would not outlive the statement.
class dims : public index_span {
 public:
  TENSORSPAN_ISA_INLINE constexpr dims() noexcept {}
  TENSORSPAN_ISA_INLINE constexpr dims(index_span values) noexcept : index_span(values) {}

  // The constructors of std::span. Inherited ones could not be TENSORSPAN_ISA_INLINE.
  template <class Range>
    requires(!std::is_base_of_v<index_span, std::remove_cvref_t<Range>> &&
             std::is_convertible_v<Range, index_span>)
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): it is constrained
  TENSORSPAN_ISA_INLINE constexpr dims(Range&& values) noexcept
      : index_span(static_cast<Range&&>(values)) {}
  template <class Iterator, class EndOrSize>
    requires std::is_constructible_v<index_span, Iterator, EndOrSize>
  TENSORSPAN_ISA_INLINE constexpr dims(Iterator first, EndOrSize end) noexcept
      : index_span(first, end) {}

  TENSORSPAN_ISA_INLINE dims(std::initializer_list<extent_value> values) noexcept {
    std::size_t count = 0;
    for (const extent_value entry : values) {
      if (count < capacity) storage_.values[count++] = entry.value;
    }
    index_span::operator=({storage_.values, count});
  }
  TENSORSPAN_ISA_INLINE constexpr dims(const dims& other) noexcept : index_span(other) {
    *this = other;
  }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): the loop copies each value onto itself
  TENSORSPAN_ISA_INLINE constexpr dims& operator=(const dims& other) noexcept {
    if (std::is_constant_evaluated() || other.data() != other.storage_.values)
      return index_span::operator=(other), *this;
    for (std::size_t i = 0; i < other.size(); ++i) storage_.values[i] = other[i];
    return index_span::operator=({storage_.values, other.size()}), *this;
  }

 private:
  /// A longer list is truncated to this length, which still exceeds max_rank.
  static constexpr std::size_t capacity = max_rank + 1;

  /// A union, so that a borrowing dims does not initialise the values.
  union storage {
    TENSORSPAN_ISA_INLINE constexpr storage() noexcept : unused() {}

    char unused;
    index_type values[capacity];
  } storage_;
};

namespace data_detail {

/// Up to max_rank extents, whose product is known to fit in index_type.
class shape_buffer {
 public:
  TENSORSPAN_ISA_INLINE shape_buffer() noexcept {}  // leaves `extents_` uninitialised

  TENSORSPAN_ISA_INLINE void clear() noexcept { rank_ = 0, size_ = 1, bound_ = 1; }

  /// Appends an innermost axis. Returns false where push returns an error.
  TENSORSPAN_ISA_INLINE bool try_push(index_type extent) noexcept {
    if (rank_ == max_rank || extent < 0 ||
        !detail::checked_multiply(bound_, detail::max_value<index_type>(extent, 1)))
      return false;
    size_ *= extent;
    extents_[rank_++] = extent;
    return true;
  }

  template <class = detail::isa_tag>
  TENSORSPAN_NOINLINE status push(index_type extent) noexcept {
    return try_push(extent) ? status() : detail::make_extent_error(rank_, extent);
  }

  template <class = detail::isa_tag>
  TENSORSPAN_NOINLINE status push(const dims& inner_extents) noexcept {
    for (const index_type extent : inner_extents) TENSORSPAN_TRY(push(extent));
    return {};
  }

  TENSORSPAN_ISA_INLINE index_span extents() const noexcept { return {extents_, rank_}; }
  TENSORSPAN_ISA_INLINE std::size_t rank() const noexcept { return rank_; }
  TENSORSPAN_ISA_INLINE std::size_t size() const noexcept {
    return static_cast<std::size_t>(size_);
  }

 private:
  std::size_t rank_ = 0;
  index_type size_ = 1;
  index_type bound_ = 1;  // the size if empty axes had length 1
  index_type extents_[max_rank];
};

}  // namespace data_detail
}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI

namespace tensorspan::inline TENSORSPAN_ABI::detail {

using data_detail::shape_buffer;

/// Formats a shape or an index as a Python tuple: (2, 3).
class tuple_text {
 public:
  TENSORSPAN_COLD explicit tuple_text(index_span values) noexcept {
    char* end = text_;
    *end++ = '(';
    for (std::size_t i = 0; i < min_value(values.size(), max_rank); ++i) {
      end += std::snprintf(end, entry_size, values[i] == any_extent ? "%sany" : "%s%lld",
                           i == 0 ? "" : ", ", static_cast<long long>(values[i]));
    }
    std::snprintf(end, 3, values.size() == 1 ? ",)" : ")");
  }

  const char* c_str() const noexcept { return text_; }

 private:
  static constexpr std::size_t entry_size = 23;
  char text_[max_rank * entry_size + 4];
};

/// Formats C-order index `flat_index` of `shape` as "index 7" or "index (2, 1)".
class index_text {
 public:
  TENSORSPAN_COLD index_text(index_span shape, std::size_t flat_index) noexcept {
    if (shape.size() <= 1) {
      std::snprintf(text_, sizeof text_, "index %zu", flat_index);
      return;
    }
    index_type indices[max_rank];
    auto quotient = static_cast<index_type>(flat_index);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      const auto extent = max_value<index_type>(shape[axis], 1);
      indices[axis] = quotient % extent;
      quotient /= extent;
    }
    std::snprintf(text_, sizeof text_, "index %s",
                  tuple_text(std::span{indices, shape.size()}).c_str());
  }

  const char* c_str() const noexcept { return text_; }

 private:
  char text_[sizeof(tuple_text) + 6];
};

TENSORSPAN_COLD inline status make_size_error(index_span shape, std::size_t size,
                                              std::size_t expected) noexcept {
  if (shape.size() == 1)
    return status::failure(errc::size_mismatch, "expected %zu values, got %zu", expected, size);
  return status::failure(errc::size_mismatch, "expected %zu values, got %zu in shape %s", expected,
                         size, tuple_text(shape).c_str());
}

TENSORSPAN_COLD inline status make_rank_error(index_span shape, std::size_t expected) noexcept {
  return status::failure(errc::shape_mismatch, "expected rank %zu, got shape %s", expected,
                         tuple_text(shape).c_str());
}

TENSORSPAN_COLD inline status make_missing_value_error(const index_text& index,
                                                       const char* marker) noexcept {
  return status::failure(errc::missing_value, "the value at %s is missing (%s)", index.c_str(),
                         marker);
}

TENSORSPAN_COLD inline status make_missing_value_error(index_span shape, std::size_t flat_index,
                                                       const char* marker) noexcept {
  return make_missing_value_error({shape, flat_index}, marker);
}

/// Whether `out` is 1-D, or equals `source` apart from axes of length 1, or both have no rows.
inline bool is_compatible_shape(index_span source, index_span out) noexcept {
  if (out.size() == 1 || (!source.empty() && !out.empty() && source[0] == 0 && out[0] == 0))
    return true;
  for (std::size_t i = 0, j = 0;; ++i, ++j) {
    while (i < source.size() && source[i] == 1) ++i;
    while (j < out.size() && out[j] == 1) ++j;
    if (i == source.size() && j == out.size()) return true;
    if (i == source.size() || j == out.size() || source[i] != out[j]) return false;
  }
}

TENSORSPAN_COLD inline status make_out_shape_error(index_span out, index_span source) noexcept {
  return status::failure(errc::shape_mismatch, "out has shape %s, but the source has shape %s",
                         tuple_text(out).c_str(), tuple_text(source).c_str());
}

TENSORSPAN_NOINLINE inline bool matches_shape(index_span shape, const dims& expected) noexcept {
  if (shape.size() != expected.size()) return false;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (expected[axis] != any_extent && expected[axis] != shape[axis]) return false;
  }
  return true;
}

TENSORSPAN_COLD inline status make_expected_shape_error(index_span shape,
                                                        index_span expected) noexcept {
  return status::failure(errc::shape_mismatch, "expected shape %s, got %s",
                         tuple_text(expected).c_str(), tuple_text(shape).c_str());
}

inline status expect_shape(index_span shape, const dims& expected) noexcept {
  return matches_shape(shape, expected) ? status() : make_expected_shape_error(shape, expected);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
