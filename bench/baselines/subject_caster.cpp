// A function that takes its argument through tensorspan's caster, for pybind11 or, given
// -DWITH_NANOBIND, for nanobind. It does what those libraries' baselines do with their own arrays.
#ifdef WITH_NANOBIND
#include <tensorspan/nanobind.hpp>
namespace binding = tensorspan::nb;
#define MODULE(m) NB_MODULE(subject_nanobind, m)
#else
#include <tensorspan/pybind11.hpp>
namespace binding = tensorspan::pb;
#define MODULE(m) PYBIND11_MODULE(subject_pybind11, m)
#endif

#include "target.hpp"

MODULE(m) {
  static PyMethodDef methods[] = {{"set_target", set_target, METH_VARARGS, nullptr}, {}};
  PyModule_AddFunctions(m.ptr(), methods);
  m.def("source_float32", [](const tensorspan::py::source& source) {
    const std::span out{static_cast<float*>(target.data), target.bytes / sizeof(float)};
    binding::check(source.copy_into(out, tensorspan::cast::saturate));
  });
}
