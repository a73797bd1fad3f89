// Baselines: PyArray_FromAny and PyArray_CopyInto from NumPy's C API.
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include "target.hpp"
//
#include <numpy/arrayobject.h>

namespace {

PyArrayObject* out = nullptr;  // the target as an array of the source's shape

PyObject* set_out(PyObject* /*module*/, PyObject* array) {
  Py_XSETREF(out, reinterpret_cast<PyArrayObject*>(Py_NewRef(array)));
  Py_RETURN_NONE;
}

PyObject* copy_from_any(PyObject* /*module*/, PyObject* object) {
  Py_INCREF(PyArray_DESCR(out));
  PyObject* const converted = PyArray_FromAny(object, PyArray_DESCR(out), 0, 0,
                                              NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST, nullptr);
  if (converted == nullptr) return nullptr;
  auto* const array = reinterpret_cast<PyArrayObject*>(converted);
  const bool copied =
      copy_to_target(PyArray_DATA(array), static_cast<std::size_t>(PyArray_NBYTES(array)));
  Py_DECREF(converted);
  return copied ? Py_NewRef(Py_None) : PyErr_Format(PyExc_ValueError, "wrong size");
}

PyObject* copy_into(PyObject* /*module*/, PyObject* object) {
  PyObject* const converted = PyArray_Check(object) ? Py_NewRef(object) : PyArray_FROM_O(object);
  if (converted == nullptr) return nullptr;
  const int code = PyArray_CopyInto(out, reinterpret_cast<PyArrayObject*>(converted));
  Py_DECREF(converted);
  return code == 0 ? Py_NewRef(Py_None) : nullptr;
}

PyMethodDef methods[] = {
    {"copy_from_any", copy_from_any, METH_O, nullptr},
    {"copy_into", copy_into, METH_O, nullptr},
    {"set_out", set_out, METH_O, nullptr},
    {"set_target", set_target, METH_VARARGS, nullptr},
    {},
};

PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "baseline_numpy",
                          nullptr,
                          0,
                          methods,
                          nullptr,
                          nullptr,
                          nullptr,
                          nullptr};

}  // namespace

PyMODINIT_FUNC PyInit_baseline_numpy() {
  return PyArray_ImportNumPyAPI() < 0 ? nullptr : PyModuleDef_Init(&definition);
}
