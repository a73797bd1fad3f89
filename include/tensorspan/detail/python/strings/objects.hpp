// Reads bytes and str objects in place, from object arrays and nested lists. Nothing here runs
// Python code, so a string needs no reference while it is read.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <span>

#include "../producers/numpy.hpp"
// Python.h comes first.
#include "../../../strings.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Returns a borrowed item of `row`. Requires that `index` is in range.
inline PyObject* borrow_row_item(PyObject* row, index_type index) noexcept {
  const auto item_index = static_cast<Py_ssize_t>(index);
#ifdef Py_LIMITED_API
  return PyList_CheckExact(row) ? PyList_GetItem(row, item_index)
                                : PyTuple_GetItem(row, item_index);
#else
  return PySequence_Fast_ITEMS(row)[item_index];
#endif
}

/// Returns an owned item of `row`. Requires that `index` was in range when the size was last read.
/// On free-threaded Python, it returns None if the item has been removed since.
inline ref get_row_item(PyObject* row, index_type index) noexcept {
#ifdef Py_GIL_DISABLED
  if (PyList_CheckExact(row)) {
    if (ref item{call_foreign(PyList_GetItemRef, row, static_cast<Py_ssize_t>(index))}) return item;
    clear_error();
    return ref::borrow(Py_None);
  }
#endif
  return ref::borrow(borrow_row_item(row, index));
}

/// The state of one pass over objects.
class object_reader {
 public:
  /// `root` is an object array's memory, or the outermost list. With `is_strict`, only bytes and
  /// exact str objects are strings.
  object_reader(const void* root, index_span shape, bool is_strict) noexcept
      : root_(root), shape_(shape), is_strict_(is_strict) {}
  object_reader(const object_reader&) = delete;
  object_reader& operator=(const object_reader&) = delete;
  ~object_reader() { PyMem_Free(scratch_); }

  static std::size_t read_array(const void* data, index_type offset, index_type stride,
                                std::span<string_element> out) noexcept {
    const auto& self = *static_cast<const object_reader*>(data);
    const char* const first = static_cast<const char*>(self.root_) + offset;
    self.scratch_used_ = 0;
    self.buffer_copy_ = {};
    return self.read(out, [=](index_type i) { return numpy::load_object(first + i * stride); });
  }

  /// Offsets are C-order indices. Each row is looked up again, since a list may have changed.
  static std::size_t read_rows(const void* data, index_type index, index_type /*stride*/,
                               std::span<string_element> out) noexcept {
    const auto& self = *static_cast<const object_reader*>(data);
    auto* const root = static_cast<PyObject*>(const_cast<void*>(self.root_));
    self.scratch_used_ = 0;
    self.buffer_copy_ = {};
    if (self.shape_.empty()) return self.read(out, [=](index_type) { return root; });
    out = out.first(min_value<std::size_t>(out.size(), string_batch_size));
    const index_type length = self.shape_.back();
    index_type column = index % length;
    std::size_t read_count = 0;
    for (index_type row_index = index / length; read_count < out.size(); ++row_index, column = 0) {
      const ref row = self.find_row(root, self.shape_.size() - 1, row_index);
      if (!row) {
        out[read_count] = string_element::fault(string_form::ragged, "a list has changed");
        return read_count + 1;
      }
      const std::size_t requested_count =
          min_value(out.size() - read_count, static_cast<std::size_t>(length - column));
      const std::size_t count =
          self.read(out.subspan(read_count, requested_count), [&](index_type i) {
#ifdef Py_GIL_DISABLED
            return (self.item_references_[read_count + static_cast<std::size_t>(i)] =
                        get_row_item(row.get(), column + i))
                .get();
#else
        return borrow_row_item(row.get(), column + i);
#endif
          });
      read_count += count;
      if (count < requested_count || self.buffer_copy_ || !out[read_count - 1].is_string()) break;
    }
    return read_count;
  }

