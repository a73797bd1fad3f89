// Maps TensorFlow's element types, objects and errors to tensorspan's.
#pragma once

#include <tensorflow/c/c_api.h>

#include <cstddef>
#include <iterator>
#include <memory>

#include "../../dtype.hpp"
#include "../../status.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf {
namespace detail {

using namespace tensorspan::detail;

struct deleter {
  void operator()(TF_Tensor* object) const noexcept { TF_DeleteTensor(object); }
  void operator()(TF_Status* object) const noexcept { TF_DeleteStatus(object); }
  void operator()(TF_Graph* object) const noexcept { TF_DeleteGraph(object); }
  void operator()(TF_SessionOptions* object) const noexcept { TF_DeleteSessionOptions(object); }

  void operator()(TF_Session* object) const noexcept {
    const std::unique_ptr<TF_Status, deleter> ignored(TF_NewStatus());
    TF_CloseSession(object, ignored.get());
    TF_DeleteSession(object, ignored.get());
  }
};

using owned_status = std::unique_ptr<TF_Status, deleter>;

inline status to_status(const TF_Status* tf_status) noexcept {
  if (TF_GetCode(tf_status) == TF_OK) return {};
  return status::failure(errc::producer_error, "%s", TF_Message(tf_status));
}

/// Indexed by TF_DataType, since older headers lack the later names.
inline constexpr dtype dtypes[] = {
    dtype::none,
    dtype::float32,
    dtype::float64,
    dtype::int32,
    dtype::uint8,
    dtype::int16,
    dtype::int8,
    dtype::none,  // string
    dtype::complex64,
    dtype::int64,
    dtype::boolean,
    dtype::none,  // qint8
    dtype::none,  // quint8
    dtype::none,  // qint32
    dtype::bfloat16,
    dtype::none,  // qint16
    dtype::none,  // quint16
    dtype::uint16,
    dtype::complex128,
    dtype::float16,
    dtype::none,  // resource
    dtype::none,  // variant
    dtype::uint32,
    dtype::uint64,
    dtype::float8_e5m2,
    dtype::float8_e4m3fn,
    dtype::float8_e4m3fnuz,
    dtype::float8_e4m3b11fnuz,
    dtype::float8_e5m2fnuz,
    dtype::int4,
    dtype::uint4,
    dtype::int2,
    dtype::uint2,
    dtype::float4_e2m1fn,
};

/// Returns dtype::none if `code` is unknown, non-numeric or quantized.
constexpr dtype to_dtype(int code) noexcept {
  return static_cast<std::size_t>(code) < std::size(dtypes) ? dtypes[code] : dtype::none;
}

/// As to_dtype, but a quantized type gives the integers that it stores.
constexpr dtype to_storage_dtype(int code) noexcept {
  switch (code) {
    case TF_QINT8: return dtype::int8;
    case TF_QUINT8: return dtype::uint8;
    case TF_QINT16: return dtype::int16;
    case TF_QUINT16: return dtype::uint16;
    case TF_QINT32: return dtype::int32;
    default: return to_dtype(code);
  }
}

/// Returns the TF_DataType of `type`, or 0 if TensorFlow has none.
constexpr int to_code(dtype type) noexcept {
  for (int code = 1; type != dtype::none && code < static_cast<int>(std::size(dtypes)); ++code) {
    if (dtypes[code] == type) return code;
  }
  return 0;
}

/// Returns the error for a `code` that to_dtype maps to dtype::none.
TENSORSPAN_COLD inline status make_type_error(int code) noexcept {
  const auto make_quantized_error = [](const char* name) {
    return status::failure(
        errc::unsupported_type,
        "a %s tensor does not carry its scale: give one, dequantize it in the graph, or "
        "bitcast it to get the integers",
        name);
  };
  const auto make_non_numeric_error = [](const char* name) {
    return status::failure(errc::unsupported_type, "a %s tensor does not hold numbers", name);
  };
  switch (code) {
    case TF_QINT8: return make_quantized_error("TF_QINT8");
    case TF_QUINT8: return make_quantized_error("TF_QUINT8");
    case TF_QINT16: return make_quantized_error("TF_QINT16");
    case TF_QUINT16: return make_quantized_error("TF_QUINT16");
    case TF_QINT32: return make_quantized_error("TF_QINT32");
    case TF_STRING: return make_non_numeric_error("TF_STRING");
    case TF_RESOURCE: return make_non_numeric_error("TF_RESOURCE");
    case TF_VARIANT: return make_non_numeric_error("TF_VARIANT");
    default: return status::failure(errc::unsupported_type, "TF_DataType %d is unknown", code);
  }
}

}  // namespace detail

/// Owns a TF_Tensor.
using tensor = std::unique_ptr<TF_Tensor, detail::deleter>;

}  // namespace tensorspan::inline TENSORSPAN_ABI::tf
