// The smallest extension that accepts a float tensor with pybind11.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

PYBIND11_MODULE(smallest, module) {
  module.def("first", [](const pybind11::array_t<float>& values) { return values.at(0); });
}
