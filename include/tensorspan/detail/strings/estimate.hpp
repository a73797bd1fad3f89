// Estimates a packed size from a sample, so that packing can be the only pass over the strings.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "traversal.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Returns the sample's mean plus four standard errors. Returns 0 if the lengths vary too much for
/// that to be close, if a sampled string is invalid, or if measuring would cost little more.
inline std::size_t estimate_packed_size(const string_rows& rows) noexcept {
  const auto sample_count = static_cast<int>(min_value<decltype(rows.size)>(rows.size / 24, 512));
  const auto size = static_cast<double>(rows.size);
  const bool measures_in_slots =
      rows.reader == nullptr && rows.item_size <= 8 && current_cpu_level() == cpu_level::avx512;
  if (rows.size < (measures_in_slots ? 262144 : 4096)) return 0;

  double sum = 0;
  double square_sum = 0;
  std::uint32_t position = 0;
  for (int i = 0; i < sample_count; ++i) {
    position += 0x9e3779b9;  // the golden ratio, which no row length divides
    string_element element{};
    rows.read(static_cast<index_type>(position / 0x1p32 * size), {&element, 1});
    size_sink sink;
    if (!write_element<scalar>(sink, element)) return 0;
    const auto length = static_cast<double>(sink.used);
    sum += length;
    square_sum += length * length;
  }
  const double mean = sum / sample_count;
  const double error =
      std::sqrt(max_value(square_sum / sample_count - mean * mean, 0.0) / sample_count);
  const double margin = 4 * error + mean / 32;
  const double estimate = (mean + margin) * size;
  return margin <= mean / 4 && estimate < static_cast<double>(PTRDIFF_MAX / 2)
             ? static_cast<std::size_t>(estimate)
             : 0;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
