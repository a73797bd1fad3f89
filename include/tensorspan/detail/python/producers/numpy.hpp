// NumPy arrays and scalars, read from their C structs. The C API is reached at run time, and only
// if the process has imported NumPy. Works with 1.x and 2.x.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "../imported_tensor.hpp"
#include "../protocols/sequence.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail::numpy {

/// The start of PyArray_Descr.
struct TENSORSPAN_MAY_ALIAS descriptor {
  PyObject head;
  PyObject* scalar_type;
  char kind;
  char letter;
  char byte_order;
  char unused;
  int number;
  int item_size_1x;  ///< Only in 1.x, and there the last of these.
  int flags_2x;
  Py_ssize_t item_size_2x;

  std::endian order() const noexcept {
    if (byte_order == '>') return std::endian::big;
    return byte_order == '<' ? std::endian::little : std::endian::native;
  }
};

/// The start of PyArrayObject.
struct TENSORSPAN_MAY_ALIAS array {
  PyObject head;
  char* data;
  int rank;
  Py_ssize_t* shape;
  Py_ssize_t* strides;
  PyObject* base;
  descriptor* type;
  unsigned flags;
};

enum api_slot {
  abi_version_slot = 0,
  array_type_slot = 2,
  descriptor_type_slot = 3,
  scalar_type_slot = 10,
  void_scalar_type_slot = 39,
};
enum type_number {
  object_number = 17,
  bytes_number = 18,
  unicode_number = 19,
  void_number = 20,
  float16_number = 23,
  first_user_number = 256,
  string_dtype_number = 2056,
};
inline constexpr unsigned c_order_flag = 0x1;
inline constexpr unsigned owns_data_flag = 0x4;
inline constexpr unsigned writable_flag = 0x400;
inline constexpr unsigned warns_on_write_flag = 0x80000000;  // on what np.broadcast_arrays returns

TENSORSPAN_HIDDEN inline atomic_cell<void**> cached_api{nullptr};

inline unsigned get_abi_major(void** api) noexcept {
  return call_foreign(reinterpret_cast<unsigned (*)()>(api[abi_version_slot])) >> 24;
}

TENSORSPAN_COLD inline void** find_api() noexcept {
  ref capsule = find_attribute<"_ARRAY_API">(find_module<"numpy._core._multiarray_umath">());
  if (!capsule)
    capsule = find_attribute<"_ARRAY_API">(find_module<"numpy.core._multiarray_umath">());
  auto** const api = static_cast<void**>(
      capsule ? call_foreign(PyCapsule_GetPointer, capsule.get(), nullptr) : nullptr);
  if (api == nullptr || get_abi_major(api) > 2) return nullptr;
  cached_api.store(api);
  return api;
}

/// Returns NumPy's function table. Returns null after an error, or if NumPy is not loaded or has an
/// unknown ABI; arrays are then read through their protocols.
inline void** get_api() noexcept {
  void** const api = cached_api.load();
  return api != nullptr ? api : find_api();
}

inline bool is_subtype(PyObject* type, api_slot base) noexcept {
  void** const api = get_api();
  return api != nullptr && PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(type),
                                            static_cast<PyTypeObject*>(api[base])) != 0;
}

/// Null unless `object` is a NumPy dtype.
inline const descriptor* as_descriptor(PyObject* object) noexcept {
  return object != nullptr && is_subtype(get_type(object), descriptor_type_slot)
             ? reinterpret_cast<const descriptor*>(object)
             : nullptr;
}

/// Null unless `object` is an ndarray, and not of a subclass.
inline const array* as_plain_array(PyObject* object) noexcept {
  void** const api = object == nullptr ? nullptr : get_api();
  return api != nullptr && get_type(object) == api[array_type_slot]
             ? reinterpret_cast<const array*>(object)
             : nullptr;
}

inline status get_shape(const array& source, shape_buffer& shape) noexcept {
  shape.clear();
  for (int axis = 0; axis < source.rank; ++axis) TENSORSPAN_TRY(shape.push(source.shape[axis]));
  return {};
}

/// For each type that another package has registered: 0 until it is seen, then its dtype plus 1.
TENSORSPAN_HIDDEN inline atomic_cell<std::uint8_t> user_types[64];

/// ml_dtypes' type numbers are assigned at run time, so its types are identified by name.
TENSORSPAN_NOINLINE inline dtype identify_user_type(const descriptor& type) noexcept {
  const auto entry = static_cast<std::size_t>(type.number - first_user_number);
  if (entry >= std::size(user_types)) return dtype::none;
  if (const int cached = user_types[entry].load()) return static_cast<dtype>(cached - 1);
  const ref type_name = get_attribute<"__name__">(type.scalar_type);
  const char* const text = to_utf8(type_name);
  if (text == nullptr) return dtype::none;
  dtype found = dtype::none;
  for (const dtype_traits& row : dtype_rows)
    found = std::strcmp(text, row.name) == 0 ? row.type : found;
  user_types[entry].store(static_cast<std::uint8_t>(static_cast<int>(found) + 1));
  return found;
}

