// An extension that exposes each public call of the Python adapter to pytest.
// tests/support/probe_helpers.py wraps it.
#include <tensorspan/python.hpp>
//
#include <cstring>
#include <memory>
#include <vector>

namespace ts = tensorspan;

namespace {

PyObject* return_or_raise(const ts::status& outcome) {
  return outcome ? Py_BuildValue("") : ts::py::raise(outcome);
}

PyObject* to_tuple(const ts::dims& values) {
  PyObject* const tuple = PyTuple_New(std::ssize(values));
  for (std::size_t i = 0; tuple != nullptr && i < values.size(); ++i) {
    PyTuple_SetItem(tuple, static_cast<Py_ssize_t>(i), PyLong_FromLongLong(values[i]));
  }
  return tuple;
}

int to_dims(PyObject* tuple, void* address) {
  for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); ++i) {
    static_cast<std::vector<ts::index_type>*>(address)->push_back(
        PyLong_AsLongLong(PyTuple_GetItem(tuple, i)));
  }
  return PyErr_Occurred() == nullptr ? 1 : 0;
}

int from_capsule(PyObject* capsule, void* address) {
  *static_cast<void**>(address) = PyCapsule_GetPointer(capsule, "source");
  return PyErr_Occurred() == nullptr ? 1 : 0;
}

/// Calls `copy(destination, policy)` with the memory of an `out=` array.
template <class Copy>
PyObject* copy_to_output(const ts::py::source& out, int saturate, const Copy& copy) {
  const auto memory = out.mutable_view();
  if (!memory) return return_or_raise(memory.error());
  const auto target =
      ts::destination::of(const_cast<void*>(memory->data()), memory->size(), memory->type());
  return return_or_raise(target
                             ? copy(*target, saturate != 0 ? ts::cast::saturate : ts::cast::checked)
                             : target.error());
}

PyObject* copy_vector(PyObject* /*module*/, PyObject* arguments) {
  PyObject* object = nullptr;
  ts::py::source out;
  int saturate = 0;
  if (PyArg_ParseTuple(arguments, "OO&|p", &object, &ts::py::to_source, &out, &saturate) == 0)
    return nullptr;
  return copy_to_output(out, saturate, [&](const ts::destination& destination, ts::cast policy) {
    return ts::py::copy_into(object, destination, policy);
  });
}

PyObject* acquire(PyObject* /*module*/, PyObject* object) {
  auto acquired = ts::py::acquire(object);
  if (!acquired) return return_or_raise(acquired.error());
  auto owner = std::make_unique<ts::py::source>(*std::move(acquired));
  PyObject* const capsule = PyCapsule_New(owner.get(), "source", [](PyObject* destroyed) {
    delete static_cast<ts::py::source*>(PyCapsule_GetPointer(destroyed, "source"));
  });
  return capsule == nullptr || owner.release() == nullptr ? nullptr : capsule;
}

/// Holds a source until after Python has shut down.
PyObject* keep_in_a_static(PyObject* /*module*/, PyObject* object) {
  static ts::py::source retained;
  return ts::py::to_source(object, &retained) == 0 ? nullptr : return_or_raise({});
}

PyObject* describe(PyObject* /*module*/, PyObject* capsule) {
  const ts::py::source* source = nullptr;
  if (from_capsule(capsule, static_cast<void*>(&source)) == 0) return nullptr;
  return Py_BuildValue("NssO", to_tuple(source->shape()), name_of(source->type()),
                       name_of(source->route()), source->copied() ? Py_True : Py_False);
}

PyObject* copy_source(PyObject* /*module*/, PyObject* arguments) {
  const ts::py::source* source = nullptr;
  ts::py::source out;
  int saturate = 0;
  if (PyArg_ParseTuple(arguments, "O&O&|p", &from_capsule, &source, &ts::py::to_source, &out,
                       &saturate) == 0)
    return nullptr;
  return copy_to_output(out, saturate, [&](const ts::destination& destination, ts::cast policy) {
    return source->copy_into(destination, policy);
  });
}

