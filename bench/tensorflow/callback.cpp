// Measures the time that a callback of 512 samples spends in the hand-off. Usage: callback MODELS.
// Callbacks are paced at 48 kHz, so each starts with cold caches, while a worker runs the dense
// model.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <tensorspan/realtime.hpp>
#include <tensorspan/tensorflow.hpp>
#include <thread>
#include <vector>

namespace ts = tensorspan;
namespace rt = ts::realtime;
using timer = std::chrono::steady_clock;

int main(int argc, char** argv) {
  if (argc != 2) return std::fputs("usage: callback MODELS\n", stderr), 2;
  const std::string model_directory = std::string(argv[1]) + "/dense";
  const auto model =
      ts::tf::saved_model::load(model_directory.c_str(), ts::tf::preset::single_threaded).value();
  ts::tf::runner runner(model.session(), model.graph(), ts::tf::converting_to<>);
  const auto run_block = [&runner](const rt::block<float>& block) {
    TENSORSPAN_TRY(runner.input("serving_default_x", block.input));
    TENSORSPAN_TRY(runner.output("StatefulPartitionedCall", block.output));
    return runner.run();
  };
  std::vector<float> input(512, 0.5F), output(512);
  if (!run_block({input, output, 512, 0})) return 1;

  auto handoff =
      rt::handoff<>::make({.model_frames = 512, .host_frames = 512, .host_frames_fixed = true})
          .value();
  handoff.start(run_block);
  std::vector<double> times(2000);
  auto next_callback = timer::now();
  for (double& time : times) {
    std::this_thread::sleep_until(next_callback +=
                                  std::chrono::nanoseconds{512'000'000'000 / 48000});
    const auto start = timer::now();
    handoff.process(input.data(), output.data(), 512);
    time = std::chrono::duration<double, std::micro>(timer::now() - start).count();
  }
  std::ranges::sort(times);
  std::printf(
      "%zu callbacks: median %.2f us, 99th percentile %.2f us, worst %.2f us; %llu late blocks\n",
      times.size(), times[times.size() / 2], times[times.size() * 99 / 100], times.back(),
      static_cast<unsigned long long>(handoff.count().late_blocks));
  return handoff.count().failed_blocks != 0;
}
