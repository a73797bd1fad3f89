// A borrowed tensor of strings, however they are stored.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <type_traits>

#include "../../any_view.hpp"
#include "../../shape.hpp"
#include "../../status.hpp"
#include "element.hpp"
#include "estimate.hpp"
#include "offsets.hpp"
#include "validate.hpp"

namespace tensorspan::inline TENSORSPAN_ABI {

/// Strided items, one for each string.
struct string_layout {
  const void* data = nullptr;  ///< The first item in C order. Any alignment.
  std::size_t item_size = 1;   ///< In bytes.
  dims shape = {};
  const index_type* strides = nullptr;  ///< In bytes; may be negative or zero. Null means C order.
};

/// A shape, and how to fetch each string. It owns nothing and is trivially copyable. No member
/// allocates or locks. Strings are visited in C order; text is written as UTF-8.
class strings_view {
 public:
  /// An empty vector.
  strings_view() noexcept { static_cast<void>(shape_.push(0)); }

  /// A vector of std::string, std::string_view or the like.
  template <class String, std::size_t Extent>
    requires std::convertible_to<const String&, std::string_view>
  strings_view(std::span<String, Extent> strings) noexcept {
    const index_type extent[] = {static_cast<index_type>(strings.size())};
    *this = *of_items({strings.data(), sizeof(String), extent}, [](const void* item) {
      return std::string_view(*static_cast<const String*>(item));
    });
  }

  /// Items that are bytes, padded with NULs, as in NumPy's S.
  static result<strings_view> of_padded_bytes(const string_layout& layout) noexcept {
    return make(layout, string_form::bytes, nullptr);
  }

  /// Items that are code points, padded with NULs, as in NumPy's U.
  static result<strings_view> of_padded_utf32(const string_layout& layout,
                                              std::endian order = std::endian::native) noexcept {
    if (layout.item_size % 4 != 0)
      return status::failure(errc::invalid_data, "a UTF-32 item cannot have %zu bytes",
                             layout.item_size);
    const bool native = order == std::endian::native;
    return make(layout, native ? string_form::utf32 : string_form::utf32_swapped, nullptr);
  }

  /// Items that refer to their strings, such as TF_TString. `Access` is a lambda with no captures,
  /// from an item's address to a std::string_view or a string_element.
  template <class Access>
    requires std::is_empty_v<Access> && std::invocable<Access, const void*>
  static result<strings_view> of_items(const string_layout& layout, Access) noexcept {
    return of_reader(layout, &read_items<Access>);
  }

  /// Strings that `reader` fetches. It alone interprets `layout.data` and the offsets, so with an
  /// item size of 1 and no strides, they can be any state and element indices.
  static result<strings_view> of_reader(const string_layout& layout,
                                        string_reader reader) noexcept {
    return make(layout, string_form::bytes, reader);
  }

  std::size_t rank() const noexcept { return shape_.rank(); }
  std::size_t size() const noexcept { return shape_.size(); }
  dims shape() const noexcept { return shape_.extents(); }

  /// The string at `index` in C order, without a copy. Fails for code points, which have to be
  /// encoded: see copy_into.
  result<std::string_view> at(std::size_t index) const noexcept {
    if (index >= size())
      return status::failure(errc::size_mismatch,
                             "string index %zu is out of range for %zu strings", index, size());
    string_element element{};
    read(index, {&element, 1});
    if (!element.is_string()) return detail::make_element_error(element, shape(), index);
    if (!element.is_verbatim())
      return status::failure(errc::dtype_mismatch, "the string at %s is not stored as bytes",
                             detail::index_text(shape(), index).c_str());
    return std::string_view(static_cast<const char*>(element.data), element.size);
  }

  /// The bytes that pack_into writes. Reads and checks every string.
  result<std::size_t> packed_size() const noexcept {
    return measure({max_packed_length, length_prefix_size});
  }

