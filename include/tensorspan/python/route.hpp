// The protocol through which a py::source reads its values.
#pragma once

#include <cstdint>

#include "../dtype.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py {

enum class route : std::uint8_t {
  numpy,            ///< NumPy's array or scalar struct.
  buffer,           ///< The buffer protocol.
  dlpack_exchange,  ///< DLPack's C exchange API.
  dlpack,           ///< __dlpack__, or a DLPack capsule.
  array_interface,  ///< __array_interface__.
  arrow,            ///< Arrow's PyCapsule interface.
  array_method,     ///< __array__, or another call that returns an array.
  columns,          ///< A DataFrame, column by column.
  sequence,         ///< Item by item, with each row by its own route.
  dictionary,       ///< A categorical's codes and categories.
  sparse,           ///< A sparse tensor's indices and values.
};

constexpr const char* name_of(route value) noexcept {
  constexpr const char* names[] = {"numpy",           "buffer",     "dlpack_exchange", "dlpack",
                                   "array_interface", "arrow",      "array_method",    "columns",
                                   "sequence",        "dictionary", "sparse"};
  return names[static_cast<int>(value)];
}

using tensorspan::name_of;

}  // namespace tensorspan::inline TENSORSPAN_ABI::py
