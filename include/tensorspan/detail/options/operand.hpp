// Gives the kernels a scale or an offset in the arithmetic type, in the order that they read it.
#pragma once

#include "../../copy_options.hpp"
#include "../kernels/scale.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// The operand's indices for `size` elements, in C order.
struct operand_window {
  i64 first;
  i64 row_stride;
  i64 column_stride;
  extents size;
  dtype type;  ///< float32 or float64.

  bool operator==(const operand_window& other) const noexcept {
    return first == other.first && row_stride == other.row_stride &&
           column_stride == other.column_stride && size.rows == other.size.rows &&
           size.columns == other.size.columns && type == other.type;
  }
};

class operand_reader {
 public:
  static constexpr ptrdiff_t buffer_size = 1024;

  /// `identity` serves if `values` is not set.
  operand_reader(const operand& values, double identity) noexcept
      : values_(values), identity_(identity) {}

  /// Sets the arithmetic type, float32 or float64, for get_rows.
  void set_type(dtype type) noexcept {
    const auto size = static_cast<ptrdiff_t>(values_.has_value() ? values_.size() : 1);
    size_ = static_cast<ptrdiff_t>(size_of(type));
    const bool is_own = values_.has_value() && values_.type() == type;
    whole_ = is_own ? static_cast<const byte*>(values_.data()) : size <= 8 ? converted_ : nullptr;
    for (ptrdiff_t i = 0; whole_ == converted_ && i < size; ++i) {
      type == dtype::float32 ? store(converted_ + 4 * i, static_cast<float>(get(i)))
                             : store(converted_ + 8 * i, get(i));
    }
  }

  /// Whether all the values are at hand in the arithmetic type. If not, only `read` gives them.
  bool has_rows() const noexcept { return whole_ != nullptr; }

  /// Returns one value for each row, at indices `stride` apart. Requires has_rows().
  row_operand get_rows(i64 first, i64 stride) const noexcept {
    return {whole_ + first * size_, static_cast<ptrdiff_t>(stride) * size_};
  }

  /// Whether `window` is the operand's own memory, so that its size has no limit.
  bool is_direct(const operand_window& window) const noexcept {
    return values_.has_value() && values_.type() == window.type && window.size.rows == 1 &&
           window.column_stride == 1;
  }

  /// Returns adjacent numbers. Unless is_direct(window), they must fit in buffer_size.
  const byte* read(const operand_window& window) noexcept {
    if (is_direct(window))
      return static_cast<const byte*>(values_.data()) +
             window.first * static_cast<i64>(size_of(window.type));
    if (!(window == buffered_))
      window.type == dtype::float32 ? expand<float>(window) : expand<double>(window);
    buffered_ = window;
    return buffer_;
  }

  double get(i64 index) const noexcept {
    if (!values_.has_value()) return identity_;
    return values_.type() == dtype::float32 ? static_cast<const float*>(values_.data())[index]
                                            : static_cast<const double*>(values_.data())[index];
  }

 private:
  template <class Real>
  void expand(const operand_window& window) noexcept {
    const auto [row_count, column_count] = window.size;
    const ptrdiff_t distinct_row_count = window.row_stride == 0 ? 1 : row_count;
    byte* next = buffer_;
    for (ptrdiff_t row = 0; row < distinct_row_count; ++row) {
      for (ptrdiff_t i = 0; i < column_count; ++i, next += sizeof(Real)) {
        const i64 index = window.first + row * window.row_stride + i * window.column_stride;
        store(next, static_cast<Real>(get(index)));
      }
    }
    const ptrdiff_t size = row_count * column_count * ptrdiff_t{sizeof(Real)};
    for (ptrdiff_t done = next - buffer_; done < size; done *= 2)
      copy_bytes(buffer_ + done, buffer_, min_value(done, size - done));
  }

  const operand& values_;
  double identity_;
  ptrdiff_t size_ = 0;  // of the arithmetic type
  const byte* whole_ = nullptr;
  byte converted_[8 * sizeof(double)];  // a scalar, or a few channels
  operand_window buffered_{};
  alignas(cache_line_size) byte buffer_[buffer_size];
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
