// Packs several short fixed-width byte strings with each vector, on a target with byte masks.
#pragma once

#include "trim.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::detail {

/// The strings are spread into slots of a prefix and a padded string, and one compression drops all
/// the padding.
class slot_packer {
 public:
  /// Returns false unless the run repays the set-up, and has two strings or more to a vector.
  bool plan(index_type count, index_type item_size) noexcept {
    if (count < 64 || item_size < 1 || length_prefix_size + item_size > 32) return false;
    const auto slot_size = static_cast<int>(length_prefix_size + item_size);
    slot_count_ = 64 / slot_size;
    first_bytes_ = 0;
    std::memset(indices_, 0x80, 64);
    std::memset(lengths_, 0, 64);
    for (int slot = 0; slot < slot_count_; ++slot) {
      first_bytes_ |= u64{1} << slot * slot_size;
      for (int i = 0; i < item_size; ++i) {
        indices_[slot * slot_size + length_prefix_size + i] = static_cast<u8>(slot * item_size + i);
        lengths_[slot * slot_size + length_prefix_size + i] = static_cast<u8>(i + 1);
      }
    }
    for (int i = 0; i < 5; ++i)
      inner_bytes_[i] = first_bytes_ * get_low_bits(max_value(slot_size - (1 << i), 0));
    return true;
  }

  /// Writes whole vectors of strings from the front of a contiguous run, and removes them from it.
  template <class V, class Sink>
  TENSORSPAN_INLINE bool write(Sink& sink, fixed_run& run) const noexcept {
    const slot_packer plan = *this;  // in registers, which stores cannot alias
    const V indices = V::load(indices_), lengths = V::load(lengths_);
    const index_type step = plan.slot_count_ * run.item_size;
    const u64 prefixes = plan.first_bytes_ * get_low_bits(length_prefix_size);
    for (; run.count >= plan.slot_count_; run.count -= plan.slot_count_, run.source += step) {
      prefetch(run.source, prefetch_distance);
      V slots = shuffle_bytes(V::load_first(run.source, step), indices);
      u64 mask = get_nonzero_bytes(slots);
      // A NUL stays if something follows it in its slot.
      if ((mask >> 1 & plan.inner_bytes_[0] & ~(mask | prefixes)) != 0) [[unlikely]] {
        for (int i = 0; i < 5; ++i) mask |= mask >> (1 << i) & plan.inner_bytes_[i];
      }
      mask |= prefixes;
      if constexpr (Sink::writes) {
        const u64 last_bytes = mask & ~(mask >> 1 & plan.inner_bytes_[0]);
        slots = expand_bytes(slots, plan.first_bytes_, compress_bytes(lengths, last_bytes));
      }
      if (!sink.append_selected(slots, mask)) return false;
    }
    return true;
  }

 private:
  u8 indices_[64];      // for each byte of the slots, its index in the input
  u8 lengths_[64];      // and the length of a string that ends with it
  u64 inner_bytes_[5];  // the bytes whose slot continues for 1, 2, 4, 8 and 16 more
  u64 first_bytes_;
  index_type slot_count_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::detail
