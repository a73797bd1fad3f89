// Selects the CPU levels that a test program runs at, and prints those that ran when it exits:
//
//   CPU levels run: baseline avx2 (not run: avx512)
//
// TEST_CPU_LEVEL=NAME restricts the program to one level. It fails if that level is unavailable.
//
// `limit` is tensorspan::limit_cpu_level, or a function that calls it in another translation unit.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

namespace cpu_levels {

/// Indexed by tensorspan::cpu_level.
inline constexpr const char* names[] = {"baseline", "avx2", "avx512"};

struct exit_report {
  ~exit_report() {
    std::string used;
    std::string unused;
    for (std::size_t i = 0; i < std::size(names); ++i)
      (has_run[i] ? used : unused).append(" ").append(names[i]);
    if (!unused.empty()) used.append(" (not run:").append(unused).append(")");
    std::printf("CPU levels run:%s\n", used.c_str());
  }

  bool has_run[std::size(names)] = {};
};

/// The levels that this CPU and this build support and that TEST_CPU_LEVEL allows. Never empty.
template <class Level>
const std::vector<Level>& get_enabled_levels(Level (*limit)(Level)) {
  static const std::vector<Level> levels = [limit] {
    const char* const requested = std::getenv("TEST_CPU_LEVEL");
    std::vector<Level> enabled;
    for (std::size_t i = 0; i < std::size(names); ++i) {
      const auto level = static_cast<Level>(i);
      if ((requested == nullptr || std::string_view(requested) == names[i]) &&
          limit(level) == level)
        enabled.push_back(level);
    }
    if (enabled.empty()) {
      std::fprintf(stderr, "TEST_CPU_LEVEL (%s) is not a level that this CPU and build support\n",
                   requested != nullptr ? requested : "unset");
      std::exit(EXIT_FAILURE);
    }
    return enabled;
  }();
  return levels;
}

/// Switches to `level`. Records the level that `limit` returns, and returns its name.
template <class Level>
std::string_view select_level(Level level, Level (*limit)(Level)) {
  static exit_report report;
  const auto index = static_cast<std::size_t>(limit(level));
  report.has_run[index] = true;
  return names[index];
}

/// Calls `function(level_name)` at each enabled level.
template <class Level, class Function>
void for_each_level(Level (*limit)(Level), Function function) {
  for (const Level level : get_enabled_levels(limit)) function(select_level(level, limit));
}

}  // namespace cpu_levels
