// Baseline: nanobind's ndarray, and its std::vector caster for lists.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include "target.hpp"

namespace nb = nanobind;

namespace {

template <class Values>
void copy(const Values& values) {
  if (!copy_to_target(values.data(), values.size() * sizeof(*values.data())))
    throw nb::value_error("wrong size");
}

template <class T>
using dense = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;

}  // namespace

NB_MODULE(baseline_nanobind, bindings) {
  bindings.def("set_target", [](std::uintptr_t address, std::size_t bytes) {
    target = {reinterpret_cast<void*>(address), bytes};
  });
  bindings.def("array_float32", &copy<dense<float>>);
  bindings.def("array_float64", &copy<dense<double>>);
  bindings.def("array_int32", &copy<dense<std::int32_t>>);
  bindings.def("array_int64", &copy<dense<std::int64_t>>);
  bindings.def("array_uint8", &copy<dense<std::uint8_t>>);
  bindings.def("list_float32", &copy<std::vector<float>>);
}
