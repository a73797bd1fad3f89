// Memory for the converted copy that a batch or a caster owns.
#pragma once

#include "../../python/source.hpp"
// Python.h comes first.
#include <cstddef>
#include <span>

#include "../growable_array.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

template <class T>
class scratch_buffer {
 public:
  /// As source::borrow_or_copy, into this buffer. Call it at most once.
  result<std::span<const T>> borrow_or_copy(const source& tensor, cast policy) noexcept {
    resizable_range scratch{values_, {}};
    const auto values = tensor.borrow_or_copy(scratch, policy);
    TENSORSPAN_TRY(scratch.allocation);
    return values;
  }

 private:
  /// The container interface that borrow_or_copy uses, with a status instead of an exception.
  struct resizable_range {
    void resize(std::size_t size) noexcept { allocation = values.grow(size); }
    T* begin() const noexcept { return values.begin(); }
    T* end() const noexcept { return values.end(); }

    growable_array<T>& values;
    status allocation;
  };

  growable_array<T> values_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
