// Offsets plus bytes, which is Arrow's layout for strings.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <string_view>

#include "../compiler.hpp"

namespace tensorspan::inline TENSORSPAN_ABI {

/// Borrowed strings that are adjacent in memory. String i is `bytes[offsets[i]]` up to `offsets[i +
/// 1]`.
template <std::integral Offset>
struct offset_strings {
  std::span<const Offset> offsets;  ///< One more than there are strings.
  std::span<const char> bytes;

  std::size_t size() const noexcept { return offsets.size() - 1; }

  /// Unchecked.
  std::string_view operator[](std::size_t index) const noexcept {
    return {bytes.data() + offsets[index],
            static_cast<std::size_t>(offsets[index + 1] - offsets[index])};
  }
};

}  // namespace tensorspan::inline TENSORSPAN_ABI
