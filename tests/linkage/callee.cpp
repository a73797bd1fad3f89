#include "interface.hpp"

ts::status run_request(const request& arguments) {
  return arguments.source.copy_into(arguments.out, arguments.options, arguments.selected_part);
}

ts::status copy_view(const ts::any_view& source, const ts::destination& out, ts::cast policy) {
  TENSORSPAN_TRY(source.expect_shape({ts::any_extent, 3}));
  return source.copy_into(out, policy);
}

ts::result<ts::any_view> make_any_view(const ts::memory_layout<>& layout) {
  return ts::any_view::make(layout);
}

ts::result<ts::tensor_view<const double, 2>> make_matrix(const double* data, ts::dims shape) {
  return ts::make_view<2>(data, shape);
}

double sum_row(ts::tensor_view<const double, 2> matrix, ts::index_type row) {
  double sum = 0;
  for (ts::index_type column = 0; column < matrix.extent(1); ++column) sum += matrix[row][column];
  return sum;
}

ts::result<aligned_vector> copy_to_vector(ts::tensor_view<const double> values) {
  aligned_vector out(values.size());
  TENSORSPAN_TRY(values.copy_into(out));
  return out;
}

ts::errc get_code(ts::status outcome) { return outcome.error().code(); }

bool has_equal_bits(ts::dtype type, ts::float16 half, ts::bfloat16 brain) {
  return size_of(type) == 2 && half == ts::float16{brain.bits} && brain == ts::bfloat16{half.bits};
}
