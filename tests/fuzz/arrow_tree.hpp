// Random Arrow data, and a naive reference reader for it.
//
// Each array's buffers match its own offset and length, since no consumer can check that.
// Everything else may be invalid: list offsets, indices, children's lengths, formats, metadata and
// missing parts.
#pragma once

#include <list>
#include <numeric>
#include <tensorspan/detail/arrow/structs.hpp>
#include <utility>
#include <vector>

#include "input.hpp"

namespace fuzz {

using integers = std::vector<std::int64_t>;

/// A tensor in C order.
struct reference_tensor {
  integers shape;
  std::vector<double> values;
};

/// Returns the string that `value` represents in a tree of strings.
inline std::string make_text(std::int64_t value) {
  std::string text(static_cast<std::size_t>(value % 20), static_cast<char>('a' + value % 26));
  return text;
}

class arrow_tree {
 public:
  tensorspan::arrow::schema type{};
  tensorspan::arrow::array data{};

  /// Sets `is_corrupt` if the reference reader cannot predict the result for this tree.
  arrow_tree(input& in, std::int64_t row_count, int depth, bool has_strings, bool& is_corrupt) {
    kind_ = depth == 0 && in.consume_one_in(5) ? table
            : depth > 3 ? in.pick_value({number, decimal, bits})
                        : in.pick_value({number, number, decimal, bits, list, list_view, fixed_list,
                                         tensor, dictionary, run_end});
    if (has_strings && kind_ <= bits) kind_ = strings;
    data.length = in.consume_one_in(40) ? in.consume_in_range(0, 9) : row_count;
    data.offset = in.pick_value({0, 0, 1, 3, 8, 13});
    slot_count_ = data.offset + data.length;
    const std::int64_t child_row_count =
        kind_ == strings ? fill_strings(in, is_corrupt) : fill_buffers(in);
    for (auto count = kind_ == table ? in.consume_in_range(0, 3)
                      : kind_ > bits ? 1
                                     : 0;
         count-- > 0;) {
      arrow_tree& child =
          children_.emplace_back(in, child_row_count, depth + 1, has_strings, is_corrupt);
      child_types_.push_back(&child.type);
      child_data_.push_back(&child.data);
    }
    if (kind_ == run_end) link_run_ends();
    link_structs(in);
    if (in.consume_one_in(24)) is_corrupt = true, corrupt_field(in);
  }

  /// Appends item `row` to `out.values`, and sets `out.shape`. Returns false if it is null, out of
  /// bounds or ragged.
  bool read(std::int64_t row, reference_tensor& out) const {
    if (row < 0 || row >= data.length) return false;
    const auto slot = static_cast<std::size_t>(data.offset + row);
    if (data.null_count != 0 && !validity_.empty() && (validity_[slot / 8] >> slot % 8 & 1) == 0)
      return false;
    out.shape = {};
    const auto start = static_cast<std::int64_t>(slot) * width_;
    switch (kind_) {
      case strings:
      case number:
      case decimal:
      case bits: out.values.push_back(static_cast<double>(entries_[slot])); return true;
      case dictionary: return children_.front().read(entries_[slot], out);
      case run_end: return children_.front().read(static_cast<std::int64_t>(slot) / width_, out);
      case list_view:
        return entries_[slot] <= INT64_MAX - width_ &&
               children_.front().read_rows(entries_[slot], entries_[slot] + width_, out);
      case list: return children_.front().read_rows(entries_[slot], entries_[slot + 1], out);
      case fixed_list: return children_.front().read_rows(start, start + width_, out);
      case tensor: return read_tensor(start, out);
      case table:
        // A table's only column may hold lists, and is then the tensor.
        if (children_.size() == 1 && children_.front().has_axes())
          return children_.front().read(data.offset + row, out);
        for (const arrow_tree& column : children_) {
          if (!column.read(data.offset + row, out) || !out.shape.empty()) return false;
        }
        out.shape = {std::ssize(children_)};
        return true;
    }
    return false;
  }

  /// The shape ends at its first empty axis.
  bool read_rows(std::int64_t first, std::int64_t last, reference_tensor& out) const {
    if (first < 0 || last < first) return false;
    integers inner;
    for (std::int64_t row = first; row < last; ++row) {
      if (!read(row, out) || (row > first && out.shape != inner)) return false;
      inner = out.shape;
    }
    out.shape = inner;
    out.shape.insert(out.shape.begin(), last - first);
    return true;
  }

 private:
  enum kind_type {
    strings,
    number,
    decimal,
    bits,
    dictionary,
    list_view,
    list,
    run_end,
    fixed_list,
    tensor,
    table
  };

