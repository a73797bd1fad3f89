// The version, and the inline namespaces that carry it.
#pragma once

#define TENSORSPAN_VERSION_MAJOR 0
#define TENSORSPAN_VERSION_MINOR 1
#define TENSORSPAN_VERSION_PATCH 1

// The instruction set that the includer's flags enable. linkage.hpp explains its use.
#if defined(__AVX512VBMI2__)
#define TENSORSPAN_ISA isa_avx512vbmi2
#elif defined(__AVX512BW__)
#define TENSORSPAN_ISA isa_avx512bw
#elif defined(__AVX512F__)
#define TENSORSPAN_ISA isa_avx512f
#elif defined(__AVX2__) && (defined(__BMI2__) || defined(__FMA__))
#define TENSORSPAN_ISA isa_haswell
#elif defined(__AVX2__)
#define TENSORSPAN_ISA isa_avx2
#elif defined(__AVX__)
#define TENSORSPAN_ISA isa_avx
#elif defined(__SSE4_2__)
#define TENSORSPAN_ISA isa_sse42
#elif defined(__SSE4_1__)
#define TENSORSPAN_ISA isa_sse41
#elif defined(__SSSE3__)
#define TENSORSPAN_ISA isa_ssse3
#elif defined(__ARM_FEATURE_SVE2)
#define TENSORSPAN_ISA isa_sve2
#elif defined(__ARM_FEATURE_SVE)
#define TENSORSPAN_ISA isa_sve
#else
#define TENSORSPAN_ISA isa_base
#endif

#define TENSORSPAN_JOIN_(major, minor, patch) v##major##_##minor##_##patch
#define TENSORSPAN_JOIN(major, minor, patch) TENSORSPAN_JOIN_(major, minor, patch)

// `namespace tensorspan::inline TENSORSPAN_DATA_ABI` holds the data types: tensorspan::v0_1_1.
#define TENSORSPAN_DATA_ABI \
  TENSORSPAN_JOIN(TENSORSPAN_VERSION_MAJOR, TENSORSPAN_VERSION_MINOR, TENSORSPAN_VERSION_PATCH)

// `namespace tensorspan::inline TENSORSPAN_ABI` holds all else: tensorspan::v0_1_1::isa_base.
#define TENSORSPAN_ABI TENSORSPAN_DATA_ABI::inline TENSORSPAN_ISA
