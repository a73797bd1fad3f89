// Checks the instructions per element of each hot loop against its budget for each target. Each
// count is also printed, as input for update_budgets.py.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cstdio>
#include <functional>
#include <string>
#include <string_view>
#include <tensorspan/strings.hpp>
#include <vector>

#include "instruction_counter.hpp"
#include "kernels/library.hpp"
#include "support/cpu_levels.hpp"
#include "support/guarded_memory.hpp"

namespace ts = tensorspan;
using ts::dtype;

namespace {

/// The marginal cost of an element, which excludes the setup. `run(n)` processes n elements, where
/// n is `base_count` or twice that, and returns whether it succeeded.
double measure_per_element(std::int64_t base_count, const std::function<bool(std::int64_t)>& run) {
  REQUIRE(run(base_count));  // resolves lazy symbols
  REQUIRE(run(2 * base_count));
  const auto count_for_size = [&](std::int64_t size) {
    return count_instructions([&] { run(size); });
  };
  const long difference = count_for_size(2 * base_count) - count_for_size(base_count);
  REQUIRE(difference > 0);
  return static_cast<double>(difference) / static_cast<double>(base_count);
}

/// A matrix. Strides are in elements, and a `column_stride` of 0 means the row count.
struct copy_layout {
  std::int64_t column_count = 1;
  std::int64_t row_stride = 1;
  std::int64_t column_stride = 1;
  bool is_byte_swapped = false;
  bool is_nontemporal = false;
};

constexpr copy_layout make_transposed(std::int64_t column_count) { return {column_count, 1, 0}; }

/// Copies zeros in a single pass, between page-aligned buffers.
struct copy_loop {
  double operator()() const {
    constexpr std::int64_t base_count = 1024;
    constexpr std::size_t max_bytes = 4 * base_count * sizeof(double);
    const guarded_memory source(2 * max_bytes);  // strides may be negative
    const guarded_memory destination(max_bytes);
    const auto element_size = static_cast<std::int64_t>(size_of(source_type));
    return measure_per_element(base_count, [&](std::int64_t size) {
      const std::int64_t shape[] = {size / layout.column_count, layout.column_count};
      const std::int64_t strides[] = {
          layout.row_stride * element_size,
          (layout.column_stride != 0 ? layout.column_stride : shape[0]) * element_size};
      const library::operand operand{
          std::span{operands}.first(static_cast<std::size_t>(operand_count))};
      return library::copy_tensor({.source = source.front() + max_bytes,
                                   .source_type = static_cast<int>(source_type),
                                   .shape = shape,
                                   .byte_strides = strides,
                                   .is_byte_swapped = layout.is_byte_swapped,
                                   .destination = destination.front(),
                                   .destination_type = static_cast<int>(destination_type),
                                   .preserve_on_error = false,
                                   .is_nontemporal = layout.is_nontemporal,
                                   .rounds = operand_count != 0,
                                   .scale = operand,
                                   .offset = operand})
                 .error_code == 0;
    });
  }

  dtype source_type;
  dtype destination_type;
  copy_layout layout = {};
  int operand_count = 0;  ///< Of the scale and the offset, under cast::round.

  static constexpr float operands[] = {1, 2, 3, 4};
};

constexpr std::size_t max_string_count = 64;

/// Lengths from 1 to `max_length`. Both halves of the strings have the same lengths.
std::size_t get_string_length(std::size_t index, std::size_t max_length) {
  return 1 + index % (max_string_count / 2) * 37 % max_length;
}

/// Packs the view that `make_view(string_count)` returns, in a single pass.
double measure_per_string(const std::function<ts::strings_view(std::int64_t)>& make_view) {
  constexpr std::size_t capacity = max_string_count * 1024;
  const guarded_memory destination(capacity);
  return measure_per_element(max_string_count / 2, [&](std::int64_t string_count) {
    return make_view(string_count)
        .pack_into({destination.front(), capacity}, {.preserve_on_error = false})
        .has_value();
  });
}

/// Packs NumPy's S (char) or U (char32_t).
template <class Unit>
struct padded_string_loop {
  double operator()() const {
    const guarded_memory source(max_string_count * max_length * sizeof(Unit));
    auto* const units = reinterpret_cast<Unit*>(source.front());
    for (std::size_t i = 0; i < max_string_count; ++i)
      std::fill_n(units + i * max_length, get_string_length(i, max_length), character);
    return measure_per_string([&](std::int64_t string_count) {
      const ts::string_layout layout{units, max_length * sizeof(Unit), {string_count}};
      return sizeof(Unit) == 1 ? ts::strings_view::of_padded_bytes(layout).value()
                               : ts::strings_view::of_padded_utf32(layout).value();
    });
  }

