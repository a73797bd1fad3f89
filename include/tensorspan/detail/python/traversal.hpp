// Visits the pieces of a nested sequence in C order, and checks each against the sequence's shape.
#pragma once

#include <cstddef>

#include "resolver.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// The items of a list, a tuple or a NumPy vector of objects, valid while no Python code runs.
class borrowed_items {
 public:
  /// `sequence` is a list, a tuple or an ndarray. Any ndarray but a vector of objects has no items.
  explicit borrowed_items(PyObject* sequence) noexcept {
    if (PyList_Check(sequence) || PyTuple_Check(sequence)) {
      size_ = Py_SIZE(sequence);
#ifdef Py_LIMITED_API
      sequence_ = sequence;
      get_item_ = PyList_Check(sequence) ? &PyList_GetItem : &PyTuple_GetItem;
#else
      list_data_ = PySequence_Fast_ITEMS(sequence);
      data_ = reinterpret_cast<const char*>(list_data_);
#endif
    } else if (const auto& array = *reinterpret_cast<const numpy::array*>(sequence);
               array.rank == 1 && array.type->number == numpy::object_number) {
      data_ = array.data;
      size_ = array.shape[0];
      stride_ = array.strides[0];
    }
  }

  Py_ssize_t size() const noexcept { return size_; }

  /// Null for an ndarray, and under the limited API.
  PyObject* const* get_list_data() const noexcept { return list_data_; }

  PyObject* operator[](Py_ssize_t index) const noexcept {
#ifdef Py_LIMITED_API
    if (get_item_ != nullptr) return get_item_(sequence_, index);
#endif
    return numpy::load_object(data_ + index * stride_);
  }

 private:
#ifdef Py_LIMITED_API
  PyObject* sequence_ = nullptr;
  PyObject* (*get_item_)(PyObject*, Py_ssize_t) = nullptr;
#endif
  PyObject* const* list_data_ = nullptr;
  const char* data_ = nullptr;
  Py_ssize_t size_ = 0;
  Py_ssize_t stride_ = sizeof(PyObject*);
};

/// Whether a sequence's owner is a range, or one that borrowed_items accepts.
inline bool is_built_in_sequence(const imported_tensor& sequence) noexcept {
  return sequence.origin == producer::list || sequence.origin == producer::numpy_array ||
         sequence.origin == producer::range;
}

TENSORSPAN_COLD inline status add_item_context(const status& error,
                                               const index_text& item) noexcept {
  return status::failure(error.code(), "in the item at %s: %s", item.c_str(), error.message());
}

/// A subclass receives the pieces. The traversal is iterative, so nesting takes no stack.
class sequence_traversal {
 public:
  sequence_traversal(const sequence_traversal&) = delete;
  sequence_traversal& operator=(const sequence_traversal&) = delete;

  TENSORSPAN_NOINLINE status run() noexcept {
    if (root_.form == tensor_form::scalar) return visit_item(ref::borrow(root_.owner.get()));
    push_frame(root_);
    if (root_.origin == producer::numpy_array && shape_.size() > 1 && max_step_count_ == 0 &&
        !root_.options.expects_strings)
      TENSORSPAN_TRY(flatten_root());
    for (std::size_t step_count = 1; depth_ > 0; ++step_count) {
      frame& current = frames_[depth_ - 1];
      PyObject* const sequence = current.sequence;
      const Py_ssize_t length = current.length;
      if (current.is_built_in && !has_length(sequence, length)) return make_resized_list_error();
      if (current.next_index == length) {
        if (const index_type gap = shape_[depth_ - 1] - length; gap != 0)
          TENSORSPAN_TRY(visit_padding(static_cast<std::size_t>(gap) * get_item_size()));
        pop_frame();
        continue;
      }
      if (step_count == max_step_count_) return {};
      if (step_count % 64 == 0 && call_foreign(PyErr_CheckSignals) != 0) return make_python_error();
      if (current.is_built_in && depth_ == shape_.size()) {
        const Py_ssize_t first = current.next_index;
        TENSORSPAN_TRY(visit_plain_items(sequence, current.next_index, length));
        if (current.next_index != first) continue;
      }
      ref item;
      TENSORSPAN_TRY(get_item(sequence, current.is_mapping, current.next_index++, item));
      TENSORSPAN_TRY(visit_item(std::move(item)));
    }
    return {};
  }

  /// False if run stopped at its step limit.
  bool is_complete() const noexcept { return depth_ == 0; }

 protected:
  /// `root` is a sequence with its whole shape, or a scalar. A traversal that reads no values
  /// does not materialise lazy rows, and stops after a bounded number of steps. `extension` may be
  /// null.
  sequence_traversal(const imported_tensor& root, bool reads_values,
                     const writer_extension* extension = nullptr) noexcept
      : root_(root),
        extension_(extension),
        shape_(root.extents()),
        max_step_count_(reads_values ? 0 : 1 << 16) {}
  ~sequence_traversal() {
    while (depth_ > 0) pop_frame();
  }

