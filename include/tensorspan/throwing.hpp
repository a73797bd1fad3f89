// Opt-in exceptions: check(outcome) returns the value, or throws.
#pragma once

#include <exception>
#include <utility>

#include "status.hpp"

namespace tensorspan::inline TENSORSPAN_ABI {

/// An exception that holds a failed status. It does not allocate.
class error : public std::exception {
 public:
  explicit error(const tensorspan::status& failure) noexcept : failure_(failure) {}

  const char* what() const noexcept override { return failure_.message(); }
  errc code() const noexcept { return failure_.code(); }
  const tensorspan::status& status() const noexcept { return failure_; }

 private:
  tensorspan::status failure_;
};

namespace detail {

/// Unwraps a status or result. `Throw` is called with any failure, and must not return.
template <void (&Throw)(const status&)>
struct checker {
  void operator()(const status& outcome) const {
    if (!outcome) Throw(outcome);
  }

  /// The value of a named result, by reference.
  template <class T>
  const T& operator()(const result<T>& outcome) const {
    return (*this)(outcome.error()), *outcome;
  }
  template <class T>
  T& operator()(result<T>& outcome) const {
    return (*this)(outcome.error()), *outcome;
  }

  /// The value of a temporary result, moved out.
  template <class T>
  T operator()(result<T>&& outcome) const {
    return (*this)(outcome.error()), *std::move(outcome);
  }
};

[[noreturn]] inline void throw_error(const status& failure) { throw error(failure); }

}  // namespace detail

/// check(status) returns nothing and check(result<T>) the value. A failure is thrown as `error`.
inline constexpr detail::checker<detail::throw_error> check;

}  // namespace tensorspan::inline TENSORSPAN_ABI
