// The classes that need more than the protocols. They are matched by name, so nothing is imported.
#pragma once

#include "type_info.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

struct known_class {
  const char* package;
  const char* name;
  producer origin;
  item_kind item = item_kind::tensor;
  const char* rejection = nullptr;
};

/// `reason` gives the cause and what to pass instead, and follows "the 'NAME' object".
constexpr known_class make_rejected_class(const char* package, const char* name,
                                          const char* reason) noexcept {
  return {package, name, producer::rejected, item_kind::tensor, reason};
}

inline constexpr const char* iterator_reason =
    "is an iterator, whose length is unknown; pass list(...) of it";
inline constexpr const char* not_subscriptable_reason =
    "is not subscriptable; pass list(...) of it";
inline constexpr const char* symbolic_reason =
    "is symbolic: it has no values while a function is traced or a model is built";

/// The first class of a type's method resolution order that is listed here determines its producer.
inline constexpr known_class known_classes[] = {
    {"builtins", "str", producer::text, item_kind::text},
    {"builtins", "bytes", producer::bytes, item_kind::text},
    {"builtins", "bytearray", producer::byte_buffer},
    {"builtins", "memoryview", producer::byte_buffer},
    {"builtins", "NoneType", producer::unknown, item_kind::missing},
    {"builtins", "range", producer::range},
    {"builtins", "PyCapsule", producer::capsule},
    make_rejected_class("builtins", "filter", iterator_reason),
    make_rejected_class("builtins", "generator", iterator_reason),
    make_rejected_class("builtins", "map", iterator_reason),
    make_rejected_class("builtins", "zip", iterator_reason),
    make_rejected_class("builtins", "dict_keys", not_subscriptable_reason),
    make_rejected_class("builtins", "dict_values", not_subscriptable_reason),
    {"array", "array", producer::trusted},
    {"collections", "deque", producer::deque},
    {"_ctypes", "Array", producer::trusted},
    {"decimal", "Decimal", producer::decimal, item_kind::number},

    {"astropy", "Quantity", producer::astropy_quantity},
    {"dask", "DaskMethodsMixin", producer::dask_collection},
    {"duckdb", "DuckDBPyRelation", producer::duckdb_relation},
    {"_duckdb", "DuckDBPyRelation", producer::duckdb_relation},
    {"jax", "JAXSparse", producer::jax_sparse},
    {"jaxlib", "ArrayImpl", producer::trusted},
    make_rejected_class("jax", "Tracer",
                        "is a JAX tracer: it has no values inside jit, vmap or grad"),
    {"keras", "Variable", producer::keras_variable},
    make_rejected_class("keras", "KerasTensor", symbolic_reason),

    {"pandas", "ArrowExtensionArray", producer::pandas_arrow_array},
    {"pandas", "Categorical", producer::pandas_categorical},
    {"pandas", "DataFrame", producer::pandas_frame},
    {"pandas", "ExtensionArray", producer::pandas_extension_array},
    {"pandas", "IndexOpsMixin", producer::pandas_column},
    {"pandas", "MultiIndex", producer::pandas_multi_index},
    {"pandas", "NAType", producer::unknown, item_kind::missing},
    {"pandas", "NumpyExtensionArray", producer::pandas_numpy_array},
    {"pandas", "PandasArray", producer::pandas_numpy_array},
    {"pandas", "RangeIndex", producer::pandas_range_index},
    {"pandas", "SparseArray", producer::pandas_sparse_array},

    {"PIL", "Image", producer::pillow_image},
    {"pint", "PlainQuantity", producer::pint_quantity},
    {"polars", "DataFrame", producer::polars_frame},
    {"polars", "Series", producer::polars_series},
    make_rejected_class("polars", "LazyFrame", "is a query that has not run; pass its collect()"),

    // Every array has __dlpack__, but only plain numbers export through it, and failing is slow.
    {"pyarrow", "FloatingPointArray", producer::trusted},
    {"pyarrow", "IntegerArray", producer::trusted},
    {"pyarrow", "Array", producer::pyarrow_array},
    {"pyarrow", "ChunkedArray", producer::pyarrow_chunks},
    {"pyarrow", "RecordBatch", producer::pyarrow_table},
    {"pyarrow", "Table", producer::pyarrow_table},
    {"pyarrow", "DictionaryScalar", producer::pyarrow_encoded_scalar},
    {"pyarrow", "RunEndEncodedScalar", producer::pyarrow_encoded_scalar},
    {"pyarrow", "UnionScalar", producer::pyarrow_encoded_scalar},
    {"pyarrow", "ExtensionScalar", producer::pyarrow_extension_scalar},
    {"pyarrow", "FixedShapeTensorScalar", producer::pyarrow_tensor_scalar},
    {"pyarrow", "Scalar", producer::pyarrow_scalar},

    {"scipy", "_spbase", producer::scipy_sparse},
    {"scipy", "spmatrix", producer::scipy_sparse},

    {"tensorflow", "BaseResourceVariable", producer::tensorflow_variable},
    {"tensorflow", "EagerTensor", producer::tensorflow_eager},
    {"tensorflow", "IndexedSlices", producer::tensorflow_slices},
    {"tensorflow", "Mirrored", producer::tensorflow_convertible},
    {"tensorflow", "RaggedTensor", producer::tensorflow_ragged},
    {"tensorflow", "ShardedVariableMixin", producer::tensorflow_convertible},
    {"tensorflow", "SparseTensor", producer::tensorflow_sparse},
    {"tensorflow", "Variable", producer::tensorflow_convertible},
    make_rejected_class("tensorflow", "PerReplica",
                        "has a different value on each replica; pass strategy.gather(...) of it"),
    make_rejected_class("tensorflow", "SymbolicTensor", symbolic_reason),

    {"torch", "Tensor", producer::torch_tensor},
    make_rejected_class(
        "torch", "DTensor",
        "is distributed over several processes; pass its full_tensor() or to_local()"),
    {"unyt", "unyt_array", producer::unyt_quantity},
    {"xarray", "DataArray", producer::xarray_array},
    {"xarray", "NamedArray", producer::xarray_array},
    make_rejected_class("xarray", "Dataset",
                        "has several variables; pass one, or its to_dataarray()"),
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
