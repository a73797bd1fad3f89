// Draws one copy with options and a strided destination, and checks it against the reference at
// every CPU level. Both operands end at guard pages.
#pragma once

#include <functional>
#include <numeric>
#include <random>

#include "oracle.hpp"
#include "support/guarded_memory.hpp"

namespace oracle {

class option_case {
 public:
  /// `draw(n)` returns a number below n. It makes every choice but the values.
  explicit option_case(std::function<std::size_t(std::size_t)> draw)
      : draw_(std::move(draw)), random_(static_cast<unsigned>(draw_(256))) {
    constexpr std::int64_t extents[] = {1, 2, 3, 4, 17, 64, 130, 700};
    for (std::int64_t size = 1, rank = 1 + draw_index(3); rank-- > 0; size *= source_.shape.back())
      source_.shape.push_back(std::min(extents[draw_(std::size(extents))], 12'000 / size));
    out_.shape = source_.shape;
    if (draw_(4) == 0) {
      indices_.resize(1 + draw_(2 * static_cast<std::size_t>(source_.shape[0])));
      for (std::int64_t& index : indices_)
        index = static_cast<std::int64_t>(random_() % 4096) % source_.shape[0];
      out_.shape[0] = std::ssize(indices_);
    }
    is_padded_ = draw_(4) == 0;
    for (std::size_t axis = 1; is_padded_ && axis < out_.shape.size(); ++axis)
      out_.shape[axis] += draw_index(3);
    static const guarded_memory source_pages(max_bytes), out_pages(max_bytes);
    draw_layout(source_, source_pages);
    draw_layout(out_, out_pages);
    draw_values();
    draw_operand(scale_);
    draw_operand(offset_);
  }

  /// Returns a description of the first mismatch, or `no_mismatch`.
  std::string find_mismatch() {
    const std::size_t policy = draw_(3);
    const library::copy_request request{.source = source_.data,
                                        .source_type = static_cast<int>(source_.type),
                                        .shape = source_.shape,
                                        .byte_strides = source_.strides.data(),
                                        .is_byte_swapped = draw_(8) == 0,
                                        .destination = out_.data,
                                        .destination_type = static_cast<int>(out_.type),
                                        .saturate = policy == 1,
                                        .part_count = draw_(4) == 0 ? 3U : 1U,
                                        .preserve_on_error = draw_(4) != 0,
                                        .is_nontemporal = draw_(3) == 0,
                                        .destination_shape = out_.shape,
                                        .destination_strides = out_.strides.data(),
                                        .rounds = policy == 2,
                                        .scale = {scale_.values, static_cast<int>(scale_.axis)},
                                        .offset = {offset_.values, static_cast<int>(offset_.axis)},
                                        .indices = indices_,
                                        .pad = is_padded_ ? &pad : nullptr,
                                        .require_finite = draw_(4) == 0};
    bool expects_error = false;
    std::vector<std::pair<std::byte*, real>> expected;
    std::vector<std::int64_t> index(out_.shape.size());
    do {
      expected.emplace_back(out_.locate(index), compute_value(request, index, expects_error));
    } while (advance_index(index));

    for (const int level : cpu_levels::get_enabled_levels(library::limit_cpu_level)) {
      const std::string_view level_name = cpu_levels::select_level(level, library::limit_cpu_level);
      const std::string mismatch = check_copy(request, expected, expects_error);
      if (!mismatch.empty())
        return std::string(name_of(source_.type)) + " to " + name_of(out_.type) + ", " +
               std::string(level_name) + ": " + mismatch;
    }
    return no_mismatch;
  }

 private:
  static constexpr std::size_t max_bytes = 16 << 20;
  static constexpr std::byte fill_byte{0x5a};
  static constexpr double pad = 1;

  struct strided_array {
    std::byte* locate(std::span<const std::int64_t> index) const {
      return data + std::inner_product(index.begin(), index.end(), strides.begin(), std::int64_t{});
    }

    dtype type{};
    std::vector<std::int64_t> shape, strides;
    std::span<std::byte> memory;
    std::byte* data = nullptr;
  };

  struct operand {
    float get_value(std::span<const std::int64_t> index) const {
      return values[static_cast<std::size_t>(index[axis]) % values.size()];
    }

    std::vector<float> values;  // empty if the option is not set
    std::size_t axis = 0;
  };

  std::int64_t draw_index(std::size_t count) { return static_cast<std::int64_t>(draw_(count)); }

  /// Permutes, pads and reverses the axes. Half of the types are float32, as in the fused kernels.
  void draw_layout(strided_array& array, const guarded_memory& pages) {
    const auto& types = reference::real_destination_types;
    array.type = draw_(2) == 0 ? dtype::float32 : types[draw_(std::size(types))];
    std::vector<std::size_t> order(array.shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (draw_(2) == 1) std::swap(order[0], order[draw_(order.size())]);
    const auto element_size = static_cast<std::int64_t>(size_of(array.type));
    std::int64_t first = 0, size = element_size;
    array.strides.resize(order.size());
    for (const std::size_t axis : order) {
      const std::int64_t stride = draw_(5) == 4 ? size + element_size : size;
      const std::int64_t span = (array.shape[axis] - 1) * stride;
      const bool is_reversed = draw_(6) == 5;
      array.strides[axis] = is_reversed ? -stride : stride;
      first += is_reversed ? span : 0;
      size += span;
    }
    array.memory = {pages.back(static_cast<std::size_t>(size)), static_cast<std::size_t>(size)};
    array.data = array.memory.data() + first;
  }

  /// Any bytes, or moderate numbers, of which many are ties.
  void draw_values() {
    if (draw_(4) == 0) {
      for (std::byte& byte : source_.memory) byte = static_cast<std::byte>(random_());
      return;
    }
    std::vector<double> values(source_.memory.size() / size_of(source_.type));
    const double unit = draw_(2) == 0 ? 0.25 : 0.3;
    for (double& value : values) value = (static_cast<double>(random_() % 800) - 200) * unit;
    const std::int64_t count = std::ssize(values);
    library::copy_tensor({.source = values.data(),
                          .source_type = static_cast<int>(dtype::float64),
                          .shape = {&count, 1},
                          .destination = source_.memory.data(),
                          .destination_type = static_cast<int>(source_.type),
                          .saturate = true});
  }

  void draw_operand(operand& result) {
    result.axis = draw_(out_.shape.size());
    const std::size_t kind = draw_(3);
    result.values.resize(kind < 2 ? kind : static_cast<std::size_t>(out_.shape[result.axis]));
    for (float& value : result.values)
      value = std::uniform_real_distribution<float>(-3, 3)(random_);
  }

  /// Advances `index` in C order. Returns false after the last.
  bool advance_index(std::vector<std::int64_t>& index) const {
    for (std::size_t axis = index.size(); axis-- > 0; index[axis] = 0) {
      if (++index[axis] < out_.shape[axis]) return true;
    }
    return false;
  }

  template <class Real>
  real scale_value(real value, std::span<const std::int64_t> index) const {
    const volatile Real product =
        static_cast<Real>(value) * (scale_.values.empty() ? 1 : scale_.get_value(index));
    return offset_.values.empty() ? product : product + offset_.get_value(index);
  }

  real compute_value(const library::copy_request& request, const std::vector<std::int64_t>& index,
                     bool& is_rejected) {
    source_index_ = index;
    if (!indices_.empty()) source_index_[0] = indices_[static_cast<std::size_t>(index[0])];
    if (!std::ranges::equal(source_index_, source_.shape, std::less{})) return pad;
    real value =
        get_type(source_.type).read_value(source_.locate(source_index_), request.is_byte_swapped);
    if (!scale_.values.empty() || !offset_.values.empty()) {
      const bool fits_float32 = source_.type == dtype::float32 || size_of(source_.type) <= 2;
      value = fits_float32 && size_of(out_.type) <= 4 ? scale_value<float>(value, index)
                                                      : scale_value<double>(value, index);
    }
    is_rejected |= request.require_finite && !std::isfinite(value);
    if (request.rounds && out_.type != dtype::boolean && !tensorspan::detail::is_float(out_.type))
      value = std::nearbyint(value);
    const errc error = get_type(out_.type).convert_value(value);
    is_rejected |= error != errc::ok && !request.saturate && !request.rounds;
    is_rejected |= request.require_finite && !std::isfinite(value);
    return value;
  }

  std::string check_copy(const library::copy_request& request,
                         std::span<const std::pair<std::byte*, real>> expected,
                         bool expects_error) const {
    std::ranges::fill(out_.memory, fill_byte);
    const library::copy_result result = library::copy_tensor(request);
    if (expects_error != (result.error_code != 0))
      return expects_error ? "expected an error" : result.message;
    const bool is_preserved = expects_error && request.preserve_on_error && request.part_count == 1;
    for (std::size_t i = 0; i < expected.size() && !is_preserved; ++i) {
      const auto [address, value] = expected[i];
      if (!expects_error && !get_type(out_.type).has_value(address, value))
        return "wrong value at " + format_index(out_.shape, i);
      std::fill_n(address, size_of(out_.type), fill_byte);
    }
    if (std::ranges::count(out_.memory, fill_byte) == std::ssize(out_.memory)) return no_mismatch;
    return is_preserved ? "a failed copy changed the destination" : "a gap was written";
  }

  static const reference::number_type& get_type(dtype type) {
    static const std::vector<dtype> types = reference::get_source_types();
    static const std::vector<reference::number_type> readers(types.begin(), types.end());
    return readers[static_cast<std::size_t>(type)];
  }

  std::function<std::size_t(std::size_t)> draw_;
  std::mt19937 random_;
  strided_array source_, out_;
  operand scale_, offset_;
  std::vector<std::int64_t> indices_, source_index_;
  bool is_padded_ = false;
};

}  // namespace oracle
