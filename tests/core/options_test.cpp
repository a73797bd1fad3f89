// The C++ spelling of the options. tests/kernels/ checks their values.
#include <catch2/catch_test_macros.hpp>
#include <string>
#include <tensorspan/tensorspan.hpp>
#include <vector>

namespace ts = tensorspan;

TEST_CASE("options are written in place, and a mutable view is a destination") {
  const std::vector<std::uint8_t> values{1, 2, 3, 4};
  const std::vector<double> row_scales{10, 100};
  const std::vector<unsigned> ids{1, 0};
  std::vector<float> out(6);
  const auto columns = ts::make_view(out.data(), {2, 3}, {1, 2}).value();
  REQUIRE(ts::make_view(values.data(), {2, 2})
              ->copy_into(columns,
                          {.scale = {row_scales, 0}, .offset = 0.5, .pad = -1, .indices = ids}));
  CHECK(out == std::vector<float>{30.5, 100.5, 40.5, 200.5, -1, -1});
}

TEST_CASE("a view gives a row or a range of rows") {
  const std::vector<int> values{0, 1, 2, 3, 4, 5};
  const ts::any_view columns = ts::make_view(values.data(), {3, 2}, {1, 3}).value();
  std::vector<float> out(4);
  REQUIRE(columns.slice_rows(1, 2)->copy_into(out));
  CHECK(out == std::vector<float>{1, 4, 2, 5});
  REQUIRE(columns.row(0)->copy_into(std::span{out}.first(2)));
  CHECK(out == std::vector<float>{0, 3, 2, 5});
  CHECK(columns.slice_rows(3, 0)->size() == 0);
  CHECK(std::string(columns.slice_rows(2, 2).error().message()) ==
        "2 rows from row 2 are outside the shape (3, 2)");
  CHECK_FALSE(columns.row(-1));
}

TEST_CASE("an operand or the indices must not be part of the destination") {
  const std::vector<float> values{1, 2};
  std::vector<float> out{3, 4};
  const ts::status outcome = ts::any_view(std::span{values}).copy_into(out, {.scale = out});
  CHECK(std::string(outcome.message()) == "scale and the destination share memory");
  CHECK(out == std::vector<float>{3, 4});
}
