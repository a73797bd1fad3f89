// Outcomes: status and result<T>. Neither allocates or throws.
#pragma once

#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "detail/linkage.hpp"
#include "detail/optional_value.hpp"

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

enum class errc : std::uint8_t {
  ok,
  unsupported_type,  ///< Not a numeric tensor: text, dates, records, complex into real.
  dtype_mismatch,    ///< A typed view of another type or byte order was requested.
  size_mismatch,     ///< The element count differs from the destination's.
  shape_mismatch,    ///< The wrong rank or extents, or ragged rows.
  layout_mismatch,   ///< The memory cannot be viewed or written as requested.
  read_only,         ///< A mutable view of read-only memory was requested.
  device,            ///< The memory is not host memory.
  overlap,           ///< Source and destination share memory.
  missing_value,     ///< A mask, a null or None.
  inexact,           ///< A fraction or NaN, into an integer type or bool.
  out_of_range,      ///< A value beyond the destination type's range.
  limit_exceeded,    ///< A documented limit, such as max_rank, is exceeded.
  invalid_data,      ///< The input contradicts itself or its format.
  out_of_memory,     ///< An adapter could not allocate.
  producer_error,    ///< The tensor's framework failed, with this message.
  python_error,      ///< A Python exception is pending.
  not_finite,        ///< NaN or infinity, under require_finite.
};

/// Success, or an error code with a message. Trivially copyable. Success writes two bytes. The
/// message is stored inside the object, so it needs no allocation.
class [[nodiscard]] status {
 public:
  TENSORSPAN_ISA_INLINE status() noexcept { message_[0] = '\0'; }

  /// Returns an error with a printf-style message, truncated to 254 bytes.
  template <class = detail::isa_tag>
  TENSORSPAN_COLD TENSORSPAN_PRINTF(2) static status
      failure(errc code, const char* format, ...) noexcept {
    status error;
    error.code_ = code;
    std::va_list arguments;
    va_start(arguments, format);
    const int length = std::vsnprintf(error.message_, capacity, format, arguments);
    va_end(arguments);
    if (length >= capacity) std::memcpy(error.message_ + capacity - 4, "...", 4);
    return error;
  }

  TENSORSPAN_ISA_INLINE bool has_value() const noexcept { return code_ == errc::ok; }
  TENSORSPAN_ISA_INLINE explicit operator bool() const noexcept { return code_ == errc::ok; }
  TENSORSPAN_ISA_INLINE const status& error() const noexcept { return *this; }
  TENSORSPAN_ISA_INLINE errc code() const noexcept { return code_; }

  /// The cause of the error, or an empty string on success. Valid as long as this object.
  TENSORSPAN_ISA_INLINE const char* message() const noexcept { return message_; }

 private:
  static constexpr int capacity = 255;

  errc code_ = errc::ok;
  char message_[capacity];
};

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Copies `failure` out of line, so that functions which only propagate it stay small.
TENSORSPAN_COLD inline status propagate_error(const status& failure) noexcept { return failure; }

TENSORSPAN_COLD inline status ensure_failure(const status& error) noexcept {
  if (!error) return error;
  return status::failure(errc::invalid_data,
                         "a result was constructed from a successful status, so it has no value");
}

[[noreturn]] TENSORSPAN_COLD inline void abort_with_error(const status& error) noexcept {
  std::fprintf(stderr, "tensorspan: %s\n", error.message());
  std::abort();
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

/// A value, or the status that explains its absence. Trivially copyable if T is.
template <class T>
class [[nodiscard]] result {
 public:
  using value_type = T;
  using error_type = status;

  TENSORSPAN_ISA_INLINE result(const T& value) : storage_(std::in_place, value) {}
  TENSORSPAN_ISA_INLINE result(T&& value) noexcept
      : storage_(std::in_place, static_cast<T&&>(value)) {}

  /// Value-initialises the value, so that the caller can fill it in place.
  TENSORSPAN_ISA_INLINE explicit result(std::in_place_t tag) : storage_(tag) {}

  /// A successful `error` provides no value, so it becomes errc::invalid_data.
  template <class = detail::isa_tag>
  TENSORSPAN_COLD result(const status& error) noexcept : error_(detail::ensure_failure(error)) {}

  TENSORSPAN_ISA_INLINE result(const result&) = default;
  TENSORSPAN_ISA_INLINE result(result&&) = default;
  TENSORSPAN_ISA_INLINE result& operator=(const result&) = default;
  TENSORSPAN_ISA_INLINE result& operator=(result&&) = default;
  TENSORSPAN_ISA_INLINE ~result() = default;

  TENSORSPAN_ISA_INLINE bool has_value() const noexcept { return storage_.has_value; }
  TENSORSPAN_ISA_INLINE explicit operator bool() const noexcept { return storage_.has_value; }

  /// The failure, or a successful status if there is a value.
  TENSORSPAN_ISA_INLINE const status& error() const noexcept { return error_; }

  // Unchecked access.
  TENSORSPAN_ISA_INLINE T& operator*() & noexcept { return storage_.value; }
  TENSORSPAN_ISA_INLINE const T& operator*() const& noexcept { return storage_.value; }
  TENSORSPAN_ISA_INLINE T&& operator*() && noexcept { return static_cast<T&&>(storage_.value); }
  TENSORSPAN_ISA_INLINE T* operator->() & noexcept { return &storage_.value; }
  TENSORSPAN_ISA_INLINE const T* operator->() const& noexcept { return &storage_.value; }
  TENSORSPAN_ISA_INLINE T* operator->() && noexcept {
    // operator-> yields an lvalue, which would bypass T's deleted rvalue overloads.
    static_assert(
        !requires(T& owner) { owner.view(); },
        "tensorspan: name this result first, since its views would outlive it");
    return &storage_.value;
  }

  // Checked access: without a value, prints the error and aborts. To throw, see throwing.hpp.
  TENSORSPAN_ISA_INLINE T& value() & noexcept { return require_value(), storage_.value; }
  TENSORSPAN_ISA_INLINE const T& value() const& noexcept { return require_value(), storage_.value; }
  TENSORSPAN_ISA_INLINE T value() && noexcept {
    return require_value(), static_cast<T&&>(storage_.value);
  }

  TENSORSPAN_ISA_INLINE T value_or(T fallback) const& {
    if (storage_.has_value) return storage_.value;
    return fallback;
  }

 private:
  TENSORSPAN_ISA_INLINE void require_value() const noexcept {
    if (!storage_.has_value) detail::abort_with_error(error_);
  }

  data_detail::optional_value<T> storage_;
  status error_;
};

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI
