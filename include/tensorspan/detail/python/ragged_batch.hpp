// The member functions of py::ragged_batch.
#pragma once

#include "../../python/ragged_batch.hpp"
// Python.h comes first.
#include <cstddef>
#include <span>
#include <utility>

namespace tensorspan::inline TENSORSPAN_ABI::py {
namespace detail {

/// Sets `lists` to the rows of a tensor that is one chunk of Arrow lists with no null row, directly
/// over their values. Returns that level, or else null.
inline const arrow::detail::level* find_plain_lists(arrow::detail::tensor_reader& reader,
                                                    arrow::detail::slice& lists) noexcept {
  const auto chunks = reader.data().arrays();
  if (chunks.size() != 1 || !reader.open() || reader.is_matrix() || !reader.check_rows())
    return nullptr;
  const arrow::detail::column_type& type = reader.only_column().type();
  lists = reader.get_rows(chunks[0], 0);
  const bool is_plain = type.depth == 2 && type.levels[0].kind == arrow::detail::level_kind::list &&
                        type.leaf().kind == arrow::detail::level_kind::primitive &&
                        lists.check(2) && lists.find_first_null() == lists.count;
  return is_plain ? type.levels : nullptr;
}

}  // namespace detail

template <class T>
result<ragged_batch<T>> ragged_batch<T>::make(source&& tensor, cast policy) noexcept {
  ragged_batch output;
  output.tensor_ = std::move(tensor);
  const index_span shape = output.tensor_.tensor().extents();
  if (!shape.empty() && shape[0] == 0) return output;
  if (shape.size() != 2) return detail::make_rank_error(shape, 2);
  TENSORSPAN_TRY(output.find_offsets());
  TENSORSPAN_TRY(output.find_values(policy));
  return output;
}

template <class T>
status ragged_batch<T>::find_offsets() noexcept {
  const detail::imported_tensor& tensor = tensor_.tensor();
  const auto row_count = static_cast<std::size_t>(tensor.extents()[0]);
  TENSORSPAN_TRY(copied_offsets_.grow(row_count + 1));
  TENSORSPAN_TRY(tensor_.copy_row_lengths({copied_offsets_.data() + 1, row_count}));
  copied_offsets_[0] = 0;
  for (std::size_t i = 1; i <= row_count; ++i) {
    if (copied_offsets_[i] > INT64_MAX - copied_offsets_[i - 1])
      return detail::make_extent_error(1, copied_offsets_[i]);
    copied_offsets_[i] += copied_offsets_[i - 1];
  }
  offsets_ = {copied_offsets_.data(), row_count + 1};
  return {};
}

template <class T>
status ragged_batch<T>::find_values(cast policy) noexcept {
  const detail::imported_tensor& tensor = tensor_.tensor();
  const auto size = static_cast<std::size_t>(offsets_.back());
  if (tensor.form == detail::tensor_form::arrow && size != 0) {
    arrow::detail::tensor_reader reader(tensor.chunks);
    arrow::detail::slice lists{};
    if (const arrow::detail::level* const level = detail::find_plain_lists(reader, lists)) {
      const arrow::detail::slice items{lists.get_child(0), lists.get_integer(1, level->type, 0),
                                       offsets_.back()};
      TENSORSPAN_TRY(items.check(2));
      const std::byte* const offsets = lists.get_entries(1, size_of(level->type));
      if (level->type == dtype::int64 && items.first == 0 &&
          detail::get_misalignment(offsets, alignof(index_type)) == 0) {
        offsets_ = {reinterpret_cast<const index_type*>(offsets), offsets_.size()};
        copied_offsets_ = {};
      }
      if (tensor.type() == dtype_of<T> && dtype_of<T> != dtype::boolean &&
          items.find_first_null() == items.count &&
          detail::get_misalignment(items.get_entries(1, sizeof(T)), alignof(T)) == 0)
        return values_ = {reinterpret_cast<const T*>(items.get_entries(1, sizeof(T))), size},
               status();
    }
  }

  TENSORSPAN_TRY(copied_values_.grow(size));
  const std::span<T> values{copied_values_.data(), size};
  values_ = values;
  const copy_options options{.policy = policy, .preserve_on_error = false};
  if (tensor.form == detail::tensor_form::arrow)
    return arrow::detail::concatenate_rows<T>(tensor.chunks, values, policy);
  if (tensor.form != detail::tensor_form::sequence)
    return detail::copy_tensor(tensor, detail::with_plane_kernels(values), options);
  for (std::size_t i = 0; i < rows(); ++i) {
    detail::ref item;
    TENSORSPAN_TRY(
        detail::get_item(tensor.owner.get(), tensor.is_mapping, static_cast<Py_ssize_t>(i), item));
    const std::span<T> row{values.data() + offsets_[i], values.data() + offsets_[i + 1]};
    const status outcome = item.get() == Py_None ? detail::make_missing_value_error({}, 0, "None")
                                                 : detail::copy_vector(item.get(), row, options);
    if (!outcome) return detail::add_item_context(outcome, {{}, i});
  }
  return {};
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py
