// For pybind11: py::source, py::batch and tensor_view as parameters, pb::check and pb::to_python.
#pragma once

#include <pybind11/pybind11.h>

#include <optional>
#include <utility>

#include "detail/python/argument.hpp"
#include "python.hpp"
#include "throwing.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::pb {

/// Throws a failure as the Python exception that py::raise selects. Takes the GIL to do so.
[[noreturn]] inline void raise(const status& failure) {
  const ::pybind11::gil_scoped_acquire gil;
  py::raise(failure);
  throw ::pybind11::error_already_set();
}

/// As tensorspan::check, but throws with raise.
inline constexpr detail::checker<raise> check;

/// As py::to_python, but throws.
template <class Container>
::pybind11::object to_python(Container&& values, const dims& shape) {
  PyObject* const tensor = py::to_python(std::forward<Container>(values), shape);
  if (tensor == nullptr) throw ::pybind11::error_already_set();
  return ::pybind11::reinterpret_steal<::pybind11::object>(tensor);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::pb

namespace pybind11::detail {

template <tensorspan::py::detail::bindable Value>
class type_caster<Value> {
 public:
  static constexpr auto name = tensorspan::py::detail::type_description<descr, Value>;

  bool load(handle object, bool convert) {
    namespace py_detail = tensorspan::py::detail;
    py_detail::ref owner_capsule;
    auto loaded = py_detail::load_argument<Value>(object.ptr(), convert, owner_capsule);
    if (!loaded && py_detail::should_try_next_overload(loaded.error(), convert)) return false;
    value_.emplace(std::move(tensorspan::pb::check(loaded)));
    if (owner_capsule) loader_life_support::add_patient(owner_capsule.get());
    return true;
  }

  template <class Parameter>
  using cast_op_type = movable_cast_op_type<Parameter>;
  operator Value*() { return &*value_; }
  operator Value&() { return *value_; }
  operator Value&&() && { return *std::move(value_); }

 private:
  std::optional<Value> value_;
};

}  // namespace pybind11::detail
