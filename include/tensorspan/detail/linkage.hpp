// Lets translation units with different -march flags share data types, but no function.
//
// The linker keeps one definition of each inline function, and may give an AVX2 build of it to a
// baseline caller. So the symbol of every function must name the includer's instruction set. The
// symbol of a data type must not, or a user's function that takes one would not link.
//
// A type in TENSORSPAN_DATA_ABI therefore follows these rules:
// - A small member function is TENSORSPAN_ISA_INLINE. So is a non-trivial special member.
// - Any other is a template whose last parameter is `class = detail::isa_tag`.
// - The type of each data member is in TENSORSPAN_DATA_ABI too, or else -Wodr reports it. Internal
//   ones are in `data_detail`, since a second namespace named `detail` would be ambiguous.
#pragma once

#include "compiler.hpp"

#define TENSORSPAN_STRINGIZE_(text) #text
#define TENSORSPAN_STRINGIZE(text) TENSORSPAN_STRINGIZE_(text)

// abi_tag covers a function whose address is taken. It does not suffice alone: GCC 12 omits it from
// the symbol of a template.
#if TENSORSPAN_GNU
#define TENSORSPAN_ISA_INLINE \
  __attribute__((always_inline, abi_tag(TENSORSPAN_STRINGIZE(TENSORSPAN_ISA)))) inline
#elif defined(_MSC_VER)
#define TENSORSPAN_ISA_INLINE __forceinline
#else
#define TENSORSPAN_ISA_INLINE inline
#endif

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// As a template argument, adds the instruction set to a function's symbol.
struct isa_tag;

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
