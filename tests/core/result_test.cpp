// result<T> constructs and destroys its value exactly once, whichever states it passes through.
#include <catch2/catch_test_macros.hpp>
#include <memory>
#include <string_view>
#include <tensorspan/tensorspan.hpp>
#include <type_traits>
#include <utility>

namespace ts = tensorspan;

static_assert(std::is_trivially_copyable_v<ts::result<ts::any_view>>);
static_assert(std::is_nothrow_move_constructible_v<ts::result<std::unique_ptr<int>>>);
static_assert(!std::is_copy_constructible_v<ts::result<std::unique_ptr<int>>>);
static_assert(!std::is_copy_assignable_v<ts::result<std::unique_ptr<int>>>);

TEST_CASE("a result owns its value through copies, moves and assignments") {
  using shared_result = ts::result<std::shared_ptr<int>>;
  const auto value = std::make_shared<int>(7);
  const shared_result failure = ts::status::failure(ts::errc::device, "cause");
  {
    shared_result first = value;
    shared_result second = first;
    CHECK(value.use_count() == 3);
    second = failure;
    CHECK(value.use_count() == 2);
    CHECK(std::string_view(second.error().message()) == "cause");
    second = std::move(first);
    CHECK(second.error().has_value());
    CHECK(value.use_count() == 2);
    const shared_result& alias = second;
    second = alias;
    first = second;
    CHECK(*first.value() == 7);
    CHECK(value.use_count() == 3);
  }
  CHECK(value.use_count() == 1);
}
