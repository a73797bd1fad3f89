// Direct paths for the small sources that cost less to copy than to open.
//
// Each returns false for any other source, and for any error, which the general path then reports.
#pragma once

#include "../producers/numpy.hpp"
#include "run.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// A small ndarray of numbers, in native byte order.
struct small_array {
  static constexpr std::size_t max_size = 4096;

  const numpy::array* array = nullptr;
  dtype type = dtype::none;  ///< dtype::none for any other object.
  std::size_t size = 1;

  /// It calls nothing, so it finds no array before the resolver has seen one.
  TENSORSPAN_INLINE explicit small_array(PyObject* object) noexcept {
    void** const api = numpy::cached_api.load();
    if (api == nullptr || get_type(object) != api[numpy::array_type_slot]) return;
    array = reinterpret_cast<const numpy::array*>(object);
    if (array->rank > int{max_rank} || array->type->order() != std::endian::native) return;
    for (int axis = 0; axis < array->rank; ++axis)
      size *= static_cast<std::size_t>(array->shape[axis]);
    if (size <= max_size) type = numpy::identify_built_in(*array->type);
  }

  bool is_contiguous() const noexcept { return (array->flags & numpy::c_order_flag) != 0; }

  bool has_shape_of(const small_array& other) const noexcept {
    bool is_same = array->rank == other.array->rank;
    for (int axis = 0; is_same && axis < array->rank; ++axis)
      is_same = array->shape[axis] == other.array->shape[axis];
    return is_same;
  }
};

TENSORSPAN_NOINLINE inline bool try_copy_adjacent(const void* data, dtype type,
                                                  const destination& out,
                                                  const copy_options& options) noexcept {
  const auto length = static_cast<index_type>(out.size());
  return copy_job{out, options, {&length, 1}}.run(data, type, false).has_value();
}

TENSORSPAN_NOINLINE inline bool try_copy_strided(const small_array& source, const destination& out,
                                                 const copy_options& options) noexcept {
  const numpy::array& array = *source.array;
  any_view view;
  return view.assign<Py_ssize_t>({.data = array.data,
                                  .type = source.type,
                                  .shape = {array.shape, static_cast<std::size_t>(array.rank)},
                                  .strides = array.strides}) &&
         copy_job{out, options, view.elements().shape}.run_task(view.elements(), {});
}

TENSORSPAN_NOINLINE inline bool try_copy_short_list(PyObject* list, const destination& out,
                                                    const copy_options& options) noexcept {
  constexpr std::size_t max_length = 256;
  const auto length = static_cast<index_type>(out.size());
  std::byte values[max_length * sizeof(double)];
  {
    const critical_section lock(list);
    const borrowed_items items(list);
    if (out.size() > max_length || items.size() != length ||
        number_run::load_doubles(items, 0, items.size(), values) != length)
      return false;
  }
  return try_copy_adjacent(values, dtype::float64, out, options);
}

/// For a list of floats or an ndarray of rank 1. It declines a view as `out`.
TENSORSPAN_INLINE bool try_copy_short_vector(PyObject* object, const destination& out,
                                             const copy_options& options) noexcept {
  if (out.entry_point() != nullptr) return false;
  if (PyList_CheckExact(object)) return try_copy_short_list(object, out, options);
  const small_array source(object);
  return source.type != dtype::none && source.array->rank == 1 && source.size == out.size() &&
         (source.is_contiguous() ? try_copy_adjacent(source.array->data, source.type, out, options)
                                 : try_copy_strided(source, out, options));
}

/// For an ndarray `out` of the source's shape. It compiles the kernels for every type.
template <class Tag>
TENSORSPAN_INLINE bool try_copy_to_small_array(PyObject* object, PyObject* out,
                                               const copy_options& options) noexcept {
  const small_array target(out);
  if (!is_destination_type(target.type) || !target.is_contiguous() ||
      !numpy::is_writable(*target.array))
    return false;
  const destination memory(target.array->data, target.size, target.type,
                           select_any_kernels<Tag>(target.type));
  if (find_entry_point(memory, options) != nullptr) return false;
  if (PyList_CheckExact(object))
    return target.array->rank == 1 && try_copy_short_list(object, memory, options);
  const small_array source(object);
  return source.type != dtype::none && source.has_shape_of(target) &&
         (source.is_contiguous()
              ? try_copy_adjacent(source.array->data, source.type, memory, options)
              : try_copy_strided(source, with_plane_kernels(memory), options));
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