 private:
  /// Returns row `index` at `depth`, or null if it does not match the shape.
  ref find_row(PyObject* root, std::size_t depth, index_type index) const noexcept {
    ref row = depth <= 1 ? ref::borrow(root) : find_row(root, depth - 1, index / shape_[depth - 1]);
    if (depth == 1 && Py_SIZE(root) != shape_[0]) return {};
    if (row && depth > 0)
      row = get_row_item(row.get(), depth == 1 ? index : index % shape_[depth - 1]);
    return row && is_list_or_tuple(row.get()) && Py_SIZE(row.get()) == shape_[depth]
               ? std::move(row)
               : ref();
  }

  /// Stops after an item that is not a string, or before one for which the scratch space is too
  /// full.
  template <class Item>
  TENSORSPAN_INLINE std::size_t read(std::span<string_element> out, Item item) const noexcept {
    for (std::size_t i = 0; i < out.size(); ++i) {
      PyObject* const object = item(static_cast<index_type>(i));
      if (PyUnicode_CheckExact(object) ||
          (!PyBytes_CheckExact(object) && !is_strict_ && PyUnicode_Check(object))) {
        if (!read_text(object, out[i])) return i;
      } else if (PyBytes_CheckExact(object) || PyBytes_Check(object)) {
        out[i] =
            get_bytes_element(object);  // as one arm of ?:, GCC 16 would pass it through memory
      } else {
        // A copy of a buffer lasts only until the next one is made.
        out[i] = read_other(object);
        if (buffer_copy_) return i + 1;
      }
      if (!out[i].is_string()) [[unlikely]]
        return i + 1;
    }
    return out.size();
  }

  static string_element make_memory_fault() noexcept {
    clear_error();
    return string_element::fault(string_form::out_of_memory, "");
  }

#ifdef Py_LIMITED_API
  static string_element get_bytes_element(PyObject* bytes) noexcept {
    return {PyBytes_AsString(bytes), static_cast<std::size_t>(Py_SIZE(bytes)), string_form::bytes};
  }

  /// PyUnicode_AsUCS4 is the limited API's only accessor that creates no object and caches nothing.
  bool read_text(PyObject* text, string_element& out) const noexcept {
    const Py_ssize_t size = PyUnicode_GetLength(text);
    if (size > scratch_size_ - scratch_used_ || scratch_ == nullptr) {
      if (scratch_used_ != 0) return false;
      PyMem_Free(scratch_);
      scratch_size_ = max_value<Py_ssize_t>(size, 1024);
      scratch_ = static_cast<Py_UCS4*>(PyMem_Calloc(static_cast<std::size_t>(scratch_size_), 4));
    }
    Py_UCS4* const units = scratch_ == nullptr ? nullptr
                                               : call_foreign(PyUnicode_AsUCS4, text,
                                                              scratch_ + scratch_used_, size, 0);
    out = units == nullptr
              ? make_memory_fault()
              : string_element{units, static_cast<std::size_t>(size), string_form::utf32};
    scratch_used_ += size;
    return true;
  }
#else
  static string_element get_bytes_element(PyObject* bytes) noexcept {
    return {reinterpret_cast<PyBytesObject*>(bytes)->ob_sval,
            static_cast<std::size_t>(Py_SIZE(bytes)), string_form::bytes};
  }

  /// Reads CPython's own storage: PyUnicode_AsUTF8 would leave a copy on the string.
  TENSORSPAN_INLINE static bool read_text(PyObject* text, string_element& out) noexcept {
#if PY_VERSION_HEX < 0x030c0000
    if (call_foreign([text] { return PyUnicode_READY(text); }) != 0)
      return out = make_memory_fault(), true;
#endif
    // Kinds 1, 2 and 4 are the forms 2, 3 and 4. Mixed text would make a branch here unpredictable.
    const auto kind = static_cast<unsigned>(PyUnicode_KIND(text));
    const auto ascii = static_cast<unsigned>(PyUnicode_IS_ASCII(text) != 0);
    constexpr std::size_t header_size_difference =
        sizeof(PyCompactUnicodeObject) - sizeof(PyASCIIObject);
    const void* data = reinterpret_cast<char*>(text) + sizeof(PyCompactUnicodeObject) -
                       ascii * header_size_difference;
    if (!PyUnicode_IS_COMPACT(text)) [[unlikely]]
      data = PyUnicode_DATA(text);
    out = {data, static_cast<std::size_t>(PyUnicode_GET_LENGTH(text)),
           static_cast<string_form>(1 + kind - kind / 4 - ascii)};
    return true;
  }
#endif

