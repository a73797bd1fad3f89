// The options that every copy_into accepts.
//
// An option's constructor is a template that names the code behind it, so a program compiles that
// code only if it sets the option. An option borrows the array that it is made from.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

#include "cast.hpp"
#include "detail/execute/entry_point.hpp"
#include "shape.hpp"

namespace tensorspan::inline TENSORSPAN_DATA_ABI {
namespace data_detail {

class option {
 public:
  /// Null if the option is not set.
  TENSORSPAN_ISA_INLINE erased_function entry_point() const noexcept { return entry_point_; }
  TENSORSPAN_ISA_INLINE bool has_value() const noexcept { return entry_point_ != nullptr; }

 protected:
  TENSORSPAN_ISA_INLINE option() noexcept {}

  erased_function entry_point_ = nullptr;
};

/// A contiguous range of T that outlives the statement.
template <class Range, class T>
concept borrowed_array =
    std::is_convertible_v<Range, std::span<const T>> &&
    (std::is_lvalue_reference_v<Range> || std::ranges::enable_borrowed_range<Range>);

}  // namespace data_detail

/// A scale or an offset: one number, or one for each index of an axis of the result.
class operand : public data_detail::option {
 public:
  TENSORSPAN_ISA_INLINE operand() noexcept {}

  template <class Number, class Tag = detail::isa_tag>
    requires std::is_arithmetic_v<Number>
  operand(Number value) noexcept : scalar_(static_cast<double>(value)), type_(dtype::none) {
    entry_point_ = detail::get_entry_point<true, Tag>();
  }

  /// A contiguous range of float or double. A negative `axis` counts from the last.
  template <class Range, class Tag = detail::isa_tag>
    requires(data_detail::borrowed_array<Range, float> ||
             data_detail::borrowed_array<Range, double>)
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): it is constrained
  operand(Range&& values, int axis = -1) noexcept : axis_(axis) {
    const std::span elements{values};
    data_ = elements.data(), size_ = elements.size();
    type_ = dtype_of<typename decltype(elements)::element_type>;
    entry_point_ = detail::get_entry_point<true, Tag>();
  }

  // These require has_value().
  TENSORSPAN_ISA_INLINE const void* data() const noexcept { return is_scalar() ? &scalar_ : data_; }
  TENSORSPAN_ISA_INLINE std::size_t size() const noexcept { return is_scalar() ? 1 : size_; }
  TENSORSPAN_ISA_INLINE dtype type() const noexcept { return is_scalar() ? dtype::float64 : type_; }
  TENSORSPAN_ISA_INLINE int axis() const noexcept { return is_scalar() ? -1 : axis_; }

 private:
  TENSORSPAN_ISA_INLINE bool is_scalar() const noexcept { return type_ == dtype::none; }

  union {
    double scalar_;
    const void* data_;
  };
  std::size_t size_;
  int axis_;
  dtype type_;
};

/// A number of any type, which the destination type must hold as under cast::checked.
class fill_value : public data_detail::option {
 public:
  TENSORSPAN_ISA_INLINE fill_value() noexcept {}

  template <class Number, class Tag = detail::isa_tag>
    requires(detail::is_destination_type(dtype_of<Number>))
  fill_value(const Number& value) noexcept : type_(dtype_of<Number>) {
    std::memcpy(bytes_, &value, sizeof value);
    entry_point_ = detail::get_entry_point<false, Tag>();
  }

  // These require has_value().
  TENSORSPAN_ISA_INLINE const void* data() const noexcept { return bytes_; }
  TENSORSPAN_ISA_INLINE dtype type() const noexcept { return type_; }

 private:
  std::byte bytes_[16];
  dtype type_;
};

/// Indices along the source's first axis: a contiguous range of any integer type.
class row_indices : public data_detail::option {
 public:
  TENSORSPAN_ISA_INLINE row_indices() noexcept {}

  template <class Range, class T = typename decltype(std::span{std::declval<Range&>()})::value_type,
            class Tag = detail::isa_tag>
    requires(data_detail::borrowed_array<Range, T> && detail::is_index_type(dtype_of<T>))
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): it is constrained
  row_indices(Range&& values) noexcept : type_(dtype_of<T>) {
    const std::span elements{values};
    data_ = elements.data(), size_ = elements.size();
    entry_point_ = detail::get_entry_point<false, Tag>();
  }

  // These require has_value().
  TENSORSPAN_ISA_INLINE const void* data() const noexcept { return data_; }
  TENSORSPAN_ISA_INLINE std::size_t size() const noexcept { return size_; }
  TENSORSPAN_ISA_INLINE dtype type() const noexcept { return type_; }

 private:
  const void* data_;
  std::size_t size_;
  dtype type_;
};

/// A bool, which is false by default.
class finite_check : public data_detail::option {
 public:
  TENSORSPAN_ISA_INLINE finite_check() noexcept {}

  template <class Tag = detail::isa_tag>
  finite_check(bool is_enabled) noexcept {
    if (is_enabled) entry_point_ = detail::get_entry_point<true, Tag>();
  }
};

struct copy_options {
  cast policy = cast::checked;

  /// If true, a failed copy leaves the destination unchanged. A conversion that can fail then reads
  /// a large source twice. Set it to false if the destination is scratch memory.
  bool preserve_on_error = true;

  /// Each value becomes `value * scale + offset` before the cast, rounded after each operation. The
  /// arithmetic is float32 if that holds every value of the source type and the destination type is
  /// no wider, and otherwise float64.
  operand scale = {};
  operand offset = {};

  /// Written, unscaled, for each null, mask, None or NA.
  fill_value missing = {};

  /// Written, unscaled, after each row that is shorter than the destination's.
  fill_value pad = {};

  /// Row i of the result is row `indices[i]` of the source.
  row_indices indices = {};

  /// If true, NaN or infinity is an error, before or after the cast.
  finite_check require_finite = {};
};

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI
