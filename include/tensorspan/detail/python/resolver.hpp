// Resolves a Python object to an imported_tensor, for both numbers and strings. It unwraps
// the object, checks its mask, finds its shape, and tags it with its producer.
#pragma once

#include <cstddef>

#include "classify.hpp"
#include "deferred.hpp"
#include "imported_tensor.hpp"
#include "producers/duckdb.hpp"
#include "producers/numpy.hpp"
#include "producers/pandas.hpp"
#include "producers/polars.hpp"
#include "producers/pyarrow.hpp"
#include "producers/pyarrow_table.hpp"
#include "producers/quantity.hpp"
#include "producers/scipy.hpp"
#include "producers/tensorflow_ragged.hpp"
#include "producers/torch.hpp"
#include "protocols/order.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

TENSORSPAN_COLD inline status make_rejection_error(PyObject* object, const char* reason) noexcept {
  const ref name = get_type_name(object);
  const char* const text = to_utf8(name);
  return text == nullptr
             ? make_python_error()
             : status::failure(errc::unsupported_type, "the '%.60s' object %s", text, reason);
}

TENSORSPAN_COLD inline status open_text(PyObject* object, imported_tensor& out) noexcept {
  if (out.options.expects_strings) return out.set_scalar(ref::borrow(object));
  return make_error(errc::unsupported_type, "expected a numeric tensor, got text (",
                    get_type_name(object), ")");
}

/// Performs one resolution step: `out` gets its final form, or is forwarded to another object.
TENSORSPAN_NOINLINE inline status open_by_producer(PyObject* object, const type_info& info,
                                                   imported_tensor& out) noexcept {
  const default_float_mode float_mode;  // the producer may compute values
  out.origin = info.origin;
  switch (info.origin) {
    case producer::decimal:
    case producer::unknown: return open_unknown(object, info, out);
    case producer::trusted: return open_by_protocol(object, info, out);
    case producer::rejected: return make_rejection_error(object, info.rejection);

    case producer::list: return open_sequence(object, out);
    // Indexing a deque takes time in proportion to its length.
    case producer::deque: return out.forward(call_api(PySequence_Tuple, object));
    case producer::range:
      if (out.options.expects_strings || !PyRange_Check(object)) out.origin = producer::unknown;
      return open_sequence(object, out);
    case producer::text: return open_text(object, out);
    case producer::bytes:
    case producer::byte_buffer:
      return out.options.expects_strings ? open_text(object, out) : open_buffer(object, info, out);
    case producer::capsule: return open_capsule(object, ref::borrow(object), out);

    case producer::astropy_quantity:
    case producer::pint_quantity:
    case producer::unyt_quantity: return quantity::open(object, info, out);
    // Its __array__ drops a mask.
    case producer::dask_collection: return defer(object, &forward_to_method<"compute">, out);
    case producer::duckdb_relation: return duckdb::open_relation(object, info, out);
    case producer::jax_sparse: return defer(object, &forward_to_method<"todense">, out);
    case producer::keras_variable:
    case producer::pyarrow_encoded_scalar: return forward_to_attribute<"value">(object, out);

    case producer::numpy_array: return numpy::open_array(object, info, out);
    case producer::numpy_record: return numpy::open_record(object, info, out);
    case producer::numpy_scalar: return numpy::open_scalar(object, info, out);

    case producer::pandas_arrow_array:
      return forward_to_method<"__arrow_array__", false>(object, out);
    case producer::pandas_categorical: return pandas::open_categorical(object, out);
    case producer::pandas_column: return forward_to_attribute<"array">(object, out);
    case producer::pandas_extension_array: return pandas::open_extension_array(object, out);
    case producer::pandas_frame: return pandas::open_frame(object, out);
    case producer::pandas_multi_index: return pandas::open_multi_index(object, out);
    case producer::pandas_numpy_array: return call_array_method(object, out);
    case producer::pandas_range_index: return defer(object, &forward_to_attribute<"array">, out);
    case producer::pandas_sparse_array: return pandas::open_sparse_array(object, out);

    // Its Arrow export is flat and padded, and is given even after decoding has failed.
    case producer::pillow_image: return open_array_interface(object, info, out);
    case producer::polars_frame:
    case producer::polars_series: return polars::open(object, info, out);

    case producer::pyarrow_array: return open_arrow(object, info, out);
    case producer::pyarrow_chunks: return pyarrow::open_chunks(object, info, out);
    case producer::pyarrow_extension_scalar: return pyarrow::open_extension_scalar(object, out);
    case producer::pyarrow_scalar: return pyarrow::open_scalar(object, out);
    case producer::pyarrow_table: return pyarrow::open_columns(object, info, out);
    case producer::pyarrow_tensor_scalar: return pyarrow::open_tensor_scalar(object, out);
    case producer::scipy_sparse: return scipy::open_sparse_array(object, out);

    case producer::tensorflow_convertible: return tensorflow::convert_to_tensor(object, out);
    case producer::tensorflow_eager: return tensorflow::open_eager(object, info, out);
    case producer::tensorflow_ragged: return tensorflow::open_ragged(object, out);
    case producer::tensorflow_slices: return tensorflow::open_slices(object, out);
    case producer::tensorflow_sparse: return tensorflow::open_sparse_tensor(object, out);
    // value() shares the variable's memory, where __array__ copies it.
    case producer::tensorflow_variable: return forward_to_method<"value", false>(object, out);

    case producer::torch_dispatch_subclass: return torch::open_dispatch_subclass(object, out);
    case producer::torch_tensor: return torch::open(object, info, out);
    // Its Arrow export is a table that includes the coordinates.
    case producer::xarray_array: return defer(object, &forward_to_attribute<"data">, out);
  }
  return make_rejection_error(object, "has an invalid producer tag");
}

