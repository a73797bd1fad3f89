// The planner's decisions, and copy_plan on other memory and on several threads.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <complex>
#include <numeric>
#include <string>
#include <tensorspan/tensorspan.hpp>
#include <thread>
#include <vector>

namespace ts = tensorspan;
using ts::copy_strategy;
using ts::dtype;
using ts::detail::tile_steps;

namespace {

/// Plans a copy into float32 for a CPU that this machine need not have. Strides count elements.
ts::detail::execution_plan make_plan(dtype type, const ts::dims& shape, const ts::dims& strides,
                                     const ts::detail::cpu_info& cpu) {
  std::vector<ts::index_type> byte_strides(strides.begin(), strides.end());
  for (ts::index_type& stride : byte_strides) stride *= static_cast<ts::index_type>(size_of(type));
  ts::detail::execution_plan plan;
  const std::ptrdiff_t count =
      make_region(plan.elements, {nullptr, type, false, shape, byte_strides.data()}, 4);
  plan.types = {type, dtype::float32, false,
                ts::detail::with_plane_kernels(std::span<float>{}).kernels()};
  plan_copy(plan, 4 * count, cpu);
  return plan;
}

/// AVX2, or NEON: the targets whose shuffles span 16 bytes.
constexpr ts::detail::cpu_info shuffling_cpu{TENSORSPAN_HAS_NEON ? ts::cpu_level::baseline
                                                                 : ts::cpu_level::avx2};

template <class T>
ts::any_view make_transposed(const std::vector<T>& values, int row_count, int column_count) {
  return ts::make_view(values.data(), {row_count, column_count}, {1, row_count}).value();
}

}  // namespace

#if TENSORSPAN_HAS_NEON || TENSORSPAN_MAX_LEVEL > 0
TEST_CASE("each kind of layout gets its strategy") {
  using enum copy_strategy;
  const auto get_strategy = [](const ts::dims& shape, const ts::dims& strides) {
    return make_plan(dtype::float32, shape, strides, shuffling_cpu).strategy;
  };
  CHECK(get_strategy({100, 100}, {100, 1}) == contiguous);
  CHECK(get_strategy({100, 100}, {130, 1}) == contiguous);
  CHECK(get_strategy({100, 100}, {0, 1}) == contiguous);
  CHECK(get_strategy({100, 100}, {1, 0}) == fill);
  CHECK(get_strategy({100, 7}, {130, 1}) == short_rows);
  CHECK(get_strategy({1000}, {2}) == shuffle);
  CHECK(get_strategy({1000}, {-1}) == shuffle);
  CHECK(get_strategy({1000}, {100}) == elements);
  CHECK(get_strategy({1000, 3}, {3, -1}) == shuffle_pixels);
  CHECK(get_strategy({40, 50, 3}, {50, 1, 2000}) == interleave);
  CHECK(get_strategy({3, 40, 50}, {1, 150, 3}) == deinterleave);
  CHECK(get_strategy({100, 100}, {1, 100}) == transpose);
  CHECK(get_strategy({100, 100}, {-1, 100}) == transpose);
  CHECK(get_strategy({20, 30, 40}, {1, 20, 600}) == transpose);
  CHECK(get_strategy({1000, 3, 3}, {9, 1, 3}) == groups);
  CHECK(get_strategy({100, 20, 3, 3}, {1, 100, 2000, 6000}) == transpose_groups);
  CHECK(get_strategy({6, 32, 5, 32}, {1, 6, 6144, 192}) == transpose);
}

TEST_CASE("the channels of a transposed image move as one element") {
  for (const ts::index_type count : {2, 3, 4}) {
    const auto plan =
        make_plan(dtype::uint8, {200, 100, count}, {count, 200 * count, 1}, shuffling_cpu);
    CHECK(plan.strategy == copy_strategy::transpose);
    CHECK(plan.conversion.get_element_size() == count);
    CHECK(plan.rows().extent == 200);
    CHECK(plan.columns().extent == 100);
  }
}

