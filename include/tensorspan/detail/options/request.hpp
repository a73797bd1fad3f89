// Runs a copy that has options or a shaped destination.
#pragma once

#include "../execute/copy_job.hpp"
#include "missing.hpp"
#include "piece_mapper.hpp"
#include "selection.hpp"
#include "transform.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

template <class Tag>
class option_writer final : public writer_extension {
 public:
  /// `transform` is null unless the values are scaled or must be finite.
  option_writer(const copy_request& request, tile_transform* transform) noexcept
      : request_(request),
        options_(request.options),
        out_(with_plane_kernels<Tag>(request.out)),
        transform_(transform),
        selection_(options_.indices) {
    scales = has_scaling(options_);
    has_missing = options_.missing.has_value();
    has_pad = options_.pad.has_value();
    has_indices = options_.indices.has_value();
  }

  status run() noexcept {
    TENSORSPAN_TRY(layout_.open(request_));
    TENSORSPAN_TRY(convert_fill(options_.missing, "missing", missing_));
    TENSORSPAN_TRY(convert_fill(options_.pad, "pad", pad_));
    if (has_indices) TENSORSPAN_TRY(selection_.check_bounds(request_.source_shape[0]));
    std::size_t size = out_.size();
    if (size != 0) {
      result_ = layout_.get_region();
      size = 1;
      for (const index_type extent : layout_.source_shape())
        size *= static_cast<std::size_t>(extent);
      if (size != 0) mapper_.open(layout_, out_);
    }
    is_dense_ = size == out_.size() && mapper_.is_dense();
    maps_pieces = !is_dense_ || transform_ != nullptr;
    TENSORSPAN_TRY(check_array(options_.scale, "scale"));
    TENSORSPAN_TRY(check_array(options_.offset, "offset"));
    TENSORSPAN_TRY(check_array(options_.indices, "indices"));
    if (size != out_.size() && rejects(pad_)) return make_fill_error("pad", nullptr);

    const destination positions{out_.data(), size, out_.type(), out_.kernels()};
    TENSORSPAN_TRY(request_.run({positions, options_, layout_.source_shape(), this}));
    if (size != out_.size()) pad_result();
    return {};
  }

  bool can_fail(dtype type) const noexcept override {
    const dtype to = out_.type();
    if (options_.require_finite.has_value())
      return scales || is_float(type) || detail::can_fail(type, to, cast::checked);
    return detail::can_fail(type, dtype::float64, options_.policy) ||
           detail::can_fail(scales ? get_arithmetic_type(type, to) : type, to, options_.policy);
  }

  index_type get_source_row(index_type row) const noexcept override {
    if (has_indices) selection_.load(row, {&row, 1});
    return row;
  }

  status check_disjoint(const strided_elements& source) const noexcept override {
    region elements;
    return make_region(elements, source, 0) == 0 || is_disjoint(elements, source.data, source.type)
               ? status()
               : make_overlap_error();
  }

  status copy(const copy_job& job, const strided_elements& source, part task) noexcept override {
    task_ = task;
    if (!has_indices && !maps_pieces) return job.run_task(source, task);
    const auto write_source = [&](writer& out) {
      if (!has_indices) return write(out, source);
      const auto [first, count] = get_task_range(static_cast<std::size_t>(job.shape[0]), task);
      task_ = {};
      out.seek(first *
               (job.shape[0] == 0 ? 0 : job.out.size() / static_cast<std::size_t>(job.shape[0])));
      const status outcome = write_selected(out, source, static_cast<index_type>(first),
                                            static_cast<index_type>(count));
      return task_ = task, outcome;
    };
    return job.run_passes(can_fail(source.type), task, write_source);
  }

  status write(writer& out, const strided_elements& source) noexcept override {
    TENSORSPAN_TRY(out.check_type(source.type));
    region elements;
    const ptrdiff_t count = make_region(elements, source, static_cast<ptrdiff_t>(out.step()));
    return write_region(out, source, elements, static_cast<std::size_t>(count), transform_);
  }

