// DLPack's and Arrow's C structs, with Arrow's formats, metadata and streams.
#include <optional>
#include <tensorspan/arrow.hpp>
#include <tensorspan/arrow/strings.hpp>
#include <tensorspan/dlpack.hpp>

#include "arrow_tree.hpp"
#include "input.hpp"

namespace ts = tensorspan;

namespace {

void check_dlpack(fuzz::input& in) {
  const auto rank = in.consume_in_range<std::size_t>(0, in.pick_value({3, 18}));
  const fuzz::exact_buffer<std::int64_t> shape(rank);
  const fuzz::exact_buffer<std::int64_t> strides(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    shape[axis] = in.consume_extreme_or(in.consume_in_range(0, 3));
    strides[axis] = in.consume_extreme_or(in.consume_in_range(-9, 9));
  }
  ts::dlpack::versioned_tensor managed{};
  managed.version = {static_cast<std::uint32_t>(in.consume_extreme_or(1)), in.consume_byte()};
  managed.flags = in.consume_byte();
  ts::dlpack::tensor& tensor = managed.dl_tensor;
  tensor.data =
      reinterpret_cast<void*>(in.consume_extreme_or(in.pick_value({4096, 4099, 0})));  // never read
  tensor.device = {
      static_cast<std::int32_t>(in.consume_extreme_or(in.pick_value({1, 1, 1, 2, 3, 11, 13, 20}))),
      0};
  tensor.ndim = in.consume_one_in(32) ? -in.consume_byte() : static_cast<std::int32_t>(rank);
  tensor.dtype.code = in.consume_in_range<std::uint8_t>(0, in.pick_value({2, 18}));
  tensor.dtype.bits =
      static_cast<std::uint8_t>(in.consume_extreme_or(in.pick_value({8, 16, 32, 64, 128, 4, 6})));
  tensor.dtype.lanes = static_cast<std::uint16_t>(in.consume_extreme_or(1));
  tensor.shape = in.consume_one_in(32) ? nullptr : shape.data();
  tensor.strides = in.consume_one_in(4) ? nullptr : strides.data();
  tensor.byte_offset = static_cast<std::uint64_t>(in.consume_extreme_or(in.consume_byte(), 8));

  const auto view = ts::dlpack::view(&managed);
  if (!view) return FUZZ_CHECK(view.error().message()[0] != '\0');
  const auto element_size = static_cast<std::int64_t>(size_of(view->type()));
  const auto base = reinterpret_cast<std::uintptr_t>(tensor.data);
  const auto first = reinterpret_cast<std::uintptr_t>(view->data());
  const int device = tensor.device.device_type;
  FUZZ_CHECK(managed.version.major == 1 &&
             (device == 1 || device == 3 || device == 11 || device == 20));
  FUZZ_CHECK(tensor.dtype.lanes == 1 && element_size == (tensor.dtype.bits + 7) / 8);
  FUZZ_CHECK(tensor.dtype.bits >= 8 || (managed.flags & 4) != 0);
  FUZZ_CHECK(view->writable() == ((managed.flags & 3) == 0));
  FUZZ_CHECK(base == 0 ? view->size() == 0 : first >= base && first - base == tensor.byte_offset);
  FUZZ_CHECK(std::ranges::equal(view->shape(), shape.first(static_cast<std::size_t>(tensor.ndim))));
  FUZZ_CHECK(tensor.strides != nullptr || view->is_contiguous());
  for (std::size_t axis = 0; tensor.strides != nullptr && axis < view->rank(); ++axis)
    FUZZ_CHECK(view->size() == 0 || shape[axis] == 1 ||
               view->byte_strides()[axis] == strides[axis] * element_size);
}

/// Yields one array in several slices, and may fail before the end.
struct slicing_stream : ts::arrow::stream {
  slicing_stream(fuzz::input& fuzz_input, const fuzz::arrow_tree& source_tree)
      : in(fuzz_input), tree(source_tree) {
    release = [](stream*) {};
    get_last_error = [](stream*) -> const char* { return nullptr; };
    get_schema = [](stream* self, ts::arrow::schema* out) {
      return static_cast<slicing_stream*>(self)->export_struct(
          static_cast<slicing_stream*>(self)->tree.type, *out);
    };
    get_next = [](stream* base, ts::arrow::array* out) {
      auto& self = *static_cast<slicing_stream*>(base);
      ts::arrow::array slice = self.tree.data;
      if (self.next == slice.length) return out->release = nullptr, 0;
      const std::int64_t remaining = slice.length - self.next;
      slice.offset += self.next;
      slice.length = remaining - self.in.consume_in_range(0, remaining);
      self.next += slice.length;
      return self.export_struct(slice, *out);
    };
  }

  template <class Struct>
  int export_struct(const Struct& original, Struct& out) {
    if (failed = in.consume_one_in(64); failed) return 5;
    out = original;
    out.private_data = &live_export_count;
    out.release = [](Struct* released) { --*static_cast<int*>(released->private_data); };
    ++live_export_count;
    return 0;
  }

