// Input tensors that are reused between runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "tensor.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf::detail {

/// A range of addresses.
struct address_range {
  address_range() = default;
  address_range(const void* first, std::size_t byte_count) noexcept
      : data(first), size(byte_count) {}

  /// The range of the elements of `object`. A null or empty tensor may have no buffer.
  explicit address_range(const TF_Tensor* object) noexcept {
    if (object != nullptr && TF_TensorElementCount(object) != 0)
      *this = {TF_TensorData(object), TF_TensorByteSize(object)};
  }

  bool overlaps(address_range other) const noexcept {
    return tensorspan::detail::overlaps(data, size, other.data, other.size);
  }

  const void* data = nullptr;
  std::size_t size = 0;
};

/// Whether TensorFlow owns the buffer and nothing else refers to it.
inline bool is_unshared(TF_Tensor* object) noexcept {
  return TF_TensorMaybeMove(object) != nullptr;
}

/// Sets the shape of `object`, whose buffer must be large enough. TF_SetShape allocates for high
/// ranks, so it is called only if `shape` differs.
inline void reshape(TF_Tensor* object, const dims& shape) noexcept {
  const int rank = static_cast<int>(shape.size());
  bool is_same_shape = TF_NumDims(object) == rank;
  for (int axis = 0; is_same_shape && axis < rank; ++axis)
    is_same_shape = TF_Dim(object, axis) == shape[static_cast<std::size_t>(axis)];
  if (!is_same_shape) TF_SetShape(object, shape.data(), rank);
}

/// Supplies one input with tensors that are safe to overwrite.
///
/// A fed tensor's buffer may remain shared, with a variable assigned from it or with an output.
/// Overwriting it would change the model's state, so the pool rotates through `capacity` tensors.
class staging_pool {
 public:
  /// Sets `acquired` to a tensor of this shape that nothing else refers to.
  status acquire(TF_Tensor*& acquired, dtype type, const dims& shape, std::size_t count) noexcept {
    tensor* slot = nullptr;
    for (tensor& candidate : tensors_) {
      if (candidate && !is_unshared(candidate.get())) continue;
      slot = &candidate;
      break;
    }
    if (slot == nullptr) {
      slot = &tensors_[eviction_count_++ % capacity];
    } else if (*slot && count <= TF_TensorByteSize(slot->get()) / size_of(type)) {
      reshape(acquired = slot->get(), shape);
      return {};
    }
    result<tensor> allocated =
        allocate_tensor(to_code(type), shape, max_value<std::size_t>(count, 1), size_of(type));
    if (!allocated) return allocated.error();
    *slot = *std::move(allocated);
    acquired = slot->get();
    return {};
  }

 private:
  static constexpr std::size_t capacity = 4;

  tensor tensors_[capacity];
  std::size_t eviction_count_ = 0;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::tf::detail
