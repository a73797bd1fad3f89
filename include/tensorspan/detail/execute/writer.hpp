// The only code that writes numbers to a destination. It applies the rules on types, overlap and
// values to each piece of a tensor.
#pragma once

#include <new>

#include "../../cast.hpp"
#include "../../destination.hpp"
#include "../plan/tasks.hpp"
#include "extension.hpp"
#include "validate.hpp"
#include "value_error.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

TENSORSPAN_COLD inline status make_overlap_error() noexcept {
  return status::failure(errc::overlap, "the source and the destination share memory");
}

/// Fills a destination in C order. A strided tensor is one piece; a list or a chunked column is
/// many. The pieces must not add up to more than the destination holds.
class writer {
 public:
  /// The most elements that one call to scatter takes.
  static constexpr std::size_t max_scatter_count = 128;

  /// `shape` is the whole tensor's, and must outlive the writer.
  writer(const destination& out, cast policy, index_span shape,
         writer_extension* extension = nullptr) noexcept
      : destination_(out.data()),
        output_(out.data()),
        size_bytes_(static_cast<ptrdiff_t>(out.size_bytes())),
        stride_(static_cast<ptrdiff_t>(size_of(out.type()))),
        shape_(shape),
        kernels_(out.kernels()),
        extension_(extension),
        type_(out.type()),
        policy_(policy),
        maps_pieces_(extension != nullptr && extension->maps_pieces) {}

  writer(const writer&) = delete;
  writer& operator=(const writer&) = delete;

  ~writer() {
    if (needs_fence_) fence_nontemporal_stores();
  }

  /// While this is set, reports the same errors but stores nothing.
  void validate_only(bool is_set = true) noexcept { is_validating_ = is_set; }

  /// From now on, stores to `buffer`, which must have the destination's size. Overlap is still
  /// checked against the destination.
  void stage_in(byte* buffer) noexcept { output_ = buffer; }

  /// While this is set, stores use the cache, however large the destination is. Returns the
  /// previous setting.
  bool keep_cached(bool is_set) noexcept { return std::exchange(keeps_cached_, is_set); }

  bool is_validating() const noexcept { return is_validating_; }
  bool keeps_cached() const noexcept { return keeps_cached_; }
  bool is_staging() const noexcept { return output_ != destination_; }
  bool is_scaling() const noexcept { return extension_ != nullptr && extension_->scales; }
  bool has_missing() const noexcept { return extension_ != nullptr && extension_->has_missing; }
  bool has_pad() const noexcept { return extension_ != nullptr && extension_->has_pad; }

  /// Null unless the copy has options or a shaped destination.
  writer_extension* extension() const noexcept { return extension_; }

  byte* output() const noexcept { return output_; }
  index_span shape() const noexcept { return shape_; }
  const kernel_table& kernels() const noexcept { return kernels_; }
  dtype type() const noexcept { return type_; }

  /// The index of the next element, in C order.
  std::size_t position() const noexcept {
    return static_cast<std::size_t>(offset_ / element_size());
  }

  /// The position in bytes, which takes no division.
  ptrdiff_t offset() const noexcept { return offset_; }
  /// The distance in elements from each element that is written to the next.
  std::size_t step() const noexcept { return static_cast<std::size_t>(stride_ / element_size()); }

  /// Continues at element `first` and then every `step` elements, as a table's column does.
  void seek(std::size_t first, std::size_t step = 1) noexcept {
    offset_ = static_cast<ptrdiff_t>(first) * element_size();
    stride_ = static_cast<ptrdiff_t>(step) * element_size();
  }

  void skip(std::size_t count) noexcept { offset_ += static_cast<ptrdiff_t>(count) * stride_; }

  /// Whether write reads elements of this type. If not, the caller need not decode them.
  TENSORSPAN_NOINLINE bool reads_values(dtype type) const noexcept {
    return !is_validating_ ||
           (maps_pieces_ ? extension_->can_fail(type) : can_fail(type, type_, policy_));
  }

  /// The real type for which a number that no dtype holds is prepared.
  dtype get_value_type() const noexcept {
    return is_scaling() ? dtype::float64 : component_of(type_);
  }

