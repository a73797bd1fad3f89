// The part of Python's C API that the adapter builds on: references, attributes and calls.
//
// The helpers here return null, false or -1 if an exception is pending or an operand is null. So
// calls can be chained, with one check at the end.
#pragma once

#include <Python.h>

#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>

#include "../../status.hpp"
#include "../atomic_cell.hpp"
#include "../foreign_call.hpp"

#if defined(Py_LIMITED_API) && Py_LIMITED_API < 0x030b0000
#error "tensorspan: the limited API has the buffer protocol from Python 3.11"
#endif

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

using namespace tensorspan::detail;

/// Py_XDECREF, out of line to reduce code size.
TENSORSPAN_NOINLINE inline void release_reference(PyObject* object) noexcept {
  if (object != nullptr) call_foreign([object] { Py_DECREF(object); });
}

/// An owned reference. Null after a call that raised.
class ref {
 public:
  ref() noexcept = default;
  explicit ref(PyObject* owned) noexcept : object_(owned) {}
  ref(ref&& other) noexcept : object_(other.release()) {}
  ref& operator=(ref&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~ref() { release_reference(object_); }

  static ref borrow(PyObject* object) noexcept {
    Py_INCREF(object);
    return ref(object);
  }

  PyObject* get() const noexcept { return object_; }
  PyObject* release() noexcept { return std::exchange(object_, nullptr); }
  explicit operator bool() const noexcept { return object_ != nullptr; }

 private:
  PyObject* object_ = nullptr;
};

/// A parameter that takes a ref or a borrowed pointer.
struct handle {
  handle(PyObject* borrowed) noexcept : object(borrowed) {}
  handle(const ref& owned) noexcept : object(owned.get()) {}
  PyObject* object;
};

/// A holder of references that leaks them if it is destroyed after Python has shut down, as a
/// static variable is.
template <class Holder>
struct shutdown_safe : Holder {
  shutdown_safe() = default;
  shutdown_safe(shutdown_safe&&) noexcept = default;
  shutdown_safe& operator=(shutdown_safe&&) noexcept = default;
  ~shutdown_safe() {
    if (Py_IsInitialized() == 0) [[unlikely]]
      leak();
  }

 private:
  TENSORSPAN_COLD void leak() noexcept {
    if (PyGILState_GetThisThreadState() != nullptr) return;  // Python is still shutting down
    alignas(Holder) char never_destroyed[sizeof(Holder)];
    ::new (never_destroyed) Holder(std::move(*this));
  }
};

/// Locks an object on free-threaded Python. With the GIL it does nothing.
class critical_section {
 public:
  critical_section(const critical_section&) = delete;
  critical_section& operator=(const critical_section&) = delete;
#ifdef Py_GIL_DISABLED
  explicit critical_section(PyObject* object) noexcept {
    call_foreign(PyCriticalSection_Begin, &section_, object);
  }
  ~critical_section() { call_foreign(PyCriticalSection_End, &section_); }

 private:
  PyCriticalSection section_;
#else
  explicit critical_section(PyObject* /*object*/) noexcept {}
#endif
};

inline bool has_error() noexcept { return PyErr_Occurred() != nullptr; }

TENSORSPAN_NOINLINE inline void clear_error() noexcept { call_foreign(PyErr_Clear); }

/// Through a lambda, since PyTorch's headers overload PyErr_SetString.
TENSORSPAN_COLD inline void set_error(PyObject* type, const char* message) noexcept {
  call_foreign([=] { PyErr_SetString(type, message); });
}

template <class Argument>
TENSORSPAN_INLINE Argument unwrap_argument(Argument argument) noexcept {
  return argument;
}
TENSORSPAN_INLINE PyObject* unwrap_argument(const ref& argument) noexcept { return argument.get(); }

/// Out of line, so that all calls of one signature share the check and the exception handler.
template <class Function, class... Arguments>
TENSORSPAN_NOINLINE PyObject* call_unless_error(Function function,
                                                Arguments... arguments) noexcept {
  return has_error() ? nullptr : call_foreign(function, arguments...);
}

/// Calls a C API function that returns a new reference. An argument may be a ref.
template <class Function, class... Arguments>
TENSORSPAN_INLINE ref call_api(Function function, const Arguments&... arguments) noexcept {
  return ref(call_unless_error(function, unwrap_argument(arguments)...));
}

/// A string literal as a template argument.
template <std::size_t Size>
struct literal {
  constexpr literal(const char (&characters)[Size]) noexcept {
    for (std::size_t i = 0; i < Size; ++i) text[i] = characters[i];
  }
  char text[Size];
};

/// A Python string that is created on first use and never released.
struct interned_name {
  const char* text;
  atomic_cell<PyObject*> object;

  /// Null if an exception is pending.
  TENSORSPAN_INLINE PyObject* get() noexcept {
    if (has_error()) return nullptr;
    PyObject* const cached = object.load();
    return cached != nullptr ? cached : intern();
  }