/// Opens `out.owner` until the form is final.
TENSORSPAN_NOINLINE inline status resolve_forwarding(imported_tensor& out) noexcept {
  for (std::size_t count = 0; out.form == tensor_form::forwarded; ++count) {
    ref object = std::move(out.owner);
    if (count == max_rank) {
      static_assert(max_rank == 16, "the message states the limit");
      return make_error(errc::limit_exceeded, "the object of type ", get_type_name(object.get()),
                        " did not resolve to a tensor within 16 conversions");
    }
    type_info info;
    if (!get_type_info(object.get(), info)) return make_python_error();
    const bool is_scalar = info.item == item_kind::missing ||
                           (info.item == item_kind::number && PyNumber_Check(object.get()) != 0);
    TENSORSPAN_TRY(is_scalar ? out.set_scalar(std::move(object))
                             : open_by_producer(object.get(), info, out));
  }
  if (out.may_be_temporary) out.view.make_read_only();
  return {};
}

/// Gives `out` its final form. A sequence's shape is only its length.
TENSORSPAN_INLINE status resolve(PyObject* object, const type_info& info,
                                 imported_tensor& out) noexcept {
  const bool is_plain_array =
      info.origin == producer::numpy_array && info.mask == mask_attribute::none;
  status outcome =
      is_plain_array ? numpy::open_array_data(object, out) : open_by_producer(object, info, out);
  if (out.form == tensor_form::forwarded && outcome) [[unlikely]]
    outcome = resolve_forwarding(out);
  return outcome;
}

TENSORSPAN_NOINLINE inline status resolve(PyObject* object, imported_tensor& out) noexcept {
  type_info info;
  if (!cached_types.find(object, info)) return make_python_error();
  return resolve(object, info, out);
}

/// As get_type_info, for an item of a sequence: an object whose type has no protocol may have one
/// itself, or be a proxy.
TENSORSPAN_NOINLINE inline bool get_item_info(PyObject* item, type_info& info) noexcept {
  if (!cached_types.find(item, info)) return false;
  if (info.item != item_kind::number || PyNumber_Check(item) != 0) return true;
  if (find_attribute<"__array_interface__">(item) || find_attribute<"__array__">(item))
    info.item = item_kind::tensor;
  return !has_error();
}

/// Whether an item of a sequence is one element, valid or not, rather than a row.
inline bool is_element(const type_info& info, import_options options) noexcept {
  if (info.item != item_kind::tensor || info.scalar_type != dtype::none) return true;
  return options.expects_strings &&
         (info.origin == producer::byte_buffer || info.origin == producer::numpy_record ||
          info.origin == producer::numpy_scalar);
}

