// The member functions of py::source.
#pragma once

#include "../../python/source.hpp"
// Python.h comes first.
#include <cstddef>
#include <span>
#include <type_traits>

#include "numbers/options.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py {

template <class Tag>
dims source::shape() const noexcept {
  std::size_t size = 0;
  bool is_ragged = false;
  return state_.get_shape<Tag>(size, is_ragged);
}

template <class Tag>
std::size_t source::size() const noexcept {
  std::size_t size = 0;
  bool is_ragged = false;
  return state_.get_shape<Tag>(size, is_ragged), size;
}

template <class Tag>
bool source::is_ragged() const noexcept {
  std::size_t size = 0;
  bool is_ragged = false;
  return state_.get_shape<Tag>(size, is_ragged), is_ragged;
}

template <class Tag>
status source::copy_row_lengths(std::span<index_type> lengths) const noexcept {
  TENSORSPAN_TRY(state_.check_measuring());
  return detail::copy_row_lengths<Tag>(tensor(), lengths);
}

template <class Tag>
result<dtype> source::find_common_type() const noexcept {
  TENSORSPAN_TRY(state_.check_measuring());
  detail::tensor_measurer<Tag> measurer(true);
  TENSORSPAN_TRY(measurer.add(tensor()));
  return measurer.get_type();
}

inline status source::expect_shape(const dims& expected) const noexcept {
  TENSORSPAN_TRY(state_.check_measuring());
  const status outcome = detail::expect_shape(tensor().extents(), expected);
  return outcome ? status() : detail::diagnose_shape_error(tensor(), outcome);
}

inline result<std::size_t> source::count_rows(extent_value width) const noexcept {
  const result<std::size_t> count = detail::count_rows(tensor().extents(), width);
  if (count) return count;
  return detail::diagnose_shape_error(tensor(), count.error());
}

template <class Tag>
status source::copy_into(const destination& out, const copy_options& options) const noexcept {
  TENSORSPAN_TRY(state_.check_measuring());
  if (const detail::entry_point run_request = detail::find_entry_point(out, options))
    return detail::copy_with_options<Tag>(run_request, tensor(), out, options);
  return detail::copy_tensor(tensor(), detail::with_plane_kernels<Tag>(out), options);
}

template <class Tag>
status source::copy_into(const destination& out, cast policy) const noexcept {
  TENSORSPAN_TRY(state_.check_measuring());
  if (out.entry_point() != nullptr) return detail::copy_into_view(tensor(), out, {policy});
  return detail::copy_tensor(tensor(), detail::with_plane_kernels<Tag>(out), {policy});
}

inline result<any_view> source::view() const& noexcept {
  result<any_view> memory{std::in_place};
  if (const status outcome = state_.get_view(*memory); !outcome) memory = outcome;
  return memory;
}

inline result<any_view> source::mutable_view() const& noexcept {
  result<any_view> memory = view();
  if (!memory) return memory;
  TENSORSPAN_TRY(memory->writable() ? state_.record_write() : detail::make_read_only_error());
  return memory;
}

template <class T, std::size_t Rank>
result<tensor_view<T, Rank>> source::view() const& noexcept {
  const result<any_view> memory = view();
  if (!memory) return memory.error();
  result<tensor_view<T, Rank>> typed_view = memory->as<T, Rank>();
  if (!std::is_const_v<T> && typed_view) TENSORSPAN_TRY(state_.record_write());
  return typed_view;
}

template <class Scratch, class T>
result<std::span<const T>> source::borrow_or_copy(Scratch&& scratch, cast policy) const& {
  static_assert(std::is_lvalue_reference_v<Scratch> || std::ranges::enable_borrowed_range<Scratch>,
                "tensorspan: the scratch buffer must not be a temporary container");
  TENSORSPAN_TRY(state_.check_measuring());
  const std::size_t size = tensor().size();
  if (type() == dtype_of<T> && !state_.is_encoded()) {
    const auto memory = view<const T>();
    if (memory && memory->is_contiguous()) return std::span<const T>{memory->data_handle(), size};
    if (memory.error().code() == errc::python_error) return memory.error();
  }
  if constexpr (requires { scratch.resize(size); }) scratch.resize(size);
  const std::span<T> buffer{scratch};
  if (buffer.size() < size) return detail::make_size_error(tensor().extents(), size, buffer.size());
  TENSORSPAN_TRY(detail::copy_tensor(tensor(), detail::with_plane_kernels<void>(buffer.first(size)),
                                     {.policy = policy, .preserve_on_error = false}));
  return std::span<const T>{buffer.first(size)};
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py
