// Copies the strings of several pieces, each with its own storage, into offsets and bytes.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "../traversal.hpp"
#include "imported_strings.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Defined in open.hpp.
TENSORSPAN_HIDDEN status open_string_storage(imported_strings& strings) noexcept;

/// The indices of a piece's strings in the whole tensor, for error messages.
struct piece_position {
  index_span shape;
  std::size_t first;
  std::size_t step = 1;
};

/// Returns the error for the first invalid string of `view`, or else `failure`.
TENSORSPAN_COLD inline status locate_string_error(const strings_view& view, piece_position position,
                                                  const status& failure) noexcept {
  for (std::size_t i = 0; i < view.size(); ++i) {
    string_element element{};
    index_type length = 0;
    view.read(i, {&element, 1});
    TENSORSPAN_TRY(
        check_element(element, position.shape, position.first + i * position.step, length));
  }
  return failure;
}

/// Appends the strings of `tensor` to the offsets and bytes of `out`.
inline status append_strings(imported_tensor&& tensor, piece_position position,
                             imported_strings& out) noexcept {
  imported_strings piece;
  piece.tensor = std::move(tensor);
  TENSORSPAN_TRY(open_string_storage(piece));
  // Allocates the offsets first: a broadcast array can have too many strings to measure.
  const std::size_t count = piece.shape.size();
  TENSORSPAN_TRY(out.offsets.grow(out.offsets.size() == 0 ? count + 1 : count));
  const std::span offsets{out.offsets.end() - count - 1, count + 1};
  return piece.with_view([&](const strings_view& view) {
    const result<std::size_t> size = view.text_size();
    if (!size) return locate_string_error(view, position, size.error());
    const auto base = static_cast<index_type>(out.bytes.size());
    TENSORSPAN_TRY(out.bytes.grow(*size));
    TENSORSPAN_TRY(
        view.copy_into(offsets, {out.bytes.data() + base, *size}, {.preserve_on_error = false})
            .error());
    if (offsets.back() != static_cast<index_type>(*size))
      return status::failure(errc::invalid_data, "the strings changed while they were being read");
    for (index_type& offset : offsets) offset += base;
    return status();
  });
}

/// Gathers a sequence whose rows are not all lists.
class string_gatherer final : public sequence_traversal {
 public:
  explicit string_gatherer(imported_strings& out) noexcept
      : sequence_traversal(out.tensor, true), out_(out) {}

  status gather() noexcept {
    TENSORSPAN_TRY(run());
    return flush();
  }

 private:
  /// String objects are collected in a list, which is then one piece.
  static constexpr Py_ssize_t max_pending_count = 1024;

  status visit_plain_items(PyObject* /*row*/, Py_ssize_t& /*index*/,
                           Py_ssize_t /*end*/) noexcept override {
    return {};
  }

  status visit_element(PyObject* item, const type_info& /*info*/) noexcept override {
    if (!pending_) pending_ = call_api(PyList_New, 0);
    if (!pending_ || call_foreign(PyList_Append, pending_.get(), item) != 0)
      return make_python_error();
    const bool is_string = PyUnicode_Check(item) || PyBytes_Check(item);
    return is_string && Py_SIZE(pending_.get()) < max_pending_count ? status() : flush();
  }

  status visit_tensor(imported_tensor& tensor) noexcept override {
    TENSORSPAN_TRY(flush());
    const status outcome = append(tensor);
    return outcome ? status() : add_context(outcome);
  }

  bool keeps_tensor(std::size_t /*size*/, const type_info& /*info*/) const noexcept override {
    return true;
  }

  status flush() noexcept {
    if (!pending_) return {};
    const ref items = std::move(pending_);
    imported_tensor list({.expects_strings = true});
    TENSORSPAN_TRY(resolve(items.get(), list));
    return append(list);
  }

  status append(imported_tensor& tensor) noexcept {
    const piece_position position{out_.shape.extents(),
                                  std::exchange(count_, count_ + tensor.size())};
    return append_strings(std::move(tensor), position, out_);
  }

  imported_strings& out_;
  ref pending_;
  std::size_t count_ = 0;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