  status write_selected(writer& out, const strided_elements& source, index_type first,
                        index_type count) noexcept override {
    TENSORSPAN_TRY(out.check_type(source.type));
    TENSORSPAN_TRY(check_disjoint(source));
    return selection_.write(out, source, first, count, maps_pieces);
  }

  status write_padded(writer& out, const strided_elements& source,
                      index_span shape) noexcept override {
    TENSORSPAN_TRY(out.check_type(source.type));
    TENSORSPAN_TRY(check_disjoint(source));
    region elements;
    ptrdiff_t size = 1;
    bool is_empty = false;
    for (std::size_t i = shape.size(); i-- > 0; size *= shape[i]) {
      elements.add_outer_axis({source.shape[i], source.byte_strides[i], size});
      is_empty |= source.shape[i] == 0;
    }
    const std::size_t origin = out.position();
    TENSORSPAN_TRY(write_padding(out, static_cast<std::size_t>(size)));
    if (is_empty) return {};
    out.seek(origin);
    return write_region(out, source, elements, static_cast<std::size_t>(size), transform_);
  }

  status write_padding(writer& out, std::size_t count) noexcept override {
    return fill(out, pad_, "pad", count);
  }

  status write_missing(writer& out, std::size_t count) noexcept override {
    return fill(out, missing_, "missing", count);
  }

  /// Most batches are converted whole, and their missing elements are then overwritten. What is
  /// stored under a mask may be invalid, so after an error the batch is repeated without it.
  status write_masked(writer& out, const missing_mask& mask, index_type count,
                      callback<index_type, index_type> write_values) noexcept override {
    const std::size_t step = out.step();
    const auto try_write = [&](index_type first, index_type size) {
      const std::size_t origin = out.position();
      const bool was_cached = out.keep_cached(true);
      const bool is_written = !rejects(missing_) && write_values(first, size);
      out.keep_cached(was_cached);
      if (!is_written) out.seek(origin, step);
      return is_written;
    };
    // A transform may work in place, where a repeated batch would be scaled twice.
    const auto is_safe_to_write = [&](index_type first, index_type size) {
      if (transform_ == nullptr || out.is_validating()) return true;
      const std::size_t origin = out.position();
      out.validate_only();
      const bool is_valid = try_write(first, size);
      out.validate_only(false);
      out.seek(origin, step);
      return is_valid;
    };
    if (out.is_validating() && try_write(0, count)) return {};
    index_type done = 0;
    for (index_type first = 0; first < count; first += missing_offsets::batch_size) {
      const index_type size = min_value(missing_offsets::batch_size, count - first);
      const missing_offsets offsets(mask, first, size);
      if (offsets.get().empty()) continue;
      if (done != first) TENSORSPAN_TRY(write_values(done, first - done));
      done = first;
      if (const std::size_t origin = out.position();
          is_safe_to_write(first, size) && try_write(first, size)) {
        if (!out.is_validating()) overwrite_missing(out, origin, offsets.get());
        done += size;
        continue;
      }
      for (const u16 offset : offsets.get()) {
        if (done != first + offset) TENSORSPAN_TRY(write_values(done, first + offset - done));
        TENSORSPAN_TRY(write_missing(out, 1));
        done = first + offset + 1;
      }
    }
    return done == count ? status() : write_values(done, count - done);
  }

  void commit(const byte* buffer, std::size_t first, std::size_t last) noexcept override {
    region elements;
    elements.add_outer_axis({static_cast<ptrdiff_t>(last - first), get_element_size(), 1});
    writer out(out_, options_.policy, {});
    out.seek(first);
    const strided_elements staged{
        buffer + first * size_of(out_.type()), out_.type(), false, {}, {}};
    static_cast<void>(write_region(out, staged, elements, last - first, nullptr));  // one type
  }

