// Calls into external code: a producer's callback, or Python's C API.
#pragma once

#include <ctime>
#include <exception>

#include "compiler.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

#if defined(__cpp_exceptions) && defined(__unix__)
/// Handles any unwinding out of a foreign call.
///
/// Before 3.13.8, an exiting Python ends each daemon thread with pthread_exit, which unwinds the
/// stack. A noexcept frame would abort the process, and a destructor would run without the GIL.
/// So the thread sleeps until the process ends, as later Pythons make it do.
[[noreturn]] TENSORSPAN_COLD inline void suspend_exiting_thread() noexcept {
  if (std::current_exception() != nullptr) std::terminate();  // a C++ exception, not a thread exit
  for (const std::timespec interval{3600, 0};;) nanosleep(&interval, nullptr);
}
#endif

/// Returns `function(arguments...)`. Use it for every call that can run Python code or take the
/// GIL. Before Python 3.12 that includes allocating an object, which can start a collection.
template <class Function, class... Arguments>
TENSORSPAN_FOREIGN_CALL inline auto call_foreign(Function function,
                                                 Arguments... arguments) noexcept {
#if defined(__cpp_exceptions) && defined(__unix__)
  try {
    return function(arguments...);
  } catch (...) {
    suspend_exiting_thread();
  }
#else
  return function(arguments...);
#endif
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
