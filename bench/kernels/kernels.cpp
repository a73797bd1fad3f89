// Benchmarks the C++ views without Python: each kind of kernel against memcpy, and a copy on two
// threads.
#include <benchmark/benchmark.h>

#include <cstring>
#include <string>
#include <tensorspan/tensorspan.hpp>
#include <thread>
#include <vector>

namespace ts = tensorspan;
using ts::dtype;
using extents = std::vector<ts::index_type>;

namespace {

/// Strides are in elements. The source has approximately n * n elements.
struct layout {
  extents shape;
  extents strides;
  ts::index_type offset = 0;
};

struct benchmark_case {
  const char* name;
  dtype type;
  layout (*make)(ts::index_type n);
};

layout make_contiguous(ts::index_type n) { return {{n * n}, {1}}; }
layout make_transposed(ts::index_type n) { return {{n, n}, {1, n}}; }

constexpr benchmark_case cases[] = {
    {"float32", dtype::float32, make_contiguous},
    {"float64", dtype::float64, make_contiguous},
    {"float16", dtype::float16, make_contiguous},
    {"uint8", dtype::uint8, make_contiguous},
    {"stepped", dtype::float32, [](ts::index_type n) { return layout{{n * n}, {2}}; }},
    {"reversed", dtype::float32, [](ts::index_type n) { return layout{{n * n}, {-1}, n * n - 1}; }},
    {"hwc_to_chw", dtype::uint8, [](ts::index_type n) { return layout{{3, n * n / 3}, {1, 3}}; }},
    {"chw_to_hwc", dtype::float32,
     [](ts::index_type n) { return layout{{n * n / 3, 3}, {1, n * n / 3}}; }},
    {"nchw_to_nhwc", dtype::float32,
     [](ts::index_type n) { return layout{{n * n / 33, 33}, {1, n * n / 33}}; }},
    {"transposed_uint8", dtype::uint8, make_transposed},
    {"transposed_float32", dtype::float32, make_transposed},
    {"transposed_float64", dtype::float64, make_transposed},
};

void benchmark_copy(benchmark::State& state, const benchmark_case& selected_case,
                    bool on_two_threads) {
  const ts::index_type n = state.range(0);
  const layout source_layout = selected_case.make(n);
  const std::size_t element_size = size_of(selected_case.type);
  const std::vector<std::byte> memory(static_cast<std::size_t>(2 * n * n) * element_size,
                                      std::byte{1});
  const auto view =
      ts::any_view::make(
          {.data = &memory[static_cast<std::size_t>(source_layout.offset) * element_size],
           .type = selected_case.type,
           .shape = source_layout.shape,
           .strides = source_layout.strides.data(),
           .stride_unit = element_size})
          .value();
  std::vector<float> out(view.size());
  const auto copy_part = [&](ts::part part) {
    if (!view.copy_into(out, ts::cast::checked, part)) std::abort();
  };
  for ([[maybe_unused]] auto iteration : state) {
    if (on_two_threads) {
      const std::jthread worker(copy_part, ts::part{1, 2});
      copy_part({0, 2});
    } else {
      copy_part({});
    }
    benchmark::ClobberMemory();
  }
}

void benchmark_memcpy(benchmark::State& state) {
  const std::vector<float> source(static_cast<std::size_t>(state.range(0) * state.range(0)), 1);
  std::vector<float> destination(source.size());
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(
        std::memcpy(destination.data(), source.data(), source.size() * sizeof(float)));
    benchmark::ClobberMemory();
  }
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::RegisterBenchmark("memcpy", benchmark_memcpy)
      ->Arg(45)
      ->Arg(549)
      ->Arg(4001)
      ->UseRealTime();
  for (const benchmark_case& entry : cases) {
    benchmark::RegisterBenchmark(entry.name, benchmark_copy, entry, false)
        ->Arg(45)
        ->Arg(549)
        ->Arg(4001)
        ->UseRealTime();
    benchmark::RegisterBenchmark(std::string(entry.name) + "/two_threads", benchmark_copy, entry,
                                 true)
        ->Arg(4001)
        ->UseRealTime();
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
