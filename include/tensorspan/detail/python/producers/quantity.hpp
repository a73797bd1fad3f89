// Numbers with units: pint, astropy and unyt.
#pragma once

#include "../deferred.hpp"
#include "numpy.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail::quantity {

/// The library raises if the unit is not a pure number.
TENSORSPAN_COLD inline ref convert_to_pure_number(handle quantity, producer origin) noexcept {
  PyObject* const no_unit = interned<"">.get();
  return origin == producer::pint_quantity ? call_method<"m_as">(quantity, no_unit)
                                           : call_method<"to_value">(quantity, no_unit);
}

/// Whether `value` times `unit` is the pure number `value`. An exception may be left pending.
TENSORSPAN_COLD inline bool is_fixed_point(long value, const ref& unit, producer origin) noexcept {
  const ref number = call_api(PyLong_FromLong, value);
  const ref converted = convert_to_pure_number(call_api(PyNumber_Multiply, number, unit), origin);
  return is_true(call_api(PyObject_RichCompare, converted, number, Py_EQ));
}

/// A unit that only scales a pure number, such as percent, is applied. An array with any other
/// unit, such as metres or decibels, gives its magnitudes, as it does in np.asarray. A scalar in a
/// sequence must convert to a pure number, as it must in float().
TENSORSPAN_COLD inline status open(PyObject* object, const type_info& info,
                                   imported_tensor& out) noexcept {
  const producer origin = info.origin;
  ref unit = origin == producer::astropy_quantity ? get_attribute<"unit">(object)
                                                  : get_attribute<"units">(object);
  const bool is_pure = is_true(
      origin == producer::astropy_quantity ? call_method<"is_equivalent">(unit, interned<"">.get())
      : origin == producer::pint_quantity  ? get_attribute<"unitless">(object)
                                           : get_attribute<"is_dimensionless">(unit));
  const bool is_scalar_item = out.options.is_item && to_count(get_attribute<"ndim">(object)) == 0;
  TENSORSPAN_TRY(check_python_error());
  // A conversion would make floats of integers, and a temporary of a destination.
  const bool is_unscaled = is_pure && is_fixed_point(1, unit, origin);
  const bool is_converted =
      !is_unscaled && (is_scalar_item || (is_pure && is_fixed_point(0, unit, origin)));
  TENSORSPAN_TRY(clear_recoverable_error());  // pint cannot multiply a logarithmic unit
  if (is_converted) return out.forward(convert_to_pure_number(object, origin));
  if (!is_unscaled) out.unit = std::move(unit);
  return origin == producer::pint_quantity ? forward_to_attribute<"magnitude">(object, out)
                                           : numpy::open_array(object, info, out);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail::quantity
