// py::acquire_strings as an extension uses it. Built for the limited API, which the pip package is
// not, and without exceptions.
#include <tensorspan/python/strings.hpp>
// Python.h comes first.
#include <cstdint>
#include <vector>

namespace {

namespace ts = tensorspan;
using ts::py::detail::ref;

/// read(strings, callback) returns the shape, a list of bytes and the packed bytes. Calls
/// `callback` after it has acquired the source.
PyObject* read_strings(PyObject*, PyObject* arguments) {
  PyObject* object = nullptr;
  PyObject* callback = nullptr;
  if (PyArg_ParseTuple(arguments, "O|O", &object, &callback) == 0) return nullptr;
  auto acquired = ts::py::acquire_strings(object);
  if (!acquired) return ts::py::raise(acquired.error());
  const ts::py::string_source source = *std::move(acquired);
  if (callback != nullptr && !ref(PyObject_CallNoArgs(callback))) return nullptr;

  const auto size = source.text_size();
  if (!size) return ts::py::raise(size.error());
  std::vector<std::int64_t> offsets(source.size() + 1);
  std::vector<char> bytes(*size);
  const auto strings = source.copy_into(std::span{offsets}, bytes);
  if (!strings) return ts::py::raise(strings.error());

  std::vector<std::byte> packed(source.packed_size().value());
  packed.resize(source.pack_into(packed).value());

  const ref shape(PyList_New(0));
  const ref items(PyList_New(0));
  for (const ts::index_type extent : source.shape())
    PyList_Append(shape.get(), ref(PyLong_FromLongLong(extent)).get());
  for (std::size_t i = 0; i < strings->size(); ++i) {
    const std::string_view text = (*strings)[i];
    const ref item(PyBytes_FromStringAndSize(text.data(), static_cast<Py_ssize_t>(text.size())));
    PyList_Append(items.get(), item.get());
  }
  const ref packed_bytes(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(packed.data()),
                                                   static_cast<Py_ssize_t>(packed.size())));
  return PyTuple_Pack(3, shape.get(), items.get(), packed_bytes.get());
}

/// Holds a source until after Python has shut down.
PyObject* keep_in_a_static(PyObject*, PyObject* object) {
  static ts::py::string_source retained;
  auto acquired = ts::py::acquire_strings(object);
  if (!acquired) return ts::py::raise(acquired.error());
  retained = *std::move(acquired);
  return Py_BuildValue("");
}

PyMethodDef methods[] = {{"read", &read_strings, METH_VARARGS, nullptr},
                         {"keep_in_a_static", &keep_in_a_static, METH_O, nullptr},
                         {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "string_reader",
                          nullptr,
                          0,
                          methods,
                          nullptr,
                          nullptr,
                          nullptr,
                          nullptr};

}  // namespace

PyMODINIT_FUNC PyInit_string_reader() { return PyModuleDef_Init(&definition); }