  /// Returns the bits of a get_intermediate_type(get_value_type()) that is written as `number`.
  TENSORSPAN_NOINLINE u64 prepare_number(const exact_number& number,
                                         bool& is_rejected) const noexcept {
    const dtype to = get_value_type();
    const bool rounds = policy_ == cast::round && is_index_type(to);
    bool is_invalid = false;
    const u64 bits = to_intermediate_bits(rounds ? round_number(number) : number, to, is_invalid);
    return is_rejected = !accepts(!is_invalid), bits;
  }

  /// Formats the source's index of the element at `position`.
  TENSORSPAN_COLD index_text describe(std::size_t position) const noexcept {
    return describe_item(shape_, position, extension_);
  }

  /// Writes the `missing` option for `count` elements, or else reports the first as a `marker`.
  TENSORSPAN_NOINLINE status write_missing(std::size_t count, const char* marker) noexcept {
    return has_missing() ? extension_->write_missing(*this, count)
                         : make_missing_value_error(describe(position()), marker);
  }

  /// Rejects a source type that can never be converted.
  status check_type(dtype type) const noexcept {
    if (!is_complex(type) || is_complex(type_)) return {};
    return status::failure(errc::unsupported_type,
                           "cannot convert %s to %s: the imaginary part would be lost",
                           name_of(type), name_of(type_));
  }

  /// For memory that an adapter reads itself, such as indices: `size` bytes at `data`.
  TENSORSPAN_NOINLINE status check_disjoint(const void* data, index_type size) const noexcept {
    static constexpr index_type stride = 1;
    if (maps_pieces_)
      return extension_->check_disjoint({data, dtype::uint8, false, {&size, 1}, &stride});
    return is_disjoint(data, size) ? status() : make_overlap_error();
  }

  TENSORSPAN_NOINLINE status check_disjoint(const strided_elements& source) const noexcept {
    if (maps_pieces_) return extension_->check_disjoint(source);
    region elements;
    if (make_region(elements, source, 0) == 0) return {};
    return is_disjoint(elements, source.type, source.data) ? status() : make_overlap_error();
  }

  /// Writes adjacent elements. Each call from Python ends here, so a valid piece that stays in the
  /// cache takes a direct path in front of the planner.
  TENSORSPAN_NOINLINE status write(const void* data, dtype type, std::size_t count,
                                   bool swapped = false) noexcept {
    const auto extent = static_cast<index_type>(count);
    const auto source_size = static_cast<index_type>(size_of(type));
    const auto* const source = static_cast<const byte*>(data);
    if (!maps_pieces_ && is_disjoint(data, extent * source_size) && count != 0 &&
        !is_complex(type) &&
        (is_validating_ ? !reads_values(type)
                        : try_convert_adjacent(source, type, swapped, extent))) [[likely]]
      return skip(count), status();
    return write({data, type, swapped, {&extent, 1}, &source_size});
  }

  status write(const strided_elements& source) noexcept {
    return maps_pieces_ ? extension_->write(*this, source) : plan_and_write(source);
  }

  /// Of the plan for an empty source, only `types` and `element_count` are set.
  TENSORSPAN_INLINE status make_plan(execution_plan& plan,
                                     const strided_elements& source) const noexcept {
    TENSORSPAN_TRY(check_type(source.type));
    // In place: a temporary would be loaded before its bytes are stored, which stalls.
    new (&plan.types) element_types(get_types(source.type, source.swapped));
    plan.element_count = make_region(plan.elements, source, stride_);
    if (plan.element_count != 0)
      plan_copy(plan, keeps_cached_ ? 0 : size_bytes_, get_cpu(is_reordering_));
    return {};
  }

  /// Writes one task of a plan from make_plan, for a source at `data`.
  TENSORSPAN_NOINLINE status write(const execution_plan& plan, const void* data,
                                   part task) noexcept {
    if (plan.element_count == 0) return {};
    const auto* const source = static_cast<const byte*>(data);
    const ptrdiff_t offset = std::exchange(offset_, offset_ + plan.element_count * stride_);
    if (!is_disjoint(plan.elements, plan.types.source, source)) [[unlikely]] {
      if (source != destination_ + offset || is_reordering_ || !is_identity(plan))
        return make_overlap_error();
      if (output_ == destination_) return {};
    }
    if (!reads_values(plan.types.source)) return {};
    return task.count == 1 ? run_plan(plan, source, offset) : run_task(plan, source, offset, task);
  }

