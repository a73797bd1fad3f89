// Checks the stack usage of a copy against the limit in docs/api.md.
#include <ucontext.h>

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <tensorspan/dtype.hpp>
#include <vector>

#include "kernels/library.hpp"
#include "support/cpu_levels.hpp"
#include "support/guarded_memory.hpp"

using tensorspan::dtype;

namespace {

constexpr std::ptrdiff_t stack_limit = 40 * 1024;
constexpr std::ptrdiff_t option_stack_limit = 48 * 1024;
constexpr std::int64_t extent = 200;

/// Runs the copy on a stack filled with a known byte, and returns the high-water mark in bytes. The
/// stack's top is `page_offset` bytes above a page boundary.
std::ptrdiff_t measure_stack_usage(const library::copy_request& request, std::size_t page_offset) {
  static library::copy_request current_request;
  static int error_code;
  current_request = request;
  // The first call resolves lazy symbols, which uses stack.
  REQUIRE(library::copy_tensor(request).error_code == 0);

  constexpr std::byte fill_byte{0x5a};
  const std::size_t stack_size = 128 * 1024 + page_offset;
  const guarded_memory memory(stack_size);
  const std::span stack(memory.front(), stack_size);
  std::ranges::fill(stack, fill_byte);
  ucontext_t caller;
  ucontext_t callee;
  getcontext(&callee);
  callee.uc_stack = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  callee.uc_link = &caller;
  makecontext(&callee, [] { error_code = library::copy_tensor(current_request).error_code; }, 0);
  swapcontext(&caller, &callee);
  REQUIRE(error_code == 0);
  return stack.end() -
         std::ranges::find_if(stack, [](std::byte byte) { return byte != fill_byte; });
}

/// The maximum over copies that use every stage and buffer, at each CPU level and stack alignment.
std::ptrdiff_t measure_max_stack_usage(const library::copy_request& options = {}) {
  const std::vector<double> source(2 * extent * extent);
  std::vector<float> destination(extent * extent);
  const std::int64_t layouts[][2] = {{8, extent * 8}, {extent * 16, 16}};
  std::ptrdiff_t max_usage = 0;
  cpu_levels::for_each_level(library::limit_cpu_level, [&](std::string_view) {
    for (const auto& strides : layouts) {
      for (const bool is_nontemporal : {false, true}) {
        // A small destination is staged on the stack, and a large one is validated there.
        for (const std::int64_t row_count : {std::int64_t{10}, extent}) {
          if (is_nontemporal && row_count < extent) continue;  // 8 KiB fits every last-level cache
          const std::int64_t shape[] = {row_count, extent};
          library::copy_request request = options;
          request.source = source.data(), request.source_type = static_cast<int>(dtype::float64);
          request.shape = shape, request.byte_strides = strides, request.is_byte_swapped = true;
          request.destination = destination.data();
          request.destination_type = static_cast<int>(dtype::float32);
          request.is_nontemporal = is_nontemporal;
          if (!options.indices.empty())
            request.indices = options.indices.first(static_cast<std::size_t>(row_count));
          for (std::size_t page_offset = 0; page_offset < 4096; page_offset += 512)
            max_usage = std::max(max_usage, measure_stack_usage(request, page_offset));
        }
      }
    }
  });
  return max_usage;
}

}  // namespace

TEST_CASE("a copy stays within the stack limit at any stack alignment") {
  CHECK(measure_max_stack_usage() <= stack_limit);
}

TEST_CASE("a copy with options stays within its stack limit") {
  const float scale[] = {2};
  const std::vector<std::int64_t> indices(extent);
  library::copy_request options{};
  options.scale = {scale}, options.require_finite = true;
  CHECK(measure_max_stack_usage(options) <= option_stack_limit);
  options.indices = indices;
  CHECK(measure_max_stack_usage(options) <= option_stack_limit);
}
