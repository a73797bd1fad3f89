// Parses the arguments of copy_into and asarray.
#pragma once

#include "native.hpp"
// Python.h comes first.
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace native {

/// A parameter that is not a copy option. `value` is borrowed, and null if the argument is absent.
struct parameter {
  const char* name;
  PyObject* value = nullptr;
};

/// Returns the UTF-8 of a str, or nothing for any other object.
std::string_view get_text(PyObject* object);

/// The copy options of one call, and the arrays that they borrow.
class parsed_options {
 public:
  parsed_options() = default;
  parsed_options(const parsed_options&) = delete;
  parsed_options& operator=(const parsed_options&) = delete;

  /// Assigns the arguments of a METH_FASTCALL function, for which CPython has no public parser. The
  /// first two parameters may be positional. Returns false with the exception set.
  bool parse(const char* function, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords,
             std::span<parameter> parameters, bool accepts_preserve_on_error);

  ts::copy_options options;

 private:
  struct operand_storage {
    std::vector<float> singles;
    std::vector<double> doubles;
  };

  static ts::status parse_operand(PyObject* value, operand_storage& storage, ts::operand& out);
  ts::status parse_indices(PyObject* value);

  operand_storage scale_, offset_;
  std::vector<std::int64_t> indices_;  // a copy, so that no other thread can change a checked one
};

}  // namespace native
