// Writes a sparse tensor straight into the destination: the fill value, then the stored entries.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "../any_view.hpp"
#include "execute/writer.hpp"
#include "indices.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Coordinate (COO) or compressed (CSR, CSC) storage with no duplicate entries.
struct sparse_view {
  index_span shape;
  /// Entry i is `values[i]`. Any further axes are the last axes of `shape`, which are dense.
  const any_view& values;
  /// For each of the other axes, a vector with each entry's index. For `compressed_axis` it holds
  /// instead where each index's entries start, and then their total count.
  std::span<const any_view> indices;
  int compressed_axis = -1;
  /// One element; null means zero. With a fill value, the entries must be in C order.
  const any_view* fill = nullptr;
};

/// Checks a sparse tensor's indices, and turns them into offsets. Each object makes one pass.
class sparse_offset_reader {
 public:
  explicit sparse_offset_reader(const sparse_view& source) noexcept : source_(source) {}

  /// Validates the shapes of the values and index arrays. Call it before `read`.
  status check_layout() const noexcept {
    const any_view& values = source_.values;
    const std::size_t sparse_rank = source_.indices.size();
    if (values.rank() == 0 || sparse_rank > source_.shape.size() ||
        !matches_shape(values.shape().subspan(1), source_.shape.subspan(sparse_rank)))
      return make_error("the shape of its values does not match its shape");
    for (std::size_t axis = 0; axis < sparse_rank; ++axis) {
      const any_view& indices = source_.indices[axis];
      const index_type expected = is_compressed(axis) ? source_.shape[axis] + 1 : values.shape()[0];
      if (!is_index_vector(indices.elements()) || indices.shape()[0] != expected)
        return make_error("an index array has the wrong type or length");
    }
    return {};
  }

  /// Fills `offsets`, at most index_batch_size, with the next entries' positions in the sparse
  /// axes. They count in C order, or with `in_storage_order` in Fortran order if the format is CSC.
  TENSORSPAN_NOINLINE status read(std::span<index_type> offsets,
                                  bool in_storage_order = false) noexcept {
    index_type storage[index_batch_size];
    const std::span indices{storage, offsets.size()};
    for (index_type& offset : offsets) offset = 0;
    const std::size_t rank = source_.indices.size();
    for (std::size_t step = 0; step < rank; ++step) {
      const std::size_t axis = in_storage_order && is_compressed(rank - 1) ? rank - 1 - step : step;
      if (is_compressed(axis))
        expand_indices(source_.indices[axis], indices);
      else
        load_indices(source_.indices[axis].elements(), next_entry_, indices);
      if (count_valid_indices(indices, source_.shape[axis]) != indices.size())
        return make_error("an index is out of bounds");
      for (std::size_t i = 0; i < offsets.size(); ++i)
        offsets[i] = offsets[i] * source_.shape[axis] + indices[i];
    }
    next_entry_ += static_cast<index_type>(offsets.size());
    return {};
  }

 private:
  TENSORSPAN_COLD static status make_error(const char* cause) noexcept {
    return status::failure(errc::invalid_data, "malformed sparse tensor: %s", cause);
  }

  bool is_compressed(std::size_t axis) const noexcept {
    return static_cast<int>(axis) == source_.compressed_axis;
  }

  /// Finds each entry's index on the compressed axis.
  void expand_indices(const any_view& starts, std::span<index_type> indices) noexcept {
    index_type entry = next_entry_;
    for (index_type& index : indices) {
      while (entry >= compressed_end_ && ++compressed_index_ + 1 < starts.shape()[0])
        load_indices(starts.elements(), compressed_index_ + 1, {&compressed_end_, 1});
      index = compressed_index_;
      ++entry;
    }
  }

  const sparse_view& source_;
  index_type next_entry_ = 0;
  index_type compressed_index_ = -1;
  index_type compressed_end_ = 0;  // the first entry past those of compressed_index_
};

