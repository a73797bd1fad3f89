// Collects consecutive Python numbers of one type into runs that the kernels convert.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "../traversal.hpp"
#include "exact.hpp"
// Python.h comes first.
#include "../../execute/writer.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

class number_run {
 public:
  explicit number_run(writer& out) noexcept : out_(out) {}

  /// Writes the values that are buffered.
  status flush() noexcept { return count_ == 0 ? status() : write(); }

  /// Consumes the plain numbers of a built-in `sequence` from `index` on, as far as the buffer and
  /// `end` allow. It runs no Python code, so the items need no reference.
  TENSORSPAN_NOINLINE status push_plain(PyObject* sequence, Py_ssize_t& index,
                                        Py_ssize_t end) noexcept {
    if (count_ == get_capacity(type_)) TENSORSPAN_TRY(write());
    if (PyRange_Check(sequence)) return push_range(sequence, index, end);
    const Py_ssize_t count = load_plain(sequence, index, end);
    count_ += static_cast<std::size_t>(count), index += count;
    return {};
  }

  /// Appends an item that is neither a tensor nor missing. A non-number raises CPython's TypeError.
  TENSORSPAN_NOINLINE status push(PyObject* item, const type_info& info) noexcept {
    if (info.scalar_type != dtype::none) {
      // Further scalars of its class are consumed by push_plain.
      scalar_class_ = ref::borrow(get_type(item));
      scalar_type_ = info.scalar_type;
      return push(info.scalar_type, numpy::get_scalar_value(item, info.scalar_type));
    }
    if (info.item == item_kind::text)  // np.str_ and np.bytes_ would be parsed by their __float__
      return make_error(errc::unsupported_type, "must be real number, not ", get_type_name(item),
                        "");
    if (PyFloat_Check(item)) {
      const double value = get_float_value(item);
      return push(dtype::float64, &value);
    }
    if (PyIndex_Check(item) != 0) return push_integer(item);
    if (PyComplex_Check(item)) {
      const double parts[] = {PyComplex_RealAsDouble(item), PyComplex_ImagAsDouble(item)};
      return push(dtype::complex128, parts);
    }
    exact_number number;
    TENSORSPAN_TRY(read_exact_number(item, info, number));
    return push(number);
  }

  /// Stores floats, and the integers that a double holds exactly, up to the first other item.
  /// Returns their count.
  TENSORSPAN_NOINLINE static Py_ssize_t load_doubles(const borrowed_items& row, Py_ssize_t first,
                                                     Py_ssize_t limit, std::byte* out) noexcept {
    const borrowed_items items = row;  // a local, which the stores cannot alias
    Py_ssize_t count = 0;
    if (PyObject* const* const list = items.get_list_data()) {
      // A list has adjacent items and no null, so its floats take fewer instructions.
      for (; count + 4 <= limit; count += 4) {
        PyObject* const group[] = {list[first + count], list[first + count + 1],
                                   list[first + count + 2], list[first + count + 3]};
        if (!(PyFloat_CheckExact(group[0]) && PyFloat_CheckExact(group[1]) &&
              PyFloat_CheckExact(group[2]) && PyFloat_CheckExact(group[3])))
          break;
        store(out + count * 8, get_float_value(group[0]));
        store(out + count * 8 + 8, get_float_value(group[1]));
        store(out + count * 8 + 16, get_float_value(group[2]));
        store(out + count * 8 + 24, get_float_value(group[3]));
      }
    }
    TENSORSPAN_UNROLL(2)
    for (; count < limit; ++count) {
      PyObject* const item = items[first + count];
      if (PyFloat_CheckExact(item)) [[likely]]
        store(out + count * 8, get_float_value(item));
      else if (long long value = 0; read_int64(item, value) && is_exact_double(value))
        store(out + count * 8, static_cast<double>(value));
      else
        break;
    }
    return count;
  }

 private:
  static constexpr std::size_t buffer_size = 2048;

  static std::size_t get_capacity(dtype type) noexcept {
    return size_of(type) <= 8 ? buffer_size / 8 : buffer_size / size_of(dtype::complex_long_double);
  }

  /// Returns how many items from `first` it has buffered. A new run takes its type from the first.
  TENSORSPAN_INLINE Py_ssize_t load_plain(PyObject* sequence, Py_ssize_t first,
                                          Py_ssize_t end) noexcept {
    const critical_section lock(sequence);
    const borrowed_items items(sequence);
    const Py_ssize_t available = min_value(end, items.size()) - first;
    if (available <= 0) return 0;
    const bool is_scalar = get_type(items[first]) == scalar_class_.get();
    if (count_ == 0) type_ = is_scalar ? scalar_type_ : choose_type(items[first]);
    const Py_ssize_t limit =
        min_value(available, static_cast<Py_ssize_t>(get_capacity(type_) - count_));
    if (is_scalar) return type_ == scalar_type_ ? load_scalars(items, first, limit) : 0;
    if (type_ == dtype::float64) return load_doubles(items, first, limit, values_ + count_ * 8);
    if (type_ == dtype::int64) return load_integers(items, first, limit);
    return type_ == dtype::uint64 ? load_unsigned(items, first, limit) : 0;
  }

  /// Doubles take a mixture of floats and small integers, so they are preferred where they suit.
  dtype choose_type(PyObject* item) const noexcept {
    if (!PyLong_CheckExact(item)) return dtype::float64;
    long long value = 0;
    if (!read_int64(item, value)) return dtype::uint64;
    return is_float(out_.type()) && is_exact_double(value) ? dtype::float64 : dtype::int64;
  }

  static bool is_exact_double(long long value) noexcept {
    return value >= -(1LL << 53) && value <= 1LL << 53;
  }

  /// Consumes nothing unless int64 holds the range's start, stop and step.
  TENSORSPAN_NOINLINE status push_range(PyObject* range, Py_ssize_t& index,
                                        Py_ssize_t end) noexcept {
    const ref bounds[] = {get_attribute<"start">(range), get_attribute<"stop">(range),
                          get_attribute<"step">(range)};
    long long start = 0, stop = 0, step = 0;
    if (!bounds[2] || !read_int64(bounds[0].get(), start) || !read_int64(bounds[1].get(), stop) ||
        !read_int64(bounds[2].get(), step))
      return check_python_error();
    if (type_ != dtype::int64) TENSORSPAN_TRY(flush());
    type_ = dtype::int64;
    const auto count =
        min_value(static_cast<std::size_t>(end - index), get_capacity(type_) - count_);
    std::byte* const out = values_ + count_ * 8;
    u64 value = static_cast<u64>(start) + static_cast<u64>(index) * static_cast<u64>(step);
    for (std::size_t i = 0; i < count; ++i, value += static_cast<u64>(step))
      store(out + i * 8, value);
    count_ += count, index += static_cast<Py_ssize_t>(count);
    return {};
  }

  TENSORSPAN_NOINLINE Py_ssize_t load_unsigned(borrowed_items items, Py_ssize_t first,
                                               Py_ssize_t limit) noexcept {
    Py_ssize_t count = 0;
    for (; count < limit && PyLong_CheckExact(items[first + count]); ++count) {
      // CPython reads a size_t by digits, and an unsigned long long byte by byte.
      const u64 value = sizeof(std::size_t) == 8
                            ? call_foreign(PyLong_AsSize_t, items[first + count])
                            : call_foreign(PyLong_AsUnsignedLongLong, items[first + count]);
      if (value == UINT64_MAX && has_error()) return clear_error(), count;
      store(values_ + (count_ + static_cast<std::size_t>(count)) * 8, value);
    }
    return count;
  }

  TENSORSPAN_NOINLINE Py_ssize_t load_integers(borrowed_items items, Py_ssize_t first,
                                               Py_ssize_t limit) noexcept {
    std::byte* const out = values_ + count_ * 8;
    Py_ssize_t count = 0;
    for (long long value = 0; count < limit && read_int64(items[first + count], value); ++count)
      store(out + count * 8, value);
    return count;
  }

  Py_ssize_t load_scalars(const borrowed_items& items, Py_ssize_t first,
                          Py_ssize_t limit) noexcept {
    const dtype type = type_;  // locals, which the stores cannot alias
    PyObject* const scalar_class = scalar_class_.get();
    const std::size_t size = size_of(type);
    std::byte* out = values_ + count_ * size;
    Py_ssize_t count = 0;
    for (; count < limit && get_type(items[first + count]) == scalar_class; ++count, out += size) {
      // The scalar's struct is padded to whole words.
      const void* const value = numpy::get_scalar_value(items[first + count], type);
      if (size <= sizeof(void*))
        std::memcpy(out, value, sizeof(void*));
      else
        std::memcpy(out, value, size);
    }
    return count;
  }

  /// `item` is a float, or of a subclass.
  static double get_float_value(PyObject* item) noexcept {
#ifdef Py_LIMITED_API
    return call_foreign(PyFloat_AsDouble, item);
#else
    return reinterpret_cast<PyFloatObject*>(item)->ob_fval;  // the macro would assert the type
#endif
  }

  /// False unless `item` is an int or a bool that int64 holds.
  static TENSORSPAN_INLINE bool read_int64(PyObject* item, long long& value) noexcept {
#if PY_VERSION_HEX >= 0x030C0000 && !defined(Py_LIMITED_API)
    if (const auto* const integer = reinterpret_cast<PyLongObject*>(item);
        PyLong_CheckExact(item) && PyUnstable_Long_IsCompact(integer) != 0) [[likely]]
      return value = PyUnstable_Long_CompactValue(integer), true;
#endif
    long long by_call = 0;  // or `value` could not stay in a register
    return read_int64_by_call(item, by_call) && (value = by_call, true);
  }

  TENSORSPAN_NOINLINE static bool read_int64_by_call(PyObject* item, long long& value) noexcept {
    if (!PyLong_CheckExact(item) && !PyBool_Check(item)) return false;
    int overflow = 0;
    value = PyLong_AsLongLongAndOverflow(item, &overflow);
    return overflow == 0;
  }

  TENSORSPAN_NOINLINE status write() noexcept {
    return out_.write(values_, type_, std::exchange(count_, 0));
  }

  TENSORSPAN_NOINLINE status push(dtype type, const void* value) noexcept {
    const std::size_t size = size_of(type);
    if (type != type_ || count_ == get_capacity(type)) TENSORSPAN_TRY(flush());
    type_ = type;
    std::memcpy(values_ + count_++ * size, value, size);
    return {};
  }

  TENSORSPAN_COLD status push(const exact_number& number) noexcept {
    TENSORSPAN_TRY(flush());
    return out_.write(number);
  }

  TENSORSPAN_NOINLINE status push_integer(PyObject* item) noexcept {
    const ref integer = call_api(PyNumber_Index, item);
    if (!integer) return make_python_error();
    int overflow = 0;
    const std::int64_t value = PyLong_AsLongLongAndOverflow(integer.get(), &overflow);
    if (overflow == 0) return push(dtype::int64, &value);
    if (overflow > 0) {
      const std::uint64_t unsigned_value = call_foreign(PyLong_AsUnsignedLongLong, integer.get());
      if (!has_error()) return push(dtype::uint64, &unsigned_value);
      TENSORSPAN_TRY(clear_recoverable_error());
    }
    exact_number number;
    TENSORSPAN_TRY(read_integer(integer, number));
    return push(number);
  }

  writer& out_;
  dtype type_ = dtype::float64;
  std::size_t count_ = 0;
  ref scalar_class_;  // of the last NumPy scalar
  dtype scalar_type_ = dtype::none;
  std::byte values_[buffer_size];
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
