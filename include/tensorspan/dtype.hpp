// Element types, at run time and at compile time.
#pragma once

#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "detail/linkage.hpp"

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

/// Bool, the integers of 8 to 64 bits, float16, bfloat16, float32, float64, complex64 and
/// complex128 can be destinations; the rest are sources only. Types narrower than a byte take one
/// byte for each value, in its low bits, as in NumPy.
enum class dtype : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  long_double,
  complex32,
  bcomplex32,
  complex_long_double,
  int1,
  int2,
  int4,
  uint1,
  uint2,
  uint4,
  float4_e2m1fn,
  float6_e2m3fn,
  float6_e3m2fn,
  float8_e3m4,
  float8_e4m3,
  float8_e4m3b11fnuz,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e5m3fnu,
  float8_e8m0fnu,
  none,  ///< No single numeric type: a list, a table, or something that is not a number.
};

/// The bits of an IEEE half-precision float. Storage only: copy_into converts to and from it.
struct float16 {
  std::uint16_t bits;
  friend TENSORSPAN_ISA_INLINE bool operator==(float16, float16) = default;
};

/// The upper 16 bits of a float32. Storage only.
struct bfloat16 {
  std::uint16_t bits;
  friend TENSORSPAN_ISA_INLINE bool operator==(bfloat16, bfloat16) = default;
};

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI

namespace tensorspan::inline TENSORSPAN_ABI {
namespace detail {

struct dtype_traits {
  const char* name;
  dtype type;
  std::uint8_t size;
  char kind;  ///< Of a real value or a complex one's parts: 'u' (bool too), 'i' or 'f'.
  /// Every finite value is less than 2^exponent_limit in magnitude, or is that power negated.
  std::int16_t exponent_limit;
  bool is_destination;
  dtype component = type;
};

/// One row for each dtype, in any order.
inline constexpr dtype_traits dtype_rows[] = {
    {"bool", dtype::boolean, 1, 'u', 1, true},
    {"int8", dtype::int8, 1, 'i', 7, true},
    {"int16", dtype::int16, 2, 'i', 15, true},
    {"int32", dtype::int32, 4, 'i', 31, true},
    {"int64", dtype::int64, 8, 'i', 63, true},
    {"uint8", dtype::uint8, 1, 'u', 8, true},
    {"uint16", dtype::uint16, 2, 'u', 16, true},
    {"uint32", dtype::uint32, 4, 'u', 32, true},
    {"uint64", dtype::uint64, 8, 'u', 64, true},
    {"float16", dtype::float16, 2, 'f', 16, true},
    {"bfloat16", dtype::bfloat16, 2, 'f', 128, true},
    {"float32", dtype::float32, 4, 'f', 128, true},
    {"float64", dtype::float64, 8, 'f', 1024, true},
    {"complex64", dtype::complex64, 8, 'f', 128, true, dtype::float32},
    {"complex128", dtype::complex128, 16, 'f', 1024, true, dtype::float64},
    {"longdouble", dtype::long_double, sizeof(long double), 'f', 16384, false},
    {"complex32", dtype::complex32, 4, 'f', 16, false, dtype::float16},
    {"bcomplex32", dtype::bcomplex32, 4, 'f', 128, false, dtype::bfloat16},
    {"clongdouble", dtype::complex_long_double, 2 * sizeof(long double), 'f', 16384, false,
     dtype::long_double},
    {"int1", dtype::int1, 1, 'i', 0, false},
    {"int2", dtype::int2, 1, 'i', 1, false},
    {"int4", dtype::int4, 1, 'i', 3, false},
    {"uint1", dtype::uint1, 1, 'u', 1, false},
    {"uint2", dtype::uint2, 1, 'u', 2, false},
    {"uint4", dtype::uint4, 1, 'u', 4, false},
    {"float4_e2m1fn", dtype::float4_e2m1fn, 1, 'f', 3, false},
    {"float6_e2m3fn", dtype::float6_e2m3fn, 1, 'f', 3, false},
    {"float6_e3m2fn", dtype::float6_e3m2fn, 1, 'f', 5, false},
    {"float8_e3m4", dtype::float8_e3m4, 1, 'f', 4, false},
    {"float8_e4m3", dtype::float8_e4m3, 1, 'f', 8, false},
    {"float8_e4m3b11fnuz", dtype::float8_e4m3b11fnuz, 1, 'f', 5, false},
    {"float8_e4m3fn", dtype::float8_e4m3fn, 1, 'f', 9, false},
    {"float8_e4m3fnuz", dtype::float8_e4m3fnuz, 1, 'f', 8, false},
    {"float8_e5m2", dtype::float8_e5m2, 1, 'f', 16, false},
    {"float8_e5m2fnuz", dtype::float8_e5m2fnuz, 1, 'f', 16, false},
    {"float8_e5m3fnu", dtype::float8_e5m3fnu, 1, 'f', 17, false},
    {"float8_e8m0fnu", dtype::float8_e8m0fnu, 1, 'f', 128, false},
    {"none", dtype::none, 1, '?', 0, false},
};

inline constexpr std::size_t dtype_count = sizeof dtype_rows / sizeof(dtype_traits);

struct dtype_index {
  dtype_traits traits[dtype_count] = {};

