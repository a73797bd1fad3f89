// The library as built with one set of flags, behind an interface of plain types. The tests and the
// reference keep the default flags, so that -ffast-math does not affect them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace library {

/// A scale or an offset, which is not set if it has no values.
struct operand {
  std::span<const float> values = {};
  int axis = -1;
};

struct copy_request {
  const void* source;
  int source_type;
  std::span<const std::int64_t> shape;
  const std::int64_t* byte_strides = nullptr;
  bool is_byte_swapped = false;
  void* destination = nullptr;
  int destination_type = 0;
  bool saturate = false;
  std::size_t part_count = 1;     ///< The parts are copied sequentially.
  bool preserve_on_error = true;  ///< If false, there is no validation pass and no staging.
  bool is_nontemporal = false;    ///< Forces non-temporal stores.
  bool uses_copy_plan = false;    ///< Plans even a copy that is small enough for a direct path.
  std::span<const std::int64_t> destination_shape = {};  ///< If empty, the destination is a span.
  const std::int64_t* destination_strides = nullptr;
  bool rounds = false;
  operand scale = {};
  operand offset = {};
  std::span<const std::int64_t> indices = {};
  const double* pad = nullptr;
  bool require_finite = false;
};

struct copy_result {
  int error_code;
  char message[256];
};

copy_result copy_tensor(const copy_request& request);

/// Calls tensorspan::limit_cpu_level.
int limit_cpu_level(int level);

}  // namespace library
