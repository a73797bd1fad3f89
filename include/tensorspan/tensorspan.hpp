// The core: views of strided memory, and copy_into. It needs no Python and no library to link.
//
//   auto image = tensorspan::make_view(pixels, {3, height, width}, {1, 3 * width, 3});
//   if (!image) return image.error();
//   return image->copy_into(planes);  // uint8 to float, into a std::vector<float>
//
// For every declaration here:
//   Lifetime    Views and destinations borrow. They are valid as long as their memory is.
//   Allocation  None. A call takes no lock, starts no thread, and runs on a 64 KiB stack.
//   GIL         Not required.
//   Failure     Returned in a status or a result. Nothing throws.
//   Linkage     The types can be passed between translation units with different -march flags.
#pragma once

#include <cstddef>
#include <cstdint>

#include "any_view.hpp"
#include "cast.hpp"
#include "copy_options.hpp"
#include "copy_plan.hpp"
#include "destination.hpp"
#include "dtype.hpp"
#include "shape.hpp"
#include "status.hpp"
#include "tensor_view.hpp"

namespace tensorspan::inline TENSORSPAN_DATA_ABI {

/// Success, or an errc with a message that states the cause and its values. See status.hpp.
class status;

/// A T, or the status that explains its absence. See status.hpp.
template <class T>
class result;

/// An element type. `dtype_of<T>` is the dtype of a C++ type. See dtype.hpp.
enum class dtype : std::uint8_t;

/// Extents or strides, from a span, a container or a braced list. See shape.hpp.
class dims;

/// A tensor whose dtype and byte order are known at run time. See any_view.hpp.
///
/// `view.copy_into(out, options)` converts every element into `out`, in C order. It fails if the
/// sizes differ, if the memory overlaps, or if the cast policy rejects a value. After a failure,
/// `out` is unchanged.
class any_view;

/// A tensor of aligned, native-order T, indexed as `view(i, j)`. It has the same copy_into, and
/// converts to any_view. `any_view::as<T, Rank>()` is the checked inverse. See tensor_view.hpp.
template <class T, std::size_t Rank>
class tensor_view;

/// The `out` of a copy. It converts from any contiguous range of numbers. See destination.hpp.
class destination;

/// The `options` of a copy: the cast policy, and whether a failure preserves `out`. See
/// copy_options.hpp and cast.hpp.
struct copy_options;

}  // namespace tensorspan::inline TENSORSPAN_DATA_ABI

namespace tensorspan::inline TENSORSPAN_ABI {

/// A copy that is planned once, and then run on other pointers or as several tasks. See
/// copy_plan.hpp.
class copy_plan;

/// Returns a view of `data`. `strides` count elements; empty `strides` mean C order. Fails for a
/// rank other than Rank or above max_rank, a negative extent, a size that overflows, or a null
/// `data` with a nonzero size.
template <std::size_t Rank = dynamic_rank, class T>
result<tensor_view<T, Rank>> make_view(T* data, const dims& shape,
                                       const dims& strides = {}) noexcept;

}  // namespace tensorspan::inline TENSORSPAN_ABI

#include "detail/make_view.hpp"
