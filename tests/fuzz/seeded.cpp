// Replaces libFuzzer on any compiler: runs a target on seeded random bytes.
#include <random>
#include <vector>

#include "input.hpp"

int main(int count, char** arguments) {
  std::mt19937 random(1);
  std::vector<std::uint8_t> bytes(1024);
  for (long remaining = count > 1 ? std::strtol(arguments[1], nullptr, 10) : 1000; remaining > 0;
       --remaining) {
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
}
