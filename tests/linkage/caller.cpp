// Calls callee.cpp, which is built with another -march. Prints each check that fails.
#include <cstdio>
#include <utility>

#include "interface.hpp"

#define CHECK(...) static_cast<void>((__VA_ARGS__) || std::puts(#__VA_ARGS__))

int main() {
  const double values[] = {1, 2, 3, 4, 5, 1e300};
  const ts::dims shape{2, 3};
  const auto matrix = make_matrix(values, shape);
  CHECK(matrix && sum_row(*matrix, 0) == 6 && matrix.value()(1, 1) == 5);
  CHECK(make_matrix(values, {6}).error().code() == ts::errc::shape_mismatch);

  const ts::any_view view =
      make_any_view({.data = values, .type = ts::dtype::float64, .shape = shape}).value();
  float out[6] = {};
  CHECK(get_code(copy_view(view, out, ts::cast::checked)) == ts::errc::out_of_range);
  CHECK(run_request({view, out, {.policy = ts::cast::saturate}, {0, 2}}) && out[2] == 3);
  CHECK(copy_view(view, out, ts::cast::saturate) && out[4] == 5);

  ts::result<aligned_vector> row = copy_to_vector((*view.as<const double, 2>())[0]);
  ts::result<aligned_vector> copy = copy_to_vector(*matrix);
  CHECK(copy.value_or(aligned_vector(1)).size() == 1);
  copy = row;
  row = std::move(copy);
  CHECK(row && row->back() == 3);
  CHECK(has_equal_bits(ts::dtype::float16, {7}, {7}));

  // Taking its address emits a function even though it is always inlined.
  const volatile auto get_size = &ts::any_view::size;
  CHECK((view.*get_size)() == 6);

  // Default initialisation calls the implicit constructors.
  ts::copy_options options;
  ts::part whole;
  CHECK(get_code(run_request({view, out, options, whole})) == ts::errc::out_of_range);
  std::puts("done");
}
