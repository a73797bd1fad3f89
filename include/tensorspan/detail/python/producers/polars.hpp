// polars.
#pragma once

#include <cstddef>
#include <utility>

#include "../composite.hpp"
#include "../protocols/arrow.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail::polars {

/// Whether a dtype is Object, or arrays of it.
TENSORSPAN_NOINLINE inline bool is_object_type(ref type) noexcept {
  for (std::size_t depth = 0; depth < max_rank; ++depth) {
    ref inner = find_attribute<"inner">(type);
    if (!inner) break;
    type = std::move(inner);
  }
  return type && get_type(type.get()) == get_attribute<"Object">(find_module<"polars">()).get();
}

/// A Series or a DataFrame. Never through to_numpy, which rounds integers and decimals, and
/// deadlocks in a forked process. The Arrow export of an Object column holds addresses and leaks
/// the objects, so it is not requested.
TENSORSPAN_NOINLINE inline status open(PyObject* object, const type_info& info,
                                       imported_tensor& out) noexcept {
  if (info.origin == producer::polars_series) {
    return is_object_type(get_attribute<"dtype">(object))
               ? forward_to_method<"to_list">(object, out)
               : open_arrow(object, info, out);
  }
  const ref types = get_attribute<"dtypes">(object);
  bool has_objects = false;
  PyObject* plain_classes[4] = {};  // recent ones; `types` keeps them alive
  for (Py_ssize_t i = get_length(types), next = 0; i-- > 0;) {
    ref type = call_api(PySequence_GetItem, types, i);
    bool is_plain = !type;
    for (PyObject* const known : plain_classes)
      is_plain = is_plain || known == get_type(type.get());
    if (is_plain) continue;
    if (!find_attribute<"inner">(type)) plain_classes[next++ % 4] = get_type(type.get());
    has_objects |= is_object_type(std::move(type));
  }
  if (!has_objects) return open_arrow(object, info, out);
  const Py_ssize_t row_count = get_length(object);
  const ref columns = call_method<"get_columns">(object);
  return open_table(columns, row_count, get_attribute<"columns">(object), out);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail::polars
