// DuckDB's relations.
#pragma once

#include <cstring>

#include "../protocols/arrow.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail::duckdb {

/// UHUGEINT exports as a signed decimal, so a relation that has it is read as Python integers,
/// through a new relation that leaves this one's cursor alone.
TENSORSPAN_COLD inline status open_relation(PyObject* relation, const type_info& info,
                                            imported_tensor& out) noexcept {
  const ref types = call_api(PyObject_Str, get_attribute<"types">(relation));
  const char* const text = to_utf8(types);
  if (text == nullptr) return make_python_error();
  if (std::strstr(text, "UHUGEINT") == nullptr) return open_arrow(relation, info, out);
  return out.forward(call_method<"fetchall">(call_method<"project">(relation, interned<"*">.get())),
                     true);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail::duckdb
