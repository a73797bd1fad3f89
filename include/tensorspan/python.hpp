// Python tensors: arrays of any framework, columns, tables and nested sequences.
//
//   float values[16];
//   if (auto copied = py::copy_into(object, values); !copied) return py::raise(copied);
//
// For every declaration here, unless its comment says otherwise:
//   GIL         Required, also by the destructors of source and batch. It is never released.
//   Allocation  No buffer for the values, except to stage a large sequence of Python numbers.
//   Failure     Returned in a status or a result, to be passed to raise. Only errc::python_error
//               has a Python exception set. A failed copy leaves its destination unchanged.
#pragma once

#include <Python.h>

#include "aligned_allocator.hpp"
#include "tensorspan.hpp"
// These follow the core, so that its static assertions have a short include trace.
#include "python/batch.hpp"
#include "python/ragged_batch.hpp"
#include "python/source.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py {

/// Converts a vector into `out`: a tensor with at most one axis longer than 1, and with as many
/// elements as `out`. It takes any rank if `out` is a view of several axes, or with `pad` or
/// `indices`. It keeps no reference to `object`.
template <class = void>
status copy_into(PyObject* object, const destination& out, const copy_options& options) noexcept;
inline status copy_into(PyObject* object, const destination& out,
                        cast policy = cast::checked) noexcept;

/// Converts a tensor of any rank into the Python array `out`, which must be writable,
/// and either 1-D or of the same shape. It compiles the kernels for every destination type.
///
/// Unless GilRelease is void, an instance of it lives while an array or Arrow data is copied into
/// at least min_gil_release_bytes. That step needs no GIL, so pass a class that releases it.
template <class GilRelease = void>
status copy_into_array(PyObject* object, PyObject* out, const copy_options& options = {}) noexcept;

/// Opens a tensor of any rank, to inspect, view or copy it. The source keeps the tensor alive, and
/// stays valid while other Python code runs. See python/source.hpp.
inline result<source> acquire(PyObject* object) noexcept;

/// The same, for a copy with `options`. If they have a scale, it accepts TensorFlow's quantized
/// types.
inline result<source> acquire(PyObject* object, const copy_options& options) noexcept;

/// Opens rows of any lengths as values of T plus offsets. See python/ragged_batch.hpp.
template <class T>
result<ragged_batch<T>> acquire_ragged(PyObject* object, cast policy = cast::checked) noexcept;

/// Opens one vector or a matrix as contiguous rows of `width` values of T. It borrows the tensor's
/// memory if that has this layout, and otherwise allocates once. See python/batch.hpp.
template <class T>
result<batch<T>> acquire_batch(PyObject* object, extent_value width = any_extent,
                               cast policy = cast::checked) noexcept;

/// Converters for PyArg_ParseTuple's "O&". `address` is a `source*` or a `batch<T>*`. On failure
/// they return 0 with the exception set.
inline int to_source(PyObject* object, void* address) noexcept;
template <class T>
int to_batch(PyObject* object, void* address) noexcept;

/// Moves a contiguous container into a new Python object that NumPy, PyTorch, JAX and TensorFlow
/// accept. It copies no element. The last user destroys the container, on any thread and possibly
/// without the GIL. On failure it returns null with the exception set.
template <class Container>
PyObject* to_python(Container&& values, const dims& shape) noexcept;

/// Sets the Python exception for `failure` and returns null. `exception` overrides its class. For
/// errc::python_error, the pending exception is kept.
inline PyObject* raise(const status& failure, PyObject* exception = nullptr) noexcept;

/// Returns a borrowed reference to the exception class for `code`.
inline PyObject* exception_for(errc code) noexcept;

/// Returns `function(arguments...)`, for a C API function that can run Python code or take the GIL.
/// If an exiting Python ends the thread inside it, the thread sleeps until the process exits, so
/// that no destructor runs without the GIL. It needs the GIL only if `function` does.
template <class Function, class... Arguments>
auto call_guarded(Function function, Arguments... arguments) noexcept
    -> decltype(function(arguments...));

}  // namespace tensorspan::inline TENSORSPAN_ABI::py

#include "detail/python/copy_into.hpp"
#include "detail/python/functions.hpp"
#include "detail/python/output.hpp"
