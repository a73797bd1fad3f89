// An allocator whose memory every framework can import without a copy.
#pragma once

#include <cstddef>
#include <new>

#include "detail/linkage.hpp"

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

/// The alignment that TensorFlow requires of DLPack memory, and that JAX needs to avoid a copy.
inline constexpr std::size_t tensor_alignment = 64;

/// For `std::vector<T, aligned_allocator<T>>`. It needs no GIL, and throws std::bad_alloc.
template <class T>
struct aligned_allocator {
  using value_type = T;

  aligned_allocator() noexcept = default;
  template <class U>
  TENSORSPAN_ISA_INLINE aligned_allocator(const aligned_allocator<U>& /*other*/) noexcept {}

  TENSORSPAN_ISA_INLINE T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{tensor_alignment}));
  }
  TENSORSPAN_ISA_INLINE void deallocate(T* data, std::size_t /*count*/) noexcept {
    ::operator delete(data, std::align_val_t{tensor_alignment});
  }
  friend TENSORSPAN_ISA_INLINE bool operator==(aligned_allocator, aligned_allocator) noexcept {
    return true;
  }
};

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI
