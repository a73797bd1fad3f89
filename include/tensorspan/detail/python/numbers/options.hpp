// Copies an imported tensor under the options that change the shape: `pad` and `indices`.
//
// These are templates, so that an extension which passes no copy_options compiles none of them.
#pragma once

#include "copy.hpp"
#include "items.hpp"
// Python.h comes first.
#include "../../arrow/options.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py {

/// A smaller copy takes about as long as releasing and reacquiring the GIL.
inline constexpr std::size_t min_gil_release_bytes = std::size_t{128} << 10;

}  // namespace tensorspan::inline TENSORSPAN_ABI::py

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Sets `rows` to `sequence`, or to a tuple of its items that are rows [first, first + shape[0]) of
/// the result.
template <class Tag>
status select_items(const imported_tensor& sequence, const writer_extension& extension,
                    index_type first, index_span shape, imported_tensor& rows) noexcept {
  rows.options = sequence.options;
  rows.origin = extension.has_indices ? producer::list : sequence.origin;
  rows.is_mapping = sequence.is_mapping && !extension.has_indices;
  rows.has_array_rows = sequence.has_array_rows;
  TENSORSPAN_TRY(rows.set_shape(shape));
  ref items = extension.has_indices ? call_api(PyTuple_New, static_cast<Py_ssize_t>(shape[0]))
                                    : ref::borrow(sequence.owner.get());
  if (!items) return make_python_error();
  for (index_type i = 0; extension.has_indices && i < shape[0]; ++i) {
    ref item;
    const auto index = static_cast<Py_ssize_t>(extension.get_source_row(first + i));
    TENSORSPAN_TRY(get_item(sequence.owner.get(), sequence.is_mapping, index, item));
    if (call_foreign(PyTuple_SetItem, items.get(), static_cast<Py_ssize_t>(i), item.release()) != 0)
      return make_python_error();
  }
  rows.set_form(tensor_form::sequence, route::sequence, std::move(items));
  return {};
}

/// Writes one row of a sparse tensor whose first axis is compressed, as a sparse tensor itself.
template <class Tag>
status write_sparse_row(const sparse_view& source, index_type row, writer& out) noexcept {
  index_type bounds[2];
  load_indices(source.indices[0].elements(), row, bounds);
  const result<any_view> values = source.values.slice_rows(bounds[0], bounds[1] - bounds[0]);
  const result<any_view> columns = source.indices[1].slice_rows(bounds[0], bounds[1] - bounds[0]);
  if (!values || !columns)
    return status::failure(errc::invalid_data,
                           "malformed sparse tensor: an index is out of bounds");
  return sparse_writer({source.shape.subspan(1), *values, {&*columns, 1}}, out).write();
}

inline bool is_csr(const imported_tensor& tensor) noexcept {
  return tensor.compressed_axis == 0 && tensor.parts.size() == 3 && !tensor.has_fill;
}

/// Writes rows [first, first + count) of the result, of the shape `shape`, by its `indices`.
template <class Tag>
status write_selected(const imported_tensor& tensor, index_span shape, index_type first,
                      index_type count, writer& out) noexcept {
  writer_extension& extension = *out.extension();
  const auto for_each_row = [&](const auto& write_row) {
    for (index_type i = 0; i < count; ++i)
      TENSORSPAN_TRY(write_row(extension.get_source_row(first + i)));
    return status();
  };
  if (tensor.form == tensor_form::strided) {
    any_view view;
    TENSORSPAN_TRY(get_current_view(tensor, view));
    return extension.write_selected(out, view.elements(), first, count);
  }
  if (tensor.form == tensor_form::arrow)
    return arrow::detail::write_with_options<Tag>(tensor.chunks, shape, first, count, out);
  if (tensor.form == tensor_form::masked)
    return for_each_row([&](index_type row) { return write_masked_rows(tensor, row, 1, out); });
  if (tensor.form == tensor_form::dictionary)
    return for_each_row([&](index_type row) { return write_dictionary_rows(tensor, row, 1, out); });
  if (tensor.form == tensor_form::table) {
    return write_table(out, count, shape[1], !holds_objects(tensor), [&](const table_block& block) {
      const imported_tensor& part = find_part(tensor, block.first_column);
      const status outcome =
          part.extents().size() == 2
              ? extension.write_selected(
                    out, part.view.row(block.first_column - part.first_column)->elements(),
                    block.first_row, block.row_count)
              : write_selected<Tag>(part, {&block.row_count, 1}, block.first_row, block.row_count,
                                    out);
      return outcome ? status()
                     : add_column_name(outcome, tensor.owner,
                                       static_cast<std::size_t>(block.first_column));
    });
  }
  if (tensor.form == tensor_form::sparse && is_csr(tensor)) {
    growable_array<any_view> views;
    const result<sparse_view> source = make_sparse_view(tensor, views);
    TENSORSPAN_TRY(source ? sparse_offset_reader(*source).check_layout() : source.error());
    return for_each_row([&](index_type row) { return write_sparse_row<Tag>(*source, row, out); });
  }
  imported_tensor rows;
  if (tensor.form == tensor_form::sequence) {
    TENSORSPAN_TRY(select_items<Tag>(tensor, extension, first, shape, rows));
    return write_sequence(rows, out);
  }
  TENSORSPAN_TRY(materialize(tensor, rows));
  return write_selected<Tag>(rows, shape, first, count, out);
}