/// dtype::none unless the type is one of NumPy's own numbers.
inline dtype identify_built_in(const descriptor& type) noexcept {
  // NumPy's first types are C's, in this order.
  static constexpr dtype built_in[] = {dtype::boolean,
                                       dtype::int8,
                                       dtype::uint8,
                                       dtype_of<short>,
                                       dtype_of<unsigned short>,
                                       dtype_of<int>,
                                       dtype_of<unsigned>,
                                       dtype_of<long>,
                                       dtype_of<unsigned long>,
                                       dtype::int64,
                                       dtype::uint64,
                                       dtype::float32,
                                       dtype::float64,
                                       dtype_of<long double>,
                                       dtype::complex64,
                                       dtype::complex128,
                                       dtype_from('c', 2 * sizeof(long double))};
  if (static_cast<unsigned>(type.number) < std::size(built_in)) return built_in[type.number];
  return type.number == float16_number ? dtype::float16 : dtype::none;
}

/// dtype::none if the type is not numeric, or after an error.
inline dtype identify(const descriptor& type) noexcept {
  const dtype built_in = identify_built_in(type);
  return built_in != dtype::none ? built_in : identify_user_type(type);
}

inline bool is_writable(const array& source) noexcept {
  return (source.flags & (writable_flag | warns_on_write_flag)) == writable_flag;
}

TENSORSPAN_COLD inline status make_dtype_error(PyObject* object) noexcept {
  return make_error(errc::unsupported_type, "the NumPy dtype ", get_attribute<"dtype">(object),
                    " is not a number");
}

/// A borrowed item of an array of objects, at any alignment.
TENSORSPAN_INLINE PyObject* load_object(const void* address) noexcept {
  auto* const item = reinterpret_cast<PyObject*>(load<std::uintptr_t>(address));
  if (item == nullptr) [[unlikely]]
    return Py_None;  // as NumPy reads a slot that was never set
  return item;
}

/// An array of objects is a sequence. A subclass such as np.matrix might never index down to items.
TENSORSPAN_COLD inline status open_non_numeric(PyObject* object, imported_tensor& out) noexcept {
  const auto& source = *reinterpret_cast<const array*>(object);
  if (source.type->number != object_number) {
    if (!out.options.expects_strings || has_error()) return make_dtype_error(object);
    out.set_form(tensor_form::string_array, route::numpy, ref::borrow(object));
    return get_shape(source, out.shape);
  }
  if (as_plain_array(object) == nullptr)
    return out.forward(
        call_method<"__array__">(static_cast<PyObject*>(get_api()[array_type_slot]), object));
  if (source.rank == 0) return out.set_scalar(ref::borrow(load_object(source.data)));
  out.origin = producer::numpy_array;
  TENSORSPAN_TRY(open_sequence(object, out));
  shape_buffer shape;
  TENSORSPAN_TRY(get_shape(source, shape));
  // It has no item that could add inner extents, or the first is a plain number.
  if (shape.size() == 0 ||
      (!out.options.expects_strings && (PyFloat_CheckExact(load_object(source.data)) ||
                                        PyLong_CheckExact(load_object(source.data)))))
    out.shape = shape;
  return {};
}

/// Ignores any mask.
TENSORSPAN_NOINLINE inline status open_array_data(PyObject* object, imported_tensor& out) noexcept {
  const auto& source = *reinterpret_cast<const array*>(object);
  const dtype type = identify(*source.type);
  if (type == dtype::none) [[unlikely]]
    return open_non_numeric(object, out);
  TENSORSPAN_TRY(
      out.view.assign<Py_ssize_t>({.data = source.data,
                                   .type = type,
                                   .shape = {source.shape, static_cast<std::size_t>(source.rank)},
                                   .strides = source.strides,
                                   .byte_order = source.type->order(),
                                   .writable = is_writable(source)}));
  // An array that owns its data and has no other reference is a temporary made for this call.
  if (out.form == tensor_form::forwarded)
    out.copied |= (source.flags & owns_data_flag) != 0 && Py_REFCNT(object) == 1;
  out.set_form(tensor_form::strided, route::numpy, ref::borrow(object));
  return {};
}

/// Whether `object`, which may be null, is an ndarray of bools with this shape.
inline bool is_mask_of_shape(PyObject* object, index_span shape) noexcept {
  const array* const mask = as_plain_array(object);
  shape_buffer mask_shape;
  return mask != nullptr && mask->type->kind == 'b' && get_shape(*mask, mask_shape) &&
         matches_shape(mask_shape.extents(), shape);
}

