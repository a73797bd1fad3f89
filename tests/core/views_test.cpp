// The public interface of the core. tests/kernels covers values and layouts.
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <complex>
#include <numeric>
#include <string>
#include <tensorspan/tensorspan.hpp>
#include <thread>
#include <vector>

namespace ts = tensorspan;
using ts::errc;

static_assert(std::is_trivially_copyable_v<ts::any_view>);
static_assert(std::is_trivially_copyable_v<ts::tensor_view<float, 2>>);
static_assert(std::is_trivially_copyable_v<ts::status>);
static_assert(std::is_trivially_copyable_v<ts::result<ts::any_view>>);
static_assert(std::is_convertible_v<ts::tensor_view<float, 2>, ts::tensor_view<const float>>);
static_assert(!std::is_convertible_v<ts::tensor_view<const float>, ts::tensor_view<float>>);
static_assert(!std::is_constructible_v<ts::any_view, std::vector<float>>);
static_assert(ts::dtype_of<const long long> == ts::dtype::int64);
static_assert(ts::dtype_of<std::complex<double>> == ts::dtype::complex128);
static_assert(ts::dtype_of<char> == ts::dtype::none);

namespace {

std::string get_message(const ts::status& status) { return status.message(); }

std::vector<ts::index_type> to_vector(const ts::dims& values) {
  return {values.begin(), values.end()};
}

}  // namespace

TEST_CASE("dims owns a braced list and borrows a span") {
  const auto make_shape = [](std::size_t row_count) -> ts::dims { return {row_count, 3}; };
  const ts::dims first = make_shape(4);
  ts::dims second = make_shape(5);
  CHECK(to_vector(first) == std::vector<ts::index_type>{4, 3});
  second = first;
  CHECK(to_vector(second) == to_vector(first));
  CHECK(second.data() != first.data());

  const std::vector<ts::index_type> extents{1, 2};
  second = extents;
  CHECK(ts::dims(second).data() == extents.data());
  const float value = 0;
  CHECK(ts::make_view(&value, {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1})
            .error()
            .code() == errc::limit_exceeded);
}

TEST_CASE("a result from a successful status is a failure") {
  const ts::result<int> outcome = ts::status();
  CHECK(!outcome);
  CHECK(outcome.error().code() == errc::invalid_data);
}

