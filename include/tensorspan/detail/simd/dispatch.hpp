// Chooses a kernel's target at run time.
#pragma once

#include "avx512.hpp"
#include "cpu.hpp"
#include "neon.hpp"
#include "scalar.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

#if TENSORSPAN_HAS_SSE2
using baseline_target = sse2;
#elif TENSORSPAN_HAS_NEON
using baseline_target = neon;
#else
using baseline_target = scalar;
#endif

#if TENSORSPAN_MAX_LEVEL == 2
using widest_target = avx512;
#elif TENSORSPAN_MAX_LEVEL == 1
using widest_target = avx2;
#else
using widest_target = baseline_target;
#endif

template <class Kernel>
using kernel_pointer = kernel_result<Kernel> (*)(const typename Kernel::job&) noexcept;

/// Returns the kernel for the widest target that `Level` allows and `Kernel::supports<V>` accepts,
/// or null. The other targets are not compiled.
template <class Kernel, cpu_level Level, class V = widest_target>
consteval kernel_pointer<Kernel> select_kernel() noexcept {
  if constexpr (V::level <= Level && Kernel::template supports<V>)
    return &V::template run<Kernel>;
  else if constexpr (same<V, scalar>)
    return nullptr;
  else
    return select_kernel<Kernel, Level, typename V::narrower>();
}

template <class Kernel>
TENSORSPAN_INLINE kernel_pointer<Kernel> dispatch(cpu_level level) noexcept {
  if (level == cpu_level::avx512) return select_kernel<Kernel, cpu_level::avx512>();
  if (level == cpu_level::avx2) return select_kernel<Kernel, cpu_level::avx2>();
  return select_kernel<Kernel, cpu_level::baseline>();
}

/// Requests the cache line at `offset` from `base`, which need not be valid memory.
template <int CacheLevel = 1>
TENSORSPAN_INLINE void prefetch(const void* base, ptrdiff_t offset) noexcept {
  [[maybe_unused]] const auto* const address = reinterpret_cast<const char*>(
      reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(offset));
#if TENSORSPAN_GNU
  __builtin_prefetch(address, 0, 4 - CacheLevel);
#elif TENSORSPAN_HAS_SSE2
  _mm_prefetch(address, CacheLevel == 1 ? _MM_HINT_T0 : _MM_HINT_T1);
#endif
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
