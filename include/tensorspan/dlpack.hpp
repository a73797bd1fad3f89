// DLPack tensors as views. Needs neither Python nor dlpack.h: the structs below have its layouts
// under different names, so this header can be included with any version of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tensorspan.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::dlpack {

inline constexpr std::uint32_t major_version = 1;
inline constexpr std::uint32_t minor_version = 4;

inline constexpr std::uint64_t read_only_flag = 1;
inline constexpr std::uint64_t copied_flag = 2;
inline constexpr std::uint64_t padded_flag = 4;  ///< Values narrower than a byte take one each.

inline constexpr std::int32_t cpu_device = 1;

struct device_ref {
  std::int32_t device_type;
  std::int32_t device_id;
};

struct data_type {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
};

struct version_number {
  std::uint32_t major;
  std::uint32_t minor;
};

/// DLTensor. The member names are DLPack's, so that one template reads both.
struct tensor {
  void* data;
  device_ref device;
  std::int32_t ndim;
  data_type dtype;
  std::int64_t* shape;
  std::int64_t* strides;
  std::uint64_t byte_offset;
};

/// DLManagedTensor.
struct legacy_tensor {
  tensor dl_tensor;
  void* manager_ctx;
  void (*deleter)(legacy_tensor*);
};

/// DLManagedTensorVersioned.
struct versioned_tensor {
  version_number version;
  void* manager_ctx;
  void (*deleter)(versioned_tensor*);
  std::uint64_t flags;
  tensor dl_tensor;
};

/// DLPackExchangeAPI.
struct exchange_api {
  version_number version;
  const exchange_api* older;
  void* allocate;
  int (*export_managed)(void* object, versioned_tensor** out);
  void* import_managed;
  int (*export_borrowed)(void* object, tensor* out);  ///< May be null.
  void* current_stream;
};

