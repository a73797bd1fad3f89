// A hand-off's settings, their validation, and the latency derived from them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>

#include "../../status.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::realtime {

/// Lengths count frames. A frame is one sample of each channel.
struct settings {
  /// The length of the model's blocks, in and out.
  std::size_t model_frames = 0;
  /// The host's block length, or its maximum if it varies.
  std::size_t host_frames = 0;
  /// Whether every callback has exactly host_frames, which shortens the latency.
  bool host_frames_fixed = false;
  /// The time from a block's submission until its result is due. Zero means host_frames.
  std::size_t deadline_frames = 0;
  std::size_t input_channels = 1;
  std::size_t output_channels = 1;
  /// How many overdue blocks wait for a stalled worker before input is dropped.
  std::size_t backlog_blocks = 8;
};

namespace detail {

using namespace tensorspan::detail;

/// Returns the minimum latency that gives every block its full deadline.
///
/// A block is submitted by the callback that supplies its last frame, which may supply extra frames
/// too. No callback that ends less than a deadline after that one may need the block's first frame.
inline std::size_t compute_latency(const settings& config) noexcept {
  const std::size_t host_length = config.host_frames;
  const std::size_t deadline = config.deadline_frames != 0 ? config.deadline_frames : host_length;
  // Callbacks end on multiples of `granularity`.
  const std::size_t granularity = config.host_frames_fixed ? host_length : 1;
  const std::size_t extra_frames = host_length - std::gcd(granularity, config.model_frames);
  return config.model_frames + extra_frames + (deadline - 1) / granularity * granularity;
}

/// Rejects settings that are zero, or so large that sizes could overflow.
inline status check_settings(const settings& config) noexcept {
  constexpr std::size_t max_frames = std::size_t{1} << 24;
  const struct {
    const char* name;
    std::size_t value, minimum, maximum;
  } ranges[] = {{"model_frames", config.model_frames, 1, max_frames},
                {"host_frames", config.host_frames, 1, max_frames},
                {"deadline_frames", config.deadline_frames, 0, max_frames},
                {"input_channels", config.input_channels, 1, 65536},
                {"output_channels", config.output_channels, 1, 65536},
                {"backlog_blocks", config.backlog_blocks, 0, 65536}};
  for (const auto& [name, value, minimum, maximum] : ranges) {
    if (value < minimum || value > maximum)
      return status::failure(value < minimum ? errc::invalid_data : errc::limit_exceeded,
                             "%s must be from %zu to %zu, got %zu", name, minimum, maximum, value);
  }
  return {};
}

}  // namespace detail
}  // namespace tensorspan::inline TENSORSPAN_ABI::realtime
