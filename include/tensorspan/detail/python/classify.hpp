// Computes a type's type_info, and caches it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "known_classes.hpp"
#include "producers/numpy.hpp"
#include "protocols/dlpack.hpp"
#include "type_info.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Null if `type` is not listed, or after an error.
TENSORSPAN_COLD inline const known_class* find_known_class(PyObject* type) noexcept {
  const ref class_name = get_attribute<"__name__">(type);
  const ref module_name = find_attribute<"__module__">(type);
  if (!module_name || !PyUnicode_Check(module_name.get())) return nullptr;
  const char* const module = to_utf8(module_name);
  const char* const name = to_utf8(class_name);
  if (name == nullptr) return nullptr;
  const std::string_view package(module, std::strcspn(module, "."));
  for (const known_class& entry : known_classes) {
    if (package == entry.package && std::strcmp(name, entry.name) == 0) return &entry;
  }
  return nullptr;
}

TENSORSPAN_COLD inline void classify_by_name(PyObject* type, type_info& info) noexcept {
  const ref bases = get_attribute<"__mro__">(type);
  for (Py_ssize_t i = 0; bases && i < PyTuple_Size(bases.get()); ++i) {
    PyObject* const base = PyTuple_GetItem(bases.get(), i);
    const known_class* const entry = find_known_class(base);
    if (entry == nullptr) continue;
    info.origin = entry->origin;
    info.item = entry->item;
    info.rejection = entry->rejection;
    if (info.origin == producer::torch_tensor &&
        find_attribute<"__torch_dispatch__">(type).get() !=
            find_attribute<"__torch_dispatch__">(base).get())
      info.origin = producer::torch_dispatch_subclass;
    return;
  }
}

/// Looks attributes up on the type, since an instance's attributes may be data, as a DataFrame's
/// columns are. Returns false after an error.
TENSORSPAN_COLD inline bool classify(PyObject* object, type_info& info) noexcept {
  PyObject* const type = get_type(object);
  const auto has_method = [type](interned_name& name) {
    const ref method = find_attribute_by_name(type, name);
    return method && method.get() != Py_None;
  };
  info = {};
  info.buffer = PyObject_CheckBuffer(object) != 0;
  info.exchange = find_exchange_api(find_attribute<"__dlpack_c_exchange_api__">(type).get());
  info.dlpack = has_method(interned<"__dlpack__">);
  info.array_interface = has_method(interned<"__array_interface__">);
  info.arrow_array = has_method(interned<"__arrow_c_array__">);
  info.arrow_stream = has_method(interned<"__arrow_c_stream__">);
  info.arrow_device_array = has_method(interned<"__arrow_c_device_array__">);
  info.arrow_device_stream = has_method(interned<"__arrow_c_device_stream__">);
  info.array_method = has_method(interned<"__array__">);

  // Tests the slots: an attribute lookup would also find the metaclass's __getitem__, which an enum
  // has.
  const bool has_items = PyMapping_Check(object) != 0 || PySequence_Check(object) != 0;
  if (!info.has_bulk_protocol() && !(has_items && has_method(interned<"__len__">)))
    info.item = item_kind::number;
  if (is_list_or_tuple(object)) info.origin = producer::list;
  classify_by_name(type, info);
  numpy::classify(type, info);
  return !has_error();
}

/// The most recently classified types. It owns a reference to each, so that no address is reused.
class type_cache {
 public:
  /// Returns false after an error.
  TENSORSPAN_INLINE bool find(PyObject* object, type_info& info) noexcept {
    PyObject* const type = get_type(object);
    lock();
    // The slot where this address was found last is tried first.
    std::uint8_t& hint = hints_[(reinterpret_cast<std::uintptr_t>(type) >> 4) % std::size(hints_)];
    std::size_t slot = hint;
    if (types_[slot] != type) [[unlikely]] {
      for (slot = 0; slot < capacity && types_[slot] != type;) ++slot;
      hint = static_cast<std::uint8_t>(slot % capacity);
    }
    if (slot < capacity) info = infos_[slot];
    unlock();
    return slot < capacity || add(object, info);
  }

 private:
  static constexpr std::size_t capacity = 256;

  TENSORSPAN_COLD bool add(PyObject* object, type_info& info) noexcept {
    ref type = ref::borrow(get_type(object));
    if (!classify(object, info)) return false;
    lock();
    const std::size_t slot = next_slot_++ % capacity;
    // Released last, since that can run Python code.
    const ref evicted(std::exchange(types_[slot], type.release()));
    infos_[slot] = info;
    unlock();
    return true;
  }

#ifdef Py_GIL_DISABLED
  void lock() noexcept {
    call_foreign([this] { PyMutex_Lock(&mutex_); });
  }
  void unlock() noexcept { PyMutex_Unlock(&mutex_); }
  PyMutex mutex_{};
#else
  void lock() noexcept {}
  void unlock() noexcept {}
#endif

  PyObject* types_[capacity] = {};
  type_info infos_[capacity] = {};
  std::uint8_t hints_[2048] = {};
  std::size_t next_slot_ = 0;
};

TENSORSPAN_HIDDEN inline constinit type_cache cached_types;

/// Returns false after an error.
TENSORSPAN_NOINLINE inline bool get_type_info(PyObject* object, type_info& info) noexcept {
  return cached_types.find(object, info);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
