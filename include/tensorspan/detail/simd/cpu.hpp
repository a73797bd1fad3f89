// Detects the CPU's instruction set and cache sizes, once for each binary.
#pragma once

#include "../atomic_cell.hpp"
#include "target.hpp"

#if TENSORSPAN_X86_64 && !TENSORSPAN_GNU && defined(_WIN32)
#include <intrin.h>
#endif

namespace tensorspan::inline TENSORSPAN_ABI {
namespace detail {

/// All that the planner knows about the machine. The defaults apply where the CPU reports nothing.
struct cpu_info {
  cpu_level level = static_cast<cpu_level>(TENSORSPAN_MAX_LEVEL);
  ptrdiff_t l1_size = 32 << 10;
  ptrdiff_t last_level_size = 32 << 20;
};

#if TENSORSPAN_X86_64 && (TENSORSPAN_GNU || defined(_WIN32))
struct cpuid_registers {
  u32 a, b, c, d;
};

/// __builtin_cpu_supports would need the compiler's runtime library.
inline cpuid_registers read_cpuid(u32 leaf, u32 subleaf = 0) noexcept {
  int r[4] = {};
#if TENSORSPAN_GNU
  __asm__("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "a"(leaf), "c"(subleaf));
#else
  __cpuidex(r, static_cast<int>(leaf), static_cast<int>(subleaf));
#endif
  return std::bit_cast<cpuid_registers>(r);
}

inline cpu_level detect_cpu_level() noexcept {
#if TENSORSPAN_MAX_LEVEL > 0
  const auto has_bits = [](u64 bits, auto... indices) { return ((bits >> indices & 1) && ...); };
  // POPCNT, OSXSAVE, AVX and F16C; then LZCNT.
  if (read_cpuid(0).a < 7 || !has_bits(read_cpuid(1).c, 23, 27, 28, 29) ||
      !has_bits(read_cpuid(0x80000001).c, 5))
    return cpu_level::baseline;
  u32 saved_state = 0;  // the registers that the operating system preserves
#if TENSORSPAN_GNU
  __asm__ volatile("xgetbv" : "=a"(saved_state) : "c"(0) : "edx");
#else
  saved_state = static_cast<u32>(_xgetbv(0));
#endif
  const cpuid_registers features = read_cpuid(7);
  // AVX-512 F, DQ, BW and VL; then VBMI and VBMI2.
  const bool has_avx512 = TENSORSPAN_MAX_LEVEL == 2 && has_bits(saved_state, 5, 6, 7) &&
                          has_bits(features.b, 16, 17, 30, 31) && has_bits(features.c, 1, 6);
  // BMI, AVX2 and BMI2.
  if (has_bits(saved_state, 1, 2) && has_bits(features.b, 3, 5, 8))
    return has_avx512 ? cpu_level::avx512 : cpu_level::avx2;
#endif
  return cpu_level::baseline;
}

TENSORSPAN_COLD inline cpu_info detect_cpu() noexcept {
  cpu_info cpu{detect_cpu_level()};
  // Intel and AMD list the caches in one format, from the first level up, under different leaves.
  const bool has_amd_leaf = (read_cpuid(0x80000001).c >> 22 & 1) != 0;
  for (u32 index = 0; index < 8 && read_cpuid(0).a >= 4; ++index) {
    const cpuid_registers cache = read_cpuid(has_amd_leaf ? 0x8000001d : 4, index);
    if ((cache.a & 31) == 0) break;
    const ptrdiff_t size = ptrdiff_t{(cache.b >> 22) + 1} * ((cache.b >> 12 & 1023) + 1) *
                           ((cache.b & 4095) + 1) * (cache.c + 1);
    if ((cache.a & 0xff) == 0x21) cpu.l1_size = size;  // level 1, data
    if (size >= 1 << 20) cpu.last_level_size = size;
  }
  return cpu;
}
#else
/// The includer's flags have chosen the targets, so the CPU has all of them.
inline cpu_info detect_cpu() noexcept { return {}; }
#endif

// The guard of a local static could block a real-time thread. The levels are -1 until detection.
TENSORSPAN_HIDDEN inline atomic_cell<int> detected_level{-1};
TENSORSPAN_HIDDEN inline atomic_cell<int> selected_level{-1};
TENSORSPAN_HIDDEN inline atomic_cell<ptrdiff_t> cached_l1_size;
TENSORSPAN_HIDDEN inline atomic_cell<ptrdiff_t> cached_last_level_size;

}  // namespace detail

/// Uses the best level up to `limit` that this CPU has, and returns it. For tests and benchmarks.
TENSORSPAN_COLD inline cpu_level limit_cpu_level(cpu_level limit) noexcept {
  if (detail::detected_level.load() < 0) {
    const detail::cpu_info cpu = detail::detect_cpu();
    detail::cached_l1_size.store(cpu.l1_size);
    detail::cached_last_level_size.store(cpu.last_level_size);
    detail::detected_level.store(static_cast<int>(cpu.level));
  }
  const int level = detail::min_value(static_cast<int>(limit), detail::detected_level.load());
  detail::selected_level.store(level);
  return static_cast<cpu_level>(level);
}

inline cpu_level current_cpu_level() noexcept {
  const int level = detail::selected_level.load();
  return level >= 0 ? static_cast<cpu_level>(level) : limit_cpu_level(cpu_level::avx512);
}

namespace detail {

inline cpu_info get_cpu_info() noexcept {
  return {current_cpu_level(), cached_l1_size.load(), cached_last_level_size.load()};
}

}  // namespace detail
}  // namespace tensorspan::inline TENSORSPAN_ABI
