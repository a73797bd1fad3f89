// py::source, which py::acquire returns. Include python.hpp, which states the general contracts.
#pragma once

#include "../detail/python/source_state.hpp"
// Python.h comes first.
#include <cstddef>
#include <span>
#include <utility>

#include "../tensorspan.hpp"
#include "route.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py {

/// A Python tensor of any rank, kept alive. Move-only. It stays valid while other Python code runs.
/// Every member needs the GIL, including the destructor. The views that it returns do not.
class source {
 public:
  /// An empty vector.
  source() noexcept {}  // a defaulted one would zero the whole state when value-initialised

  // If the rows are ragged, these describe the least shape that holds them all. The first call for
  // a list of rows visits each row. They are templates so that only their callers compile that.
  template <class = void>
  dims shape() const noexcept;
  template <class = void>
  std::size_t size() const noexcept;
  std::size_t rank() const noexcept { return tensor().extents().size(); }

  /// Whether rows differ in shape. It does not read a user-defined sequence, and is then false.
  template <class = void>
  bool is_ragged() const noexcept;

  /// Writes the length of each row, or 0 for a missing one. Requires a rank of 2 or more.
  template <class = void>
  status copy_row_lengths(std::span<index_type> lengths) const noexcept;

  /// Returns the destination type that NumPy's promotion gives all the values. It reads every item
  /// of a sequence. Python's integers are int64, or uint64 if one needs that.
  template <class = void>
  result<dtype> find_common_type() const noexcept;

  /// dtype::none for decimals, and for a sequence or a table, whose parts each have a dtype.
  dtype type() const noexcept { return tensor().type(); }

  py::route route() const noexcept { return tensor().protocol; }

  /// Whether the producer copies the values to export them, as for a lazy or device tensor.
  bool copied() const noexcept { return tensor().copied; }

  /// Fails unless the shape is `expected`, in which any_extent matches every extent.
  status expect_shape(const dims& expected) const noexcept;

  /// Returns the row count of a matrix with `width` columns. A vector of that width is one row, and
  /// a batch with no rows matches every width.
  result<std::size_t> count_rows(extent_value width) const noexcept;

  /// Converts every element into `out`, in C order, as any_view::copy_into does. It may run Python
  /// code. It is a template so that only its callers compile the kernels for planes.
  template <class = void>
  status copy_into(const destination& out, const copy_options& options) const noexcept;
  template <class = void>
  status copy_into(const destination& out, cast policy = cast::checked) const noexcept;

  /// As py::copy_into_array.
  template <class GilRelease = void>
  status copy_into_array(PyObject* out, const copy_options& options = {}) const noexcept;

  /// Returns the tensor's memory, or an error if it is not one strided block. The view is valid
  /// while this source lives, unless the tensor is resized. It is writable only if it is the
  /// producer's own writable memory.
  result<any_view> view() const& noexcept;

  /// As view(), for a caller that writes to data(). It fails unless the memory is writable, and
  /// records the write for PyTorch's autograd.
  result<any_view> mutable_view() const& noexcept;

  /// As view(), typed. With a non-const T, as mutable_view().
  template <class T, std::size_t Rank = dynamic_rank>
  result<tensor_view<T, Rank>> view() const& noexcept;

  /// Returns the elements in C order: the tensor's memory if that is contiguous T, or else a copy
  /// in `scratch`. Only in that case is a container with resize() resized, which may throw.
  template <class Scratch,
            class T = typename decltype(std::span{std::declval<Scratch&>()})::element_type>
  result<std::span<const T>> borrow_or_copy(Scratch&& scratch, cast policy = cast::checked) const&;

  // A view of a temporary source would dangle.
  template <class T = void, std::size_t Rank = dynamic_rank>
  void view() && = delete;
  void mutable_view() && = delete;
  template <class Scratch>
  void borrow_or_copy(Scratch&&, cast = cast::checked) && = delete;

 private:
  friend result<source> acquire(PyObject* object, const copy_options& options) noexcept;
  template <class>
  friend class batch;
  template <class>
  friend class ragged_batch;

  const detail::imported_tensor& tensor() const noexcept { return state_.tensor(); }

  detail::shutdown_safe<detail::source_state> state_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py

#include "../detail/python/source.hpp"
