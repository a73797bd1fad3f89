// nanobind, with tensorspan as a build requirement.
#include <tensorspan/nanobind.hpp>
//
#include <vector>

#include "../index.hpp"

namespace ts = tensorspan;

namespace {

// Each argument is one vector or a batch of them. It is copied only if it is not contiguous
// float32.
nanobind::object search(const ts::py::batch<float>& points, const ts::py::batch<float>& queries) {
  ts::nb::check(queries.expect_width(points.width()));

  std::vector<std::int64_t> nearest;
  {
    const nanobind::gil_scoped_release released;
    nearest = find_nearest(points.values(), queries.values(), queries.rows(), points.width());
  }
  return ts::nb::to_python(std::move(nearest), {queries.rows()});
}

}  // namespace

NB_MODULE(nearest, m) {
  m.def("search", &search, nanobind::arg("points"), nanobind::arg("queries"));
}
