// Holds all the pieces of a large batch until each has been opened and checked, so that a failure
// leaves the destination unchanged.
#pragma once

#include <cstddef>
#include <utility>

#include "write.hpp"
// Python.h comes first.
#include "../../execute/copy_job.hpp"
#include "../../growable_array.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// An array is kept by reference. Python numbers, and arrays that are smaller than such a
/// reference, are converted into a staging buffer that has the destination's layout.
class pending_batch {
 public:
  explicit pending_batch(const copy_job& job) noexcept : job_(job) {}

  /// Must be called before writing to `out`. The buffer is allocated on first use.
  status prepare_staging(writer& out) noexcept {
    return staging_.size() != 0 ? status() : allocate_staging(out);
  }

  bool may_keep(std::size_t size) const noexcept { return get_byte_count(size) > sizeof(piece); }

  /// Adds `tensor`, which holds the elements from `out.position()` on. It is staged unless it was
  /// opened with `outlives_call`.
  status add(imported_tensor& tensor, writer& out) noexcept {
    const std::size_t size = tensor.size();
    const bool is_one_run = tensor.form == tensor_form::strided && tensor.handle.is_empty() &&
                            (tensor.view.is_contiguous() || tensor.view.rank() == 1);
    if (!tensor.options.outlives_call ||
        (!is_one_run && (get_byte_count(size) <= sizeof tensor || holds_objects(tensor)))) {
      TENSORSPAN_TRY(prepare_staging(out));
      return write_piece(tensor, out);
    }
    TENSORSPAN_TRY(pieces_.grow(1));
    piece& entry = pieces_.back();
    entry.position = out.position();
    entry.size = static_cast<index_type>(size);
    out.skip(size);
    if (!is_one_run)
      return entry.tensor_index = tensors_.size(), tensors_.push_back(std::move(tensor));
    const strided_elements elements = tensor.view.elements();
    entry.owner = std::move(tensor.owner);
    entry.data = elements.data;
    entry.stride = elements.byte_strides[elements.shape.size() - 1];
    entry.storage_offset = tensor.storage_offset;
    entry.type = elements.type;
    entry.swapped = elements.swapped;
    return {};
  }

  /// Validates the kept pieces, and then writes them and the staged values.
  status commit() noexcept {
    for (piece& entry : pieces_) {
      if (entry.storage_offset >= 0) TENSORSPAN_TRY(relocate(entry));
    }
    TENSORSPAN_TRY(job_.run_validated([this](writer& out) { return write_pieces(out); }));
    std::size_t position = 0;
    for (const piece& entry : pieces_) {
      if (position != entry.position) commit_staged(position, entry.position);
      position = entry.position + static_cast<std::size_t>(entry.size);
    }
    commit_staged(position, job_.out.size());
    return {};
  }

 private:
  /// A strided vector, or else, if `owner` is null, one of `tensors_`.
  struct piece {
    std::size_t position;
    index_type size;
    ref owner;
    const void* data;
    index_type stride;
    index_type storage_offset = -1;
    std::size_t tensor_index;
    dtype type;
    bool swapped;
  };

  TENSORSPAN_NOINLINE status allocate_staging(writer& out) noexcept {
    TENSORSPAN_TRY(staging_.grow(job_.out.size_bytes()));
    out.stage_in(staging_.data());
    return {};
  }

  std::size_t get_byte_count(std::size_t size) const noexcept {
    return size * size_of(job_.out.type());
  }

  TENSORSPAN_NOINLINE void commit_staged(std::size_t first, std::size_t last) const noexcept {
    job_.commit(staging_.data(), first, last);
  }

  static status relocate(piece& entry) noexcept {
    any_view view;
    TENSORSPAN_TRY(view.assign({.data = entry.data,
                                .type = entry.type,
                                .shape = {&entry.size, 1},
                                .strides = &entry.stride}));
    TENSORSPAN_TRY(torch::relocate(entry.owner.get(), entry.storage_offset, view));
    entry.data = view.data();
    return {};
  }

  status write_pieces(writer& out) const noexcept {
    for (const piece& entry : pieces_) {
      out.seek(entry.position);
      TENSORSPAN_TRY(
          !entry.owner ? write_piece(tensors_[entry.tensor_index], out)
          : entry.stride == static_cast<index_type>(size_of(entry.type))
              ? out.write(entry.data, entry.type, static_cast<std::size_t>(entry.size),
                          entry.swapped)
              : out.write(
                    {entry.data, entry.type, entry.swapped, {&entry.size, 1}, &entry.stride}));
    }
    return {};
  }

  const copy_job& job_;
  growable_array<std::byte> staging_;
  growable_array<piece> pieces_;
  growable_array<imported_tensor> tensors_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
