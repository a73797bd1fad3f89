// The callback makes no allocation and no system call.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <csignal>
#include <string>
#include <thread>

#include "counting_allocator.hpp"
#include "fault_injecting_stream.hpp"

namespace rt = tensorspan::realtime;

namespace {

/// Runs `function` on a thread whose system calls are counted instead of made.
template <class Function>
int count_system_calls(Function function) {
  static std::atomic<int> calls;
  calls = -1;
  const auto previous = std::signal(SIGSYS, [](int) { ++calls; });
  std::thread([&] {
    sock_filter program[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                             BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 2, 0),
                             BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 1, 0),
                             BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
                             BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog filter{std::size(program), program};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
      return;
    calls = 0;
    function();
    syscall(SYS_exit, 0);  // a normal thread exit makes system calls
  }).join();
  std::signal(SIGSYS, previous);
  return calls;
}

}  // namespace

TEST_CASE("the callback neither allocates nor frees, through stalls and failures") {
  fault_injecting_stream stream;
  const heap_calls before = get_thread_heap_calls();
  stream.process_frames(100000);
  const heap_calls during = get_thread_heap_calls() - before;
  CHECK(during.allocations == 0);
  CHECK(during.frees == 0);
  stream.check_counters(100000);

  // Verifies that the counter detects this thread's allocations.
  const heap_calls start = get_thread_heap_calls();
  CHECK(rt::handoff<>::make({.model_frames = 1, .host_frames = 1}).has_value());
  CHECK((get_thread_heap_calls() - start).allocations > 0);
  CHECK((get_thread_heap_calls() - start).frees > 0);
}

TEST_CASE("the callback makes no system call for successful, failed, late or dropped blocks") {
  REQUIRE(count_system_calls([] { syscall(SYS_getpid); }) == 1);

  auto stream = rt::handoff<>::make({.model_frames = 64, .host_frames = 100}).value();
  CHECK(count_system_calls([&] {
          float samples[100] = {};
          float* const channels[] = {samples};
          for (int i = 0; i < 50000; ++i) {
            stream.process(samples, samples, 100, rt::dry{});
            stream.process(channels, channels, 37);
            while (i % 100 > 20 && stream.serve([&](const auto&) { return i % 7 != 0; })) {
            }
          }
        }) == 0);
  CHECK(stream.count().late_blocks > 0);
  CHECK(stream.count().dropped_blocks > 0);
  CHECK(stream.count().failed_blocks > 0);
}
