// NumPy 2's StringDType, whose strings are read through its C API.
#pragma once

#include <cstddef>
#include <span>

#include "../producers/numpy.hpp"
// Python.h comes first.
#include "../../../strings.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail::numpy {

/// Locks the array's allocator, so that its strings do not move. It needs no GIL, and the thread
/// must not wait for the GIL during its lifetime.
class string_dtype_reader {
 public:
  /// `null` is the value of a missing entry.
  string_dtype_reader(void** api, const void* data, PyObject* type, string_element null) noexcept
      : api_(api),
        allocator_(call_foreign(reinterpret_cast<void* (*)(const void*)>(api_[lock_slot]), type)),
        data_(static_cast<const char*>(data)),
        null_(null) {}
  string_dtype_reader(const string_dtype_reader&) = delete;
  string_dtype_reader& operator=(const string_dtype_reader&) = delete;
  ~string_dtype_reader() {
    call_foreign(reinterpret_cast<void (*)(void*)>(api_[unlock_slot]), allocator_);
  }

  TENSORSPAN_FOREIGN_CALL static std::size_t read(const void* data, index_type offset,
                                                  index_type stride,
                                                  std::span<string_element> out) noexcept {
    struct unpacked {
      std::size_t size;
      const char* bytes;
    };
    const auto& self = *static_cast<const string_dtype_reader*>(data);
    const auto load =
        reinterpret_cast<int (*)(void*, const void*, unpacked*)>(self.api_[load_slot]);
    // Two loops, so that a wide load never waits for NumPy's two narrow stores.
    unpacked texts[string_batch_size];
    int outcomes[string_batch_size];
    out = out.first(min_value(out.size(), std::size(texts)));
    for (std::size_t i = 0; i < out.size(); ++i, offset += stride)
      outcomes[i] = load(self.allocator_, self.data_ + offset, &texts[i]);
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] = outcomes[i] == 0 ? string_element{texts[i].bytes, texts[i].size, string_form::bytes}
               : outcomes[i] > 0
                   ? self.null_
                   : string_element::fault(string_form::corrupt, "NumPy cannot load it");
    }
    return out.size();
  }

 private:
  enum slot { load_slot = 313, lock_slot = 316, unlock_slot = 318 };

  void** api_;
  void* allocator_;
  const char* data_;
  string_element null_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail::numpy
