// A lock-free atomic value.
#pragma once

#include "compiler.hpp"

// <atomic> alone would add 5% to the compile time of an extension.
#if !TENSORSPAN_GNU
#include <atomic>
#endif

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// An integer or a pointer, for a value that is computed once and cached. The initialisation guard
/// of a local static can block a real-time thread, and can deadlock against the GIL.
template <class T>
class atomic_cell {
 public:
  constexpr atomic_cell(T value = {}) noexcept : value_(value) {}

#if TENSORSPAN_GNU
  T load() const noexcept { return __atomic_load_n(&value_, __ATOMIC_ACQUIRE); }
  void store(T value) noexcept { __atomic_store_n(&value_, value, __ATOMIC_RELEASE); }

  /// Returns the new value.
  T add(T increment) noexcept { return __atomic_add_fetch(&value_, increment, __ATOMIC_ACQ_REL); }

 private:
  T value_;
#else
  T load() const noexcept { return value_.load(std::memory_order_acquire); }
  void store(T value) noexcept { value_.store(value, std::memory_order_release); }
  T add(T increment) noexcept { return value_ += increment; }

 private:
  std::atomic<T> value_;
#endif
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
