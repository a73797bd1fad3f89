// py::to_python: exports a C++ container without a copy, through the buffer protocol and DLPack.
#pragma once

#include "../../python.hpp"
// Python.h comes first.
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "../../dlpack.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py {
namespace detail {

inline PyObject* raise_memory_error() noexcept { return call_foreign(PyErr_NoMemory); }

/// The elements, shared by the Python object and its DLPack exports. It has its own reference
/// count, since a consumer may call a deleter on any thread, even after Python has shut down.
struct shared_tensor {
  virtual ~shared_tensor() = default;

  void release() noexcept {
    if (reference_count.add(-1) == 0) delete this;
  }

  std::size_t size_bytes() const noexcept { return view.size() * size_of(view.type()); }

  atomic_cell<std::ptrdiff_t> reference_count{1};
  any_view view;
  Py_ssize_t shape[max_rank];
  Py_ssize_t byte_strides[max_rank];
};

template <class Container>
struct shared_container final : shared_tensor {
  explicit shared_container(Container&& container) noexcept : values(std::move(container)) {}
  Container values;
};

/// One DLPack export. Managed is the legacy or the versioned struct.
template <class Managed>
struct dlpack_export {
  static constexpr bool is_versioned = std::is_same_v<Managed, dlpack::versioned_tensor>;
  static constexpr const char* capsule_name = is_versioned ? "dltensor_versioned" : "dltensor";

  static PyObject* make(shared_tensor& tensor, bool should_copy) noexcept {
    const any_view& view = tensor.view;
    auto* const self = new (std::nothrow) dlpack_export{};
    if (self == nullptr) return raise_memory_error();
    tensor.reference_count.add(1);
    self->source = &tensor;
    self->managed.manager_ctx = self;
    self->managed.deleter = [](Managed* exported) {
      static_cast<dlpack_export*>(exported->manager_ctx)->destroy();
    };
    if constexpr (is_versioned) {
      self->managed.version = {dlpack::major_version, dlpack::minor_version};
      self->managed.flags = should_copy ? dlpack::copied_flag : 0;
    }
    if (should_copy) {
      self->copied_data =
          ::operator new(tensor.size_bytes(), std::align_val_t{tensor_alignment}, std::nothrow);
      if (self->copied_data == nullptr) return self->destroy(), raise_memory_error();
      if (view.size() != 0) std::memcpy(self->copied_data, view.data(), tensor.size_bytes());
    }
    for (std::size_t axis = 0; axis < view.rank(); ++axis) {
      self->shape[axis] = view.shape()[axis];
      self->strides[axis] =
          view.byte_strides()[axis] / static_cast<index_type>(size_of(view.type()));
    }
    self->managed.dl_tensor = {should_copy ? self->copied_data : const_cast<void*>(view.data()),
                               {dlpack::cpu_device, 0},
                               static_cast<std::int32_t>(view.rank()),
                               dlpack::detail::from_dtype(view.type()),
                               self->shape,
                               self->strides,
                               0};

    // A consumer renames the capsule when it takes ownership of the tensor.
    PyObject* const capsule = call_foreign(
        PyCapsule_New, &self->managed, capsule_name, +[](PyObject* object) {
          if (PyCapsule_IsValid(object, capsule_name) == 0) return;
          auto* const unconsumed =
              static_cast<Managed*>(PyCapsule_GetPointer(object, capsule_name));
          unconsumed->deleter(unconsumed);
        });
    if (capsule == nullptr) self->destroy();
    return capsule;
  }

  void destroy() noexcept {
    ::operator delete(copied_data, std::align_val_t{tensor_alignment});
    source->release();
    delete this;
  }

  Managed managed;
  shared_tensor* source;
  void* copied_data;
  std::int64_t shape[max_rank];
  std::int64_t strides[max_rank];
};

/// The Python object, tensorspan.Tensor.
struct tensor_object {
  PyObject head;
  shared_tensor* tensor;

  static shared_tensor& get_tensor(PyObject* self) noexcept {
    return *reinterpret_cast<tensor_object*>(self)->tensor;
  }

  static void deallocate(PyObject* self) noexcept {
    const ref type(get_type(self));
    get_tensor(self).release();
    PyObject_Free(self);
  }

  static int get_buffer(PyObject* self, Py_buffer* buffer, int flags) noexcept {
    // In dtype's order. bfloat16 has no format, so it exports only as bytes.
    static constexpr const char* formats[] = {"?",
                                              "b",
                                              "h",
                                              "i",
                                              sizeof(long) == 8 ? "l" : "q",
                                              "B",
                                              "H",
                                              "I",
                                              sizeof(long) == 8 ? "L" : "Q",
                                              "e",
                                              nullptr,
                                              "f",
                                              "d",
                                              "Zf",
                                              "Zd"};
    shared_tensor& tensor = get_tensor(self);
    const char* const format = formats[static_cast<int>(tensor.view.type())];
    const bool requests_format = (flags & PyBUF_FORMAT) != 0;
    const bool requests_fortran_order =
        (flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && tensor.view.rank() > 1;
    if ((requests_format && format == nullptr) || requests_fortran_order) {
      buffer->obj = nullptr;
      set_error(PyExc_BufferError, requests_fortran_order ? "the tensor is in C order"
                                                          : "bfloat16 has no buffer format");
      return -1;
    }
    if (call_foreign(PyBuffer_FillInfo, buffer, self, const_cast<void*>(tensor.view.data()),
                     static_cast<Py_ssize_t>(tensor.size_bytes()), 0, flags) != 0)
      return -1;
    if ((flags & PyBUF_ND) == 0) return 0;
    buffer->itemsize = static_cast<Py_ssize_t>(size_of(tensor.view.type()));
    buffer->ndim = static_cast<int>(tensor.view.rank());
    buffer->shape = tensor.shape;
    if (requests_format) buffer->format = const_cast<char*>(format);
    if ((flags & PyBUF_STRIDES) == PyBUF_STRIDES) buffer->strides = tensor.byte_strides;
    return 0;
  }

  static PyObject* get_shape(PyObject* self, void* /*closure*/) noexcept {
    const dims shape = get_tensor(self).view.shape();
    ref tuple(call_foreign(PyTuple_New, static_cast<Py_ssize_t>(shape.size())));
    for (std::size_t axis = 0; tuple && axis < shape.size(); ++axis) {
      PyObject* const extent = PyLong_FromLongLong(shape[axis]);
      if (extent == nullptr) return nullptr;
      PyTuple_SetItem(tuple.get(), static_cast<Py_ssize_t>(axis), extent);
    }
    return tuple.release();
  }

  /// For TensorFlow, which ignores buffers, and for bfloat16, which NumPy supports once ml_dtypes
  /// is loaded.
  static PyObject* to_array(PyObject* self, PyObject* arguments, PyObject* keywords) noexcept {
    const ref numpy = import_module("numpy");
    const ref shape(numpy ? get_shape(self, nullptr) : nullptr);
    const ref array(shape ? call_foreign(PyObject_CallMethod, numpy.get(), "ndarray", "OsO",
                                         shape.get(), name_of(get_tensor(self).view.type()), self)
                          : nullptr);
    const ref method = get_attribute<"__array__">(array);
    return call_api(PyObject_Call, method, arguments, keywords).release();
  }

  static PyObject* to_dlpack(PyObject* self, PyObject* arguments, PyObject* keywords) noexcept {
    static constexpr const char* names[] = {"stream", "max_version", "dl_device", "copy", nullptr};
    PyObject* options[] = {Py_None, Py_None, Py_None, Py_None};
    auto& [stream, max_version, device, copy] = options;
    if (call_foreign(PyArg_ParseTupleAndKeywords, arguments, keywords, "|$OOOO",
                     const_cast<char**>(names), &stream, &max_version, &device, &copy) == 0)
      return nullptr;
    int version[] = {0, 0};
    int device_id[] = {dlpack::cpu_device, 0};
    if (max_version != Py_None &&
        call_foreign(PyArg_Parse, max_version, "(ii)", &version[0], &version[1]) == 0)
      return nullptr;
    if (device != Py_None &&
        call_foreign(PyArg_Parse, device, "(ii)", &device_id[0], &device_id[1]) == 0)
      return nullptr;
    if (device_id[0] != dlpack::cpu_device)
      return call_foreign(PyErr_Format, PyExc_BufferError,
                          "the tensor is in host memory, not on device type %d", device_id[0]);

    shared_tensor& tensor = get_tensor(self);
    if (version[0] >= 1)
      return dlpack_export<dlpack::versioned_tensor>::make(tensor, copy == Py_True);
    // TensorFlow takes only the legacy struct, and aborts on memory that is not aligned.
    const bool is_aligned =
        reinterpret_cast<std::uintptr_t>(tensor.view.data()) % tensor_alignment == 0;
    if (!is_aligned && copy == Py_False)
      return call_foreign(PyErr_Format, PyExc_BufferError,
                          "a legacy export needs a copy, to be aligned to 64 bytes");
    return dlpack_export<dlpack::legacy_tensor>::make(tensor, copy == Py_True || !is_aligned);
  }

  static PyObject* get_dlpack_device(PyObject* /*self*/, PyObject* /*unused*/) noexcept {
    return call_foreign(Py_BuildValue, "(ii)", dlpack::cpu_device, 0);
  }

  static PyObject* reject_construction(PyTypeObject* /*type*/, PyObject* /*arguments*/,
                                       PyObject* /*keywords*/) noexcept {
    return call_foreign(PyErr_Format, PyExc_TypeError, "a tensorspan.Tensor is only made from C++");
  }

  /// Creates the type and stores it in `cached_type`. It is never released.
  TENSORSPAN_COLD static PyTypeObject* make_type(atomic_cell<PyTypeObject*>& cached_type) noexcept {
    const auto cast_method = [](PyCFunctionWithKeywords function) {
      return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
    };
    static PyMethodDef methods[] = {
        {"__array__", cast_method(&to_array), METH_VARARGS | METH_KEYWORDS, nullptr},
        {"__dlpack__", cast_method(&to_dlpack), METH_VARARGS | METH_KEYWORDS, nullptr},
        {"__dlpack_device__", &get_dlpack_device, METH_NOARGS, nullptr},
        {}};
    static PyGetSetDef attributes[] = {{"shape", &get_shape, nullptr, nullptr, nullptr}, {}};
    PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(&reject_construction)},
                           {Py_tp_dealloc, reinterpret_cast<void*>(&deallocate)},
                           {Py_bf_getbuffer, reinterpret_cast<void*>(&get_buffer)},
                           {Py_tp_methods, methods},
                           {Py_tp_getset, attributes},
                           {}};
    PyType_Spec spec{"tensorspan.Tensor", sizeof(tensor_object), 0, Py_TPFLAGS_DEFAULT, slots};
    auto* const type = reinterpret_cast<PyTypeObject*>(call_foreign(PyType_FromSpec, &spec));
    if (type != nullptr) cached_type.store(type);
    return type;
  }

  /// Takes ownership of `tensor`, whose elements are `values`.
  TENSORSPAN_NOINLINE static PyObject* make(shared_tensor* tensor, const any_view& values,
                                            const dims& shape) noexcept {
    static constinit atomic_cell<PyTypeObject*> cached_type{nullptr};
    status outcome =
        tensor->view.assign({.data = values.data(), .type = values.type(), .shape = shape});
    if (outcome && tensor->view.size() != values.size()) {
      outcome = status::failure(errc::size_mismatch, "the shape %s does not fit %zu values",
                                tuple_text(shape).c_str(), values.size());
    }
    PyTypeObject* type = cached_type.load();
    if (outcome && type == nullptr) type = make_type(cached_type);
    PyObject* const self = !outcome          ? raise(outcome)
                           : type == nullptr ? nullptr
                                             : call_foreign(PyType_GenericAlloc, type, 0);
    if (self == nullptr) return tensor->release(), nullptr;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      tensor->shape[axis] = static_cast<Py_ssize_t>(shape[axis]);
      tensor->byte_strides[axis] = static_cast<Py_ssize_t>(tensor->view.byte_strides()[axis]);
    }
    reinterpret_cast<tensor_object*>(self)->tensor = tensor;
    return self;
  }
};

}  // namespace detail

template <class Container>
PyObject* to_python(Container&& values, const dims& shape) noexcept {
  static_assert(!std::is_reference_v<Container> && !std::is_const_v<Container>,
                "tensorspan: to_python takes over its container, so std::move it");
  static_assert(!std::ranges::enable_borrowed_range<std::remove_cvref_t<Container>>,
                "tensorspan: to_python needs a container that owns its elements");
  static_assert(
      detail::is_destination_type(dtype_of<typename std::remove_cvref_t<Container>::value_type>),
      "tensorspan: the container must hold bool, integers, floats or complex numbers");
  using owned = std::remove_cvref_t<Container>;
  auto* const tensor =
      new (std::nothrow) detail::shared_container<owned>(owned(std::forward<Container>(values)));
  if (tensor == nullptr) return detail::raise_memory_error();
  return detail::tensor_object::make(tensor, std::span{tensor->values}, shape);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py
