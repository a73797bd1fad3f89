// The string core against a naive encoder, at every CPU level, between guard pages.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstring>
#include <random>
#include <ranges>
#include <string>
#include <tensorspan/strings.hpp>
#include <vector>

#include "support/cpu_levels.hpp"
#include "support/guarded_memory.hpp"
#include "support/trials.hpp"

namespace ts = tensorspan;
using Catch::Matchers::ContainsSubstring;
using namespace std::string_literals;
using ts::index_type;

static_assert(std::is_trivially_copyable_v<ts::strings_view>);
static_assert(std::ranges::forward_range<ts::packed_strings>);

namespace {

void generate_cpu_levels() {
  cpu_levels::select_level(
      GENERATE(from_range(cpu_levels::get_enabled_levels(ts::limit_cpu_level))),
      ts::limit_cpu_level);
}

std::string to_utf8(const std::u32string& text) {
  std::string out;
  for (const char32_t code : text) {
    const int trailing_count = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    const unsigned lead[] = {0, 0xc0, 0xe0, 0xf0};
    out += static_cast<char>(lead[trailing_count] | code >> 6 * trailing_count);
    for (int i = trailing_count; i-- > 0;) out += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
  }
  return out;
}

std::string pack_reference(const std::vector<std::string>& strings) {
  std::string out;
  for (const std::string& text : strings) {
    for (int i = 0; i < 4; ++i) out += static_cast<char>(text.size() >> 8 * i);
    out += text;
  }
  return out;
}

std::span<const std::byte> to_bytes(const std::string& text) {
  return std::as_bytes(std::span{text});
}

/// Checks every output of a view. Destinations end at a guard page.
void expect_strings(const ts::strings_view& view, const std::vector<std::string>& expected) {
  const std::string packed = pack_reference(expected);
  const std::size_t text_size = packed.size() - 4 * expected.size();
  REQUIRE(view.packed_size().value() == packed.size());
  REQUIRE(view.text_size().value() == text_size);

  const guarded_memory memory(packed.size());
  const std::span out{memory.back(packed.size()), packed.size()};
  REQUIRE(view.pack_into(out).value() == packed.size());
  REQUIRE(std::ranges::equal(out, to_bytes(packed)));
  REQUIRE(std::ranges::equal(ts::packed_strings::parse(out, view.shape()).value(), expected));
  if (!out.empty()) {
    for (const bool preserve : {true, false}) {
      for (const std::span<std::byte> too_short : {out.subspan(1), out.last(out.size() / 2)})
        REQUIRE(view.pack_into(too_short, {.preserve_on_error = preserve}).error().code() ==
                ts::errc::size_mismatch);
      REQUIRE((!preserve || std::ranges::equal(out, to_bytes(packed))));
    }
  }

  std::vector<std::int32_t> offsets(expected.size() + 1, -1);
  const std::span text{reinterpret_cast<char*>(memory.back(text_size)), text_size};
  const auto strings = view.copy_into(std::span{offsets}, text).value();
  std::vector<std::string> actual(strings.size());
  for (std::size_t i = 0; i < strings.size(); ++i) actual[i] = strings[i];
  REQUIRE(actual == expected);
  if (!text.empty())
    REQUIRE(view.copy_into(std::span{offsets}, text.subspan(1)).error().code() ==
            ts::errc::size_mismatch);
}

/// Returns up to `max_length` code points below `code_limit`, including NULs if `has_nuls` is set.
std::u32string make_random_text(std::mt19937& random, std::size_t max_length, char32_t code_limit,
                                bool has_nuls) {
  std::u32string text(random() % (max_length + 1), 0);
  for (char32_t& code : text) {
    code = static_cast<char32_t>(random() % ((code_limit >> random() % 3 * 5) + 1)) % code_limit;
    if ((code >= 0xd800 && code <= 0xdfff) || code == 0) code = 'x';
    if (has_nuls && random() % 3 == 0) code = 0;
  }
  return text;
}

ts::strings_view make_strings_view(const std::vector<ts::string_element>& elements,
                                   const ts::dims& shape) {
  const auto access = [](const void* item) {
    return *static_cast<const ts::string_element*>(item);
  };
  return ts::strings_view::of_items({elements.data(), sizeof elements[0], shape}, access).value();
}

}  // namespace

