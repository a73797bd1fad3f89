// The options and strided destinations, on every pair of real types.
#include <catch2/catch_test_macros.hpp>

#include "options_oracle.hpp"
#include "support/trials.hpp"

TEST_CASE("options match the reference, and write only the destination's elements") {
  std::mt19937 random(1);
  for (unsigned trial = 0; trial < scale_trial_count(4000); ++trial) {
    CAPTURE(trial);
    oracle::option_case copy([&](std::size_t count) { return random() % count; });
    REQUIRE(copy.find_mismatch() == oracle::no_mismatch);
  }
}
