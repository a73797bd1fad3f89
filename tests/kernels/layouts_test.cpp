// Each gather strategy, against the reference.
#include <catch2/catch_test_macros.hpp>
#include <cstring>
#include <numeric>
#include <vector>

#include "random_layouts.hpp"
#include "support/trials.hpp"

TEST_CASE("small random layouts match the reference") {
  for (unsigned seed = 0; seed < scale_trial_count(5000); ++seed) check_random_copy(seed, 1500);
}

TEST_CASE("random layouts of many tiles match the reference") {
  for (unsigned seed = 0; seed < scale_trial_count(400); ++seed) check_random_copy(seed, 50000);
}

TEST_CASE(
    "permutations of short axes, and of images with pixels of any size, match the reference") {
  for (unsigned seed = 0; seed < scale_trial_count(1500); ++seed) {
    random_generator generator(seed);
    const dtype source_type = generator.pick_option(
        {dtype::uint8, dtype::uint8, dtype::int16, dtype::float32, dtype::float64});
    const dtype destination_type = generator.pick_option(
        {source_type, source_type, dtype::uint8, dtype::float32, dtype::complex64});
    const bool is_image = generator.is_one_in(2);
    tensor_layout layout;
    layout.byte_count = size_of(source_type);
    for (std::int64_t axis = 0, rank = is_image ? 3 : generator.pick_integer(3, 7); axis < rank;
         ++axis) {
      const std::int64_t extent = is_image && axis > 0
                                      ? generator.pick_integer(1, generator.pick_option({24, 150}))
                                      : generator.pick_integer(2, layout.size < 1000 ? 7 : 2);
      const auto stride = static_cast<std::int64_t>(layout.byte_count);
      const bool is_reversed = generator.is_one_in(is_image && axis == 0 ? 10 : 3);
      // An image keeps its channels innermost.
      const auto index = generator.pick_integer(0, is_image && axis > 0 ? axis - 1 : axis);
      layout.shape.insert(layout.shape.begin() + index, extent);
      layout.strides.insert(layout.strides.begin() + index, is_reversed ? -stride : stride);
      if (is_reversed) layout.first_offset += (extent - 1) * stride;
      layout.size *= static_cast<std::size_t>(extent);
      layout.byte_count *= static_cast<std::size_t>(extent);
    }
    CAPTURE(seed);
    check_copy(generator, layout, source_type, destination_type, generator.is_one_in(4));
  }
}

TEST_CASE("overlapping sliding windows match the reference") {
  random_generator generator(4);
  for (const std::int64_t row_stride : {-8, 8}) {
    for (const std::int64_t column_stride : {-16, -8, 8, 16}) {
      constexpr std::int64_t row_count = 33;
      constexpr std::int64_t column_count = 4501;
      const std::int64_t spans[] = {(row_count - 1) * row_stride,
                                    (column_count - 1) * column_stride};
      const tensor_layout layout{
          .shape = {row_count, column_count},
          .strides = {row_stride, column_stride},
          .first_offset =
              -std::min<std::int64_t>(spans[0], 0) - std::min<std::int64_t>(spans[1], 0),
          .byte_count = static_cast<std::size_t>(std::abs(spans[0]) + std::abs(spans[1]) + 8),
          .size = row_count * column_count};
      check_copy(generator, layout, dtype::int64, dtype::float32, column_stride * row_stride > 0);
    }
  }
}

TEST_CASE("two to four channels convert between planar and interleaved order") {
  random_generator generator(3);
  for (const dtype type : {dtype::uint8, dtype::int16, dtype::int32, dtype::int64}) {
    const auto element_size = static_cast<std::int64_t>(size_of(type));
    for (std::int64_t channel_count = 2; channel_count <= 4; ++channel_count) {
      for (const std::int64_t pixel_count :
           {32 / element_size - 1, 32 / element_size, std::int64_t{33}, std::int64_t{95},
            17000 / channel_count / element_size}) {
        const auto size = static_cast<std::size_t>(channel_count * pixel_count);
        const std::size_t byte_count = size * size_of(type);
        const std::int64_t pixel_stride = channel_count * element_size;
        const std::int64_t plane_stride = pixel_count * element_size;
        const std::int64_t last_offset = pixel_stride - element_size;
        const std::vector planar_shape{channel_count, pixel_count};
        const tensor_layout layouts[] = {
            {planar_shape, {element_size, pixel_stride}, 0, byte_count, size},
            {planar_shape, {-element_size, pixel_stride}, last_offset, byte_count, size},
            {{pixel_count, channel_count}, {element_size, plane_stride}, 0, byte_count, size}};
        for (const tensor_layout& layout : layouts) {
          for (const dtype destination_type : {type, dtype::float32})
            check_copy(generator, layout, type, destination_type, generator.is_one_in(2));
        }
      }
    }
  }
}

