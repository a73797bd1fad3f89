// One input of a runner: converts the caller's bound memory into the tensor that is fed to
// TensorFlow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "binding_options.hpp"
#include "staging_pool.hpp"
#include "view.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf {

namespace detail {

class input_binding {
 public:
  /// `declared` has any_extent for an unknown axis, and no value for an unknown rank.
  input_binding(int code, std::optional<std::vector<index_type>> declared) noexcept
      : type_code_(code), declared_shape_(std::move(declared)) {}

  /// On failure, the previous binding is unchanged.
  status bind(const any_view& source, input_options options) noexcept {
    if (type() == dtype::none) return make_type_error(type_code_);
    shape_buffer shape;
    TENSORSPAN_TRY(find_fed_shape(shape, source.shape(), options));
    options.borrow &= !changes_values(options);
    if (!options.borrow || !can_borrow(source, type())) {
      wrapper_.reset();
    } else if (wrapper_ && source.data() == source_.data() && source.size() == source_.size()) {
      reshape(wrapper_.get(), shape.extents());
    } else {
      wrapper_ = wrap_memory(source, shape.extents());
    }
    source_ = source, bound_tensor_ = nullptr, options_ = options;
    reset_state();
    return {};
  }

  status bind(const TF_Tensor* source, input_options options) noexcept {
    dense_tensor dense;
    shape_buffer shape;
    TENSORSPAN_TRY(dense.read(source));
    TENSORSPAN_TRY(find_fed_shape(shape, dense.shape.extents(), options));
    options.borrow &= !changes_values(options);
    wrapper_.reset();
    bound_tensor_ = const_cast<TF_Tensor*>(source), options_ = options;
    reset_state();
    return {};
  }

  /// Sets `input_tensor` to a tensor with the current value. `is_stable(address_range)` returns
  /// whether memory is unchanged until every output has been read. Unstable memory is not borrowed.
  template <class IsStable>
  status prepare(TF_Tensor*& input_tensor, conversions allowed,
                 const IsStable& is_stable) noexcept {
    if (state_ != nullptr) return input_tensor = state_, status{};
    if (bound_tensor_ != nullptr) {
      dense_tensor dense;
      TENSORSPAN_TRY(dense.read(bound_tensor_));
      if (type() == dtype::none) return input_tensor = bound_tensor_, check_declaration(dense);
      TENSORSPAN_TRY(assign_view(source_, bound_tensor_, options_.scale.has_value()));
      if (options_.borrow && matches_declaration(dense) &&
          is_stable(address_range(dense.data, dense.bytes)))
        return input_tensor = bound_tensor_, status{};
    } else if (wrapper_ &&
               is_stable(address_range(source_.data(), source_.size() * size_of(type())))) {
      return input_tensor = wrapper_.get(), status{};
    }
    return copy_to_staging(input_tensor, source_, options_, allowed);
  }

  /// Uses the output `fetched` instead of the bound value in the next run. Moves it from `owner` if
  /// `owner` is not null and the buffer is unshared. Otherwise copies it now, before an input that
  /// it aliases can be overwritten. On failure the input reverts to its bound value.
  status feed_back(tensor& owner, TF_Tensor* fetched, conversions allowed) noexcept {
    reset_state();
    dense_tensor dense;
    TENSORSPAN_TRY(dense.read(fetched));
    if (owner && matches_declaration(dense) && (type() == dtype::none || is_unshared(fetched))) {
      owned_state_ = std::move(owner);
      return state_ = fetched, status{};
    }
    if (type() == dtype::none) {
      TENSORSPAN_TRY(check_declaration(dense));
      return status::failure(errc::unsupported_type, "only numbers can feed back to two inputs");
    }
    any_view values;
    TF_Tensor* copied = nullptr;
    TENSORSPAN_TRY(assign_view(values, fetched));
    TENSORSPAN_TRY(copy_to_staging(copied, values, {options_.policy}, allowed));
    return state_ = copied, status{};
  }

  /// Reverts to the bound value. `owned_state_` is retained, since it can still be viewed.
  void reset_state() noexcept { state_ = nullptr; }

  /// Call once the last run's outputs can no longer be viewed.
  void release_stale_state() noexcept {
    if (state_ != owned_state_.get()) owned_state_.reset();
  }

