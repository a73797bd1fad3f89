// Copies into a type that the graph selects at run time, compiling only the requested kernels.
#pragma once

#include <cstdint>

#include "../../any_view.hpp"
#include "types.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf {

/// The element types that values can be converted into. Each adds to the compile time. A copy
/// between equal types needs no entry.
struct conversions {
  tensorspan::detail::kernel_table (*find)(
      dtype) noexcept;  ///< Returns nulls for an unlisted type.
};

namespace detail {

template <class... Types>
kernel_table select_finder(dtype type) noexcept {
  static_assert((is_destination_type(dtype_of<Types>) && ...),
                "tensorspan: values convert only into bool, integers, floats or complex numbers");
  return select_kernels<dtype_of<Types>...>(type);
}

/// Between equal types only bool has a kernel, which turns every nonzero byte into 1.
inline row_kernel find_identity_kernel(dtype type, cpu_level level,
                                       converter_mode /*mode*/) noexcept {
  return type == dtype::boolean ? get_converter<bool, bool>(level) : nullptr;
}

/// Copies `source`, in C order, into `size` elements of `type` at `data`.
inline status copy_converted(void* data, std::size_t size, dtype type, const any_view& source,
                             const copy_options& options, conversions allowed) noexcept {
  const destination identity(data, size, type, {&find_identity_kernel});
  if (type != source.type() || find_entry_point(identity, options) != nullptr) {
    if (const kernel_table kernels = allowed.find(type); kernels.find_converter != nullptr)
      return source.copy_into({data, size, type, kernels}, options);
    return status::failure(errc::unsupported_type, "cannot convert %s to %s, %s",
                           name_of(source.type()), name_of(type),
                           is_destination_type(type) ? "which converting_to<...> does not list"
                                                     : "which is copied only from itself");
  }
  if (is_destination_type(type)) return source.copy_into(identity);
  // TensorFlow's remaining types take one byte each.
  any_view bytes;
  TENSORSPAN_TRY(bytes.assign({.data = source.data(),
                               .type = dtype::uint8,
                               .shape = source.shape(),
                               .strides = source.byte_strides().data()}));
  return bytes.copy_into({data, size, dtype::uint8, {&find_identity_kernel}});
}

}  // namespace detail

/// `converting_to<float>` suffices for a model with float inputs, for any source type.
template <class... Types>
inline constexpr conversions converting_to{&detail::select_finder<Types...>};

}  // namespace tensorspan::inline TENSORSPAN_ABI::tf
