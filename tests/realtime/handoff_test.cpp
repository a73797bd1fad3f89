#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <deque>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <tensorspan/realtime.hpp>
#include <vector>

#include "fault_injecting_stream.hpp"

namespace ts = tensorspan;
namespace rt = ts::realtime;
using handoff = rt::handoff<int>;
using block = rt::block<int>;

namespace {

bool negate(const block& model_block) {
  std::ranges::transform(model_block.input, model_block.output.begin(), std::negate{});
  return true;
}

/// Processes the next mono frames of the signal 1, 2, 3, ...
struct test_host {
  template <class Fallback = rt::silence>
  std::vector<int> process_frames(std::size_t frames, Fallback fallback = {}) {
    std::vector<int> samples(frames);
    std::iota(samples.begin(), samples.end(), next);
    next += static_cast<int>(frames);
    stream.process(samples.data(), samples.data(), frames, fallback);
    return samples;
  }

  handoff stream;
  int next = 1;
};

/// Counts the late blocks when each result is ready `delay` frames after the callback that
/// submitted it.
std::uint64_t count_late_blocks(const rt::settings& config, std::size_t delay,
                                std::mt19937& random) {
  test_host driver{handoff::make(config).value()};
  std::deque<std::size_t> ready;
  for (std::size_t now = 0, submitted = 0; now < 20000;) {
    const std::size_t frames =
        config.host_frames_fixed ? config.host_frames : 1 + random() % config.host_frames;
    now += frames;
    for (; !ready.empty() && ready.front() <= now; ready.pop_front()) driver.stream.serve(negate);
    driver.process_frames(frames);
    for (; submitted < now / config.model_frames; ++submitted) ready.push_back(now + delay);
  }
  CHECK(driver.stream.count().dropped_blocks == 0);
  return driver.stream.count().late_blocks;
}

}  // namespace

TEST_CASE("equal fixed blocks cost one block of latency") {
  test_host driver{
      handoff::make({.model_frames = 2, .host_frames = 2, .host_frames_fixed = true}).value()};
  CHECK(driver.stream.latency() == 2);
  CHECK_FALSE(driver.stream.serve(negate));
  CHECK(driver.process_frames(2) == std::vector{0, 0});
  CHECK(driver.stream.serve(negate));
  CHECK_FALSE(driver.stream.serve(negate));
  CHECK(driver.process_frames(2) == std::vector{-1, -2});
  CHECK(driver.stream.count().fallback_frames == 0);
}

TEST_CASE("the latency is the minimum that returns every block its deadline") {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const rt::settings config{.model_frames = 1 + random() % 12,
                              .host_frames = 1 + random() % 4,
                              .host_frames_fixed = round % 2 == 0,
                              .deadline_frames = 1 + random() % 20};
    CAPTURE(config.model_frames, config.host_frames, config.deadline_frames, round);
    CHECK(count_late_blocks(config, config.deadline_frames, random) == 0);
    const std::size_t next_callback = config.host_frames_fixed ? config.host_frames : 1;
    CHECK(count_late_blocks(config, config.deadline_frames + next_callback, random) > 0);
  }
}

TEST_CASE("any block sizes and channels give the model's output, delayed by the latency") {
  std::mt19937 random(2);
  for (int round = 0; round < 300; ++round) {
    const rt::settings config{.model_frames = 1 + random() % 70,
                              .host_frames = 1 + random() % 70,
                              .input_channels = 1 + random() % 3,
                              .output_channels = 1 + random() % 3,
                              .backlog_blocks = random() % 3};
    const std::size_t input_channels = config.input_channels,
                      output_channels = config.output_channels, frame_count = 600;
    const bool planar = round % 2 == 0;
    const auto get_index = [&](std::size_t frame, std::size_t channel, std::size_t channels) {
      return planar ? channel * frame_count + frame : frame * channels + channel;
    };
    std::vector<int> input(frame_count * input_channels), output(frame_count * output_channels, 99),
        expected(frame_count * output_channels);
    for (int& sample : input) sample = static_cast<int>(random() % 1000);

    handoff stream = handoff::make(config).value();
    for (std::size_t frame = stream.latency(); frame < frame_count; ++frame) {
      for (std::size_t c = 0; c < output_channels; ++c)
        expected[get_index(frame, c, output_channels)] =
            input[get_index(frame - stream.latency(), (c + 1) % input_channels, input_channels)] +
            1;
    }
    bool aligned = true;
    const auto model = [&](const block& model_block) {
      aligned &= reinterpret_cast<std::uintptr_t>(model_block.input.data()) % 64 == 0 &&
                 reinterpret_cast<std::uintptr_t>(model_block.output.data()) % 64 == 0;
      for (std::size_t i = 0; i < model_block.output.size(); ++i)
        model_block.output[i] = model_block.input[i / output_channels * input_channels +
                                                  (i % output_channels + 1) % input_channels] +
                                1;
      return ts::status{};
    };
    for (std::size_t offset = 0; offset < frame_count;) {
      const auto frames =
          std::min<std::size_t>(random() % (config.host_frames + 1), frame_count - offset);
      const int* sources[3] = {};
      int* destinations[3] = {};
      for (std::size_t c = 0; c < input_channels; ++c)
        sources[c] = &input[get_index(offset, c, input_channels)];
      for (std::size_t c = 0; c < output_channels; ++c)
        destinations[c] = &output[get_index(offset, c, output_channels)];
      planar ? stream.process(sources, destinations, frames)
             : stream.process(sources[0], destinations[0], frames);
      while (stream.serve(model)) {
      }
      offset += frames;
    }
    CAPTURE(round);
    CHECK(aligned);
    CHECK(output == expected);
  }
}

