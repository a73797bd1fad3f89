// The wait-free queue of blocks between one callback and one worker.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>

#include "settings.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::realtime::detail {

/// A cache line, and the alignment at which inference engines borrow memory.
inline constexpr std::size_t cache_line_size = 64;

/// A single-writer, multiple-reader counter on its own cache line.
class counter {
 public:
  std::uint64_t get() const noexcept { return value_.load(std::memory_order_acquire); }

  /// A release store: a thread that reads the new count also sees this thread's earlier writes.
  void add(std::uint64_t amount) noexcept {
    value_.store(value_.load(std::memory_order_relaxed) + amount, std::memory_order_release);
  }

 private:
  static_assert(std::atomic<std::uint64_t>::is_always_lock_free);
  alignas(cache_line_size) std::atomic<std::uint64_t> value_{0};
};

/// Equal-length rows of zeroed elements, each starting on a cache line. Row indices wrap around.
template <class T>
class row_buffer {
 public:
  /// Writes every page, so that the callback takes no page fault on first access.
  status allocate(std::size_t count, std::uint64_t length) noexcept {
    constexpr std::uint64_t max_bytes = std::uint64_t{1} << 30;
    const std::uint64_t row_stride =
        (length * sizeof(T) + cache_line_size - 1) / cache_line_size * cache_line_size;
    if (row_stride > max_bytes / count)
      return status::failure(errc::limit_exceeded,
                             "%zu buffers of %llu bytes exceed the limit of 1 GiB", count,
                             static_cast<unsigned long long>(row_stride));
    count_ = count;
    length_ = static_cast<std::size_t>(length);
    row_stride_ = static_cast<std::size_t>(row_stride);
    const std::size_t size = count_ * row_stride_;
    bytes_.reset(static_cast<std::byte*>(::operator new(size, alignment, std::nothrow)));
    if (!bytes_) return status::failure(errc::out_of_memory, "could not allocate %zu bytes", size);
    std::memset(bytes_.get(), 0, size);
    return {};
  }

  std::size_t count() const noexcept { return count_; }

  std::span<T> operator[](std::uint64_t row) const noexcept {
    return {reinterpret_cast<T*>(bytes_.get() + row % count_ * row_stride_), length_};
  }

 private:
  static constexpr std::align_val_t alignment{cache_line_size};

  struct deleter {
    void operator()(std::byte* bytes) const noexcept { ::operator delete(bytes, alignment); }
  };

  std::unique_ptr<std::byte, deleter> bytes_;
  std::size_t count_ = 0;
  std::size_t length_ = 0;
  std::size_t row_stride_ = 0;
};

/// Slots, numbered in submission order. The worker owns a slot's input and output while `finished
/// <= slot < submitted`, and the callback owns them otherwise.
template <class Sample>
struct ring {
  struct slot_metadata {
    std::uint64_t block;  ///< The callback writes this and after_gap.
    bool after_gap;
    bool succeeded;  ///< The worker writes this.
  };

  status allocate(std::size_t slot_count, const settings& config) noexcept {
    const std::uint64_t frames = config.model_frames;
    TENSORSPAN_TRY(inputs.allocate(slot_count, frames * config.input_channels));
    TENSORSPAN_TRY(outputs.allocate(slot_count, frames * config.output_channels));
    return metadata.allocate(slot_count, 1);
  }

  slot_metadata& get_metadata(std::uint64_t slot) const noexcept { return metadata[slot].front(); }

  counter submitted;
  counter finished;
  row_buffer<Sample> inputs;
  row_buffer<Sample> outputs;
  row_buffer<slot_metadata> metadata;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::realtime::detail
