// Writes a dictionary-encoded vector: element i is `values[codes[i]]`.
#pragma once

#include <cstddef>
#include <span>

#include "../any_view.hpp"
#include "execute/writer.hpp"
#include "indices.hpp"
#include "kernels/indices.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// Writes `values[i]` for each i of `indices`, at most index_batch_size valid indices.
TENSORSPAN_NOINLINE inline status write_gathered(writer& out, const strided_elements& values,
                                                 index_span indices) noexcept {
  gather_buffer gathered;
  if (out.reads_values(values.type)) {
    gather_elements(values.data, values.byte_strides[0],
                    static_cast<index_type>(size_of(values.type)), indices, gathered);
  }
  return out.write(gathered, values.type, indices.size(), values.swapped);
}

/// Writes `values[codes[i]]` from i = `index`, and advances that, while whole blocks of the
/// adjacent `codes` before `end` are valid. It leaves the rest, and rare sizes of value, to the
/// caller.
TENSORSPAN_NOINLINE inline status write_valid_codes(writer& out, const byte* codes, dtype code_type,
                                                    index_type& index, index_type end,
                                                    const strided_elements& values) noexcept {
  constexpr index_type block_size = 256;
  const auto code_size = static_cast<ptrdiff_t>(size_of(code_type));
  const auto size = static_cast<index_type>(size_of(values.type));
  if ((size != 4 && size != 8) || values.byte_strides[0] != size) return {};
  const bool reads_values = out.reads_values(values.type);
  while (index < end) {
    const auto count = static_cast<ptrdiff_t>(min_value(end - index, block_size));
    // A copy, so that the codes that are used are those that were checked.
    alignas(cache_line_size) byte block[block_size * 8];
    copy_bytes(block, codes + index * code_size, count * code_size);
    if (!are_indices_below(block, code_size, count, static_cast<u64>(values.shape[0]))) break;
    alignas(cache_line_size) byte gathered[block_size * 8];
    const auto gather = [&, data = static_cast<const byte*>(values.data)]<class Code, class Value>(
                            Code /*tag*/, Value /*tag*/) {
      const byte* const table = data;
      TENSORSPAN_UNROLL(4)
      for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i)
        store(gathered + i * sizeof(Value),
              load<Value>(table + load<Code>(block + i * sizeof(Code)) * sizeof(Value)));
    };
    const auto gather_by = [&](auto code) {
      size == 4 ? gather(code, u32{}) : gather(code, u64{});
    };
    if (reads_values)
      code_size == 1   ? gather_by(u8{})
      : code_size == 2 ? gather_by(u16{})
      : code_size == 4 ? gather_by(u32{})
                       : gather_by(u64{});
    TENSORSPAN_TRY(
        out.write(gathered, values.type, static_cast<std::size_t>(count), values.swapped));
    index += count;
  }
  return {};
}

/// Writes elements [first, first + count). A negative code is a missing value, as in pandas.
/// Requires is_index_vector(codes), and `values` of rank 1.
inline status write_dictionary(writer& out, const any_view& codes, const any_view& values,
                               index_type first, index_type count) noexcept {
  TENSORSPAN_TRY(out.check_disjoint(codes.elements()));
  TENSORSPAN_TRY(out.check_disjoint(values.elements()));
  index_type storage[index_batch_size];
  for (const index_type end = first + count; first < end; first += index_batch_size) {
    if (codes.is_contiguous())
      TENSORSPAN_TRY(write_valid_codes(out, static_cast<const byte*>(codes.data()), codes.type(),
                                       first, end, values.elements()));
    std::span batch = get_batch(storage, end - first);
    load_indices(codes.elements(), first, batch);
    for (;;) {
      const std::size_t valid_count = count_valid_indices(batch, values.shape()[0]);
      TENSORSPAN_TRY(write_gathered(out, values.elements(), batch.first(valid_count)));
      if (valid_count == batch.size()) break;
      if (batch[valid_count] >= 0)
        return status::failure(errc::invalid_data, "the code %lld at %s exceeds the %zu categories",
                               static_cast<long long>(batch[valid_count]),
                               out.describe(out.position()).c_str(), values.size());
      TENSORSPAN_TRY(out.write_missing(1, "NA"));
      batch = batch.subspan(valid_count + 1);
    }
  }
  return {};
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