  /// Reads a bytearray, a memoryview of bytes or a NumPy void with no fields. Their exports run no
  /// Python code, and their memory outlasts the export.
  TENSORSPAN_NOINLINE string_element read_other(PyObject* object) const noexcept {
    if (is_strict_) return make_fault(object);
    if (PyByteArray_Check(object))
      return {PyByteArray_AsString(object), static_cast<std::size_t>(PyByteArray_Size(object)),
              string_form::bytes};
    void** const api = numpy::cached_api.load();
    const bool is_void = api != nullptr && get_type(object) == api[numpy::void_scalar_type_slot];
    if (!is_void && !PyMemoryView_Check(object)) return make_fault(object);
    export_handle handle;
    const Py_buffer* const buffer = handle.acquire_buffer(object, PyBUF_FULL_RO);
    if (buffer == nullptr) {
      if (PyErr_ExceptionMatches(PyExc_MemoryError) != 0) return make_memory_fault();
      clear_error();
      return string_element::fault(string_form::corrupt, "its buffer is released or unsupported");
    }
    if (is_void ? buffer->format[0] == 'T' : buffer->itemsize != 1) return make_fault(object);
    if (PyBuffer_IsContiguous(buffer, 'C') != 0)
      return {buffer->buf, static_cast<std::size_t>(buffer->len), string_form::bytes};
    // A failure must repeat in the pass that formats the error.
    if (!has_failed_copy_) buffer_copy_ = call_api(PyBytes_FromObject, object);
    has_failed_copy_ = !buffer_copy_;
    return buffer_copy_ ? get_bytes_element(buffer_copy_.get()) : make_memory_fault();
  }

  TENSORSPAN_COLD string_element make_fault(PyObject* object) const noexcept {
    constexpr std::uint64_t infinity = 0x7ffULL << 52;
    if (object == Py_None) return string_element::fault(string_form::missing, "None");
    if (PyFloat_Check(object) &&
        std::bit_cast<std::uint64_t>(call_foreign(PyFloat_AsDouble, object)) << 1 > infinity << 1)
      return string_element::fault(string_form::missing, "NaN");
    if (is_list_or_tuple(object))
      return string_element::fault(string_form::ragged, "expected a string, got a list");
#ifdef Py_LIMITED_API
    const ref name = call_api(PyType_GetName, Py_TYPE(object));
    const char* const type = to_utf8(name);
    if (type == nullptr) return make_memory_fault();
#else
    const char* const type = Py_TYPE(object)->tp_name;
#endif
    const char* const dot = std::strrchr(type, '.');
    std::snprintf(type_name_, sizeof type_name_, "%s", dot == nullptr ? type : dot + 1);
    return std::strcmp(type_name_, "NAType") == 0
               ? string_element::fault(string_form::missing, "NA")
               : string_element::fault(string_form::not_a_string, type_name_);
  }

  const void* root_;
  index_span shape_;
  bool is_strict_;
  mutable char type_name_[64];
  mutable ref buffer_copy_;  // of a strided memoryview
  mutable bool has_failed_copy_ = false;
#ifdef Py_GIL_DISABLED
  mutable ref item_references_[string_batch_size];  // another thread could drop a list's strings
#endif
  // Only the limited API needs scratch space.
  mutable Py_UCS4* scratch_ = nullptr;
  [[maybe_unused]] mutable Py_ssize_t scratch_size_ = 0;
  mutable Py_ssize_t scratch_used_ = 0;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
