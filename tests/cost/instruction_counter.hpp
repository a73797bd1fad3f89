// Counts the instructions that a function executes, plus a constant overhead.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <iostream>

#if defined(__x86_64__)

template <class Function>
long count_instructions(Function function) {
  static volatile std::sig_atomic_t trap_count;
  // While the trap flag is set, the CPU raises SIGTRAP after each instruction.
  struct sigaction toggle_trap_flag{};
  toggle_trap_flag.sa_sigaction = [](int, siginfo_t*, void* context) {
    static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL] ^= 0x100;
  };
  toggle_trap_flag.sa_flags = SA_SIGINFO;
  sigaction(SIGUSR1, &toggle_trap_flag, nullptr);
  std::signal(SIGTRAP, [](int) { trap_count = trap_count + 1; });

  trap_count = 0;
  std::raise(SIGUSR1);
  function();
  std::raise(SIGUSR1);
  return trap_count;
}

#else

// tests/support/qemu_trace.py finds these symbols in qemu's execution trace, and writes the number
// of instructions between them to this program's standard input.
extern "C" [[gnu::noipa]] inline void start_instruction_count() {}
extern "C" [[gnu::noipa]] inline void stop_instruction_count() {}

template <class Function>
long count_instructions(Function function) {
  start_instruction_count();
  function();
  stop_instruction_count();
  long instruction_count = 0;
  std::cin >> instruction_count;
  return instruction_count;
}

#endif
