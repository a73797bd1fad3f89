// Creates TF_Tensors from views. TensorFlow aborts on invalid dims, which a view cannot have.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "../../any_view.hpp"
#include "conversions.hpp"
#include "types.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf {
namespace detail {

/// TF_NewTensor copies memory with a smaller alignment. Builds for narrower vectors may require
/// less.
inline constexpr std::uintptr_t borrowing_alignment = 64;

/// Allocates a tensor of `count` uninitialised elements of `element_size` bytes.
inline result<tensor> allocate_tensor(int code, const dims& shape, std::size_t count,
                                      std::size_t element_size) noexcept {
  // TensorFlow's allocator may retry for ten seconds before it fails.
  constexpr auto max_bytes = min_value<std::uint64_t>(std::uint64_t{1} << 40, PTRDIFF_MAX / 2);
  if (count > max_bytes / element_size)
    return status::failure(errc::limit_exceeded,
                           "a tensor of shape %s exceeds the limit of %llu bytes",
                           tuple_text(shape).c_str(), static_cast<unsigned long long>(max_bytes));
  tensor created(TF_AllocateTensor(static_cast<TF_DataType>(code), shape.data(),
                                   static_cast<int>(shape.size()), count * element_size));
  if (created && (count == 0 || TF_TensorData(created.get()) != nullptr)) return created;
  return status::failure(errc::out_of_memory, "could not allocate a tensor of shape %s",
                         tuple_text(shape).c_str());
}

/// Whether TensorFlow can read `source` without a copy. Bool bytes might be other than 0 and 1.
inline bool can_borrow(const any_view& source, dtype type) noexcept {
  return source.type() == type && to_code(type) != 0 && type != dtype::boolean &&
         source.is_contiguous() && source.byte_order() == std::endian::native &&
         source.size() != 0 &&
         reinterpret_cast<std::uintptr_t>(source.data()) % borrowing_alignment == 0;
}

/// A tensor over memory that can_borrow accepts, or null if TensorFlow would not share it.
inline tensor wrap_memory(const any_view& source, const dims& shape) noexcept {
  tensor created(TF_NewTensor(
      static_cast<TF_DataType>(to_code(source.type())), shape.data(),
      static_cast<int>(shape.size()), const_cast<void*>(source.data()),
      source.size() * size_of(source.type()), [](void*, std::size_t, void*) {}, nullptr));
  if (created && TF_TensorData(created.get()) != source.data()) created.reset();
  return created;
}

inline result<tensor> copy(const any_view& source, dtype type, cast policy,
                           conversions allowed) noexcept {
  const int code = to_code(type);
  if (code == 0)
    return status::failure(errc::unsupported_type, "TensorFlow has no %s", name_of(type));
  result<tensor> created = allocate_tensor(code, source.shape(), source.size(), size_of(type));
  if (created)
    TENSORSPAN_TRY(copy_converted(TF_TensorData(created->get()), source.size(), type, source,
                                  {.policy = policy, .preserve_on_error = false}, allowed));
  return created;
}

}  // namespace detail

/// A new tensor with the view's shape, type and values.
inline result<tensor> copy(const any_view& source) noexcept {
  return detail::copy(source, source.type(), cast::checked, converting_to<>);
}

/// As copy(source), converted to T: `copy<float>(pixels)`.
template <class T>
result<tensor> copy(const any_view& source, cast policy = cast::checked) noexcept {
  return detail::copy(source, dtype_of<T>, policy, converting_to<T>);
}

/// A tensor over the view's own memory if that is contiguous, native and aligned to 64 bytes, and a
/// copy otherwise. Keep the memory alive and unchanged while TensorFlow may read it: through this
/// tensor, through an output that aliases it, or through a variable that was assigned from it.
inline result<tensor> borrow(const any_view& source) noexcept {
  if (detail::can_borrow(source, source.type())) {
    if (tensor created = detail::wrap_memory(source, source.shape())) return created;
  }
  return copy(source);
}

/// As borrow(source), but converts and copies if the element type of `source` is not T.
template <class T>
result<tensor> borrow(const any_view& source, cast policy = cast::checked) noexcept {
  return source.type() == dtype_of<T> ? borrow(source) : copy<T>(source, policy);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::tf
