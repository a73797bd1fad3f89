// The buffer protocol.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "../imported_tensor.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

struct element_format {
  dtype type = dtype::none;
  std::endian order = std::endian::native;
};

/// Removes a leading byte-order character, as both struct formats and NumPy type strings have.
inline std::endian consume_byte_order(const char*& format, std::endian default_order) noexcept {
  switch (*format) {
    case '<': return ++format, std::endian::little;
    case '>':
    case '!': return ++format, std::endian::big;
    case '@':
    case '=':
    case '^':
    case '|': return ++format, std::endian::native;
    default: return default_order;
  }
}

/// Removes an item's own extents from the front of `format`, as in "3f" or "(2,3)f".
TENSORSPAN_COLD inline bool consume_item_shape(const char*& format, shape_buffer& shape) noexcept {
  const bool has_parentheses = *format == '(';
  do {
    if (has_parentheses) ++format;
    index_type extent = -1;
    for (; *format >= '0' && *format <= '9' && extent < INT32_MAX; ++format)
      extent = max_value<index_type>(extent, 0) * 10 + (*format - '0');
    if (extent <= 0 || ((has_parentheses || extent != 1) && !shape.push(extent))) return false;
  } while (has_parentheses && *format == ',');
  return !has_parentheses || *format++ == ')';
}

/// The kind comes from the letter and the size from `item_size`, since some letters' sizes depend
/// on the platform and the prefix. The two must agree: ctypes reports any union as "B". An item of
/// several numbers adds its extents to `item_shape`.
inline element_format parse_buffer_format(const char* format, std::size_t item_size,
                                          shape_buffer& item_shape) noexcept {
  if (format == nullptr) format = "B";
  std::endian order = consume_byte_order(format, std::endian::native);
  if (*format == '(' || (*format >= '0' && *format <= '9')) [[unlikely]] {
    if (!consume_item_shape(format, item_shape) || item_size % item_shape.size() != 0) return {};
    item_size /= item_shape.size();
    order = consume_byte_order(format, order);
  }
  const bool is_complex = format[0] == 'Z';
  if (is_complex) ++format;
  if (format[0] == '\0' || format[1] != '\0') return {};
  static constexpr struct {
    char letter;
    char kind;
    std::uint8_t sizes;  // the bitwise OR of the valid item sizes
  } letters[] = {{'f', 'f', 4},     {'d', 'f', 8},  {'B', 'u', 1},      {'l', 'i', 4 | 8},
                 {'i', 'i', 4},     {'q', 'i', 8},  {'e', 'f', 2},      {'?', 'b', 1},
                 {'b', 'i', 1},     {'h', 'i', 2},  {'H', 'u', 2},      {'I', 'u', 4},
                 {'L', 'u', 4 | 8}, {'Q', 'u', 8},  {'n', 'i', 4 | 8},  {'N', 'u', 4 | 8},
                 {'F', 'c', 8},     {'D', 'c', 16}, {'g', 'f', 8 | 16}, {'G', 'c', 16 | 32}};
  for (const auto& entry : letters) {
    if (entry.letter != format[0]) continue;
    if (((is_complex ? item_size / 2 : item_size) & entry.sizes) == 0 ||
        (is_complex && entry.kind != 'f'))
      break;
    return {dtype_from(is_complex ? 'c' : entry.kind, item_size), order};
  }
  return {};
}

/// Appends the axes of `item_shape` to `layout`, and assigns the result to `view`.
TENSORSPAN_COLD inline status assign_with_item_axes(memory_layout<Py_ssize_t> layout,
                                                    index_span item_shape,
                                                    any_view& view) noexcept {
  const std::size_t rank = layout.shape.size() + item_shape.size();
  if (rank > max_rank) return make_rank_limit_error();
  Py_ssize_t extents[max_rank];
  Py_ssize_t strides[max_rank];
  auto item_stride = static_cast<Py_ssize_t>(size_of(layout.type));
  for (std::size_t axis = rank; axis-- > layout.shape.size(); item_stride *= extents[axis]) {
    extents[axis] = static_cast<Py_ssize_t>(item_shape[axis - layout.shape.size()]);
    strides[axis] = item_stride;
  }
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    extents[axis] = layout.shape[axis];
    if (layout.strides != nullptr) strides[axis] = layout.strides[axis];
  }
  if (layout.strides != nullptr) layout.strides = strides;
  layout.shape = {extents, rank};
  return view.assign(layout);
}

TENSORSPAN_NOINLINE inline status open_buffer(PyObject* object, const type_info& /*info*/,
                                              imported_tensor& out) noexcept {
  const Py_buffer* const buffer = out.handle.acquire_buffer(object, PyBUF_RECORDS_RO);
  if (buffer == nullptr) return make_python_error();
  shape_buffer item_shape;
  const element_format format =
      parse_buffer_format(buffer->format, static_cast<std::size_t>(buffer->itemsize), item_shape);
  if (format.type == dtype::none) {
    return status::failure(errc::unsupported_type,
                           "the buffer's format '%.40s', with %zd-byte items, is not a number",
                           buffer->format != nullptr ? buffer->format : "", buffer->itemsize);
  }
  if (buffer->ndim < 0 || (buffer->ndim > 0 && buffer->shape == nullptr) ||
      buffer->suboffsets != nullptr) {
    return status::failure(errc::unsupported_type, "the buffer has no shape, or is indirect");
  }
  const memory_layout<Py_ssize_t> layout{
      .data = buffer->buf,
      .type = format.type,
      .shape = {buffer->shape, static_cast<std::size_t>(buffer->ndim)},
      .strides = buffer->strides,
      .byte_order = format.order,
      .writable = buffer->readonly == 0};
  TENSORSPAN_TRY(item_shape.rank() == 0
                     ? out.view.assign(layout)
                     : assign_with_item_axes(layout, item_shape.extents(), out.view));
  out.set_form(tensor_form::strided, route::buffer, ref::borrow(object));
  return {};
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
