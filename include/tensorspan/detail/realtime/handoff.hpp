// A stream that a real-time callback writes and reads while a worker thread runs the model.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <thread>
#include <type_traits>
#include <utility>

#include "../../status.hpp"
#include "ring.hpp"
#include "settings.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::realtime {

/// A range of input frames and the output to fill for it, with interleaved channels. A model
/// receives whole blocks, aligned to 64 bytes; a fallback receives a block or part of one. Valid
/// during the call.
template <class Sample>
struct block {
  std::span<const Sample> input;
  std::span<Sample> output;
  std::size_t frames;
  /// The stream index of the first frame of `input`. Negative for the zeros that precede the
  /// stream.
  std::int64_t first_frame;
  /// For a model: input before this block was dropped, so any state is out of date.
  bool after_gap = false;
};

/// A fallback that writes zeros.
struct silence {
  template <class Sample>
  void operator()(const block<Sample>& fallback_block) const noexcept {
    for (Sample& sample : fallback_block.output) sample = Sample{};
  }
};

/// A fallback that passes the input through, delayed by the latency. The input's channels repeat if
/// the output has more.
struct dry {
  template <class Sample>
  void operator()(const block<Sample>& fallback_block) const noexcept {
    const std::size_t input_channels = fallback_block.input.size() / fallback_block.frames;
    const std::size_t output_channels = fallback_block.output.size() / fallback_block.frames;
    for (std::size_t channel = 0; channel < output_channels; ++channel) {
      for (std::size_t frame = 0; frame < fallback_block.frames; ++frame)
        fallback_block.output[frame * output_channels + channel] =
            fallback_block.input[frame * input_channels + channel % input_channels];
    }
  }
};

/// Totals since the hand-off was made.
struct counters {
  std::uint64_t late_blocks;      ///< Submitted, but not finished when due.
  std::uint64_t dropped_blocks;   ///< Never submitted, because the backlog was full.
  std::uint64_t failed_blocks;    ///< The model returned failure or threw.
  std::uint64_t fallback_frames;  ///< Played from the fallback, for any of these reasons.
};

/// Output frame n is always the model's or the fallback's output for input frame n - latency().
///
/// One thread at a time may call `process`, and one `serve`. Make, move and destroy the hand-off
/// while neither runs, and not on the real-time thread.
template <class Sample = float>
class handoff {
  static_assert(std::is_trivially_copyable_v<Sample> && alignof(Sample) <= detail::cache_line_size,
                "tensorspan: a sample must be trivially copyable");

 public:
  /// Allocates all the memory that the hand-off will use.
  static result<handoff> make(const settings& config) noexcept {
    TENSORSPAN_TRY(detail::check_settings(config));
    handoff instance(config);
    if (!instance.shared_)
      return status::failure(errc::out_of_memory, "could not allocate a hand-off");
    const std::uint64_t frames = config.model_frames;
    TENSORSPAN_TRY(
        instance.shared_->allocate(instance.latency_blocks_ + config.backlog_blocks, config));
    TENSORSPAN_TRY(
        instance.history_.allocate(instance.latency_blocks_ + 1, frames * config.input_channels));
    TENSORSPAN_TRY(instance.fallback_output_.allocate(1, frames * config.output_channels));
    return instance;
  }

  /// The frames from input to output, to report to the host. It never changes.
  std::size_t latency() const noexcept { return latency_; }

  /// May be called on any thread, including the real-time thread.
  counters count() const noexcept {
    return {shared_->late.get(), shared_->dropped.get(), shared_->failed.get(),
            shared_->fallback_frames.get()};
  }

  /// For the callback: reads `frames` interleaved frames from `input` and writes as many to
  /// `output`. Wait-free, with no allocation, free, lock or system call. `output` may equal `input`
  /// unless it has more channels.
  ///
  /// `fallback(block<Sample>)` fills the first latency() frames, and any frame without a model
  /// result.
  template <class Fallback = silence>
  void process(const Sample* input, Sample* output, std::size_t frames,
               Fallback&& fallback = {}) noexcept {
    while (frames != 0) {
      const std::size_t chunk_frames = get_chunk_frames(frames);
      const std::span<Sample> input_chunk = get_record_buffer(chunk_frames);
      std::memcpy(input_chunk.data(), input, input_chunk.size_bytes());
      const std::span<const Sample> output_chunk = render_output(chunk_frames, fallback);
      std::memcpy(output, output_chunk.data(), output_chunk.size_bytes());
      advance(chunk_frames);
      input += input_chunk.size(), output += output_chunk.size(), frames -= chunk_frames;
    }
  }

