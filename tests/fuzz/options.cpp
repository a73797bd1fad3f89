// Scales, offsets, indices, padding and strided destinations, against the naive reference.
#include "input.hpp"
#include "kernels/options_oracle.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::input input(data, size);
  oracle::option_case copy([&](std::size_t count) {
    return input.consume_in_range<std::size_t>(0, static_cast<std::int64_t>(count) - 1);
  });
  const std::string mismatch = copy.find_mismatch();
  if (!mismatch.empty()) fuzz::fail(__FILE__, __LINE__, mismatch.c_str());
  return 0;
}
