// The structs of Arrow's C data and stream interfaces, under tensorspan's names, and their
// ownership.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>

#include "../../status.hpp"
#include "../foreign_call.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::arrow {

/// ArrowSchema.
struct TENSORSPAN_MAY_ALIAS schema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  schema** children;
  schema* dictionary;
  void (*release)(schema*);
  void* private_data;
};

/// ArrowArray.
struct TENSORSPAN_MAY_ALIAS array {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  array** children;
  array* dictionary;
  void (*release)(array*);
  void* private_data;
};

/// ArrowArrayStream.
struct TENSORSPAN_MAY_ALIAS stream {
  int (*get_schema)(stream*, schema*);
  int (*get_next)(stream*, array*);
  const char* (*get_last_error)(stream*);
  void (*release)(stream*);
  void* private_data;
};

/// ArrowDeviceArray. Its device types are DLPack's.
struct TENSORSPAN_MAY_ALIAS device_array {
  arrow::array array;
  std::int64_t device_id;
  std::int32_t device_type;
  void* sync_event;
  std::int64_t reserved[3];
};

/// ArrowDeviceArrayStream.
struct TENSORSPAN_MAY_ALIAS device_stream {
  std::int32_t device_type;
  int (*get_schema)(device_stream*, schema*);
  int (*get_next)(device_stream*, device_array*);
  const char* (*get_last_error)(device_stream*);
  void (*release)(device_stream*);
  void* private_data;
};

/// A schema and its arrays: one borrowed or owned array, or all the arrays of a stream.
class chunks {
 public:
  chunks() noexcept = default;
  chunks(chunks&& other) noexcept : state_(std::exchange(other.state_, {})) {}
  chunks& operator=(chunks&& other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~chunks() {
    if (state_.owned != nullptr) release();
  }

  /// The caller keeps both structs alive, and releases them.
  status borrow(const schema* type, const array* values) noexcept {
    *this = chunks();
    if (type == nullptr || values == nullptr || type->release == nullptr ||
        values->release == nullptr)
      return make_released_error();
    state_ = {type, values, 1, nullptr};
    return {};
  }

  /// Takes ownership of both structs, and marks `type` and `values` as released.
  TENSORSPAN_NOINLINE status take(schema* type, array* values) noexcept {
    TENSORSPAN_TRY(borrow(type, values));
    state_ = {};
    TENSORSPAN_TRY(reserve(1));
    *state_.owned = *type;
    const_cast<array&>(state_.arrays[state_.count++]) = *values;
    type->release = nullptr;
    values->release = nullptr;
    return {};
  }

  /// Reads a stream to its end. The caller still releases the stream, at any time.
  TENSORSPAN_NOINLINE status drain(stream* source) noexcept {
    *this = chunks();
    if (source == nullptr || source->release == nullptr) return make_released_error();
    for (std::size_t capacity = 0;; ++state_.count) {
      if (state_.count == capacity) TENSORSPAN_TRY(reserve(capacity = 2 * capacity + 4));
      array& next = const_cast<array&>(state_.arrays[state_.count]);
      next.release = nullptr;
      int code = state_.count == 0
                     ? tensorspan::detail::call_foreign(source->get_schema, source, state_.owned)
                     : 0;
      if (code == 0) code = tensorspan::detail::call_foreign(source->get_next, source, &next);
      if (code != 0) {
        const char* const reason = tensorspan::detail::call_foreign(source->get_last_error, source);
        return status::failure(errc::producer_error, "the Arrow stream failed with errno %d: %s",
                               code, reason != nullptr ? reason : "no message");
      }
      if (next.release == nullptr)
        return state_.type->release != nullptr ? status() : make_released_error();
    }
  }

  const schema& type() const noexcept { return *state_.type; }
  std::span<const array> arrays() const noexcept { return {state_.arrays, state_.count}; }

 private:
  struct state {
    const schema* type;
    const array* arrays;
    std::size_t count;
    schema* owned;  // one allocation: the schema, then the arrays. Arrow lets both be moved.
  };

  static status make_released_error() noexcept {
    return status::failure(errc::invalid_data, "the Arrow data is null or already released");
  }

  TENSORSPAN_NOINLINE status reserve(std::size_t capacity) noexcept {
    auto* const block =
        static_cast<schema*>(std::realloc(state_.owned, sizeof(schema) + capacity * sizeof(array)));
    if (block == nullptr)
      return status::failure(errc::out_of_memory, "out of memory for %zu Arrow chunks", capacity);
    if (state_.count == 0) block->release = nullptr;
    state_ = {block, reinterpret_cast<const array*>(block + 1), state_.count, block};
    return {};
  }

  TENSORSPAN_NOINLINE void release() const noexcept {
    for (const array& chunk : arrays())
      tensorspan::detail::call_foreign(chunk.release, const_cast<array*>(&chunk));
    if (state_.owned->release != nullptr)
      tensorspan::detail::call_foreign(state_.owned->release, state_.owned);
    std::free(state_.owned);
  }

  state state_{};
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::arrow
