// Views of tensors, and tensors from views.
#include <array>
#include <complex>
#include <numeric>

#include "session.hpp"

using complex = std::complex<double>;
using shape = std::vector<std::int64_t>;

TEST_CASE("every numeric type reads as Python's TensorFlow reads it, and copies back") {
  std::vector<std::string> files{"types.pb"};
  if (std::string_view(TF_Version()) >= "2.22") files.emplace_back("newer_types.pb");
  std::size_t type_count = 0;
  for (const std::string& file : files) {
    const test_session model(file);
    std::size_t position = 0;
    while (TF_Operation* operation = TF_GraphNextOperation(model.graph.get(), &position)) {
      const std::string name = TF_OperationName(operation);
      if (!name.starts_with("values/")) continue;
      CAPTURE(name);
      ++type_count;
      const tf::tensor values = model.fetch(name);
      const auto expected = get_values<complex>(model.fetch("expected/" + name.substr(7)).get());
      const ts::any_view view = tf::view(values.get()).value();
      CHECK(ts::name_of(view.type()) == name.substr(7));
      CHECK_FALSE(view.writable());
      REQUIRE_OK(view.expect_shape({10, 300}));
      std::vector<complex> actual(3000);
      REQUIRE_OK(view.copy_into(actual));
      CHECK(actual == expected);

      const std::int64_t extents[] = {300, 10}, strides[] = {1, 300};
      const tf::tensor transposed =
          tf::copy(ts::any_view::make({.data = view.data(),
                                       .type = view.type(),
                                       .shape = extents,
                                       .strides = strides,
                                       .stride_unit = ts::size_of(view.type())})
                       .value())
              .value();
      CHECK(TF_TensorType(transposed.get()) == TF_TensorType(values.get()));
      CHECK(get_shape(transposed.get()) == shape{300, 10});
      REQUIRE_OK(tf::view(transposed.get())->copy_into(actual));
      std::size_t mismatch_count = 0;
      for (std::size_t i = 0; i < 3000; ++i)
        mismatch_count += actual[i] != expected[i % 10 * 300 + i / 10];
      CHECK(mismatch_count == 0);
    }
  }
  CHECK(type_count == (files.size() == 1 ? 22 : 25));
}

TEST_CASE("a typed view is the tensor's own memory") {
  const tf::tensor values = allocate_tensor(TF_FLOAT, {2, 3}, 24);
  auto* data = static_cast<float*>(TF_TensorData(values.get()));
  std::iota(data, data + 6, 0.0F);
  CHECK(&tf::view<const float, 2>(values.get()).value()(1, 2) == data + 5);
  CHECK(tf::view<const float>(values.get())->rank() == 2);
  CHECK(get_message(tf::view<const int>(values.get())) == "expected dtype int32, got float32");
  CHECK(tf::view<const float, 1>(values.get()).error().code() == ts::errc::shape_mismatch);
  CHECK(tf::view(values.get())->as<float>().error().code() == ts::errc::read_only);
}

TEST_CASE("sizes come from the dims and are checked against the buffer") {
  const tf::tensor oversized = allocate_tensor(TF_FLOAT, {2}, 400);
  CHECK(tf::view(oversized.get())->size() == 2);
  for (const std::int64_t extent : {std::int64_t{101}, std::int64_t{1} << 62}) {
    TF_SetShape(oversized.get(), &extent, 1);
    CHECK(get_message(tf::view(oversized.get())).starts_with("a buffer of 400 bytes is too short"));
  }
  CHECK(tf::view(allocate_tensor(TF_FLOAT, {}, 4).get())->size() == 1);
  REQUIRE_OK(tf::view(allocate_tensor(TF_FLOAT, {3, 0}, 0).get())->expect_shape({3, 0}));
  CHECK(tf::view(allocate_tensor(TF_FLOAT, shape(17, 1), 4).get()).error().code() ==
        ts::errc::limit_exceeded);
  CHECK(get_message(tf::view(nullptr)) == "the TF_Tensor is null");
}

