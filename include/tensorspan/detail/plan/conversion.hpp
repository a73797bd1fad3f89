// Chooses the kernels that take one dtype to another.
#pragma once

#include "../kernels/decode.hpp"
#include "plan.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// `destination_stride` is the distance in bytes from one element to the next.
TENSORSPAN_NOINLINE inline void plan_conversion(conversion_plan& plan, const element_types& types,
                                                ptrdiff_t destination_stride,
                                                cpu_level level) noexcept {
  const dtype from = component_of(types.source), to = component_of(types.destination);
  plan.level = level;
  plan.component_count = from == types.source ? 1 : 2;
  plan.source_size = static_cast<ptrdiff_t>(size_of(from));
  plan.destination_size = static_cast<ptrdiff_t>(size_of(to));
  plan.destination_stride = destination_stride;
  const bool adds_imaginary = from == types.source && to != types.destination;
  const bool is_fused = adds_imaginary && destination_stride == 2 * plan.destination_size;
  plan.adds_imaginary = adds_imaginary && !is_fused;
  plan.has_transform = types.transform != nullptr;
  plan.is_scattered =
      !is_fused && destination_stride != plan.component_count * plan.destination_size;

  plan.stage_count = 0;
  const auto add_stage = [&plan](row_kernel kernel, dtype job_type) {
    plan.stages[plan.stage_count] = {kernel, job_type};
    plan.stage_count += kernel != nullptr ? 1 : 0;
  };
  if (types.is_swapped) add_stage(find_byte_swapper(size_of(from), level), from);
  const bool rounds = types.rounds && is_float(from) && types.kernels.find_rounder != nullptr;
  // A rounder takes no 16-bit float, and neither does any converter into int64.
  decoder decode =
      find_decoder(from, rounds && size_of(from) == 2 ? dtype::int64 : types.destination, level);
  if (rounds && from == dtype::long_double) decode.kernel = types.kernels.find_rounder(from, level);
  add_stage(decode.kernel, decode.job_type);
  if (rounds && from != dtype::long_double)
    add_stage(types.kernels.find_rounder(decode.result_type, level), dtype::none);
  add_stage(types.kernels.find_converter(decode.result_type, level,
                                         is_fused ? converter_mode::complex : types.mode),
            dtype::none);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
