// Finds and words the first error in a tensor of strings.
#pragma once

#include "traversal.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Returns the error for an element that is not a string.
TENSORSPAN_COLD inline status make_element_error(const string_element& element, index_span shape,
                                                 std::size_t index) noexcept {
  const auto* description = static_cast<const char*>(element.data);
  if (element.form == string_form::missing)
    return make_missing_value_error(shape, index, description);
  const index_text location(shape, index);
  if (element.form == string_form::not_a_string)
    return status::failure(errc::unsupported_type, "the value at %s is not a string (%s)",
                           location.c_str(), description);
  if (element.form == string_form::out_of_memory)
    return status::failure(errc::out_of_memory, "out of memory for the string at %s",
                           location.c_str());
  if (element.form == string_form::ragged)
    return status::failure(errc::shape_mismatch, "ragged rows: for shape %s, at %s, %s",
                           tuple_text(shape).c_str(), location.c_str(), description);
  return status::failure(errc::invalid_data, "the string at %s is corrupt: %s", location.c_str(),
                         description);
}

/// Checks one element, and sets `length` to the bytes that it is written as.
inline status check_element(const string_element& element, index_span shape, std::size_t index,
                            index_type& length) noexcept {
  if (!element.is_string()) return make_element_error(element, shape, index);
  length = element.is_verbatim() ? static_cast<index_type>(element.size) : 0;
  for (std::size_t i = 0; !element.is_verbatim() && i < element.size; ++i) {
    const scalar code = load_code_points<scalar>(element, i);
    const utf8_lanes<scalar> utf8(code);
    if (utf8.is_invalid.bits != 0)
      return status::failure(
          errc::invalid_data, "the string at %s has no UTF-8 form: character %zu is U+%04lX, %s",
          index_text(shape, index).c_str(), i, static_cast<unsigned long>(code.bits),
          code.bits <= 0xdfff ? "a surrogate" : "beyond Unicode");
    length += utf8.length.get<u32>();
  }
  return {};
}

/// Finds the first element that is not a string of at most `max_length` bytes. If there is none,
/// returns the bytes of all the strings.
TENSORSPAN_COLD inline result<index_type> validate_strings(const string_rows& rows,
                                                           index_span shape,
                                                           index_type max_length) noexcept {
  index_type total = 0;
  string_element batch[string_batch_size];
  for (std::size_t index = 0; static_cast<index_type>(index) < rows.size;) {
    const std::size_t count = rows.read(static_cast<index_type>(index), batch);
    for (std::size_t i = 0; i < count; ++i, ++index) {
      index_type length = 0;
      TENSORSPAN_TRY(check_element(batch[i], shape, index, length));
      if (length > max_length)
        return status::failure(errc::limit_exceeded,
                               "the string at %s has %lld bytes, over the limit of %lld",
                               index_text(shape, index).c_str(), static_cast<long long>(length),
                               static_cast<long long>(max_length));
      total += length;
    }
  }
  return total;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
