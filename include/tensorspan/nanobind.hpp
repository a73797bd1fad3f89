// For nanobind: py::source, py::batch and tensor_view as parameters, nb::check and nb::to_python.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>

#include <cstdint>
#include <optional>
#include <utility>

#include "detail/python/argument.hpp"
#include "python.hpp"
#include "throwing.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::nb {

/// Throws a failure as the Python exception that py::raise selects. Takes the GIL to do so.
[[noreturn]] inline void raise(const status& failure) {
  const ::nanobind::gil_scoped_acquire gil;
  py::raise(failure);
  throw ::nanobind::python_error();
}

/// As tensorspan::check, but throws with raise.
inline constexpr detail::checker<raise> check;

/// As py::to_python, but throws.
template <class Container>
::nanobind::object to_python(Container&& values, const dims& shape) {
  PyObject* const tensor = py::to_python(std::forward<Container>(values), shape);
  if (tensor == nullptr) throw ::nanobind::python_error();
  return ::nanobind::steal(tensor);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::nb

namespace nanobind::detail {

/// from_python must not throw, so a failure is saved until nanobind requests the value.
template <tensorspan::py::detail::bindable Value>
struct type_caster<Value> {
  static constexpr auto Name = tensorspan::py::detail::type_description<descr, Value>;

  bool from_python(handle object, std::uint32_t flags, cleanup_list* cleanup) noexcept {
    namespace py_detail = tensorspan::py::detail;
    const auto has_flag = [&](auto flag) {
      return (flags & static_cast<std::uint32_t>(flag)) != 0;
    };
    const bool convert = has_flag(cast_flags::convert);
    py_detail::ref owner_capsule;
    auto loaded = py_detail::load_argument<Value>(object.ptr(), convert, owner_capsule);
    if (!loaded) {
      if (py_detail::should_try_next_overload(loaded.error(), convert)) return false;
      failure_.save(loaded.error());
      return true;
    }
    if (owner_capsule) {
      // nanobind::cast keeps nothing alive, so its view would dangle.
      if (cleanup == nullptr || has_flag(cast_flags::manual)) return false;
      cleanup->append(owner_capsule.release());
    }
    value_.emplace(*std::move(loaded));
    return true;
  }

  /// Called by the casters of containers, which must not throw either.
  template <class>
  bool can_cast() const noexcept {
    return !failure_;
  }

  template <class Parameter>
  using Cast = movable_cast_t<Parameter>;
  explicit operator Value*() { return &*get_value(); }
  explicit operator Value&() { return *get_value(); }
  explicit operator Value&&() { return *std::move(get_value()); }

 protected:
  void clear() noexcept { value_.reset(); }  // a container uses one caster for all its items

  std::optional<Value>& get_value() {
    if (failure_) tensorspan::nb::raise(failure_.restore());
    return value_;
  }

 private:
  std::optional<Value> value_;
  tensorspan::py::detail::saved_failure failure_;
};

/// nanobind's own caster for std::optional would lose the cause of a failure.
template <tensorspan::py::detail::bindable Value>
struct type_caster<std::optional<Value>> : type_caster<Value> {
  static constexpr auto Name = optional_name(type_caster<Value>::Name);

  bool from_python(handle object, std::uint32_t flags, cleanup_list* cleanup) noexcept {
    if (!object.is_none()) return type_caster<Value>::from_python(object, flags, cleanup);
    return this->clear(), true;
  }

  explicit operator std::optional<Value>*() { return &this->get_value(); }
  explicit operator std::optional<Value>&() { return this->get_value(); }
  explicit operator std::optional<Value>&&() { return std::move(this->get_value()); }
};

}  // namespace nanobind::detail
