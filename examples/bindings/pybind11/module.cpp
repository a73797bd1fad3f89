// pybind11, with tensorspan as a build requirement.
#include <tensorspan/pybind11.hpp>
//
#include <vector>

#include "../index.hpp"

namespace ts = tensorspan;

namespace {

// Each argument is one vector or a batch of them. It is copied only if it is not contiguous
// float32.
pybind11::object search(const ts::py::batch<float>& points, const ts::py::batch<float>& queries) {
  ts::pb::check(queries.expect_width(points.width()));

  std::vector<std::int64_t> nearest;
  {
    const pybind11::gil_scoped_release released;
    nearest = find_nearest(points.values(), queries.values(), queries.rows(), points.width());
  }
  return ts::pb::to_python(std::move(nearest), {queries.rows()});
}

}  // namespace

PYBIND11_MODULE(nearest, m) {
  m.def("search", &search, pybind11::arg("points"), pybind11::arg("queries"));
}
