// py::ragged_batch, which py::acquire_ragged returns. Include python.hpp, which states the general
// contracts.
#pragma once

#include "source.hpp"
// Python.h comes first.
#include <cstddef>
#include <span>

#include "../detail/growable_array.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py {

/// Rows of T of any lengths, as values plus offsets. Each of the two is borrowed if one chunk of
/// Arrow lists holds it in this form, and is otherwise a copy. Move-only. Construction and
/// destruction need the GIL; the const members do not.
template <class T>
class ragged_batch {
 public:
  /// No rows.
  ragged_batch() noexcept = default;

  /// Accepts a source of rank 2, or an empty list. A missing row is an error.
  static result<ragged_batch> make(source&& tensor, cast policy = cast::checked) noexcept;

  std::size_t rows() const noexcept { return offsets_.size() - 1; }

  // Valid while this batch lives. Row i is values [offsets[i], offsets[i + 1]), and the first
  // offset is 0. `row` is not checked.
  std::span<const T> values() const& noexcept { return values_; }
  std::span<const index_type> offsets() const& noexcept { return offsets_; }
  std::span<const T> operator[](std::size_t row) const& noexcept {
    return {values_.data() + offsets_[row], values_.data() + offsets_[row + 1]};
  }

  // A view of a temporary batch would dangle.
  void values() && = delete;
  void offsets() && = delete;
  void operator[](std::size_t) && = delete;

 private:
  static constexpr index_type zero_offset = 0;

  status find_offsets() noexcept;
  status find_values(cast policy) noexcept;

  source tensor_;
  detail::growable_array<T> copied_values_;
  detail::growable_array<index_type> copied_offsets_;
  std::span<const T> values_;
  std::span<const index_type> offsets_{&zero_offset, 1};
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py

#include "../detail/python/ragged_batch.hpp"
