// Converts tiles under `scale`, `offset` and `require_finite`.
#pragma once

#include "../execute/conversion.hpp"
#include "../execute/value_error.hpp"
#include "../kernels/finite.hpp"
#include "operand.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Returns the real type in which values of `from` are scaled on their way to `to`.
constexpr dtype get_arithmetic_type(dtype from, dtype to) noexcept {
  const std::size_t size = size_of(component_of(from));
  const bool fits_float32 = is_float(from) ? size <= 4 : size <= 2;
  return fits_float32 && size_of(component_of(to)) <= 4 ? dtype::float32 : dtype::float64;
}

inline bool has_scaling(const copy_options& options) noexcept {
  return options.scale.has_value() || options.offset.has_value();
}

/// Common pairs of types take one fused kernel. The others take stages, on chunks that stay in the
/// first-level cache. A template, so that only a program which sets these options has the kernels.
template <class Tag>
class value_transform final : public tile_transform {
 public:
  explicit value_transform(const copy_options& options) noexcept
      : scale_(options.scale, 1),
        offset_(options.offset, std::bit_cast<double>(ieee<double>::sign_mask)),  // keeps a -0
        policy_(options.policy),
        scales_(has_scaling(options)),
        requires_finite_(options.require_finite.has_value()) {}

  bool convert(const execution_plan& plan, int inner, i64 operand,
               scaled_row_job& rows) noexcept override {
    plan_ = &plan;
    if (plan.types.source != source_type_) [[unlikely]]
      set_source_type();
    const i64 column_stride = plan.elements.axes[inner].operand_stride;
    const i64 row_stride = plan.elements.axes[1 - inner].operand_stride;
    const bool is_uniform = column_stride == 0 && (rows.count >= 32 || rows.row_count == 1) &&
                            plan.conversion.component_count == 1;
    if (!scales_ || (is_uniform && scale_.has_rows() && offset_.has_rows())) [[likely]] {
      rows.scale = scale_.get_rows(get_scale_index(operand), get_scale_index(row_stride));
      rows.offset = offset_.get_rows(get_offset_index(operand), get_offset_index(row_stride));
      rows.column_stride = 0;
      return run(rows);
    }
    const transform_job job{
        {rows.source, rows.destination, operand},
        {rows.row_count, rows.source_stride, rows.destination_stride, row_stride},
        {rows.count, plan.conversion.get_element_size(), plan.conversion.destination_stride,
         column_stride}};
    return is_uniform ? convert_uniform(job) : convert_varying(job);
  }

  status make_error(const byte* element, const element_types& types, i64 operand,
                    const index_text& index) noexcept override {
    const dtype from = component_of(types.source);
    const dtype real = get_arithmetic_type(from, types.destination);
    exact_number parts[2] = {};
    for (std::size_t i = 0; i * size_of(from) < size_of(types.source); ++i) {
      parts[i] = read_number(element + i * size_of(from), from, types.is_swapped);
      if (scales_) parts[i] = scale_number(parts[i], real, operand, i == 0);
      if (requires_finite_ && parts[i].kind != exact_number::finite)
        return status::failure(errc::not_finite, "the %s at %s is %s, but require_finite is set",
                               scales_ ? "scaled value" : "value", index.c_str(),
                               parts[i].kind == exact_number::infinite ? "infinite" : "NaN");
    }
    const status error =
        make_value_error(select_invalid_part(parts[0], parts[1]), types.destination, index);
    return scales_ ? status::failure(error.code(), "after scaling, %s", error.message()) : error;
  }

 private:
  static constexpr ptrdiff_t chunk_size = 128;  // in components
  static constexpr ptrdiff_t max_real_size = sizeof(double);

  struct transform_job : cursor {
    axis rows;
    axis columns;
  };

  static row_job make_row_job(const transform_job& job) noexcept {
    return {job.source,      job.destination,        job.columns.extent,
            job.rows.extent, job.rows.source_stride, job.rows.destination_stride};
  }

  /// Makes the choices that hold for every tile of one source type.
  TENSORSPAN_NOINLINE void set_source_type() noexcept {
    const element_types& types = plan_->types;
    source_type_ = types.source;
    real_ = get_arithmetic_type(types.source, types.destination);
    scale_.set_type(real_), offset_.set_type(real_);
    for (const bool varies : {false, true})
      fused_kernels_[varies] = find_kernel(varies, types.destination, types.source);
  }

  ptrdiff_t get_real_size() const noexcept { return static_cast<ptrdiff_t>(size_of(real_)); }