/// Copies the first argument into a view of the second, a float32 matrix.
PyObject* copy_into_view(PyObject* /*module*/, PyObject* arguments) {
  PyObject* object = nullptr;
  ts::py::source out;
  if (PyArg_ParseTuple(arguments, "OO&", &object, ts::py::to_source, &out) == 0) return nullptr;
  const auto matrix = out.view<float, 2>();
  return return_or_raise(matrix ? ts::py::copy_into(object, *matrix) : matrix.error());
}

/// Returns (whether the source is ragged, its row lengths).
PyObject* describe_rows(PyObject* /*module*/, PyObject* object) {
  const auto source = ts::py::acquire(object);
  if (!source) return return_or_raise(source.error());
  std::vector<ts::index_type> lengths(static_cast<std::size_t>(source->shape()[0]));
  if (const ts::status s = source->copy_row_lengths(lengths); !s) return return_or_raise(s);
  return Py_BuildValue("ON", source->is_ragged() ? Py_True : Py_False, to_tuple(lengths));
}

/// Returns (int64 values, offsets, the values' address, the offsets' address).
PyObject* acquire_ragged(PyObject* /*module*/, PyObject* object) {
  const auto rows = ts::py::acquire_ragged<std::int64_t>(object);
  if (!rows) return return_or_raise(rows.error());
  return Py_BuildValue("NNNN", to_tuple(rows->values()), to_tuple(rows->offsets()),
                       PyLong_FromVoidPtr(const_cast<std::int64_t*>(rows->values().data())),
                       PyLong_FromVoidPtr(const_cast<std::int64_t*>(rows->offsets().data())));
}

/// Returns (address, byte strides, writable).
PyObject* view(PyObject* /*module*/, PyObject* capsule) {
  const ts::py::source* source = nullptr;
  if (from_capsule(capsule, static_cast<void*>(&source)) == 0) return nullptr;
  const auto memory = source->view();
  if (!memory) return return_or_raise(memory.error());
  return Py_BuildValue("NNO", PyLong_FromVoidPtr(const_cast<void*>(memory->data())),
                       to_tuple(memory->byte_strides()), memory->writable() ? Py_True : Py_False);
}

/// Sets out[i, j] to 10 i + j, through a mutable view.
PyObject* fill_matrix(PyObject* /*module*/, PyObject* object) {
  const auto source = ts::py::acquire(object);
  if (!source) return return_or_raise(source.error());
  const auto matrix = source->view<float, 2>();
  for (ts::index_type i = 0; matrix && i < matrix->extent(0); ++i) {
    for (ts::index_type j = 0; j < matrix->extent(1); ++j)
      (*matrix)(i, j) = static_cast<float>(10 * i + j);
  }
  return return_or_raise(matrix.error());
}

/// Sets out[0] to 7, through the untyped view.
PyObject* fill_untyped(PyObject* /*module*/, PyObject* object) {
  const auto source = ts::py::acquire(object);
  const auto memory = source ? source->view() : source.error();
  const auto values = memory ? memory->as<float, 1>() : memory.error();
  if (values) (*values)[0] = 7;
  return return_or_raise(values.error());
}

PyObject* expect_shape(PyObject* /*module*/, PyObject* arguments) {
  ts::py::source source;
  std::vector<ts::index_type> shape;
  if (PyArg_ParseTuple(arguments, "O&O&", &ts::py::to_source, &source, &to_dims, &shape) == 0)
    return nullptr;
  return return_or_raise(source.expect_shape(shape));
}

PyObject* count_rows(PyObject* /*module*/, PyObject* arguments) {
  ts::py::source source;
  long long width = 0;
  if (PyArg_ParseTuple(arguments, "O&L", &ts::py::to_source, &source, &width) == 0) return nullptr;
  const auto rows = source.count_rows(width);
  return rows ? PyLong_FromSize_t(*rows) : return_or_raise(rows.error());
}