  bool has_axes() const {
    if (kind_ <= bits || kind_ == table) return false;
    return (kind_ != dictionary && kind_ != run_end && !(kind_ == tensor && stored_.empty())) ||
           children_.front().has_axes();
  }

  /// Runs of `width_` items. The run ends are the first child, and the values the second.
  void link_run_ends() {
    for (std::int64_t end = width_; end < slot_count_ + width_; end += width_)
      entries_.push_back(end);
    encode_entries<std::int32_t>();
    run_buffers_[1] = bytes_.data();
    run_type_.format = "i";
    run_data_.length = std::ssize(entries_);
    run_data_.n_buffers = 2;
    run_data_.buffers = run_buffers_;
    child_types_.insert(child_types_.begin(), &run_type_);
    child_data_.insert(child_data_.begin(), &run_data_);
  }

  /// Fills the buffer with integers, stored as decimals of scale 2.
  std::int64_t fill_decimals(input& in) {
    const auto size = in.pick_value<std::size_t>({4, 8, 16, 32});
    format_ = make_c_string("d:9,2," + std::to_string(8 * size));
    bytes_ = exact_buffer<std::uint8_t>(static_cast<std::size_t>(slot_count_) * size);
    std::ranges::fill(bytes_, 0);
    for (std::size_t slot = 0; slot < static_cast<std::size_t>(slot_count_); ++slot) {
      const auto hundredths =
          static_cast<std::int32_t>(100 * entries_.emplace_back(slot * 7 % 101));
      std::memcpy(&bytes_[slot * size], &hundredths, 4);
    }
    return 0;
  }

  /// Chooses the format and the contents of buffer 1. Returns the length that children need.
  std::int64_t fill_buffers(input& in) {
    width_ = slot_count_ > 200 ? 1 : in.pick_value({1, 2, 3, 0, 4, 70});
    if (kind_ == decimal) return fill_decimals(in);
    if (kind_ == run_end) return format_ = make_c_string("+r"), slot_count_ / ++width_ + 1;
    if (kind_ == tensor) describe_tensor(in);
    const char letter = kind_ == number       ? "csilCSILfg"[in.consume_in_range(0, 9)]
                        : kind_ == dictionary ? "csilCSIL"[in.consume_in_range(0, 7)]
                        : kind_ == bits       ? 'b'
                                              : in.pick_value({'i', 'l'});
    format_ = make_c_string(kind_ <= dictionary  ? std::string(1, letter)
                            : kind_ == list      ? (letter == 'i' ? "+l" : "+L")
                            : kind_ == list_view ? (letter == 'i' ? "+vl" : "+vL")
                            : kind_ == table     ? "+s"
                                                 : "+w:" + std::to_string(width_));
    if (kind_ > list) return kind_ == table ? slot_count_ : slot_count_ * width_;

    const std::int64_t seed = in.consume_in_range(0, 9);
    for (std::int64_t slot = 0; slot < slot_count_ + (kind_ == list ? 1 : 0); ++slot)
      entries_.push_back(kind_ == list        ? seed + slot * width_
                         : kind_ == list_view ? (seed + slot) % 5 * width_
                                              : (seed + slot * slot / 3) % (kind_ == number ? 101
                                                                            : kind_ == bits ? 2
                                                                                            : 5));
    const std::int64_t child_length = kind_ == list        ? entries_.back()
                                      : kind_ == list_view ? 5 * width_
                                                           : 5;
    if (kind_ > bits && !entries_.empty() && in.consume_one_in(8)) {
      std::int64_t& entry = entries_[in.consume_in_range<std::size_t>(0, std::ssize(entries_) - 1)];
      entry = in.consume_extreme_or(entry + in.consume_in_range(-6, 6), 3);
    }
    if (kind_ == list_view) {
      // The sizes are buffer 2.
      const integers offsets = std::exchange(entries_, integers(entries_.size(), width_));
      letter == 'i' ? encode_entries<std::int32_t>() : encode_entries<std::int64_t>();
      text_ = std::move(bytes_);
      entries_ = offsets;
      buffer_count_ = 3;
    }
    switch (letter) {
      case 'c': encode_entries<std::int8_t>(); break;
      case 's': encode_entries<std::int16_t>(); break;
      case 'i': encode_entries<std::int32_t>(); break;
      case 'C': encode_entries<std::uint8_t>(); break;
      case 'S': encode_entries<std::uint16_t>(); break;
      case 'I': encode_entries<std::uint32_t>(); break;
      case 'f': encode_entries<float>(); break;
      case 'g': encode_entries<double>(); break;
      case 'b':
        bytes_ = exact_buffer<std::uint8_t>((entries_.size() + 7) / 8);
        for (std::size_t i = 0; i < entries_.size(); ++i)
          bytes_[i / 8] |= static_cast<std::uint8_t>(entries_[i] << i % 8);
        break;
      default: encode_entries<std::int64_t>();
    }
    return child_length;
  }

