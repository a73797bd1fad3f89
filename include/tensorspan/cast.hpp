// What a copy does with a value that the destination type cannot hold.
#pragma once

#include <cstdint>

#include "dtype.hpp"

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

/// Under every policy a float destination gets the value rounded once, to nearest even, and NaN
/// and infinity pass into it.
enum class cast : std::uint8_t {
  /// An error if a finite value would become infinite, if an integer type cannot hold the exact
  /// value, or if a bool would get anything but 0 or 1.
  checked,
  /// Floats overflow to infinity. Integers are truncated and clamped, and NaN gives 0. Any value
  /// but zero is true.
  saturate,
  /// As saturate, but integers are rounded to nearest even.
  round,
};

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Whether some value of type `from` is an error as a `to`.
constexpr bool can_fail(dtype from, dtype to, cast policy) noexcept {
  if (from == to || policy != cast::checked) return false;
  const dtype_traits& source = get_traits(from);
  const dtype_traits& target = get_traits(to);
  if (source.exponent_limit > target.exponent_limit) return true;
  if (target.kind != 'f') return source.kind == 'f' || (source.kind == 'i' && target.kind == 'u');
  // With equal limits, a value that has more significant bits can round up to infinity.
  return source.exponent_limit == target.exponent_limit &&
         (source.kind != 'f' || size_of(component_of(from)) > size_of(component_of(to)));
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
