// Memory with an inaccessible guard page on each side, so that an out-of-bounds access faults.
#pragma once

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#endif

#include <cstddef>

class guarded_memory {
 public:
  explicit guarded_memory(std::size_t size)
      : size_((size + page_size - 1) / page_size * page_size + page_size) {
#ifdef _WIN32
    base_ = static_cast<std::byte*>(
        VirtualAlloc(nullptr, size_ + 2 * page_size, MEM_RESERVE, PAGE_NOACCESS));
    VirtualAlloc(front(), size_, MEM_COMMIT, PAGE_READWRITE);
#else
    base_ = static_cast<std::byte*>(
        mmap(nullptr, size_ + 2 * page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(front(), size_, PROT_READ | PROT_WRITE);
#endif
  }

  guarded_memory(const guarded_memory&) = delete;
  guarded_memory& operator=(const guarded_memory&) = delete;

  ~guarded_memory() {
#ifdef _WIN32
    VirtualFree(base_, 0, MEM_RELEASE);
#else
    munmap(base_, size_ + 2 * page_size);
#endif
  }

  /// Returns the address immediately after the first guard page.
  std::byte* front() const { return base_ + page_size; }

  /// Returns the address `size` bytes before the second guard page.
  std::byte* back(std::size_t size) const { return front() + size_ - size; }

 private:
  static constexpr std::size_t page_size = 65536;  // a multiple of every platform's page size

  std::size_t size_;
  std::byte* base_;
};