 private:
  struct element {
    byte bytes[size_of(dtype::complex128)];
    bool is_finite = true;
  };

  ptrdiff_t get_element_size() const noexcept {
    return static_cast<ptrdiff_t>(size_of(out_.type()));
  }

  status convert_fill(const fill_value& value, const char* name, element& out) const noexcept {
    if (!value.has_value()) return {};
    writer converter({out.bytes, 1, out_.type(), out_.kernels()}, cast::checked, {});
    if (const status outcome = converter.write(value.data(), value.type(), 1); !outcome)
      return status::failure(outcome.code(), "%s does not fit the destination type %s", name,
                             name_of(out_.type()));
    const dtype real = component_of(value.type());
    for (std::size_t offset = 0; offset < size_of(value.type()); offset += size_of(real))
      out.is_finite &=
          read_number(static_cast<const byte*>(value.data()) + offset, real, false).kind ==
          exact_number::finite;
    return {};
  }

  template <class Array>
  status check_array(const Array& values, const char* name) const noexcept {
    if (!values.has_value() || values.size() == 0) return {};
    region elements;
    elements.add_outer_axis(
        {static_cast<ptrdiff_t>(values.size()), static_cast<ptrdiff_t>(size_of(values.type())), 0});
    if (is_disjoint(elements, values.data(), values.type())) return {};
    return status::failure(errc::overlap, "%s and the destination share memory", name);
  }

  bool is_disjoint(const region& elements, const void* data, dtype type) const noexcept {
    return out_.size() == 0 ||
           !overlaps_destination(elements, static_cast<ptrdiff_t>(size_of(type)), result_,
                                 get_element_size(), get_distance(data, out_.data()));
  }

  bool rejects(const element& value) const noexcept {
    return !value.is_finite && options_.require_finite.has_value();
  }

  TENSORSPAN_COLD status make_fill_error(const char* name, const writer* out) const noexcept {
    return status::failure(errc::not_finite, "%s%s%s is not finite, but require_finite is set",
                           name, out == nullptr ? "" : " at ",
                           out == nullptr ? "" : out->describe(out->position()).c_str());
  }

  byte* locate(const writer& out, std::size_t position) const noexcept {
    if (!is_dense_ && !out.is_staging()) return mapper_.locate(static_cast<ptrdiff_t>(position));
    return out.output() + position * size_of(out_.type());
  }

  /// `offsets` count steps of `out` from the position `origin`.
  void overwrite_missing(const writer& out, std::size_t origin,
                         std::span<const u16> offsets) const noexcept {
    const std::size_t step = out.step();
    const bool is_linear = is_dense_ || out.is_staging();
    with_element_size(get_element_size(), [&, first = locate(out, origin),
                                           value = missing_](auto size) {
      for (const std::size_t offset : offsets) {
        std::memcpy(is_linear ? first + offset * step * size : locate(out, origin + offset * step),
                    value.bytes, min_value<std::size_t>(size, sizeof value.bytes));
      }
    });
  }

  status fill(writer& out, const element& value, const char* name, std::size_t count) noexcept {
    if (count == 0) return {};
    if (rejects(value)) return make_fill_error(name, &out);
    if (out.is_validating()) return out.skip(count), status();
    const ptrdiff_t size = get_element_size();
    const auto step = static_cast<ptrdiff_t>(out.step()), extent = static_cast<ptrdiff_t>(count);
    if (count == 1 || is_dense_ || out.is_staging()) {
      const plane_kernel kernel =
          step == 1 && size <= 8 ? dispatch<fill_rows>(current_cpu_level()) : &move_elements;
      kernel({value.bytes, locate(out, out.position()), unit_axis, {extent, 0, step * size}, size});
      return out.skip(count), status();
    }
    region elements;
    elements.add_outer_axis({extent, 0, step});
    return write_region(out, {value.bytes, out_.type(), false, {}, {}}, elements, count, nullptr);
  }

