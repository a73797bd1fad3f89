// Baseline: pybind11's array_t, and its std::vector caster for lists.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "target.hpp"

namespace py = pybind11;

namespace {

template <class Values>
void copy(const Values& values) {
  if (!copy_to_target(values.data(),
                      static_cast<std::size_t>(values.size()) * sizeof(*values.data())))
    throw py::value_error("wrong size");
}

template <class T>
using dense = py::array_t<T, py::array::c_style | py::array::forcecast>;

}  // namespace

PYBIND11_MODULE(baseline_pybind11, module) {
  module.def("set_target", [](std::uintptr_t address, std::size_t bytes) {
    target = {reinterpret_cast<void*>(address), bytes};
  });
  module.def("array_float32", &copy<dense<float>>);
  module.def("array_float64", &copy<dense<double>>);
  module.def("array_int32", &copy<dense<std::int32_t>>);
  module.def("array_int64", &copy<dense<std::int64_t>>);
  module.def("array_uint8", &copy<dense<std::uint8_t>>);
  module.def("list_float32", &copy<std::vector<float>>);
}
