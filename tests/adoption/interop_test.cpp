// Interoperation with standard C++: ranges as destinations, mdspan, and exceptions.
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <mdspan>
#include <memory>
#include <ranges>
#include <string>
#include <tensorspan/mdspan.hpp>
#include <tensorspan/throwing.hpp>
#include <vector>

namespace ts = tensorspan;
using Catch::Matchers::ContainsSubstring;

namespace {

constexpr int numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14};

template <class Layout, class Extents = std::dextents<int, 2>>
using matrix = std::mdspan<const int, Extents, Layout>;

ts::any_view make_strided_view(const ts::dims& shape, const ts::dims& strides, int offset = 0) {
  return ts::check(ts::make_view(numbers + offset, shape, strides));
}

/// The values in C order, as tensorspan reads them.
std::vector<float> flatten(const ts::any_view& view) {
  std::vector<float> values(view.size());
  ts::check(view.copy_into(values));
  return values;
}

/// The values in C order, as the mdspan reads them.
template <class Mdspan>
std::vector<float> flatten_mdspan(const Mdspan& values) {
  std::vector<float> elements;
  for (int i = 0; i < values.extent(0); ++i) {
    for (int j = 0; j < values.extent(1); ++j)
      elements.push_back(static_cast<float>(values[std::array{i, j}]));
  }
  return elements;
}

template <class Mdspan>
void check_round_trip(const ts::any_view& view) {
  const Mdspan converted = ts::check(ts::to_mdspan<Mdspan>(view));
  CHECK(flatten_mdspan(converted) == flatten(view));
  const auto restored = ts::check(ts::from_mdspan(converted));
  CHECK(restored.data_handle() == view.data());
  CHECK(restored.expect_shape(view.shape()));
  CHECK_FALSE(restored.expect_shape({99, ts::any_extent}));
  CHECK(flatten(restored) == flatten(view));
}

template <class Mdspan>
std::string get_error_message(const ts::any_view& view) {
  return ts::to_mdspan<Mdspan>(view).error().message();
}

}  // namespace

TEST_CASE("any contiguous range is a destination") {
  const ts::any_view source = make_strided_view({2}, {3}, 1);
  const auto is_filled = [&](auto&& range) {
    return source.copy_into(range) && range[0] == 1 && range[1] == 4;
  };
  float plain[2] = {};
  std::vector<float> longer(5);
  CHECK(is_filled(plain));
  CHECK(is_filled(std::array<float, 2>{}));
  CHECK(is_filled(std::vector<float>(2)));
  CHECK(is_filled(std::span{longer}.last<2>()));
  CHECK(source.copy_into(std::ranges::subrange(longer.begin(), longer.begin() + 2)));
  CHECK(longer == std::vector<float>{1, 4, 0, 1, 4});
}

TEST_CASE("an mdspan of each layout refers to the same elements") {
  check_round_trip<matrix<std::layout_right>>(make_strided_view({3, 5}, {5, 1}));
  check_round_trip<matrix<std::layout_left>>(make_strided_view({3, 5}, {1, 3}));
  check_round_trip<matrix<std::layout_left>>(make_strided_view({1, 5}, {5, 1}));
  check_round_trip<matrix<std::layout_left>>(make_strided_view({0, 5}, {5, 1}));
  check_round_trip<matrix<std::layout_stride>>(make_strided_view({3, 3}, {5, 2}));
  check_round_trip<matrix<std::layout_stride>>(make_strided_view({2, 2}, {1, 7}, 3));
  check_round_trip<matrix<std::layout_right, std::extents<int, std::dynamic_extent, 5>>>(
      make_strided_view({3, 5}, {5, 1}));

  using scalar = std::mdspan<const int, std::extents<int>>;
  const scalar seven = ts::check(ts::to_mdspan<scalar>(make_strided_view({}, {}, 7)));
  CHECK(ts::check(ts::from_mdspan(seven))() == 7);
}

TEST_CASE("a writable mdspan converts to a writable view") {
  float values[6] = {};
  ts::check(ts::from_mdspan(std::mdspan<float, std::extents<int, 2, 3>, std::layout_left>(values)))(
      1, 2) = 9;
  CHECK(values[5] == 9);
}

TEST_CASE("a view that an mdspan cannot represent is rejected") {
  using any_layout = matrix<std::layout_stride>;
  CHECK_THAT(get_error_message<matrix<std::layout_right>>(make_strided_view({3, 5}, {1, 3})),
             ContainsSubstring("needs the stride 5 on axis 0, got 1"));
  CHECK_THAT(get_error_message<any_layout>(make_strided_view({3, 5}, {-5, 1}, 10)),
             ContainsSubstring("stride -5"));
  CHECK_THAT(get_error_message<any_layout>(make_strided_view({3, 5}, {0, 1})),
             ContainsSubstring("stride 0"));
  CHECK_THAT(get_error_message<any_layout>(make_strided_view({3, 5}, {1, 1})),
             ContainsSubstring("overlap"));
  CHECK_THAT(get_error_message<any_layout>(make_strided_view({3}, {1})),
             ContainsSubstring("expected rank 2"));
  CHECK_THAT((get_error_message<matrix<std::layout_right, std::extents<int, 2, 5>>>(
                 make_strided_view({3, 5}, {5, 1}))),
             ContainsSubstring("expected shape (2, 5), got (3, 5)"));
  CHECK_THAT(
      (get_error_message<std::mdspan<int, std::dextents<int, 1>>>(make_strided_view({3}, {1}))),
      ContainsSubstring("read-only"));
  const std::vector<int> storage(144);
  CHECK_THAT((get_error_message<matrix<std::layout_right, std::dextents<std::int8_t, 2>>>(
                 ts::check(ts::make_view(storage.data(), {12, 12})))),
             ContainsSubstring("index type"));
}

TEST_CASE("check returns the value or throws the status") {
  ts::result<std::unique_ptr<int>> named = std::make_unique<int>(3);
  CHECK(&ts::check(named) == &*named);
  const std::unique_ptr<int> moved = ts::check(std::move(named));
  CHECK(*moved == 3);
  CHECK_THROWS_AS(ts::check(ts::make_view(numbers, {-2})), ts::error);

  ts::status thrown;
  try {
    ts::check(make_strided_view({3}, {1}).expect_shape({4}));
  } catch (const ts::error& error) {
    CHECK(error.what() == std::string("expected shape (4,), got (3,)"));
    thrown = error.status();
  }
  CHECK(thrown.code() == ts::errc::shape_mismatch);
}

TEST_CASE("a braced shape takes extents of any integer types") {
  const std::size_t rows = 3;
  const short columns = 5;
  CHECK(ts::check(ts::make_view(numbers, {rows, columns}))(2, 4) == 14);
  CHECK(
      make_strided_view({rows, columns}, {5U, 1L}).expect_shape({ts::any_extent, std::size_t{5}}));
}