TEST_CASE("a failed copy or part leaves the destination unchanged unless it is scratch memory") {
  for (const std::size_t size : {4U, 100'000U}) {
    std::vector<double> source(size, 1);
    source.back() = 1e300;
    const ts::tensor_view view{std::span{source}};
    std::vector<float> out(size, 9);
    CHECK(view.copy_into(out).code() == errc::out_of_range);
    CHECK(view.copy_into(out, ts::cast::checked, {1, 2}).code() == errc::out_of_range);
    CHECK(out == std::vector<float>(size, 9));
    CHECK(view.copy_into(out, {.preserve_on_error = false}).code() == errc::out_of_range);
    CHECK(out[0] == 1);
  }
}

TEST_CASE("a span is a vector") {
  const std::vector<int> numbers{1, 2, 3};
  const ts::any_view view{std::span{numbers}};
  CHECK(view.type() == ts::dtype::int32);
  CHECK(view.byte_order() == std::endian::native);
  CHECK(!view.writable());
  CHECK(ts::tensor_view(std::span{numbers})[2] == 3);

  std::array<float, 3> out{};
  REQUIRE(view.copy_into(out));
  CHECK(out == std::array<float, 3>{1, 2, 3});
  CHECK(get_message(view.copy_into(std::span{out}.first(2))) == "expected 2 values, got 3");
  CHECK(view.copy_into(out, ts::cast::checked, {2, 2}).code() == errc::invalid_data);
  CHECK(ts::any_view().copy_into(std::span<float>{}));
}

TEST_CASE("a typed view indexes and copies any strides") {
  std::vector<float> memory(6);
  std::iota(memory.begin(), memory.end(), 0.0F);
  const auto view = ts::make_view<2>(memory.data() + 2, {3, 2}, {-1, 3}).value();
  CHECK(view.extent(0) == 3);
  CHECK(view.stride(0) == -1);
  CHECK(!view.is_contiguous());
  CHECK(view(1, 1) == 4);
  CHECK(view[2][1] == 3);
  view(0, 0) = 9;

  std::vector<float> out(6);
  REQUIRE(view.copy_into(out));
  CHECK(out == std::vector<float>{9, 5, 1, 4, 0, 3});
  const ts::tensor_view<const float> erased_rank = view;
  CHECK(to_vector(erased_rank.shape()) == to_vector({3, 2}));
  CHECK(to_vector(erased_rank.erased().byte_strides()) == to_vector({-4, 12}));
  CHECK(ts::make_view<0>(memory.data(), {}).value()() == 0);
}

TEST_CASE("the strides of axes of extent 0 or 1 are ignored") {
  float value = 1;
  CHECK(ts::make_view(&value, {1, 1}, {INT64_MIN, 77})->is_contiguous());
  const auto empty_view = ts::make_view(static_cast<float*>(nullptr), {5, 0}, {INT64_MAX, 3});
  REQUIRE(empty_view);
  CHECK(empty_view->empty());
  CHECK(empty_view->copy_into(std::span<float>{}));
}

TEST_CASE("an invalid layout is rejected") {
  float value = 0;
  constexpr ts::index_type huge = ts::index_type{1} << 61;
  CHECK(get_message(ts::make_view(&value, {2, -3}).error()) == "axis 1 has the negative extent -3");
  CHECK(ts::make_view(&value, {huge, 0, huge}).error().code() == errc::limit_exceeded);
  CHECK(ts::make_view(&value, {huge}).error().code() == errc::limit_exceeded);
  CHECK(ts::make_view(&value, {3}, {huge}).error().code() == errc::limit_exceeded);
  CHECK(ts::make_view(&value, {2}, {INT64_MIN}).error().code() == errc::limit_exceeded);
  CHECK(ts::make_view(&value, std::vector<ts::index_type>(17, 1)).error().code() ==
        errc::limit_exceeded);
  CHECK(ts::make_view(&value, std::vector<ts::index_type>(16, 1)));
  CHECK(get_message(ts::make_view(&value, {1, 1}, {1}).error()) == "got 1 strides for 2 axes");
  CHECK(ts::make_view(static_cast<float*>(nullptr), {1}).error().code() == errc::invalid_data);
  CHECK(ts::any_view::make({.data = &value}).error().code() == errc::unsupported_type);
}

TEST_CASE("a typed view requires a matching dtype, rank and mutability") {
  const std::array<std::uint8_t, 3> bytes{0, 1, 2};
  const auto make_bool_view = [&](ts::index_type size) {
    return ts::any_view::make(
               {.data = bytes.data(), .type = ts::dtype::boolean, .shape = std::span{&size, 1}})
        .value();
  };
  CHECK(make_bool_view(2).as<const bool>().value()(1));
  CHECK(make_bool_view(3).as<const bool>().error().code() == errc::layout_mismatch);
  CHECK(make_bool_view(2).as<bool>().error().code() == errc::read_only);
  CHECK(get_message(make_bool_view(2).as<const float>().error()) ==
        "expected dtype float32, got bool");
  CHECK(get_message(make_bool_view(2).as<const bool, 2>().error()) ==
        "expected rank 2, got shape (2,)");
  CHECK(get_message(make_bool_view(2).expect_shape({ts::any_extent, 4})) ==
        "expected shape (any, 4), got (2,)");
}

TEST_CASE("a long message is truncated with an ellipsis") {
  const auto status = ts::status::failure(errc::invalid_data, "%s", std::string(999, 'x').c_str());
  CHECK(get_message(status) == std::string(251, 'x') + "...");
  CHECK(ts::result<int>(status).value_or(7) == 7);
}

TEST_CASE("the parts of a copy run on the caller's threads") {
  std::vector<int> memory(3 * 1001);
  std::iota(memory.begin(), memory.end(), 0);
  const auto planes = ts::make_view(memory.data(), {3, 1001}, {1, 3}).value();
  std::vector<float> expected(memory.size());
  std::vector<float> actual(memory.size());
  REQUIRE(planes.copy_into(expected));

  std::array<ts::status, 4> outcomes;
  std::vector<std::thread> threads;
  threads.reserve(outcomes.size());
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    threads.emplace_back([&, i] {
      outcomes[i] = planes.copy_into(actual, ts::cast::checked, {i, outcomes.size()});
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const ts::status& outcome : outcomes) CHECK(outcome);
  CHECK(actual == expected);
}

TEST_CASE("one shared byte is an overlap, and a gap between elements is not") {
  for (const int stride : {4, 12, -4, -12}) {
    for (int start = 0; start < 38; ++start) {
      std::array<std::uint8_t, 40> memory{};
      const ts::index_type strides[] = {stride};
      const ts::index_type shape[] = {2};
      const auto source = ts::any_view::make(
          {.data = &memory[16], .type = ts::dtype::int32, .shape = shape, .strides = strides});
      const auto overlaps_element = [&](int element) {
        return start + 2 > element && start < element + 4;
      };
      CAPTURE(stride, start);
      CHECK(source->copy_into(std::span{memory.data() + start, 2}).code() ==
            (overlaps_element(16) || overlaps_element(16 + stride) ? ts::errc::overlap
                                                                   : ts::errc::ok));
    }
  }
}
