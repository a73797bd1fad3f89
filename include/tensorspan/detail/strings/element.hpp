// One string of a tensor, as its producer stores it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "../../shape.hpp"

namespace tensorspan::inline TENSORSPAN_ABI {

/// The bytes of the little-endian length before each packed string.
inline constexpr index_type length_prefix_size = 4;

/// The most bytes that a length prefix can count.
inline constexpr index_type max_packed_length = 0xffff'ffff;

enum class string_form : std::uint8_t {
  bytes,  ///< Binary data or UTF-8. Copied as it is.
  // One code point in each unit. Written as UTF-8.
  ascii,
  latin1,
  ucs2,
  utf32,
  utf32_swapped,
  // No string. The element's data is a C string for the error message.
  missing,       ///< Names the marker: "None".
  not_a_string,  ///< Names the type: "float".
  ragged,        ///< Says how the nesting differs from the shape.
  corrupt,       ///< Says what is wrong.
  out_of_memory,
};

struct string_element {
  const void* data;
  std::size_t size;  ///< In units of the form.
  string_form form;

  static string_element of(std::string_view bytes) noexcept {
    return {bytes.data(), bytes.size(), string_form::bytes};
  }

  /// `what` must stay valid as long as a string's data would.
  static string_element fault(string_form form, const char* what) noexcept {
    return {what, 0, form};
  }

  bool is_string() const noexcept { return form < string_form::missing; }

  /// Whether its memory is what is written.
  bool is_verbatim() const noexcept { return form <= string_form::ascii; }

  bool has_code_points() const noexcept { return form != string_form::bytes && is_string(); }
};

/// Fetches the elements at `offset`, `offset + stride` and so on from `data`, and returns how many:
/// at least 1, at most `out.size()`. What they point to must stay valid until the next call.
using string_reader = std::size_t (*)(const void* data, index_type offset, index_type stride,
                                      std::span<string_element> out) noexcept;

}  // namespace tensorspan::inline TENSORSPAN_ABI
