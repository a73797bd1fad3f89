// Copies an imported tensor into a destination, in as many passes as its form needs.
#pragma once

#include <cstddef>

#include "../traversal.hpp"
#include "direct.hpp"
#include "pending_batch.hpp"
#include "run.hpp"
#include "write.hpp"
// Python.h comes first.
#include "../../callback.hpp"
#include "../../execute/copy_job.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Writes each piece of a sequence as it is visited, or else adds it to a pending_batch.
class sequence_writer final : public sequence_traversal {
 public:
  sequence_writer(const imported_tensor& sequence, writer& out, pending_batch* pending) noexcept
      : sequence_traversal(sequence, true, out.extension()),
        out_(out),
        pending_(pending),
        numbers_(out) {}

  status write() noexcept {
    const default_float_mode float_mode;  // an item may compute its value
    TENSORSPAN_TRY(run());
    return numbers_.flush();
  }

 private:
  status prepare_numbers() noexcept {
    return pending_ == nullptr ? status() : pending_->prepare_staging(out_);
  }

  status visit_plain_items(PyObject* row, Py_ssize_t& index, Py_ssize_t end) noexcept override {
    TENSORSPAN_TRY(prepare_numbers());
    return numbers_.push_plain(row, index, end);
  }

  TENSORSPAN_NOINLINE status visit_element(PyObject* item,
                                           const type_info& info) noexcept override {
    TENSORSPAN_TRY(prepare_numbers());
    if (info.item != item_kind::missing) return numbers_.push(item, info);
    TENSORSPAN_TRY(numbers_.flush());
    return out_.write_missing(get_item_size(), item == Py_None ? "None" : "NA");
  }

  TENSORSPAN_NOINLINE status visit_padding(std::size_t count) noexcept override {
    TENSORSPAN_TRY(prepare_numbers());
    TENSORSPAN_TRY(numbers_.flush());
    return out_.extension()->write_padding(out_, count);
  }

  TENSORSPAN_NOINLINE status visit_tensor(imported_tensor& tensor) noexcept override {
    TENSORSPAN_TRY(numbers_.flush());
    const index_span shape = get_item_shape();
    const std::size_t end = out_.has_pad() ? out_.position() + get_item_size() : 0;
    if (end != 0 && shape.size() > 1 && shape.size() == tensor.extents().size() &&
        (tensor.form == tensor_form::arrow ||
         !matches_shape(tensor.extents().subspan(1), shape.subspan(1)))) {
      TENSORSPAN_TRY(prepare_numbers());
      const status outcome = get_option_hooks(out_)->write_padded_item(tensor, shape, out_);
      if (!outcome) return add_context(outcome);
    } else {
      TENSORSPAN_TRY(pending_ == nullptr ? write_piece(tensor, out_) : pending_->add(tensor, out_));
    }
    return end == 0 || end == out_.position() ? status() : visit_padding(end - out_.position());
  }

  /// A user's __getitem__ or __array__ may return the same buffer for each row.
  TENSORSPAN_NOINLINE bool keeps_tensor(std::size_t size,
                                        const type_info& info) const noexcept override {
    // Keeping a PyTorch tensor takes three more calls, which cost as much as staging 512 values.
    return pending_ != nullptr && pending_->may_keep(size) &&
           (size > 512 || info.origin != producer::torch_tensor) && is_in_built_in_sequences() &&
           (info.origin != producer::unknown || info.buffer || info.dlpack);
  }

  writer& out_;
  pending_batch* pending_;
  number_run numbers_;
};

TENSORSPAN_NOINLINE inline status write_sequence(const imported_tensor& sequence,
                                                 writer& out) noexcept {
  return sequence_writer(sequence, out, nullptr).write();
}

/// For a source that holds Python objects, and a job that cannot stage on the stack.
TENSORSPAN_NOINLINE inline status copy_large_batch(const imported_tensor& tensor,
                                                   const copy_job& job) noexcept {
  pending_batch pending(job);
  writer out = job.make_writer();
  if (tensor.form == tensor_form::table) TENSORSPAN_TRY(pending.prepare_staging(out));
  TENSORSPAN_TRY(tensor.form == tensor_form::table
                     ? write_tensor(tensor, out)
                     : sequence_writer(tensor, out, &pending).write());
  return pending.commit();
}

TENSORSPAN_HIDDEN status copy_composite(const imported_tensor& tensor,
                                        const copy_job& job) noexcept;

/// As copy_job::run, but every `write` shares one instantiation of the passes.
TENSORSPAN_INLINE status run_erased(const copy_job& job, callback<writer&> write) noexcept {
  return job.run(write);
}

/// `job.out` must have as many elements as `tensor`.
TENSORSPAN_INLINE status run_copy(const imported_tensor& tensor, const copy_job& job) noexcept {
  const bool is_plain = tensor.form == tensor_form::strided && tensor.storage_offset < 0;
  return is_plain ? tensor.view.run(job) : copy_composite(tensor, job);
}

/// Out of line, for the sources that take longer to open than a call does.
TENSORSPAN_NOINLINE inline status copy_view(const any_view& view, const copy_job& job) noexcept {
  return view.run(job);
}

TENSORSPAN_NOINLINE inline status copy_relocated(const imported_tensor& tensor,
                                                 const copy_job& job) noexcept {
  any_view view;
  TENSORSPAN_TRY(get_current_view(tensor, view));
  return copy_view(view, job);
}