TEST_CASE("a stall uses the fallback, then drops input, and the stream recovers in sync") {
  test_host driver{
      handoff::make(
          {.model_frames = 2, .host_frames = 2, .host_frames_fixed = true, .backlog_blocks = 1})
          .value()};
  CHECK(driver.process_frames(8, rt::dry{}) == std::vector{0, 0, 1, 2, 3, 4, 5, 6});
  CHECK(driver.stream.count().late_blocks == 2);
  CHECK(driver.stream.count().dropped_blocks == 2);

  std::vector<std::pair<std::int64_t, bool>> received;
  const auto model = [&](const block& model_block) {
    received.emplace_back(model_block.first_frame, model_block.after_gap);
    return negate(model_block);
  };
  for (const auto& expected : {std::vector{7, 8}, {-9, -10}, {-11, -12}}) {
    while (driver.stream.serve(model)) {
    }
    CHECK(driver.process_frames(2, rt::dry{}) == expected);
  }
  CHECK(received == decltype(received){{0, false}, {2, false}, {8, true}, {10, false}});
  CHECK(driver.stream.count().fallback_frames == 8);
}

TEST_CASE("a late result replaces the fallback in the middle of its block") {
  test_host driver{
      handoff::make({.model_frames = 4, .host_frames = 1, .host_frames_fixed = true}).value()};
  CHECK(driver.process_frames(6, rt::dry{}) == std::vector{0, 0, 0, 0, 1, 2});
  driver.stream.serve(negate);
  CHECK(driver.process_frames(2, rt::dry{}) == std::vector{-3, -4});
  CHECK(driver.stream.count().late_blocks == 1);
  CHECK(driver.stream.count().fallback_frames == 2);
}

TEST_CASE("the output of a failed run is discarded") {
  test_host driver{
      handoff::make({.model_frames = 2, .host_frames = 2, .host_frames_fixed = true}).value()};
  const auto write_frame_indices = [](const block& fallback_block) {
    std::iota(fallback_block.output.begin(), fallback_block.output.end(),
              100 + fallback_block.first_frame);
  };
  CHECK(driver.process_frames(2, write_frame_indices) == std::vector{98, 99});
  driver.stream.serve([](const block& model_block) { return !negate(model_block); });
  CHECK(driver.process_frames(2, write_frame_indices) == std::vector{100, 101});
  driver.stream.serve([](const block&) -> bool { throw std::runtime_error("injected"); });
  CHECK(driver.process_frames(2) == std::vector{0, 0});
  driver.stream.serve(negate);
  CHECK(driver.process_frames(2) == std::vector{-5, -6});
  CHECK(driver.stream.count().failed_blocks == 2);
  CHECK(driver.stream.count().late_blocks == 0);
}

TEST_CASE("the dry fallback repeats the input's channels") {
  handoff stream =
      handoff::make(
          {.model_frames = 1, .host_frames = 1, .input_channels = 2, .output_channels = 3})
          .value();
  const int input[] = {1, 2, 3, 4};
  std::vector<int> output(6, 9);
  stream.process(input, output.data(), 2, rt::dry{});
  CHECK(output == std::vector{0, 0, 0, 1, 2, 1});
}

TEST_CASE("invalid settings are rejected by name") {
  const auto get_error_message = [](const rt::settings& config) {
    return std::string(handoff::make(config).error().message());
  };
  CHECK(get_error_message({.host_frames = 1}) == "model_frames must be from 1 to 16777216, got 0");
  CHECK(get_error_message({.model_frames = 1}).starts_with("host_frames"));
  CHECK(get_error_message({.model_frames = 1, .host_frames = SIZE_MAX}).starts_with("host_frames"));
  CHECK(get_error_message({.model_frames = 1, .host_frames = 1, .output_channels = 0})
            .starts_with("output_channels"));
  CHECK(get_error_message({.model_frames = 1 << 24, .host_frames = 1, .input_channels = 65536})
            .ends_with("exceed the limit of 1 GiB"));
}

TEST_CASE("a worker survives a move of its hand-off, and can be replaced") {
  handoff first = handoff::make({.model_frames = 1, .host_frames = 1}).value();
  first.start([](const block&) { return true; });
  first.start([owned = std::make_unique<bool>(false)](const block&) { return *owned; });
  test_host driver{std::move(first)};
  driver.process_frames(1);
  for (int i = 0; i < 10000 && driver.stream.count().failed_blocks == 0; ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  CHECK(driver.stream.count().failed_blocks == 1);
}

TEST_CASE("every frame stays in sync with a worker that stalls and fails") {
  fault_injecting_stream stream;
  stream.process_frames(100000);
  stream.check_counters(100000);
}
