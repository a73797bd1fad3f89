// The option_hooks: masked values, and the items of a list that need padding.
#pragma once

#include "write.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Writes `count` elements of a masked tensor, from index `first` in C order.
template <class Tag>
status write_masked_range(const imported_tensor& tensor, index_type first, index_type count,
                          writer& out) noexcept {
  const any_view& flags = tensor.parts[0].view;
  const strided_elements values = tensor.view.elements();
  if (!out.has_missing())
    TENSORSPAN_TRY(
        check_present(tensor, static_cast<std::size_t>(first), static_cast<std::size_t>(count)));
  TENSORSPAN_TRY(out.check_disjoint(flags.elements()));
  region elements;
  make_region(elements, values, 0);
  // Each step takes as much as it can of a run along the innermost axis.
  for (index_type position = first, end = first + count; position < end;) {
    const auto* data = static_cast<const std::byte*>(values.data);
    for (index_type i = 0, rest = position; i < elements.rank; rest /= elements.axes[i++].extent)
      data += rest % elements.axes[i].extent * elements.axes[i].source_stride;
    const index_type stride = elements.axes[0].source_stride, extent = elements.axes[0].extent;
    const index_type length = min_value(extent - position % extent, end - position);
    const auto write_range = [&](index_type begin, index_type size) {
      if (stride == static_cast<index_type>(size_of(values.type)))
        return out.write(data + begin * stride, values.type, static_cast<std::size_t>(size),
                         values.swapped);
      return out.write({data + begin * stride, values.type, values.swapped, {&size, 1}, &stride});
    };
    const missing_mask mask{static_cast<const std::byte*>(flags.data()), position, false};
    TENSORSPAN_TRY(out.has_missing() ? out.extension()->write_masked(out, mask, length, write_range)
                                     : write_range(0, length));
    position += length;
  }
  return {};
}

/// Writes the part of a masked tensor that starts at element `first` and has the last axes of
/// `shape`, each padded to its extent there.
template <class Tag>
status write_padded_masked(const imported_tensor& tensor, index_type& first, index_span shape,
                           writer& out) noexcept {
  const index_type extent = tensor.extents().last(shape.size())[0];
  index_type gap = shape[0] - extent;
  for (const index_type inner : shape.subspan(1)) gap *= inner;
  if (shape.size() == 1)
    TENSORSPAN_TRY(
        write_masked_range<Tag>(tensor, std::exchange(first, first + extent), extent, out));
  for (index_type i = 0; shape.size() > 1 && i < extent; ++i)
    TENSORSPAN_TRY(write_padded_masked<Tag>(tensor, first, shape.subspan(1), out));
  return out.extension()->write_padding(out, static_cast<std::size_t>(gap));
}

/// Writes `item` as part of the larger `shape`, which has its rank. It may end before the last
/// rows.
template <class Tag>
status write_padded_item(const imported_tensor& item, index_span shape, writer& out) noexcept {
  if (index_type first = 0; item.form == tensor_form::masked)
    return write_padded_masked<Tag>(item, first, shape, out);
  if (item.form == tensor_form::strided) {
    any_view view;
    TENSORSPAN_TRY(get_current_view(item, view));
    return out.extension()->write_padded(out, view.elements(), shape);
  }
  if (item.form == tensor_form::sparse) {
    imported_tensor dense;
    TENSORSPAN_TRY(materialize(item, dense));
    return write_padded_item<Tag>(dense, shape, out);
  }
  if (item.form == tensor_form::arrow) {
    arrow::detail::tensor_reader reader(item.chunks);
    TENSORSPAN_TRY(reader.open());
    if (reader.get_last_variable_axis() != 0) TENSORSPAN_TRY(reader.set_list_lengths(shape, true));
    if (matches_shape(reader.shape().extents().subspan(1), shape.subspan(1)))
      return write_numbers(reader, out);
  }
  return make_expected_shape_error(item.extents(), shape);
}

template <class Tag>
TENSORSPAN_HIDDEN inline constexpr option_hooks hooks_for{
    [](const imported_tensor& tensor, index_type first, index_type count, writer& out) noexcept {
      const index_span shape = tensor.extents();
      const index_type row_size =
          static_cast<index_type>(tensor.size()) / (shape.empty() ? 1 : shape[0]);
      return write_masked_range<Tag>(tensor, first * row_size, count * row_size, out);
    },
    &write_padded_item<Tag>};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