  /// Fills the buffers with 32-bit or 64-bit offsets, views, or fixed-width strings. The last
  /// offset is always valid.
  std::int64_t fill_strings(input& in, bool& is_corrupt) {
    const std::string layout = in.pick_value({"u", "U", "vu", "w:3"});
    format_ = make_c_string(layout);
    const std::int64_t seed = in.consume_in_range(0, 99);
    std::string contents;
    integers values;
    entries_.assign(layout == "vu" ? 0 : 1, 0);
    for (std::int64_t slot = 0; slot < slot_count_; ++slot) {
      const std::int64_t value = (seed + slot * slot / 3) % 101;
      const std::string text =
          make_text(values.emplace_back(layout == "w:3" ? value * 20 + 3 : value));
      if (layout == "vu") {
        std::int32_t record[4] = {static_cast<std::int32_t>(text.size())};
        text.copy(reinterpret_cast<char*>(record) + 4, text.size() <= 12 ? 12 : 4);
        if (text.size() > 12) record[3] = static_cast<std::int32_t>(contents.size());
        entries_.insert(entries_.end(), record, record + 4);
      }
      contents += text;
      if (layout != "vu") entries_.push_back(std::ssize(contents));
    }
    if (slot_count_ > 0 && in.consume_one_in(8)) {
      std::int64_t& entry = entries_[in.consume_in_range<std::size_t>(0, std::ssize(entries_) - 2)];
      entry = in.consume_extreme_or(entry + in.consume_in_range(-30, 30), 3);
      is_corrupt = true;
    }
    layout == "U" ? encode_entries<std::int64_t>() : encode_entries<std::int32_t>();
    entries_ = values;
    text_ = {reinterpret_cast<const std::uint8_t*>(contents.data()), contents.size()};
    text_size_ = std::ssize(contents);
    if (layout == "w:3") bytes_ = std::move(text_);
    buffer_count_ = layout == "w:3" ? 2 : layout == "vu" ? 4 : 3;
    return 0;
  }

  template <class T>
  void encode_entries() {
    bytes_ = exact_buffer<std::uint8_t>(entries_.size() * sizeof(T));
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      const auto value = static_cast<T>(entries_[i]);
      std::memcpy(&bytes_[i * sizeof(T)], &value, sizeof value);
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number
      entries_[i] = static_cast<std::int64_t>(value);
    }
  }

