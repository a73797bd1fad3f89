// One set of functions, bound with pybind11 or, given -DWITH_NANOBIND, with nanobind.
#ifdef WITH_NANOBIND
#include <nanobind/stl/vector.h>

#include <tensorspan/nanobind.hpp>
namespace lib = nanobind;
namespace binding = tensorspan::nb;
#define MODULE(m) NB_MODULE(casters_nanobind, m)
#else
#include <pybind11/stl.h>

#include <tensorspan/pybind11.hpp>
namespace lib = pybind11;
namespace binding = tensorspan::pb;
#define MODULE(m) PYBIND11_MODULE(casters_pybind11, m)
#endif

#include <cstdint>
#include <optional>
#include <vector>

namespace ts = tensorspan;

namespace {

using vector_view = ts::tensor_view<const float, 1>;

template <class Tensor>
std::vector<float> flatten(const Tensor& tensor) {
  std::vector<float> values(tensor.size());
  binding::check(tensor.copy_into(values));
  return values;
}

/// Returns the width, the address, and the values as read by operator[], values() and view().
lib::tuple describe_batch(const ts::py::batch<float>& rows) {
  std::vector<std::vector<float>> row_values(rows.rows());
  for (std::size_t i = 0; i < rows.rows(); ++i)
    row_values[i].assign(rows[i].begin(), rows[i].end());
  const std::vector<float> flat_values(rows.values().begin(), rows.values().end());
  return lib::make_tuple(rows.width(), reinterpret_cast<std::uintptr_t>(rows.values().data()),
                         row_values, flat_values, flatten(rows.view()));
}

}  // namespace

MODULE(m) {
  m.def("source", [](const ts::py::source& source) { return flatten(source); });
  m.def("matrix", [](ts::tensor_view<const float, 2> view) { return flatten(view); });
  m.def("address", [](const ts::tensor_view<const float>& view) {
    return reinterpret_cast<std::uintptr_t>(view.data_handle());
  });
  m.def("strict", &flatten<vector_view>, lib::arg("view").noconvert());
  m.def("fill", [](ts::tensor_view<float, 1> out) {
    for (ts::index_type i = 0; i < out.extent(0); ++i) out[i] = 7;
  });
  m.def("high_rank", [](const ts::tensor_view<std::int8_t, 12>& view) { return view.size(); });

  using batch = ts::py::batch<float>;
  m.def("batch", [](const batch& rows) { return describe_batch(rows); });
  m.def("strict_batch", &describe_batch, lib::arg("rows").noconvert());
  m.def("batch_of_width", [](lib::handle object, std::size_t width) {
    return describe_batch(
        binding::check(ts::py::acquire_batch<float>(object.ptr(), width, ts::cast::saturate)));
  });

  m.def("rows", [](const batch& rows) { return rows.rows(); });
  m.def("rows", [](const lib::str&) { return -1; });

  m.def("overloaded", [](vector_view) { return "float32"; });
  m.def("overloaded", [](ts::tensor_view<const double, 1>) { return "float64"; });
  m.def("overloaded", [](const lib::str&) { return "text"; });

  m.def(
      "optional",
      [](std::optional<vector_view> view) { return view ? flatten(*view) : std::vector<float>(); },
      lib::arg("view") = lib::none());
  m.def("get_first_values", [](const std::vector<std::optional<vector_view>>& views) {
    std::vector<float> first_values;
    first_values.reserve(views.size());
    for (const auto& view : views) first_values.push_back(view ? (*view)[0] : -1);
    return first_values;
  });
  m.def("cast", [](lib::handle object) { return flatten(lib::cast<vector_view>(object)); });

  m.def(
      "without_gil",
      [](vector_view view, std::size_t size) {
        std::vector<float> values(size);
        binding::check(view.copy_into(values));
        return PyGILState_Check() == 0;
      },
      lib::call_guard<lib::gil_scoped_release>());
  m.def("reshape", [](const ts::py::source& source, std::size_t rows, int columns) {
    return binding::to_python(flatten(source), {rows, columns});
  });
}
