// Converts a column-major matrix of doubles into row-major floats. No Python, and nothing to link.
#include <cstdio>
#include <tensorspan/tensorspan.hpp>
#include <vector>

namespace ts = tensorspan;

int main() {
  const double columns[] = {1, 4, 2, 5, 3, 6};
  const auto matrix = ts::make_view(columns, {2, 3}, {1, 2});
  std::vector<float> rows(6);
  if (const ts::status copied = matrix.value().copy_into(rows); !copied) {
    std::fprintf(stderr, "%s\n", copied.message());
    return 1;
  }
  for (const float value : rows) std::printf("%g ", value);
}
