// The DLPack adapter, compiled together with the real dlpack.h.
#include <dlpack/dlpack.h>

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <cstddef>
#include <string>
#include <tensorspan/dlpack.hpp>

namespace ts = tensorspan;
namespace dl = ts::dlpack;

#define ASSERT_SAME_MEMBER(mirror, original, member)                      \
  static_assert(sizeof(mirror) == sizeof(original) &&                     \
                offsetof(mirror, member) == offsetof(original, member) && \
                sizeof(decltype(mirror::member)) == sizeof(decltype(original::member)))

ASSERT_SAME_MEMBER(dl::tensor, DLTensor, data);
ASSERT_SAME_MEMBER(dl::tensor, DLTensor, device);
ASSERT_SAME_MEMBER(dl::tensor, DLTensor, ndim);
ASSERT_SAME_MEMBER(dl::tensor, DLTensor, dtype);
ASSERT_SAME_MEMBER(dl::tensor, DLTensor, shape);
ASSERT_SAME_MEMBER(dl::tensor, DLTensor, strides);
ASSERT_SAME_MEMBER(dl::tensor, DLTensor, byte_offset);
ASSERT_SAME_MEMBER(dl::device_ref, DLDevice, device_type);
ASSERT_SAME_MEMBER(dl::device_ref, DLDevice, device_id);
ASSERT_SAME_MEMBER(dl::data_type, DLDataType, code);
ASSERT_SAME_MEMBER(dl::data_type, DLDataType, bits);
ASSERT_SAME_MEMBER(dl::data_type, DLDataType, lanes);
ASSERT_SAME_MEMBER(dl::version_number, DLPackVersion, minor);
ASSERT_SAME_MEMBER(dl::legacy_tensor, DLManagedTensor, dl_tensor);
ASSERT_SAME_MEMBER(dl::legacy_tensor, DLManagedTensor, manager_ctx);
ASSERT_SAME_MEMBER(dl::legacy_tensor, DLManagedTensor, deleter);
ASSERT_SAME_MEMBER(dl::versioned_tensor, DLManagedTensorVersioned, version);
ASSERT_SAME_MEMBER(dl::versioned_tensor, DLManagedTensorVersioned, manager_ctx);
ASSERT_SAME_MEMBER(dl::versioned_tensor, DLManagedTensorVersioned, deleter);
ASSERT_SAME_MEMBER(dl::versioned_tensor, DLManagedTensorVersioned, flags);
ASSERT_SAME_MEMBER(dl::versioned_tensor, DLManagedTensorVersioned, dl_tensor);
static_assert(sizeof(dl::exchange_api) == sizeof(DLPackExchangeAPI));
static_assert(offsetof(dl::exchange_api, older) == offsetof(DLPackExchangeAPIHeader, prev_api));
static_assert(offsetof(dl::exchange_api, export_managed) ==
              offsetof(DLPackExchangeAPI, managed_tensor_from_py_object_no_sync));
static_assert(offsetof(dl::exchange_api, export_borrowed) ==
              offsetof(DLPackExchangeAPI, dltensor_from_py_object_no_sync));
static_assert(dl::major_version == DLPACK_MAJOR_VERSION && dl::cpu_device == kDLCPU);
static_assert(dl::read_only_flag == DLPACK_FLAG_BITMASK_READ_ONLY);
static_assert(dl::copied_flag == DLPACK_FLAG_BITMASK_IS_COPIED);
static_assert(dl::padded_flag == DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED);

namespace {

struct tensor_fixture {
  std::array<float, 5> memory{9, 0, 1, 2, 3};
  std::array<std::int64_t, 2> shape{2, 2};
  std::array<std::int64_t, 2> strides{1, 2};
  DLManagedTensorVersioned managed{
      {1, 99},
      nullptr,
      nullptr,
      0,
      {memory.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), strides.data(), 4}};
  DLTensor& tensor = managed.dl_tensor;
};

}  // namespace

