// The interface through which a writer reaches detail/options/. It is virtual, so that a program
// which sets no option compiles none of that code.
#pragma once

#include "../../destination.hpp"
#include "../callback.hpp"
#include "../layout.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

class writer;

/// Tells which of a run's elements are missing.
struct missing_mask {
  const byte* data;
  index_type first;  ///< The entry of the run's first element.
  bool is_bitmap;    ///< Bits that are 0 where missing. Otherwise, bytes that are not 0.
};

/// A position is an index in C order into the job's shape. The functions that take a writer start
/// at its position, and advance it.
class writer_extension {
 public:
  bool maps_pieces = false;  ///< The destination is strided, or the values are transformed.
  bool scales = false;
  bool has_missing = false;
  bool has_pad = false;
  bool has_indices = false;
  const void* adapter = nullptr;  ///< For the source's own use.

  /// Whether some value of `type` is an error.
  virtual bool can_fail(dtype type) const noexcept = 0;

  /// The row of the source that is row `row` of the result.
  virtual index_type get_source_row(index_type row) const noexcept = 0;

  virtual status check_disjoint(const strided_elements& source) const noexcept = 0;

  /// Runs a job whose whole source is `source`, or one task of it.
  virtual status copy(const copy_job& job, const strided_elements& source, part task) noexcept = 0;

  virtual status write(writer& out, const strided_elements& source) noexcept = 0;

  /// Writes the rows of `source` that are rows [first, first + count) of the result.
  virtual status write_selected(writer& out, const strided_elements& source, index_type first,
                                index_type count) noexcept = 0;

  /// Writes `source` as an item of the larger `shape`. Requires has_pad.
  virtual status write_padded(writer& out, const strided_elements& source,
                              index_span shape) noexcept = 0;

  /// Requires has_pad.
  virtual status write_padding(writer& out, std::size_t count) noexcept = 0;

  /// Requires has_missing.
  virtual status write_missing(writer& out, std::size_t count) noexcept = 0;

  /// Writes `count` elements, where `write_values(first, count)` writes a range of the stored ones,
  /// missing or not. Requires has_missing.
  virtual status write_masked(writer& out, const missing_mask& mask, index_type count,
                              callback<index_type, index_type> write_values) noexcept = 0;

  /// Copies positions [first, last) from a staging buffer to the destination.
  virtual void commit(const byte* buffer, std::size_t first, std::size_t last) noexcept = 0;

 protected:
  ~writer_extension() = default;
};

/// Formats index `flat_index` of `shape`, the first axes of a job's, with the source's row.
/// `extension` may be null.
TENSORSPAN_COLD inline index_text describe_item(index_span shape, std::size_t flat_index,
                                                const writer_extension* extension) noexcept {
  if (extension == nullptr || !extension->has_indices || shape.empty()) return {shape, flat_index};
  index_type extents[max_rank] = {INT64_MAX};
  std::size_t row_size = 1;
  for (std::size_t i = 1; i < shape.size(); ++i)
    row_size *= static_cast<std::size_t>(extents[i] = max_value<index_type>(shape[i], 1));
  const index_type row = extension->get_source_row(static_cast<index_type>(flat_index / row_size));
  return {{extents, shape.size()},
          static_cast<std::size_t>(row) * row_size + flat_index % row_size};
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