/// Runs a job whose options have been checked. See copy_into_array for GilRelease.
template <class GilRelease>
status run_with_options(const imported_tensor& tensor, const copy_job& job) noexcept {
  writer_extension& extension = *job.extension;
  extension.adapter = &hooks_for<GilRelease>;
  const bool is_indexed = extension.has_indices;
  // A column's own type decides the precision of its scaling.
  if (tensor.form == tensor_form::deferred || (tensor.is_joined() && extension.scales) ||
      (tensor.form == tensor_form::dictionary && tensor.parts[1].form != tensor_form::strided) ||
      (tensor.form == tensor_form::sparse && is_indexed && !is_csr(tensor))) {
    imported_tensor dense;
    TENSORSPAN_TRY(materialize(tensor, dense));
    return run_with_options<GilRelease>(dense, job);
  }
  if (tensor.form == tensor_form::sequence) {
    imported_tensor rows;
    TENSORSPAN_TRY(select_items<GilRelease>(tensor, extension, 0, job.shape, rows));
    return copy_composite(rows, job);
  }
  const auto without_gil = [&](const auto& copy) {
    if constexpr (!std::is_void_v<GilRelease>) {
      if (job.out.size_bytes() >= min_gil_release_bytes) {
        [[maybe_unused]] const GilRelease released;
        return copy();
      }
    }
    return copy();
  };
  if (tensor.form == tensor_form::strided) {
    any_view view;
    TENSORSPAN_TRY(get_current_view(tensor, view));
    return without_gil([&] { return view.run(job); });
  }
  if (tensor.form != tensor_form::arrow && !is_indexed) return copy_composite(tensor, job);
  const auto write = [&](writer& out) {
    return write_selected<GilRelease>(tensor, job.shape, 0, job.shape[0], out);
  };
  if (tensor.form == tensor_form::arrow) return without_gil([&] { return run_erased(job, write); });
  if (!job.options.preserve_on_error || !holds_objects(tensor)) return run_erased(job, write);
  pending_batch pending(job);
  writer out = job.make_writer();
  TENSORSPAN_TRY(pending.prepare_staging(out));
  TENSORSPAN_TRY(write(out));
  return pending.commit();
}

/// Copies a tensor that has its whole shape, with any options, into any destination.
template <class GilRelease = void>
status copy_with_options(entry_point run_request, const imported_tensor& tensor,
                         const destination& out, const copy_options& options) noexcept {
  row_handling rows = row_handling::uniform;
  if (tensor.form == tensor_form::arrow) rows = arrow::detail::get_row_handling(tensor.chunks);
  if (tensor.form == tensor_form::sequence &&
      (tensor.extents().size() > 1 || out.shape().size() > 1))
    rows = row_handling::padded;
  bool has_run = false;
  const status outcome =
      run_request({out, options, tensor.extents(), rows, [&](const copy_job& job) {
                     return has_run = true, run_with_options<GilRelease>(tensor, job);
                   }});
  const bool may_be_ragged =
      !has_run && !options.pad.has_value() && !options.indices.has_value() &&
      (outcome.code() == errc::size_mismatch || outcome.code() == errc::shape_mismatch);
  return may_be_ragged ? diagnose_shape_error(tensor, outcome) : outcome;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
