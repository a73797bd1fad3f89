// A long stream through a real worker that stalls, fails and throws, with every frame checked.
#pragma once

#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <tensorspan/realtime.hpp>
#include <thread>

/// Input frame n holds n + 1. The model negates it, and the fallback is the dry signal.
class fault_injecting_stream {
 public:
  static constexpr std::int64_t model_frames = 32;

  fault_injecting_stream() {
    handoff_.start(
        [this](const tensorspan::realtime::block<std::int64_t>& model_block) {
          const std::int64_t block_index = model_block.first_frame / model_frames;
          // Stalls are measured in blocks, so that their effect is the same on any machine. The
          // long ones overflow the backlog.
          const std::int64_t stall_blocks = block_index % 5000 == 1000   ? 400
                                            : block_index % 5000 == 3000 ? 110
                                                                         : 0;
          if (stall_blocks != 0)
            stalled_until_.store(model_block.first_frame + stall_blocks * model_frames, relaxed);
          while (processed_frames_.load(relaxed) < stalled_until_.load(relaxed)) sleep_briefly();
          for (std::size_t i = 0; i < model_block.frames; ++i)
            model_block.output[i] = -model_block.input[i];
          served_blocks_.fetch_add(1, relaxed);
          if (block_index % 1000 == 777) throw std::runtime_error("injected");
          return block_index % 1000 != 333;
        },
        std::chrono::microseconds{20});
  }

  /// Runs the real-time thread's side, with host blocks of random length.
  void process_frames(std::int64_t block_count) {
    std::minstd_rand random(1);
    const auto latency = static_cast<std::int64_t>(handoff_.latency());
    for (std::int64_t first = 0; first < block_count * model_frames;) {
      std::int64_t samples[48];
      const auto frames = static_cast<std::int64_t>(random() % 49);
      for (std::int64_t i = 0; i < frames; ++i) samples[i] = first + i + 1;
      handoff_.process(samples, samples, static_cast<std::size_t>(frames),
                       tensorspan::realtime::dry{});
      for (std::int64_t i = 0; i < frames; ++i) {
        const std::int64_t dry = first + i < latency ? 0 : first + i + 1 - latency;
        dry_frames_ += dry != 0 && samples[i] == dry;
        mismatched_frames_ += samples[i] != dry && samples[i] != -dry;
        is_last_frame_from_model_ = samples[i] < 0;
      }
      processed_frames_.store(first += frames, relaxed);
      // Simulates the time between callbacks: waits until an unstalled worker is at most 50 blocks
      // behind.
      const auto submitted =
          first / model_frames - static_cast<std::int64_t>(handoff_.count().dropped_blocks);
      while (first >= stalled_until_.load(relaxed) && submitted - served_blocks_.load(relaxed) > 50)
        sleep_briefly();
    }
  }

  void check_counters(std::uint64_t block_count) {
    processed_frames_ = INT64_MAX;
    handoff_.stop();
    const tensorspan::realtime::counters counters = handoff_.count();
    CHECK(mismatched_frames_ == 0);
    CHECK(is_last_frame_from_model_);
    CHECK(counters.fallback_frames == dry_frames_);
    CHECK(counters.fallback_frames < block_count * model_frames / 4);
    CHECK(counters.late_blocks >= block_count / 2500);
    CHECK(counters.dropped_blocks >= block_count / 5000);
    CHECK(counters.failed_blocks >= block_count / 1000);
  }

 private:
  static void sleep_briefly() { std::this_thread::sleep_for(std::chrono::microseconds{20}); }

  // Any stronger order would hide a race in the hand-off from ThreadSanitizer.
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;

  std::atomic<std::int64_t> processed_frames_{0}, served_blocks_{0}, stalled_until_{0};
  std::uint64_t dry_frames_ = 0, mismatched_frames_ = 0;
  bool is_last_frame_from_model_ = false;
  tensorspan::realtime::handoff<std::int64_t> handoff_ =
      decltype(handoff_)::make({.model_frames = model_frames,
                                .host_frames = 48,
                                .deadline_frames = 100 * model_frames,
                                .backlog_blocks = 50})
          .value();
};
