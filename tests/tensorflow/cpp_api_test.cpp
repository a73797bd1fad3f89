// tensorflow::Tensor, from the C++ API.
#include <tensorflow/core/framework/tensor.h>
#undef CHECK

#include <catch2/catch_test_macros.hpp>
#include <tensorspan/tensorflow.hpp>
#include <tensorspan/tensorflow/strings.hpp>

namespace ts = tensorspan;
using tensorflow::Tensor;

template <class Source>
concept viewable = requires { ts::tf::view(std::declval<Source>()); };
static_assert(viewable<Tensor&> && viewable<const Tensor&> && !viewable<Tensor>);

TEST_CASE("a tensorflow::Tensor and its slices are viewed in place") {
  Tensor matrix(tensorflow::DT_INT32, {3, 2});
  for (int i = 0; i < 6; ++i) matrix.flat<int>()(i) = i;
  CHECK(&ts::tf::view<const int, 2>(matrix).value()(2, 1) == &matrix.matrix<int>()(2, 1));
  CHECK_FALSE(ts::tf::view(matrix)->writable());

  const Tensor rows = matrix.Slice(1, 3);
  const auto view = ts::tf::view<const int, 2>(rows).value();
  CHECK(view.extent(0) == 2);
  CHECK(view(0, 1) == 3);

  const Tensor scalar(2.5F), empty;
  CHECK(ts::tf::view<const float, 0>(scalar).value()() == 2.5F);
  CHECK(ts::tf::view(empty).value().size() == 0);
}

TEST_CASE("a tensorflow::Tensor of strings is viewed in place") {
  Tensor text(tensorflow::DT_STRING, {2});
  text.flat<tensorflow::tstring>()(1) = std::string(40, 'x');
  const ts::strings_view view = ts::tf::view_strings(text).value();
  CHECK(view.at(0).value().empty());
  CHECK(view.at(1).value() == std::string(40, 'x'));
}

TEST_CASE("a tensorflow::Tensor without numbers in host memory is rejected") {
  const Tensor text("text"), quantized(tensorflow::DT_QINT8, {1});
  CHECK(ts::tf::view(text).error().code() == ts::errc::unsupported_type);
  CHECK(ts::tf::view(quantized).error().code() == ts::errc::unsupported_type);

  struct device_allocator : tensorflow::Allocator {
    std::string Name() override { return "device"; }
    void* AllocateRaw(std::size_t, std::size_t size) override {
      return size <= 64 ? memory : nullptr;
    }
    void DeallocateRaw(void*) override {}
    tensorflow::AllocatorMemoryType GetMemoryType() const override {
      return tensorflow::AllocatorMemoryType::kDevice;
    }
    alignas(64) char memory[64] = {};
  } device;
  const Tensor on_device(&device, tensorflow::DT_FLOAT, {2});
  const Tensor unallocated(&device, tensorflow::DT_FLOAT, {100});
  CHECK(ts::tf::view(on_device).error().code() == ts::errc::device);
  CHECK(ts::tf::view(unallocated).error().code() == ts::errc::invalid_data);
}
