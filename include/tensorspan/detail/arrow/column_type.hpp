// An Arrow column's schema as a flat list of levels, for numbers and strings alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "../decimal.hpp"
#include "../indices.hpp"
#include "metadata.hpp"
#include "structs.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail {

enum class level_kind : std::uint8_t {
  // Leaves.
  primitive,
  bits,
  decimal,
  nulls,
  not_numeric,
  // Encodings: each item is one item of the next level.
  dictionary,
  run_end,
  // Lists: each item is a range of the next level.
  list,
  list_view,
  fixed_list,
};

/// One level of a nested type.
struct level {
  bool is_encoding() const noexcept {
    return kind == level_kind::dictionary || kind == level_kind::run_end;
  }
  bool has_variable_length() const noexcept {
    return kind == level_kind::list || kind == level_kind::list_view;
  }

  level_kind kind;
  dtype type;         ///< Of the values, the dictionary's indices, the run ends or the offsets.
  std::uint8_t axis;  ///< Each item has the tensor's shape from this axis on.
  index_type length;  ///< Of each list; any_extent until it is read from the data.
};

/// Returns dtype::none for a letter that names no number.
constexpr dtype get_primitive_type(char letter) noexcept {
  switch (letter) {
    case 'c': return dtype::int8;
    case 's': return dtype::int16;
    case 'i': return dtype::int32;
    case 'l': return dtype::int64;
    case 'C': return dtype::uint8;
    case 'S': return dtype::uint16;
    case 'I': return dtype::uint32;
    case 'L': return dtype::uint64;
    case 'e': return dtype::float16;
    case 'f': return dtype::float32;
    case 'g': return dtype::float64;
    default: return dtype::none;
  }
}

/// Returns the letter of `type`, or NUL if Arrow lacks it.
inline char get_primitive_format(dtype type) noexcept {
  char letter = type == dtype::none ? '\0' : 'z';
  while (letter != '\0' && get_primitive_type(letter) != type) --letter;
  return letter;
}

inline dtype parse_primitive_format(const char* format) noexcept {
  const bool is_letter = format != nullptr && format[0] != '\0' && format[1] == '\0';
  return is_letter ? get_primitive_type(format[0]) : dtype::none;
}

/// Whether an extension type's storage, though numeric, is not its value.
inline bool is_opaque_extension(std::string_view name) noexcept {
  return name == "pandas.period" || name == "pandas.interval" || name == "arrow.opaque" ||
         name == "arrow.variable_shape_tensor";
}

inline std::string_view get_extension_name(const schema& type) noexcept {
  return type.metadata == nullptr ? "" : find_metadata(type, "ARROW:extension:name");
}

inline bool is_table(const schema& type) noexcept {
  return type.format != nullptr && std::strcmp(type.format, "+s") == 0 &&
         !is_opaque_extension(get_extension_name(type));
}

/// Returns null if `type` has no child at `index`.
inline const schema* get_child(const schema& type, index_type index) noexcept {
  return index < type.n_children && type.children != nullptr ? type.children[index] : nullptr;
}

/// Returns the dtype of a column that has no list, encoding or extension, or else dtype::none. Such
/// a column needs no column_type, which costs more than a short chunk's values. `type` may be null.
inline dtype find_plain_type(const schema* type) noexcept {
  const bool is_plain =
      type != nullptr && type->dictionary == nullptr && get_extension_name(*type).empty();
  return is_plain ? parse_primitive_format(type->format) : dtype::none;
}

/// A column's type, from the outermost level in, and the axes that it fixes.
struct column_type {
  level levels[max_rank + 2];
  std::size_t depth = 0;
  const schema* leaf_schema = nullptr;
  decimal_format decimal{};      ///< If the leaf is a decimal.
  index_type extents[max_rank];  ///< any_extent for the rows and for variable-length lists.
  std::size_t rank = 1;

  /// If the last `permuted_rank` axes are a permuted tensor's, their strides in elements.
  index_type tensor_strides[max_rank];
  std::size_t permuted_rank = 0;

  const level& leaf() const noexcept { return levels[depth - 1]; }

  /// Any type that is neither a list nor an encoding is a leaf, which the caller then checks.
  TENSORSPAN_NOINLINE status parse(const schema* type) noexcept {
    extents[0] = any_extent;
    while (leaf_schema == nullptr) {
      if (type == nullptr || type->format == nullptr)
        return make_malformed_error("a schema is missing");
      if (depth == std::size(levels)) return make_rank_limit_error();
      level& current =
          levels[depth++] = {level_kind::primitive, parse_primitive_format(type->format),
                             static_cast<std::uint8_t>(rank), any_extent};
      TENSORSPAN_TRY(parse_level(type, current));
    }
    if (permuted_rank == 0 ||
        (leaf().kind == level_kind::primitive && permuted_depth_ == depth - 1))
      return {};
    return status::failure(errc::unsupported_type,
                           "a permuted Arrow tensor must hold integers or floats");
  }

