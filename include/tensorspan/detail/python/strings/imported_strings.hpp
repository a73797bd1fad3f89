// An imported tensor of strings, and the construction of its strings_view.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "../imported_tensor.hpp"
// Python.h comes first.
#include "../../../arrow/strings.hpp"
#include "../../../strings.hpp"
#include "../../growable_array.hpp"
#include "../../indices.hpp"
#include "objects.hpp"
#include "string_dtype.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Move-only; keeps the memory that it describes alive.
struct imported_strings {
  enum class storage : std::uint8_t {
    viewed,        ///< `view` is complete: NumPy's S and U, and Arrow.
    raw_bytes,     ///< `data` and `strides` give items of `item_size` bytes: NumPy's V.
    string_dtype,  ///< `data` and `strides` give the items, and `numpy_dtype` their allocator.
    object_array,  ///< `data` and `strides` give the items.
    nested_lists,  ///< `data` is nested lists and tuples, or one string.
    gathered,      ///< `offsets` and `bytes`.
    dictionary,    ///< `tensor.parts[0]` has the indices into `offsets`.
  };

  bool needs_gil() const noexcept {
    return form == storage::object_array || form == storage::nested_lists;
  }

  /// Returns `function(view)`, a status or a result. `function` must not run Python code.
  template <class Function>
  auto with_view(Function&& function) const noexcept
      -> decltype(function(std::declval<const strings_view&>())) {
    using outcome = decltype(function(view));
    const auto call_with_reader = [&](const void* state, string_reader reader) -> outcome {
      const result<strings_view> reader_view = strings_view::of_reader(
          {state, 1, shape.extents(), is_strided ? strides : nullptr}, reader);
      if (!reader_view) return reader_view.error();
      return function(*reader_view);
    };
    if (form == storage::viewed) return function(view);
    if (form == storage::string_dtype) {
      const numpy::string_dtype_reader reader(numpy_api, data, numpy_dtype.get(), null);
      return call_with_reader(&reader, &numpy::string_dtype_reader::read);
    }
    if (needs_gil()) {
      const object_reader reader(data, shape.extents(), is_strict);
      return call_with_reader(&reader, form == storage::nested_lists ? &object_reader::read_rows
                                                                     : &object_reader::read_array);
    }
    return call_with_reader(this, form == storage::raw_bytes  ? &read_raw_bytes
                                  : form == storage::gathered ? &read_gathered
                                                              : &read_dictionary);
  }

  imported_tensor tensor{{.expects_strings = true}};
  storage form = storage::viewed;
  bool is_strided = false;
  bool is_strict = false;  ///< Set before opening: only bytes and exact str objects are strings.
  std::size_t item_size = 16;  ///< The bytes that are read for each string, or an estimate.
  shape_buffer shape;
  index_type strides[max_rank] = {};
  const void* data = nullptr;

  void** numpy_api = nullptr;
  ref numpy_dtype;
  string_element null{};  ///< The value of a StringDType's missing entry.
  ref null_text;

  growable_array<index_type> offsets;
  growable_array<char> bytes;
  arrow::string_source columns;
  strings_view view;

 private:
  string_element get_gathered(index_type index) const noexcept {
    const index_type* const bounds = offsets.data() + index;
    return {bytes.data() + bounds[0], static_cast<std::size_t>(bounds[1] - bounds[0]),
            string_form::bytes};
  }

  static std::size_t read_raw_bytes(const void* state, index_type offset, index_type stride,
                                    std::span<string_element> out) noexcept {
    const auto& self = *static_cast<const imported_strings*>(state);
    for (string_element& element : out) {
      element = {static_cast<const char*>(self.data) + offset, self.item_size, string_form::bytes};
      offset += stride;
    }
    return out.size();
  }

  static std::size_t read_gathered(const void* state, index_type index, index_type stride,
                                   std::span<string_element> out) noexcept {
    for (string_element& element : out) {
      element = static_cast<const imported_strings*>(state)->get_gathered(index);
      index += stride;
    }
    return out.size();
  }

  static std::size_t read_dictionary(const void* state, index_type index, index_type /*stride*/,
                                     std::span<string_element> out) noexcept {
    const auto& self = *static_cast<const imported_strings*>(state);
    index_type codes[string_batch_size];
    const std::size_t count = min_value(out.size(), std::size(codes));
    load_indices(self.tensor.parts[0].view.elements(), index, {codes, count});
    const auto category_count = static_cast<index_type>(self.tensor.parts[1].size());
    for (std::size_t i = 0; i < count; ++i) {
      out[i] = codes[i] < 0 ? string_element::fault(string_form::missing, "NA")
               : codes[i] < category_count
                   ? self.get_gathered(codes[i])
                   : string_element::fault(string_form::corrupt, "its code exceeds the categories");
    }
    return count;
  }
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
