// Converts between pending Python exceptions and statuses.
#pragma once

#include "object.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// The status for the pending exception.
TENSORSPAN_COLD inline status make_python_error() noexcept {
  return status::failure(errc::python_error, "a Python exception is pending");
}

/// Fails if an exception is pending.
TENSORSPAN_NOINLINE inline status check_python_error() noexcept {
  return has_error() ? make_python_error() : status();
}

/// Whether the failure only means that an export is not supported, so that another may be tried.
/// False for an interrupt, a MemoryError, an OSError, or an error in the data itself.
TENSORSPAN_COLD inline bool is_recoverable(const status& failure) noexcept {
  if (failure.code() != errc::python_error) return failure.code() == errc::unsupported_type;
  return PyErr_ExceptionMatches(PyExc_Exception) != 0 &&
         PyErr_ExceptionMatches(PyExc_MemoryError) == 0 &&
         PyErr_ExceptionMatches(PyExc_OSError) == 0;
}

/// Clears the pending exception if there is one and it is recoverable. Fails if it is not.
TENSORSPAN_NOINLINE inline status clear_recoverable_error() noexcept {
  if (!has_error()) return {};
  return is_recoverable(make_python_error()) ? (clear_error(), status()) : make_python_error();
}

/// Saves and clears the pending exception, if any, so that other Python code can run.
class saved_exception {
 public:
  saved_exception() noexcept = default;
  saved_exception(saved_exception&& other) noexcept { std::swap(parts_, other.parts_); }
  saved_exception& operator=(saved_exception&& other) noexcept {
    return std::swap(parts_, other.parts_), *this;
  }
  ~saved_exception() {
    if (parts_.type != nullptr) discard();
  }

  void save() noexcept {
    if (has_error()) fetch();
  }

  void restore() noexcept {
    if (parts_.type != nullptr) set_pending();
  }

 private:
  /// Owned references. All are null if `type` is.
  struct exception_parts {
    PyObject* type;
    PyObject* value;
    PyObject* traceback;
  };

  TENSORSPAN_COLD void fetch() noexcept {
    saved_exception fetched;
    call_foreign(PyErr_Fetch, &fetched.parts_.type, &fetched.parts_.value,
                 &fetched.parts_.traceback);
    std::swap(parts_, fetched.parts_);
  }

  TENSORSPAN_COLD void set_pending() noexcept {
    const exception_parts parts = std::exchange(parts_, {});
    call_foreign(PyErr_Restore, parts.type, parts.value, parts.traceback);
  }

  TENSORSPAN_COLD void discard() noexcept {
    const ref type(parts_.type), value(parts_.value), traceback(parts_.traceback);
  }

  exception_parts parts_ = {};
};

/// Holds a failure, with its exception, while a fallback is tried.
class saved_failure {
 public:
  /// Keeps only the first failure. Always clears the pending exception.
  TENSORSPAN_COLD void save(const status& failure) noexcept {
    if (!failure_) return clear_error();
    exception_.save();
    failure_ = failure;
  }

  explicit operator bool() const noexcept { return !failure_; }

  TENSORSPAN_COLD status restore() noexcept { return exception_.restore(), failure_; }

 private:
  status failure_;
  saved_exception exception_;
};

/// An error whose message has str(subject) between `prefix` and `suffix`.
TENSORSPAN_COLD inline status make_error(errc code, const char* prefix, const ref& subject,
                                         const char* suffix) noexcept {
  const ref text = call_api(PyObject_Str, subject);
  const char* const utf8 = to_utf8(text);
  return utf8 == nullptr ? make_python_error()
                         : status::failure(code, "%s%.120s%s", prefix, utf8, suffix);
}

TENSORSPAN_COLD inline ref get_type_name(PyObject* object) noexcept {
  return get_attribute<"__name__">(get_type(object));
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
