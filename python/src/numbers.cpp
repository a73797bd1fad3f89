#include "arguments.hpp"

namespace native {

PyObject* copy_into(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  parameter parameters[] = {{"source"}, {"out"}};
  parsed_options parsed;
  if (!parsed.parse("copy_into", arguments, count, keywords, parameters, true)) return nullptr;
  const auto [source, out] = parameters;
  if (source.value == nullptr || out.value == nullptr) {
    PyErr_SetString(PyExc_TypeError, "copy_into() takes source and out, and options as keywords");
    return nullptr;
  }
  const ts::status copied =
      ts::py::copy_into_array<gil_release>(source.value, out.value, parsed.options);
  if (!copied) return ts::py::raise(copied);
  Py_RETURN_NONE;
}

ts::status copy_to_array(const ts::py::source& source, PyObject* out,
                         const ts::copy_options& options) {
  return source.copy_into_array<gil_release>(out, options);
}

}  // namespace native
