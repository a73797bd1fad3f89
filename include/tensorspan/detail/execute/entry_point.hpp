// Declares the entry point of detail/options/, so that the types below it can refer to it.
#pragma once

#include "../../shape.hpp"
#include "../callback.hpp"

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

class destination;
struct copy_options;

namespace data_detail {

/// Holds a function whose own type names the instruction set.
using erased_function = void (*)();

}  // namespace data_detail
}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI

namespace tensorspan::inline TENSORSPAN_ABI::detail {

struct copy_job;

/// What a source can do about rows that differ from its first.
enum class row_handling : std::uint8_t {
  uniform,  ///< It has none.
  padded,   ///< It checks each row against the job's shape, and requests any padding.
};

/// A copy with an option or a shaped destination. `run` writes the source, given a checked job.
struct copy_request {
  const destination& out;
  const copy_options& options;
  index_span source_shape;
  row_handling rows;
  callback<const copy_job&> run;
};

/// Defined in options/request.hpp. With Transforms, it has the kernels that scale and check values.
template <bool Transforms, class Tag>
status run_request(const copy_request& request) noexcept;

using entry_point = status (*)(const copy_request&) noexcept;

template <bool Transforms, class Tag>
data_detail::erased_function get_entry_point() noexcept {
  return reinterpret_cast<data_detail::erased_function>(&run_request<Transforms, Tag>);
}

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
