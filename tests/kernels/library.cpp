#include "library.hpp"

#include <cstdio>
#include <tensorspan/tensorspan.hpp>

namespace ts = tensorspan;

namespace {

ts::copy_options make_options(const library::copy_request& request) {
  ts::copy_options options{.policy = request.saturate ? ts::cast::saturate : ts::cast::checked,
                           .preserve_on_error = request.preserve_on_error,
                           .require_finite = request.require_finite};
  if (request.rounds) options.policy = ts::cast::round;
  if (!request.scale.values.empty()) options.scale = {request.scale.values, request.scale.axis};
  if (!request.offset.values.empty()) options.offset = {request.offset.values, request.offset.axis};
  if (!request.indices.empty()) options.indices = request.indices;
  if (request.pad != nullptr) options.pad = *request.pad;
  return options;
}

/// Out of line, so that the plan does not count towards the stack of the other copies.
TENSORSPAN_NOINLINE ts::status plan_and_run(const ts::any_view& view, const ts::destination& out,
                                            const ts::copy_options& options, ts::part task) {
  const auto plan = ts::copy_plan::make(view, out, options);
  return plan ? plan->run(view.data(), out.data(), task) : plan.error();
}

ts::status run_request(const library::copy_request& request) {
  constexpr auto swapped_order =
      std::endian::native == std::endian::little ? std::endian::big : std::endian::little;
  const auto view = ts::any_view::make(
      {.data = request.source,
       .type = static_cast<ts::dtype>(request.source_type),
       .shape = request.shape,
       .strides = request.byte_strides,
       .byte_order = request.is_byte_swapped ? swapped_order : std::endian::native});
  if (!view) return view.error();
  const auto type = static_cast<ts::dtype>(request.destination_type);
  const auto flat = ts::destination::of(request.destination, view->size(), type);
  if (!flat) return flat.error();
  const auto shaped = ts::any_view::make({.data = request.destination,
                                          .type = type,
                                          .shape = request.destination_shape,
                                          .strides = request.destination_strides,
                                          .writable = true});
  const ts::destination out = request.destination_shape.empty() ? *flat : shaped.value();
  const ts::copy_options options = make_options(request);
  for (std::size_t index = 0; index < request.part_count; ++index) {
    const ts::part task{index, request.part_count};
    TENSORSPAN_TRY(request.uses_copy_plan ? plan_and_run(*view, out, options, task)
                                          : view->copy_into(out, options, task));
  }
  return {};
}

}  // namespace

library::copy_result library::copy_tensor(const copy_request& request) {
  const ts::detail::cpu_info cpu = ts::detail::get_cpu_info();
  if (request.is_nontemporal) ts::detail::cached_last_level_size.store(0);
  const ts::status status = run_request(request);
  ts::detail::cached_last_level_size.store(cpu.last_level_size);
  copy_result result{static_cast<int>(status.code()), {}};
  std::snprintf(result.message, sizeof result.message, "%s", status.message());
  return result;
}

int library::limit_cpu_level(int level) {
  return static_cast<int>(ts::limit_cpu_level(static_cast<ts::cpu_level>(level)));
}
