// Checks one copy against the reference, at every CPU level and under both policies.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "library.hpp"
#include "support/cpu_levels.hpp"
#include "support/reference.hpp"

namespace oracle {

/// Comparing with this, rather than calling empty(), makes Catch2 print the mismatch.
inline const std::string no_mismatch;

using reference::real;
using tensorspan::dtype;
using tensorspan::errc;

/// Each component of each element in C order, by index arithmetic. A real source gets
/// imaginary parts of 0 if the destination is complex.
inline std::vector<real> read_values(const library::copy_request& request) {
  const auto type = static_cast<dtype>(request.source_type);
  const reference::number_type source(component_of(type));
  std::int64_t size = 1;
  for (const std::int64_t extent : request.shape) size *= extent;
  std::vector<real> values;
  for (std::int64_t flat_index = 0; flat_index < size; ++flat_index) {
    std::int64_t offset =
        request.byte_strides == nullptr ? flat_index * static_cast<std::int64_t>(size_of(type)) : 0;
    std::int64_t quotient = flat_index;
    for (std::size_t axis = request.shape.size(); request.byte_strides != nullptr && axis-- > 0;
         quotient /= request.shape[axis]) {
      offset += quotient % request.shape[axis] * request.byte_strides[axis];
    }
    const std::byte* element = static_cast<const std::byte*>(request.source) + offset;
    values.push_back(source.read_value(element, request.is_byte_swapped));
    if (is_complex(static_cast<dtype>(request.destination_type)))
      values.push_back(is_complex(type)
                           ? source.read_value(element + size_of(type) / 2, request.is_byte_swapped)
                           : 0);
  }
  return values;
}

inline std::string format_index(std::span<const std::int64_t> shape, std::size_t flat_index) {
  if (shape.size() <= 1) return "index " + std::to_string(flat_index) + " ";
  std::string text = ")";
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const auto extent = static_cast<std::size_t>(shape[axis]);
    text.insert(0, std::to_string(flat_index % extent)).insert(0, axis == 0 ? "index (" : ", ");
    flat_index /= extent;
  }
  return text;
}

/// Returns a description of the first mismatch with the reference, or `no_mismatch`.
template <class Copy = decltype(&library::copy_tensor)>
std::string find_mismatch(library::copy_request request, Copy copy = &library::copy_tensor) {
  const auto destination_type = static_cast<dtype>(request.destination_type);
  const reference::number_type component_type(component_of(destination_type));
  std::vector<real> expected = read_values(request);
  errc expected_error = errc::ok;
  std::string expected_index;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const errc error = component_type.convert_value(expected[i]);
    if (expected_error != errc::ok || error == errc::ok) continue;
    expected_error = error;
    expected_index = format_index(request.shape, is_complex(destination_type) ? i / 2 : i);
  }

  constexpr std::byte fill_byte{0x5a};
  const std::size_t component_size = size_of(component_of(destination_type));
  const std::span output(static_cast<std::byte*>(request.destination),
                         expected.size() * component_size);
  std::vector<std::byte> verified_output;  // identical output need not be decoded again
  for (const int level : cpu_levels::get_enabled_levels(library::limit_cpu_level)) {
    const std::string_view level_name = cpu_levels::select_level(level, library::limit_cpu_level);
    for (const bool saturate : {false, true}) {
      const auto describe_mismatch = [&](const std::string& detail) {
        return std::string(name_of(static_cast<dtype>(request.source_type))) + " to " +
               name_of(destination_type) + ", " + std::string(level_name) +
               (saturate ? ", saturate: " : ", checked: ") + detail;
      };
      request.saturate = saturate;
      std::fill_n(output.data(), output.size(), fill_byte);
      const library::copy_result result = copy(request);
      const std::string message = result.message;
      if (!saturate && expected_error != errc::ok) {
        if (request.part_count == 1 && request.preserve_on_error &&
            std::ranges::count(output, fill_byte) != std::ssize(output))
          return describe_mismatch("a failed copy changed the destination");
        // With several parts, the first part that fails need not contain the first invalid value.
        const bool is_expected_error = result.error_code == static_cast<int>(expected_error) &&
                                       message.find(expected_index) != std::string::npos;
        if (request.part_count == 1 ? is_expected_error : result.error_code != 0) continue;
        return describe_mismatch(std::string("expected an error at ")
                                     .append(expected_index)
                                     .append(", got: ")
                                     .append(message));
      }
      if (result.error_code != 0) return describe_mismatch(message);
      if (!verified_output.empty() &&
          std::memcmp(output.data(), verified_output.data(), output.size()) == 0)
        continue;
      for (std::size_t i = 0; i < expected.size(); ++i) {
        if (!component_type.has_value(&output[i * component_size], expected[i]))
          return describe_mismatch("wrong value at index " + std::to_string(i));
      }
      verified_output.assign(output.begin(), output.end());
    }
  }
  return no_mismatch;
}

}  // namespace oracle