/// Whether the entries are in strictly ascending order, which rules out duplicates. It checks every
/// index either way.
TENSORSPAN_NOINLINE inline result<bool> has_ascending_entries(const sparse_view& source) noexcept {
  sparse_offset_reader reader(source);
  TENSORSPAN_TRY(reader.check_layout());
  index_type storage[index_batch_size];
  index_type previous = -1;
  bool is_ascending = true;
  for (index_type remaining = source.values.shape()[0]; remaining > 0;
       remaining -= index_batch_size) {
    const std::span offsets{storage,
                            static_cast<std::size_t>(min_value(remaining, index_batch_size))};
    TENSORSPAN_TRY(reader.read(offsets, true));
    for (const index_type offset : offsets)
      is_ascending &= std::exchange(previous, offset) < offset;
  }
  return is_ascending;
}

class sparse_writer {
 public:
  sparse_writer(const sparse_view& source, writer& out) noexcept : source_(source), out_(out) {}

  status write() noexcept {
    sparse_offset_reader reader(source_);
    TENSORSPAN_TRY(reader.check_layout());
    for (const any_view& indices : source_.indices)
      TENSORSPAN_TRY(out_.check_disjoint(indices.elements()));
    TENSORSPAN_TRY(out_.check_type(source_.values.type()));
    TENSORSPAN_TRY(out_.check_disjoint(source_.values.elements()));
    entry_count_ = source_.values.shape()[0];
    for (const index_type extent : source_.shape) size_ *= extent;
    for (const index_type extent : source_.shape.subspan(source_.indices.size()))
      entry_size_ *= extent;

    const std::size_t origin = out_.position();
    if (size_ != 0) TENSORSPAN_TRY(write_fill());
    index_type offsets[index_batch_size];
    for (index_type first = 0; size_ != 0 && first < entry_count_; first += index_batch_size) {
      const auto count =
          static_cast<std::size_t>(min_value(entry_count_ - first, index_batch_size));
      TENSORSPAN_TRY(reader.read({offsets, count}));
      out_.seek(origin, out_.step());
      TENSORSPAN_TRY(write_entries(first, {offsets, count}));
    }
    out_.seek(origin, out_.step());
    out_.skip(static_cast<std::size_t>(size_));
    return {};
  }

 private:
  /// A fill value is written from the first gap on, since it is an error only if it is used.
  status write_fill() noexcept {
    static constexpr std::byte zero[size_of(dtype::complex_long_double)] = {};
    static constexpr index_type stride = 0;
    if (source_.fill == nullptr)
      return out_.write({zero,
                         out_.is_scaling() ? source_.values.type() : out_.type(),
                         false,
                         {&size_, 1},
                         &stride});
    sparse_offset_reader reader(source_);
    index_type gap = 0;
    for (index_type offset = 0; gap < entry_count_; ++gap) {
      TENSORSPAN_TRY(reader.read({&offset, 1}));
      if (offset != gap) break;
    }
    const index_type count = size_ - gap;
    const strided_elements fill = source_.fill->elements();
    out_.skip(static_cast<std::size_t>(gap));
    return out_.write({fill.data, fill.type, fill.swapped, {&count, 1}, &stride});
  }

  status write_entries(index_type first, index_span offsets) noexcept {
    const strided_elements values = source_.values.elements();
    const auto get_entry = [&](index_type index) {
      return static_cast<const std::byte*>(values.data) + index * values.byte_strides[0];
    };
    if (entry_size_ == 1) {
      const auto count = static_cast<index_type>(offsets.size());
      return out_.scatter(
          {get_entry(first), values.type, values.swapped, {&count, 1}, values.byte_strides},
          offsets.data());
    }
    const std::size_t origin = out_.position();
    for (const index_type offset : offsets) {
      out_.seek(origin + static_cast<std::size_t>(offset * entry_size_));
      TENSORSPAN_TRY(out_.write({get_entry(first++), values.type, values.swapped,
                                 values.shape.subspan(1), values.byte_strides + 1}));
    }
    return {};
  }

  const sparse_view& source_;
  writer& out_;
  index_type size_ = 1;
  index_type entry_count_ = 0;
  index_type entry_size_ = 1;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
