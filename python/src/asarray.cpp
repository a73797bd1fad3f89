#include <complex>
#include <cstring>
#include <new>
#include <vector>

#include "arguments.hpp"

namespace native {
namespace {

/// Calls `numpy.name(*Py_BuildValue(format, arguments...))`.
template <class... Arguments>
reference call_numpy(const char* name, const char* format, Arguments... arguments) {
  if (PyErr_Occurred() != nullptr) return reference();
  const reference numpy(call_guarded(PyImport_ImportModule, "numpy"));
  return reference(
      numpy ? call_guarded(PyObject_CallMethod, numpy.get(), name, format, arguments...) : nullptr);
}

reference get_attribute(PyObject* object, const char* name) {
  return reference(object == nullptr ? nullptr
                                     : call_guarded(PyObject_GetAttrString, object, name));
}

reference to_tuple(std::span<const ts::index_type> values) {
  reference tuple(call_guarded(PyTuple_New, static_cast<Py_ssize_t>(values.size())));
  for (std::size_t i = 0; tuple && i < values.size(); ++i) {
    PyObject* const item = PyLong_FromLongLong(values[i]);
    if (item == nullptr) return reference();
    PyTuple_SetItem(tuple.get(), static_cast<Py_ssize_t>(i), item);
  }
  return tuple;
}

/// NumPy knows the names of ml_dtypes' types only once that is imported. Null with no exception if
/// it does not know `type`.
reference find_numpy_dtype(ts::dtype type) {
  reference found = call_numpy("dtype", "s", name_of(type));
  if (!found && PyErr_ExceptionMatches(PyExc_TypeError) != 0) PyErr_Clear();
  return found;
}

bool is_integer_or_bool(ts::dtype type) {
  const auto has_kind = [type](char kind) { return ts::dtype_from(kind, size_of(type)) == type; };
  return has_kind('i') || has_kind('u') || has_kind('b');
}

/// The type of the values after scaling, widened if a fill value is a float.
ts::result<ts::dtype> infer_type(const ts::py::source& source, const ts::copy_options& options) {
  const ts::result<ts::dtype> found = source.find_common_type();
  if (!found) return found;
  const ts::dtype type = *found;
  if (options.scale.has_value() || options.offset.has_value()) {
    if (is_complex(type)) return type;
    return size_of(type) <= 2 || type == ts::dtype::float32 ? ts::dtype::float32
                                                            : ts::dtype::float64;
  }
  const auto is_float = [](const ts::fill_value& fill) {
    return fill.has_value() && !is_integer_or_bool(fill.type());
  };
  return is_integer_or_bool(type) && (is_float(options.missing) || is_float(options.pad))
             ? ts::dtype::float64
             : type;
}

bool is_fortran_contiguous(const ts::any_view& view) {
  auto stride = static_cast<ts::index_type>(size_of(view.type()));
  for (std::size_t axis = 0; axis < view.rank(); stride *= view.shape()[axis++]) {
    if (view.shape()[axis] > 1 && view.byte_strides()[axis] != stride) return view.size() == 0;
  }
  return true;
}

/// Returns an ndarray over `view` that keeps `source` alive.
reference wrap_memory(ts::py::source&& source, const ts::any_view& view, PyObject* dtype) {
  auto* const owned = new (std::nothrow) ts::py::source(std::move(source));
  if (owned == nullptr) return reference(PyErr_NoMemory());
  const reference capsule(call_guarded(PyCapsule_New, owned, nullptr, [](PyObject* self) {
    delete static_cast<ts::py::source*>(PyCapsule_GetPointer(self, nullptr));
  }));
  if (!capsule) return delete owned, reference();
  const reference shape = to_tuple(view.shape()), strides = to_tuple(view.byte_strides());
  const reference types(shape && strides ? call_guarded(PyImport_ImportModule, "types") : nullptr);
  const reference holder(
      types ? call_guarded(PyObject_CallMethod, types.get(), "SimpleNamespace", nullptr) : nullptr);
  // A type of ml_dtypes has no string of its own, so the elements are described as bytes first.
  const reference interface(
      holder ? call_guarded(
                   Py_BuildValue, "{sisOsOsNs(KO)}", "version", 3, "shape", shape.get(), "strides",
                   strides.get(), "typestr", PyUnicode_FromFormat("|V%zu", size_of(view.type())),
                   "data",
                   static_cast<unsigned long long>(reinterpret_cast<std::uintptr_t>(view.data())),
                   view.writable() ? Py_False : Py_True)
             : nullptr);
  if (!interface || call_guarded(PyObject_SetAttrString, holder.get(), "__array_interface__",
                                 interface.get()) != 0)
    return reference();
  const reference bytes = call_numpy("asarray", "(O)", holder.get());
  reference array(bytes ? call_guarded(PyObject_CallMethod, bytes.get(), "view", "(O)", dtype)
                        : nullptr);
  // Last, since NumPy 2.5 leaks `holder` if one of its own allocations fails.
  if (!array || call_guarded(PyObject_SetAttrString, holder.get(), "owner", capsule.get()) != 0)
    return reference();
  return array;
}

/// Returns an ndarray over the source's own memory, if that has `dtype`, which may be null, and
/// `order`. Otherwise null, with no exception unless a call has failed.
reference try_borrow(PyObject* object, ts::py::source& source, PyObject* dtype, char order) {
  if (source.copied() || source.route() == ts::py::route::dictionary) return reference();
  const ts::result<ts::any_view> view = source.view();
  if (!view || (order == 'C' && !view->is_contiguous()) ||
      (order == 'F' && !is_fortran_contiguous(*view)) ||
      (view->byte_order() != std::endian::native && size_of(view->type()) > 1))
    return reference();
  const reference own_dtype = find_numpy_dtype(view->type());
  if (!own_dtype || (dtype != nullptr &&
                     call_guarded(PyObject_RichCompareBool, dtype, own_dtype.get(), Py_EQ) <= 0))
    return reference();
  const reference numpy(call_guarded(PyImport_ImportModule, "numpy"));
  if (get_attribute(numpy.get(), "ndarray").get() == reinterpret_cast<PyObject*>(Py_TYPE(object)))
    return Py_IncRef(object), reference(object);
  // Autograd would not see a write through the array.
  ts::any_view memory = *view;
  if (get_attribute(object, "requires_grad").get() == Py_True) memory.make_read_only();
  if (PyErr_ExceptionMatches(PyExc_AttributeError) != 0) call_guarded(PyErr_Clear);
  if (PyErr_Occurred() != nullptr) return reference();
  return view->size() == 0 ? reference() : wrap_memory(std::move(source), memory, own_dtype.get());
}

/// The greatest extents of the rows that `indices` selects.
ts::status find_shape(const ts::py::source& source, const ts::copy_options& options,
                      std::vector<ts::index_type>& shape) {
  const ts::dims extents = source.shape();
  shape.assign(extents.begin(), extents.end());
  if (!options.indices.has_value() || shape.empty()) return {};
  const std::span indices{static_cast<const std::int64_t*>(options.indices.data()),
                          options.indices.size()};
  shape[0] = static_cast<ts::index_type>(indices.size());
  if (!source.is_ragged()) return {};
  std::vector<ts::index_type> lengths(static_cast<std::size_t>(extents[0]));
  TENSORSPAN_TRY(source.copy_row_lengths(lengths));
  shape[1] = 0;
  for (const std::int64_t index : indices) {  // the copy reports one that is out of bounds
    if (index >= 0 && index < extents[0])
      shape[1] = std::max(shape[1], lengths[static_cast<std::size_t>(index)]);
  }
  return {};
}

bool is_numeric_array(PyObject* array) {
  const auto source = ts::py::acquire(array);
  const ts::result<ts::any_view> view = source ? source->view() : source.error();
  return view && view->byte_order() == std::endian::native;
}

/// Returns 'C', 'F', or 'K' for any order; or 0 with the exception set.
char parse_order(PyObject* order) {
  if (order == nullptr) return 'C';
  if (order == Py_None) return 'K';
  for (const char* name : {"C", "F", "K"}) {
    if (get_text(order) == name) return name[0];
  }
  call_guarded(PyErr_Format, PyExc_ValueError, "order must be 'C', 'F', 'K' or None, not %R",
               order);
  return 0;
}

}  // namespace

PyObject* asarray(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) try {
  parameter parameters[] = {{"source"}, {"dtype"}, {"order"}};
  parsed_options parsed;
  if (!parsed.parse("asarray", arguments, count, keywords, parameters, false)) return nullptr;
  ts::copy_options& options = parsed.options;
  PyObject* object = parameters[0].value;
  if (object == nullptr)
    return PyErr_SetString(PyExc_TypeError, "asarray() takes a source"), nullptr;
  const char order = parse_order(parameters[2].value);
  const bool has_dtype = parameters[1].value != nullptr && parameters[1].value != Py_None;
  reference dtype = has_dtype ? call_numpy("dtype", "(O)", parameters[1].value) : reference();
  if (PyErr_Occurred() != nullptr) return nullptr;
  const bool is_number = PyFloat_Check(object) || PyLong_Check(object) || PyComplex_Check(object);
  const reference scalar = is_number ? call_numpy("array", "(O)", object) : reference();
  if (is_number) object = scalar.get();
  if (object == nullptr) return nullptr;
  auto source = ts::py::acquire(object, options);
  if (!source) return ts::py::raise(source.error());

  if (!options.scale.has_value() && !options.offset.has_value() && !options.indices.has_value() &&
      !options.require_finite.has_value()) {
    reference borrowed = try_borrow(object, *source, dtype.get(), order);
    if (borrowed || PyErr_Occurred() != nullptr) return borrowed.release();
  }
  if (!has_dtype) {
    const ts::result<ts::dtype> type = infer_type(*source, options);
    if (!type) return ts::py::raise(type.error());
    dtype = find_numpy_dtype(*type);
    if (!dtype) dtype = find_numpy_dtype(ts::dtype::float32);  // for bfloat16
  }
  std::vector<ts::index_type> shape;
  ts::status outcome = find_shape(*source, options, shape);
  // Ragged rows are reported before an array of their greatest extents is allocated.
  if (outcome && source->is_ragged() && !options.pad.has_value() && !options.indices.has_value())
    outcome = source->expect_shape({});
  if (!outcome) return ts::py::raise(outcome);
  const reference extents = to_tuple(shape);
  reference array =
      call_numpy("empty", "OOs", extents.get(), dtype.get(), order == 'F' ? "F" : "C");
  if (!array) return nullptr;
  if (has_dtype && !is_numeric_array(array.get()))
    return call_guarded(PyErr_Format, PyExc_TypeError,
                        "dtype must be numeric and in native byte order, not %R", dtype.get());
  options.preserve_on_error = false;
  outcome = copy_to_array(*source, array.get(), options);
  return outcome ? array.release() : ts::py::raise(outcome);
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

}  // namespace native
