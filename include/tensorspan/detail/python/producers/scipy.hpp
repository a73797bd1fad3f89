// SciPy's sparse arrays and matrices.
#pragma once

#include <string_view>

#include "../composite.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail::scipy {

/// Opens `entries`, the values of `object` in COO format unless `compressed_axis` is 0 or 1.
TENSORSPAN_COLD inline status open_entries(PyObject* object, const ref& entries,
                                           int compressed_axis, imported_tensor& out) noexcept {
  sparse_arrays arrays{
      get_attribute<"shape">(entries), get_attribute<"data">(entries), {}, compressed_axis};
  if (compressed_axis >= 0) {
    const ref starts = get_attribute<"indptr">(entries);
    const ref indices = get_attribute<"indices">(entries);
    arrays.indices = compressed_axis == 0 ? call_api(PyTuple_Pack, 2, starts, indices)
                                          : call_api(PyTuple_Pack, 2, indices, starts);
  } else if (arrays.indices = find_attribute<"coords">(entries); !arrays.indices) {
    const ref rows = get_attribute<"row">(entries);  // before SciPy 1.13
    arrays.indices = call_api(PyTuple_Pack, 2, rows, get_attribute<"col">(entries));
  }
  return open_sparse(object, arrays, &forward_to_method<"toarray">, out);
}

/// CSR and CSC are read in place, and any other format as COO. Duplicates are summed in a copy of
/// the entries, since sum_duplicates would change the source.
TENSORSPAN_COLD inline status open_sparse_array(PyObject* object, imported_tensor& out) noexcept {
  const ref format = get_attribute<"format">(object);
  const char* const text = to_utf8(format);
  if (text == nullptr) return make_python_error();
  // A vector in CSR format has no row axis.
  const std::string_view name = to_count(get_attribute<"ndim">(object)) == 2 ? text : "";
  const int compressed_axis = name == "csr" ? 0 : name == "csc" ? 1 : -1;
  const ref entries = compressed_axis >= 0 ? ref::borrow(object) : call_method<"tocoo">(object);
  TENSORSPAN_TRY(open_entries(object, entries, compressed_axis, out));
  const result<bool> needs_summing = may_have_duplicates(out);
  if (!needs_summing || !*needs_summing) return needs_summing.error();
  const ref copy = call_method<"copy">(entries);  // which resets has_canonical_format
  call_method<"sum_duplicates">(copy);
  return open_entries(object, copy, compressed_axis, out);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail::scipy