TEST_CASE("fixed-width strings of any width and strides lose only their padding") {
  generate_cpu_levels();
  std::mt19937 random(1);
  for (std::size_t trial = 0; trial < scale_trial_count(1500); ++trial) {
    const std::size_t unit = trial % 3 == 0 ? 1 : 4;
    const auto order = trial % 3 == 1 ? std::endian::little : std::endian::big;
    const std::size_t units = trial % 50 == 0 ? random() % 2500 : trial / 3 % 72;
    const auto width = static_cast<index_type>(unit * units);
    const char32_t code_limit = unit == 1 ? 0x100 : random() % 2 ? 0x80 : 0x110000;
    const bool has_nuls = random() % 2;
    const auto get_random_index = [&](unsigned count) {
      return static_cast<index_type>(random() % count);
    };

    // Axes in a random order, some stepped, padded or reversed.
    const index_type shape[] = {1 + get_random_index(2), 1 + get_random_index(3),
                                1 + get_random_index(trial % 7 ? 90 : 600)};
    index_type strides[3];
    int axes[] = {2, 1, 0};
    const bool dense = random() % 2;
    if (!dense) std::ranges::shuffle(axes, random);
    index_type extent = width;
    index_type first = 0;
    for (const int axis : axes) {
      const index_type stride = dense || get_random_index(2)
                                    ? extent
                                    : extent * (1 + get_random_index(2)) + get_random_index(4);
      strides[axis] = dense || get_random_index(3) ? stride : -stride;
      if (strides[axis] < 0) first += (shape[axis] - 1) * stride;
      extent += (shape[axis] - 1) * stride;
    }

    const auto size = static_cast<std::size_t>(extent);
    const guarded_memory memory(size);
    std::byte* const base = trial % 2 ? memory.front() : memory.back(size);
    std::memset(base, 0xee, size);
    std::vector<std::string> expected;
    for (index_type i = 0; i < shape[0] * shape[1] * shape[2]; ++i) {
      std::byte* item = base + first + i / shape[2] / shape[1] * strides[0] +
                        i / shape[2] % shape[1] * strides[1] + i % shape[2] * strides[2];
      std::u32string text = make_random_text(random, units, code_limit, has_nuls);
      for (std::size_t offset = 0; offset < unit * units; ++offset) {
        const std::size_t byte_index =
            order == std::endian::little ? offset % unit : unit - 1 - offset % unit;
        item[offset] = static_cast<std::byte>(
            offset / unit < text.size() ? text[offset / unit] >> 8 * byte_index : 0);
      }
      text.erase(text.find_last_not_of(U'\0') + 1);
      expected.push_back(unit == 4 ? to_utf8(text)
                                   : std::string(reinterpret_cast<char*>(item), text.size()));
    }

    CAPTURE(trial, unit, units, dense);
    const ts::string_layout layout{base + first, unit * units, shape, dense ? nullptr : strides};
    expect_strings(unit == 1 ? ts::strings_view::of_padded_bytes(layout).value()
                             : ts::strings_view::of_padded_utf32(layout, order).value(),
                   expected);
  }
}

