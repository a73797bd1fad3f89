// The limit of a copy: the C library's memcpy, called from Python. It uses none of tensorspan.
#include <Python.h>

#include <cstring>

namespace {

struct {
  unsigned long long source, destination;
  Py_ssize_t size;
} operands;

PyObject* set_operands(PyObject* /*module*/, PyObject* arguments) {
  const int is_parsed =
      PyArg_ParseTuple(arguments, "KKn", &operands.source, &operands.destination, &operands.size);
  return is_parsed == 0 ? nullptr : Py_BuildValue("");
}

PyObject* copy_bytes(PyObject* /*module*/, PyObject* /*unused*/) {
  std::memcpy(reinterpret_cast<void*>(operands.destination),
              reinterpret_cast<const void*>(operands.source),
              static_cast<std::size_t>(operands.size));
  Py_RETURN_NONE;
}

PyMethodDef methods[] = {
    {"set_operands", set_operands, METH_VARARGS, nullptr},
    {"copy_bytes", copy_bytes, METH_O, nullptr},
    {},
};

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "plain_copy", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit_plain_copy() { return PyModuleDef_Init(&definition); }
