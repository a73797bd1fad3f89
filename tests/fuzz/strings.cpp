// The packed-string reader and the UTF-8 encoder, at every CPU level.
#include <optional>
#include <tensorspan/strings.hpp>
#include <vector>

#include "input.hpp"
#include "support/cpu_levels.hpp"

namespace ts = tensorspan;
using ts::string_form;

namespace {

using strings = std::vector<std::string>;

std::string pack_reference(const strings& texts) {
  std::string packed;
  for (const std::string& text : texts) {
    for (int shift = 0; shift < 32; shift += 8) packed += static_cast<char>(text.size() >> shift);
    packed += text;
  }
  return packed;
}

std::optional<strings> unpack_reference(std::string_view remaining) {
  strings texts;
  while (remaining.size() >= 4) {
    std::size_t size = 0;
    for (std::size_t i = 4; i-- > 0;) size = size << 8 | static_cast<std::uint8_t>(remaining[i]);
    if (size > remaining.size() - 4) break;
    texts.emplace_back(remaining.substr(4, size));
    remaining.remove_prefix(4 + size);
  }
  return remaining.empty() ? std::optional(texts) : std::nullopt;
}

void check_reader(fuzz::input& in) {
  strings original(in.consume_in_range<std::size_t>(0, 6));
  for (std::string& text : original) text = in.consume_string("ab", 9);
  std::string data = pack_reference(original);
  for (auto edits = in.consume_in_range(0, 3); edits-- > 0;) {
    const auto offset = in.consume_in_range<std::size_t>(0, std::ssize(data));
    const auto removed = in.consume_in_range<std::size_t>(0, 4);
    const auto added = in.consume_in_range<std::size_t>(0, 4);
    data.replace(offset, removed, added, static_cast<char>(in.consume_extreme_or(0, 2)));
  }
  const fuzz::exact_buffer<char> buffer(data.data(), data.size());
  const auto bytes = std::as_bytes(std::span<char>(buffer));
  const std::optional<strings> expected = unpack_reference(data);
  const auto parsed = ts::packed_strings::parse(bytes);
  FUZZ_CHECK(parsed.has_value() == expected.has_value());
  FUZZ_CHECK(!parsed || std::ranges::equal(*parsed, *expected));

  const std::int64_t shape[] = {in.consume_extreme_or(in.consume_in_range(0, 3), 8),
                                in.consume_extreme_or(in.consume_in_range(0, 3), 8)};
  std::int64_t count = 0;
  const bool matches_shape = expected && shape[0] >= 0 && shape[1] >= 0 &&
                             !__builtin_mul_overflow(shape[0], shape[1], &count) &&
                             count == std::ssize(*expected);
  FUZZ_CHECK(ts::packed_strings::parse(bytes, shape).has_value() == matches_shape);

  // Shared memory can change after the check.
  if (!parsed || buffer.empty()) return;
  buffer[in.consume_in_range<std::size_t>(0, std::ssize(buffer) - 1)] =
      in.consume_in_range<char>(0, 255);
  for (const std::string_view text : *parsed)
    FUZZ_CHECK(text.data() >= buffer.data() &&
               text.data() + text.size() <= buffer.data() + buffer.size());
}

/// Appends `code` to `text` as UTF-8. Returns false if it is not a Unicode scalar value.
bool append_utf8(std::string& text, std::uint32_t code) {
  const int trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((trailing == 0 ? 0U : 0xff80U >> trailing) | code >> 6 * trailing);
  for (int i = trailing; i-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
  return code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

std::size_t get_unit_size(string_form form) {
  return form <= string_form::latin1 ? 1 : form == string_form::ucs2 ? 2 : 4;
}

/// Fills `units`, and appends their encoding to `utf8`. Returns false if one is not a Unicode
/// scalar value.
bool make_text(fuzz::input& in, string_form form, std::span<char> units, std::string& utf8) {
  const std::size_t unit = get_unit_size(form);
  const bool ascii = form == string_form::ascii || in.consume_one_in(3);
  const bool allows_invalid = form != string_form::ascii && in.consume_one_in(12);
  bool valid = true;
  for (std::size_t offset = 0; offset < units.size(); offset += unit) {
    auto code = in.consume_in_range<std::uint32_t>(0, 127);
    if (!ascii)
      code = in.pick_value({0U, 0U, 0x40U, 0x7c0U, 0xd780U, 0xe000U, 0xffc0U, 0x10ff80U}) + code;
    if (allows_invalid) code = static_cast<std::uint32_t>(in.consume_extreme_or(code + 1, 8));
    code &= ~0U >> (32 - 8 * unit);
    std::memcpy(&units[offset], &code, unit);
    if (form == string_form::utf32_swapped) std::ranges::reverse(units.subspan(offset, unit));
    if (form == string_form::bytes)
      utf8 += static_cast<char>(code);
    else
      valid &= append_utf8(utf8, code);
  }
  return valid;
}

void check_view(fuzz::input& in, const ts::strings_view& view, const strings& texts, bool valid) {
  const std::string expected = pack_reference(texts);
  const auto extra_bytes =
      std::max(in.pick_value<std::int64_t>({0, 0, 1, 70, -1, -9}), -std::ssize(expected));
  for (const auto level : cpu_levels::get_enabled_levels(ts::limit_cpu_level)) {
    cpu_levels::select_level(level, ts::limit_cpu_level);
    FUZZ_CHECK(view.packed_size().value_or(1) == (valid ? expected.size() : 1));
    const fuzz::exact_buffer<std::byte> out(
        static_cast<std::size_t>(std::ssize(expected) + extra_bytes));
    const auto used = view.pack_into(out);
    FUZZ_CHECK(used.has_value() == (valid && extra_bytes >= 0));
    FUZZ_CHECK(!used || std::string_view(reinterpret_cast<char*>(out.data()), *used) == expected);

    const fuzz::exact_buffer<std::int32_t> offsets(texts.size() + 1);
    const fuzz::exact_buffer<char> text(expected.size() - 4 * texts.size());
    const auto copied = view.copy_into(std::span<std::int32_t>(offsets), text);
    FUZZ_CHECK(copied.has_value() == valid);
    for (std::size_t i = 0; valid && i < texts.size(); ++i) FUZZ_CHECK((*copied)[i] == texts[i]);
  }
}

/// Strings of every form, each in its own memory.
void check_items(fuzz::input& in) {
  strings expected(in.consume_in_range<std::size_t>(0, 5));
  std::vector<fuzz::exact_buffer<char>> memory;
  std::vector<ts::string_element> items;
  bool valid = true;
  for (std::string& utf8 : expected) {
    const auto form = in.consume_in_range<string_form>(0, 4);
    const auto size = in.consume_in_range<std::size_t>(0, in.pick_value({5, 20, 80}));
    valid &= make_text(in, form, memory.emplace_back(size * get_unit_size(form)), utf8);
    items.push_back({memory.back().data(), size, form});
  }
  const auto view = ts::strings_view::of_items(
      {items.data(), sizeof(ts::string_element), {std::ssize(items)}},
      [](const void* item) { return *static_cast<const ts::string_element*>(item); });
  check_view(in, view.value(), expected, valid);
}

/// NumPy's S and U, forwards, backwards or with gaps.
void check_padded(fuzz::input& in) {
  const auto form =
      in.pick_value({string_form::bytes, string_form::utf32, string_form::utf32_swapped});
  const auto capacity = in.consume_in_range(1, in.pick_value({4, 17, 70}));
  const std::size_t width = static_cast<std::size_t>(capacity) * get_unit_size(form);
  const std::size_t step = width + in.pick_value<std::size_t>({0, 0, 0, 1, width});
  strings expected(in.consume_in_range<std::size_t>(1, in.pick_value({4, 40})));
  const fuzz::exact_buffer<char> memory((expected.size() - 1) * step + width);
  bool valid = true;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::size_t size = in.consume_in_range<std::size_t>(0, capacity) * get_unit_size(form);
    valid &= make_text(in, form, memory.subspan(i * step, size), expected[i]);
    expected[i].erase(expected[i].find_last_not_of('\0') + 1);
  }
  const bool reversed = in.consume_one_in(4);
  if (reversed) std::ranges::reverse(expected);
  const std::int64_t count = std::ssize(expected);
  const std::int64_t stride = static_cast<std::int64_t>(step) * (reversed ? -1 : 1);
  const ts::string_layout layout{&memory[reversed ? memory.size() - width : 0], width,
                                 std::span{&count, 1}, &stride};
  const auto order = form == string_form::utf32 ? std::endian::little : std::endian::big;
  const auto view = form == string_form::bytes ? ts::strings_view::of_padded_bytes(layout)
                                               : ts::strings_view::of_padded_utf32(layout, order);
  check_view(in, view.value(), expected, valid);
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::input in(data, size);
  in.pick_value({check_reader, check_items, check_padded})(in);
  return 0;
}