  TENSORSPAN_COLD PyObject* intern() noexcept {
    PyObject* const string = call_foreign(PyUnicode_InternFromString, text);
    return object.store(string), string;
  }
};

template <literal Text>
TENSORSPAN_HIDDEN inline constinit interned_name interned{Text.text, nullptr};

/// `Lookup` bound to a name. As an object, it saves instantiating a function for each name.
template <ref (*Lookup)(handle, interned_name&) noexcept>
struct named_lookup {
  interned_name name;

  TENSORSPAN_INLINE ref operator()(handle owner) noexcept { return Lookup(owner, name); }
};

TENSORSPAN_NOINLINE inline ref get_attribute_by_name(handle owner, interned_name& name) noexcept {
  PyObject* const key = owner.object == nullptr ? nullptr : name.get();
  return ref(key == nullptr ? nullptr : call_foreign(PyObject_GetAttr, owner.object, key));
}

template <literal Name>
TENSORSPAN_HIDDEN inline constinit named_lookup<&get_attribute_by_name> get_attribute{
    {Name.text, nullptr}};

/// Null with no exception if `owner` is null or lacks the attribute.
TENSORSPAN_NOINLINE inline ref find_attribute_by_name(handle owner, interned_name& name) noexcept {
  PyObject* const key = owner.object == nullptr ? nullptr : name.get();
  if (key == nullptr) return {};
#if PY_VERSION_HEX >= 0x030d0000 && !defined(Py_LIMITED_API)
  PyObject* value = nullptr;
  call_foreign(PyObject_GetOptionalAttr, owner.object, key, &value);
#else
  PyObject* const value = call_foreign(PyObject_GetAttr, owner.object, key);
  if (value == nullptr && PyErr_ExceptionMatches(PyExc_AttributeError) != 0) clear_error();
#endif
  return ref(value);
}

template <literal Name>
TENSORSPAN_HIDDEN inline constinit named_lookup<&find_attribute_by_name> find_attribute{
    {Name.text, nullptr}};

/// `operands` is the receiver and then the arguments, padded with nulls.
TENSORSPAN_NOINLINE inline ref call_method_by_name(interned_name& name,
                                                   PyObject* const (&operands)[4],
                                                   [[maybe_unused]] std::size_t count) noexcept {
  PyObject* const key = operands[0] == nullptr ? nullptr : name.get();
  if (key == nullptr) return {};
#ifdef Py_LIMITED_API
  return ref(call_foreign(PyObject_CallMethodObjArgs, operands[0], key, operands[1], operands[2],
                          operands[3], nullptr));
#else
  return ref(call_foreign(PyObject_VectorcallMethod, key, +operands, count, nullptr));
#endif
}

struct named_method {
  interned_name name;

  template <class... Arguments>
  TENSORSPAN_INLINE ref operator()(handle receiver, const Arguments&... arguments) noexcept {
    return call_method_by_name(name, {receiver.object, handle(arguments).object...},
                               1 + sizeof...(Arguments));
  }
};

template <literal Name>
TENSORSPAN_HIDDEN inline constinit named_method call_method{{Name.text, nullptr}};

inline PyObject* get_type(PyObject* object) noexcept {
  return reinterpret_cast<PyObject*>(Py_TYPE(object));
}

TENSORSPAN_NOINLINE inline bool is_true(handle value) noexcept {
  return value.object != nullptr && value.object != Py_False && !has_error() &&
         call_foreign(PyObject_IsTrue, value.object) > 0;
}

/// Converts a non-negative integer.
TENSORSPAN_NOINLINE inline Py_ssize_t to_count(const ref& value) noexcept {
  if (!value) return -1;
  const Py_ssize_t count = PyLong_CheckExact(value.get())
                               ? call_foreign(PyLong_AsSsize_t, value.get())
                               : call_foreign(PyNumber_AsSsize_t, value.get(), PyExc_OverflowError);
  if (count < 0 && !has_error())
    set_error(PyExc_ValueError, "expected a count, got a negative number");
  return count;
}

TENSORSPAN_NOINLINE inline Py_ssize_t get_length(handle container) noexcept {
  return container.object == nullptr || has_error() ? -1
                                                    : call_foreign(PyObject_Size, container.object);
}

/// The result is valid while `text` is.
TENSORSPAN_NOINLINE inline const char* to_utf8(const ref& text) noexcept {
  if (!text || has_error()) return nullptr;
#ifdef Py_LIMITED_API
  return call_foreign(PyUnicode_AsUTF8AndSize, text.get(), nullptr);
#else
  return call_foreign(PyUnicode_AsUTF8, text.get());
#endif
}

/// Null with no exception if the process has not imported the module.
TENSORSPAN_NOINLINE inline ref find_module(interned_name& name) noexcept {
  return call_api(PyImport_GetModule, name.get());
}

template <literal Name>
TENSORSPAN_INLINE ref find_module() noexcept {
  return find_module(interned<Name>);
}

/// For the standard library, or a package that is loaded because its object is being read.
inline ref import_module(const char* name) noexcept {
  return call_api(PyImport_ImportModule, name);
}

/// Not a subclass, which may define its own items.
inline bool is_list_or_tuple(PyObject* object) noexcept {
  return PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
