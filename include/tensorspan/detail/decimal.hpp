// Fixed-point decimals and integers of up to 256 bits, converted with one rounding.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "execute/writer.hpp"
#include "kernels/exact.hpp"
#include "simd/float_mode.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// The limit on a scale's magnitude. A 256-bit decimal has 76 digits.
inline constexpr int max_decimal_scale = 100;

/// A native-order integer of `size` bytes (4, 8, 16 or 32), times 10^-scale.
struct decimal_format {
  std::int8_t size;
  std::int8_t scale;
  bool is_signed;
};

constexpr std::uint64_t compute_power_of_five(int exponent) noexcept {
  std::uint64_t power = 1;
  while (exponent-- > 0) power *= 5;
  return power;
}

/// One decimal's integer, as a sign and a magnitude in 32-bit limbs, least significant first.
class decimal_integer {
 public:
  decimal_integer(const std::byte* data, decimal_format format) noexcept : size_(format.size / 4) {
    for (int i = 0; i < size_; ++i) {
      const int index = std::endian::native == std::endian::little ? i : size_ - 1 - i;
      limbs_[i] = load<std::uint32_t>(data + 4 * index);
    }
    is_negative_ = format.is_signed && limbs_[size_ - 1] >> 31 != 0;
    for (std::uint64_t i = 0, sum = 1; is_negative_ && i < std::uint64_t(size_); ++i, sum >>= 32)
      limbs_[i] = static_cast<std::uint32_t>(sum += ~limbs_[i]);
    trim();
  }

  /// Returns the integer times 10^-scale, which is 5^-scale times 2^-scale. Call it once.
  exact_number apply_scale(int scale) noexcept {
    exact_number number{.exponent = -scale, .negative = is_negative_};
    if (size_ == 0) return {};
    if (scale > 0) {
      // Enough fraction limbs for a quotient of more than 64 bits: 5^13 is less than one limb.
      const int shift = max_value(3 + (scale + 12) / 13 - size_, 0);
      for (int i = size_ += shift; i-- > 0;) limbs_[i] = i >= shift ? limbs_[i - shift] : 0;
      number.exponent -= 32 * shift;
    }
    for (int remaining = abs_value(scale); remaining > 0; remaining -= 13) {
      const std::uint64_t factor = compute_power_of_five(min_value(remaining, 13));
      if (scale < 0)
        multiply(factor);
      else
        number.is_inexact |= divide(factor) != 0;
    }
    const int bit_count = 32 * size_ - std::countl_zero(limbs_[size_ - 1]);
    const int dropped_count = max_value(bit_count - 64, 0);
    for (int i = 0; i < size_; ++i) {
      const int shift = 32 * i - dropped_count;
      const std::uint64_t limb = limbs_[i];
      number.digits |= shift >= 0 ? limb << shift : shift > -32 ? limb >> -shift : 0;
      number.is_inexact |= shift < 0 && (shift > -32 ? limb << (64 + shift) : limb) != 0;
    }
    number.exponent += dropped_count;
    return number;
  }

 private:
  void trim() noexcept {
    while (size_ > 0 && limbs_[size_ - 1] == 0) --size_;
  }

  void multiply(std::uint64_t factor) noexcept {
    std::uint64_t carry = 0;
    for (int i = 0; i < size_; ++i, carry >>= 32)
      limbs_[i] = static_cast<std::uint32_t>(carry += limbs_[i] * factor);
    if (carry != 0) limbs_[size_++] = static_cast<std::uint32_t>(carry);
  }

  /// Returns the remainder.
  std::uint64_t divide(std::uint64_t divisor) noexcept {
    std::uint64_t remainder = 0;
    for (int i = size_; i-- > 0; remainder %= divisor) {
      remainder = remainder << 32 | limbs_[i];
      limbs_[i] = static_cast<std::uint32_t>(remainder / divisor);
    }
    trim();
    return remainder;
  }

  std::uint32_t limbs_[8 + (max_decimal_scale + 12) / 13] = {};
  int size_;
  bool is_negative_;
};

TENSORSPAN_COLD inline exact_number read_decimal(const std::byte* data,
                                                 decimal_format format) noexcept {
  return decimal_integer(data, format).apply_scale(format.scale);
}

/// Converts decimals that fit 64 bits with one machine division, where that is provably exact or
/// correctly rounded.
class decimal_fast_path {
 public:
  TENSORSPAN_NOINLINE decimal_fast_path(decimal_format format, dtype to) noexcept
      : format_(format),
        to_(to),
        is_enabled_(format.scale >= 0 && format.scale <= 18),
        power_of_five_(
            static_cast<std::int64_t>(compute_power_of_five(is_enabled_ ? format.scale : 0))),
        divisor_(power_of_five_ << (is_enabled_ ? format.scale : 0)),
        float_divisor_(static_cast<double>(divisor_)) {}

  /// Sets `bits` to a value of get_intermediate_type(to). Returns false if it cannot.
  TENSORSPAN_INLINE bool convert(const std::byte* data, std::uint64_t& bits) const noexcept {
    std::int64_t value = 0;
    if (!is_enabled_ || !load_int64(data, value)) return false;
    if (!is_float(to_)) {
      bits = static_cast<std::uint64_t>(value / divisor_);
      return value % divisor_ == 0 && (value >= 0 || to_ != dtype::uint64);
    }
    if (value < -(std::int64_t{1} << 53) || value > std::int64_t{1} << 53) return false;
    bits = std::bit_cast<std::uint64_t>(static_cast<double>(value) / float_divisor_);
    // Double rounding is incorrect only if the first result is a tie of the narrower type.
    return to_ == dtype::float64 || bits << 36 != 0 || value % power_of_five_ == 0;
  }

 private:
  TENSORSPAN_INLINE bool load_int64(const std::byte* data, std::int64_t& value) const noexcept {
    if (format_.size == 4) return value = load<std::int32_t>(data), true;
    const int low_offset = std::endian::native == std::endian::little ? 0 : format_.size - 8;
    value = load<std::int64_t>(data + low_offset);
    bool fits = format_.is_signed || value >= 0;
    if (format_.size == 16)
      return fits && load<std::int64_t>(data + (8 - low_offset)) == value >> 63;
    for (int offset = 0; offset < format_.size; offset += 8)
      fits &= offset == low_offset || load<std::int64_t>(data + offset) == value >> 63;
    return fits;
  }

  decimal_format format_;
  dtype to_;
  bool is_enabled_;
  std::int64_t power_of_five_;
  std::int64_t divisor_;
  volatile double float_divisor_;  // or -ffast-math would multiply by its rounded reciprocal
};

/// Writes `count` adjacent decimals. The caller checks that they are outside the destination.
TENSORSPAN_NOINLINE inline status write_decimals(writer& out, const std::byte* data,
                                                 index_type count, decimal_format format) noexcept {
  const bool fits_float32 = format.size <= 16 && format.scale >= 0 && format.is_signed;
  if (!out.reads_values(fits_float32 && !out.is_scaling() ? dtype::float32 : dtype::float64))
    return out.skip(static_cast<std::size_t>(count)), status();

  const default_float_mode float_mode;
  const dtype to = out.get_value_type();
  const decimal_fast_path fast_path(format, to);
  std::uint64_t batch[256];
  std::size_t size = 0;
  for (index_type i = 0; i < count; ++i, data += format.size) {
    if (!fast_path.convert(data, batch[size])) {
      const exact_number number = read_decimal(data, format);
      bool is_rejected = false;
      batch[size] = out.prepare_number(number, is_rejected);
      if (is_rejected) {
        TENSORSPAN_TRY(out.write(batch, get_intermediate_type(to), size));
        return out.write(number);
      }
    }
    if (++size == std::size(batch) || i + 1 == count)
      TENSORSPAN_TRY(out.write(batch, get_intermediate_type(to), std::exchange(size, 0)));
  }
  return {};
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