  /// Fills the part of the result that is outside the source's shape.
  void pad_result() noexcept {
    const default_float_mode float_mode;
    const index_span shape = layout_.source_shape();
    // Box i is past the source on axis i, and inside it on the axes before.
    for (std::size_t i = 0; i < shape.size() && (i == 0 || shape[i - 1] != 0); ++i) {
      region box;
      box.destination_offset = shape[i] * layout_.get_axis(i).destination_stride;
      for (std::size_t j = shape.size(); j-- > 0;) {
        const axis& along = layout_.get_axis(j);
        box.add_outer_axis({j < i ? shape[j] : along.extent - (j == i ? shape[j] : 0), 0,
                            along.destination_stride});
      }
      if (shape[i] != layout_.get_axis(i).extent)
        mapper_.copy_box(pad_.bytes, {out_.type(), out_.type(), false, out_.kernels()}, box,
                         out_.data(), task_);
    }
  }

  /// Writes `elements` of `source`, which span `count` steps of `out`.
  TENSORSPAN_NOINLINE status write_region(writer& out, const strided_elements& source,
                                          region& elements, std::size_t count,
                                          tile_transform* transform) noexcept {
    if (count == 0) return {};
    const auto* const data = static_cast<const byte*>(source.data);
    const element_types types{
        source.type, out_.type(), source.swapped, out_.kernels(), options_.policy == cast::round,
        transform};
    const bool overlaps = !is_disjoint(elements, data, source.type);
    const bool reads_values = out.reads_values(source.type);
    elements.destination_offset = static_cast<ptrdiff_t>(out.position());
    out.skip(count);
    if (!overlaps && !reads_values) return {};
    const default_float_mode float_mode;
    return mapper_.for_each_box(elements, [&](const region& by_position, const region& by_address) {
      if (overlaps && !mapper_.is_identity(data, types, by_address)) return make_overlap_error();
      if (!reads_values || (overlaps && transform == nullptr && !out.is_staging())) return status();
      region staged;
      if (out.is_staging()) staged = to_bytes(by_position);
      if (mapper_.copy_box(data, types, out.is_staging() ? staged : by_address,
                           out.is_validating() ? nullptr : out.output(), task_,
                           out.keeps_cached()) ||
          (transform == nullptr && options_.policy != cast::checked))
        return status();
      return make_first_error(data, types, by_position);
    });
  }

  /// Returns the elements at their offsets in a buffer that holds the positions in order.
  region to_bytes(region elements) const noexcept {
    elements.destination_offset *= get_element_size();
    for (int i = 0; i < elements.rank; ++i)
      elements.axes[i].destination_stride *= get_element_size();
    return elements;
  }

  TENSORSPAN_COLD status make_first_error(const byte* data, const element_types& types,
                                          const region& by_position) const noexcept {
    const region invalid = find_invalid_element(by_position, types, data);
    const byte* const value = data + invalid.source_offset;
    const index_text index = describe_item(
        layout_.source_shape(), static_cast<std::size_t>(invalid.destination_offset), this);
    return types.transform != nullptr
               ? types.transform->make_error(value, types, invalid.operand_offset, index)
               : make_value_error(read_invalid_value(value, types), types.destination, index);
  }

  const copy_request& request_;
  const copy_options& options_;
  destination out_;  // without its shape
  tile_transform* transform_;
  row_selection selection_;
  result_layout layout_;
  region result_;  // all of the destination
  piece_mapper mapper_;
  element missing_, pad_;
  part task_;
  bool is_dense_ = true;
};

template <bool Transforms, class Tag>
status run_request(const copy_request& request) noexcept {
  if constexpr (Transforms) {
    value_transform<Tag> transform(request.options);
    return option_writer<Tag>(request, &transform).run();
  } else {
    return option_writer<Tag>(request, nullptr).run();
  }
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
