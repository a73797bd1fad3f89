// Copies whose stores bypass the cache, against the reference.
#include <catch2/catch_test_macros.hpp>
#include <cstring>
#include <numeric>
#include <vector>

#include "random_layouts.hpp"
#include "support/trials.hpp"

TEST_CASE("random layouts match the reference with non-temporal stores") {
  for (unsigned seed = 0; seed < scale_trial_count(1200); ++seed)
    check_random_copy(seed, 6000, true);
  for (unsigned seed = 0; seed < scale_trial_count(200); ++seed)
    check_random_copy(seed, 50000, true);
}

TEST_CASE("a non-temporal copy that interleaves several source sections matches the reference") {
  random_generator generator(2);
  constexpr std::int64_t size = 72000;
  for (const std::int64_t column_count :
       {size, size / 3, std::int64_t{1125}, std::int64_t{75}, std::int64_t{3}}) {
    for (const std::int64_t step : {1, 2}) {
      const std::int64_t row_stride = (column_count * step + 1) * 8;
      const tensor_layout layout{
          .shape = {size / column_count, column_count},
          .strides = {row_stride, step * 8},
          .byte_count = static_cast<std::size_t>(size / column_count * row_stride - step * 8),
          .size = size};
      for (const dtype destination_type : {dtype::int64, dtype::uint8})
        check_copy(generator, layout, dtype::int64, destination_type, true);
    }
  }
}

TEST_CASE("a non-temporal broadcast of a row or a column matches the reference") {
  random_generator generator(3);
  for (const auto& [row_count, column_count] :
       {std::pair{260, 5}, {260, 250}, {256, 800}, {3, 7001}}) {
    for (const bool repeats_row : {false, true}) {
      const tensor_layout layout{
          .shape = {row_count, column_count},
          .strides = {repeats_row ? 0 : 8, repeats_row ? 8 : 0},
          .byte_count = static_cast<std::size_t>(8 * (repeats_row ? column_count : row_count)),
          .size = static_cast<std::size_t>(row_count * column_count)};
      for (const dtype destination_type : {dtype::int64, dtype::uint8})
        check_copy(generator, layout, dtype::int64, destination_type, true);
    }
  }
}

TEST_CASE("a single non-temporal pass reports one invalid value in any section") {
  constexpr std::int64_t size = 18000;
  const std::int64_t shape[] = {size};
  std::vector<std::int32_t> destination(size);
  for (const std::int64_t step : {1, 2}) {
    for (const std::int64_t index : {std::int64_t{0}, size / 2, size - 1000, size - 1}) {
      std::vector<std::int64_t> source(2 * size);
      source[static_cast<std::size_t>(index * step)] = std::int64_t{1} << 40;
      const std::int64_t strides[] = {step * 8};
      const library::copy_result result =
          library::copy_tensor({.source = source.data(),
                                .source_type = static_cast<int>(dtype::int64),
                                .shape = shape,
                                .byte_strides = strides,
                                .destination = destination.data(),
                                .destination_type = static_cast<int>(dtype::int32),
                                .preserve_on_error = false,
                                .is_nontemporal = true});
      CAPTURE(step, index);
      CHECK(result.error_code == static_cast<int>(tensorspan::errc::out_of_range));
    }
  }
}

TEST_CASE("a non-temporal copy in chunks shorter than a cache line matches the reference") {
  random_generator generator(5);
  constexpr std::int64_t row_count = 70;
  constexpr std::int64_t step = 40;  // large enough that each chunk has the minimum size
  for (std::int64_t column_count = 30; column_count < 150; ++column_count) {
    const std::int64_t row_stride = column_count * step + 8;
    const tensor_layout layout{
        .shape = {row_count, column_count},
        .strides = {row_stride, step},
        .byte_count = static_cast<std::size_t>(row_count * row_stride - step - 7),
        .size = static_cast<std::size_t>(row_count * column_count)};
    check_copy(generator, layout, dtype::uint8, dtype::uint8, true);
  }
}

TEST_CASE("a destination above the non-temporal threshold receives every value", "[large]") {
  constexpr std::int64_t row_count = 2051;
  constexpr std::int64_t column_count = 2063;
  constexpr auto size = static_cast<std::size_t>(row_count * column_count);
  std::vector<std::int32_t> source(2 * size);
  std::iota(source.begin(), source.end(), 0);
  const guarded_memory destination_memory(size * 4);
  std::byte* const destination = destination_memory.back(size * 4);

  const std::int64_t shape[] = {row_count, column_count};
  const std::int64_t layouts[][2] = {
      {column_count, 1}, {column_count + 5, 1}, {2 * column_count, 2}, {1, row_count}, {1, 2064}};
  cpu_levels::for_each_level(library::limit_cpu_level, [&](std::string_view level) {
    for (const auto& steps : layouts) {
      for (const dtype destination_type : {dtype::int32, dtype::float32}) {
        CAPTURE(level, steps[0], steps[1], name_of(destination_type));
        std::memset(destination, 0xff, size * 4);
        const std::int64_t strides[] = {steps[0] * 4, steps[1] * 4};
        REQUIRE(library::copy_tensor({.source = source.data(),
                                      .source_type = static_cast<int>(dtype::int32),
                                      .shape = shape,
                                      .byte_strides = strides,
                                      .destination = destination,
                                      .destination_type = static_cast<int>(destination_type)})
                    .error_code == 0);
        std::size_t mismatch_count = 0;
        for (std::int64_t i = 0; i < row_count * column_count; ++i) {
          const auto value =
              static_cast<std::int32_t>(i / column_count * steps[0] + i % column_count * steps[1]);
          const std::int32_t bits = destination_type == dtype::int32
                                        ? value
                                        : std::bit_cast<std::int32_t>(static_cast<float>(value));
          mismatch_count += std::memcmp(destination + i * 4, &bits, 4) != 0 ? 1 : 0;
        }
        REQUIRE(mismatch_count == 0);
      }
    }
  });
}