TEST_CASE_METHOD(tensor_fixture, "each DLPack struct converts to a view") {
  std::array<float, 4> out{};
  REQUIRE(dl::view(&managed)->copy_into(out));
  CHECK(out == std::array<float, 4>{0, 2, 1, 3});
  CHECK(dl::view(&managed)->writable());

  tensor.strides = nullptr;
  const DLManagedTensor legacy{tensor, nullptr, nullptr};
  REQUIRE(dl::view(&legacy)->copy_into(out));
  CHECK(out == std::array<float, 4>{0, 1, 2, 3});
  CHECK(!dl::view(&legacy)->writable());
  CHECK(!dl::view(&tensor)->writable());
  managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  CHECK(!dl::view(&managed)->writable());
  managed.flags = DLPACK_FLAG_BITMASK_IS_COPIED;  // a write would not reach the producer
  CHECK(!dl::view(&managed)->writable());
}

TEST_CASE_METHOD(tensor_fixture, "each DLPack type code maps to the dtype of the same name") {
  const auto get_dtype_name = [&](DLDataTypeCode code, std::uint8_t bits) {
    tensor.dtype = {static_cast<std::uint8_t>(code), bits, 1};
    const auto view = dl::view(&managed);
    return std::string(view ? name_of(view->type()) : "rejected");
  };
  CHECK(get_dtype_name(kDLBool, 8) == "bool");
  CHECK(get_dtype_name(kDLBfloat, 16) == "bfloat16");
  CHECK(get_dtype_name(kDLComplex, 64) == "complex64");
  CHECK(get_dtype_name(kDLFloat8_e3m4, 8) == "float8_e3m4");
  CHECK(get_dtype_name(kDLFloat8_e4m3, 8) == "float8_e4m3");
  CHECK(get_dtype_name(kDLFloat8_e4m3b11fnuz, 8) == "float8_e4m3b11fnuz");
  CHECK(get_dtype_name(kDLFloat8_e4m3fn, 8) == "float8_e4m3fn");
  CHECK(get_dtype_name(kDLFloat8_e4m3fnuz, 8) == "float8_e4m3fnuz");
  CHECK(get_dtype_name(kDLFloat8_e5m2, 8) == "float8_e5m2");
  CHECK(get_dtype_name(kDLFloat8_e5m2fnuz, 8) == "float8_e5m2fnuz");
  CHECK(get_dtype_name(kDLFloat8_e8m0fnu, 8) == "float8_e8m0fnu");
  CHECK(get_dtype_name(kDLFloat, 128) == "rejected");
  CHECK(get_dtype_name(kDLOpaqueHandle, 64) == "rejected");
  CHECK(get_dtype_name(kDLInt, 4) == "rejected");
  managed.flags = DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;
  CHECK(get_dtype_name(kDLInt, 4) == "int4");
  CHECK(get_dtype_name(kDLFloat4_e2m1fn, 4) == "float4_e2m1fn");
  CHECK(get_dtype_name(kDLFloat6_e2m3fn, 6) == "float6_e2m3fn");
  CHECK(get_dtype_name(kDLFloat6_e3m2fn, 6) == "float6_e3m2fn");
}

TEST_CASE_METHOD(tensor_fixture, "DLPack tensors that cannot be read are rejected") {
  CHECK(dl::view(static_cast<DLTensor*>(nullptr)).error().code() == ts::errc::invalid_data);
  tensor.byte_offset = UINT64_MAX;
  CHECK(dl::view(&tensor).error().code() == ts::errc::invalid_data);
  tensor.device = {kDLROCM, 3};
  CHECK(std::string(dl::view(&tensor).error().message())
            .starts_with("the tensor is on ROCm device 3"));
  managed.version.major = 2;
  CHECK(std::string(dl::view(&managed).error().message())
            .starts_with("DLPack 2.99 is not supported"));
}
