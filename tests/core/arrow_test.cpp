// The Arrow adapter without Python, on Arrow's own structs. tests/python has the real producers.
#include <arrow/c/abi.h>

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <cerrno>
#include <cstddef>
#include <string>
#include <tensorspan/arrow.hpp>
#include <vector>

namespace ts = tensorspan;
using ts::errc;

static_assert(sizeof(ts::arrow::schema) == sizeof(ArrowSchema) &&
              offsetof(ts::arrow::schema, dictionary) == offsetof(ArrowSchema, dictionary));
static_assert(sizeof(ts::arrow::array) == sizeof(ArrowArray) &&
              offsetof(ts::arrow::array, buffers) == offsetof(ArrowArray, buffers));
static_assert(sizeof(ts::arrow::stream) == sizeof(ArrowArrayStream));

namespace {

int release_count = 0;

template <class Struct>
void release(Struct* released) {
  released->release = nullptr;
  ++release_count;
}

/// The rows [2, 3] and [4, 5], with an offset at both levels.
struct list_array_fixture {
  std::array<std::int16_t, 7> numbers{-1, 0, 1, 2, 3, 4, 5};
  std::uint8_t validity = 0xfe;
  std::array<const void*, 2> number_buffers{&validity, numbers.data()};
  ArrowArray values{6, -1, 1, 2, 0, number_buffers.data(), nullptr, nullptr, &release, nullptr};
  ArrowArray* values_pointer = &values;

  std::array<std::int32_t, 4> offsets{0, 2, 4, 6};
  std::array<const void*, 2> row_buffers{nullptr, offsets.data()};
  ArrowArray rows{2, 0, 1, 2, 1, row_buffers.data(), &values_pointer, nullptr, &release, nullptr};

  ArrowSchema item{"s", "item", nullptr, 0, 0, nullptr, nullptr, &release, nullptr};
  ArrowSchema* item_pointer = &item;
  ArrowSchema type{"+l", "", nullptr, 0, 1, &item_pointer, nullptr, &release, nullptr};

  errc try_copy() const {
    std::array<float, 4> out{};
    const auto source = ts::arrow::acquire(&type, &rows);
    return source ? source->copy_into(out).code() : source.error().code();
  }
};

/// A stream that yields `remaining` copies of the list array, and then returns `code`.
struct stream_fixture : list_array_fixture {
  int remaining = 9;
  int code = 0;
  ArrowArrayStream stream{[](ArrowArrayStream* self, ArrowSchema* out) {
                            return *out = static_cast<stream_fixture*>(self->private_data)->type, 0;
                          },
                          [](ArrowArrayStream* self, ArrowArray* out) {
                            auto& state = *static_cast<stream_fixture*>(self->private_data);
                            *out = state.remaining-- > 0 ? state.rows : ArrowArray{};
                            return out->release == nullptr ? state.code : 0;
                          },
                          [](ArrowArrayStream* /*self*/) { return "injected read error"; },
                          &release, this};
};

}  // namespace

TEST_CASE_METHOD(list_array_fixture,
                 "a borrowed Arrow array is copied or viewed, and not released") {
  release_count = 0;
  for (const char* format : {"+l", "+w:2"}) {
    type.format = format;
    const auto source = ts::arrow::acquire(&type, &rows);
    REQUIRE(source->expect_shape({2, 2}));
    CHECK(source->type() == ts::dtype::int16);
    std::array<float, 4> out{};
    REQUIRE(source->copy_into(out));
    CHECK(out == std::array<float, 4>{2, 3, 4, 5});
    CHECK(source->view()->data() == &numbers[3]);
    CHECK(source->copy_into(std::span{out}.first(3)).code() == errc::size_mismatch);
  }
  CHECK(release_count == 0);
}

TEST_CASE_METHOD(list_array_fixture, "a null is found though its count is unknown") {
  validity = 0xdf;
  CHECK(try_copy() == errc::missing_value);
}

TEST_CASE_METHOD(list_array_fixture, "malformed Arrow data is rejected") {
  SECTION("released") { rows.release = nullptr; }
  SECTION("a child that is too short") { values.length = 5; }
  SECTION("a negative offset") { rows.offset = -1; }
  SECTION("decreasing offsets") { offsets[3] = 3; }
  SECTION("no data buffer") { number_buffers[1] = nullptr; }
  SECTION("nulls with no bitmap") { rows.null_count = 1; }
  SECTION("no child array") { rows.n_children = 0; }
  SECTION("no child schema") { type.children = nullptr; }
  SECTION("no width") { type.format = "+w:"; }
  CHECK(try_copy() == errc::invalid_data);
}

TEST_CASE_METHOD(list_array_fixture, "a recursive Arrow type is rejected") {
  item_pointer = &type;
  CHECK(try_copy() == errc::limit_exceeded);
}

TEST_CASE_METHOD(stream_fixture, "an Arrow stream's schema and chunks are each released once") {
  release_count = 0;
  SECTION("after success") {
    const auto source = ts::arrow::acquire(&stream);
    std::vector<float> out(source->size());
    REQUIRE(source->copy_into(out));
    CHECK(out.size() == 36);
    CHECK(out.back() == 5);
    CHECK(release_count == 0);
  }
  SECTION("after a failure") {
    code = EIO;
    CHECK(std::string(ts::arrow::acquire(&stream).error().message())
              .ends_with("injected read error"));
  }
  CHECK(release_count == 10);
}
