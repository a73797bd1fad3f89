// The functions of python.hpp that acquire a tensor, raise an exception or guard a call.
#pragma once

#include "../../python.hpp"
// Python.h comes first.
#include <cstring>
#include <utility>

#include "errors.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py {
namespace detail {

TENSORSPAN_COLD inline void set_exception(const status& failure, PyObject* exception) noexcept {
  if (failure.code() == errc::python_error && has_error()) return;
  // The message may have been truncated inside a UTF-8 sequence.
  const auto size = static_cast<Py_ssize_t>(std::strlen(failure.message()));
  const ref message(call_foreign(PyUnicode_DecodeUTF8, failure.message(), size, "replace"));
  if (exception == nullptr) exception = exception_for(failure.code());
  if (message) call_foreign(PyErr_SetObject, exception, message.get());
}

}  // namespace detail

inline PyObject* exception_for(errc code) noexcept {
  switch (code) {
    case errc::unsupported_type:
    case errc::dtype_mismatch: return PyExc_TypeError;
    case errc::out_of_range: return PyExc_OverflowError;
    case errc::out_of_memory: return PyExc_MemoryError;
    case errc::producer_error: return PyExc_RuntimeError;
    default: return PyExc_ValueError;
  }
}

inline PyObject* raise(const status& failure, PyObject* exception) noexcept {
  return detail::set_exception(failure, exception), nullptr;
}

inline result<source> acquire(PyObject* object, const copy_options& options) noexcept {
  result<source> acquired{std::in_place};
  if (const status opened = acquired->state_.open(object, options.scale.has_value()); !opened)
    acquired = opened;
  return acquired;
}

inline result<source> acquire(PyObject* object) noexcept { return acquire(object, {}); }

template <class T>
result<batch<T>> acquire_batch(PyObject* object, extent_value width, cast policy) noexcept {
  result<source> opened = acquire(object);
  if (!opened) return opened.error();
  return batch<T>::make(*std::move(opened), width, policy);
}

template <class T>
result<ragged_batch<T>> acquire_ragged(PyObject* object, cast policy) noexcept {
  result<source> opened = acquire(object);
  if (!opened) return opened.error();
  return ragged_batch<T>::make(*std::move(opened), policy);
}

inline int to_source(PyObject* object, void* address) noexcept {
  result<source> acquired = acquire(object);
  if (!acquired) return raise(acquired.error()), 0;
  *static_cast<source*>(address) = *std::move(acquired);
  return 1;
}

template <class T>
int to_batch(PyObject* object, void* address) noexcept {
  result<batch<T>> acquired = acquire_batch<T>(object);
  if (!acquired) return raise(acquired.error()), 0;
  *static_cast<batch<T>*>(address) = *std::move(acquired);
  return 1;
}

template <class Function, class... Arguments>
auto call_guarded(Function function, Arguments... arguments) noexcept
    -> decltype(function(arguments...)) {
  return detail::call_foreign(function, arguments...);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py