  /// The windows of the scale and the offset, for `size` elements from the start of `job`.
  operand_window get_window(const transform_job& job, extents size, bool is_offset) const noexcept {
    const auto select = is_offset ? &get_offset_index : &get_scale_index;
    return {select(job.operand), size.rows == 1 ? 0 : select(job.rows.operand_stride),
            select(job.columns.operand_stride), size, real_};
  }

  /// For long rows, each with one scale and one offset, which must be converted first.
  TENSORSPAN_NOINLINE bool convert_uniform(transform_job job) noexcept {
    bool is_valid = true;
    for (ptrdiff_t remaining = job.rows.extent;;) {
      const auto read = [&](operand_reader& reader, bool is_offset) -> row_operand {
        const operand_window rows = get_window(job, {job.rows.extent, 1}, is_offset);
        const ptrdiff_t count = rows.row_stride == 0 ? 1 : job.rows.extent;
        return {reader.read({rows.first, 0, rows.row_stride, {1, count}, real_}),
                count == 1 ? 0 : get_real_size()};
      };
      job.rows.extent = job.rows.operand_stride == 0 ? remaining : min_value(remaining, chunk_size);
      is_valid &= run({make_row_job(job), read(scale_, false), read(offset_, true), 0});
      remaining -= job.rows.extent;
      if (remaining == 0) return is_valid;
      job.advance(job.rows, job.rows.extent);
    }
  }

  /// For operands that vary along a row, and for short rows, several of which are read as one.
  TENSORSPAN_NOINLINE bool convert_varying(const transform_job& whole) noexcept {
    const axis rows = whole.rows, columns = whole.columns;
    const ptrdiff_t capacity = operand_reader::buffer_size / get_real_size();
    const bool are_adjacent =
        rows.source_stride == columns.extent * columns.source_stride &&
        rows.destination_stride == columns.extent * columns.destination_stride;
    const ptrdiff_t max_height =
        are_adjacent ? max_value<ptrdiff_t>(capacity / columns.extent, 1) : 1;
    // A multiple of 32 rows is whole vectors.
    const ptrdiff_t height =
        min_value(rows.extent, max_height >= 32 ? max_height & -32 : max_height);
    const extents row{1, columns.extent};
    const bool is_direct = height == 1 && scale_.is_direct(get_window(whole, row, false)) &&
                           offset_.is_direct(get_window(whole, row, true));
    bool is_valid = true;
    for (ptrdiff_t column = 0, width = 0; column < columns.extent; column += width) {
      width = is_direct ? columns.extent : min_value(capacity, columns.extent - column);
      for (ptrdiff_t first_row = 0; first_row < rows.extent;) {
        transform_job job = whole;
        job.advance(rows, first_row), job.advance(columns, column);
        const extents size{min_value(height, rows.extent - first_row), width};
        const ptrdiff_t group_count =
            rows.operand_stride == 0 ? (rows.extent - first_row) / size.rows : 1;
        is_valid &= run({{job.source, job.destination, size.rows * width, group_count,
                          size.rows * rows.source_stride, size.rows * rows.destination_stride},
                         {scale_.read(get_window(job, size, false)), 0},
                         {offset_.read(get_window(job, size, true)), 0},
                         get_real_size()});
        first_row += group_count * size.rows;
      }
    }
    return is_valid;
  }

  scaling_kernel find_kernel(bool varies, dtype to, dtype from) const noexcept {
    const auto find = varies ? &find_scaler<same<Tag, Tag>> : &find_scaler<!same<Tag, Tag>>;
    return find(to, from, policy_ == cast::round, plan_->conversion.level);
  }

  bool run(const scaled_row_job& job) noexcept {
    const element_types& types = plan_->types;
    // A kernel converts some elements twice, so it cannot work in place.
    const bool can_fuse = !types.is_swapped && !plan_->conversion.is_scattered &&
                          !requires_finite_ && job.source != job.destination;
    const scaling_kernel kernel = can_fuse ? fused_kernels_[job.column_stride != 0] : nullptr;
    return kernel != nullptr ? kernel(job) || policy_ != cast::checked : convert_in_stages(job);
  }

