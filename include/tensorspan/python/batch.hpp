// py::batch, which py::acquire_batch returns. Include python.hpp, which states the general
// contracts.
#pragma once

#include "source.hpp"
// Python.h comes first.
#include <cstddef>
#include <span>

#include "../detail/python/scratch_buffer.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py {

/// Rows of T in C order: the tensor's memory if it has that layout, or else a converted copy.
/// Move-only. Construction and destruction need the GIL; the const members do not.
template <class T>
class batch {
 public:
  /// No rows.
  batch() noexcept = default;

  /// Accepts a matrix, a vector as one row, or an empty list as no rows. It checks the shape before
  /// it allocates or reads any value.
  static result<batch> make(source&& tensor, extent_value width = any_extent,
                            cast policy = cast::checked) noexcept;

  std::size_t rows() const noexcept { return row_count_; }
  std::size_t width() const noexcept { return width_; }

  /// Fails unless the width is `expected`, or there are no rows.
  status expect_width(extent_value expected) const noexcept;

  // Valid while this batch lives, unless the tensor is resized. `row` is not checked.
  std::span<const T> operator[](std::size_t row) const& noexcept;
  std::span<const T> values() const& noexcept;
  tensor_view<const T, 2> view() const& noexcept;

  // A view of a temporary batch would dangle.
  void operator[](std::size_t) && = delete;
  void values() && = delete;
  void view() && = delete;

 private:
  source tensor_;
  detail::scratch_buffer<T> copy_;
  const T* data_ = nullptr;
  std::size_t row_count_ = 0;
  std::size_t width_ = 0;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py

#include "../detail/python/batch.hpp"
