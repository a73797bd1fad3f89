// The functions of tensorspan._native, and their common helpers. The package uses only tensorspan's
// public API, as any other extension would.
#pragma once

#include <tensorspan/python.hpp>
// Python.h comes first.
#include <utility>

namespace native {

namespace ts = tensorspan;
using ts::py::call_guarded;

PyObject* copy_into(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords);
PyObject* asarray(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords);
PyObject* pack_strings(PyObject*, PyObject* strings);
PyObject* pack_like_triton(PyObject*, PyObject* arguments);
PyObject* unpack_strings(PyObject*, PyObject* arguments, PyObject* keywords);

/// Beside copy_into, so that one file compiles the kernels for every type.
ts::status copy_to_array(const ts::py::source& source, PyObject* out,
                         const ts::copy_options& options);

/// An owned reference. Null after a call that raised.
class reference {
 public:
  explicit reference(PyObject* owned = nullptr) noexcept : object_(owned) {}
  reference(reference&& other) noexcept : object_(other.release()) {}
  reference& operator=(reference&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~reference() {
    if (object_ != nullptr) call_guarded(Py_DecRef, object_);
  }

  PyObject* get() const noexcept { return object_; }
  PyObject* release() noexcept { return std::exchange(object_, nullptr); }
  explicit operator bool() const noexcept { return object_ != nullptr; }

 private:
  PyObject* object_;
};

/// Releases the GIL for its lifetime, if `should_release`.
class gil_release {
 public:
  explicit gil_release(bool should_release = true) noexcept
      : thread_(should_release ? PyEval_SaveThread() : nullptr) {}
  gil_release(const gil_release&) = delete;
  gil_release& operator=(const gil_release&) = delete;
  ~gil_release() {
    if (thread_ != nullptr) call_guarded(PyEval_RestoreThread, thread_);
  }

 private:
  PyThreadState* thread_;
};

}  // namespace native
