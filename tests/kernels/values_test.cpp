// The conversion rules, for every pair of types.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cfenv>
#include <cstring>
#include <random>
#include <vector>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "oracle.hpp"
#include "support/trials.hpp"

using reference::real;
using tensorspan::dtype;
using tensorspan::errc;

namespace {

using byte_vector = std::vector<std::byte>;

template <class T>
void append_value(byte_vector& data, T value) {
  data.resize(data.size() + sizeof value);
  std::memcpy(&data[data.size() - sizeof value], &value, sizeof value);
}

/// Numbers at and adjacent to every boundary and rounding tie of every destination type.
std::vector<real> make_edge_cases() {
  std::vector<real> numbers{0,    reference::infinity, reference::not_a_number, 0.75, 127.5, 128.5,
                            255.5};
  for (const int exponent :
       {-1080, -1075, -1074, -1022, -150, -149, -134, -133, -127, -126, -25,  -24, -15,
        -14,   -1,    0,     1,     7,    8,    11,   15,   16,   24,   25,   31,  32,
        51,    52,    53,    54,    62,   63,   64,   127,  128,  1023, 1024, 5000}) {
    const real power = std::ldexp(real{1}, exponent);
    numbers.insert(numbers.end(),
                   {power, power - 1, power + 1, power - real{0.5}, power * real{1.5}});
    for (const int digits : {8, 11, 24, 53}) {
      for (const real tie : {real{1}, real{3}, real{-0.5}}) {
        const real midpoint = power + tie * std::ldexp(power, -digits);
        numbers.push_back(midpoint);
        for (const int offset_digits : {23, 30, 52, 62})
          numbers.insert(numbers.end(), {midpoint + std::ldexp(power, -offset_digits),
                                         midpoint - std::ldexp(power, -offset_digits)});
      }
    }
  }
  for (std::size_t i = numbers.size(); i-- > 0;) numbers.push_back(-numbers[i]);
  return numbers;
}

void append_bits(byte_vector& data, dtype type, std::uint64_t bits) {
  append_value(data, bits);
  data.resize(data.size() - 8 + size_of(type));
}

/// Appends the nearest value of a type of 32 bits or more. Integers wrap, up to 64 bits.
void append_number(byte_vector& data, dtype type, real number) {
  if (type == dtype::float32)
    append_value(data, static_cast<float>(number));
  else if (type == dtype::float64)
    append_value(data, static_cast<double>(number));
  else if (type == dtype::long_double)
    append_value(data, number);
  else if (number >= 0 && number < 0x1p64L)
    append_bits(data, type, static_cast<std::uint64_t>(number));
  else if (number < 0 && number >= -0x1p63L)
    append_bits(data, type, static_cast<std::uint64_t>(static_cast<std::int64_t>(number)));
}

/// Every value of a type of up to 16 bits; edge cases and random bits of a wider one.
byte_vector make_samples(dtype type) {
  byte_vector data;
  const std::size_t size = size_of(type);
  if (size <= 2) {
    // TEST_TRIAL_DIVISOR subsamples 16-bit types, except around multiples of 128, where the
    // exponent or the integer range changes.
    const unsigned step = size == 2 ? get_trial_divisor() : 1;
    for (std::uint64_t bits = 0; bits >> (8 * size) == 0; ++bits) {
      if (bits % step == 0 || (bits + 1) % 128 <= 2) append_bits(data, type, bits);
    }
    return data;
  }
  for (const real number : make_edge_cases()) append_number(data, type, number);
  std::mt19937_64 random(size);
  for (int i = 0; i < 2000 && size <= 8; ++i)
    append_bits(data, type, random() >> (i % 2 == 0 ? 0 : random() % 64));
  return data;
}

template <class Copy = decltype(&library::copy_tensor)>
std::string find_vector_mismatch(const byte_vector& data, dtype source_type, dtype destination_type,
                                 Copy copy = &library::copy_tensor) {
  const std::int64_t shape[] = {static_cast<std::int64_t>(data.size() / size_of(source_type))};
  byte_vector destination(data.size() / size_of(source_type) * size_of(destination_type));
  return oracle::find_mismatch({.source = data.data(),
                                .source_type = static_cast<int>(source_type),
                                .shape = shape,
                                .destination = destination.data(),
                                .destination_type = static_cast<int>(destination_type)},
                               copy);
}

/// Checks all the values at once, then those that cast::checked accepts, then a sample of those
/// that it rejects, each in a row of valid values.
template <class Copy = decltype(&library::copy_tensor)>
void check_pair(dtype source_type, dtype destination_type, Copy copy = &library::copy_tensor) {
  const byte_vector data = make_samples(source_type);
  CHECK(find_vector_mismatch(data, source_type, destination_type, copy) == oracle::no_mismatch);

  const auto size = static_cast<std::ptrdiff_t>(size_of(source_type));
  const reference::number_type source(source_type);
  const reference::number_type destination(component_of(destination_type));
  byte_vector accepted;
  std::vector<byte_vector> rejected;
  bool is_previous_accepted = false;
  for (auto element = data.begin(); element != data.end(); element += size) {
    real value = source.read_value(&*element);
    const bool is_accepted = destination.convert_value(value) == errc::ok;
    if (is_accepted)
      accepted.insert(accepted.end(), element, element + size);
    else if (is_previous_accepted || (element - data.begin()) / size % 61 == 0)
      rejected.emplace_back(element, element + size);
    is_previous_accepted = is_accepted;
  }
  CHECK(find_vector_mismatch(accepted, source_type, destination_type, copy) == oracle::no_mismatch);

  for (std::size_t i = 0; i < rejected.size(); i += 1 + rejected.size() / 100) {
    byte_vector row;
    for (std::size_t k = 0; k < 67; ++k)
      row.insert(row.end(), accepted.begin(), accepted.begin() + size);
    std::copy(rejected[i].begin(), rejected[i].end(),
              row.begin() + static_cast<std::ptrdiff_t>(i % 67) * size);
    REQUIRE(find_vector_mismatch(row, source_type, destination_type, copy) == oracle::no_mismatch);
  }
}

/// Enables flush-to-zero, or traps if the CPU supports them, and returns the control bits.
std::uint64_t set_mode_bits([[maybe_unused]] bool flush_to_zero,
                            [[maybe_unused]] bool enable_traps) {
  std::uint64_t mode = 0;
#if defined(__x86_64__)
  _mm_setcsr((_mm_getcsr() | (flush_to_zero ? 0x8040U : 0)) & ~(enable_traps ? 0x1f80U : 0));
  mode = _mm_getcsr() & ~0x3fU;
#elif defined(__aarch64__)
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  mode |= flush_to_zero ? 1U << 24 : 0;
  __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#endif
  return mode;
}

}  // namespace

