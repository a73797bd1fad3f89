// The classification of a Python type. It holds no function pointer, so it has the same meaning
// in every extension of a process.
#pragma once

#include <cstdint>

#include "../../dlpack.hpp"
#include "errors.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Selects how the resolver opens an object.
enum class producer : std::uint8_t {
  unknown,   ///< By its protocols, each checked against the object's own shape.
  trusted,   ///< By its protocols, which are known to export the tensor itself.
  rejected,  ///< Never a tensor; type_info::rejection gives the reason.
  // Python's own types.
  list,  ///< An exact list or tuple. In an imported_tensor, also a subclass with the same items.
  deque,
  range,
  text,
  bytes,
  byte_buffer,  ///< bytearray and memoryview.
  capsule,
  decimal,
  // Libraries.
  astropy_quantity,
  dask_collection,
  duckdb_relation,
  jax_sparse,
  keras_variable,
  numpy_array,
  numpy_record,
  numpy_scalar,
  pandas_arrow_array,
  pandas_categorical,
  pandas_column,
  pandas_extension_array,
  pandas_frame,
  pandas_multi_index,
  pandas_numpy_array,
  pandas_range_index,
  pandas_sparse_array,
  pillow_image,
  pint_quantity,
  polars_frame,
  polars_series,
  pyarrow_array,
  pyarrow_chunks,
  pyarrow_encoded_scalar,
  pyarrow_extension_scalar,
  pyarrow_scalar,
  pyarrow_table,
  pyarrow_tensor_scalar,
  scipy_sparse,
  tensorflow_convertible,
  tensorflow_eager,
  tensorflow_ragged,
  tensorflow_slices,
  tensorflow_sparse,
  tensorflow_variable,
  torch_dispatch_subclass,
  torch_tensor,
  unyt_quantity,
  xarray_array,
};

/// The role of an instance as an item of a sequence.
enum class item_kind : std::uint8_t { tensor, number, text, missing };

/// The attribute that holds the mask of an ndarray subclass.
enum class mask_attribute : std::uint8_t { none, public_name, numpy_ma };

struct type_info {
  bool has_arrow() const noexcept { return arrow_array || arrow_stream; }
  bool has_bulk_protocol() const noexcept {
    return buffer || exchange != nullptr || dlpack || array_interface || has_arrow() ||
           arrow_device_array || arrow_device_stream || array_method;
  }

  const dlpack::exchange_api* exchange = nullptr;
  const char* rejection = nullptr;  ///< Follows the type's name in the error message.
  producer origin = producer::unknown;
  item_kind item = item_kind::tensor;
  mask_attribute mask = mask_attribute::none;
  dtype scalar_type = dtype::none;  ///< Set for a NumPy scalar type.

  // The protocols that the type offers.
  bool buffer = false;
  bool dlpack = false;
  bool array_interface = false;
  bool arrow_array = false;
  bool arrow_stream = false;
  bool arrow_device_array = false;
  bool arrow_device_stream = false;
  bool array_method = false;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