  void describe_tensor(input& in) {
    width_ = 1;
    for (auto axes = in.consume_in_range(0, slot_count_ > 200 ? 0 : 3); axes-- > 0;) {
      width_ *= stored_.emplace_back(in.consume_in_range(1, 3));
      permutation_.insert(permutation_.begin() + in.consume_in_range(0, std::ssize(permutation_)),
                          std::ssize(permutation_));
    }
    const auto to_json = [](const integers& values) {
      std::string text = "[";
      for (const std::int64_t value : values)
        text.append(text.size() > 1 ? ", " : "").append(std::to_string(value));
      return text + "]";
    };
    json_ = R"({"dim_names":["shape","\"shape\":[7]"],"shape": )" + to_json(stored_) +
            R"(,"permutation":)" + to_json(permutation_) + "}";
    set_metadata("arrow.fixed_shape_tensor");
  }

  void set_metadata(const std::string& extension) {
    std::string contents;
    const auto append_int32 = [&](std::size_t value) {
      const auto narrow = static_cast<std::int32_t>(value);
      contents.append(reinterpret_cast<const char*>(&narrow), 4);
    };
    append_int32(3);
    for (const std::string& entry : {std::string("other"), std::string("ARROW:extension:name"),
                                     std::string("ARROW:extension:name"), extension,
                                     std::string("ARROW:extension:metadata"), json_})
      append_int32(entry.size()), contents += entry;
    metadata_ = {contents.data(), contents.size()};
    type.metadata = metadata_.data();
  }

  void link_structs(input& in) {
    if (kind_ != run_end && in.consume_one_in(3)) {
      validity_ = exact_buffer<std::uint8_t>(static_cast<std::size_t>(slot_count_ + 7) / 8);
      std::ranges::fill(validity_, 0xff);
      if (slot_count_ > 0 && in.consume_one_in(3)) {
        const auto slot = in.consume_in_range<std::size_t>(0, slot_count_ - 1);
        validity_[slot / 8] ^= static_cast<std::uint8_t>(1 << slot % 8);
      }
      data.null_count = in.pick_value({-1, 1, 0});
    }
    const void* const buffers[] = {validity_.empty() ? nullptr : validity_.data(), bytes_.data(),
                                   text_.data(), &text_size_};
    buffers_ = {buffers, kind_ > list ? 1 : buffer_count_};
    data.n_buffers = std::ssize(buffers_);
    data.buffers = buffers_.data();
    type.format = format_.data();
    type.release = [](tensorspan::arrow::schema*) {};
    data.release = [](tensorspan::arrow::array*) {};
    if (kind_ == dictionary) {
      type.dictionary = child_types_[0];
      data.dictionary = child_data_[0];
    } else {
      type.n_children = data.n_children = std::ssize(child_types_);
      type.children = child_types_.data();
      data.children = child_data_.data();
    }
  }

  void corrupt_field(input& in) {
    switch (in.consume_in_range(0, 13)) {
      case 0: data.buffers = nullptr; break;
      case 1: buffers_[in.consume_in_range<std::size_t>(0, data.n_buffers - 1)] = nullptr; break;
      case 2: data.n_buffers = in.consume_in_range(-1, data.n_buffers); break;
      case 3: data.n_children = in.consume_in_range(-1, data.n_children); break;
      case 4: type.n_children = in.consume_in_range(-1, type.n_children); break;
      case 5: data.children = nullptr, data.dictionary = nullptr; break;
      case 6: type.children = nullptr; break;
      case 7: type.format = nullptr; break;
      case 8:
        (in.consume_one_in(2) ? data.offset : data.length) =
            in.pick_value({std::int64_t{-1}, INT64_MIN, INT64_MAX});
        break;
      case 9: type.dictionary = kind_ == dictionary ? &type : nullptr; break;
      case 10:
        // Excludes formats that need larger buffers than this array has.
        format_ =
            make_c_string(in.pick_value<std::string>({"+w:", "+w:", "n", "t", "+", "d:", ""}) +
                          in.consume_string("0123456789", 12));
        if (format_.size() == 2 || format_.size() == 3 || format_[0] == 'w')
          format_ = make_c_string("n");
        type.format = format_.data();
        if (kind_ == dictionary) type.dictionary = nullptr;
        break;
      case 11: set_metadata(in.pick_value({"arrow.bool8", "pandas.period", ""})); break;
      default:
        json_.replace(in.consume_in_range<std::size_t>(0, std::ssize(json_)),
                      in.consume_in_range<std::size_t>(0, 9),
                      in.consume_string("[]{},:\"\\ 0123456789null", 60));
        set_metadata("arrow.fixed_shape_tensor");
    }
  }

  bool read_tensor(std::int64_t start, reference_tensor& out) const {
    integers shape;
    for (const std::int64_t axis : permutation_) shape.push_back(stored_.begin()[axis]);
    integers inner;
    for (std::int64_t flat = 0; flat < width_; ++flat) {
      std::int64_t remaining = flat;
      std::int64_t item = start;
      for (std::size_t axis = shape.size(); axis-- > 0; remaining /= shape[axis])
        item += remaining % shape[axis] *
                std::accumulate(stored_.begin() + permutation_[axis] + 1, stored_.end(),
                                std::int64_t{1}, std::multiplies{});
      if (!children_.front().read(item, out) || (flat > 0 && out.shape != inner)) return false;
      inner = out.shape;
    }
    out.shape.insert(out.shape.begin(), shape.begin(), shape.end());
    return true;
  }

  kind_type kind_;
  std::int64_t slot_count_ = 0;
  std::int64_t width_ = 0;
  integers entries_, stored_, permutation_;
  std::string json_;
  exact_buffer<char> format_, metadata_;
  exact_buffer<std::uint8_t> validity_, bytes_, text_;
  std::int64_t text_size_ = 0;
  std::size_t buffer_count_ = 2;
  exact_buffer<const void*> buffers_;
  tensorspan::arrow::schema run_type_{};
  tensorspan::arrow::array run_data_{};
  const void* run_buffers_[2] = {};
  std::list<arrow_tree> children_;
  std::vector<tensorspan::arrow::schema*> child_types_;
  std::vector<tensorspan::arrow::array*> child_data_;
};

}  // namespace fuzz