TEST_CASE("non-numeric types are rejected by name") {
  CHECK(get_message(tf::view(allocate_tensor(TF_STRING, {0}, 0).get())) ==
        "a TF_STRING tensor does not hold numbers");
  for (const TF_DataType type : {TF_QINT8, TF_QUINT8, TF_QINT16, TF_QUINT16, TF_QINT32})
    CHECK(get_message(tf::view(allocate_tensor(type, {1}, 4).get())).find("scale") !=
          std::string::npos);
}

TEST_CASE("borrow shares memory only when TensorFlow can read it without conversion") {
  alignas(64) std::array<float, 64> data{};
  std::iota(data.begin(), data.end(), 0.0F);
  for (std::size_t offset = 0; offset <= 16; ++offset) {
    const std::span<const float> source(&data[offset], 8);
    const tf::tensor borrowed = tf::borrow(source).value();
    CHECK((TF_TensorData(borrowed.get()) == source.data()) == (offset % 16 == 0));
    CHECK(get_values<float>(borrowed.get()) == std::vector(source.begin(), source.end()));
  }
  CHECK(TF_TensorData(tf::borrow<float>(std::span{data})->get()) == data.data());
  CHECK(TF_TensorData(tf::copy(std::span{data})->get()) != data.data());

  const auto strided = ts::make_view(data.data(), {2, 2}, {1, 8}).value();
  CHECK(get_values<float>(tf::borrow(strided)->get()) == std::vector<float>{0, 8, 1, 9});
  CHECK(get_values<int>(tf::borrow<int>(strided)->get()) == std::vector{0, 8, 1, 9});

  alignas(64) const std::uint8_t bytes[] = {0, 0, 1, 2};
  const auto make_big_endian_view = [&](ts::dtype type, std::int64_t count) {
    return ts::any_view::make(
               {.data = bytes, .type = type, .shape = {&count, 1}, .byte_order = std::endian::big})
        .value();
  };
  CHECK(get_values<int>(tf::borrow(make_big_endian_view(ts::dtype::int32, 1))->get()) ==
        std::vector{258});
  CHECK(get_values<char>(tf::borrow(make_big_endian_view(ts::dtype::boolean, 4))->get()) ==
        std::vector<char>{0, 0, 1, 1});
}

TEST_CASE("copy keeps scalars and empty shapes, and follows the cast policy") {
  const float value = 2.5F;
  CHECK(get_shape(tf::copy(ts::make_view(&value, {}).value())->get()).empty());
  CHECK(get_shape(tf::borrow(ts::make_view(&value, {2, 0}).value())->get()) == shape{2, 0});
  const std::span source(&value, 1);
  CHECK(tf::copy<int>(source).error().code() == ts::errc::inexact);
  CHECK(get_values<int>(tf::copy<int>(source, ts::cast::saturate)->get()) == std::vector{2});
  const long double wide = 3;
  CHECK(get_message(tf::copy(std::span(&wide, 1))) == "TensorFlow has no longdouble");
  CHECK(get_values<float>(tf::copy<float>(std::span(&wide, 1))->get()) == std::vector{3.0F});
}

TEST_CASE("dims that would abort TensorFlow are errors") {
  const std::uint8_t value = 0;
  constexpr std::int64_t huge = std::int64_t{1} << 60;
  CHECK(ts::make_view(&value, {-1}).error().code() == ts::errc::invalid_data);
  CHECK(ts::make_view(&value, {0, huge, huge}).error().code() == ts::errc::limit_exceeded);
  const auto broadcast = ts::make_view(&value, {huge}, {0}).value();
  CHECK(tf::copy(broadcast).error().code() == ts::errc::limit_exceeded);
  CHECK(tf::copy<complex>(broadcast).error().code() == ts::errc::limit_exceeded);
  CHECK(get_shape(tf::copy<complex>(ts::make_view(&value, {huge, 0}).value())->get()) ==
        shape{huge, 0});
}
