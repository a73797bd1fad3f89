// Arrow's PyCapsule interface.
#pragma once

#include <cstdint>

#include "../imported_tensor.hpp"
// Python.h comes first.
#include "../../arrow/numbers.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Null after an error.
template <class Struct>
Struct* get_capsule_struct(PyObject* capsule, const char* name) noexcept {
  return static_cast<Struct*>(has_error() ? nullptr
                                          : call_foreign(PyCapsule_GetPointer, capsule, name));
}

inline status check_arrow_device(std::int32_t type, std::int64_t id) noexcept {
  if (type == dlpack::cpu_device) return {};
  return dlpack::detail::make_device_error({type, static_cast<std::int32_t>(id)});
}

TENSORSPAN_NOINLINE inline status import_arrow_array(PyObject* capsules, bool has_device,
                                                     imported_tensor& out) noexcept {
  if (!PyTuple_Check(capsules) || PyTuple_Size(capsules) != 2)
    return status::failure(errc::unsupported_type, "__arrow_c_array__ must return two capsules");
  auto* const type =
      get_capsule_struct<arrow::schema>(PyTuple_GetItem(capsules, 0), "arrow_schema");
  // An ArrowDeviceArray starts with an ArrowArray.
  auto* const values = get_capsule_struct<arrow::array>(
      PyTuple_GetItem(capsules, 1), has_device ? "arrow_device_array" : "arrow_array");
  if (values == nullptr) return make_python_error();
  if (const auto* const outer = reinterpret_cast<arrow::device_array*>(values); has_device)
    TENSORSPAN_TRY(check_arrow_device(outer->device_type, outer->device_id));
  // A producer that keeps its capsules could pass them to a consumer that then releases the data.
  return out.options.outlives_call ? out.chunks.take(type, values)
                                   : out.chunks.borrow(type, values);
}

/// Reads a device stream on the CPU through a plain stream that wraps it.
TENSORSPAN_COLD inline status import_arrow_device_stream(PyObject* capsule,
                                                         imported_tensor& out) noexcept {
  auto* const source =
      get_capsule_struct<arrow::device_stream>(capsule, "arrow_device_array_stream");
  if (source == nullptr) return make_python_error();
  if (source->release == nullptr) return out.chunks.drain(nullptr);
  TENSORSPAN_TRY(check_arrow_device(source->device_type, 0));
  static constexpr auto unwrap = [](arrow::stream* self) {
    return static_cast<arrow::device_stream*>(self->private_data);
  };
  arrow::stream wrapper{.get_schema =
                            [](arrow::stream* self, arrow::schema* type) {
                              return call_foreign(unwrap(self)->get_schema, unwrap(self), type);
                            },
                        .get_next =
                            [](arrow::stream* self, arrow::array* chunk) {
                              arrow::device_array next{};
                              const int code =
                                  call_foreign(unwrap(self)->get_next, unwrap(self), &next);
                              return *chunk = next.array, code;
                            },
                        .get_last_error =
                            [](arrow::stream* self) {
                              return call_foreign(unwrap(self)->get_last_error, unwrap(self));
                            },
                        .release = [](arrow::stream* /*self*/) {},
                        .private_data = source};
  return out.chunks.drain(&wrapper);
}

/// Imports the Arrow data of `object`, of any type, into `out.chunks`. Each capsule releases its
/// struct when it is destroyed.
TENSORSPAN_NOINLINE inline status import_arrow_chunks(PyObject* object, const type_info& info,
                                                      imported_tensor& out) noexcept {
  const bool has_device = !info.has_arrow();
  const bool is_array = has_device ? info.arrow_device_array : info.arrow_array;
  ref capsules = !has_device ? (is_array ? call_method<"__arrow_c_array__">(object)
                                         : call_method<"__arrow_c_stream__">(object))
                 : is_array  ? call_method<"__arrow_c_device_array__">(object)
                             : call_method<"__arrow_c_device_stream__">(object);
  if (!capsules) return make_python_error();
  if (is_array) {
    TENSORSPAN_TRY(import_arrow_array(capsules.get(), has_device, out));
  } else if (has_device) {
    TENSORSPAN_TRY(import_arrow_device_stream(capsules.get(), out));
  } else {
    auto* const source = get_capsule_struct<arrow::stream>(capsules.get(), "arrow_array_stream");
    TENSORSPAN_TRY(source == nullptr ? make_python_error() : out.chunks.drain(source));
  }
  out.set_form(tensor_form::arrow, route::arrow, std::move(capsules));
  return {};
}

/// Finds the shape and type of `out.chunks`.
TENSORSPAN_NOINLINE inline status describe_arrow_chunks(imported_tensor& out) noexcept {
  arrow::detail::tensor_reader reader(out.chunks);
  TENSORSPAN_TRY(reader.open());
  if (!out.options.expects_strings) TENSORSPAN_TRY(check_numeric(reader));
  out.shape = reader.shape();
  out.element_type = reader.type();
  return {};
}

inline status open_arrow(PyObject* object, const type_info& info, imported_tensor& out) noexcept {
  TENSORSPAN_TRY(import_arrow_chunks(object, info, out));
  return describe_arrow_chunks(out);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
