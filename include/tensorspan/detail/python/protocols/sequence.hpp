// Lists, tuples, and anything else with __len__ and __getitem__.
#pragma once

#include "../imported_tensor.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

inline status open_sequence(PyObject* object, imported_tensor& out) noexcept {
  const Py_ssize_t length = get_length(object);
  if (length < 0) return make_python_error();
  out.set_form(tensor_form::sequence, route::sequence, ref::borrow(object));
  out.shape.clear();
  return out.shape.push(length);
}

/// Whether `object` is of a subclass of list or tuple, such as a named tuple, that leaves its items
/// as they are. A class can change, so this is not part of its type_info.
TENSORSPAN_NOINLINE inline bool inherits_items(PyObject* object) noexcept {
  if (!PyList_Check(object) && !PyTuple_Check(object)) return false;
  auto* const base =
      reinterpret_cast<PyObject*>(PyList_Check(object) ? &PyList_Type : &PyTuple_Type);
  const auto is_inherited = [&](interned_name& name) {
    const ref method = find_attribute_by_name(get_type(object), name);
    return method && method.get() == find_attribute_by_name(base, name).get();
  };
  return is_inherited(interned<"__getitem__">) && is_inherited(interned<"__len__">);
}

/// Tests membership first, since indexing a Counter or a defaultdict returns a default value.
TENSORSPAN_COLD inline status check_key(PyObject* mapping, Py_ssize_t index) noexcept {
  const ref key = call_api(PyLong_FromSsize_t, index);
  if (key && call_foreign(PySequence_Contains, mapping, key.get()) > 0) return {};
  const ref name = get_type_name(mapping);
  const char* const text = to_utf8(name);
  if (text == nullptr) return make_python_error();
  return status::failure(errc::unsupported_type,
                         "the %.60s has no key %zd: a mapping is a sequence only if its keys are 0 "
                         "to n-1; pass one of its values, or list(mapping.values())",
                         text, index);
}

/// For a type that offers no bulk protocol.
TENSORSPAN_COLD inline status open_unknown_sequence(PyObject* object,
                                                    imported_tensor& out) noexcept {
  if (out.options.expects_strings && !find_attribute<"__len__">(get_type(object)))
    return make_error(errc::unsupported_type, "expected strings, got ", get_type_name(object), "");
  TENSORSPAN_TRY(open_sequence(object, out));
  ref module = find_module<"collections.abc">();
  if (!module) module = import_module("collections.abc");
  const ref mapping_class = get_attribute<"Mapping">(module);
  out.is_mapping =
      mapping_class && call_foreign(PyObject_IsInstance, object, mapping_class.get()) > 0;
  return out.is_mapping && out.size() != 0 ? check_key(object, 0) : check_python_error();
}

TENSORSPAN_COLD inline status make_resized_list_error() noexcept {
  return status::failure(errc::shape_mismatch, "a list changed size after it was measured");
}

/// Sets `item` to an owned reference, since using it can run code that changes the sequence.
TENSORSPAN_NOINLINE inline status get_item(PyObject* sequence, bool is_mapping, Py_ssize_t index,
                                           ref& item) noexcept {
  if (is_mapping) TENSORSPAN_TRY(check_key(sequence, index));
  if (is_list_or_tuple(sequence)) {
    // It fails only if items have been removed since the length was read.
    item = ref(call_foreign(PySequence_GetItem, sequence, index));
    return item ? status() : (clear_error(), make_resized_list_error());
  }
  item = call_api(PyObject_GetItem, sequence, call_api(PyLong_FromSsize_t, index));
  return item ? status() : make_python_error();
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
