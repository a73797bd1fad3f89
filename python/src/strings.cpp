#include "native.hpp"
// Python.h comes first.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <tensorspan/python/strings.hpp>
#include <utility>

namespace native {
namespace {

using ts::errc;
using ts::result;
using ts::status;
using ts::py::min_gil_release_bytes;

status make_python_error() {
  return status::failure(errc::python_error, "a Python exception is pending");
}

/// An attribute of the numpy module, cached and never released. NumPy is imported on first use, so
/// that a build that only calls get_include() does not load it.
class numpy_attribute {
 public:
  constexpr explicit numpy_attribute(const char* name) : name_(name) {}

  /// Returns a borrowed reference, or null with the exception set.
  PyObject* get() {
    if (PyObject* const cached = value_.load(std::memory_order_acquire)) return cached;
    const reference numpy(call_guarded(PyImport_ImportModule, "numpy"));
    if (!numpy) return nullptr;
    PyObject* const value = call_guarded(PyObject_GetAttrString, numpy.get(), name_);
    if (value != nullptr) value_.store(value, std::memory_order_release);
    return value;
  }

 private:
  const char* name_;
  std::atomic<PyObject*> value_ = nullptr;
};

constinit numpy_attribute numpy_empty("empty");
constinit numpy_attribute numpy_object("object_");
constinit numpy_attribute numpy_uint8("uint8");

reference make_empty_array(const reference& shape, numpy_attribute& scalar_type) {
  PyObject* const function = shape ? numpy_empty.get() : nullptr;
  PyObject* const type = function != nullptr ? scalar_type.get() : nullptr;
  if (type == nullptr) return reference();
  return reference(
      call_guarded(PyObject_CallFunctionObjArgs, function, shape.get(), type, nullptr));
}

/// Returns the memory of an array from make_empty_array, or null with the exception set. Nothing
/// else refers to the array, so the address outlives the export.
void* get_array_data(const reference& array) {
  Py_buffer buffer;
  if (!array || call_guarded(PyObject_GetBuffer, array.get(), &buffer, PyBUF_WRITABLE) != 0)
    return nullptr;
  void* const data = buffer.buf;
  call_guarded(PyBuffer_Release, &buffer);
  return data;
}

/// Packs into a new object with a capacity of `size` bytes. `type` is bytes, bytearray, or null for
/// a uint8 array.
result<reference> pack_with_capacity(const ts::py::string_source& strings, PyTypeObject* type,
                                     std::size_t size, bool is_large) {
  const auto capacity = static_cast<Py_ssize_t>(size);
  reference packed = type == &PyBytes_Type ? reference(PyBytes_FromStringAndSize(nullptr, capacity))
                     : type == &PyByteArray_Type
                         ? reference(PyByteArray_FromStringAndSize(nullptr, capacity))
                         : make_empty_array(reference(PyLong_FromSsize_t(capacity)), numpy_uint8);
  void* const data = !packed                     ? nullptr
                     : type == &PyBytes_Type     ? PyBytes_AsString(packed.get())
                     : type == &PyByteArray_Type ? PyByteArray_AsString(packed.get())
                                                 : get_array_data(packed);
  if (data == nullptr) return make_python_error();
  const result<std::size_t> used_size = [&] {
    const gil_release released(!strings.needs_gil() && (is_large || size >= min_gil_release_bytes));
    return strings.pack_into({static_cast<std::byte*>(data), size}, {.preserve_on_error = false});
  }();
  if (!used_size) return used_size.error();
  if (*used_size == size) return packed;
  // Neither slicing an array nor shrinking a bytearray by a small fraction copies the data.
  const auto length = static_cast<Py_ssize_t>(*used_size);
  if (type != &PyByteArray_Type)
    packed = reference(call_guarded(PySequence_GetSlice, packed.get(), 0, length));
  if (!packed || (type == &PyByteArray_Type && PyByteArray_Resize(packed.get(), length) != 0))
    return make_python_error();
  return packed;
}

/// Returns false with MemoryError set if the length prefixes of `count` strings exceed the memory.
/// A broadcast array can have so many strings that measuring them first would not finish.
bool can_allocate_prefixes(std::size_t count) {
  constexpr std::size_t prefix_size = ts::length_prefix_size;
  if (count < std::size_t{1} << 24) return true;
  void* const block = count > SIZE_MAX / prefix_size ? nullptr : PyMem_Malloc(count * prefix_size);
  PyMem_Free(block);
  return block != nullptr || call_guarded(PyErr_NoMemory) != nullptr;
}

result<reference> pack_object(PyObject* object, PyTypeObject* type,
                              ts::py::string_options options) {
  const result<ts::py::string_source> acquired = ts::py::acquire_strings(object, options);
  if (!acquired) return acquired.error();
  const ts::py::string_source& strings = *acquired;
  const bool is_large =
      strings.size() > min_gil_release_bytes / (strings.estimated_item_size() + 1);

  // One pass if the size can be estimated. A bytes object cannot shrink to the size that is used.
  const auto estimate = strings.with_view([&](const ts::strings_view& view) -> result<std::size_t> {
    return type == &PyBytes_Type ? 0 : view.likely_packed_size();
  });
  if (estimate.value_or(0) != 0) {
    result<reference> packed = pack_with_capacity(strings, type, *estimate, is_large);
    if (packed.error().code() != errc::size_mismatch) return packed;
  }
  if (is_large && !can_allocate_prefixes(strings.size())) return make_python_error();
  const result<std::size_t> size = [&] {
    const gil_release released(!strings.needs_gil() && is_large);
    return strings.packed_size();
  }();
  if (!size) return size.error();
  return pack_with_capacity(strings, type, *size, is_large);
}

/// Reads an integer or a sequence of integers into `extents`, and returns the filled prefix.
/// `extents` exceeds max_rank, so that packed_strings::parse rejects a truncated shape.
result<ts::index_span> parse_shape(PyObject* shape, ts::index_type (&extents)[ts::max_rank + 1]) {
  const reference tuple(PySequence_Check(shape) != 0 ? call_guarded(PySequence_Tuple, shape)
                                                     : call_guarded(PyTuple_Pack, 1, shape));
  if (!tuple) return make_python_error();
  std::size_t rank = 0;
  for (; rank < std::size(extents) && std::cmp_less(rank, Py_SIZE(tuple.get())); ++rank) {
    PyObject* const item = PyTuple_GetItem(tuple.get(), static_cast<Py_ssize_t>(rank));
    extents[rank] = call_guarded(PyNumber_AsSsize_t, item, PyExc_OverflowError);
    if (PyErr_Occurred() != nullptr) return make_python_error();
  }
  return ts::index_span(extents, rank);
}

reference make_shape_tuple(ts::index_span shape) {
  reference tuple(call_guarded(PyTuple_New, std::ssize(shape)));
  for (std::size_t axis = 0; tuple && axis < shape.size(); ++axis) {
    PyObject* const extent = PyLong_FromLongLong(shape[axis]);
    if (extent == nullptr) return reference();
    PyTuple_SetItem(tuple.get(), static_cast<Py_ssize_t>(axis), extent);
  }
  return tuple;
}

/// Without a `shape`, the array is 1-D.
result<reference> unpack_buffer(const Py_buffer& buffer, const ts::index_span* shape) {
  if (buffer.format != nullptr && std::strcmp(buffer.format, "O") == 0)
    return status::failure(errc::unsupported_type, "data holds Python objects, not packed bytes");
  const std::span bytes{static_cast<const std::byte*>(buffer.buf),
                        static_cast<std::size_t>(buffer.len)};
  const auto strings = shape == nullptr ? ts::packed_strings::parse(bytes)
                                        : ts::packed_strings::parse(bytes, *shape);
  if (!strings) return strings.error();

  reference array = make_empty_array(
      shape == nullptr ? reference(PyLong_FromSize_t(strings->size())) : make_shape_tuple(*shape),
      numpy_object);
  auto** slot = static_cast<PyObject**>(get_array_data(array));
  if (slot == nullptr) return make_python_error();
  for (const std::string_view text : *strings) {
    PyObject* const item =
        PyBytes_FromStringAndSize(text.data(), static_cast<Py_ssize_t>(text.size()));
    if (item == nullptr) return make_python_error();
    Py_XDECREF(std::exchange(*slot++, item));  // None
  }
  return array;
}

result<reference> unpack_object(PyObject* data, PyObject* shape_object) {
  ts::index_type extents[ts::max_rank + 1];
  const bool has_shape = shape_object != Py_None;
  const auto shape = has_shape ? parse_shape(shape_object, extents) : ts::index_span();
  if (!shape) return shape.error();
  // This copies only strided data.
  const reference memory(call_guarded(PyMemoryView_GetContiguous, data, PyBUF_READ, 'C'));
  Py_buffer buffer;
  if (!memory || call_guarded(PyObject_GetBuffer, memory.get(), &buffer, PyBUF_RECORDS_RO) != 0)
    return make_python_error();
  result<reference> array = unpack_buffer(buffer, has_shape ? &*shape : nullptr);
  call_guarded(PyBuffer_Release, &buffer);
  return array;
}

PyObject* release_or_raise(result<reference> outcome) {
  return outcome ? outcome->release() : ts::py::raise(outcome.error());
}

}  // namespace

PyObject* pack_strings(PyObject*, PyObject* strings) {
  return release_or_raise(pack_object(strings, nullptr, {}));
}

PyObject* pack_like_triton(PyObject*, PyObject* arguments) {
  PyObject* strings = nullptr;
  PyTypeObject* type = nullptr;
  if (PyArg_ParseTuple(arguments, "OO!", &strings, &PyType_Type, &type) == 0) return nullptr;
  return release_or_raise(pack_object(strings, type, {.strict = true}));
}

PyObject* unpack_strings(PyObject*, PyObject* arguments, PyObject* keywords) {
  static constexpr const char* names[] = {"data", "shape", nullptr};
  PyObject* data = nullptr;
  PyObject* shape = Py_None;
  if (PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O:unpack_strings",
                                  const_cast<char**>(names), &data, &shape) == 0)
    return nullptr;
  return release_or_raise(unpack_object(data, shape));
}

}  // namespace native
