// The error for a value that the destination type cannot hold.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "../plan/conversion.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Reads one real element of any type.
TENSORSPAN_COLD inline exact_number read_number(const byte* element, dtype type,
                                                bool swapped) noexcept {
  byte raw[16] = {}, decoded[8] = {};
  const std::size_t size = size_of(type);
  for (std::size_t i = 0; i < size; ++i) raw[i] = element[swapped ? size - 1 - i : i];
  if (type == dtype::long_double) return read_long_double(raw);

  const decoder decode = find_decoder(type, dtype::int64, cpu_level::baseline);
  if (decode.kernel != nullptr)
    decode.kernel({.source = raw, .destination = decoded, .count = 1, .type = decode.job_type});
  const byte* const value = decode.kernel != nullptr ? decoded : raw;
  if (decode.result_type == dtype::float64) return read_ieee<double>(load<u64>(value));
  if (decode.result_type == dtype::float32) return read_ieee<float>(load<u32>(value));
  const int unused_bits = 64 - 8 * static_cast<int>(size);
  const u64 top = load<u64>(value) >> (std::endian::native == std::endian::big ? unused_bits : 0)
                                          << unused_bits;
  const bool is_negative = get_traits(type).kind == 'i' && top >> 63 != 0;
  return {.digits = (is_negative ? 0 - top : top) >> unused_bits, .negative = is_negative};
}

/// Returns the larger part of a complex number, since only overflow can fail.
TENSORSPAN_COLD inline exact_number select_invalid_part(const exact_number& real,
                                                        const exact_number& imaginary) noexcept {
  const auto get_exponent = [](const exact_number& part) {
    return part.kind == exact_number::finite ? get_binary_length(part) : 0;
  };
  return get_exponent(imaginary) > get_exponent(real) ? imaginary : real;
}

/// Reads one element for an error message.
TENSORSPAN_COLD inline exact_number read_invalid_value(const byte* element,
                                                       const element_types& types) noexcept {
  const dtype component = component_of(types.source);
  const exact_number real = read_number(element, component, types.is_swapped);
  if (!is_complex(types.source)) return real;
  return select_invalid_part(
      real, read_number(element + size_of(component), component, types.is_swapped));
}

TENSORSPAN_COLD inline status make_value_error(const exact_number& number, dtype to,
                                               const index_text& index) noexcept {
  const bool is_inexact =
      !is_float(to) && (has_fraction(number) || number.kind == exact_number::not_a_number);
  bool overflows_double = false;
  char text[32];
  const auto nearest = std::bit_cast<double>(to_double_bits(number, true, overflows_double));
  if (overflows_double) {
    std::snprintf(text, sizeof text, "a number beyond %s1e308", number.negative ? "-" : "");
  } else if (!has_fraction(number) && number.kind == exact_number::finite &&
             get_binary_length(number) <= 64) {
    std::snprintf(text, sizeof text, "%s%llu", number.negative ? "-" : "",
                  static_cast<unsigned long long>(split_number(number, 0).whole));
  } else {
    std::snprintf(text, sizeof text, "%.15g", nearest);
    if (std::strtod(text, nullptr) != nearest) std::snprintf(text, sizeof text, "%.17g", nearest);
  }
  const bool hides_fraction = has_fraction(number) && !overflows_double &&
                              !has_fraction(read_ieee<double>(std::bit_cast<u64>(nearest)));
  return status::failure(is_inexact ? errc::inexact : errc::out_of_range, "%s%s at %s is %s %s",
                         hides_fraction ? "a number near " : "", text, index.c_str(),
                         is_inexact ? "not a whole number, so it does not fit" : "out of range for",
                         name_of(to));
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
