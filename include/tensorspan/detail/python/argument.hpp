// A Python object as the argument of a bound function: the code common to the pybind11 and nanobind
// casters. Everything here needs the GIL.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>

#include "../../python.hpp"
#include "scratch_buffer.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Owns the memory of a tensor_view argument: the tensor, or else a converted copy of it.
template <class T>
struct view_owner {
  /// Opens `object`. The owner lives in `capsule`, which a binding library can retain for the call:
  /// the caster itself may be destroyed earlier, as it is for an item of a std::vector.
  static result<view_owner*> make(PyObject* object, ref& capsule) noexcept {
    result<source> opened = acquire(object);
    if (!opened) return opened.error();
    auto* owner = new (std::nothrow) view_owner{*std::move(opened), {}};
    if (owner == nullptr)
      return status::failure(errc::out_of_memory, "could not allocate a view's owner");
    capsule = call_api(
        PyCapsule_New, owner, nullptr, +[](PyObject* self) {
          delete static_cast<view_owner*>(PyCapsule_GetPointer(self, nullptr));
        });
    if (capsule) return owner;
    delete owner;
    return make_python_error();
  }

  template <std::size_t Rank>
  result<tensor_view<const T, Rank>> convert() noexcept {
    if (Rank != dynamic_rank && tensor.rank() != Rank) return make_rank_error(tensor.shape(), Rank);
    const auto values = copy.borrow_or_copy(tensor, cast::checked);
    if (!values) return values.error();
    return make_view<Rank>(values->data(), tensor.shape());
  }

  source tensor;
  scratch_buffer<T> copy;
};

/// Text for a signature, built at compile time. Each binding library wraps it in its own type.
struct hint_text {
  constexpr hint_text& operator<<(const char* suffix) noexcept {
    while (*suffix != '\0') text[size++] = *suffix++;
    return *this;
  }

  char text[112] = {};
  std::size_t size = 0;
};

/// The start of a hint that names the element type. The caller closes the quote and the bracket.
template <class T>
constexpr hint_text make_annotated_hint() noexcept {
  return hint_text{} << "typing.Annotated[numpy.typing.ArrayLike, \"" << name_of(dtype_of<T>);
}

/// How a parameter of type Value is named and loaded. Defined only for the types that can be one.
template <class Value>
struct argument;

template <>
struct argument<source> {
  static constexpr hint_text hint = hint_text{} << "numpy.typing.ArrayLike";

  static result<source> load(PyObject* object, bool /*convert*/, ref& /*owner_capsule*/) noexcept {
    return acquire(object);
  }
};

template <class T>
struct argument<batch<T>> {
  static constexpr hint_text hint = make_annotated_hint<T>() << ", 1-D or 2-D\"]";

  /// Without `convert`, it fails unless it can borrow the tensor's memory.
  static result<batch<T>> load(PyObject* object, bool convert, ref& /*owner_capsule*/) noexcept {
    result<source> opened = acquire(object);
    if (!opened) return opened.error();
    if (!convert) {
      const auto borrowed = opened->view<const T>();
      if (!borrowed) return borrowed.error();
      if (!borrowed->is_contiguous())
        return status::failure(errc::layout_mismatch, "the rows are not contiguous");
    }
    return batch<T>::make(*std::move(opened));
  }
};

template <class T, std::size_t Rank>
struct argument<tensor_view<T, Rank>> {
  static constexpr hint_text hint = [] {
    hint_text text = make_annotated_hint<T>();
    if constexpr (Rank != dynamic_rank) {
      const char digits[] = {'1', static_cast<char>('0' + Rank % 10), '\0'};
      text << ", " << (Rank < 10 ? digits + 1 : digits) << "-D";
    }
    return text << (std::is_const_v<T> ? "\"]" : ", writable\"]");
  }();

  /// The tensor's own memory if possible. Otherwise, for a const T and with `convert`, a checked
  /// copy. The view is valid as long as `owner_capsule`.
  static result<tensor_view<T, Rank>> load(PyObject* object, [[maybe_unused]] bool convert,
                                           ref& owner_capsule) noexcept {
    const auto owner = view_owner<std::remove_const_t<T>>::make(object, owner_capsule);
    if (!owner) return owner.error();
    const source& tensor = (*owner)->tensor;
    if constexpr (std::is_const_v<T> && is_destination_type(dtype_of<T>)) {
      if (convert) {
        // Comparing the dtype first avoids formatting an error that would be discarded.
        if (tensor.type() == dtype_of<T>) {
          const auto borrowed = tensor.view<T, Rank>();
          if (borrowed || borrowed.error().code() == errc::python_error) return borrowed;
        }
        return (*owner)->template convert<Rank>();
      }
    }
    return tensor.view<T, Rank>();
  }
};

template <class Value>
concept bindable = requires { argument<Value>::hint; };

/// Value's hint as the binding library's Descr<Size, Types...>, which is made from characters.
template <template <std::size_t, class...> class Descr, class Value>
inline constexpr auto type_description = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return Descr<sizeof...(Index)>(argument<Value>::hint.text[Index]...);
}(std::make_index_sequence<argument<Value>::hint.size>{});

/// Loads an argument. An iterator, such as an Arrow stream, is loaded only in the pass with
/// conversions, since an overload that is tried and rejected would exhaust it.
template <bindable Value>
result<Value> load_argument(PyObject* object, bool convert, ref& owner_capsule) noexcept {
  if (!convert && PyIter_Check(object) != 0)
    return status::failure(errc::unsupported_type, "the argument can be read only once");
  return argument<Value>::load(object, convert, owner_capsule);
}

/// Whether a failed load is ignored, so that the next overload is tried. That holds only in a pass
/// without conversions; otherwise the error is raised.
inline bool should_try_next_overload(const status& failure, bool convert) noexcept {
  if (convert || (failure.code() == errc::python_error && !is_recoverable(failure))) return false;
  clear_error();
  return true;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
