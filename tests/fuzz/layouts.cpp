// Buffer formats, __array_interface__ type strings, and the checks on shapes and strides.
#include <tensorspan/detail/python/protocols/array_interface.hpp>
//
#include <map>
#include <vector>

#include "input.hpp"

namespace ts = tensorspan;
namespace adapter = ts::py::detail;
using ts::dtype;

namespace {

__extension__ using int128 = __int128;

/// Removes the byte-order prefix from `text`, and returns the order that it specifies.
std::endian consume_byte_order(std::string& text) {
  if (text.find_first_of("<>!@=^|") != 0) return std::endian::native;
  const char prefix = text[0];
  text.erase(0, 1);
  if (prefix == '<') return std::endian::little;
  return prefix == '>' || prefix == '!' ? std::endian::big : std::endian::native;
}

void check_buffer_format(fuzz::input& in) {
  using enum dtype;
  static const std::multimap<std::string, dtype> formats{{"?", boolean},
                                                         {"b", int8},
                                                         {"h", int16},
                                                         {"i", int32},
                                                         {"l", int32},
                                                         {"l", int64},
                                                         {"q", int64},
                                                         {"n", int32},
                                                         {"n", int64},
                                                         {"B", uint8},
                                                         {"H", uint16},
                                                         {"I", uint32},
                                                         {"L", uint32},
                                                         {"L", uint64},
                                                         {"Q", uint64},
                                                         {"N", uint32},
                                                         {"N", uint64},
                                                         {"e", float16},
                                                         {"f", float32},
                                                         {"d", float64},
                                                         {"g", float64},
                                                         {"g", long_double},
                                                         {"Ze", complex32},
                                                         {"Zf", complex64},
                                                         {"F", complex64},
                                                         {"Zd", complex128},
                                                         {"D", complex128},
                                                         {"Zg", complex128},
                                                         {"G", complex128},
                                                         {"Zg", complex_long_double},
                                                         {"G", complex_long_double}};
  // An item may repeat its number, as "3f" and "(2,3)f" do.
  const auto [repetition, extents] =
      in.pick_value<std::pair<std::string, std::vector<std::int64_t>>>(
          {{"", {}}, {"", {}}, {"1", {}}, {"2", {2}}, {"(1)", {1}}, {"(2,4)", {2, 4}}});
  const auto prefix = in.pick_value<std::string>({"", "", "<", ">", "!", "@", "=", "^", "|"});
  const std::string letters = in.consume_string("?bhilqnBHILQNefdgZZZFDGOPxT{", 3);
  const auto size =
      static_cast<std::size_t>(in.consume_extreme_or(in.pick_value({1, 2, 4, 8, 16, 32, 0, 3})));
  // Any text is safe to parse.
  ts::detail::shape_buffer item_shape;
  adapter::parse_buffer_format(fuzz::make_c_string(in.consume_string("<(),0129f", 24)).data(), size,
                               item_shape);
  if (letters.find_first_of("<>!@=^|(0123456789") == 0) return;
  item_shape.clear();
  std::string text = prefix;
  const auto parsed = adapter::parse_buffer_format(
      fuzz::make_c_string(prefix + repetition + letters).data(), size, item_shape);

  const std::endian order = consume_byte_order(text);
  std::size_t count = 1;
  for (const std::int64_t extent : extents) count *= static_cast<std::size_t>(extent);
  dtype expected = none;
  for (auto [match, end] = formats.equal_range(letters); match != end; ++match) {
    if (size_of(match->second) * count == size) expected = match->second;
  }
  FUZZ_CHECK(expected == none || std::ranges::equal(item_shape.extents(), extents));
  FUZZ_CHECK(parsed.type == expected);
  FUZZ_CHECK(expected == none || parsed.order == order);
}

void check_typestr(fuzz::input& in) {
  using enum dtype;
  static const std::map<std::string, dtype> types{{"b1", boolean},
                                                  {"i1", int8},
                                                  {"i2", int16},
                                                  {"i4", int32},
                                                  {"i8", int64},
                                                  {"u1", uint8},
                                                  {"u2", uint16},
                                                  {"u4", uint32},
                                                  {"u8", uint64},
                                                  {"f2", float16},
                                                  {"f4", float32},
                                                  {"f8", float64},
                                                  {"f16", long_double},
                                                  {"c4", complex32},
                                                  {"c8", complex64},
                                                  {"c16", complex128},
                                                  {"c32", complex_long_double}};
  std::string text = in.consume_string("<>|=biufcVSM", 2);
  text += in.consume_string("1248630", in.pick_value({1, 2, 24}));
  const auto parsed = adapter::parse_typestr(fuzz::make_c_string(text).data());

  const std::endian order = consume_byte_order(text);
  while (text.size() > 1 && text[1] == '0') text.erase(1, 1);
  FUZZ_CHECK(parsed.type == (types.contains(text) ? types.at(text) : none));
  FUZZ_CHECK(parsed.type == none || parsed.order == order);
}

/// Compares any_view::make with the same arithmetic in 128 bits. No memory is read.
void check_layout(fuzz::input& in) {
  constexpr int128 limit = PTRDIFF_MAX / 2;
  const auto rank = in.consume_in_range<std::size_t>(0, in.pick_value({3, 6, 18}));
  const auto type = in.consume_in_range<dtype>(0, static_cast<int>(dtype::none));
  const auto element_size = static_cast<std::int64_t>(size_of(type));
  const std::int64_t stride_unit = in.consume_one_in(2) ? element_size : 1;
  const bool strided = !in.consume_one_in(4);
  const bool has_data = !in.consume_one_in(16);
  const fuzz::exact_buffer<std::int64_t> shape(rank);
  const fuzz::exact_buffer<std::int64_t> strides(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    shape[axis] = in.consume_extreme_or(in.consume_in_range(0, 5), 6);
    strides[axis] = in.consume_extreme_or(in.consume_in_range(-20, 20), 6);
  }
  const auto view = ts::any_view::make({.data = has_data ? &rank : nullptr,
                                        .type = type,
                                        .shape = shape,
                                        .strides = strided ? strides.data() : nullptr,
                                        .stride_unit = static_cast<std::size_t>(stride_unit)});

  const bool empty = std::ranges::count(shape, 0) != 0;
  bool valid = rank <= ts::max_rank && type != dtype::none && (has_data || empty);
  bool contiguous = true;
  int128 dense = element_size;
  int128 low = 0;
  int128 high = 0;
  for (std::size_t axis = rank; valid && axis-- > 0;) {
    const int128 stride =
        strided && !empty && shape[axis] > 1 ? int128{strides[axis]} * stride_unit : dense;
    contiguous &= stride == dense;
    dense *= std::max<std::int64_t>(shape[axis], 1);
    valid = shape[axis] >= 0 && dense <= limit && stride <= limit && stride >= -limit;
    if (valid && !empty) (stride < 0 ? low : high) += stride * (shape[axis] - 1);
    valid &= high - low <= limit;
    FUZZ_CHECK(!view || view->byte_strides()[axis] == stride);
  }
  FUZZ_CHECK(view.has_value() == valid);
  if (!valid) return FUZZ_CHECK(view.error().message()[0] != '\0');
  FUZZ_CHECK(view->size() == static_cast<std::size_t>(empty ? 0 : dense / element_size));
  FUZZ_CHECK(view->is_contiguous() == contiguous);

  const std::int64_t offset =
      in.consume_extreme_or(static_cast<std::int64_t>(in.consume_in_range(-1, 1) - low), 8);
  const std::int64_t size = in.consume_extreme_or(
      static_cast<std::int64_t>(offset + high + element_size + in.consume_in_range(-1, 1)), 8);
  if (offset < 0 || size < 0) return;
  FUZZ_CHECK(adapter::is_within_bounds(*view, offset, size) ==
             (empty || (offset + low >= 0 && offset + high + element_size <= size)));
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::input in(data, size);
  in.pick_value({check_layout, check_layout, check_buffer_format, check_typestr})(in);
  return 0;
}
