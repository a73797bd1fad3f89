// Converts between TF_STRING tensors and string views.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>
#include <string_view>

#include "../detail/strings/view.hpp"
#include "../detail/tensorflow/view.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf {
namespace detail {

// The TF_String functions are exported by libtensorflow, so it frees what it allocated. The inline
// TF_TString functions are used only where nothing is allocated.

/// The deallocator for TF_NewTensor. A buffer from TF_AllocateTensor would leak its characters if a
/// variable held the last reference.
inline void free_strings(void* items, std::size_t bytes, void* /*unused*/) noexcept {
  for (TF_TString& item : std::span{static_cast<TF_TString*>(items), bytes / sizeof(TF_TString)})
    TF_StringDealloc(&item);
  std::free(items);
}

/// Encodes `source` as UTF-8 and stores it in `items`. Fails for a string that cannot be encoded.
inline status encode_strings(TF_TString* items, const strings_view& source) noexcept {
  const result<std::size_t> size = source.text_size();
  if (!size) return size.error();
  const std::unique_ptr<std::int64_t[]> offsets(new (std::nothrow) std::int64_t[source.size() + 1]);
  const std::unique_ptr<char[]> bytes(new (std::nothrow) char[*size]);
  if (!offsets || !bytes)
    return status::failure(errc::out_of_memory, "could not allocate %zu bytes of text", *size);
  const result<offset_strings<std::int64_t>> encoded =
      source.copy_into(std::span{offsets.get(), source.size() + 1}, {bytes.get(), *size},
                       {.preserve_on_error = false});
  if (!encoded) return encoded.error();
  for (std::size_t i = 0; i < source.size(); ++i)
    TF_StringCopy(items + i, (*encoded)[i].data(), (*encoded)[i].size());
  return {};
}

inline status store_strings(TF_TString* items, const strings_view& source) noexcept {
  string_element batch[64];
  for (std::size_t index = 0; index < source.size();) {
    for (const string_element& text : std::span{batch, source.read(index, batch)}) {
      if (text.form != string_form::bytes) return encode_strings(items, source);
      if (text.size != 0)
        TF_StringCopy(items + index, static_cast<const char*>(text.data), text.size);
      ++index;
    }
  }
  return {};
}

}  // namespace detail

/// Views a `TF_Tensor*` or a `tensorflow::Tensor` of strings. Valid until the tensor is deleted.
/// Allocates nothing.
template <detail::viewable Source>
result<strings_view> view_strings(Source&& source) noexcept {
  detail::dense_tensor dense;
  TENSORSPAN_TRY(dense.read(source));
  if (dense.code != TF_STRING)
    return status::failure(errc::unsupported_type, "expected TF_STRING, got TF_DataType %d",
                           dense.code);
  TENSORSPAN_TRY(dense.check_buffer(sizeof(TF_TString)));
  return strings_view::of_items(
      {dense.data, sizeof(TF_TString), dense.shape.extents()}, [](const void* item) {
        const auto* text = static_cast<const TF_TString*>(item);
        return std::string_view(TF_TString_GetDataPointer(text), TF_TString_GetSize(text));
      });
}

/// Returns a new TF_STRING tensor with the shape of `source`; text becomes UTF-8. It owns its
/// characters, since TensorFlow would propagate borrowed ones through ops to outputs and variables.
inline result<tensor> copy_strings(const strings_view& source) noexcept {
  const std::size_t count = source.size();
  // All zeros is an empty string.
  auto* const items = static_cast<TF_TString*>(std::calloc(count + 1, sizeof(TF_TString)));
  if (items == nullptr)
    return status::failure(errc::out_of_memory, "could not allocate %zu strings", count);
  tensor created(TF_NewTensor(TF_STRING, source.shape().data(), static_cast<int>(source.rank()),
                              items, count * sizeof(TF_TString), &detail::free_strings, nullptr));
  TENSORSPAN_TRY(detail::store_strings(items, source));
  return created;
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::tf
