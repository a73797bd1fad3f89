// Parses the text of an Arrow schema: numbers in format strings, metadata, and a tensor's JSON.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "../../shape.hpp"
#include "../memory.hpp"
#include "structs.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail {

using namespace tensorspan::detail;

/// Returns the value stored under `key`; empty if there is none.
TENSORSPAN_NOINLINE inline std::string_view find_metadata(const schema& type,
                                                          std::string_view key) noexcept {
  const char* cursor = type.metadata;
  const auto read_size = [&cursor] {
    cursor += 4;
    return static_cast<std::size_t>(max_value(load<std::int32_t>(cursor - 4), 0));
  };
  bool is_match = false;
  for (std::size_t i = 0, count = cursor == nullptr ? 0 : 2 * read_size(); i < count; ++i) {
    const std::size_t size = read_size();
    const std::string_view entry{cursor, size};
    if (is_match) return entry;
    is_match = i % 2 == 0 && entry == key;
    cursor += size;
  }
  return {};
}

/// Removes `prefix` from `text`, and returns whether it was there.
inline bool consume_prefix(std::string_view& text, std::string_view prefix) noexcept {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Removes the leading digits of `text` and returns their value: -1 if there are none, or too many.
TENSORSPAN_NOINLINE inline index_type consume_number(std::string_view& text) noexcept {
  index_type value = -1;
  for (; !text.empty() && text[0] >= '0' && text[0] <= '9'; text.remove_prefix(1)) {
    if (value > INT32_MAX) return -1;
    value = max_value<index_type>(value, 0) * 10 + (text[0] - '0');
  }
  return value;
}

/// Reads the array of non-negative integers under `quoted_key` in a flat JSON object. Returns false
/// if it is malformed or too long. A key that is absent or null gives a `count` of 0.
TENSORSPAN_COLD inline bool read_json_list(std::string_view json, std::string_view quoted_key,
                                           index_type (&values)[max_rank],
                                           std::size_t& count) noexcept {
  const auto consume_token = [&json](std::string_view token) {
    while (!json.empty() && static_cast<unsigned char>(json[0]) <= ' ') json.remove_prefix(1);
    return consume_prefix(json, token);
  };
  count = 0;
  for (bool is_in_string = false; !json.empty();) {
    if (!is_in_string && consume_prefix(json, quoted_key)) {
      if (consume_token(":")) break;
      continue;  // the name of a dimension
    }
    is_in_string ^= json[0] == '"';
    json.remove_prefix(json[0] == '\\' && json.size() > 1 ? 2 : 1);
  }
  if (!consume_token("[")) return json.empty() || json.starts_with("null");
  for (; !consume_token("]"); ++count) {
    if (count == max_rank || (count > 0 && !consume_token(",")) || consume_token("]")) return false;
    values[count] = consume_number(json);
    if (values[count] < 0) return false;
  }
  return true;
}

TENSORSPAN_COLD inline status make_malformed_error(const char* cause) noexcept {
  return status::failure(errc::invalid_data, "malformed Arrow data: %s", cause);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail
