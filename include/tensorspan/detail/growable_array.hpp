// A vector whose growth returns a status, for adapters that must build without exceptions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <type_traits>
#include <utility>

#include "../status.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Move-only. Unlike std::vector, it does not zero new elements. T may be incomplete here.
template <class T>
class growable_array {
 public:
  growable_array() noexcept = default;
  growable_array(growable_array&& other) noexcept { swap(other); }
  growable_array& operator=(growable_array&& other) noexcept { return swap(other), *this; }
  ~growable_array() {
    if (data_ != nullptr) deallocate();
  }

  T* data() const noexcept { return data_; }
  T* begin() const noexcept { return data_; }
  T* end() const noexcept { return data_ + size_; }
  std::size_t size() const noexcept { return size_; }
  T& operator[](std::size_t index) const noexcept { return data_[index]; }
  T& back() const noexcept { return data_[size_ - 1]; }

  /// Allocates capacity for `count` more elements.
  status reserve(std::size_t count) noexcept {
    return count > capacity_ - size_ ? reallocate(count) : status();
  }

  /// Appends `count` default-initialised elements. A failure changes nothing.
  status grow(std::size_t count) noexcept {
    TENSORSPAN_TRY(reserve(count));
    if constexpr (!std::is_trivially_default_constructible_v<T>) {
      for (std::size_t i = 0; i < count; ++i) ::new (end() + i) T;
    }
    size_ += count;
    return {};
  }

  status push_back(T&& value) noexcept {
    TENSORSPAN_TRY(grow(1));
    back() = std::move(value);
    return {};
  }

 private:
  void swap(growable_array& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  TENSORSPAN_NOINLINE void deallocate() noexcept {
    if constexpr (!std::is_trivially_destructible_v<T>) {
      for (T& element : *this) element.~T();
    }
    std::free(data_);
  }

  TENSORSPAN_NOINLINE status reallocate(std::size_t extra_count) noexcept {
    constexpr bool is_trivial = std::is_trivially_copyable_v<T>;
    constexpr std::size_t max_count = PTRDIFF_MAX / 2 / sizeof(T);
    const std::size_t capacity = size_ + max_value(extra_count, size_ / 2);
    void* const old_data = is_trivial ? data_ : nullptr;
    auto* const data = static_cast<T*>(extra_count > max_count || capacity > max_count
                                           ? nullptr
                                           : std::realloc(old_data, capacity * sizeof(T)));
    if (data == nullptr)
      return status::failure(errc::out_of_memory, "could not allocate %zu elements of %zu bytes",
                             extra_count, sizeof(T));
    if constexpr (!is_trivial) {
      for (std::size_t i = 0; i < size_; ++i) ::new (data + i) T(std::move(data_[i]));
      deallocate();
    }
    data_ = data;
    capacity_ = capacity;
    return {};
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
