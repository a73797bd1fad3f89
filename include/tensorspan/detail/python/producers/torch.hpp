// PyTorch. Its exports ignore lazy negation and conjugation, and some tensors export unallocated
// memory.
#pragma once

#include <cstdint>

#include "../composite.hpp"
#include "../deferred.hpp"
#include "../protocols/dlpack.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail::torch {

/// Whether `value` is torch.NAME.
template <literal Name>
bool is_constant(const ref& value) noexcept {
  return value && value.get() == get_attribute<Name>(find_module<"torch">()).get();
}

TENSORSPAN_COLD inline status open_sparse_tensor(PyObject* tensor, const ref& layout,
                                                 imported_tensor& out) noexcept {
  ref entries = call_method<"cpu">(call_method<"detach">(tensor));
  sparse_arrays arrays{get_attribute<"shape">(tensor), {}, {}};
  const bool is_csr = is_constant<"sparse_csr">(layout);
  if ((is_csr || is_constant<"sparse_csc">(layout)) && to_count(call_method<"dim">(tensor)) == 2) {
    const ref rows =
        is_csr ? call_method<"crow_indices">(entries) : call_method<"row_indices">(entries);
    const ref columns =
        is_csr ? call_method<"col_indices">(entries) : call_method<"ccol_indices">(entries);
    arrays.indices = call_api(PyTuple_Pack, 2, rows, columns);
    arrays.compressed_axis = is_csr ? 0 : 1;
  } else {
    entries = call_method<"coalesce">(call_method<"to_sparse">(entries));
    arrays.indices = call_method<"unbind">(call_method<"indices">(entries));
  }
  arrays.values = call_method<"values">(entries);
  TENSORSPAN_TRY(open_sparse(tensor, arrays, &forward_to_method<"to_dense">, out));
  // PyTorch does not enforce its invariants, and to_dense sums duplicates.
  const result<bool> is_irregular = may_have_duplicates(out);
  if (!is_irregular || !*is_irregular) return is_irregular.error();
  return out.parts = {}, defer(tensor, out.materialize, out);
}

/// Opens a tensor whose export failed. Returns `failure` if no fallback can read its values.
TENSORSPAN_COLD inline status open_special(PyObject* tensor, const status& failure,
                                           imported_tensor& out) noexcept {
  if (!is_recoverable(failure) && failure.code() != errc::invalid_data) return failure;
  saved_failure original;
  original.save(failure);
  out.device = {dlpack::cpu_device, 0};

  if (is_true(get_attribute<"is_nested">(tensor))) return forward_to_method<"unbind">(tensor, out);
  if (is_true(get_attribute<"is_meta">(tensor)))
    return status::failure(errc::device,
                           "the PyTorch tensor is on the meta device, so it has no values");
  if (is_true(get_attribute<"is_quantized">(tensor)))
    return defer(tensor, &forward_to_method<"dequantize">, out);
  if (is_true(get_attribute<"is_mkldnn">(tensor)))
    return defer(tensor, &forward_to_method<"to_dense">, out);
  const ref layout = get_attribute<"layout">(tensor);
  if (!is_constant<"strided">(layout)) return open_sparse_tensor(tensor, layout, out);
  if (find_attribute<"_is_zerotensor">(tensor) && is_true(call_method<"_is_zerotensor">(tensor)))
    return defer(tensor, &forward_to_method<"clone">, out);

  // PyTorch's own message is a C++ backtrace. Its __array__ would give uninitialised memory.
  if (failure.code() == errc::unsupported_type && !has_error()) return original.restore();
  return make_error(
      errc::invalid_data, "the PyTorch ", get_type_name(tensor),
      " has no memory for its values: it is traced, or its storage was freed or shrunk");
}

/// Such a subclass defines its values by its operators, whatever its storage holds.
TENSORSPAN_COLD inline status open_dispatch_subclass(PyObject* tensor,
                                                     imported_tensor& out) noexcept {
  if (is_true(get_attribute<"is_nested">(tensor))) return forward_to_method<"unbind">(tensor, out);
  return make_error(errc::invalid_data, "the PyTorch ", get_type_name(tensor),
                    " has no memory that holds its values, since it defines __torch_dispatch__; "
                    "convert it to a plain tensor first");
}

/// Types narrower than a byte export as 8-bit integers.
TENSORSPAN_NOINLINE inline status check_byte_type(PyObject* tensor, dtype exported_type) noexcept {
  const ref type = get_attribute<"dtype">(tensor);
  if (exported_type == dtype::int8 ? is_constant<"int8">(type) : is_constant<"uint8">(type))
    return {};
  return make_error(errc::unsupported_type, "the dtype ", type, " has no defined values");
}

/// Whether `view` is within allocated storage. A tensor with none exports a null base plus
/// `offset`.
inline bool has_memory(const any_view& view, Py_ssize_t offset, Py_ssize_t storage_size) noexcept {
  index_type start = offset;
  return view.size() == 0 ||
         (checked_multiply(start, static_cast<index_type>(size_of(view.type()))) &&
          reinterpret_cast<std::uintptr_t>(view.data()) != static_cast<std::uintptr_t>(start) &&
          is_within_bounds(view, start, storage_size));
}

