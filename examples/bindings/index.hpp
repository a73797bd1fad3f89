// The C++ code that each example binds: a brute-force vector index, independent of Python.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

/// For each of `rows` queries, the row number of the nearest point, or -1 if there are no points.
/// Both spans hold rows of `width` values.
inline std::vector<std::int64_t> find_nearest(std::span<const float> points,
                                              std::span<const float> queries, std::size_t rows,
                                              std::size_t width) {
  std::vector<std::int64_t> nearest(rows, -1);
  for (std::size_t row = 0; row < rows; ++row) {
    float min_distance = 0;
    for (std::size_t point = 0; point * width < points.size(); ++point) {
      float distance = 0;
      for (std::size_t i = 0; i < width; ++i) {
        const float difference = points[point * width + i] - queries[row * width + i];
        distance += difference * difference;
      }
      if (point != 0 && distance >= min_distance) continue;
      min_distance = distance;
      nearest[row] = static_cast<std::int64_t>(point);
    }
  }
  return nearest;
}
