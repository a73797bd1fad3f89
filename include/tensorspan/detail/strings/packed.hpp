// Reads the length-prefixed format of Triton and KServe: for each string in C order, a
// little-endian uint32 and that many bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "../../shape.hpp"
#include "bytes.hpp"
#include "element.hpp"

namespace tensorspan::inline TENSORSPAN_ABI {

/// Borrowed packed data that has been checked: a forward range of std::string_view.
class packed_strings {
 public:
  class iterator {
   public:
    using value_type = std::string_view;
    using difference_type = std::ptrdiff_t;

    iterator() noexcept = default;

    /// Stays inside the data even if a prefix has changed since the check, as it can in shared
    /// memory.
    std::string_view operator*() const noexcept {
      const auto remaining_size = static_cast<std::size_t>(end_ - next_);
      if (remaining_size < prefix_size) return {end_, end_};
      return {next_ + prefix_size,
              detail::min_value(read_length(next_), remaining_size - prefix_size)};
    }
    iterator& operator++() noexcept {
      const std::string_view current = **this;
      next_ = current.data() + current.size();
      --remaining_count_;
      return *this;
    }
    iterator operator++(int) noexcept {
      const iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const iterator& other) const noexcept {
      return remaining_count_ == other.remaining_count_;
    }

   private:
    friend packed_strings;
    iterator(const char* next, const char* end, std::size_t count) noexcept
        : next_(next), end_(end), remaining_count_(count) {}

    const char* next_ = nullptr;
    const char* end_ = nullptr;
    std::size_t remaining_count_ = 0;
  };

  /// Checks that `data` is whole strings, however many.
  static result<packed_strings> parse(std::span<const std::byte> data) noexcept {
    return scan_prefixes(data, {});
  }

  /// Checks that `data` is exactly the strings of a tensor of this shape.
  static result<packed_strings> parse(std::span<const std::byte> data, const dims& shape) noexcept {
    detail::shape_buffer checked;
    for (const index_type extent : shape) TENSORSPAN_TRY(checked.push(extent));
    result<packed_strings> strings = scan_prefixes(data, checked);
    if (strings && strings->size() != checked.size())
      return status::failure(errc::size_mismatch,
                             "shape %s needs %zu strings, but the data has %zu",
                             detail::tuple_text(shape).c_str(), checked.size(), strings->size());
    return strings;
  }

  std::size_t size() const noexcept { return size_; }

  /// The bytes of all the strings, without their prefixes.
  std::size_t text_size() const noexcept { return data_.size() - size_ * prefix_size; }

  iterator begin() const noexcept { return {data_.data(), data_.data() + data_.size(), size_}; }
  iterator end() const noexcept { return {}; }

 private:
  static constexpr std::size_t prefix_size = length_prefix_size;

  packed_strings(std::span<const char> data, std::size_t size) noexcept
      : data_(data), size_(size) {}

  static std::size_t read_length(const void* source) noexcept {
    return detail::to_little_endian(detail::load<std::uint32_t>(source));
  }

  /// `shape` serves the error messages only.
  static result<packed_strings> scan_prefixes(std::span<const std::byte> data,
                                              const detail::shape_buffer& shape) noexcept {
    std::size_t count = 0;
    for (std::size_t offset = 0; offset < data.size(); ++count) {
      const std::size_t remaining_size = data.size() - offset;
      const std::size_t length = remaining_size < prefix_size ? 0 : read_length(&data[offset]);
      if (remaining_size < prefix_size || length > remaining_size - prefix_size)
        return make_truncation_error(count < shape.size() ? shape.extents() : dims{}, count, offset,
                                     remaining_size, length);
      detail::prefetch(&data[offset], detail::prefetch_distance);
      offset += prefix_size + length;
    }
    return packed_strings({reinterpret_cast<const char*>(data.data()), data.size()}, count);
  }

  TENSORSPAN_COLD static status make_truncation_error(const dims& shape, std::size_t index,
                                                      std::size_t offset,
                                                      std::size_t remaining_size,
                                                      std::size_t length) noexcept {
    const detail::index_text location(shape, index);
    if (remaining_size < prefix_size)
      return status::failure(errc::invalid_data,
                             "the length prefix of the string at %s is cut short: %zu of 4 bytes "
                             "remain at byte %zu",
                             location.c_str(), remaining_size, offset);
    return status::failure(errc::invalid_data,
                           "the length prefix of the string at %s claims %zu bytes, but %zu remain "
                           "after byte %zu",
                           location.c_str(), length, remaining_size - prefix_size,
                           offset + prefix_size);
  }

  std::span<const char> data_;
  std::size_t size_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI
