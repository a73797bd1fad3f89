// DLPack from Python: the C exchange API, __dlpack__, and bare capsules.
#pragma once

#include <cstdint>

#include "../imported_tensor.hpp"
#include "array_interface.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Returns the table in a type's __dlpack_c_exchange_api__ for dlpack::major_version, or null.
inline const dlpack::exchange_api* find_exchange_api(PyObject* capsule) noexcept {
  if (capsule == nullptr || PyCapsule_IsValid(capsule, "dlpack_exchange_api") == 0) return nullptr;
  const auto* api = static_cast<const dlpack::exchange_api*>(
      call_foreign(PyCapsule_GetPointer, capsule, "dlpack_exchange_api"));
  while (api != nullptr && api->version.major != dlpack::major_version) api = api->older;
  return api;
}

TENSORSPAN_HIDDEN status open_host_copy(PyObject* object, imported_tensor& out) noexcept;

/// Device memory is never read, so only its shape and type are recorded. CuPy exports negative
/// strides as huge ones.
TENSORSPAN_COLD inline status adopt_device_tensor(PyObject* object, dlpack::tensor tensor,
                                                  std::uint64_t flags, route protocol,
                                                  imported_tensor& out) noexcept {
  if (!dlpack::detail::describe(out.view, tensor, flags)) {
    tensor.strides = nullptr;
    TENSORSPAN_TRY(dlpack::detail::describe(out.view, tensor, flags));
  }
  out.set_form(tensor_form::deferred, protocol, ref::borrow(object));
  out.materialize = &open_host_copy;
  out.element_type = out.view.type();
  out.device = tensor.device;
  out.copied = true;
  return out.set_shape(out.view.shape());
}

/// Records a tensor of `object`, whose memory `owner` holds.
TENSORSPAN_NOINLINE inline status adopt_tensor(PyObject* object, const dlpack::tensor& tensor,
                                               std::uint64_t flags, route protocol, ref owner,
                                               imported_tensor& out) noexcept {
  if (!dlpack::detail::is_host(tensor.device))
    return adopt_device_tensor(object, tensor, flags, protocol, out);
  TENSORSPAN_TRY(dlpack::detail::describe(out.view, tensor, flags));
  out.copied |= (flags & dlpack::copied_flag) != 0;
  out.set_form(tensor_form::strided, protocol, std::move(owner));
  return {};
}

/// The export is valid only while `object` keeps its memory.
inline status open_exchange_borrowed(PyObject* object, const dlpack::exchange_api& api,
                                     imported_tensor& out) noexcept {
  dlpack::tensor tensor;
  if (call_foreign(api.export_borrowed, object, &tensor) != 0) return make_python_error();
  return adopt_tensor(object, tensor, 0, route::dlpack_exchange, ref::borrow(object), out);
}

inline status open_exchange(PyObject* object, const type_info& info,
                            imported_tensor& out) noexcept {
  if (!out.options.outlives_call && info.exchange->export_borrowed != nullptr)
    return open_exchange_borrowed(object, *info.exchange, out);
  dlpack::versioned_tensor* managed = nullptr;
  if (call_foreign(info.exchange->export_managed, object, &managed) != 0)
    return make_python_error();
  out.handle.adopt(managed);
  TENSORSPAN_TRY(dlpack::detail::check_version(managed->version));
  return adopt_tensor(object, managed->dl_tensor, managed->flags, route::dlpack_exchange,
                      ref::borrow(object), out);
}

/// Borrows the tensor of an unused capsule, which calls the deleter when it is destroyed.
TENSORSPAN_NOINLINE inline status open_capsule(PyObject* object, ref capsule,
                                               imported_tensor& out) noexcept {
  if (!capsule) return make_python_error();
  // The capsule's name determines the struct, regardless of the requested version.
  const bool is_versioned = PyCapsule_IsValid(capsule.get(), "dltensor_versioned") != 0;
  if (!is_versioned && PyCapsule_IsValid(capsule.get(), "dltensor") == 0)
    return make_error(errc::unsupported_type, "expected an unused DLPack capsule, got ", capsule,
                      "");
  const void* const pointer = call_foreign(PyCapsule_GetPointer, capsule.get(),
                                           is_versioned ? "dltensor_versioned" : "dltensor");
  if (out.options.outlives_call && Py_REFCNT(capsule.get()) > 1)
    out.handle.lock_capsule(capsule.get(),
                            is_versioned ? "used_dltensor_versioned" : "used_dltensor");
  if (!is_versioned) {
    return adopt_tensor(object, static_cast<const dlpack::legacy_tensor*>(pointer)->dl_tensor,
                        dlpack::read_only_flag, route::dlpack, std::move(capsule), out);
  }
  const auto& managed = *static_cast<const dlpack::versioned_tensor*>(pointer);
  TENSORSPAN_TRY(dlpack::detail::check_version(managed.version));
  return adopt_tensor(object, managed.dl_tensor, managed.flags, route::dlpack, std::move(capsule),
                      out);
}

TENSORSPAN_NOINLINE inline ref call_dlpack(PyObject* object, const ref& keywords) noexcept {
  const ref method = get_attribute<"__dlpack__">(object);
  return call_api(PyObject_Call, method, call_api(PyTuple_New, 0), keywords);
}

TENSORSPAN_NOINLINE inline status open_dlpack(PyObject* object, const type_info& /*info*/,
                                              imported_tensor& out) noexcept {
  ref capsule =
      call_dlpack(object, call_api(Py_BuildValue, "{O(II)}", interned<"max_version">.get(),
                                   dlpack::major_version, dlpack::minor_version));
  // Retry for a producer that predates max_version. pyarrow rejects data with a subclass of
  // TypeError.
  if (!capsule && PyErr_Occurred() == PyExc_TypeError) {
    clear_error();
    capsule = call_method<"__dlpack__">(object);
  }
  return open_capsule(object, std::move(capsule), out);
}

/// Asks the producer of a device tensor for a copy in host memory.
TENSORSPAN_COLD inline status open_host_copy(PyObject* object, imported_tensor& out) noexcept {
  const ref keywords =
      call_api(Py_BuildValue, "{s(II)s(ii)sO}", "max_version", dlpack::major_version,
               dlpack::minor_version, "dl_device", dlpack::cpu_device, 0, "copy", Py_True);
  const status outcome = open_capsule(object, call_dlpack(object, keywords), out);
  if (outcome ? out.form == tensor_form::strided : !is_recoverable(outcome)) return outcome;
  clear_error();
  out.device = {dlpack::cpu_device, 0};
  // Older producers take no dl_device, but some copy in __array__.
  if (find_attribute<"__array__">(get_type(object))) return call_array_method(object, out);
  return has_error() ? make_python_error()
                     : status::failure(errc::device, "its producer returned no host copy");
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
