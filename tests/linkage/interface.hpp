// Functions that take and return each data type, defined in callee.cpp.
#pragma once

#include <tensorspan/aligned_allocator.hpp>
#include <tensorspan/tensorspan.hpp>
#include <vector>

namespace ts = tensorspan;

using aligned_vector = std::vector<float, ts::aligned_allocator<float>>;

/// With LTO, -Wodr compares the types of its members between the translation units.
struct request {
  ts::any_view source;
  ts::destination out;
  ts::copy_options options;
  ts::part selected_part;
};

ts::status run_request(const request& arguments);
ts::status copy_view(const ts::any_view& source, const ts::destination& out, ts::cast policy);
ts::result<ts::any_view> make_any_view(const ts::memory_layout<>& layout);
ts::result<ts::tensor_view<const double, 2>> make_matrix(const double* data, ts::dims shape);
double sum_row(ts::tensor_view<const double, 2> matrix, ts::index_type row);
ts::result<aligned_vector> copy_to_vector(ts::tensor_view<const double> values);
ts::errc get_code(ts::status outcome);
bool has_equal_bits(ts::dtype type, ts::float16 half, ts::bfloat16 brain);
