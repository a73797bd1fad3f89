// The `indices` option: checks the indices, and reads the rows that they select.
#pragma once

#include "../../copy_options.hpp"
#include "../execute/writer.hpp"
#include "../indices.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

class row_selection {
 public:
  explicit row_selection(const row_indices& indices) noexcept : indices_(indices) {}

  /// Fills `out` from index number `first` on.
  void load(index_type first, std::span<index_type> out) const noexcept {
    const auto size = static_cast<index_type>(size_of(indices_.type()));
    load_indices(static_cast<const byte*>(indices_.data()) + first * size, indices_.type(), size,
                 out);
  }

  status check_bounds(index_type row_count) const noexcept {
    index_type storage[index_batch_size];
    const auto count = static_cast<index_type>(indices_.size());
    for (index_type first = 0; first < count; first += index_batch_size) {
      const std::span batch = get_batch(storage, count - first);
      load(first, batch);
      const std::size_t valid_count = count_valid_indices(batch, row_count);
      if (valid_count == batch.size()) continue;
      return status::failure(
          errc::invalid_data,
          indices_.type() == dtype::uint64 ? "indices[%lld] is %llu, but the source has %lld rows"
                                           : "indices[%lld] is %lld, but the source has %lld rows",
          static_cast<long long>(first) + static_cast<long long>(valid_count),
          static_cast<long long>(batch[valid_count]), static_cast<long long>(row_count));
    }
    return {};
  }

  /// Writes the rows of `source` that indices [first, first + count) select.
  status write(writer& out, const strided_elements& source, index_type first, index_type count,
               bool maps_pieces) const noexcept {
    strided_elements row{source.data, source.type, source.swapped, source.shape.subspan(1),
                         source.byte_strides + 1};
    const auto size = static_cast<ptrdiff_t>(size_of(source.type));
    region elements;
    const ptrdiff_t row_size = make_region(elements, row, size);
    if (row_size == 0 || !out.reads_values(source.type))
      return out.skip(static_cast<std::size_t>(count * row_size)), status();
    const bool is_contiguous =
        elements.rank == 0 || (elements.rank == 1 && elements.axes[0].source_stride == size);
    const row_range rows{source, first, count, is_contiguous ? row_size * size : 1};
    if (is_contiguous ? row_size * size <= (maps_pieces ? buffer_size / 2 : 255)
                      : elements.rank == 1 && row_size * size <= 255)
      return write_in_batches(
          out, rows, {row_size, is_contiguous ? size : elements.axes[0].source_stride, size});
    if (!maps_pieces) return write_with_one_plan(out, rows, row);
    return for_each_row(rows, [&](const byte* data) { return row.data = data, out.write(row); });
  }

 private:
  static constexpr ptrdiff_t buffer_size = 2048;
  static constexpr index_type max_distance = 16;

  struct row_range {
    const strided_elements& source;
    index_type first;
    index_type count;
    ptrdiff_t prefetch_bytes;  ///< Of each row.
  };

  /// Calls `visit(row_data)`. Each row takes a trip to main memory, so later ones are requested
  /// first.
  template <class Visit>
  TENSORSPAN_NOINLINE status for_each_row(const row_range& rows,
                                          const Visit& visit) const noexcept {
    const ptrdiff_t prefetch_bytes = min_value<ptrdiff_t>(rows.prefetch_bytes, 1024);
    const index_type distance = prefetch_bytes > 256 ? max_distance / 4 : max_distance;
    const auto locate = [&source = rows.source](index_type row) {
      return static_cast<const byte*>(source.data) + row * source.byte_strides[0];
    };
    index_type indices[index_batch_size + max_distance];
    for (index_type done = 0; done < rows.count; done += index_batch_size) {
      const index_type loaded_count = min_value(index_batch_size + distance, rows.count - done);
      load(rows.first + done, {indices, static_cast<std::size_t>(loaded_count)});
      for (index_type i = 0; i < min_value(index_batch_size, loaded_count); ++i) {
        const byte* const ahead = locate(indices[min_value(i + distance, loaded_count - 1)]);
        for (ptrdiff_t offset = 0; offset < prefetch_bytes; offset += cache_line_size)
          prefetch(ahead, offset);
        prefetch(ahead, prefetch_bytes - 1);
        TENSORSPAN_TRY(visit(locate(indices[i])));
      }
    }
    return {};
  }

  /// Short rows are gathered into a buffer and written together, which shares the fixed cost.
  TENSORSPAN_NOINLINE status write_in_batches(writer& out, const row_range& rows,
                                              axis row) const noexcept {
    const strided_elements& source = rows.source;
    const ptrdiff_t size = row.destination_stride, row_bytes = row.extent * size;
    alignas(cache_line_size) byte buffer[buffer_size];
    ptrdiff_t used = 0;
    const auto flush = [&] {
      return out.write(buffer, source.type, static_cast<std::size_t>(std::exchange(used, 0) / size),
                       source.swapped);
    };
    TENSORSPAN_TRY(for_each_row(rows, [&](const byte* data) {
      if (row.source_stride == size)
        with_element_size(row_bytes, [&](auto bytes) { std::memcpy(buffer + used, data, bytes); });
      else
        move_elements({data, buffer + used, unit_axis, row, size});
      return (used += row_bytes) + row_bytes > buffer_size ? flush() : status();
    }));
    return flush();
  }

  TENSORSPAN_NOINLINE status write_with_one_plan(writer& out, const row_range& rows,
                                                 const strided_elements& row) const noexcept {
    execution_plan plan;
    TENSORSPAN_TRY(out.make_plan(plan, row));
    // The writer's direct path is quicker than a plan, where it applies.
    const bool is_direct = plan.elements.rank == 1 && plan.steps == tile_steps::convert &&
                           plan.store_nontemporal == nullptr;
    const auto size = static_cast<std::size_t>(plan.element_count);
    return for_each_row(rows, [&](const byte* data) {
      return is_direct ? out.write(data, row.type, size, row.swapped) : out.write(plan, data, {});
    });
  }

  const row_indices& indices_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
