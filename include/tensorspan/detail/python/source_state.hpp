// The state of a py::source: its tensor, and the additional state that its views need.
#pragma once

#include <new>
#include <utility>

#include "numbers/measure.hpp"
#include "resolver.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

class source_state {
 public:
  source_state() noexcept = default;
  source_state(source_state&& other) noexcept
      : tensor_(std::move(other.tensor_)), view_state_(std::exchange(other.view_state_, nullptr)) {}
  source_state& operator=(source_state&& other) noexcept {
    tensor_ = std::move(other.tensor_);
    delete std::exchange(view_state_, std::exchange(other.view_state_, nullptr));
    return *this;
  }
  ~source_state() { delete view_state_; }

  const imported_tensor& tensor() const noexcept { return tensor_; }

  /// A large lazy tensor stays deferred, so that the caller can reject its shape at no cost.
  status open(PyObject* object, bool has_scale) noexcept {
    tensor_.options.has_scale = has_scale;
    TENSORSPAN_TRY(resolve(object, tensor_));
    if (tensor_.form == tensor_form::strided && !tensor_.autograd_tensor) [[likely]]
      return {};
    return finish_open();
  }

  /// Returns the greatest extent on each axis. Rows that may be ragged are measured on the first
  /// call. If that fails, the first row gives the shape, and a copy reports the error.
  template <class Tag>
  index_span get_shape(std::size_t& size, bool& is_ragged) const noexcept {
    if (!may_be_ragged()) return size = tensor_.size(), is_ragged = false, tensor_.extents();
    if (!view_state_->is_measured.load()) measure<Tag>();
    return size = view_state_->shape.size(), is_ragged = view_state_->is_ragged,
           view_state_->shape.extents();
  }

  /// get_shape cannot fail, so this raises, once, an interrupt or a MemoryError that it has met.
  status check_measuring() const noexcept {
    if (view_state_ == nullptr || !view_state_->is_measured.load()) [[likely]]
      return {};
    const critical_section lock(tensor_.owner.get());
    return std::exchange(view_state_->measuring_failure, {}).restore();
  }

  /// Whether get_view would have to build a dense copy that copy_into does not need.
  bool is_encoded() const noexcept {
    return tensor_.form == tensor_form::sparse || tensor_.form == tensor_form::dictionary;
  }

  TENSORSPAN_NOINLINE status get_view(any_view& view) const noexcept {
    if (!tensor_.is_on_host()) return dlpack::detail::make_device_error(tensor_.device);
    if (!needs_dense_copy()) {
      TENSORSPAN_TRY(get_own_view(tensor_, view));
      if (view_state_ != nullptr) view.set_write_flag(&view_state_->is_written);
      return {};
    }
    if (!view_state_->has_dense_copy.load()) TENSORSPAN_TRY(make_dense_copy());
    const imported_tensor& dense = view_state_->dense_copy;
    return dense.is_on_host() ? get_own_view(dense, view)
                              : dlpack::detail::make_device_error(dense.device);
  }

  /// Must be called whenever a mutable view is returned to the user.
  status record_write() const noexcept {
    if (view_state_ == nullptr || !view_state_->autograd_tensor) return {};
    view_state_->is_written.store(true);
    return torch::record_write(view_state_->autograd_tensor);
  }

 private:
  /// On the heap, since views point into it and a source can move.
  struct view_state {
    /// A view may have been written after autograd saved the tensor, so that is recorded again.
    TENSORSPAN_NOINLINE ~view_state() {
      if (!autograd_tensor || !is_written.load()) return;
      saved_exception pending;
      pending.save();
      if (!torch::record_write(autograd_tensor)) call_foreign(PyErr_WriteUnraisable, nullptr);
      pending.restore();
    }

    ref autograd_tensor;
    atomic_cell<bool> is_written;
    imported_tensor dense_copy;
    atomic_cell<bool> has_dense_copy;
    shape_buffer shape;
    bool is_ragged = false;
    saved_failure measuring_failure;
    atomic_cell<bool> is_measured;
  };