  TENSORSPAN_NOINLINE bool convert_in_stages(const scaled_row_job& whole) noexcept {
    const element_types& types = plan_->types;
    const conversion_plan& conversion = plan_->conversion;
    const ptrdiff_t component_count = conversion.component_count;
    const dtype from = component_of(types.source);
    // Without scaling, the values are widened only to be checked.
    const bool is_readable =
        !types.is_swapped && (scales_ ? from == real_ : get_exponent_mask(from) != 0);
    const dtype real = is_readable ? from : real_;
    conversion_plan widen, narrow = conversion;
    const kernel_table real_kernels{real == dtype::float32 ? &find_converter<real_type<float>>
                                                           : &find_converter<real_type<double>>};
    plan_conversion(widen, {from, real_, types.is_swapped, real_kernels}, get_real_size(),
                    conversion.level);
    if (scales_) {
      element_types scaled = types;
      scaled.is_swapped = false;
      scaled.source = component_count == 1 ? real : dtype_from('c', 2 * size_of(real));
      plan_conversion(narrow, scaled, conversion.destination_stride, conversion.level);
    }
    const auto is_finite = dispatch<real_type<test_finite>>(conversion.level);
    const bool rejects_overflow =
        policy_ == cast::checked || (requires_finite_ && is_float(types.destination));
    // Values that are read in place need no buffer.
    const ptrdiff_t max_count =
        (is_readable && !scales_ ? 32 * chunk_size : chunk_size) / component_count;

    alignas(cache_line_size) byte buffers[2][chunk_size * max_real_size];
    bool is_valid = true;
    for (scaled_row_job row = whole;; row.advance_row()) {
      for (scaled_row_job job = row; job.count > 0;) {
        const ptrdiff_t count = min_value(job.count, max_count);
        const byte* values = is_readable ? job.source : buffers[0];
        if (!is_readable && (scales_ || is_float(from)))
          is_valid &= convert_rows(widen, {job.source, buffers[0], count * component_count}) ||
                      !scales_ || policy_ != cast::checked;
        if (scales_) scale_chunk(job, values, buffers[1], count), values = buffers[1];
        if (requires_finite_ && (scales_ || is_float(from)))
          is_valid &=
              is_finite({values, count * component_count * static_cast<ptrdiff_t>(size_of(real)),
                         get_exponent_mask(real)});
        if (scales_ || job.source != job.destination)
          is_valid &=
              convert_rows(narrow, {scales_ ? values : job.source, job.destination, count}) ||
              !rejects_overflow;
        if (count == job.count) break;
        job.narrow_to_row_end(count, conversion.get_element_size(), conversion.destination_stride);
      }
      if (row.row_count == 1) return is_valid;
    }
  }

  /// Scales the first `count` elements of a row, from `values` of the arithmetic type.
  void scale_chunk(scaled_row_job job, const byte* values, byte* output, ptrdiff_t count) noexcept {
    job.source = values, job.destination = output, job.count = count, job.row_count = 1;
    const scaling_kernel kernel = find_kernel(job.column_stride != 0, real_, real_);
    if (plan_->conversion.component_count == 1) return static_cast<void>(kernel(job));
    // Each complex number is a row, whose offset has no imaginary part.
    for (const ptrdiff_t size = get_real_size(); count-- > 0;
         job.narrow_to_row_end(1, 2 * size, 2 * size)) {
      scaled_row_job part = job;
      part.count = 1;
      kernel(part);
      const u64 negative_zero = size == 4 ? u64{0x8000000080000000} : ieee<double>::sign_mask;
      part.source += size, part.destination += size;
      part.offset.data = reinterpret_cast<const byte*>(&negative_zero);
      kernel(part);
    }
  }

  /// As the kernels compute it.
  exact_number scale_number(const exact_number& number, dtype real, i64 operand,
                            bool adds_offset) const noexcept {
    bool overflows = false;
    const auto value = std::bit_cast<double>(to_double_bits(number, true, overflows));
    const double scale = scale_.get(get_scale_index(operand));
    const double offset = adds_offset ? offset_.get(get_offset_index(operand)) : 0;
    const auto compute = [&]<class Real>(Real /*tag*/) {
      const volatile Real product = static_cast<Real>(value) * static_cast<Real>(scale);
      return read_ieee<Real>(std::bit_cast<bits_of<Real>>(product + static_cast<Real>(offset)));
    };
    return overflows ? number : real == dtype::float32 ? compute(0.0F) : compute(0.0);
  }

  /// T, but dependent on Tag, so that naming a kernel here does not instantiate it.
  template <class T>
  using real_type = std::conditional_t<same<Tag, Tag>, T, void>;

  operand_reader scale_;
  operand_reader offset_;
  const execution_plan* plan_ = nullptr;
  scaling_kernel fused_kernels_[2] = {};  // by whether the operands vary along a row
  dtype source_type_ = dtype::none;
  dtype real_ = dtype::float32;  // the arithmetic type
  cast policy_;
  bool scales_;
  bool requires_finite_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