/// Returns (the float32 bytes, the resulting size of the scratch vector).
PyObject* borrow_or_copy(PyObject* /*module*/, PyObject* object) {
  const auto source = ts::py::acquire(object);
  if (!source) return return_or_raise(source.error());
  std::vector<float> scratch;
  const auto values = source->borrow_or_copy(scratch);
  if (!values) return return_or_raise(values.error());
  return Py_BuildValue("Nn",
                       PyBytes_FromStringAndSize(reinterpret_cast<const char*>(values->data()),
                                                 static_cast<Py_ssize_t>(values->size_bytes())),
                       std::ssize(scratch));
}

int live_container_count = 0;

/// A container whose elements start `shift` elements past a 64-byte boundary.
template <class T>
struct shifted_vector {
  using value_type = T;

  shifted_vector(std::size_t size, std::size_t offset) : storage(size + offset), shift(offset) {
    ++live_container_count;
  }
  shifted_vector(shifted_vector&& other) noexcept
      : storage(std::move(other.storage)), shift(other.shift) {
    ++live_container_count;
  }
  ~shifted_vector() { --live_container_count; }

  T* begin() { return storage.data() + shift; }
  T* end() { return storage.data() + storage.size(); }

  std::vector<T, ts::aligned_allocator<T>> storage;
  std::size_t shift;
};

template <class T>
PyObject* make_tensor(const ts::py::source& values, const ts::dims& shape, std::size_t shift) {
  shifted_vector<T> container(values.size(), shift);
  if (const ts::status copied = values.copy_into(container); !copied)
    return return_or_raise(copied);
  void* const address = container.begin();
  PyObject* const tensor = ts::py::to_python(std::move(container), shape);
  return tensor == nullptr ? nullptr : Py_BuildValue("NN", tensor, PyLong_FromVoidPtr(address));
}

/// Returns (the tensor, the address of its container's elements).
PyObject* to_python(PyObject* /*module*/, PyObject* arguments) {
  ts::py::source values;
  std::vector<ts::index_type> shape;
  unsigned shift = 0;
  if (PyArg_ParseTuple(arguments, "O&O&I", &ts::py::to_source, &values, &to_dims, &shape, &shift) ==
      0)
    return nullptr;
  if (values.type() == ts::dtype::int64) return make_tensor<std::int64_t>(values, shape, shift);
  if (values.type() == ts::dtype::bfloat16) return make_tensor<ts::bfloat16>(values, shape, shift);
  return make_tensor<float>(values, shape, shift);
}

PyObject* count_containers(PyObject* /*module*/, PyObject* /*unused*/) {
  return PyLong_FromLong(live_container_count);
}

PyObject* limit_cpu_level(PyObject* /*module*/, PyObject* level) {
  return PyLong_FromLong(
      static_cast<long>(ts::limit_cpu_level(static_cast<ts::cpu_level>(PyLong_AsLong(level)))));
}

PyMethodDef methods[] = {
    {"copy_vector", copy_vector, METH_VARARGS, nullptr},
    {"acquire", acquire, METH_O, nullptr},
    {"keep_in_a_static", keep_in_a_static, METH_O, nullptr},
    {"describe", describe, METH_O, nullptr},
    {"copy_source", copy_source, METH_VARARGS, nullptr},
    {"copy_into_view", copy_into_view, METH_VARARGS, nullptr},
    {"describe_rows", describe_rows, METH_O, nullptr},
    {"acquire_ragged", acquire_ragged, METH_O, nullptr},
    {"view", view, METH_O, nullptr},
    {"fill_matrix", fill_matrix, METH_O, nullptr},
    {"fill_untyped", fill_untyped, METH_O, nullptr},
    {"expect_shape", expect_shape, METH_VARARGS, nullptr},
    {"count_rows", count_rows, METH_VARARGS, nullptr},
    {"borrow_or_copy", borrow_or_copy, METH_O, nullptr},
    {"to_python", to_python, METH_VARARGS, nullptr},
    {"count_containers", count_containers, METH_NOARGS, nullptr},
    {"limit_cpu_level", limit_cpu_level, METH_O, nullptr},
    {},
};

PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {},
};

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "probe", nullptr, 0, methods, slots, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit_probe() { return PyModuleDef_Init(&definition); }