/// Applies `mask`, an array of bools, to the values that `open_values()` opens into `out`. It is
/// called with whether any is true. For strings, and values that are not one array, that is an
/// error.
TENSORSPAN_COLD inline status open_masked(const ref& mask, index_span shape, const char* marker,
                                          imported_tensor& out,
                                          callback<bool> open_values) noexcept {
  const array* flags = as_plain_array(mask.get());
  ref flat = ref::borrow(flags == nullptr ? Py_None : mask.get());
  if (flags == nullptr || (flags->flags & c_order_flag) == 0) {
    flat = call_method<"ravel">(call_method<"__array__">(mask));
    if (!flat) return make_python_error();
    flags = as_plain_array(flat.get());
  }
  shape_buffer mask_shape;
  if (flags == nullptr || flags->type->kind != 'b' || (flags->flags & c_order_flag) == 0 ||
      !get_shape(*flags, mask_shape))
    return status::failure(errc::unsupported_type, "the mask is not an array of bools");
  // All are zero if the first is, and each equals the next.
  const char* const bytes = flags->data;
  const std::size_t size = mask_shape.size();
  if (size == 0 || (bytes[0] == 0 && std::memcmp(bytes, bytes + 1, size - 1) == 0))
    return open_values(false);
  if (!out.options.expects_strings) TENSORSPAN_TRY(open_values(true));
  if (!out.options.expects_strings && out.form == tensor_form::strided && out.storage_offset < 0 &&
      out.size() == size) {
    out.parts = {};
    TENSORSPAN_TRY(out.parts.grow(1));
    TENSORSPAN_TRY(open_array_data(flat.get(), out.parts[0]));
    out.form = tensor_form::masked, out.element_type = out.view.type(), out.missing_marker = marker;
    return out.set_shape(out.view.shape());
  }
  std::size_t first = 0;
  while (first + 1 < size && bytes[first] == 0) ++first;
  return make_missing_value_error(shape, first, marker);
}

/// Every protocol of a masked array exposes the masked values. np.ma's `mask` creates a new view of
/// `_mask` on each access, which costs more than the copy.
TENSORSPAN_NOINLINE inline status open_array(PyObject* object, const type_info& info,
                                             imported_tensor& out) noexcept {
  if (info.mask == mask_attribute::none) return open_array_data(object, out);
  ref mask = info.mask == mask_attribute::numpy_ma ? find_attribute<"_mask">(object) : ref();
  if (!mask) mask = get_attribute<"mask">(object);
  if (!mask) return make_python_error();
  // No mask at all is None, or a scalar False.
  if (mask.get() == Py_None ||
      (is_subtype(get_type(mask.get()), scalar_type_slot) && !is_true(mask)))
    return has_error() ? make_python_error() : open_array_data(object, out);
  shape_buffer shape;
  TENSORSPAN_TRY(get_shape(*reinterpret_cast<const array*>(object), shape));
  return open_masked(mask, shape.extents(), "masked", out,
                     [&](bool /*has_missing*/) { return open_array_data(object, out); });
}

/// Returns the address of the value in the scalar `object`.
inline const void* get_scalar_value(PyObject* object, dtype type) noexcept {
  constexpr std::size_t max_alignment = alignof(long double);
  const std::size_t alignment = component_of(type) == dtype::long_double ? max_alignment : 1;
  return reinterpret_cast<const char*>(object) +
         (sizeof(PyObject) + alignment - 1) / alignment * alignment;
}

/// Avoids the buffer protocol, which exports a datetime64 as bytes.
inline status open_scalar(PyObject* object, const type_info& info, imported_tensor& out) noexcept {
  if (out.options.expects_strings) return out.set_scalar(ref::borrow(object));
  if (info.scalar_type == dtype::none) return make_dtype_error(object);
  TENSORSPAN_TRY(out.view.assign(
      {.data = get_scalar_value(object, info.scalar_type), .type = info.scalar_type}));
  out.set_form(tensor_form::strided, route::numpy, ref::borrow(object));
  return {};
}

/// A record is the sequence of its fields. A void with none is bytes.
TENSORSPAN_COLD inline status open_record(PyObject* object, const type_info& info,
                                          imported_tensor& out) noexcept {
  return get_length(object) == 0 ? open_scalar(object, info, out) : open_sequence(object, out);
}

/// Completes `info` if `type` is NumPy's.
TENSORSPAN_COLD inline void classify(PyObject* type, type_info& info) noexcept {
  if (is_subtype(type, array_type_slot)) {
    if (info.origin == producer::unknown) info.origin = producer::numpy_array;
    if (find_attribute<"mask">(type))
      info.mask = find_attribute<"_defaultmask">(type) ? mask_attribute::numpy_ma
                                                       : mask_attribute::public_name;
  } else if (is_subtype(type, scalar_type_slot)) {
    const ref described =
        call_api(PyObject_CallFunctionObjArgs,
                 static_cast<PyObject*>(get_api()[descriptor_type_slot]), type, nullptr);
    if (!described) return;
    const auto& element = *reinterpret_cast<const descriptor*>(described.get());
    info.scalar_type = identify(element);
    info.origin = element.number == void_number ? producer::numpy_record : producer::numpy_scalar;
  }
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail::numpy
