// Counts calls to glibc's allocator, which operator new and shared libraries use too.
#pragma once

#include <cstdint>

struct heap_calls {
  std::int64_t allocations;
  std::int64_t frees;

  friend heap_calls operator-(heap_calls a, heap_calls b) {
    return {a.allocations - b.allocations, a.frees - b.frees};
  }
};

heap_calls get_thread_heap_calls();
heap_calls get_process_heap_calls();