  /// A size, estimated from a sample, that very likely suffices for pack_into and exceeds the need
  /// by a few percent, or 0 for no estimate. It saves the pass that packed_size makes; ask that if
  /// pack_into then fails with errc::size_mismatch.
  std::size_t likely_packed_size() const noexcept { return detail::estimate_packed_size(rows_); }

  /// The bytes that copy_into writes. Reads and checks every string.
  result<std::size_t> text_size() const noexcept { return measure({INT64_MAX, 0}); }

  /// Writes each string after its length, a little-endian uint32, and returns the bytes used. A
  /// failed call leaves `out` unchanged, unless `options` says otherwise. A successful one may
  /// overwrite the rest of `out`, with zeros or bytes of these strings.
  result<std::size_t> pack_into(std::span<std::byte> out,
                                const copy_options& options = {}) const noexcept {
    const output_limits limits{max_packed_length, length_prefix_size, out.size()};
    const std::span<const std::byte> destinations[] = {out};
    TENSORSPAN_TRY(check_destinations(destinations, limits, options));
    detail::prefix_sink sink{{out.data(), static_cast<index_type>(out.size())}};
    if (detail::write_strings(rows_, sink)) return static_cast<std::size_t>(sink.used);
    return diagnose_failure(limits);
  }

  /// Writes the strings end to end, and size() + 1 offsets from 0. Otherwise as pack_into.
  template <std::integral Offset, std::size_t Extent>
  result<offset_strings<Offset>> copy_into(std::span<Offset, Extent> offsets, std::span<char> bytes,
                                           const copy_options& options = {}) const noexcept {
    if (offsets.size() != size() + 1)
      return status::failure(errc::size_mismatch, "%zu strings need %zu offsets, got %zu", size(),
                             size() + 1, offsets.size());
    const output_limits limits{INT64_MAX, 0, bytes.size(), (std::numeric_limits<Offset>::max)()};
    const std::span<const std::byte> destinations[] = {std::as_bytes(offsets),
                                                       std::as_bytes(bytes)};
    TENSORSPAN_TRY(check_destinations(destinations, limits, options));
    offsets[0] = 0;
    detail::offset_sink<Offset> sink{{std::as_writable_bytes(bytes).data(), limits.get_max_total()},
                                     offsets.data() + 1};
    if (detail::write_strings(rows_, sink))
      return offset_strings<Offset>{offsets, bytes.first(static_cast<std::size_t>(sink.used))};
    return diagnose_failure(limits);
  }

  /// For adapters: fetches elements as they are stored, from index `first`, which must exist.
  /// Returns how many: at least 1, at most `out.size()`.
  std::size_t read(std::size_t first, std::span<string_element> out) const noexcept {
    return rows_.read(static_cast<index_type>(first), out);
  }

 private:
  /// What an output format and its buffer can hold.
  struct output_limits {
    index_type get_max_total() const noexcept {
      return static_cast<index_type>(detail::min_value<std::uint64_t>(capacity, max_offset));
    }

    index_type max_length;  // of one string
    index_type prefix_size;
    std::size_t capacity = SIZE_MAX;
    std::uint64_t max_offset = INT64_MAX;
  };

  static result<strings_view> make(const string_layout& layout, string_form form,
                                   string_reader reader) noexcept {
    // The items' first bytes form a numeric tensor, whose checks serve here too.
    any_view first_bytes;
    TENSORSPAN_TRY(first_bytes.assign(
        memory_layout<>{layout.data, dtype::uint8, layout.shape, layout.strides}));
    const auto item_size = static_cast<index_type>(layout.item_size);
    auto byte_span = static_cast<index_type>(layout.strides ? 1 : first_bytes.size());
    if (item_size < 0 || !detail::checked_multiply(byte_span, item_size) ||
        byte_span > PTRDIFF_MAX / 2)
      return status::failure(errc::limit_exceeded,
                             "items of %zu bytes in shape %s overflow the address space",
                             layout.item_size, detail::tuple_text(layout.shape).c_str());

    strings_view view;
    view.shape_.clear();
    for (const index_type extent : layout.shape) TENSORSPAN_TRY(view.shape_.push(extent));
    detail::string_rows& rows = view.rows_;
    rows.data = layout.data;
    rows.reader = reader;
    rows.form = form;
    rows.item_size = item_size;
    rows.size = static_cast<index_type>(first_bytes.size());
    if (rows.size == 0) return view;
    detail::make_region(rows.items, first_bytes.elements(), 0);
    if (layout.strides == nullptr) rows.items.axes[0].source_stride = item_size;
    rows.bytes = rows.items.get_source_range(item_size);
    return view;
  }