 private:
  dtype type() const noexcept { return to_dtype(type_code_); }

  bool is_declared_shape(const dims& shape) const noexcept {
    return !declared_shape_ || matches_shape(shape, std::span{*declared_shape_});
  }

  bool matches_declaration(const dense_tensor& dense) const noexcept {
    return dense.code == type_code_ && is_declared_shape(dense.shape.extents());
  }

  /// Checks the type and shape of a tensor that cannot be converted or reshaped.
  status check_declaration(const dense_tensor& dense) const noexcept {
    if (dense.code != type_code_)
      return status::failure(errc::dtype_mismatch, "expected TF_DataType %d, got %d", type_code_,
                             dense.code);
    if (type_code_ == TF_STRING) TENSORSPAN_TRY(dense.check_buffer(sizeof(TF_TString)));
    return declared_shape_ ? expect_shape(dense.shape.extents(), std::span{*declared_shape_})
                           : status{};
  }

  /// Sets `shape` to the shape in which values are fed, which the session does not validate. A
  /// vector takes the graph's shape if its length determines that shape uniquely.
  status resolve_shape(shape_buffer& shape, const dims& source_shape) const noexcept {
    if (!declared_shape_ || is_declared_shape(source_shape)) return shape.push(source_shape);
    const dims declared = std::span{*declared_shape_};
    if (source_shape.size() == 1) {
      index_type known_size = 1;
      std::size_t unknown_count = 0;
      for (const index_type extent : declared)
        unknown_count += extent == any_extent ? 1U : checked_multiply(known_size, extent) ? 0U : 2U;
      if (unknown_count == 0
              ? known_size == source_shape[0]
              : unknown_count == 1 && known_size != 0 && source_shape[0] % known_size == 0) {
        for (const index_type extent : declared)
          TENSORSPAN_TRY(shape.push(extent == any_extent ? source_shape[0] / known_size : extent));
        return {};
      }
    }
    return expect_shape(source_shape, declared);
  }

  static bool changes_values(const input_options& options) noexcept {
    return find_entry_point({nullptr, 0, dtype::none, {}}, to_copy_options(options, false)) !=
           nullptr;
  }

  /// As resolve_shape, after `indices` and `pad`.
  status find_fed_shape(shape_buffer& shape, index_span source_shape,
                        const input_options& options) const noexcept {
    shape_buffer selected, padded;
    TENSORSPAN_TRY(select_shape(selected, source_shape, options.indices));
    const std::size_t rank = selected.rank();
    const bool pads = options.pad.has_value() && declared_shape_ && declared_shape_->size() == rank;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const index_type minimum = pads && (axis != 0 || rank == 1) ? (*declared_shape_)[axis] : 0;
      TENSORSPAN_TRY(padded.push(max_value(selected.extents()[axis], minimum)));
    }
    return resolve_shape(shape, padded.extents());
  }

  status copy_to_staging(TF_Tensor*& staged, const any_view& values, const input_options& options,
                         conversions allowed) noexcept {
    shape_buffer shape;
    TENSORSPAN_TRY(find_fed_shape(shape, values.shape(), options));
    TENSORSPAN_TRY(staging_.acquire(staged, type(), shape.extents(), shape.size()));
    const copy_options copy = to_copy_options(options, false);
    if (!options.pad.has_value() || shape.rank() != values.rank() ||
        allowed.find(type()).find_converter == nullptr)
      return copy_converted(TF_TensorData(staged), shape.size(), type(), values, copy, allowed);
    destination padded(TF_TensorData(staged), shape.size(), type(), allowed.find(type()));
    padded.set_shape(shape.extents());
    return values.copy_into(padded, copy);
  }

  int type_code_;
  std::optional<std::vector<index_type>> declared_shape_;

  any_view source_;                    // the bound view, or the latest view of bound_tensor_
  TF_Tensor* bound_tensor_ = nullptr;  // owned by the caller
  input_options options_;
  tensor wrapper_;  // over source_, if that is borrowed
  staging_pool staging_;

  TF_Tensor* state_ = nullptr;  // owned_state_, a staging tensor, or null for the bound value
  tensor owned_state_;
};

}  // namespace detail
}  // namespace tensorspan::inline TENSORSPAN_ABI::tf