TEST_CASE("elements of every form and length are read to their last unit and no further") {
  generate_cpu_levels();
  std::mt19937 random(2);
  const guarded_memory memory(1024);
  const auto check = [&]<class Unit>(Unit, ts::string_form form, char32_t code_limit) {
    for (int trial = 0; trial < 300; ++trial) {
      const std::u32string text = make_random_text(random, 100, code_limit, true);
      auto* units = reinterpret_cast<Unit*>(memory.back(text.size() * sizeof(Unit)));
      for (std::size_t i = 0; i < text.size(); ++i) units[i] = static_cast<Unit>(text[i]);
      const std::vector elements(3, ts::string_element{units, text.size(), form});
      expect_strings(make_strings_view(elements, {3}), std::vector(3, to_utf8(text)));
    }
  };
  check(char{}, ts::string_form::bytes, 0x80);
  check(char{}, ts::string_form::ascii, 0x80);
  check(std::uint8_t{}, ts::string_form::latin1, 0x100);
  check(char16_t{}, ts::string_form::ucs2, 0x10000);
  check(char32_t{}, ts::string_form::utf32, 0x110000);
}

TEST_CASE("forms may be mixed") {
  generate_cpu_levels();
  std::mt19937 random(4);
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<std::u32string> texts(1 + random() % 200);
    std::vector<std::string> expected(texts.size());
    std::vector<ts::string_element> elements(texts.size());
    for (std::size_t i = 0; i < texts.size(); ++i) {
      texts[i] =
          make_random_text(random, random() % 50 == 0 ? 3000 : 1U << trial % 8, 0x110000, true);
      expected[i] = to_utf8(texts[i]);
      elements[i] = {texts[i].data(), texts[i].size(), ts::string_form::utf32};
      if (random() % 20 == 0) elements[i] = ts::string_element::of(expected[i]);
    }
    expect_strings(make_strings_view(elements, {std::ssize(elements)}), expected);
  }
}

TEST_CASE("every code point is encoded") {
  generate_cpu_levels();
  std::u32string all_code_points;
  for (char32_t code = 0; code < 0x110000; ++code) {
    if (code < 0xd800 || code > 0xdfff) all_code_points += code;
  }
  expect_strings(
      ts::strings_view::of_padded_utf32({all_code_points.data(), 4 * all_code_points.size()})
          .value(),
      {to_utf8(all_code_points)});
}

TEST_CASE("containers, scalars, broadcasts and empty tensors") {
  generate_cpu_levels();
  const std::vector<std::string> strings{"a\0b\0"s, "", std::string(200, 'x')};
  const ts::strings_view view = std::span{strings};
  expect_strings(view, strings);
  CHECK(view.at(2).value().data() == strings[2].data());
  CHECK(view.at(3).error().code() == ts::errc::size_mismatch);

  expect_strings({}, {});
  expect_strings(ts::strings_view::of_padded_bytes({nullptr, 5, {2, 0}}).value(), {});
  expect_strings(ts::strings_view::of_padded_bytes({"ab\0", 3}).value(), {"ab"});
  const index_type strides[] = {0, 0};
  expect_strings(ts::strings_view::of_padded_bytes({"ab", 2, {2, 40}, strides}).value(),
                 std::vector(80, "ab"s));
  CHECK(ts::strings_view::of_padded_utf32({U"a", 4})->at(0).error().code() ==
        ts::errc::dtype_mismatch);
}