  /// Writes a number that no dtype holds.
  TENSORSPAN_COLD status write(const exact_number& number) noexcept {
    bool is_rejected = false;
    const u64 bits = prepare_number(number, is_rejected);
    const std::size_t index = position();
    const status outcome = write(&bits, get_intermediate_type(get_value_type()), 1);
    if (!is_rejected && (outcome || maps_pieces_)) return outcome;
    const default_float_mode float_mode;
    return make_value_error(number, type_, describe(index));
  }

  /// Writes element i of the vector `values` at `indices[i]` steps past the position, which does
  /// not change. The caller checks the indices, and that `values` is outside the destination.
  TENSORSPAN_NOINLINE status scatter(const strided_elements& values,
                                     const index_type* indices) noexcept {
    if (!reads_values(values.type)) return {};
    const auto count = static_cast<std::size_t>(values.shape[0]);
    byte converted[max_scatter_count * size_of(dtype::complex128)];
    writer converter({converted, count, type_, kernels_}, policy_, values.shape);
    if (maps_pieces_ || !converter.write(values)) return scatter_one_by_one(values, indices);
    if (is_validating_) return {};
    with_element_size(element_size(), [&](auto size) {
      for (std::size_t i = 0; i < count; ++i)
        std::memcpy(output_ + offset_ + indices[i] * stride_, converted + i * size, size);
    });
    return {};
  }

  bool can_transpose() const noexcept { return !maps_pieces_; }

  /// Stores to `buffer`, at positions that are not the destination's, until end_reordering is given
  /// the result. Requires can_transpose().
  byte* begin_reordering(byte* buffer) noexcept {
    is_reordering_ = keeps_cached_ = true;
    return std::exchange(output_, buffer);
  }
  void end_reordering(byte* output) noexcept {
    is_reordering_ = keeps_cached_ = false, output_ = output;
  }

  /// Writes a matrix of the destination's type whose `columns` are one after the other, into rows
  /// that are `row_step` elements apart. It does not advance. Requires can_transpose(). Unless it
  /// `may_bypass_cache`, it takes little stack.
  void write_transposed(const byte* columns, extents size, ptrdiff_t row_step,
                        bool may_bypass_cache) noexcept {
    execution_plan plan;
    plan.types = {type_, type_, false, kernels_};
    plan.elements.add_outer_axis({size.columns, size.rows * element_size(), element_size()});
    plan.elements.add_outer_axis({size.rows, element_size(), row_step * element_size()});
    plan_copy(plan, may_bypass_cache ? size_bytes_ : 0, get_cpu(!may_bypass_cache));
    static_cast<void>(run_plan(plan, columns, offset_));  // one type cannot fail
  }

 private:
  ptrdiff_t element_size() const noexcept { return static_cast<ptrdiff_t>(size_of(type_)); }

  /// A plan that runs beside a table's tile `saves_stack`, by assuming a small first-level cache.
  static cpu_info get_cpu(bool saves_stack) noexcept {
    cpu_info cpu = get_cpu_info();
    if (saves_stack) cpu.l1_size = 2 * small_tile_bytes;
    return cpu;
  }

  TENSORSPAN_NOINLINE status plan_and_write(const strided_elements& source) noexcept {
    execution_plan plan;
    TENSORSPAN_TRY(make_plan(plan, source));
    return write(plan, source.data, {});
  }

  bool is_disjoint(const void* data, index_type size) const noexcept {
    return !overlaps(destination_, static_cast<std::size_t>(size_bytes_), data,
                     static_cast<std::size_t>(size));
  }

  bool is_disjoint(const region& elements, dtype type, const void* source) const noexcept {
    const auto size = static_cast<ptrdiff_t>(size_of(type));
    const auto range = byte_range::at(destination_, static_cast<std::size_t>(size_bytes_), source);
    return !elements.get_source_range(size).overlaps(range) ||
           !has_element_in(elements, size, range);
  }

  /// Whether a plan copies each element onto itself, if its two pointers are equal.
  static bool is_identity(const execution_plan& plan) noexcept {
    const element_types& types = plan.types;
    return types.source == types.destination && (!types.is_swapped || size_of(types.source) == 1) &&
           plan.elements.rank <= 1 &&
           plan.columns().source_stride == plan.columns().destination_stride;
  }

