// Random shapes, strides and alignments, with a guard page at each end of both buffers.
#pragma once

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cstring>
#include <random>
#include <vector>

#include "oracle.hpp"
#include "support/guarded_memory.hpp"

using tensorspan::dtype;

struct tensor_layout {
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::int64_t first_offset = 0;  // the first element's offset from the lowest byte
  std::size_t byte_count = 0;     // from the lowest byte to the highest
  std::size_t size = 1;
};

class random_generator {
 public:
  explicit random_generator(unsigned seed) : random_(seed) {}

  std::int64_t pick_integer(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
  }

  bool is_one_in(std::int64_t denominator) { return pick_integer(1, denominator) == 1; }

  template <class T>
  T pick_option(std::initializer_list<T> options) {
    return options.begin()[pick_integer(0, std::ssize(options) - 1)];
  }

  /// A dense array that is then cropped, stepped, reversed, broadcast, overlapped and permuted.
  tensor_layout make_layout(std::int64_t element_size, std::int64_t max_size) {
    tensor_layout layout;
    std::int64_t stride = element_size + (is_one_in(12) ? pick_integer(1, 3) : 0);
    for (std::int64_t rank = pick_option({0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 6}); rank-- > 0;) {
      const std::int64_t max_extent = max_size / static_cast<std::int64_t>(layout.size);
      const std::int64_t extent = std::min(
          max_extent, pick_integer(1, pick_option<std::int64_t>({4, 4, 20, 80, 300, max_extent})));
      const std::int64_t step = is_one_in(4) ? pick_option({-1, -1, 0, 2, 3, 4, -2, 7}) : 1;
      const auto axis = is_one_in(2) ? 0 : pick_integer(0, std::ssize(layout.shape));
      layout.shape.insert(layout.shape.begin() + axis, extent);
      layout.strides.insert(layout.strides.begin() + axis, stride * step);
      layout.size *= static_cast<std::size_t>(extent);
      layout.byte_count += static_cast<std::size_t>((extent - 1) * stride * std::abs(step));
      if (step < 0) layout.first_offset -= (extent - 1) * stride * step;
      if (is_one_in(15)) continue;  // the next axis overlaps this one
      stride *= std::max<std::int64_t>(extent * std::abs(step), 1) +
                (is_one_in(4) ? pick_integer(1, 5) : 0);
    }
    layout.byte_count += static_cast<std::size_t>(element_size);
    return layout;
  }

  /// Writes random bits, or mostly zeros, which most destination types accept.
  void fill_bytes(std::byte* data, std::size_t size) {
    const bool is_sparse = is_one_in(4);
    for (std::size_t i = 0; i < size; i += 8) {
      const std::uint64_t bits = is_sparse && !is_one_in(500) ? 0 : random_();
      std::memcpy(data + i, &bits, std::min<std::size_t>(8, size - i));
    }
  }

 private:
  std::mt19937_64 random_;
};

inline void check_copy(random_generator& generator, const tensor_layout& layout, dtype source_type,
                       dtype destination_type, bool is_nontemporal) {
  const std::size_t destination_bytes = layout.size * size_of(destination_type);
  const guarded_memory source(layout.byte_count);
  const guarded_memory destination_memory(destination_bytes + 128);
  std::byte* const data = generator.is_one_in(2) ? source.front() : source.back(layout.byte_count);
  generator.fill_bytes(data, layout.byte_count);
  const bool is_padded = generator.is_one_in(3);
  std::byte* const destination =
      is_padded                ? destination_memory.front() + generator.pick_integer(1, 63)
      : generator.is_one_in(2) ? destination_memory.front()
                               : destination_memory.back(destination_bytes);

  CAPTURE(layout.shape, layout.strides, is_nontemporal);
  REQUIRE(
      oracle::find_mismatch(
          {.source = data + layout.first_offset,
           .source_type = static_cast<int>(source_type),
           .shape = layout.shape,
           .byte_strides = layout.strides.data(),
           .is_byte_swapped = generator.is_one_in(8),
           .destination = destination,
           .destination_type = static_cast<int>(destination_type),
           .part_count =
               generator.is_one_in(6) ? static_cast<std::size_t>(generator.pick_integer(2, 9)) : 1,
           .is_nontemporal = is_nontemporal,
           .uses_copy_plan = generator.is_one_in(2)}) == oracle::no_mismatch);
  if (is_padded) {
    const auto is_unchanged = [](std::byte value) { return value == std::byte{0}; };
    REQUIRE(std::all_of(destination_memory.front(), destination, is_unchanged));
    REQUIRE(std::all_of(destination + destination_bytes, destination + destination_bytes + 64,
                        is_unchanged));
  }
}

inline void check_random_copy(unsigned seed, std::int64_t max_size, bool is_nontemporal = false) {
  random_generator generator(seed);
  // One type of each size, and each kind of decoding.
  const dtype source_type = generator.pick_option(
      {dtype::uint8, dtype::uint8, dtype::int16, dtype::float16, dtype::float32, dtype::float32,
       dtype::int32, dtype::float64, dtype::int64, dtype::float8_e4m3fn, dtype::boolean,
       dtype::complex64, dtype::complex128});
  dtype destination_type =
      generator.pick_option({dtype::float32, dtype::float64, dtype::uint8, dtype::int16,
                             dtype::int64, dtype::float16, dtype::bfloat16, dtype::complex64});
  if (is_complex(source_type))
    destination_type = generator.pick_option({dtype::complex64, dtype::complex128});
  else if (generator.is_one_in(3) && reference::is_real_destination(source_type))
    destination_type = source_type;

  const tensor_layout layout =
      generator.make_layout(static_cast<std::int64_t>(size_of(source_type)), max_size);
  CAPTURE(seed);
  if (layout.byte_count <= std::size_t{4} << 20)
    check_copy(generator, layout, source_type, destination_type, is_nontemporal);
}
