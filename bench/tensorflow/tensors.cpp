// Compares creating and reading tensors with the equivalent unchecked C API calls.
#include <benchmark/benchmark.h>

#include <cstring>
#include <memory>
#include <string>
#include <tensorspan/tensorflow.hpp>
#include <tensorspan/tensorflow/strings.hpp>
#include <vector>

namespace tf = tensorspan::tf;

namespace {

template <class Step>
void register_benchmark(const std::string& name, const Step& step) {
  benchmark::RegisterBenchmark(name, [step](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(step());
  });
}

void register_numeric_benchmarks(std::int64_t count) {
  const std::string size = std::to_string(count) + " floats/";
  const auto values = std::make_shared<std::vector<float>>(count, 0.5F);
  const std::size_t bytes = values->size() * sizeof(float);
  const std::shared_ptr<TF_Tensor> source_tensor = tf::copy(std::span{*values}).value();
  register_benchmark("make " + size + "by hand", [=] {
    tf::tensor tensor(TF_AllocateTensor(TF_FLOAT, &count, 1, bytes));
    std::memcpy(TF_TensorData(tensor.get()), values->data(), bytes);
    return tensor;
  });
  register_benchmark("make " + size + "copy", [=] { return tf::copy(std::span{*values}).value(); });
  register_benchmark("read " + size + "by hand", [=] {
    return std::memcpy(values->data(), TF_TensorData(source_tensor.get()), bytes);
  });
  register_benchmark("read " + size + "view",
                     [=] { return tf::view(source_tensor.get())->copy_into(*values).code(); });
}

void register_string_benchmarks(std::int64_t count) {
  const std::string size = std::to_string(count) + " strings/";
  const auto text = std::make_shared<std::vector<std::string>>();
  for (std::int64_t i = 0; i < count; ++i) text->emplace_back(i * 7 % 40, 'x');
  register_benchmark("make " + size + "by hand", [=] {
    tf::tensor tensor(TF_AllocateTensor(TF_STRING, &count, 1, text->size() * sizeof(TF_TString)));
    auto* item = static_cast<TF_TString*>(TF_TensorData(tensor.get()));
    for (const std::string& next : *text) {
      TF_StringInit(item);
      TF_StringCopy(item++, next.data(), next.size());
    }
    return tensor;
  });
  register_benchmark("make " + size + "copy_strings",
                     [=] { return tf::copy_strings(std::span{*text}).value(); });
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const std::int64_t count : {500, 3'000'000}) register_numeric_benchmarks(count);
  for (const std::int64_t count : {10, 100'000}) register_string_benchmarks(count);
  benchmark::RunSpecifiedBenchmarks();
}