TEST_CASE("a transpose is correct at any offset within a cache line") {
  constexpr std::int64_t extent = 320;
  const std::int64_t shape[] = {extent, extent};
  random_generator generator(1);
  for (const dtype type : {dtype::uint8, dtype::int16, dtype::int32, dtype::int64}) {
    const auto element_size = static_cast<std::int64_t>(size_of(type));
    const auto byte_count = static_cast<std::size_t>(extent * extent * element_size);
    const guarded_memory source(byte_count + 64);
    const guarded_memory destination_memory(byte_count + 64);
    generator.fill_bytes(source.front(), byte_count + 64);
    const std::int64_t strides[] = {element_size, extent * element_size};
    for (const int offset : {0, 3, 16, 56}) {
      CAPTURE(name_of(type), offset);
      REQUIRE(oracle::find_mismatch({.source = source.front() + offset,
                                     .source_type = static_cast<int>(type),
                                     .shape = shape,
                                     .byte_strides = strides,
                                     .destination = destination_memory.front() + 63 - offset,
                                     .destination_type = static_cast<int>(type)}) ==
              oracle::no_mismatch);
    }
  }
}

TEST_CASE("a fast path falls back in any row, and keeps earlier errors") {
  constexpr std::int64_t column_count = 150;
  const std::int64_t shape[] = {3, column_count};
  const std::int64_t strides[] = {(column_count + 7) * 8, 8};
  std::vector<std::int64_t> destination(3 * column_count);
  for (const std::size_t large_index : {0U, 100U, 160U, 300U, 463U}) {
    for (const std::size_t fraction_index : {1U, 140U, 152U, 200U, 462U}) {  // 152 is row padding
      std::vector<double> source(3 * (column_count + 7));
      std::iota(source.begin(), source.end(), -200);
      source[large_index] = 0x1p60;
      source[fraction_index] = 0.5;
      CAPTURE(large_index, fraction_index);
      REQUIRE(oracle::find_mismatch({.source = source.data(),
                                     .source_type = static_cast<int>(dtype::float64),
                                     .shape = shape,
                                     .byte_strides = strides,
                                     .destination = destination.data(),
                                     .destination_type = static_cast<int>(dtype::int64)}) ==
              oracle::no_mismatch);
    }
  }
}

TEST_CASE("a same-type copy is correct at any destination offset within a page") {
  for (const std::size_t size : {std::size_t{100'003}, (std::size_t{16} << 20) + 77}) {
    std::vector<std::uint8_t> memory(2 * size + 8192);
    for (std::size_t i = 0; i < size; ++i) memory[i] = static_cast<std::uint8_t>(i % 251);
    const std::int64_t shape[] = {static_cast<std::int64_t>(size)};
    for (const int page_offset : {0, 1, 16, 64, 65, 256, 257}) {
      cpu_levels::for_each_level(library::limit_cpu_level, [&](std::string_view level) {
        CAPTURE(level, size, page_offset);
        std::uint8_t* const destination = &memory[(size + 4096) / 4096 * 4096] + page_offset;
        std::memset(destination - 1, 0xff, size + 2);
        REQUIRE(library::copy_tensor({.source = memory.data(),
                                      .source_type = static_cast<int>(dtype::uint8),
                                      .shape = shape,
                                      .destination = destination,
                                      .destination_type = static_cast<int>(dtype::uint8)})
                    .error_code == 0);
        CHECK(std::memcmp(destination, memory.data(), size) == 0);
        CHECK((destination[-1] & destination[size]) == 0xff);
      });
    }
  }
}

TEST_CASE("a transposition whose one side is several short axes matches the reference") {
  for (unsigned seed = 0; seed < scale_trial_count(400); ++seed) {
    random_generator generator(seed);
    const dtype type =
        generator.pick_option({dtype::uint8, dtype::int16, dtype::float32, dtype::float64});
    // From the source's innermost axis outwards. The last three become the destination's innermost.
    const std::int64_t extents[] = {generator.pick_integer(3, 70), generator.pick_integer(1, 20),
                                    generator.pick_integer(2, 5), generator.pick_integer(2, 4),
                                    generator.pick_integer(1, 3)};
    tensor_layout layout{.shape = {0, 0, 0, 0, 0}, .strides = {0, 0, 0, 0, 0}};
    layout.byte_count = size_of(type);
    const std::size_t first = generator.is_one_in(2) ? 0 : 1;
    const std::size_t positions[] = {first, 1 - first, 2, 3, 4};
    for (std::size_t axis = 0; axis < 5; ++axis) {
      layout.shape[positions[axis]] = extents[axis];
      layout.strides[positions[axis]] = static_cast<std::int64_t>(layout.byte_count);
      layout.size *= static_cast<std::size_t>(extents[axis]);
      layout.byte_count *= static_cast<std::size_t>(extents[axis]);
    }
    CAPTURE(seed);
    check_copy(generator, layout, type, generator.pick_option({type, dtype::float32}),
               generator.is_one_in(4));
  }
}

TEST_CASE("a transposition into rows that share their cache sets matches the reference") {
  random_generator generator(6);
  for (const dtype type : {dtype::uint8, dtype::int16}) {
    const auto element_size = static_cast<std::int64_t>(size_of(type));
    for (const std::int64_t row_count : {32, 67}) {
      const auto size = static_cast<std::size_t>(row_count * 1024);
      const tensor_layout layout{.shape = {row_count, 1024},
                                 .strides = {element_size, row_count * element_size},
                                 .byte_count = size * size_of(type),
                                 .size = size};
      check_copy(generator, layout, type, type, false);
    }
  }
}
