// Python string tensors: py::acquire_strings. Opt-in; python.hpp does not include it.
#pragma once

#include "../python.hpp"
// Python.h comes first.
#include <cstddef>
#include <span>

#include "../detail/python/strings/open.hpp"
#include "../strings.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py {

struct string_options {
  /// If true, the only objects that count as strings are bytes and exact str, and the items of an
  /// object array are never rows.
  bool strict = false;
};

/// A Python string tensor, kept alive. Move-only. It stays valid while other Python code runs: each
/// call reads their current values. The members are those of strings_view.
class string_source {
 public:
  /// An empty vector.
  string_source() noexcept { static_cast<void>(data_.shape.push(0)); }

  dims shape() const noexcept { return data_.shape.extents(); }
  std::size_t rank() const noexcept { return shape().size(); }
  std::size_t size() const noexcept { return data_.shape.size(); }

  /// The bytes that are read for each string: the item size of a fixed-width array, or else a
  /// typical value. Use it to decide whether a call is long enough to release the GIL.
  std::size_t estimated_item_size() const noexcept { return data_.item_size; }

  /// Whether the strings are Python objects. If not, only the destructor needs the GIL.
  bool needs_gil() const noexcept { return data_.needs_gil(); }

  /// Returns `function(view)`, a status or a result. The view and its strings are valid during that
  /// call only, which must neither run Python code, nor release or wait for the GIL.
  template <class Function>
  auto with_view(Function&& function) const noexcept {
    return data_.with_view(function);
  }

  result<std::size_t> packed_size() const noexcept {
    return with_view([](const strings_view& view) { return view.packed_size(); });
  }

  result<std::size_t> text_size() const noexcept {
    return with_view([](const strings_view& view) { return view.text_size(); });
  }

  result<std::size_t> pack_into(std::span<std::byte> out,
                                const copy_options& options = {}) const noexcept {
    return with_view([=](const strings_view& view) { return view.pack_into(out, options); });
  }

  template <std::integral Offset, std::size_t Extent>
  result<offset_strings<Offset>> copy_into(std::span<Offset, Extent> offsets, std::span<char> bytes,
                                           const copy_options& options = {}) const noexcept {
    return with_view(
        [=](const strings_view& view) { return view.copy_into(offsets, bytes, options); });
  }

 private:
  friend result<string_source> acquire_strings(PyObject* object, string_options options) noexcept;

  detail::shutdown_safe<detail::imported_strings> data_;
};

/// Opens any Python tensor of strings, and finds its shape. Its elements are checked as they are
/// read.
inline result<string_source> acquire_strings(PyObject* object, string_options options) noexcept {
  result<string_source> acquired{std::in_place};
  acquired->data_.is_strict = options.strict;
  if (const status opened = detail::import_strings(object, acquired->data_); !opened)
    acquired = opened;
  return acquired;
}

inline result<string_source> acquire_strings(PyObject* object) noexcept {
  return acquire_strings(object, {});
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py