  /// Planar overload, with one array for each channel. Any output array may be an input array.
  template <class Fallback = silence>
  void process(const Sample* const* input, Sample* const* output, std::size_t frames,
               Fallback&& fallback = {}) noexcept {
    const std::size_t input_channels = settings_.input_channels;
    const std::size_t output_channels = settings_.output_channels;
    for (std::size_t offset = 0; offset < frames;) {
      const std::size_t chunk_frames = get_chunk_frames(frames - offset);
      Sample* const input_chunk = get_record_buffer(chunk_frames).data();
      for (std::size_t channel = 0; channel < input_channels; ++channel)
        copy_channel(input_chunk + channel, input_channels, input[channel] + offset, 1,
                     chunk_frames);
      const Sample* const output_chunk = render_output(chunk_frames, fallback).data();
      for (std::size_t channel = 0; channel < output_channels; ++channel)
        copy_channel(output[channel] + offset, 1, output_chunk + channel, output_channels,
                     chunk_frames);
      advance(chunk_frames);
      offset += chunk_frames;
    }
  }

  /// For a caller-owned worker: runs the oldest pending block, or returns false if there is none.
  /// `model(block<Sample>)` returns a status or any other value that is true on success.
  template <class Model>
  bool serve(Model&& model) noexcept {
    return shared_->serve(model);
  }

  /// Starts a thread that serves `model`, replacing any earlier thread. When idle it sleeps for
  /// `poll` at a time, since waking it would cost the callback a system call.
  template <class Model>
  void start(Model model, std::chrono::microseconds poll = std::chrono::microseconds{100}) {
    stop();
    shared_->worker = std::thread([state = shared_.get(), run = std::move(model), poll]() mutable {
      while (!state->stopping.load(std::memory_order_relaxed)) {
        if (!state->serve(run)) std::this_thread::sleep_for(poll);
      }
    });
  }

  /// Waits for the block in progress and joins the worker thread, as the destructor does. The
  /// callback may run during `start` and `stop`.
  void stop() noexcept { shared_->stop(); }

 private:
  /// The state shared with the worker. Its address is stable when the hand-off moves.
  struct shared_state : detail::ring<Sample> {
    explicit shared_state(std::size_t block_frames) noexcept : frames(block_frames) {}
    ~shared_state() { stop(); }

    void stop() noexcept {
      stopping.store(true, std::memory_order_relaxed);
      if (worker.joinable()) worker.join();
      stopping.store(false, std::memory_order_relaxed);
    }

    template <class Model>
    bool serve(Model& model) noexcept {
      const std::uint64_t slot = this->finished.get();
      if (slot == this->submitted.get()) return false;
      auto& header = this->get_metadata(slot);
      header.succeeded =
          invoke_model(model, {this->inputs[slot], this->outputs[slot], frames,
                               static_cast<std::int64_t>(header.block * frames), header.after_gap});
      if (!header.succeeded) failed.add(1);
      this->finished.add(1);
      return true;
    }

    detail::counter late, dropped, failed, fallback_frames;
    std::size_t frames;
    std::atomic<bool> stopping{false};
    std::thread worker;
  };

  explicit handoff(const settings& config) noexcept
      : shared_(new (std::nothrow) shared_state(config.model_frames)),
        settings_(config),
        latency_(detail::compute_latency(config)),
        latency_blocks_((latency_ - 1) / config.model_frames + 1),
        read_position_{-static_cast<std::int64_t>(latency_blocks_),
                       latency_blocks_ * config.model_frames - latency_} {}

  /// Returns whether `model` succeeded. Some engines report failure by throwing.
  template <class Model>
  static bool invoke_model(Model& model, const block<Sample>& model_block) noexcept {
#ifdef __cpp_exceptions
    try {
      return static_cast<bool>(model(model_block));
    } catch (...) {
      return false;
    }
#else
    return static_cast<bool>(model(model_block));
#endif
  }

