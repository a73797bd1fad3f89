// The plain C API, with the vendored header.
#include "tensorspan.hpp"
//
#include <new>
#include <vector>

#include "../index.hpp"

namespace ts = tensorspan;

namespace {

struct gil_release_guard {
  PyThreadState* saved = PyEval_SaveThread();
  ~gil_release_guard() { PyEval_RestoreThread(saved); }
};

// Each argument is one vector or a batch of them. It is copied only if it is not contiguous
// float32.
PyObject* search(PyObject* /*module*/, PyObject* arguments) try {
  constexpr auto convert = ts::py::to_batch<float>;
  ts::py::batch<float> points, queries;
  if (!PyArg_ParseTuple(arguments, "O&O&", convert, &points, convert, &queries)) return nullptr;
  if (ts::status s = queries.expect_width(points.width()); !s) return ts::py::raise(s);

  std::vector<std::int64_t> nearest;
  {
    const gil_release_guard released;
    nearest = find_nearest(points.values(), queries.values(), queries.rows(), points.width());
  }
  return ts::py::to_python(std::move(nearest), {queries.rows()});
} catch (const std::bad_alloc&) {  // from the std::vector
  return PyErr_NoMemory();
}

PyMethodDef methods[] = {{"search", search, METH_VARARGS, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "nearest", nullptr, 0, methods, {}, {}, {}, {}};

}  // namespace

PyMODINIT_FUNC PyInit_nearest() { return PyModuleDef_Init(&definition); }