TEST_CASE("every real type converts to every destination") {
  for (const dtype source_type : reference::get_real_source_types()) {
    for (const dtype destination_type : reference::real_destination_types)
      check_pair(source_type, destination_type);
  }
}

TEST_CASE("a fast path falls back at the first value outside its range") {
  std::vector<real> ascending = make_edge_cases();
  std::erase_if(ascending, [](real number) { return !(std::abs(number) < 0x1p200L); });
  std::ranges::sort(ascending, {}, [](real number) { return std::abs(number); });
  std::vector<real> bounds{reference::infinity, reference::not_a_number, 0, 0.5, 1};
  for (const int exponent : {7, 8, 15, 16, 31, 32, 51, 52, 63, 127, 128}) {
    const real power = std::ldexp(real{1}, exponent);
    bounds.insert(bounds.end(), {power, power - 1, power + 1, power * (1 - 0x1p-24L)});
  }

  for (const dtype source_type : {dtype::float32, dtype::float64, dtype::int64, dtype::int32}) {
    byte_vector both_signs;
    byte_vector positive;
    for (const real number : ascending) {
      append_number(both_signs, source_type, number);
      append_number(positive, source_type, std::abs(number));
    }
    for (const dtype destination_type : reference::real_destination_types) {
      CHECK(find_vector_mismatch(both_signs, source_type, destination_type) == oracle::no_mismatch);
      CHECK(find_vector_mismatch(positive, source_type, destination_type) == oracle::no_mismatch);
      for (std::size_t i = 0; i < 2 * bounds.size(); ++i) {
        byte_vector row;
        for (std::size_t k = 0; k < 101; ++k) {
          const real bound = i % 2 == 0 ? bounds[i / 2] : -bounds[i / 2];
          append_number(row, source_type, k == i * 37 % 101 ? bound : static_cast<real>(k));
        }
        REQUIRE(find_vector_mismatch(row, source_type, destination_type) == oracle::no_mismatch);
      }
    }
  }
}

TEST_CASE("rows of every short length match the reference") {
  for (const dtype source_type : reference::get_real_source_types()) {
    const byte_vector data = make_samples(source_type);
    const auto size = static_cast<std::ptrdiff_t>(size_of(source_type));
    for (const dtype destination_type :
         {dtype::uint8, dtype::int64, dtype::float16, dtype::float32}) {
      for (std::ptrdiff_t length = 1; length <= 66; ++length) {
        const auto first = data.begin() + 2 * length * size;
        REQUIRE(find_vector_mismatch(byte_vector(first, first + length * size), source_type,
                                     destination_type) == oracle::no_mismatch);
      }
    }
  }
}

TEST_CASE("real types convert to complex, and complex types convert by component") {
  for (const dtype destination_type : reference::complex_destination_types) {
    for (const dtype source_type : {dtype::int64, dtype::float16, dtype::float64})
      check_pair(source_type, destination_type);
    for (const dtype source_type : {dtype::complex32, dtype::bcomplex32, dtype::complex64,
                                    dtype::complex128, dtype::complex_long_double}) {
      CHECK(find_vector_mismatch(make_samples(component_of(source_type)), source_type,
                                 destination_type) == oracle::no_mismatch);
    }
  }
}

TEST_CASE("the thread's floating-point mode changes no result, and is restored") {
  for (const int rounding : {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD}) {
    const auto copy_in_mode = [rounding](const library::copy_request& request) {
      std::fenv_t original;
      std::fegetenv(&original);
      std::fesetround(rounding);
      // With the default rounding, flush subnormals. With FE_UPWARD, also trap exceptions.
      const std::uint64_t mode = set_mode_bits(rounding == FE_TONEAREST, rounding == FE_UPWARD);
      const library::copy_result result = library::copy_tensor(request);
      const bool is_restored = set_mode_bits(false, false) == mode && std::fegetround() == rounding;
      std::fesetenv(&original);
#if defined(__x86_64__)
      _mm_setcsr(0x1f80);  // MinGW's fesetenv leaves the traps enabled
#endif
      return is_restored ? result : library::copy_result{-1, "the mode was not restored"};
    };
    for (const dtype source_type :
         {dtype::float8_e8m0fnu, dtype::float32, dtype::float64, dtype::int64}) {
      for (const dtype destination_type :
           {dtype::float16, dtype::bfloat16, dtype::float32, dtype::float64, dtype::boolean,
            dtype::int32, dtype::uint64})
        check_pair(source_type, destination_type, copy_in_mode);
    }
    for (const dtype source_type : {dtype::float16, dtype::bfloat16})
      check_pair(source_type, dtype::float64, copy_in_mode);
  }
}