  constexpr dtype_index() noexcept {
    for (const dtype_traits& row : dtype_rows) traits[static_cast<std::size_t>(row.type)] = row;
  }
};

TENSORSPAN_HIDDEN inline constexpr dtype_index dtype_table;

constexpr const dtype_traits& get_traits(dtype type) noexcept {
  return dtype_table.traits[static_cast<std::size_t>(type)];
}

/// False for dtype::none, and for a value that is not an enumerator.
constexpr bool is_numeric(dtype type) noexcept {
  return static_cast<std::size_t>(type) < dtype_count && type != dtype::none;
}

constexpr bool is_destination_type(dtype type) noexcept { return get_traits(type).is_destination; }

/// True for complex types too.
constexpr bool is_float(dtype type) noexcept { return get_traits(type).kind == 'f'; }

/// Whether `type` is an integer of 8 to 64 bits.
constexpr bool is_index_type(dtype type) noexcept {
  return is_destination_type(type) && !is_float(type) && type != dtype::boolean;
}

}  // namespace detail

/// The name that NumPy or ml_dtypes gives the type.
constexpr const char* name_of(dtype type) noexcept { return detail::get_traits(type).name; }

/// The bytes that one element takes.
constexpr std::size_t size_of(dtype type) noexcept { return detail::get_traits(type).size; }

/// The type of a complex number's parts. A real type is its own component.
constexpr dtype component_of(dtype type) noexcept { return detail::get_traits(type).component; }

constexpr bool is_complex(dtype type) noexcept { return component_of(type) != type; }

/// The type that NumPy calls `kind` ('b', 'i', 'u', 'f' or 'c') with `size` bytes, or dtype::none.
constexpr dtype dtype_from(char kind, std::size_t size) noexcept {
  constexpr bool readable_long_double = LDBL_MANT_DIG == 64 || LDBL_MANT_DIG == 113;
  switch (kind) {
    case 'b': return size == 1 ? dtype::boolean : dtype::none;
    case 'i':
    case 'u':
      if (size == 1) return kind == 'i' ? dtype::int8 : dtype::uint8;
      if (size == 2) return kind == 'i' ? dtype::int16 : dtype::uint16;
      if (size == 4) return kind == 'i' ? dtype::int32 : dtype::uint32;
      if (size == 8) return kind == 'i' ? dtype::int64 : dtype::uint64;
      return dtype::none;
    case 'f':
      if (size == 4) return dtype::float32;
      if (size == 8) return dtype::float64;
      if (size == 2) return dtype::float16;
      return readable_long_double && size == sizeof(long double) ? dtype::long_double : dtype::none;
    case 'c':
      if (size == 8) return dtype::complex64;
      if (size == 16) return dtype::complex128;
      if (size == 4) return dtype::complex32;
      return readable_long_double && size == 2 * sizeof(long double) ? dtype::complex_long_double
                                                                     : dtype::none;
    default: return dtype::none;
  }
}

namespace detail {

/// Recognises std::complex without <complex>, which is slow to parse.
template <class T>
concept complex_number = requires(const T& z) { z.real() + z.imag(); } &&
                         std::is_floating_point_v<typename T::value_type> &&
                         sizeof(T) == 2 * sizeof(typename T::value_type);

template <class T>
constexpr dtype deduce_dtype() noexcept {
  if (std::is_same_v<T, bool>) return dtype::boolean;
  if (std::is_same_v<T, float16>) return dtype::float16;
  if (std::is_same_v<T, bfloat16>) return dtype::bfloat16;
  if (std::is_same_v<T, char>) return dtype::none;  // text, and its sign depends on the platform
  if (std::is_integral_v<T>) return dtype_from(std::is_signed_v<T> ? 'i' : 'u', sizeof(T));
  // Several 16-bit float types exist, so size alone does not identify one.
  if (std::is_floating_point_v<T> && sizeof(T) >= 4) return dtype_from('f', sizeof(T));
  if (complex_number<T> && sizeof(T) >= 8) return dtype_from('c', sizeof(T));
  return dtype::none;
}

}  // namespace detail

/// The dtype of a C++ type, or dtype::none. Specialise it for a type of your own with the same
/// bits: `template <> inline constexpr auto tensorspan::dtype_of<Eigen::half> = dtype::float16;`
template <class T>
inline constexpr dtype dtype_of = detail::deduce_dtype<T>();

template <class T>
inline constexpr dtype dtype_of<const T> = dtype_of<T>;

}  // namespace tensorspan::inline TENSORSPAN_ABI
