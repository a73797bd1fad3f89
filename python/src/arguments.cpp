#include "arguments.hpp"

#include <cmath>
#include <complex>
#include <new>

namespace native {
namespace {

ts::status make_pending_error() {
  return ts::status::failure(ts::errc::python_error, "see Python");
}

ts::status parse_cast(PyObject* name, ts::cast& policy) {
  const std::string_view text = get_text(name);
  if (text == "saturate") return policy = ts::cast::saturate, ts::status();
  if (text == "round") return policy = ts::cast::round, ts::status();
  if (text == "checked") return {};
  call_guarded(PyErr_Format, PyUnicode_Check(name) ? PyExc_ValueError : PyExc_TypeError,
               "cast must be 'checked', 'saturate' or 'round', not %R", name);
  return make_pending_error();
}

template <class Flag>
ts::status parse_flag(PyObject* value, Flag& out) {
  const int is_true = call_guarded(PyObject_IsTrue, value);
  return is_true < 0 ? make_pending_error() : (out = is_true != 0, ts::status());
}

/// Reads one number, or an array that has one.
template <class T>
ts::status read_number(PyObject* value, T& number) {
  const reference items(call_guarded(PyTuple_Pack, 1, value));
  return items ? ts::py::copy_into(items.get(), std::span{&number, 1}) : make_pending_error();
}

/// Reads the usual arguments directly: a float, or an int that a double holds.
bool try_read_double(PyObject* value, double& number) {
  if (PyFloat_CheckExact(value)) return number = call_guarded(PyFloat_AsDouble, value), true;
  int overflow = 1;
  if (PyLong_CheckExact(value))
    number = static_cast<double>(PyLong_AsLongLongAndOverflow(value, &overflow));
  return overflow == 0 && std::abs(number) < 0x1p53;
}

/// An integer is kept exact if 64 bits hold it.
ts::status parse_fill(PyObject* value, ts::fill_value& out) {
  if (value == Py_None) return {};
  if (double real = 0; try_read_double(value, real))
    return out = PyLong_Check(value) ? ts::fill_value(static_cast<std::int64_t>(real)) : real,
           ts::status();
  std::complex<double> number;
  TENSORSPAN_TRY(read_number(value, number));
  out = number.imag() == 0 ? ts::fill_value(number.real()) : ts::fill_value(number);
  if (PyIndex_Check(value) == 0 || number.imag() != 0) return {};
  if (std::int64_t integer = 0; read_number(value, integer)) return out = integer, ts::status();
  if (std::uint64_t integer = 0; read_number(value, integer)) out = integer;
  return {};
}

}  // namespace

std::string_view get_text(PyObject* object) {
  Py_ssize_t size = 0;
  const char* const text = call_guarded(PyUnicode_AsUTF8AndSize, object, &size);
  if (text != nullptr) return {text, static_cast<std::size_t>(size)};
  return call_guarded(PyErr_Clear), std::string_view();
}

ts::status parsed_options::parse_operand(PyObject* value, operand_storage& storage,
                                         ts::operand& out) {
  if (value == Py_None) return {};
  double number = 0;
  if (try_read_double(value, number)) return out = number, ts::status();
  const bool is_scalar = PyNumber_Check(value) != 0 && PySequence_Check(value) == 0;
  if (is_scalar) {
    TENSORSPAN_TRY(read_number(value, number));
    return out = number, ts::status();
  }
  const auto array = ts::py::acquire(value);
  if (!array) return array.error();
  const ts::dims shape = array->shape();
  int axis = 0;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) continue;
    if (axis != 0)
      return ts::status::failure(ts::errc::shape_mismatch, "it varies along more than one axis");
    axis = static_cast<int>(i) - static_cast<int>(shape.size());
  }
  const auto copy_values = [&](auto& values) {
    values.resize(array->size());
    out = {values, axis};
    return array->copy_into(values, {.preserve_on_error = false});
  };
  return array->type() == ts::dtype::float32 ? copy_values(storage.singles)
                                             : copy_values(storage.doubles);
}

ts::status parsed_options::parse_indices(PyObject* value) {
  if (value == Py_None) return {};
  const auto array = ts::py::acquire(value);
  if (!array) return array.error();
  if (array->rank() != 1) return array->expect_shape({ts::any_extent});
  const ts::result<ts::dtype> type = array->find_common_type();
  if (!type) return type.error();
  const bool is_integer =
      ts::dtype_from('i', size_of(*type)) == *type || ts::dtype_from('u', size_of(*type)) == *type;
  if (!is_integer && array->size() != 0)
    return ts::status::failure(ts::errc::unsupported_type, "expected integers, got %s",
                               name_of(*type));
  indices_.resize(array->size());
  options.indices = indices_;
  return array->copy_into(indices_, {.preserve_on_error = false});
}

bool parsed_options::parse(const char* function, PyObject* const* arguments, Py_ssize_t count,
                           PyObject* keywords, std::span<parameter> parameters,
                           bool accepts_preserve_on_error) try {
  if (count > 2) {
    call_guarded(PyErr_Format, PyExc_TypeError, "%s() takes %s and %s, and options as keywords",
                 function, parameters[0].name, parameters[1].name);
    return false;
  }
  for (Py_ssize_t i = 0; i < count; ++i)
    parameters[static_cast<std::size_t>(i)].value = arguments[i];
  for (Py_ssize_t i = 0; keywords != nullptr && i < Py_SIZE(keywords); ++i) {
    PyObject* const key = PyTuple_GetItem(keywords, i);
    PyObject* const value = arguments[count + i];
    const char* name = nullptr;
    const std::string_view key_text = get_text(key);
    const auto is_key = [&](const char* candidate) { return key_text == (name = candidate); };
    const auto assign_parameter = [&] {
      for (parameter& candidate : parameters) {
        if (candidate.value == nullptr && is_key(candidate.name))
          return candidate.value = value, ts::status();
      }
      call_guarded(PyErr_Format, PyExc_TypeError, "%s() got an unexpected or repeated argument %R",
                   function, key);
      return make_pending_error();
    };
    const ts::status parsed = is_key("cast")      ? parse_cast(value, options.policy)
                              : is_key("scale")   ? parse_operand(value, scale_, options.scale)
                              : is_key("offset")  ? parse_operand(value, offset_, options.offset)
                              : is_key("indices") ? parse_indices(value)
                              : is_key("pad")     ? parse_fill(value, options.pad)
                              : is_key("missing") ? parse_fill(value, options.missing)
                              : is_key("require_finite") ? parse_flag(value, options.require_finite)
                              : accepts_preserve_on_error && is_key("preserve_on_error")
                                  ? parse_flag(value, options.preserve_on_error)
                                  : assign_parameter();
    if (!parsed)
      return ts::py::raise(ts::status::failure(parsed.code(), "%s: %s", name, parsed.message())),
             false;
  }
  return true;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory(), false;
}

}  // namespace native
