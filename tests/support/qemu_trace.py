"""Runs the AArch64 build of tests/cost/ under qemu-user, and supplies its instruction counts.

Usage: python tests/support/qemu_trace.py PROGRAM [ARGUMENT...]
"""

import os
import subprocess
import sys

# One trace line per instruction. QEMU 8.1 renamed the option.
SINGLE_STEP = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}


def run_with_instruction_counts(command):
    """Returns the exit status. See instruction_counter.hpp for the program's side."""
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-d", "exec,nochain"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*qemu, *command], env=os.environ | SINGLE_STEP, **pipes) as process:
        instruction_count = 0
        for line in process.stderr:
            instruction_count += 1
            if not line.startswith(b"Trace "):
                sys.stderr.buffer.write(line)
            elif line.endswith(b" start_instruction_count\n"):
                instruction_count = 0
            elif line.endswith(b" stop_instruction_count\n"):
                os.write(process.stdin.fileno(), b"%d\n" % instruction_count)
    return process.returncode


if __name__ == "__main__":
    sys.exit(run_with_instruction_counts(sys.argv[1:]))
