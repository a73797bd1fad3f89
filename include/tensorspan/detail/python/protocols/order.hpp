// Tries an object's protocols in order, and checks each export against the object's own shape.
#pragma once

#include <cstddef>

#include "../deferred.hpp"
#include "../imported_tensor.hpp"
#include "array_interface.hpp"
#include "arrow.hpp"
#include "buffer.hpp"
#include "dlpack.hpp"
#include "sequence.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Whether the export in `out` has the object's `shape`. An Arrow column or table may leave out
/// the axes of its lists.
TENSORSPAN_NOINLINE inline bool has_shape(const imported_tensor& out, index_span shape) noexcept {
  if (out.form != tensor_form::arrow) return matches_shape(out.extents(), shape);
  arrow::detail::tensor_reader reader(out.chunks);
  if (!reader.open()) return true;  // describe_arrow_chunks reports it
  return matches_shape(reader.shape().extents(), shape) ||
         (arrow::detail::is_table(out.chunks.type())
              ? matches_shape(shape, {reader.row_count(), reader.column_count()})
              : matches_shape(shape, {reader.row_count()}));
}

TENSORSPAN_COLD inline status make_export_shape_error(index_span shape) noexcept {
  return status::failure(errc::shape_mismatch,
                         "the object has shape %s but exports another shape, so the export is not "
                         "its values; convert it to a NumPy array first",
                         tuple_text(shape).c_str());
}

/// Tries each bulk protocol that the type offers, cheapest first. If all fail, it reports the first
/// error: such an object is never read item by item. With `shape`, it skips an export of any other.
TENSORSPAN_NOINLINE inline status open_by_protocol(PyObject* object, const type_info& info,
                                                   imported_tensor& out,
                                                   const shape_buffer* shape = nullptr) noexcept {
  using opener = status (*)(PyObject*, const type_info&, imported_tensor&) noexcept;
  const opener openers[] = {
      info.buffer ? &open_buffer : nullptr,
      info.exchange != nullptr ? &open_exchange : nullptr,
      info.dlpack ? &open_dlpack : nullptr,
      info.array_interface ? &open_array_interface : nullptr,
      info.has_arrow() || info.arrow_device_array || info.arrow_device_stream ? &import_arrow_chunks
                                                                              : nullptr,
      info.array_method ? &open_array_method : nullptr,
  };
  saved_failure first_failure;
  for (const opener open : openers) {
    if (open == nullptr) continue;
    const status outcome = open(object, info, out);
    if (!outcome && !is_recoverable(outcome)) return outcome;
    if (outcome &&
        (shape == nullptr || open == &open_array_method || has_shape(out, shape->extents())))
      // Arrow data that cannot be read is final: __array__ would turn its nulls into NaN.
      return out.form == tensor_form::arrow ? describe_arrow_chunks(out) : status();
    first_failure.save(outcome ? make_export_shape_error(shape->extents()) : outcome);
    out.chunks = {};
    out.handle.release();
    out.device = {dlpack::cpu_device, 0};
  }
  return first_failure.restore();
}

/// Returns the object whose methods `proxy` forwards, as weakref.proxy does, or null. Its mask,
/// units or lazy negation would not show in the forwarded exports.
TENSORSPAN_COLD inline ref find_referent(PyObject* proxy) noexcept {
  for (interned_name* const method : {&interned<"__array__">, &interned<"__arrow_c_stream__">,
                                      &interned<"tocoo">, &interned<"tobytes">}) {
    ref referent = find_attribute<"__self__">(find_attribute_by_name(proxy, *method));
    if (referent && referent.get() != proxy) return referent;
  }
  return {};
}

/// Whether `wrapper` has items of its own rather than those of `referent`. As in NumPy, an array
/// interface of the same length takes precedence over __getitem__. A DataFrame's items are not its
/// rows.
TENSORSPAN_COLD inline bool defines_items(PyObject* wrapper, const ref& referent) noexcept {
  type_info info;
  const Py_ssize_t length = get_length(wrapper);
  if (length < 0 || !get_type_info(referent.get(), info)) return false;
  if (length != get_length(referent)) return !has_error();
  return info.origin != producer::pandas_frame && PyMapping_Check(wrapper) != 0 &&
         get_attribute<"__class__">(wrapper).get() == get_type(wrapper) &&
         !find_attribute<"__array_interface__">(wrapper);
}

TENSORSPAN_COLD inline status open_proxy(PyObject* proxy, ref referent,
                                         imported_tensor& out) noexcept {
  const bool is_sequence = defines_items(proxy, referent);
  TENSORSPAN_TRY(clear_recoverable_error());
  if (is_sequence) return open_unknown_sequence(proxy, out);
  out.form = tensor_form::forwarded;  // not through forward(): the referent is no temporary
  out.owner = std::move(referent);
  return {};
}

/// Opens an object whose type matches no known producer.
TENSORSPAN_NOINLINE inline status open_unknown(PyObject* object, const type_info& info,
                                               imported_tensor& out) noexcept {
  type_info protocols = info;
  if (!info.has_bulk_protocol()) {
    if (!out.options.expects_strings && inherits_items(object))
      return out.origin = producer::list, open_sequence(object, out);
    if (ref referent = find_referent(object)) return open_proxy(object, std::move(referent), out);
    TENSORSPAN_TRY(clear_recoverable_error());
    protocols.array_interface = static_cast<bool>(find_attribute<"__array_interface__">(object));
    if (!protocols.array_interface) return open_unknown_sequence(object, out);
  }
  shape_buffer shape;
  const bool is_shape_known = parse_shape(find_attribute<"shape">(object), shape);
  const ref mask = is_shape_known ? find_attribute<"mask">(object) : ref();
  TENSORSPAN_TRY(clear_recoverable_error());
  const auto open_values = [&](bool /*has_missing*/) {
    return open_by_protocol(object, protocols, out, is_shape_known ? &shape : nullptr);
  };
  return numpy::is_mask_of_shape(mask.get(), shape.extents())
             ? numpy::open_masked(mask, shape.extents(), "masked", out, open_values)
             : open_values(false);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
