// Looks for NaN and infinity, in any IEEE format.
#pragma once

#include "ieee.hpp"
#include "jobs.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Returns whether adjacent floats are all finite. One kernel serves all sizes: adding the lowest
/// bit of an exponent to it carries into the sign bit, and no further, only if it is all ones.
struct test_finite {
  struct job {
    const byte* data;
    ptrdiff_t size;
    u64 exponent_mask;  ///< Of the floats in 8 bytes.
  };

  template <class V>
  static constexpr bool supports = true;

  template <class V>
  static TENSORSPAN_INLINE bool run(const job& floats) noexcept {
    const u64 mask = floats.exponent_mask;
    const V exponents = mask, lowest_bits = mask & ~(mask << 1);
    const auto read = [&](const byte* source) TENSORSPAN_INLINE_LAMBDA {
      return add<u64>(V::load(source) & exponents, lowest_bits);
    };
    byte padded[V::size] = {};
    const ptrdiff_t last = floats.size - V::size;
    if (last < 0) copy_bytes(padded, floats.data, floats.size);
    V carries = read(last < 0 ? padded : floats.data + last);
    TENSORSPAN_UNROLL(4)
    for (ptrdiff_t offset = 0; offset < last; offset += V::size)
      carries |= read(floats.data + offset);
    return !test_any_bits(carries, mask << 1 & ~mask);
  }
};

/// Returns 0 unless `type` is float16, bfloat16, float32 or float64.
constexpr u64 get_exponent_mask(dtype type) noexcept {
  switch (type) {
    case dtype::float16: return ieee<float16>::infinity * u64{0x0001000100010001};
    case dtype::bfloat16: return ieee<bfloat16>::infinity * u64{0x0001000100010001};
    case dtype::float32: return ieee<float>::infinity * u64{0x0000000100000001};
    case dtype::float64: return ieee<double>::infinity;
    default: return 0;
  }
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
