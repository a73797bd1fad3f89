// Runs a stateful model for a simulated audio device: audio_callback DIRECTORY/echo OUTPUT.f32
// Writes one second of raw mono float32, at 48 kHz.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <tensorspan/realtime.hpp>
#include <tensorspan/tensorflow.hpp>
#include <thread>
#include <vector>

namespace ts = tensorspan;
namespace rt = ts::realtime;

constexpr std::size_t sample_rate = 48000;
constexpr std::size_t model_frames = 256;

static int report_error(const ts::status& error) {
  std::fprintf(stderr, "%s\n", error.message());
  return 1;
}

int main(int argc, char** argv) {
  if (argc != 3) return std::fputs("usage: audio_callback MODEL OUTPUT\n", stderr), 2;
  const auto model = ts::tf::saved_model::load(argv[1], ts::tf::preset::single_threaded);
  if (!model) return report_error(model.error());

  ts::tf::runner runner(model->session(), model->graph(), ts::tf::converting_to<float>);
  const std::array<float, 3 * model_frames> initial_state{};
  ts::status s = runner.input("serving_default_state", std::span{initial_state});
  if (s) s = runner.feed_back("PartitionedCall:1", "serving_default_state");
  const auto run_block = [&runner](const rt::block<float>& block) {
    if (block.after_gap) runner.reset_state();
    TENSORSPAN_TRY(runner.input("serving_default_audio", block.input));
    TENSORSPAN_TRY(runner.output("PartitionedCall:0", block.output));
    return runner.run();
  };

  // TensorFlow's first run is slow, so it happens before the stream starts.
  std::array<float, model_frames> scratch{};
  if (s) s = run_block({scratch, scratch, model_frames, 0});
  if (!s) return report_error(s);
  runner.reset_state();

  // The deadline is generous, since neither thread has a real-time priority here.
  auto handoff = rt::handoff<float>::make({.model_frames = model_frames,
                                           .host_frames = 480,
                                           .deadline_frames = sample_rate / 25,
                                           .backlog_blocks = 200});
  if (!handoff) return report_error(handoff.error());
  handoff->start(run_block);

  // The device: a plucked 440 Hz tone, in callbacks of varying length.
  std::vector<float> audio(sample_rate);
  for (std::size_t i = 0; i < sample_rate; ++i) {
    const double time = static_cast<double>(i) / sample_rate;
    audio[i] = static_cast<float>(std::exp(-3 * time) * std::sin(2764.6 * time));
  }
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t offset = 0, call = 0; offset < sample_rate; ++call) {
    const std::size_t frames = std::min(480 - call % 4 * 99, sample_rate - offset);
    handoff->process(&audio[offset], &audio[offset], frames, rt::dry{});  // the whole callback
    offset += frames;
    std::this_thread::sleep_until(start +
                                  std::chrono::microseconds{offset * 1000000 / sample_rate});
  }
  handoff->stop();

  const rt::counters count = handoff->count();
  std::printf("latency %zu frames; %llu frames of fallback; %llu blocks failed, %llu dropped\n",
              handoff->latency(), static_cast<unsigned long long>(count.fallback_frames),
              static_cast<unsigned long long>(count.failed_blocks),
              static_cast<unsigned long long>(count.dropped_blocks));
  std::ofstream file(argv[2], std::ios::binary);
  file.write(reinterpret_cast<const char*>(audio.data()), sample_rate * sizeof(float)).flush();
  if (!file) return std::fprintf(stderr, "could not write %s\n", argv[2]), 1;
}
