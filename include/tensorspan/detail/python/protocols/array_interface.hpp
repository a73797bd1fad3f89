// NumPy's Python-level protocols: __array_interface__ and __array__.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../deferred.hpp"
#include "../imported_tensor.hpp"
#include "buffer.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Reads a type string such as "<f4".
TENSORSPAN_COLD inline element_format parse_typestr(const char* typestr) noexcept {
  const std::endian order = consume_byte_order(typestr, std::endian::native);
  const char kind = *typestr;
  if (kind == '\0') return {};
  std::size_t size = 0;
  for (++typestr; *typestr >= '0' && *typestr <= '9' && size < 100; ++typestr)
    size = size * 10 + static_cast<std::size_t>(*typestr - '0');
  return {*typestr == '\0' ? dtype_from(kind, size) : dtype::none, order};
}

TENSORSPAN_COLD inline status make_interface_error(const char* cause) noexcept {
  return status::failure(errc::invalid_data, "__array_interface__ %s", cause);
}

/// A tuple of at most max_rank integers.
TENSORSPAN_COLD inline status read_dims(PyObject* tuple, index_type (&values)[max_rank],
                                        std::size_t& count) noexcept {
  if (!PyTuple_Check(tuple))
    return make_interface_error("must give its shape and strides as tuples");
  count = static_cast<std::size_t>(PyTuple_Size(tuple));
  if (count > max_rank)
    return status::failure(errc::limit_exceeded, "rank %zu exceeds the limit of %zu", count,
                           max_rank);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = call_foreign(PyLong_AsLongLong, PyTuple_GetItem(tuple, static_cast<Py_ssize_t>(i)));
    if (values[i] == -1 && has_error()) return make_python_error();
  }
  return {};
}

/// Points `layout` at the bytes-like object `data`, and checks that it is within the buffer's
/// bounds.
TENSORSPAN_COLD inline status view_within_buffer(PyObject* data, const ref& offset_entry,
                                                 memory_layout<> layout,
                                                 imported_tensor& out) noexcept {
  const Py_ssize_t offset = offset_entry ? to_count(offset_entry) : 0;
  const Py_buffer* const buffer =
      offset < 0 ? nullptr : out.handle.acquire_buffer(data, PyBUF_SIMPLE);
  if (buffer == nullptr) return make_python_error();
  if (offset > buffer->len) return make_interface_error("has an offset past the end of its data");
  layout.data = static_cast<const char*>(buffer->buf) + offset;
  layout.writable = buffer->readonly == 0;
  TENSORSPAN_TRY(out.view.assign(layout));
  return is_within_bounds(out.view, offset, buffer->len)
             ? status()
             : make_interface_error("describes more bytes than its data has");
}

TENSORSPAN_COLD inline status open_array_interface(PyObject* object, const type_info& /*info*/,
                                                   imported_tensor& out) noexcept {
  const ref description = get_attribute<"__array_interface__">(object);
  if (!description) return make_python_error();
  if (!PyDict_Check(description.get())) return make_interface_error("must be a dict");
  // Copied, since converting an entry runs Python code, and the entries may own the memory.
  const ref entries = call_api(PyDict_Copy, description);
  interned_name* const keys[] = {&interned<"typestr">, &interned<"shape">,  &interned<"strides">,
                                 &interned<"data">,    &interned<"offset">, &interned<"mask">};
  ref values[6];
  for (int i = 0; i < 6; ++i) {
    PyObject* const key = keys[i]->get();
    PyObject* const value =
        key == nullptr ? nullptr : call_foreign(PyDict_GetItemWithError, entries.get(), key);
    if (has_error()) return make_python_error();
    if (value != nullptr && value != Py_None) values[i] = ref::borrow(value);
  }
  const auto& [typestr, shape, strides, data, offset, mask] = values;
  if (!typestr || !shape) return make_interface_error("lacks typestr or shape");
  if (mask)
    return status::failure(errc::missing_value,
                           "__array_interface__ has a mask, so values may be missing");

  const char* const type_text = to_utf8(typestr);
  if (type_text == nullptr) return make_python_error();
  const element_format format = parse_typestr(type_text);
  if (format.type == dtype::none)
    return status::failure(errc::unsupported_type, "the array's type '%.40s' is not a number",
                           type_text);

  index_type extents[max_rank];
  index_type byte_strides[max_rank];
  std::size_t rank = 0;
  TENSORSPAN_TRY(read_dims(shape.get(), extents, rank));
  std::size_t stride_count = rank;
  if (strides) TENSORSPAN_TRY(read_dims(strides.get(), byte_strides, stride_count));
  if (stride_count != rank) return make_interface_error("must give one stride for each axis");

  memory_layout<> layout{.type = format.type,
                         .shape = {extents, rank},
                         .strides = strides ? byte_strides : nullptr,
                         .byte_order = format.order};
  if (data && PyTuple_Check(data.get())) {
    if (PyTuple_Size(data.get()) != 2)
      return make_interface_error("must give its data as (address, read_only)");
    const int read_only = call_foreign(PyObject_IsTrue, PyTuple_GetItem(data.get(), 1));
    layout.data =
        read_only < 0 ? nullptr : call_foreign(PyLong_AsVoidPtr, PyTuple_GetItem(data.get(), 0));
    if (has_error()) return make_python_error();
    layout.writable = read_only == 0;
    TENSORSPAN_TRY(out.view.assign(layout));
  } else {
    // If only this dict holds the data, it was made for this call, as Pillow's is.
    out.copied |= data && Py_REFCNT(description.get()) == 1 && Py_REFCNT(data.get()) <= 3;
    TENSORSPAN_TRY(view_within_buffer(data ? data.get() : object, offset, layout, out));
  }
  ref owner = call_api(PyTuple_Pack, 2, object, entries);
  if (!owner) return make_python_error();
  out.set_form(tensor_form::strided, route::array_interface, std::move(owner));
  return {};
}

/// With no arguments, since producers disagree on dtype and copy.
TENSORSPAN_NOINLINE inline status call_array_method(PyObject* object,
                                                    imported_tensor& out) noexcept {
  TENSORSPAN_TRY(out.forward(call_method<"__array__">(object)));
  out.protocol = route::array_method;
  return {};
}

/// If a device tensor's DLPack export failed, its __array__ returns an unmarked host copy.
TENSORSPAN_COLD inline status open_array_method(PyObject* object, const type_info& info,
                                                imported_tensor& out) noexcept {
  if (info.dlpack && out.options.outlives_call) {
    const ref device = call_method<"__dlpack_device__">(object);
    dlpack::device_ref parsed{};
    if (device && call_foreign(PyArg_Parse, device.get(), "(ii)", &parsed.device_type,
                               &parsed.device_id) != 0)
      out.device = parsed;
    TENSORSPAN_TRY(clear_recoverable_error());
    out.copied |= !out.is_on_host();
  }
  return defer(object, &call_array_method, out);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