TENSORSPAN_COLD inline status copy_deferred(const imported_tensor& tensor,
                                            const copy_job& job) noexcept {
  imported_tensor dense;
  TENSORSPAN_TRY(materialize(tensor, dense));
  return copy_composite(dense, job);
}

/// For categories that are not one array: converts them first. If that fails, it copies the dense
/// form instead, since the category may be one that no code uses.
TENSORSPAN_COLD inline status copy_dictionary(const imported_tensor& tensor,
                                              const copy_job& job) noexcept {
  const imported_tensor& categories = tensor.parts[1];
  growable_array<std::byte> converted;
  TENSORSPAN_TRY(converted.grow(categories.size() * size_of(job.out.type())));
  const destination buffer{converted.data(), categories.size(), job.out.type(), job.out.kernels()};
  const copy_options one_pass{.policy = job.options.policy, .preserve_on_error = false};
  if (!copy_composite(categories, {buffer, one_pass, categories.extents()})) {
    TENSORSPAN_TRY(clear_recoverable_error());
    return copy_deferred(tensor, job);
  }
  any_view codes;
  any_view values;
  TENSORSPAN_TRY(get_current_view(tensor.parts[0], codes));
  TENSORSPAN_TRY(values.assign(
      {.data = converted.data(), .type = job.out.type(), .shape = categories.extents()}));
  return run_erased(
      job, [&](writer& out) { return write_dictionary(out, codes, values, 0, codes.shape()[0]); });
}

TENSORSPAN_NOINLINE inline status copy_composite(const imported_tensor& tensor,
                                                 const copy_job& job) noexcept {
  if (tensor.form == tensor_form::strided) return copy_relocated(tensor, job);
  if (tensor.form == tensor_form::deferred) return copy_deferred(tensor, job);
  if (tensor.form == tensor_form::dictionary && tensor.parts[1].form != tensor_form::strided)
    return copy_dictionary(tensor, job);
  if (any_view lists;
      tensor.form == tensor_form::arrow && arrow::detail::try_view_lists(tensor.chunks, job, lists))
    return copy_view(lists, job);
  if (job.options.preserve_on_error && !job.can_stage() && holds_objects(tensor))
    return copy_large_batch(tensor, job);
  return run_erased(job, [&tensor](writer& out) { return write_tensor(tensor, out); });
}

TENSORSPAN_NOINLINE inline status copy_into_view(const imported_tensor& tensor,
                                                 const destination& out,
                                                 const copy_options& options) noexcept {
  const status outcome = reinterpret_cast<entry_point>(out.entry_point())(
      {out, options, tensor.extents(), row_handling::uniform,
       [&](const copy_job& job) { return copy_composite(tensor, job); }});
  return outcome.code() == errc::size_mismatch || outcome.code() == errc::shape_mismatch
             ? diagnose_shape_error(tensor, outcome)
             : outcome;
}

/// Copies a tensor that has its whole shape, with no option but the policy and preserve_on_error.
/// The size is checked before any lazy value is computed.
TENSORSPAN_INLINE status copy_tensor(const imported_tensor& tensor, const destination& out,
                                     const copy_options& options) noexcept {
  if (out.entry_point() != nullptr) [[unlikely]]
    return copy_into_view(tensor, out, options);
  if (tensor.size() != out.size())
    return diagnose_shape_error(tensor,
                                make_size_error(tensor.extents(), tensor.size(), out.size()));
  return run_copy(tensor, {out, options, tensor.extents()});
}

TENSORSPAN_COLD inline status make_length_error(imported_tensor& sequence,
                                                std::size_t size) noexcept {
  const status error =
      status::failure(errc::size_mismatch, "expected %zu values, got a sequence of length %zu",
                      size, sequence.size());
  if (is_built_in_sequence(sequence) && infer_shape(sequence))
    return diagnose_shape_error(sequence, error);
  TENSORSPAN_TRY(clear_recoverable_error());
  return error;
}

/// As infer_shape, for a vector of `size` elements. It reports a wrong length before it reads any
/// item of a user-defined sequence.
inline status infer_vector_shape(imported_tensor& sequence, std::size_t size) noexcept {
  const std::size_t length = sequence.size();
  return length == size || length == 1 ? infer_shape(sequence) : make_length_error(sequence, size);
}

inline bool is_vector(const imported_tensor& tensor) noexcept {
  std::size_t long_axis_count = 0;
  for (const index_type extent : tensor.extents()) long_axis_count += extent > 1 ? 1 : 0;
  return long_axis_count <= 1 || tensor.size() == 0;
}

TENSORSPAN_COLD inline status make_vector_error(const imported_tensor& tensor,
                                                std::size_t size) noexcept {
  return diagnose_shape_error(
      tensor, status::failure(errc::shape_mismatch, "expected a vector of %zu values, got shape %s",
                              size, tuple_text(tensor.extents()).c_str()));
}

/// py::copy_into, with no option but the policy and preserve_on_error.
inline status copy_vector(PyObject* object, const destination& out,
                          const copy_options& options) noexcept {
  if (try_copy_short_vector(object, out, options)) return {};
  imported_tensor tensor({.outlives_call = false});
  TENSORSPAN_TRY(resolve(object, tensor));
  const bool is_range = out.entry_point() == nullptr;
  if (needs_shape_inference(tensor))
    TENSORSPAN_TRY(is_range ? infer_vector_shape(tensor, out.size()) : infer_shape(tensor));
  if (out.shape().size() < 2 && !is_vector(tensor)) return make_vector_error(tensor, out.size());
  return copy_tensor(tensor, out, options);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
