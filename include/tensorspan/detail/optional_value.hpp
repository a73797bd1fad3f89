// The storage of result<T>. It replaces std::optional, whose functions would have symbols without
// the instruction set: see linkage.hpp.
#pragma once

#include <new>
#include <type_traits>
#include <utility>

#include "linkage.hpp"

namespace tensorspan::inline TENSORSPAN_DATA_ABI::data_detail {

/// Trivially copyable if T is. It is specialised because Clang 14 lacks constrained destructors.
template <class T, bool IsTrivial = std::is_trivially_copyable_v<T>>
struct optional_value {
  TENSORSPAN_ISA_INLINE optional_value() noexcept : has_value(false) {}
  template <class... Arguments>
  TENSORSPAN_ISA_INLINE explicit optional_value(std::in_place_t, Arguments&&... arguments)
      : value(static_cast<Arguments&&>(arguments)...), has_value(true) {}

  union {
    std::remove_const_t<T> value;
  };
  bool has_value;
};

template <class T>
struct optional_value<T, false> {
  using value_type = std::remove_const_t<T>;

  TENSORSPAN_ISA_INLINE optional_value() noexcept : has_value(false) {}
  template <class... Arguments>
  TENSORSPAN_ISA_INLINE explicit optional_value(std::in_place_t, Arguments&&... arguments)
      : value(static_cast<Arguments&&>(arguments)...), has_value(true) {}

  TENSORSPAN_ISA_INLINE optional_value(const optional_value& other)
    requires std::is_copy_constructible_v<T>
      : has_value(other.has_value) {
    if (has_value) ::new (&value) value_type(other.value);
  }
  TENSORSPAN_ISA_INLINE optional_value(optional_value&& other) noexcept
      : has_value(other.has_value) {
    if (has_value) ::new (&value) value_type(static_cast<value_type&&>(other.value));
  }

  TENSORSPAN_ISA_INLINE optional_value& operator=(const optional_value& other)
    requires std::is_copy_constructible_v<T>
  {
    *this = optional_value(other);
    return *this;
  }
  TENSORSPAN_ISA_INLINE optional_value& operator=(optional_value&& other) noexcept {
    if (this == &other) return *this;
    if (has_value) value.~value_type();
    has_value = other.has_value;
    if (has_value) ::new (&value) value_type(static_cast<value_type&&>(other.value));
    return *this;
  }

  TENSORSPAN_ISA_INLINE ~optional_value() {
    if (has_value) value.~value_type();
  }

  union {
    value_type value;
  };
  bool has_value;
};

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI::data_detail