TEST_CASE("likely_packed_size is a close upper bound, or zero") {
  std::mt19937 random(3);
  const std::string text(100'000, 'x');
  std::vector<std::string_view> strings(std::size_t{256} * 256);
  const ts::strings_view view = std::span{strings};
  for (int trial = 0; trial < 20; ++trial) {
    // One column is longer than the rest, which a periodic sample would miss or overweight.
    for (std::size_t i = 0; i < strings.size(); ++i)
      strings[i] = {text.data(), random() % (i % 16 == 0 ? 100 : 30)};
    CHECK(view.likely_packed_size() >= view.packed_size().value());
    CHECK(view.likely_packed_size() <= view.packed_size().value() * 5 / 4);
  }
  for (std::size_t i = 0; i < strings.size(); i += 101) strings[i] = text;
  CHECK(view.likely_packed_size() == 0);
}

TEST_CASE("no byte from between the items reaches the destination") {
  generate_cpu_levels();
  constexpr char sentinel = '#';
  for (const std::size_t width : {1U, 3U, 4U, 7U, 8U, 12U, 31U, 40U, 63U, 100U}) {
    for (const index_type count : {1, 4, 5, 200}) {
      for (const bool is_utf32 : {false, true}) {
        // Records of one string and one other field. The last field is followed by more sentinel
        // bytes.
        const std::size_t item_size = is_utf32 ? 4 * width : width;
        const auto stride = static_cast<index_type>(item_size + 8);
        std::string records(static_cast<std::size_t>(count * stride) + 128, sentinel);
        for (index_type i = 0; i < count; ++i) {
          records.replace(static_cast<std::size_t>(i * stride), item_size, item_size, '\0');
          records[static_cast<std::size_t>(i * stride)] = i % 2 == 0 ? 'a' : '\xe9';
        }
        // Descending items have the other fields of later items after them.
        for (const index_type step : {stride, -stride}) {
          const ts::string_layout layout{
              &records[static_cast<std::size_t>(step < 0 ? (count - 1) * stride : 0)],
              item_size,
              {count},
              &step};
          const ts::strings_view view = is_utf32
                                            ? ts::strings_view::of_padded_utf32(layout).value()
                                            : ts::strings_view::of_padded_bytes(layout).value();
          std::string out(2 * records.size(), '\0');
          std::vector<int> offsets(view.size() + 1);
          CAPTURE(width, count, is_utf32, step);
          REQUIRE(view.copy_into(std::span{offsets}, out));
          REQUIRE(out.find(sentinel) == std::string::npos);
          REQUIRE(view.pack_into(std::as_writable_bytes(std::span{out})));
          REQUIRE(out.find(sentinel) == std::string::npos);
        }
      }
    }
  }
}

TEST_CASE("a failed write leaves the destination unchanged") {
  const std::u32string codes = U"abc\xd800";
  const auto view = ts::strings_view::of_padded_utf32({codes.data(), 4, {4}}).value();
  std::string out(64, '?');
  std::vector<int> offsets(5, -1);
  CHECK(view.pack_into(std::as_writable_bytes(std::span{out})).error().code() ==
        ts::errc::invalid_data);
  CHECK(view.copy_into(std::span{offsets}, out).error().code() == ts::errc::invalid_data);
  CHECK(out == std::string(64, '?'));
  CHECK(offsets == std::vector<int>(5, -1));

  const std::string_view overlapping[] = {"outside", std::string_view(out).substr(63)};
  CHECK(ts::strings_view(std::span{overlapping})
            .pack_into(std::as_writable_bytes(std::span{out}))
            .error()
            .code() == ts::errc::overlap);
  CHECK(ts::strings_view(std::span{overlapping})
            .pack_into(std::as_writable_bytes(std::span{out}).first(63)));
}

TEST_CASE("errors name the element") {
  generate_cpu_levels();
  std::vector<std::byte> out(20000);
  const auto expect_error = [&](const ts::strings_view& view, ts::errc code, const char* message) {
    for (const auto& outcome : {view.packed_size(), view.pack_into(out)}) {
      CHECK(outcome.error().code() == code);
      CHECK_THAT(outcome.error().message(), ContainsSubstring(message));
    }
  };

  for (const char32_t invalid_code : {0xd800U, 0xdfffU, 0x110000U, 0x80000041U, 0xffffffffU}) {
    for (const std::size_t offset : {0U, 17U, 34U}) {
      std::u32string text(std::size_t{6} * 35, U'a');
      text[std::size_t{4} * 35 + offset] = invalid_code;
      expect_error(ts::strings_view::of_padded_utf32({text.data(), 140, {2, 3}}).value(),
                   ts::errc::invalid_data,
                   ("index (1, 1) has no UTF-8 form: character " + std::to_string(offset)).c_str());
    }
  }

  std::vector elements(100, ts::string_element::of("a"));
  elements[70] = ts::string_element::fault(ts::string_form::missing, "None");
  expect_error(make_strings_view(elements, {10, 10}), ts::errc::missing_value,
               "index (7, 0) is missing (None)");
  elements[69] = ts::string_element::fault(ts::string_form::not_a_string, "int");
  expect_error(make_strings_view(elements, {100}), ts::errc::unsupported_type,
               "index 69 is not a string (int)");
  if constexpr (sizeof(std::size_t) == 8) {
    const auto size = static_cast<std::size_t>(ts::max_packed_length) + 1;
    const guarded_memory reserved(size);
    elements[3] = {reserved.front(), size, ts::string_form::bytes};
    expect_error(make_strings_view(elements, {5}), ts::errc::limit_exceeded,
                 "index 3 has 4294967296 bytes");
    CHECK(make_strings_view(elements, {5}).text_size().value() == size + 4);
  }
}

TEST_CASE("invalid layouts and destinations are rejected") {
  char text[300] = {};
  std::memset(text, 'a', sizeof text);
  const ts::strings_view view = ts::strings_view::of_padded_bytes({text, 100, {2}}).value();
  CHECK(view.pack_into(std::as_writable_bytes(std::span{text}.subspan(199))).error().code() ==
        ts::errc::overlap);
  std::int8_t offsets[3];
  char bytes[200];
  CHECK(view.copy_into(std::span{offsets}, bytes).error().code() == ts::errc::limit_exceeded);
  CHECK(view.copy_into(std::span{offsets, 2}, bytes).error().code() == ts::errc::size_mismatch);
  CHECK(ts::strings_view::of_padded_utf32({text, 6}).error().code() == ts::errc::invalid_data);
  CHECK(ts::strings_view::of_padded_bytes({nullptr, 1, {1}}).error().code() ==
        ts::errc::invalid_data);
  CHECK(ts::strings_view::of_padded_bytes({text, SIZE_MAX / 4, {8}}).error().code() ==
        ts::errc::limit_exceeded);
}

TEST_CASE("the reader rejects truncated data, invalid lengths and wrong counts") {
  const std::string packed = pack_reference({"ab", "", "c\0d"s, "efgh"});
  const guarded_memory memory(packed.size());
  for (std::size_t size = 0; size < packed.size(); ++size) {
    std::memcpy(memory.back(size), packed.data(), size);
    CHECK_FALSE(ts::packed_strings::parse({memory.back(size), size}, {2, 2}));
  }
  const auto get_error_message = [](const std::string& data, const ts::dims& shape) {
    return std::string(ts::packed_strings::parse(to_bytes(data), shape).error().message());
  };
  CHECK_THAT(get_error_message(packed.substr(0, 12), {2, 2}),
             ContainsSubstring("(1, 0) is cut short"));
  CHECK_THAT(get_error_message("\xff\xff\xff\xffz", {1}),
             ContainsSubstring("claims 4294967295 bytes, but 1"));
  CHECK(get_error_message(packed, {3}) == "shape (3,) needs 3 strings, but the data has 4");
  CHECK_THAT(get_error_message(packed, {-2, -2}), ContainsSubstring("negative"));

  const ts::packed_strings strings = ts::packed_strings::parse(to_bytes(packed)).value();
  CHECK(strings.size() == 4);
  CHECK(strings.text_size() == 9);
  CHECK((*strings.begin()).data() == packed.data() + 4);
}

TEST_CASE("the reader stays inside data that changes after the check") {
  std::string packed = "\2\0\0\0ab\2\0\0\0cd\2\0\0\0ef"s;
  const ts::packed_strings strings = ts::packed_strings::parse(to_bytes(packed)).value();
  packed[3] = 0x7f;
  const std::string expected[] = {packed.substr(4), "", ""};
  CHECK(std::ranges::equal(strings, expected));
}
