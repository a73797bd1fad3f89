// An object's own shape, which lets a caller check sizes before lazy values are computed.
#pragma once

#include <cstddef>

#include "imported_tensor.hpp"
#include "producers/numpy.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Reads a tuple or list of extents, such as a `shape` attribute. Returns false for anything else,
/// such as dask's NaN for an unknown extent; an exception may then be pending.
TENSORSPAN_NOINLINE inline bool parse_shape(const ref& extents, shape_buffer& shape) noexcept {
  if (!extents || !(PyTuple_Check(extents.get()) || PyList_Check(extents.get()))) return false;
  const ref tuple = call_api(PySequence_Tuple, extents);
  shape.clear();
  for (Py_ssize_t axis = 0; tuple && axis < Py_SIZE(tuple.get()); ++axis) {
    PyObject* const extent = PyTuple_GetItem(tuple.get(), axis);
    if (PyIndex_Check(extent) == 0 || !shape.push(to_count(ref::borrow(extent)))) return false;
  }
  return static_cast<bool>(tuple);
}

/// Defers `materialize` if `object` has a shape, or else calls it now. An array of objects may
/// hold rows, so its shape is not the tensor's.
TENSORSPAN_COLD inline status defer(PyObject* object, imported_tensor::converter materialize,
                                    imported_tensor& out) noexcept {
  const bool has_shape = parse_shape(find_attribute<"shape">(object), out.shape);
  const ref type = has_shape ? find_attribute<"dtype">(object) : ref();
  const numpy::descriptor* const descriptor = numpy::as_descriptor(type.get());
  out.element_type = descriptor == nullptr ? dtype::none : numpy::identify(*descriptor);
  TENSORSPAN_TRY(clear_recoverable_error());
  if (!has_shape || (descriptor != nullptr && descriptor->number == numpy::object_number))
    return out.element_type = dtype::none, materialize(object, out);
  out.set_form(tensor_form::deferred, route::array_method, ref::borrow(object));
  out.materialize = materialize;
  out.copied = true;
  return {};
}

/// A converter that forwards to the result of a method.
template <literal Name, bool IsCopy = true>
status forward_to_method(PyObject* object, imported_tensor& out) noexcept {
  return out.forward(call_method<Name>(object), IsCopy);
}

/// A converter that forwards to an attribute.
template <literal Name>
status forward_to_attribute(PyObject* object, imported_tensor& out) noexcept {
  return out.forward(get_attribute<Name>(object));
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
