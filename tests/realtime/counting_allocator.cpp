#include "counting_allocator.hpp"

#include <atomic>
#include <cerrno>
#include <cstddef>

namespace {

constinit thread_local heap_calls thread_calls{};
constinit std::atomic<std::int64_t> allocations{0}, frees{0};

void* count_allocation(void* memory) {
  if (memory != nullptr) ++thread_calls.allocations, ++allocations;
  return memory;
}

void* count_free(void* memory) {
  if (memory != nullptr) ++thread_calls.frees, ++frees;
  return memory;
}

}  // namespace

heap_calls get_thread_heap_calls() { return thread_calls; }
heap_calls get_process_heap_calls() { return {allocations, frees}; }

#ifdef SANITIZER_OWNS_THE_HEAP
#include <sanitizer/allocator_interface.h>

[[maybe_unused]] const int are_hooks_installed = __sanitizer_install_malloc_and_free_hooks(
    [](const volatile void* memory, std::size_t) { count_allocation(const_cast<void*>(memory)); },
    [](const volatile void* memory) { count_free(const_cast<void*>(memory)); });
#else
extern "C" {

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names for its own allocator
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
void __libc_free(void*);
// NOLINTEND(bugprone-reserved-identifier)

void* malloc(std::size_t size) noexcept { return count_allocation(__libc_malloc(size)); }

void* calloc(std::size_t count, std::size_t size) noexcept {
  return count_allocation(__libc_calloc(count, size));
}

void* realloc(void* memory, std::size_t size) noexcept {
  return count_allocation(__libc_realloc(count_free(memory), size));
}

void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return count_allocation(__libc_memalign(alignment, size));
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return memalign(alignment, size);
}

int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  *memory = memalign(alignment, size);
  return *memory != nullptr ? 0 : ENOMEM;
}

void free(void* memory) noexcept { __libc_free(count_free(memory)); }
}
#endif
