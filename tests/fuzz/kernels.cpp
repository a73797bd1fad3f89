// Every pair of types in any layout, at every CPU level, against the naive reference.
#include "input.hpp"
#include "kernels/oracle.hpp"

using tensorspan::dtype;

namespace {

dtype pick_type(fuzz::input& input, std::span<const dtype> types) {
  return types[input.consume_in_range<std::size_t>(0, std::ssize(types) - 1)];
}

dtype pick_destination_type(fuzz::input& input) {
  return input.consume_one_in(8) ? pick_type(input, reference::complex_destination_types)
                                 : pick_type(input, reference::real_destination_types);
}

/// Repeats four values in pseudorandom order, since a tensor may be larger than the fuzzer's input.
void fill_elements(fuzz::input& input, std::span<std::byte> memory, std::size_t element_size) {
  std::byte values[4][32] = {};
  for (auto& value : values) {
    const bool is_sparse = !input.consume_one_in(3);  // small numbers, which most types accept
    for (std::size_t i = 0; i < element_size; ++i)
      value[i] =
          is_sparse && !input.consume_one_in(4) ? std::byte{} : std::byte{input.consume_byte()};
  }
  std::uint32_t state = input.consume_byte();
  for (std::size_t offset = 0; offset < memory.size(); offset += element_size) {
    state = state * 1664525 + 1013904223;
    std::memcpy(&memory[offset], values[state >> 30],
                std::min(element_size, memory.size() - offset));
  }
  if (input.consume_one_in(2))
    memory[input.consume_in_range<std::size_t>(0, std::ssize(memory) - 1)] =
        std::byte{input.consume_byte()};
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::input input(data, size);
  static const std::vector<dtype> source_types = reference::get_source_types();
  const dtype source_type =
      input.consume_one_in(2) ? pick_destination_type(input) : pick_type(input, source_types);
  const dtype destination_type = is_complex(source_type)
                                     ? pick_type(input, reference::complex_destination_types)
                                     : pick_destination_type(input);
  const auto element_size = static_cast<std::int64_t>(size_of(source_type));
  // Arbitrary bytes are not all x87 numbers, so the reference could not read them.
  const bool is_long_double = component_of(source_type) == dtype::long_double;

  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::int64_t element_count = 1;
  std::int64_t first_offset = 0;
  std::int64_t byte_count = element_size;
  std::int64_t dense_stride =
      element_size +
      (!is_long_double && input.consume_one_in(12) ? input.consume_in_range(1, 3) : 0);
  for (auto rank = input.consume_in_range(0, 5); rank-- > 0 && dense_stride < 1 << 16;) {
    const std::int64_t extent = std::min(
        input.consume_in_range(1, input.pick_value({4, 20, 80, 300})), 3000 / element_count);
    const std::int64_t step = input.pick_value({1, 1, 1, 1, 1, 1, -1, 0, 2, 3, 4, -2});
    const auto axis = input.consume_in_range(0, std::ssize(shape));
    shape.insert(shape.begin() + axis, extent);
    strides.insert(strides.begin() + axis, dense_stride * step);
    element_count *= extent;
    byte_count += (extent - 1) * dense_stride * std::abs(step);
    if (step < 0) first_offset -= (extent - 1) * dense_stride * step;
    dense_stride *=
        std::max<std::int64_t>(extent * std::abs(step), 1) + input.pick_value({0, 0, 0, 1, 3});
  }
  if (byte_count > 1 << 20) return 0;

  const fuzz::exact_buffer<std::byte> source(static_cast<std::size_t>(byte_count));
  fill_elements(input, source, size_of(source_type));
  if constexpr (std::numeric_limits<long double>::digits == 64) {
    for (std::size_t offset = 0; is_long_double && offset < source.size();
         offset += sizeof(long double)) {
      const bool is_normal =
          (source[offset + 8] | (source[offset + 9] & std::byte{0x7f})) != std::byte{};
      source[offset + 7] =
          (source[offset + 7] & std::byte{0x7f}) | (is_normal ? std::byte{0x80} : std::byte{});
    }
  }
  const auto destination_offset = input.pick_value<std::size_t>({0, 0, 1, 4, 24});
  const fuzz::exact_buffer<std::byte> destination(
      destination_offset + static_cast<std::size_t>(element_count) * size_of(destination_type));
  const bool is_byte_swapped = !is_long_double && input.consume_one_in(8);
  const std::string mismatch =
      oracle::find_mismatch({.source = source.data() + first_offset,
                             .source_type = static_cast<int>(source_type),
                             .shape = shape,
                             .byte_strides = strides.data(),
                             .is_byte_swapped = is_byte_swapped,
                             .destination = destination.data() + destination_offset,
                             .destination_type = static_cast<int>(destination_type),
                             .part_count = input.pick_value<std::size_t>({1, 1, 1, 2, 7}),
                             .preserve_on_error = !input.consume_one_in(4),
                             .is_nontemporal = input.consume_one_in(3)});
  if (!mismatch.empty()) fuzz::fail(__FILE__, __LINE__, mismatch.c_str());
  FUZZ_CHECK(std::ranges::count(destination.first(destination_offset), std::byte{}) ==
             static_cast<std::ptrdiff_t>(destination_offset));
  return 0;
}