  /// The usual pairs of real types need no conversion_plan. Returns false if a value is rejected,
  /// or if the stores should bypass the cache.
  TENSORSPAN_INLINE bool try_convert_adjacent(const byte* source, dtype type, bool swapped,
                                              ptrdiff_t count) const noexcept {
    const ptrdiff_t footprint = size_bytes_ + count * static_cast<ptrdiff_t>(size_of(type));
    if (count * stride_ >= max_burst_bytes && !keeps_cached_ &&
        should_bypass_cache(count * stride_, footprint, get_cpu_info()))
      return false;
    const cpu_level level = current_cpu_level();
    byte* const output = output_ + offset_;
    const bool is_plain = !swapped && !is_complex(type_) && stride_ == element_size();
    if (is_plain && type == type_ && type != dtype::boolean)
      return copy_rows({source, output, count * stride_}, level), true;
    const default_float_mode float_mode;
    if (is_plain && !needs_decoding(type, type_) && policy_ != cast::round)
      return accepts(kernels_.find_converter(type, level, get_mode())({source, output, count}));
    conversion_plan plan;
    plan_conversion(plan, get_types(type, swapped), stride_, level);
    return accepts(convert_rows(plan, {source, output, count}));
  }

  converter_mode get_mode() const noexcept {
    return policy_ == cast::checked ? converter_mode::checked : converter_mode::unchecked;
  }

  TENSORSPAN_INLINE element_types get_types(dtype source, bool swapped) const noexcept {
    return {source, type_, swapped, kernels_, policy_ == cast::round, nullptr, get_mode()};
  }

  /// Applies the policy to a kernel's result.
  bool accepts(bool is_valid) const noexcept { return is_valid || policy_ != cast::checked; }

  /// Validates or writes the plan's elements, `offset` bytes into the output.
  TENSORSPAN_INLINE status run_plan(const execution_plan& plan, const byte* source,
                                    ptrdiff_t offset) noexcept {
    const default_float_mode float_mode;
    needs_fence_ |= !is_validating_ && plan.store_nontemporal != nullptr;
    if (is_validating_ ? validate_elements(plan.elements, plan.types, source)
                       : accepts(execute_plan(plan, source, output_ + offset)))
      return {};
    return make_first_value_error(plan, source, offset);
  }

  TENSORSPAN_COLD status run_task(execution_plan plan, const byte* source, ptrdiff_t offset,
                                  part task) noexcept {
    return narrow_to_task(plan, task) ? run_plan(plan, source, offset) : status();
  }

  TENSORSPAN_COLD status make_first_value_error(const execution_plan& plan, const byte* source,
                                                ptrdiff_t offset) const noexcept {
    const region invalid = find_invalid_element(plan.elements, plan.types, source);
    const auto index =
        static_cast<std::size_t>((offset + invalid.destination_offset) / element_size());
    return make_value_error(read_invalid_value(source + invalid.source_offset, plan.types), type_,
                            describe(index));
  }

  /// Slow, but an error has the element's index in the tensor.
  TENSORSPAN_COLD status scatter_one_by_one(const strided_elements& values,
                                            const index_type* indices) noexcept {
    const ptrdiff_t origin = offset_;
    for (index_type i = 0; i < values.shape[0]; ++i) {
      offset_ = origin + indices[i] * stride_;
      TENSORSPAN_TRY(write(static_cast<const byte*>(values.data) + i * values.byte_strides[0],
                           values.type, 1, values.swapped));
    }
    offset_ = origin;
    return {};
  }

  byte* destination_;
  byte* output_;          // the destination, or the staging buffer
  ptrdiff_t offset_ = 0;  // of the next element, in bytes
  ptrdiff_t size_bytes_;
  ptrdiff_t stride_;  // from one element that is written to the next
  index_span shape_;
  kernel_table kernels_;
  writer_extension* extension_;
  dtype type_;
  cast policy_;
  bool maps_pieces_;
  bool is_validating_ = false;
  bool keeps_cached_ = false;
  bool is_reordering_ = false;
  bool needs_fence_ = false;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