inline import_options make_item_options(import_options parent, bool outlives_call) noexcept {
  return {outlives_call, parent.expects_strings, true, parent.depth, parent.has_scale};
}

/// Completes a sequence's shape from its first item at each depth, None aside. The traversal checks
/// the others.
TENSORSPAN_NOINLINE inline status infer_shape(imported_tensor& sequence) noexcept {
  ref row = ref::borrow(sequence.owner.get());
  for (bool is_mapping = sequence.is_mapping; sequence.shape.size() != 0;) {
    ref item;
    TENSORSPAN_TRY(get_item(row.get(), is_mapping, 0, item));
    if (PyFloat_CheckExact(item.get())) break;
    for (Py_ssize_t i = 1;
         item.get() == Py_None && is_list_or_tuple(row.get()) && i < Py_SIZE(row.get()); ++i)
      TENSORSPAN_TRY(get_item(row.get(), false, i, item));
    type_info info;
    if (!get_item_info(item.get(), info)) return make_python_error();
    if (is_element(info, sequence.options)) break;
    imported_tensor first(make_item_options(sequence.options, false));
    TENSORSPAN_TRY(resolve(item.get(), info, first));
    TENSORSPAN_TRY(sequence.shape.push(first.extents()));
    if (first.form != tensor_form::sequence) {
      sequence.has_array_rows = true;
      break;
    }
    if (first.extents().size() > 1) break;  // a table's column, whose shape is complete
    row = std::move(first.owner);
    is_mapping = first.is_mapping;
  }
  return {};
}

/// Whether resolve has left a sequence's inner extents to infer_shape.
inline bool needs_shape_inference(const imported_tensor& tensor) noexcept {
  return tensor.form == tensor_form::sequence && tensor.shape.rank() == 1;
}

/// Opens any tensor, with its whole shape.
inline status import_tensor(PyObject* object, imported_tensor& out) noexcept {
  TENSORSPAN_TRY(resolve(object, out));
  return needs_shape_inference(out) ? infer_shape(out) : status();
}

/// Opens a dense host copy of a deferred, sparse, dictionary or joined tensor into `out`.
TENSORSPAN_COLD inline status materialize(const imported_tensor& tensor,
                                          imported_tensor& out) noexcept {
  const default_float_mode float_mode;  // the producer may compute the values
  out.options = tensor.options;
  out.protocol = tensor.protocol;
  out.may_be_temporary = true;
  ref object = ref::borrow(tensor.owner.get());
  imported_tensor::converter convert = tensor.materialize;
  // A conversion may yield another deferred tensor, as xarray does for dask.
  for (std::size_t count = 0; count == 0 || out.form == tensor_form::deferred; ++count) {
    if (count == max_rank) return make_rank_limit_error();
    const dlpack::device_ref device = count == 0 ? tensor.device : out.device;
    out.device = {dlpack::cpu_device, 0};
    const status outcome = convert(object.get(), out);
    if (outcome.code() == errc::device && !dlpack::detail::is_host(device))
      return status::failure(errc::device, "%s, and %s",
                             dlpack::detail::make_device_error(device).message(),
                             outcome.message());
    if (!outcome) return propagate_error(outcome);
    TENSORSPAN_TRY(resolve_forwarding(out));
    if (out.form == tensor_form::deferred) object = std::move(out.owner), convert = out.materialize;
  }
  if (needs_shape_inference(out)) TENSORSPAN_TRY(infer_shape(out));
  return matches_shape(out.extents(), tensor.extents()) ? status()
                                                        : make_export_shape_error(tensor.extents());
}

/// Replaces a deferred tensor with its values. Leaves any other form unchanged.
TENSORSPAN_NOINLINE inline status materialize_in_place(imported_tensor& tensor) noexcept {
  if (tensor.form != tensor_form::deferred) return {};
  imported_tensor dense;
  TENSORSPAN_TRY(materialize(tensor, dense));
  tensor = std::move(dense);
  return {};
}

/// Sets `view` to the current memory of a strided tensor, whose storage may have moved.
TENSORSPAN_NOINLINE inline status get_current_view(const imported_tensor& tensor,
                                                   any_view& view) noexcept {
  view = tensor.view;
  return tensor.storage_offset < 0
             ? status()
             : torch::relocate(tensor.owner.get(), tensor.storage_offset, view);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