TENSORSPAN_COLD inline status make_storage_error() noexcept {
  return status::failure(errc::invalid_data,
                         "the PyTorch tensor has no memory: its storage shrank");
}

/// Exports a tensor whose memory holds its values, and checks that the memory exists.
TENSORSPAN_NOINLINE inline status open_memory(PyObject* tensor, const type_info& info,
                                              imported_tensor& out) noexcept {
  const Py_ssize_t offset = to_count(call_method<"storage_offset">(tensor));
  ref storage = call_method<"untyped_storage">(tensor);
  const Py_ssize_t storage_size = to_count(call_method<"nbytes">(storage));
  if (storage_size < 0) return make_python_error();
  if (info.exchange != nullptr && info.exchange->export_borrowed != nullptr) {
    TENSORSPAN_TRY(open_exchange_borrowed(tensor, *info.exchange, out));
  } else {
    // __dlpack__ rejects a tensor that needs a gradient.
    const ref detached = call_method<"detach">(tensor);
    TENSORSPAN_TRY(detached ? open_dlpack(detached.get(), info, out) : make_python_error());
    out.owner = ref::borrow(tensor);
  }
  // The storage outlasts a `tensor.data = other`.
  if (out.form == tensor_form::strided) out.owner = std::move(storage);
  return has_memory(out.view, offset, storage_size) ? status() : make_storage_error();
}

/// Checks the memory again, since cpu() reads past a storage that has shrunk.
TENSORSPAN_COLD inline status open_host_copy(PyObject* tensor, imported_tensor& out) noexcept {
  type_info info;
  if (!get_type_info(tensor, info)) return make_python_error();
  if (const status opened = open_memory(tensor, info, out); !opened)
    return open_special(tensor, opened, out);
  out.device = {dlpack::cpu_device, 0};
  return out.forward(call_method<"cpu">(call_method<"detach">(tensor)), true);
}

TENSORSPAN_NOINLINE inline status open_values(PyObject* tensor, const type_info& info,
                                              imported_tensor& out) noexcept {
  if (is_true(call_method<"is_neg">(tensor))) return forward_to_method<"resolve_neg">(tensor, out);
  const status outcome = open_memory(tensor, info, out);
  // Without the exchange API, a conjugated tensor fails to export.
  if (outcome ? is_complex(out.view.type()) : info.exchange == nullptr && is_recoverable(outcome)) {
    saved_exception pending;
    pending.save();
    if (is_true(call_method<"is_conj">(tensor)) || has_error())
      return forward_to_method<"resolve_conj">(tensor, out);
    pending.restore();
  }
  if (!outcome) return open_special(tensor, outcome, out);
  out.materialize = &open_host_copy;
  const dtype type = out.view.type();
  return type == dtype::int8 || type == dtype::uint8 ? check_byte_type(tensor, type) : status();
}

/// Returns the data pointer of `storage`. After an error, an exception is pending.
inline std::uintptr_t get_address(PyObject* storage) noexcept {
  const ref address = call_method<"data_ptr">(storage);
  return reinterpret_cast<std::uintptr_t>(address ? call_foreign(PyLong_AsVoidPtr, address.get())
                                                  : nullptr);
}

/// Points `view` to `offset` bytes past the current address of `storage`, since resize_ can move or
/// shrink it.
TENSORSPAN_NOINLINE inline status relocate(PyObject* storage, index_type offset,
                                           any_view& view) noexcept {
  const Py_ssize_t size = to_count(call_method<"nbytes">(storage));
  const std::uintptr_t address = get_address(storage);
  if (has_error()) return make_python_error();
  if (!is_within_bounds(view, offset, size)) return make_storage_error();
  view.set_data(reinterpret_cast<const std::byte*>(address) + offset);
  return {};
}

TENSORSPAN_NOINLINE inline status open(PyObject* tensor, const type_info& info,
                                       imported_tensor& out) noexcept {
  TENSORSPAN_TRY(open_values(tensor, info, out));
  if (!out.options.outlives_call) return {};
  if (out.form == tensor_form::deferred) {
    out.owner = call_method<"detach">(tensor);  // an alias that the caller cannot rebind
  } else if (out.form == tensor_form::strided) {
    // Autograd cannot track a write to a tensor that requires a gradient.
    if (out.options.is_item || is_true(get_attribute<"requires_grad">(tensor)))
      out.view.make_read_only();
    if (out.view.size() == 0) return check_python_error();
    if (out.view.writable()) out.autograd_tensor = ref::borrow(tensor);
    out.storage_offset = static_cast<index_type>(reinterpret_cast<std::uintptr_t>(out.view.data()) -
                                                 get_address(out.owner.get()));
    if (out.storage_offset < 0 && !has_error()) return make_storage_error();
  }
  return check_python_error();
}

/// Tells autograd that `tensor` is written in place, so that a backward pass which saved its old
/// values fails, as it does after copy_().
TENSORSPAN_NOINLINE inline status record_write(const ref& tensor) noexcept {
  call_method<"increment_version">(find_module<"torch.autograd.graph">(), tensor);
  return check_python_error();
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail::torch
