// The result of the resolver. Each protocol and producer is a function that fills one in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "export_handle.hpp"
// Python.h comes first.
#include "../../any_view.hpp"
#include "../../python/route.hpp"
#include "../arrow/structs.hpp"
#include "../growable_array.hpp"
#include "type_info.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

struct import_options {
  bool outlives_call = true;  ///< The memory must stay valid while other Python code runs.
  bool expects_strings = false;
  bool is_item = false;    ///< The object is an item of a sequence.
  std::uint8_t depth = 0;  ///< How many tables, dictionaries and sparse tensors contain it.
  bool has_scale = false;  ///< Quantized types are read as their integers.
};

enum class tensor_form : std::uint8_t {
  strided,       ///< `view` is host memory.
  string_array,  ///< `owner` is an ndarray of neither numbers nor objects.
  masked,  ///< As strided, and `parts[0].view` has a byte for each element, in C order, that is not
           ///< 0 if it is missing.
  arrow,   ///< `chunks`.
  table,   ///< `parts` are the columns, and `owner` has their names. A part of rank 2 is strided,
           ///< and its rows are adjacent columns.
  dictionary,  ///< `parts` are the codes and the categories.
  sparse,      ///< `parts` are the values, the index vectors, and any fill value.
  sequence,    ///< `owner` is indexed. `shape` has only its length until infer_shape.
  scalar,      ///< `owner` is the one element.
  deferred,    ///< Only the shape is known: the values are lazy, or on a device.
  forwarded,   ///< Open `owner` instead. Never the final form.
};

/// An opened object. Move-only; keeps the memory that it describes alive.
struct imported_tensor {
  /// Opens `object` into `out` as ordinary host memory, or forwards to an object that is.
  using converter = status (*)(PyObject* object, imported_tensor& out) noexcept;

  TENSORSPAN_NOINLINE imported_tensor() noexcept {}
  explicit imported_tensor(import_options requested) noexcept : options(requested) {}
  TENSORSPAN_NOINLINE imported_tensor(imported_tensor&&) noexcept = default;
  TENSORSPAN_NOINLINE imported_tensor& operator=(imported_tensor&&) noexcept = default;
  TENSORSPAN_NOINLINE ~imported_tensor() = default;

  index_span extents() const noexcept {
    return form == tensor_form::strided ? view.elements().shape : shape.extents();
  }
  std::size_t size() const noexcept {
    return form == tensor_form::strided ? view.size() : shape.size();
  }
  dtype type() const noexcept { return form == tensor_form::strided ? view.type() : element_type; }
  /// Whether the columns were widened to one type. `materialize` opens them in their own.
  bool is_joined() const noexcept { return form == tensor_form::table && materialize != nullptr; }
  bool is_on_host() const noexcept { return dlpack::detail::is_host(device); }

  /// Keeps route::array_method if an earlier object in a chain of forwards has set it.
  void set_form(tensor_form new_form, route new_protocol, ref new_owner) noexcept {
    form = new_form;
    if (protocol != route::array_method) protocol = new_protocol;
    owner = std::move(new_owner);
  }

  TENSORSPAN_NOINLINE status set_shape(const dims& values) noexcept {
    return shape.clear(), shape.push(values);
  }

  /// Records that `other`, the result of a call, holds the values.
  TENSORSPAN_NOINLINE status forward(ref other, bool is_copy = false) noexcept {
    if (!other) return make_python_error();
    form = tensor_form::forwarded;
    owner = std::move(other);
    copied |= is_copy;
    may_be_temporary = true;
    return {};
  }

  /// Records that the tensor has rank 0, and that `value`, the result of a call, is its element.
  TENSORSPAN_NOINLINE status set_scalar(ref value) noexcept {
    if (!value) return make_python_error();
    set_form(tensor_form::scalar, route::sequence, std::move(value));
    shape.clear();
    return {};
  }

  any_view view;
  shape_buffer shape;
  ref owner;
  export_handle handle;
  tensorspan::arrow::chunks chunks;
  growable_array<imported_tensor> parts;
  /// Takes `owner`; for a deferred, sparse, dictionary or joined form.
  converter materialize = nullptr;

  /// If not negative, `owner` is a PyTorch storage that can move, and `view` starts at this offset.
  index_type storage_offset = -1;
  index_type first_column;  ///< Only for a part of a table.
  ref unit;                 ///< Set if the values are the magnitudes of a quantity.
  ref autograd_tensor;  ///< The PyTorch tensor whose version a write through `view` must increment.

  /// Only for tensor_form::masked: what an error calls a missing value.
  const char* missing_marker;

  dlpack::device_ref device{dlpack::cpu_device, 0};  ///< The device that holds the values.
  import_options options;
  tensor_form form = tensor_form::strided;
  producer origin = producer::unknown;  ///< The producer of the last object in a chain of forwards.
  route protocol = route::numpy;
  dtype element_type = dtype::none;  ///< For the forms other than strided, if there is one.
  std::int8_t compressed_axis = -1;  ///< Only for tensor_form::sparse.
  bool has_fill = false;             ///< Only for tensor_form::sparse.
  bool is_mapping = false;           ///< Only for tensor_form::sequence.
  bool has_array_rows = false;       ///< Whether a sequence's first leaf is an array.
  bool copied = false;
  bool may_be_temporary = false;  ///< If true, the memory is never writable.
};

// Defined in resolver.hpp. Producers call them for the objects that a tensor consists of.
TENSORSPAN_HIDDEN status import_tensor(PyObject* object, imported_tensor& out) noexcept;
TENSORSPAN_HIDDEN status materialize_in_place(imported_tensor& tensor) noexcept;
TENSORSPAN_HIDDEN status get_current_view(const imported_tensor& tensor, any_view& view) noexcept;
TENSORSPAN_HIDDEN bool get_type_info(PyObject* object, type_info& info) noexcept;

/// Returns the error for the first missing element of a masked tensor in [first, first + count), or
/// success if there is none.
TENSORSPAN_NOINLINE inline status check_present(const imported_tensor& tensor, std::size_t first,
                                                std::size_t count) noexcept {
  const auto* const flags = static_cast<const char*>(tensor.parts[0].view.data());
  for (std::size_t i = first; i < first + count; ++i) {
    if (flags[i] != 0) return make_missing_value_error(tensor.extents(), i, tensor.missing_marker);
  }
  return {};
}

/// Whether a view whose first element is `offset` bytes into a block of `size` stays inside it.
/// Requires that `offset` and `size` are not negative.
TENSORSPAN_NOINLINE inline bool is_within_bounds(const any_view& view, index_type offset,
                                                 index_type size) noexcept {
  region elements;
  if (make_region(elements, view.elements(), 0) == 0) return true;
  const byte_range range = elements.get_source_range(static_cast<ptrdiff_t>(size_of(view.type())));
  return -range.begin <= offset && range.end <= size - offset;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
