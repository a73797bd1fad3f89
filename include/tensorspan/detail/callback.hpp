// A borrowed function, so that a loop which takes one is compiled once for all its callers.
#pragma once

#include "../status.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Refers to a callable `status(Parameters...)`, which must outlive it. Use it as a parameter.
template <class... Parameters>
class callback {
 public:
  template <class Function>
  callback(const Function& function) noexcept
      : function_(&function), invoke_([](const void* erased, Parameters... arguments) noexcept {
          return (*static_cast<const Function*>(erased))(arguments...);
        }) {}

  status operator()(Parameters... arguments) const noexcept {
    return invoke_(function_, arguments...);
  }

 private:
  const void* function_;
  status (*invoke_)(const void*, Parameters...) noexcept;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
