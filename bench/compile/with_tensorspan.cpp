// The smallest extension that accepts a float tensor with tensorspan.
#include <tensorspan/python.hpp>

namespace {

PyObject* get_first(PyObject* /*module*/, PyObject* object) {
  float values[16];
  if (const auto s = tensorspan::py::copy_into(object, values); !s) return tensorspan::py::raise(s);
  return PyFloat_FromDouble(values[0]);
}

PyMethodDef methods[] = {{"first", get_first, METH_O, nullptr}, {}};
PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "smallest", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit_smallest() { return PyModuleDef_Init(&definition); }