 private:
  /// Moves `type` to the next level's schema.
  status parse_level(const schema*& type, level& current) noexcept {
    const schema& schema_node = *type;
    std::string_view format = schema_node.format;
    type = get_child(schema_node, 0);
    if (schema_node.dictionary != nullptr || format == "+r") {
      current.kind =
          schema_node.dictionary != nullptr ? level_kind::dictionary : level_kind::run_end;
      if (schema_node.dictionary == nullptr && type != nullptr)
        current.type = parse_primitive_format(type->format);
      type = schema_node.dictionary != nullptr ? schema_node.dictionary : get_child(schema_node, 1);
      return is_index_type(current.type) ? status()
                                         : make_malformed_error("indices are not integers");
    }
    if (format == "+l" || format == "+L" || format == "+vl" || format == "+vL") {
      current.kind = format.size() == 2 ? level_kind::list : level_kind::list_view;
      current.type = format.back() == 'l' ? dtype::int32 : dtype::int64;
      return add_axis(any_extent);
    }
    if (!consume_prefix(format, "+w:")) return parse_leaf(schema_node, current);
    current.kind = level_kind::fixed_list;
    current.length = consume_number(format);
    if (current.length < 0 || !format.empty())
      return make_malformed_error("a fixed-size list has no valid length");
    if (get_extension_name(schema_node) != "arrow.fixed_shape_tensor")
      return add_axis(current.length);
    return parse_tensor(find_metadata(schema_node, "ARROW:extension:metadata"), current.length);
  }

  status add_axis(index_type extent) noexcept {
    if (rank == max_rank) return make_rank_limit_error();
    extents[rank++] = extent;
    return {};
  }

  status parse_leaf(const schema& type, level& current) noexcept {
    leaf_schema = &type;
    std::string_view format = type.format;
    const std::string_view extension = get_extension_name(type);
    if (current.type == dtype::int8 && extension == "arrow.bool8") current.type = dtype::boolean;
    if (is_opaque_extension(extension)) return current.kind = level_kind::not_numeric, status();
    if (format == "b" || format == "n") {
      current.kind = format == "b" ? level_kind::bits : level_kind::nulls;
      current.type = format == "b" ? dtype::boolean : dtype::float32;
    } else if (format == "_pli128" || format == "_plu128") {  // polars' Int128 and UInt128
      current.kind = level_kind::decimal;
      decimal = {16, 0, format == "_pli128"};
    } else if (consume_prefix(format, "d:")) {
      current.kind = level_kind::decimal;
      return parse_decimal(format);
    } else if (current.type == dtype::none) {
      current.kind = level_kind::not_numeric;
    }
    return {};
  }

  /// `parameters` is "precision,scale" or "precision,scale,bits".
  TENSORSPAN_COLD status parse_decimal(std::string_view parameters) noexcept {
    const bool has_precision = consume_number(parameters) >= 0 && consume_prefix(parameters, ",");
    const bool is_negative = consume_prefix(parameters, "-");
    const index_type scale = consume_number(parameters);
    const index_type bits = consume_prefix(parameters, ",") ? consume_number(parameters) : 128;
    if (!has_precision || scale < 0 || !parameters.empty() ||
        (bits != 32 && bits != 64 && bits != 128 && bits != 256))
      return make_malformed_error("a decimal has no valid precision, scale and width");
    if (scale > max_decimal_scale)
      return status::failure(errc::limit_exceeded,
                             "a decimal's scale of magnitude %lld exceeds the limit of %d",
                             static_cast<long long>(scale), max_decimal_scale);
    decimal = {static_cast<std::int8_t>(bits / 8),
               static_cast<std::int8_t>(is_negative ? -scale : scale), true};
    return {};
  }

  /// The stored shape is row-major; logical axis i is stored axis permutation[i]. arrow-rs names
  /// that key "permutations".
  TENSORSPAN_COLD status parse_tensor(std::string_view json, index_type size) noexcept {
    index_type stored[max_rank];
    index_type permutation[max_rank];
    std::size_t axis_count = 0;
    std::size_t permutation_size = 0;
    shape_buffer stored_shape;
    if (!read_json_list(json, "\"shape\"", stored, axis_count) ||
        !read_json_list(json, "\"permutation\"", permutation, permutation_size) ||
        (permutation_size == 0 &&
         !read_json_list(json, "\"permutations\"", permutation, permutation_size)) ||
        (permutation_size != 0 && permutation_size != axis_count) ||
        !stored_shape.push(index_span{stored, axis_count}) ||
        stored_shape.size() != static_cast<std::size_t>(size)) {
      return make_malformed_error("a tensor's metadata does not match its storage");
    }
    unsigned seen_axes = 0;
    for (std::size_t i = 0; i < axis_count; ++i) {
      const std::size_t axis = permutation_size != 0 ? static_cast<std::size_t>(permutation[i]) : i;
      if (axis >= axis_count || (seen_axes >> axis & 1) != 0)
        return make_malformed_error("a tensor's permutation repeats or omits an axis");
      seen_axes |= 1U << axis;
      TENSORSPAN_TRY(add_axis(stored[axis]));
      if (permuted_depth_ != 0 && permuted_depth_ != depth) continue;  // parse rejects this
      tensor_strides[i] = 1;
      for (std::size_t inner = axis + 1; inner < axis_count; ++inner)
        tensor_strides[i] *= stored[inner];
      if (axis != i) permuted_rank = axis_count, permuted_depth_ = depth;
    }
    return {};
  }

  std::size_t permuted_depth_ = 0;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::arrow::detail
