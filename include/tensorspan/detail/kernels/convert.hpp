// The table from a pair of dtypes and a target to its conversion kernel.
#pragma once

#include "../../cast.hpp"
#include "complex.hpp"
#include "converter_modes.hpp"
#include "half_widener.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Whether the real type `from` is missing from find_converter's table into `to`. A 16-bit float
/// goes by way of float32, but for the pairs whose time that stage would nearly double.
constexpr bool needs_decoding(dtype from, dtype to) noexcept {
  if (from != dtype::float16 && from != dtype::bfloat16) return !get_traits(from).is_destination;
  const bool fits_int32 = is_index_type(to) && (size_of(to) < 4 || to == dtype::int32);
  return (!is_float(to) || is_complex(to)) && !(from == dtype::bfloat16 && fits_int32);
}

/// Returns null for a pair that needs decoding, and where the bytes need no change. Bool bytes do:
/// any but 0 becomes 1.
template <class To, class From>
TENSORSPAN_INLINE row_kernel
get_converter([[maybe_unused]] cpu_level level,
              [[maybe_unused]] converter_mode mode = converter_mode::checked) noexcept {
  if constexpr (same<To, double> && !std::is_arithmetic_v<From>) {
    return dispatch<map_rows<half_widener, From>>(level);
  } else if constexpr ((same<To, From> && !same<To, bool>) ||
                       needs_decoding(dtype_of<From>, dtype_of<To>)) {
    return nullptr;
  } else {
    // The checks of the other pairs cost little beside their stores.
    if constexpr (can_fail(dtype_of<From>, dtype_of<To>, cast::checked) &&
                  (sizeof(From) > sizeof(To) || !std::is_integral_v<From>)) {
      const row_kernel kernel =
          mode == converter_mode::validating
              ? dispatch<map_rows_in_mode<validator, To, From>>(level)
          : mode == converter_mode::unchecked && level != cpu_level::avx512
              ? dispatch<map_rows_in_mode<unchecked_converter, To, From>>(level)
              : nullptr;
      if (kernel != nullptr) return kernel;
    }
    return dispatch<map_rows<converter, To, From>>(level);
  }
}

/// The converter_finder into To. decode.hpp turns all other source types into these.
template <class To>
TENSORSPAN_NOINLINE row_kernel find_converter(dtype source_type, cpu_level level,
                                              converter_mode mode) noexcept {
  switch (source_type) {
    case dtype::boolean: return get_converter<To, bool>(level, mode);
    case dtype::int8: return get_converter<To, i8>(level, mode);
    case dtype::int16: return get_converter<To, i16>(level, mode);
    case dtype::int32: return get_converter<To, i32>(level, mode);
    case dtype::int64: return get_converter<To, i64>(level, mode);
    case dtype::uint8: return get_converter<To, u8>(level, mode);
    case dtype::uint16: return get_converter<To, u16>(level, mode);
    case dtype::uint32: return get_converter<To, u32>(level, mode);
    case dtype::uint64: return get_converter<To, u64>(level, mode);
    case dtype::float32: return get_converter<To, float>(level, mode);
    case dtype::float64: return get_converter<To, double>(level, mode);
    case dtype::float16: return get_converter<To, float16>(level, mode);
    case dtype::bfloat16: return get_converter<To, bfloat16>(level, mode);
    default: return nullptr;
  }
}

/// The converter_finder into complex numbers of To.
template <class To>
TENSORSPAN_NOINLINE row_kernel find_complex_converter(dtype source_type, cpu_level level,
                                                      converter_mode mode) noexcept {
  if (mode != converter_mode::complex) return find_converter<To>(source_type, level, mode);
  const auto find = [&]<class... From>(From... /*tags*/) {
    row_kernel found = nullptr;
    ((found =
          source_type == dtype_of<From> ? dispatch<map_rows<complex_op, To, From>>(level) : found),
     ...);
    return found;
  };
  return find(bool{}, i8{}, i16{}, i32{}, i64{}, u8{}, u16{}, u32{}, u64{}, float{}, double{});
}

/// Returns the converter_finder into a destination type.
template <dtype Type, dtype Real = component_of(Type), std::size_t Size = size_of(Real)>
constexpr converter_finder get_converter_finder() noexcept {
  using half = std::conditional_t<Real == dtype::float16, float16, bfloat16>;
  using real = std::conditional_t<Size == 2, half, std::conditional_t<Size == 4, float, double>>;
  using natural = std::conditional_t<Real == dtype::boolean, bool, unsigned_of<Size>>;
  using integer = std::conditional_t<get_traits(Real).kind == 'i', signed_of<Size>, natural>;
  if constexpr (is_complex(Type)) return &find_complex_converter<real>;
  return &find_converter<std::conditional_t<is_float(Real), real, integer>>;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
