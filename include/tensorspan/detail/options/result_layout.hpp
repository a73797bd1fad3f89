// Matches a source's shape to a destination, and gives each axis its strides.
#pragma once

#include "../../copy_options.hpp"
#include "../../destination.hpp"
#include "overlap.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// The result is the destination, with the axes of the source.
class result_layout {
 public:
  /// Fails if the shapes do not match, or if the destination or an operand is not valid.
  status open(const copy_request& request) noexcept {
    const destination& out = request.out;
    const copy_options& options = request.options;
    TENSORSPAN_TRY(out.check());
    rank_ = request.source_shape.size();
    for (std::size_t i = 0; i < rank_; ++i) source_extents_[i] = request.source_shape[i];
    if (options.indices.has_value()) {
      if (rank_ == 0)
        return status::failure(errc::shape_mismatch, "indices needs a source with an axis");
      source_extents_[0] = static_cast<index_type>(options.indices.size());
    }
    TENSORSPAN_TRY(out.shape().size() > 1 ? match_axes(request) : match_size(request));
    TENSORSPAN_TRY(add_operand(options.scale, "scale", 1, out.shape()));
    TENSORSPAN_TRY(add_operand(options.offset, "offset", offset_operand_unit, out.shape()));
    if (out.size() != 0 &&
        overlaps_itself(get_region(), static_cast<ptrdiff_t>(size_of(out.type()))))
      return status::failure(
          errc::overlap, "out overlaps itself: it has shape %s and byte strides %s",
          tuple_text(out.shape()).c_str(), tuple_text(out.byte_strides()).c_str());
    return {};
  }

  /// The part of the result that the source writes. The rest is padding.
  index_span source_shape() const noexcept { return {source_extents_, rank_}; }

  /// An axis of the result. Its source stride is unused.
  const axis& get_axis(std::size_t index) const noexcept { return axes_[index]; }

  /// All of the result, which must not be empty.
  region get_region() const noexcept {
    region elements;
    for (std::size_t i = rank_; i-- > 0;) elements.add_outer_axis(axes_[i]);
    return elements;
  }

 private:
  /// For a span or a 1-D destination, which takes any shape. Padding extends the rows.
  status match_size(const copy_request& request) noexcept {
    const auto size = static_cast<index_type>(request.out.size());
    const std::size_t padded_axis = rank_ > 1 ? 1 : 0;
    index_type other_size = 1;
    bool fits = true;
    for (std::size_t i = 0; i < rank_; ++i)
      fits &= i == padded_axis || checked_multiply(other_size, source_extents_[i]);
    index_type extent = rank_ == 0 ? 1 : source_extents_[padded_axis];
    const bool is_ragged = request.rows != row_handling::uniform;
    if (request.options.pad.has_value() && rank_ != 0 && other_size != 0 &&
        size % other_size == 0) {
      extent = is_ragged ? size / other_size : max_value(extent, size / other_size);
      if (is_ragged) source_extents_[padded_axis] = extent;
    }
    fits &= checked_multiply(other_size, extent);
    if (!fits || other_size != size)
      return make_size_error(source_shape(), fits ? static_cast<std::size_t>(other_size) : SIZE_MAX,
                             request.out.size());
    auto stride = static_cast<ptrdiff_t>(size_of(request.out.type()));
    if (!request.out.shape().empty()) stride = request.out.byte_strides()[0];
    for (std::size_t i = rank_; i-- > 0; stride *= axes_[i].extent)
      axes_[i] = {i == padded_axis ? extent : source_extents_[i], 0, stride};
    return {};
  }

  status match_axes(const copy_request& request) noexcept {
    const copy_options& options = request.options;
    const index_span shape = request.out.shape(), strides = request.out.byte_strides();
    const bool has_same_rows = rank_ != 0 && source_extents_[0] == shape[0];
    bool is_padded = options.pad.has_value() && has_same_rows && rank_ == shape.size();
    for (std::size_t i = 0; is_padded && i < rank_; ++i) is_padded = source_extents_[i] <= shape[i];
    // The first row of such a source need not have the shape of those that are written.
    const bool checks_rows =
        request.rows != row_handling::uniform &&
        (options.pad.has_value() || options.missing.has_value() || options.indices.has_value());
    const bool is_compatible = is_compatible_shape(source_shape(), shape);
    if (has_same_rows && (shape[0] == 0 || (checks_rows && (is_padded || !is_compatible)))) {
      rank_ = shape.size();
      for (std::size_t i = 0; i < rank_; ++i) source_extents_[i] = shape[i];
    } else if (!is_compatible && !is_padded) {
      return make_out_shape_error(shape, source_shape());
    }
    for (std::size_t i = 0, j = 0; i < rank_; ++i) {
      const bool is_unit = !is_padded && source_extents_[i] == 1;
      while (!is_padded && !is_unit && shape[j] == 1) ++j;
      axes_[i] = is_unit ? unit_axis : axis{shape[j], 0, strides[j]};
      if (!is_unit) result_axis_of_[j++] = static_cast<u8>(i);
    }
    return {};
  }

  /// The axis of `values` is one of `out_shape`, or of the result if that has fewer than two.
  status add_operand(const operand& values, const char* name, i64 unit,
                     index_span out_shape) noexcept {
    if (!values.has_value() || values.size() == 1) return {};
    index_type extents[max_rank];
    for (std::size_t i = 0; i < rank_; ++i) extents[i] = axes_[i].extent;
    const index_span shape = out_shape.size() > 1 ? out_shape : index_span{extents, rank_};
    const std::size_t index =
        static_cast<std::size_t>(values.axis()) + (values.axis() < 0 ? shape.size() : 0);
    if (index >= shape.size() || values.size() != static_cast<std::size_t>(shape[index]))
      return status::failure(errc::shape_mismatch,
                             "%s has %zu values along axis %d, but the result has shape %s", name,
                             values.size(), values.axis(), tuple_text(shape).c_str());
    if (values.size() > INT32_MAX)
      return status::failure(errc::limit_exceeded, "%s has %zu values, but the limit is %d", name,
                             values.size(), INT32_MAX);
    axes_[out_shape.size() > 1 ? result_axis_of_[index] : index].operand_stride += unit;
    return {};
  }

  std::size_t rank_ = 0;
  index_type source_extents_[max_rank];
  axis axes_[max_rank];          // outermost first
  u8 result_axis_of_[max_rank];  // for each axis of the destination that is longer than 1
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