  fuzz::input& in;
  const fuzz::arrow_tree& tree;
  std::int64_t next = 0;
  int live_export_count = 0;
  bool failed = false;
};

/// Checks `outcome` and `shape` against the reference reader. Returns the expected values, if any.
std::optional<std::vector<double>> check_against_reference(const fuzz::arrow_tree& tree,
                                                           bool is_corrupt,
                                                           const ts::status& outcome,
                                                           const ts::dims& shape) {
  // The reference reader does not validate types.
  if (is_corrupt || outcome.code() == ts::errc::unsupported_type) return {};
  fuzz::reference_tensor expected;
  const bool valid = tree.read_rows(0, tree.data.length, expected);
  FUZZ_CHECK(valid || !outcome);
  FUZZ_CHECK(!valid || outcome || expected.values.empty());
  if (!outcome) return {};
  FUZZ_CHECK(std::ranges::equal(shape.first(expected.shape.size()), expected.shape));
  return expected.values;
}

/// Reverses the rows and doubles the values, with fills for nulls and short lists. That may succeed
/// where the plain copy, which gave `plain` unless that is empty, has failed.
void check_options(const ts::arrow::source& source, std::span<const double> plain) {
  if (source.rank() == 0 || source.size() == 0) return;
  const std::int64_t row_count = source.shape()[0];
  std::vector<std::int64_t> indices;
  for (std::int64_t row = row_count; row-- > 0;) indices.push_back(row);
  const fuzz::exact_buffer<double> in_order(source.size()), reversed(source.size());
  ts::copy_options options{.scale = 2, .missing = -2, .pad = -3};
  const auto copy_into = [&](std::span<double> out) {
    std::ranges::fill(out, -1);
    const ts::status copied = source.copy_into(*ts::make_view(out.data(), source.shape()), options);
    FUZZ_CHECK(copied || std::ranges::count(out, -1) == std::ssize(out));
    return copied.has_value();
  };
  const bool is_copied = copy_into(in_order);
  options.indices = indices;
  const bool is_selected = copy_into(reversed);
  FUZZ_CHECK(plain.empty() || (is_copied && is_selected));
  const std::size_t width = source.size() / indices.size();
  for (std::size_t i = 0; is_copied && is_selected && i < source.size(); ++i) {
    const double value = reversed[static_cast<std::size_t>(indices[i / width]) * width + i % width];
    FUZZ_CHECK(in_order[i] == value && (plain.empty() || value == 2 * plain[i]));
  }
}

void check_source(const ts::result<ts::arrow::source>& source, const fuzz::arrow_tree& tree,
                  bool is_corrupt) {
  if (source && source->size() > 100'000) return;
  const fuzz::exact_buffer<double> out(source ? source->size() : 0);
  std::ranges::fill(out, -1);
  const ts::status copied = source ? source->copy_into(out) : source.error();
  FUZZ_CHECK(copied || std::ranges::count(out, -1) == std::ssize(out));
  if (source) check_options(*source, out.first(copied ? out.size() : 0));
  if (const auto view = source ? source->view() : source.error(); view && view->size() != 0) {
    const fuzz::exact_buffer<double> viewed(view->size());
    FUZZ_CHECK(copied && view->copy_into(viewed) && std::ranges::equal(out, viewed));
  }
  if (const auto expected =
          check_against_reference(tree, is_corrupt, copied, source ? source->shape() : ts::dims()))
    FUZZ_CHECK(std::ranges::equal(out, *expected));
}

void check_source(const ts::result<ts::arrow::string_source>& source, const fuzz::arrow_tree& tree,
                  bool is_corrupt) {
  const ts::strings_view view = source ? source->view() : ts::strings_view();
  if (view.size() > 100'000) return;
  const auto size = source ? view.text_size() : source.error();
  const fuzz::exact_buffer<std::int64_t> offsets(view.size() + 1);
  const fuzz::exact_buffer<char> bytes(size.value_or(0));
  const auto copied = view.copy_into(std::span<std::int64_t>(offsets), bytes);
  FUZZ_CHECK(!source || copied.has_value() == size.has_value());
  const auto expected = check_against_reference(tree, is_corrupt, size.error(), view.shape());
  for (std::size_t i = 0; expected && i < view.size(); ++i)
    FUZZ_CHECK((*copied)[i] == fuzz::make_text(static_cast<std::int64_t>(expected->at(i))));
}

template <bool Strings>
void check_arrow(fuzz::input& in) {
  const auto acquire = [](auto*... structs) {
    if constexpr (Strings)
      return ts::arrow::acquire_strings(structs...);
    else
      return ts::arrow::acquire(structs...);
  };
  bool is_corrupt = false;
  const std::int64_t row_count = in.consume_in_range(0, in.pick_value({3, 3, 9, 9, 9, 300, 2200}));
  const fuzz::arrow_tree tree(in, row_count, 0, Strings, is_corrupt);
  if (is_corrupt || !in.consume_one_in(3))
    return check_source(acquire(&tree.type, &tree.data), tree, is_corrupt);

  slicing_stream batches(in, tree);
  {
    const auto source = acquire(static_cast<ts::arrow::stream*>(&batches));
    FUZZ_CHECK(batches.failed == (source.error().code() == ts::errc::producer_error));
    if (!batches.failed) check_source(source, tree, false);
  }
  FUZZ_CHECK(batches.live_export_count == 0);
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::input in(data, size);
  in.pick_value({&check_dlpack, &check_arrow<false>, &check_arrow<false>, &check_arrow<true>})(in);
  return 0;
}