  /// May consume elements of an innermost built-in `row`, by advancing `index` up to `end`.
  virtual status visit_plain_items(PyObject* row, Py_ssize_t& index, Py_ssize_t end) noexcept = 0;

  /// `item` is the next element, or None or text where a row should be.
  virtual status visit_element(PyObject* item, const type_info& info) noexcept = 0;

  /// `tensor` holds the next elements. It is neither a sequence nor a scalar, and may be moved
  /// from.
  virtual status visit_tensor(imported_tensor& tensor) noexcept = 0;

  /// With the `pad` option, `count` elements follow a short row.
  virtual status visit_padding(std::size_t /*count*/) noexcept { return {}; }

  /// The shape of the current item, which a tensor is smaller than only with the `pad` option.
  index_span get_item_shape() const noexcept { return shape_.subspan(depth_); }

  std::size_t get_item_size() const noexcept {
    std::size_t size = 1;
    for (const index_type extent : get_item_shape()) size *= static_cast<std::size_t>(extent);
    return size;
  }

  /// Whether visit_tensor keeps a tensor of `size` elements while other Python code runs.
  virtual bool keeps_tensor(std::size_t /*size*/, const type_info& /*info*/) const noexcept {
    return false;
  }

  /// Whether the current item was obtained without calling a user-defined __getitem__.
  bool is_in_built_in_sequences() const noexcept {
    bool are_built_in = true;
    for (std::size_t i = 0; i < depth_; ++i) are_built_in &= frames_[i].is_built_in;
    return are_built_in;
  }

  TENSORSPAN_COLD status add_context(const status& error) const noexcept {
    return depth_ == 0 ? error : add_item_context(error, get_item_index());
  }

 private:
  struct frame {
    PyObject* sequence;  // owned
    Py_ssize_t next_index;
    Py_ssize_t length;
    bool is_built_in;
    bool is_mapping;
  };

  static bool has_length(PyObject* built_in, Py_ssize_t length) noexcept {
    if (PyList_Check(built_in) || PyTuple_Check(built_in)) return Py_SIZE(built_in) == length;
    const auto* const array = reinterpret_cast<const numpy::array*>(built_in);
    return PyRange_Check(built_in) || (array->rank != 0 && array->shape[0] == length);
  }

  /// An ndarray of objects that has the whole shape is visited as one vector, since indexing it
  /// creates an array for each row.
  TENSORSPAN_NOINLINE status flatten_root() noexcept {
    shape_buffer shape;
    TENSORSPAN_TRY(
        numpy::get_shape(*reinterpret_cast<const numpy::array*>(root_.owner.get()), shape));
    if (!matches_shape(shape.extents(), shape_)) return {};
    ref vector = call_method<"ravel">(root_.owner);
    if (!vector) return make_python_error();
    flat_size_ = static_cast<index_type>(shape.size()), shape_ = {&flat_size_, 1};
    pop_frame();
    frames_[depth_++] = {vector.release(), 0, static_cast<Py_ssize_t>(flat_size_), true, false};
    return {};
  }

  TENSORSPAN_NOINLINE void push_frame(const imported_tensor& sequence) noexcept {
    frames_[depth_++] = {ref::borrow(sequence.owner.get()).release(), 0,
                         static_cast<Py_ssize_t>(sequence.extents()[0]),
                         is_built_in_sequence(sequence), sequence.is_mapping};
  }

  bool is_padded() const noexcept { return extension_ != nullptr && extension_->has_pad; }

  bool fits_extent(index_type actual, index_type expected) const noexcept {
    return actual == expected || (is_padded() && actual < expected);
  }

  TENSORSPAN_NOINLINE bool fits_shape(index_span actual, index_span expected) const noexcept {
    bool fits = actual.size() == expected.size();
    for (std::size_t axis = 0; fits && axis < actual.size(); ++axis)
      fits = fits_extent(actual[axis], expected[axis]);
    return fits;
  }

  /// Only the length of a sequence is known.
  TENSORSPAN_NOINLINE bool fits_length(const imported_tensor& sequence,
                                       index_span expected) const noexcept {
    return !expected.empty() && fits_extent(sequence.extents()[0], expected[0]);
  }

  void pop_frame() noexcept { release_reference(frames_[--depth_].sequence); }

