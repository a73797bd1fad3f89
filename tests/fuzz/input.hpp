// Converts a fuzzer's bytes into values. Once they are exhausted, each call returns its first
// option.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

#define FUZZ_CHECK(...) ((__VA_ARGS__) ? void() : fuzz::fail(__FILE__, __LINE__, #__VA_ARGS__))

namespace fuzz {

[[noreturn]] inline void fail(const char* file, int line, const char* message) {
  std::fprintf(stderr, "%s:%d: %s\n", file, line, message);
  std::abort();
}

class input {
 public:
  input(const std::uint8_t* data, std::size_t size) : remaining_(data, size) {}

  std::uint8_t consume_byte() {
    if (remaining_.empty()) return 0;
    const std::uint8_t first = remaining_[0];
    remaining_ = remaining_.subspan(1);
    return first;
  }

  std::uint64_t consume_bits(int byte_count) {
    std::uint64_t value = 0;
    while (byte_count-- > 0) value = value << 8 | consume_byte();
    return value;
  }

  template <class T = std::int64_t>
  T consume_in_range(std::int64_t low, std::int64_t high) {
    const auto option_count = static_cast<std::uint64_t>(high - low + 1);
    return static_cast<T>(
        low + static_cast<std::int64_t>(consume_bits(option_count > 256 ? 2 : 1) % option_count));
  }

  bool consume_one_in(int n) { return consume_in_range(1, n) == n; }

  template <class T>
  T pick_value(std::initializer_list<T> options) {
    return options.begin()[consume_in_range(0, std::ssize(options) - 1)];
  }

  /// Returns any int64, biased towards values near a power of two or its negative.
  std::int64_t consume_extreme() {
    if (consume_one_in(4)) return static_cast<std::int64_t>(consume_bits(8));
    const std::uint64_t power = std::uint64_t{1} << consume_in_range(0, 63);
    const std::uint64_t boundary_value = power + consume_in_range<std::uint64_t>(-2, 2);
    return static_cast<std::int64_t>(consume_one_in(4) ? 0 - boundary_value : boundary_value);
  }

  /// Returns an extreme value with probability 1 / `inverse_probability`, and otherwise
  /// `default_value`.
  std::int64_t consume_extreme_or(std::int64_t default_value, int inverse_probability = 32) {
    return consume_one_in(inverse_probability) ? consume_extreme() : default_value;
  }

  /// Up to `max_length` characters other than NUL, most of them from `alphabet`.
  std::string consume_string(std::string_view alphabet, int max_length) {
    std::string text;
    for (auto remaining = consume_in_range(0, max_length); remaining-- > 0;)
      text += consume_one_in(8)
                  ? consume_in_range<char>(1, 255)
                  : alphabet[consume_in_range<std::size_t>(0, std::ssize(alphabet) - 1)];
    return text;
  }

 private:
  std::span<const std::uint8_t> remaining_;
};

/// Zeroed heap memory of exactly `size` elements, so that AddressSanitizer detects an access past
/// either end.
template <class T>
class exact_buffer : public std::span<T> {
 public:
  explicit exact_buffer(std::size_t size = 0) : storage_(std::make_unique<T[]>(size)) {
    std::span<T>::operator=({storage_.get(), size});
  }
  exact_buffer(const T* values, std::size_t size) : exact_buffer(size) {
    std::copy_n(values, size, this->data());
  }

 private:
  std::unique_ptr<T[]> storage_;
};

inline exact_buffer<char> make_c_string(const std::string& text) {
  return {text.c_str(), text.size() + 1};
}

}  // namespace fuzz
