// Makes conversions independent of the calling thread's floating-point mode.
#pragma once

#include <cstdint>

#include "target.hpp"

#if TENSORSPAN_X86_64
#include <xmmintrin.h>
#elif !TENSORSPAN_GNU || !defined(__aarch64__)
#include <cfenv>
#endif

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// For its lifetime, the thread rounds to nearest even, keeps subnormals and traps no exception.
/// It writes the control register only if the mode differs from that default.
class default_float_mode {
 public:
  default_float_mode() noexcept : saved_(read_mode()) {
    if (!is_default(saved_)) [[unlikely]]
      set_default_mode();
  }
  default_float_mode(const default_float_mode&) = delete;
  default_float_mode& operator=(const default_float_mode&) = delete;
  ~default_float_mode() {
    if (!is_default(saved_)) [[unlikely]]
      write_mode(saved_);
  }

 private:
#if TENSORSPAN_X86_64
  using mode = unsigned;  // MXCSR, whose low six bits are status flags
  static constexpr mode default_mode = 0x1f80;

  static bool is_default(mode value) noexcept { return (value & ~0x3fU) == default_mode; }
  static void set_default_mode() noexcept { write_mode(default_mode); }
  static mode read_mode() noexcept { return _mm_getcsr(); }
  static void write_mode(mode value) noexcept { _mm_setcsr(value); }

#elif TENSORSPAN_GNU && defined(__aarch64__)
  using mode = std::uint64_t;  // FPCR

  static bool is_default(mode value) noexcept { return value == 0; }
  static void set_default_mode() noexcept { write_mode(0); }
  static mode read_mode() noexcept {
    mode value = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
  static void write_mode(mode value) noexcept {
    __asm__ volatile("msr fpcr, %0" : : "r"(value) : "memory");
  }

#else
  using mode = std::fenv_t;  // opaque, so it is always replaced

  static bool is_default(const mode& /*value*/) noexcept { return false; }
  static void set_default_mode() noexcept { std::fesetenv(FE_DFL_ENV); }
  static mode read_mode() noexcept {
    mode value;
    std::fegetenv(&value);
    return value;
  }
  static void write_mode(const mode& value) noexcept { std::fesetenv(&value); }
#endif

  mode saved_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