  TENSORSPAN_NOINLINE status visit_item(ref item) noexcept {
    const index_span expected = get_item_shape();
    const std::size_t size = get_item_size();
    // The usual row is a list or a tuple, which needs no resolving.
    if (const Py_ssize_t length = is_list_or_tuple(item.get()) ? Py_SIZE(item.get()) : -1;
        length >= 0 && !expected.empty() && fits_extent(length, expected[0])) {
      frames_[depth_++] = {item.release(), 0, length, true, false};
      return {};
    }
    // An array of one element and a number are interchangeable, as they are for float().
    const bool is_single_element = expected.empty() || (size == 1 && root_.has_array_rows);

    for (std::size_t count = 0; count <= max_rank; ++count) {
      type_info info;
      if (!get_item_info(item.get(), info)) return make_python_error();
      if (is_element(info, root_.options)) {
        const bool is_invalid = info.item == item_kind::missing ||
                                (info.item == item_kind::text && !root_.options.expects_strings);
        return is_single_element || is_invalid ? visit_element(item.get(), info)
                                               : make_ragged_error({});
      }
      imported_tensor row(make_item_options(root_.options, keeps_tensor(size, info)));
      if (const status opened = resolve(item.get(), info, row); !opened) return add_context(opened);
      if (row.unit) [[unlikely]]
        TENSORSPAN_TRY(check_unit(std::move(row.unit)));
      // Materialising keeps the shape, so it is checked before any value is computed.
      const bool has_expected_shape =
          row.form == tensor_form::sequence
              ? fits_length(row, expected)
              : (is_single_element && row.size() == 1) || fits_shape(row.extents(), expected);
      if (!has_expected_shape) return make_ragged_error(row.extents());
      if (row.form == tensor_form::deferred && max_step_count_ == 0) {
        if (const status outcome = materialize_in_place(row); !outcome) return add_context(outcome);
        if (row.form == tensor_form::sequence && !fits_length(row, expected))
          return make_ragged_error(row.extents());
      }
      if (row.form == tensor_form::sequence) return push_frame(row), status();
      if (row.form != tensor_form::scalar) return visit_tensor(row);
      item = std::move(row.owner);
    }
    return make_rank_limit_error();
  }

  /// Magnitudes are comparable only if they have the same unit.
  TENSORSPAN_COLD status check_unit(ref unit) noexcept {
    if (!unit_) return unit_ = std::move(unit), status();
    if (is_true(call_api(PyObject_RichCompare, unit, unit_, Py_EQ))) return {};
    return add_context(make_error(errc::invalid_data, "the unit '", unit,
                                  "' differs from an earlier row's; convert the rows to one unit"));
  }

  TENSORSPAN_COLD index_text get_item_index() const noexcept {
    std::size_t flat_index = 0;
    for (std::size_t axis = 0; axis < depth_; ++axis)
      flat_index = flat_index * static_cast<std::size_t>(shape_[axis]) +
                   static_cast<std::size_t>(frames_[axis].next_index - 1);
    return describe_item(flat_size_ != 0 ? root_.extents() : shape_.first(depth_), flat_index,
                         extension_);
  }

  TENSORSPAN_COLD status make_ragged_error(index_span actual) const noexcept {
    return status::failure(errc::shape_mismatch, "ragged rows: expected %sshape %s at %s, got %s",
                           is_padded() ? "at most " : "",
                           tuple_text(shape_.subspan(depth_)).c_str(), get_item_index().c_str(),
                           tuple_text(actual).c_str());
  }

  const imported_tensor& root_;
  const writer_extension* extension_;
  index_span shape_;
  index_type flat_size_ = 0;    // see flatten_root
  std::size_t max_step_count_;  // 0 for no limit
  std::size_t depth_ = 0;
  frame frames_[max_rank];
  ref unit_;  // of the first row that is a quantity
};

/// Checks only that the rows of a sequence have equal shapes.
class shape_checker final : public sequence_traversal {
 public:
  explicit shape_checker(const imported_tensor& root) noexcept : sequence_traversal(root, false) {}

 private:
  status visit_plain_items(PyObject* /*row*/, Py_ssize_t& index, Py_ssize_t end) noexcept override {
    return index = end, status();
  }
  status visit_element(PyObject* /*item*/, const type_info& /*info*/) noexcept override {
    return {};
  }
  status visit_tensor(imported_tensor& tensor) noexcept override {
    if (tensor.form != tensor_form::arrow) return {};
    const status outcome = arrow::detail::tensor_reader::diagnose_shape_error(tensor.chunks, {});
    return outcome ? status() : add_context(outcome);
  }
};

/// Returns the error for ragged rows if `tensor` has any, or else `shape_error`: a shape that comes
/// from the first row would mislead. It reads no item of a user-defined sequence.
TENSORSPAN_COLD inline status diagnose_shape_error(const imported_tensor& tensor,
                                                   const status& shape_error) noexcept {
  if (tensor.form == tensor_form::arrow)
    return arrow::detail::tensor_reader::diagnose_shape_error(tensor.chunks, shape_error);
  if (tensor.form != tensor_form::sequence) return shape_error;
  if (is_built_in_sequence(tensor)) {
    shape_checker checker(tensor);
    const status outcome = checker.run();
    TENSORSPAN_TRY(clear_recoverable_error());
    if (outcome.code() == errc::shape_mismatch) return outcome;
    if (!outcome || checker.is_complete()) return shape_error;
  }
  if (tensor.extents().size() == 1) return shape_error;
  return status::failure(shape_error.code(), "%s, judging by the first row; the rows may be ragged",
                         shape_error.message());
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
