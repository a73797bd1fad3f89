// Times one run of a model, with the C API and with a runner. Usage: runs MODELS CONFIG [flags]. A
// process tests one configuration, since its first session sizes the global thread pools.
#include <benchmark/benchmark.h>

#include <cstring>
#include <string>
#include <tensorspan/tensorflow.hpp>
#include <vector>

namespace ts = tensorspan;
namespace tf = ts::tf;

namespace {

struct workload {
  const tf::saved_model* model;
  const char* output;
  std::int64_t row_count;  // of 512 input values
  std::size_t output_size;
};

/// Allocates the input, runs, and copies to a new vector. Names and the status are made once.
void benchmark_c_api(benchmark::State& state, const workload& load) {
  const std::vector<float> x(static_cast<std::size_t>(load.row_count) * 512, 0.5F);
  const TF_Output input{TF_GraphOperationByName(load.model->graph(), "serving_default_x"), 0};
  const TF_Output output{TF_GraphOperationByName(load.model->graph(), load.output), 0};
  const tf::detail::owned_status status(TF_NewStatus());
  for ([[maybe_unused]] auto iteration : state) {
    const std::int64_t shape[] = {load.row_count, 512};
    TF_Tensor* fed = TF_AllocateTensor(TF_FLOAT, shape, 2, x.size() * sizeof(float));
    std::memcpy(TF_TensorData(fed), x.data(), x.size() * sizeof(float));
    TF_Tensor* fetched = nullptr;
    TF_SessionRun(load.model->session(), nullptr, &input, &fed, 1, &output, &fetched, 1, nullptr, 0,
                  nullptr, status.get());
    if (fetched == nullptr) return state.SkipWithError(TF_Message(status.get()));
    const auto* values = static_cast<const float*>(TF_TensorData(fetched));
    std::vector<float> y(values, values + TF_TensorElementCount(fetched));
    benchmark::DoNotOptimize(y.data());
    TF_DeleteTensor(fed);
    TF_DeleteTensor(fetched);
  }
}

void benchmark_runner(benchmark::State& state, const workload& load, bool into_span) {
  const std::vector<float> x(static_cast<std::size_t>(load.row_count) * 512, 0.5F);
  std::vector<float> y(load.output_size);
  tf::runner runner(load.model->session(), load.model->graph(), tf::converting_to<float>);
  ts::status s = runner.input("serving_default_x", std::span{x});
  if (s) s = into_span ? runner.output(load.output, y) : runner.output(load.output);
  for ([[maybe_unused]] auto iteration : state) {
    if (s) s = runner.run();
    if (!s) return state.SkipWithError(s.message());
  }
}

void register_benchmarks(const std::string& name, const workload& load) {
  for (auto* registered :
       {benchmark::RegisterBenchmark(name + "/usual", benchmark_c_api, load),
        benchmark::RegisterBenchmark(name + "/span", benchmark_runner, load, true),
        benchmark::RegisterBenchmark(name + "/view", benchmark_runner, load, false)})
    registered->UseRealTime()->Unit(benchmark::kMicrosecond);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc != 3) return std::fputs("usage: runs MODELS CONFIG\n", stderr), 2;
  const std::string models = argv[1], name = argv[2];
  const std::string_view config = name == "calling_thread"    ? tf::preset::calling_thread
                                  : name == "single_threaded" ? tf::preset::single_threaded
                                                              : std::string_view{};
  const auto dense = tf::saved_model::load((models + "/dense").c_str(), config).value();
  const auto wide = tf::saved_model::load((models + "/wide").c_str(), config).value();
  register_benchmarks("dense, 1 row", {&dense, "StatefulPartitionedCall", 1, 512});
  register_benchmarks("dense, 100 rows", {&dense, "StatefulPartitionedCall", 100, 51200});
  for (const std::int64_t mebibytes : {1, 16, 64}) {
    register_benchmarks(
        std::to_string(mebibytes) + " MiB output",
        {&wide, "PartitionedCall", mebibytes, static_cast<std::size_t>(mebibytes) << 18});
  }
  benchmark::RunSpecifiedBenchmarks();
}