  static void copy_channel(Sample* destination, std::size_t destination_stride,
                           const Sample* source, std::size_t source_stride,
                           std::size_t frames) noexcept {
    if (destination_stride == source_stride)
      return void(std::memcpy(destination, source, frames * sizeof(Sample)));
    for (std::size_t frame = 0; frame < frames; ++frame)
      destination[frame * destination_stride] = source[frame * source_stride];
  }

  /// Limits `frames` so that neither the write position nor the read position crosses a block
  /// boundary.
  std::size_t get_chunk_frames(std::size_t frames) const noexcept {
    return detail::min_value(
        frames,
        settings_.model_frames - detail::max_value(write_position_.frame, read_position_.frame));
  }

  struct position {
    std::int64_t block = 0;
    std::size_t frame = 0;
  };

  std::span<Sample> get_history(position start, std::size_t frames) const noexcept {
    const std::size_t channels = settings_.input_channels;
    return history_[static_cast<std::uint64_t>(start.block) + latency_blocks_].subspan(
        start.frame * channels, frames * channels);
  }

  std::span<Sample> get_record_buffer(std::size_t frames) const noexcept {
    return get_history(write_position_, frames);
  }

  /// Whether the block at `read_position_` has a slot, which is then `oldest_slot_`.
  bool was_submitted() const noexcept {
    return oldest_slot_ != shared_->submitted.get() &&
           shared_->get_metadata(oldest_slot_).block ==
               static_cast<std::uint64_t>(read_position_.block);
  }

  /// Returns the next `frames` output frames. A late result replaces the fallback as soon as it is
  /// ready.
  template <class Fallback>
  std::span<const Sample> render_output(std::size_t frames, Fallback& fallback) noexcept {
    const std::size_t channels = settings_.output_channels;
    if (was_submitted()) {
      if (shared_->finished.get() <= oldest_slot_) {
        if (read_position_.frame == 0) shared_->late.add(1);
      } else if (shared_->get_metadata(oldest_slot_).succeeded) {
        return shared_->outputs[oldest_slot_].subspan(read_position_.frame * channels,
                                                      frames * channels);
      }
    }
    if (read_position_.block >= 0) shared_->fallback_frames.add(frames);
    const block<Sample> fallback_block{
        get_history(read_position_, frames), fallback_output_[0].first(frames * channels), frames,
        read_position_.block * static_cast<std::int64_t>(settings_.model_frames) +
            static_cast<std::int64_t>(read_position_.frame)};
    fallback(fallback_block);
    return fallback_block.output;
  }

  void advance(std::size_t frames) noexcept {
    read_position_.frame += frames;
    write_position_.frame += frames;
    if (read_position_.frame == settings_.model_frames) {
      if (was_submitted()) ++oldest_slot_;
      read_position_ = {read_position_.block + 1, 0};
    }
    if (write_position_.frame == settings_.model_frames) {
      submit();
      write_position_ = {write_position_.block + 1, 0};
    }
  }

  void submit() noexcept {
    const std::uint64_t slot = shared_->submitted.get();
    const bool is_full =
        slot - detail::min_value(oldest_slot_, shared_->finished.get()) == shared_->inputs.count();
    const bool after_gap = std::exchange(was_last_dropped_, is_full);
    if (is_full) return shared_->dropped.add(1);
    const std::span<Sample> input = get_history({write_position_.block, 0}, settings_.model_frames);
    std::memcpy(shared_->inputs[slot].data(), input.data(), input.size_bytes());
    shared_->get_metadata(slot) = {static_cast<std::uint64_t>(write_position_.block), after_gap,
                                   false};
    shared_->submitted.add(1);
  }

  std::unique_ptr<shared_state> shared_;
  settings settings_;
  std::size_t latency_;
  std::size_t latency_blocks_;  // the latency in blocks, rounded up

  // Accessed only by the callback. `history_` is a separate copy of recent input, so that a
  // fallback can read it even when the ring is full.
  detail::row_buffer<Sample> history_;
  detail::row_buffer<Sample> fallback_output_;
  position write_position_;
  position read_position_;
  std::uint64_t oldest_slot_ = 0;  // the first slot that is not yet fully read
  bool was_last_dropped_ = false;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::realtime
