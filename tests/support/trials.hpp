// TEST_TRIAL_DIVISOR=N divides the number of random trials and samples by N, for slow builds.
#pragma once

#include <algorithm>
#include <cstdlib>

inline unsigned get_trial_divisor() {
  const char* const text = std::getenv("TEST_TRIAL_DIVISOR");
  return text != nullptr ? static_cast<unsigned>(std::max(std::strtol(text, nullptr, 10), 1L)) : 1;
}

inline unsigned scale_trial_count(unsigned full_count) {
  return std::max(full_count / get_trial_divisor(), 1U);
}
