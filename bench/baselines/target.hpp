// The destination that a benchmark module copies into. It is set once, outside the timed call, as
// an extension's own buffer would be.
#pragma once

#include <Python.h>

#include <cstddef>
#include <cstring>

namespace {

struct {
  void* data;
  std::size_t bytes;
} target;

inline PyObject* set_target(PyObject* /*module*/, PyObject* arguments) {
  unsigned long long address = 0;
  Py_ssize_t bytes = 0;
  if (PyArg_ParseTuple(arguments, "Kn", &address, &bytes) == 0) return nullptr;
  target = {reinterpret_cast<void*>(address), static_cast<std::size_t>(bytes)};
  Py_RETURN_NONE;
}

/// Copies a baseline's converted array to `target`. Returns false if `bytes` differs from
/// `target.bytes`.
inline bool copy_to_target(const void* data, std::size_t bytes) {
  if (bytes == target.bytes) std::memcpy(target.data, data, bytes);
  return bytes == target.bytes;
}

}  // namespace