  template <class Access>
  static std::size_t read_items(const void* data, index_type offset, index_type stride,
                                std::span<string_element> out) noexcept {
    for (string_element& element : out) {
      const auto found =
          Access{}(static_cast<const void*>(static_cast<const char*>(data) + offset));
      if constexpr (std::is_same_v<decltype(found), const string_element>)
        element = found;
      else
        element = string_element::of(found);
      offset += stride;
    }
    return out.size();
  }

  /// Returns the bytes that a write needs, or the error that it would give.
  result<std::size_t> measure(
      const output_limits& limits,
      std::span<const std::span<const std::byte>> destinations = {}) const noexcept {
    detail::size_sink sink{{}, limits.max_length, destinations};
    const bool is_valid = detail::write_strings(rows_, sink);
    const index_type total = sink.used + (limits.prefix_size - length_prefix_size) * rows_.size;
    if (sink.has_overlap) return make_overlap_error();
    if (is_valid && total > PTRDIFF_MAX)
      return status::failure(errc::limit_exceeded, "%lld bytes overflow the address space",
                             static_cast<long long>(total));
    if (!is_valid || total > limits.get_max_total()) return diagnose_failure(limits);
    return static_cast<std::size_t>(total);
  }

  /// Overlap with a reader's strings shows only in the validation pass, which fetches them.
  status check_destinations(std::span<const std::span<const std::byte>> destinations,
                            const output_limits& limits,
                            const copy_options& options) const noexcept {
    if (size() == 0) return {};
    if (rows_.reader == nullptr) {
      for (const std::span<const std::byte> range : destinations) {
        if (rows_.bytes.overlaps(detail::byte_range::at(range.data(), range.size(), rows_.data)))
          return make_overlap_error();
      }
      // Padded bytes cannot fail if the destination holds them at their full width.
      if (rows_.form == string_form::bytes && rows_.item_size <= limits.max_length &&
          rows_.item_size + limits.prefix_size <= limits.get_max_total() / rows_.size)
        return {};
    }
    return options.preserve_on_error ? measure(limits, destinations).error() : status();
  }

  TENSORSPAN_COLD static status make_overlap_error() noexcept {
    return status::failure(errc::overlap, "the destination overlaps the strings");
  }

  /// Kernels keep no position, so this reads the strings again to find the error.
  TENSORSPAN_COLD status diagnose_failure(const output_limits& limits) const noexcept {
    const result<index_type> text = detail::validate_strings(rows_, shape(), limits.max_length);
    if (!text) return text.error();
    const index_type total = *text + limits.prefix_size * rows_.size;
    const auto needed = static_cast<unsigned long long>(total);
    if (needed > limits.max_offset)
      return status::failure(errc::limit_exceeded,
                             "the strings have %llu bytes, but the offsets count only to %llu",
                             needed, static_cast<unsigned long long>(limits.max_offset));
    if (needed > limits.capacity)
      return status::failure(errc::size_mismatch,
                             "the strings need %llu bytes, but the destination has %zu", needed,
                             limits.capacity);
    return status::failure(errc::invalid_data, "the strings changed while they were being read");
  }

  detail::shape_buffer shape_;
  detail::string_rows rows_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI
