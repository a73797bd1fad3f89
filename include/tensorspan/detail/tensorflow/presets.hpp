// Session configurations for small models, where waking a thread costs more than the arithmetic.
#pragma once

#include <string_view>

#include "types.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf {

/// Serialized ConfigProtos. Concatenating serialized protocol buffers merges their fields.
namespace preset {

/// As calling_thread, with TensorFlow's single-threaded executor, which rejects reference
/// variables, version 1 control flow and graphs on several devices.
inline constexpr std::string_view single_threaded =
    "\x10\x01"                                      // intra_op_parallelism_threads: 1
    "\x28\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"  // inter_op_parallelism_threads: -1
    "\x82\x01\x1a\x1a\x18"                          // experimental.executor_type:
    "SINGLE_THREADED_EXECUTOR";

/// Every op runs on the thread that calls the session.
inline constexpr std::string_view calling_thread =
    single_threaded.substr(0, single_threaded.find('\x82'));

}  // namespace preset

/// Replaces the configuration in `options`.
inline status configure(TF_SessionOptions* options, std::string_view config) noexcept {
  if (options == nullptr)
    return status::failure(errc::invalid_data, "the TF_SessionOptions is null");
  const detail::owned_status tf_status(TF_NewStatus());
  TF_SetConfig(options, config.data(), config.size(), tf_status.get());
  return detail::to_status(tf_status.get());
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::tf