namespace detail {

using namespace tensorspan::detail;

struct type_mapping {
  std::uint8_t code;
  std::uint8_t bits;
  dtype type;
};

/// Every type that both DLPack and tensorspan support, the most common first.
inline constexpr type_mapping type_mappings[] = {
    {2, 32, dtype::float32},
    {2, 64, dtype::float64},
    {2, 16, dtype::float16},
    {4, 16, dtype::bfloat16},
    {0, 64, dtype::int64},
    {0, 32, dtype::int32},
    {0, 16, dtype::int16},
    {0, 8, dtype::int8},
    {1, 8, dtype::uint8},
    {1, 16, dtype::uint16},
    {1, 32, dtype::uint32},
    {1, 64, dtype::uint64},
    {6, 8, dtype::boolean},
    {5, 32, dtype::complex32},
    {5, 64, dtype::complex64},
    {5, 128, dtype::complex128},
    {7, 8, dtype::float8_e3m4},
    {8, 8, dtype::float8_e4m3},
    {9, 8, dtype::float8_e4m3b11fnuz},
    {10, 8, dtype::float8_e4m3fn},
    {11, 8, dtype::float8_e4m3fnuz},
    {12, 8, dtype::float8_e5m2},
    {13, 8, dtype::float8_e5m2fnuz},
    {14, 8, dtype::float8_e8m0fnu},
    {15, 6, dtype::float6_e2m3fn},
    {16, 6, dtype::float6_e3m2fn},
    {17, 4, dtype::float4_e2m1fn},
    {18, 32, dtype::bcomplex32},
    {0, 4, dtype::int4},
    {0, 2, dtype::int2},
    {0, 1, dtype::int1},
    {1, 4, dtype::uint4},
    {1, 2, dtype::uint2},
    {1, 1, dtype::uint1},
};

inline dtype to_dtype(data_type type, std::uint64_t flags) noexcept {
  if (type.lanes != 1 || (type.bits < 8 && (flags & padded_flag) == 0)) return dtype::none;
  for (const type_mapping& mapping : type_mappings) {
    if (mapping.code == type.code && mapping.bits == type.bits) return mapping.type;
  }
  return dtype::none;
}

/// `type` must be one that DLPack has.
inline data_type from_dtype(dtype type) noexcept {
  const type_mapping* mapping = type_mappings;
  while (mapping->type != type) ++mapping;
  return {mapping->code, mapping->bits, 1};
}

/// Whether `device` is CPU memory, or host memory pinned for CUDA, ROCm or a TPU. Managed memory is
/// excluded, since device work on it may still be pending.
inline bool is_host(device_ref device) noexcept {
  return device.device_type == cpu_device || device.device_type == 3 || device.device_type == 11 ||
         device.device_type == 20;
}

TENSORSPAN_COLD inline status make_device_error(device_ref device) noexcept {
  constexpr const char* names[] = {
      "unknown", "CPU",  "CUDA",     "CUDA host", "OpenCL",    "unknown",      "unknown", "Vulkan",
      "Metal",   "VPI",  "ROCm",     "ROCm host", "extension", "CUDA managed", "oneAPI",  "WebGPU",
      "Hexagon", "MAIA", "Trainium", "TPU",       "TPU host",  "Ascend"};
  const auto type = static_cast<std::size_t>(device.device_type);
  return status::failure(
      errc::device, "the tensor is on %s device %d (DLPack device type %d), not in host memory",
      names[type < std::size(names) ? type : 0], device.device_id, device.device_type);
}

inline status check_version(version_number version) noexcept {
  if (version.major == major_version) return {};
  return status::failure(errc::invalid_data, "DLPack %u.%u is not supported, only major version %u",
                         version.major, version.minor, major_version);
}

/// Describes a tensor on any device, without reading its data. The flags are a versioned tensor's.
inline status describe(any_view& view, const tensor& source, std::uint64_t flags) noexcept {
  const dtype type = to_dtype(source.dtype, flags);
  if (type == dtype::none) {
    return status::failure(errc::unsupported_type,
                           "the DLPack type with code %d, %d bits and %d lanes is not supported",
                           source.dtype.code, source.dtype.bits, source.dtype.lanes);
  }
  if (source.ndim < 0 || (source.ndim > 0 && source.shape == nullptr)) {
    return status::failure(errc::invalid_data, "the DLPack tensor of rank %d has no valid shape",
                           source.ndim);
  }
  const auto address = reinterpret_cast<std::uintptr_t>(source.data);
  if (source.byte_offset > UINTPTR_MAX - address)
    return status::failure(errc::invalid_data,
                           "the DLPack byte offset overflows the address space");
  return view.assign(
      {.data = address == 0 ? nullptr : reinterpret_cast<const void*>(address + source.byte_offset),
       .type = type,
       .shape = {source.shape, static_cast<std::size_t>(source.ndim)},
       .strides = source.strides,
       .stride_unit = size_of(type),
       .writable = (flags & (read_only_flag | copied_flag)) == 0});
}

template <class Tensor>
result<any_view> view(const Tensor& source, std::uint64_t flags) noexcept {
  const tensor converted{
      source.data,
      {static_cast<std::int32_t>(source.device.device_type), source.device.device_id},
      source.ndim,
      {source.dtype.code, source.dtype.bits, source.dtype.lanes},
      source.shape,
      source.strides,
      source.byte_offset};
  if (!is_host(converted.device)) return make_device_error(converted.device);
  any_view source_view;
  TENSORSPAN_TRY(describe(source_view, converted, flags));
  return source_view;
}

}  // namespace detail

/// Views a DLTensor, DLManagedTensor or DLManagedTensorVersioned, from any dlpack.h or from above.
///
/// Borrows `source`: the caller still calls the deleter, after the view's last use. Only a
/// versioned tensor can be writable, since the others have no read-only flag. Device memory is
/// rejected.
template <class Tensor>
result<any_view> view(const Tensor* source) noexcept {
  if (source == nullptr) return status::failure(errc::invalid_data, "the DLPack tensor is null");
  if constexpr (requires { source->version; }) {
    TENSORSPAN_TRY(detail::check_version({source->version.major, source->version.minor}));
    return detail::view(source->dl_tensor, source->flags);
  } else if constexpr (requires { source->dl_tensor; }) {
    return detail::view(source->dl_tensor, read_only_flag);
  } else {
    return detail::view(*source, read_only_flag);
  }
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::dlpack