  std::size_t max_length;
  Unit character = 'a';
};

struct string_view_loop {
  double operator()() const {
    const guarded_memory source(max_length);
    std::vector<std::string_view> strings(max_string_count);
    for (std::size_t i = 0; i < max_string_count; ++i)
      strings[i] = {reinterpret_cast<char*>(source.front()), get_string_length(i, max_length)};
    return measure_per_string([&](std::int64_t string_count) {
      return ts::strings_view(std::span{strings}.first(static_cast<std::size_t>(string_count)));
    });
  }

  std::size_t max_length;
};

constexpr std::string_view target_names[] = {"sse2", "avx2", "avx512", "neon"};

#if defined(__x86_64__)
constexpr std::string_view baseline_target = "sse2";
#else
constexpr std::string_view baseline_target = "neon";
#endif

struct hot_loop {
  double get_budget(std::string_view target) const {
    return budgets[std::ranges::find(target_names, target) - target_names];
  }

  std::string_view name;
  double budgets[std::size(target_names)];
  std::function<double()> measure_instructions;
};

constexpr dtype f16 = dtype::float16;
constexpr dtype f32 = dtype::float32;
constexpr dtype f64 = dtype::float64;
constexpr dtype i32 = dtype::int32;
constexpr dtype i64 = dtype::int64;
constexpr dtype u8 = dtype::uint8;

// Instructions per element or per string, 25% above the count with GCC at -O2.
// clang-format off
const hot_loop hot_loops[] = {
    //                          sse2    avx2  avx512    neon
    {"float64",              {  5.63,   1.33,   0.65,   2.89}, copy_loop{f64, f32}},
    {"float16",              { 10.32,   0.55,   0.28,   1.80}, copy_loop{f16, f32}},
    {"bfloat16",             {  2.82,   0.71,   0.36,   2.11}, copy_loop{dtype::bfloat16, f32}},
    {"float8_e4m3fn",        { 27.50,   1.57,   0.77,   3.44}, copy_loop{dtype::float8_e4m3fn, f32}},
    {"float8_e4m3fnuz",      { 27.50,   4.07,   4.07,   8.75}, copy_loop{dtype::float8_e4m3fnuz, f32}},
    {"int4",                 { 19.07,   1.40,   1.40,   3.43}, copy_loop{dtype::int4, f32}},
    {"uint8",                {  3.13,   0.67,   0.36,   2.35}, copy_loop{u8, f32}},
    {"int16",                {  3.44,   0.71,   0.36,   2.11}, copy_loop{dtype::int16, f32}},
    {"int32",                {  2.50,   0.55,   0.28,   1.41}, copy_loop{i32, f32}},
    {"int64",                {  6.57,   1.88,   0.90,   3.44}, copy_loop{i64, f32}},
    {"bool",                 { 11.25,   0.82,   0.82,   2.66}, copy_loop{dtype::boolean, f32}},
    {"byte-swapped",         {  7.50,   0.94,   0.94,   2.19}, copy_loop{f32, f32, {.is_byte_swapped = true}}},
    {"non-temporal",         {  5.27,   3.09,   2.78,   1.41}, copy_loop{i32, f32, {.is_nontemporal = true}}},
    {"to float64",           {  5.00,   1.10,   0.55,   3.60}, copy_loop{f32, f64}},
    {"to float16",           { 14.54,   1.02,   0.49,   2.11}, copy_loop{f32, f16}},
    {"to bfloat16",          {  9.38,   1.88,   0.92,   3.83}, copy_loop{f32, dtype::bfloat16}},
    {"to int32",             {  5.63,   1.57,   0.71,   4.14}, copy_loop{f32, i32}},
    {"to uint8",             {  4.72,   1.79,   0.83,   4.94}, copy_loop{f32, u8}},
    {"int32 to int64",       {  6.25,   1.10,   0.55,   3.60}, copy_loop{i32, i64}},
    {"int64 to int32",       {  6.57,   1.72,   0.82,   3.13}, copy_loop{i64, i32}},
    {"float64 to int64",     { 21.25,   3.75,   1.76,   7.03}, copy_loop{f64, i64}},
    {"stride 2",             {  6.25,   2.04,   0.63,   3.13}, copy_loop{f32, f32, {.row_stride = 2}}},
    {"reversed",             {  6.25,   1.25,   0.47,   2.19}, copy_loop{f32, f32, {.row_stride = -1}}},
    {"cropped rows",         {  0.85,   0.69,   0.39,   1.02}, copy_loop{f32, f32, {64, 80}}},
    {"BGR to RGB",           {  9.36,   1.05,   0.47,   2.94}, copy_loop{u8, f32, {3, 3, -1}}},
    {"interleave 2 planes",  {  9.69,   1.45,   0.67,   2.89}, copy_loop{dtype::int16, f32, make_transposed(2)}},
    {"interleave 3 planes",  {  6.23,   1.74,   0.76,   1.35}, copy_loop{f32, f32, make_transposed(3)}},
    {"transpose and narrow", {  8.66,   2.77,   1.38,   5.37}, copy_loop{f64, f32, make_transposed(16)}},
    {"transpose uint8",      {  0.86,   0.43,   0.43,   0.65}, copy_loop{u8, u8, make_transposed(32)}},
    {"transpose float16",    { 11.85,   1.39,   1.12,   3.04}, copy_loop{f16, f32, make_transposed(32)}},
    {"transpose float32",    {  3.00,   1.41,   0.70,   2.46}, copy_loop{f32, f32, make_transposed(32)}},
    {"transpose float64",    {  6.54,   3.08,   1.29,   5.43}, copy_loop{f64, f64, make_transposed(32)}},
    {"scale uint8",          {  9.18,   0.98,   0.59,   3.28}, copy_loop{u8, f32, {}, 1}},
    {"scale each channel",   {  9.82,   1.05,   0.80,   4.59}, copy_loop{u8, f32, {4, 4}, 4}},
    {"scale and round",      { 17.66,   1.22,   0.67,   4.77}, copy_loop{f32, u8, {}, 1}},
    {"pack S8",              { 25.00,  24.07,  19.38,  18.05}, padded_string_loop<char>{8}},
    {"pack S32",             {   129,  81.25,  38.83,    114}, padded_string_loop<char>{32}},
    {"pack S200",            {   469,    338,    202,    516}, padded_string_loop<char>{200}},
    {"pack U8",              { 42.50,  32.50,  23.75,  34.93}, padded_string_loop<char32_t>{8}},
    {"pack U32",             {   199,    115,  56.33,    181}, padded_string_loop<char32_t>{32}},
    {"pack U32 non-ASCII",   {  1085,    740,    381,   1182}, padded_string_loop<char32_t>{32, 0x6771}},
    {"pack string_view 16",  {   114,    112,  66.25,    110}, string_view_loop{16}},
    {"pack string_view 200", { 89.69,  89.69,  95.20,  79.03}, string_view_loop{200}},
};
// clang-format on

}  // namespace

TEST_CASE("each hot loop stays within its instruction budget", "[instructions]") {
  cpu_levels::for_each_level(library::limit_cpu_level, [](std::string_view level) {
    const std::string_view target = level == "baseline" ? baseline_target : level;
    for (const hot_loop& loop : hot_loops) {
      CAPTURE(target, loop.name);
      const double instruction_count = loop.measure_instructions();
      std::printf("instructions: %-6s %8.3f %s\n", std::string(target).c_str(), instruction_count,
                  std::string(loop.name).c_str());
      CHECK(instruction_count <= loop.get_budget(target));
    }
  });
}

TEST_CASE("a scalar loop exceeds the budget of the vectorised loop", "[instructions]") {
  static volatile std::int32_t source[512];
  [[maybe_unused]] static volatile float destination[512];
  const double instruction_count = measure_per_element(256, [](std::int64_t size) {
    for (std::int64_t i = 0; i < size; ++i) destination[i] = static_cast<float>(source[i]);
    return true;
  });
  CHECK(instruction_count >= 4);  // a load, a conversion, a store and a branch
  const hot_loop& loop = *std::ranges::find(hot_loops, "int32", &hot_loop::name);
  for (const double budget : loop.budgets) CHECK(instruction_count > budget);
}
