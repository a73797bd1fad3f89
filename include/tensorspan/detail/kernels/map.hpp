// The one loop over contiguous rows. Converting, decoding and byte swapping are its element ops.
#pragma once

#include "jobs.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// The base of an element op for target V, which may have a `set_type` for the job's dtype. Its
/// `operator()(source)` returns the result for `step` elements, by default one vector of To.
template <class V, class To, class From>
struct element_op {
  using job = row_job;  ///< An op with another type of job also has `start_row(job)`.
  static constexpr ptrdiff_t source_size = sizeof(From);
  static constexpr ptrdiff_t destination_size = sizeof(To);
  static constexpr int step = lane_count<To, V>;
  static constexpr int unroll = 1;  ///< The steps in one iteration of the loop.

  /// A fast path is right for ordinary values only. Once its `needs_fallback()` is true, the rest
  /// of the job goes to its `fallback_op`, from the start of that iteration.
  static constexpr bool is_fast_path = false;

  static TENSORSPAN_INLINE void store_result(byte* destination, const V& result) noexcept {
    store_lanes<To>(destination, result);
  }

  /// Returns false if cast::checked rejects an element so far.
  static bool is_valid() noexcept { return true; }
};

/// Applies Operation to rows, as the `run<V>` of Kernel. It is an object, since a function that
/// only supplied the steps would have the compiler optimise the whole loop once more.
template <class Kernel, class V, class Operation,
          class Steps = std::make_integer_sequence<int, Operation::unroll>>
struct map_loop;

/// The row kernel for `Op<V, Types...>`, on the targets where its `is_supported` is true.
template <template <class...> class Op, class... Types>
struct map_rows {
  using job = typename Op<scalar, Types...>::job;

  template <class V>
  static constexpr bool supports = Op<V, Types...>::is_supported;

  template <class V>
  static constexpr map_loop<map_rows, V, Op<V, Types...>> run{};

  struct fallback_kernel {
    using job = typename map_rows::job;

    template <class V>
    static constexpr map_loop<map_rows, V, typename Op<V, Types...>::fallback_op> run{};
  };
};

template <class Kernel, class V, class Operation, int... Step>
struct map_loop<Kernel, V, Operation, std::integer_sequence<int, Step...>> {
  using job = typename Kernel::job;
  using fallback_kernel = typename Kernel::fallback_kernel;

  TENSORSPAN_INLINE bool operator()(const job& rows) const noexcept {
    constexpr ptrdiff_t step = Operation::step, block_size = step * sizeof...(Step);
    constexpr ptrdiff_t in = Operation::source_size, out = Operation::destination_size;
    using fallback = std::conditional_t<(V::size > 32), typename V::narrower, V>;
    if (block_size > 1 && rows.count < block_size) {
      if constexpr (Operation::is_fast_path) return fallback::template run<fallback_kernel>(rows);
      if constexpr (V::size == 32 && !Operation::is_fast_path &&
                    Kernel::template supports<typename V::narrower>) {
        if (2 * rows.count >= block_size) return V::narrower::template run<Kernel>(rows);
      }
      return std::conditional_t<(V::size > 32), fallback, scalar>::template run<Kernel>(rows);
    }
    Operation op{};
    if constexpr (requires { op.set_type(rows.type); }) op.set_type(rows.type);
    // The second block starts where stores are aligned, and the last ends with the row. Both may
    // overlap their neighbours, so there is no remainder loop.
    constexpr ptrdiff_t alignment = min_value(block_size * out, cache_line_size);
    const ptrdiff_t last = rows.count - block_size;
    for (job row = rows;; row.advance_row()) {
      if constexpr (!same<job, row_job>) op.start_row(row);
      ptrdiff_t next = block_size - get_misalignment(row.destination, alignment) / out;
      for (ptrdiff_t i = 0;; i = std::exchange(next, next + block_size)) {
        const byte* const input = row.source + i * in;
        // All loads come first, since one that follows a store may wait for it under 4K aliasing.
        const decltype(op(input)) results[] = {op(input + Step * step * in)...};
        (op.store_result(row.destination + i * out + Step * step * out, results[Step]), ...);
        if constexpr (Operation::is_fast_path) {
          if (op.needs_fallback()) [[unlikely]] {
            constexpr auto resume = &fallback::template run<fallback_kernel>;
            bool is_valid = op.is_valid();
            job rest = row;
            rest.narrow_to_row_end(i, in, out);
            is_valid &= resume(rest);
            if (row.row_count > 1) row.advance_row(), is_valid &= resume(job{row});
            return is_valid;
          }
        }
        if (block_size == 1 && i == last) break;
        if (block_size > 1 && next > last) [[unlikely]] {
          if (i == last) break;
          next = last;
        }
      }
      if (row.row_count == 1) return op.is_valid();
    }
  }
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
