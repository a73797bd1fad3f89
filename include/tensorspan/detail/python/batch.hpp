// The member functions of py::batch.
#pragma once

#include "../../python/batch.hpp"
// Python.h comes first.
#include <cstddef>
#include <span>
#include <utility>

namespace tensorspan::inline TENSORSPAN_ABI::py {

template <class T>
result<batch<T>> batch<T>::make(source&& tensor, extent_value width, cast policy) noexcept {
  const result<std::size_t> row_count = tensor.count_rows(width);
  if (!row_count) return row_count.error();
  batch output;
  output.tensor_ = std::move(tensor);
  const auto values = output.copy_.borrow_or_copy(output.tensor_, policy);
  if (!values) return values.error();
  const dims shape = output.tensor_.tensor().extents();
  output.data_ = values->data();
  output.row_count_ = shape[0] == 0 ? 0 : *row_count;
  output.width_ = static_cast<std::size_t>(width.value == any_extent ? shape.back() : width.value);
  return output;
}

template <class T>
status batch<T>::expect_width(extent_value expected) const noexcept {
  return detail::count_rows(tensor_.tensor().extents(), expected).error();
}

template <class T>
std::span<const T> batch<T>::operator[](std::size_t row) const& noexcept {
  return {data_ + row * width_, width_};
}

template <class T>
std::span<const T> batch<T>::values() const& noexcept {
  return {data_, row_count_ * width_};
}

template <class T>
tensor_view<const T, 2> batch<T>::view() const& noexcept {
  return *make_view<2>(data_, {row_count_, width_});
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py