TEST_CASE("the copy in docs/architecture.md has the documented plan") {
  const auto plan = make_plan(dtype::uint8, {3, 480, 640}, {1, 1920, 3}, shuffling_cpu);
  CHECK(plan.elements.rank == 2);
  CHECK(plan.columns().extent == 307'200);
  CHECK(plan.rows().destination_stride == 1'228'800);
  CHECK(plan.strategy == copy_strategy::deinterleave);
  CHECK(plan.steps == tile_steps::gather_then_convert);
  CHECK(plan.tile_size.rows == 3);
  CHECK(plan.tile_size.columns == 5392);
  CHECK(plan.store_nontemporal == nullptr);
}
#endif

#if TENSORSPAN_MAX_LEVEL == 2
TEST_CASE("the strategy depends on the CPU level") {
  const auto get_strategy = [](ts::cpu_level level) {
    return make_plan(dtype::uint8, {3, 2000}, {1, 3}, {level}).strategy;
  };
  CHECK(get_strategy(ts::cpu_level::baseline) == copy_strategy::elements);
  CHECK(get_strategy(ts::cpu_level::avx2) == copy_strategy::deinterleave);
  CHECK(get_strategy(ts::cpu_level::avx512) == copy_strategy::shuffle);
}
#endif

TEST_CASE("a transposition moves the narrower of its two types") {
  const auto get_steps = [](dtype type) { return make_plan(type, {100, 100}, {1, 100}, {}).steps; };
  CHECK(get_steps(dtype::uint8) == tile_steps::gather_then_convert);
  CHECK(get_steps(dtype::float32) == tile_steps::gather);
  CHECK(get_steps(dtype::float64) == tile_steps::convert_then_gather);
}

TEST_CASE("tiles and non-temporal stores follow the cache sizes") {
  const auto plan_transposed = [](const ts::detail::cpu_info& cpu) {
    return make_plan(dtype::float32, {1024, 1024}, {1, 1024}, cpu);
  };
  const auto get_tile_bytes = [&](std::ptrdiff_t l1_size) {
    const ts::detail::extents tile = plan_transposed({.l1_size = l1_size}).tile_size;
    return tile.rows * tile.columns * 4;
  };
  CHECK(get_tile_bytes(32 << 10) == 16 << 10);
  CHECK(get_tile_bytes(16 << 10) == 8 << 10);
  CHECK(plan_transposed({.last_level_size = 32 << 20}).store_nontemporal == nullptr);
  CHECK((plan_transposed({.last_level_size = 8 << 20}).store_nontemporal != nullptr) ==
        (TENSORSPAN_HAS_SSE2 == 1));
}

TEST_CASE("a gather stores through the cache if its source far exceeds its destination") {
  CHECK(make_plan(dtype::float64, {1500, 1500}, {1, 1500}, {}).store_nontemporal == nullptr);
  const auto is_nontemporal = [](ts::index_type step) {
    return make_plan(dtype::float32, {1 << 24}, {step}, {}).store_nontemporal != nullptr;
  };
  CHECK(is_nontemporal(2) == (TENSORSPAN_HAS_SSE2 == 1));
  CHECK(!is_nontemporal(3));
}

TEST_CASE("a copy_plan runs on other memory at any alignment") {
  static_assert(std::is_trivially_copyable_v<ts::copy_plan>);
  const ts::copy_plan plan = [] {
    std::vector<float> out(70 * 90);
    return ts::copy_plan::make(make_transposed(std::vector<std::int16_t>(70 * 90), 70, 90), out)
        .value();
  }();
  CHECK(plan.strategy() == copy_strategy::transpose);
  CHECK(!plan.is_nontemporal());
  CHECK(std::string(plan.describe().text) ==
        "int16 to float32: transpose, gather_then_convert, planes of 70 x 90, tiles of 70 x 90, "
        "cached stores, task count 1");

  for (const std::size_t offset : {0U, 1U, 9U}) {
    std::vector<std::int16_t> source(70 * 90 + offset);
    std::iota(source.begin(), source.end(), std::int16_t{0});
    std::vector<float> out(source.size()), expected(source.size());
    for (std::size_t i = 0; i < 70 * 90; ++i)
      expected[offset + i] = source[offset + i / 90 + i % 90 * 70];
    REQUIRE(plan.run(&source[offset], &out[offset]));
    CHECK(out == expected);
  }
}

TEST_CASE("the tasks of a copy_plan run on any threads and write every element") {
  constexpr int pixel_count = 300'001;
  std::vector<std::uint8_t> pixels(3 * pixel_count);
  std::iota(pixels.begin(), pixels.end(), std::uint8_t{0});
  std::vector<float> out(pixels.size(), -1), expected(pixels.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) expected[i % 3 * pixel_count + i / 3] = pixels[i];
  const ts::copy_plan plan =
      ts::copy_plan::make(make_transposed(pixels, 3, pixel_count), out).value();
  const std::size_t task_count = plan.task_count();
  REQUIRE(task_count == 8);

  std::vector<ts::status> outcomes(task_count);
  std::vector<std::thread> threads(task_count);
  for (std::size_t i = task_count; i-- > 0;)
    threads[i] =
        std::thread([&, i] { outcomes[i] = plan.run(pixels.data(), out.data(), {i, task_count}); });
  for (std::thread& thread : threads) thread.join();
  CHECK(
      std::ranges::all_of(outcomes, [](const ts::status& outcome) { return outcome.has_value(); }));
  CHECK(out == expected);
}

TEST_CASE("a copy_plan reports what copy_into does and preserves the destination") {
  for (const int extent : {8, 200}) {  // staged on the stack, or validated first
    std::vector<double> source(static_cast<std::size_t>(extent * extent), 1);
    std::vector<float> out(source.size(), 7);
    const ts::any_view view = make_transposed(source, extent, extent);
    const ts::copy_plan plan = ts::copy_plan::make(view, out).value();
    source[5] = 1e300;
    CHECK(std::string(plan.run(source.data(), out.data()).message()) ==
          "1e+300 at index (5, 0) is out of range for float32");
    CHECK(plan.run(source.data(), &source[1]).code() == ts::errc::overlap);
    CHECK(plan.run(nullptr, out.data()).code() == ts::errc::invalid_data);
    CHECK(plan.run(source.data(), out.data(), {2, 2}).code() == ts::errc::invalid_data);
    CHECK(std::ranges::count(out, 7.0F) == extent * extent);
    CHECK(ts::copy_plan::make(view, out, {ts::cast::saturate})->run(source.data(), out.data()));
    CHECK(ts::copy_plan::make(view, std::span{out}.first(3)).error().code() ==
          ts::errc::size_mismatch);
  }

  std::complex<float> complex_values[2];
  float reals[2];
  CHECK(ts::copy_plan::make(std::span{complex_values}, reals).error().code() ==
        ts::errc::unsupported_type);
  CHECK(ts::copy_plan::make(ts::any_view(), std::span<float>{})->run(nullptr, nullptr));
}