  static constexpr std::size_t min_deferred_size = std::size_t{1} << 16;

  bool needs_dense_copy() const noexcept {
    return is_encoded() || tensor_.form == tensor_form::deferred;
  }

  bool may_be_ragged() const noexcept {
    return (tensor_.form == tensor_form::sequence || tensor_.form == tensor_form::arrow) &&
           tensor_.shape.rank() > 1;
  }

  template <class Tag>
  TENSORSPAN_NOINLINE void measure() const noexcept {
    saved_exception pending;
    pending.save();
    tensor_measurer<Tag> measurer(false);
    shape_buffer shape;
    if (!measurer.add(tensor_) || measurer.get_shape().size() != tensor_.shape.rank() ||
        !shape.push(measurer.get_shape()))
      shape = tensor_.shape;
    saved_failure failure;
    if (const status cleared = clear_recoverable_error(); !cleared) failure.save(cleared);
    pending.restore();
    const critical_section lock(tensor_.owner.get());
    if (view_state_->is_measured.load()) return;
    view_state_->shape = shape, view_state_->is_ragged = measurer.is_ragged();
    view_state_->measuring_failure = std::move(failure);
    view_state_->is_measured.store(true);
  }

  TENSORSPAN_NOINLINE status finish_open() noexcept {
    if (needs_shape_inference(tensor_)) TENSORSPAN_TRY(infer_shape(tensor_));
    if (tensor_.is_on_host() &&
        (tensor_.size() < min_deferred_size || tensor_.type() == dtype::none))
      TENSORSPAN_TRY(materialize_in_place(tensor_));
    const bool is_tracked = tensor_.autograd_tensor && tensor_.view.writable();
    if (!is_tracked && !needs_dense_copy() && !may_be_ragged()) return {};
    view_state_ = new (std::nothrow) view_state;
    if (view_state_ == nullptr)
      return status::failure(errc::out_of_memory, "could not allocate a source");
    if (is_tracked) view_state_->autograd_tensor = std::move(tensor_.autograd_tensor);
    return {};
  }

  /// Another thread may store its copy first. That copy is kept, since views refer to it.
  TENSORSPAN_COLD status make_dense_copy() const noexcept {
    imported_tensor dense;
    TENSORSPAN_TRY(materialize(tensor_, dense));
    const critical_section lock(tensor_.owner.get());
    if (!view_state_->has_dense_copy.load()) view_state_->dense_copy = std::move(dense);
    view_state_->has_dense_copy.store(true);
    return {};
  }

  static status get_own_view(const imported_tensor& tensor, any_view& view) noexcept {
    if (tensor.form == tensor_form::arrow) return arrow::detail::view_numbers(tensor.chunks, view);
    if (tensor.form == tensor_form::masked) TENSORSPAN_TRY(check_present(tensor, 0, tensor.size()));
    if (tensor.form != tensor_form::strided) {
      return status::failure(errc::layout_mismatch,
                             "a %s is not one block of memory, so it can only be copied",
                             tensor.form == tensor_form::table    ? "DataFrame of several blocks"
                             : tensor.form == tensor_form::sparse ? "sparse tensor"
                                                                  : "sequence");
    }
    TENSORSPAN_TRY(get_current_view(tensor, view));
    if (tensor.copied) view.make_read_only();
    return {};
  }

  imported_tensor tensor_{import_options{}};
  view_state* view_state_ =
      nullptr;  // owned; <memory> would add a third to the time to parse python.hpp
};

/// Implements source::count_rows.
inline result<std::size_t> count_rows(index_span shape, extent_value width) noexcept {
  if (shape.size() == 1 || shape.size() == 2) {
    if (width.value == any_extent || width.value == shape.back())
      return shape.size() == 1 ? 1 : static_cast<std::size_t>(shape[0]);
    if (shape[0] == 0) return 0;
  }
  return expect_shape(shape, {any_extent, width});
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
