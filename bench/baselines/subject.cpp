// The benchmark subject: tensorspan's calls as an extension makes them.
#include <tensorspan/python.hpp>
//
#include "target.hpp"

namespace ts = tensorspan;

namespace {

ts::copy_options options;

template <class T>
std::span<T> get_output() {
  return {static_cast<T*>(target.data), target.bytes / sizeof(T)};
}

template <class T>
PyObject* copy_into(PyObject* /*module*/, PyObject* object) {
  if (const ts::status s = ts::py::copy_into(object, get_output<T>(), options); !s)
    return ts::py::raise(s);
  Py_RETURN_NONE;
}

template <class T>
PyObject* acquire(PyObject* /*module*/, PyObject* object) {
  const auto source = ts::py::acquire(object);
  if (!source) return ts::py::raise(source.error());
  if (const ts::status s = source->copy_into(get_output<T>(), options); !s) return ts::py::raise(s);
  Py_RETURN_NONE;
}

/// The view that hold_view has opened, so that a timed call is the C++ copy alone.
ts::any_view held_view;

/// The caller keeps `object`, an array, alive.
PyObject* hold_view(PyObject* /*module*/, PyObject* object) {
  const auto source = ts::py::acquire(object);
  const auto view = source ? source->view() : source.error();
  if (!view) return ts::py::raise(view.error());
  held_view = *view;
  Py_RETURN_NONE;
}

template <class T>
PyObject* copy_view(PyObject* /*module*/, PyObject* /*unused*/) {
  if (const ts::status s = held_view.copy_into(get_output<T>(), options); !s)
    return ts::py::raise(s);
  Py_RETURN_NONE;
}

/// configure(saturate, preserve_on_error, max_cpu_level) returns the CPU level in use.
PyObject* configure(PyObject* /*module*/, PyObject* arguments) {
  int saturate = 0;
  int preserve = 0;
  int level = 0;
  if (PyArg_ParseTuple(arguments, "ppi", &saturate, &preserve, &level) == 0) return nullptr;
  options = {saturate != 0 ? ts::cast::saturate : ts::cast::checked, preserve != 0};
  return PyLong_FromLong(static_cast<long>(ts::limit_cpu_level(static_cast<ts::cpu_level>(level))));
}

PyObject* describe(PyObject* /*module*/, PyObject* object) {
  const auto source = ts::py::acquire(object);
  if (!source) return ts::py::raise(source.error());
  return Py_BuildValue("sO", name_of(source->route()), source->copied() ? Py_True : Py_False);
}

#define CALL(name, function) {name, function, METH_O, nullptr}
#define CALLS(name, T)                                                      \
  CALL("copy_into_" name, copy_into<T>), CALL("acquire_" name, acquire<T>), \
      CALL("view_" name, copy_view<T>)

PyMethodDef methods[] = {
    CALLS("float32", float),
    CALLS("float64", double),
    CALLS("float16", ts::float16),
    CALLS("bfloat16", ts::bfloat16),
    CALLS("int32", std::int32_t),
    CALLS("int64", std::int64_t),
    CALLS("uint8", std::uint8_t),
    {"hold_view", hold_view, METH_O, nullptr},
    {"set_target", set_target, METH_VARARGS, nullptr},
    {"configure", configure, METH_VARARGS, nullptr},
    {"describe", describe, METH_O, nullptr},
    {},
};

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "subject", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace

// Built under several names, with different compilers and flags.
PyMODINIT_FUNC MODULE_INIT() { return PyModuleDef_Init(&definition); }
