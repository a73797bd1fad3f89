"""Inputs whose logical size exceeds memory are rejected immediately, under a 1 GiB limit."""

import os
import subprocess
import sys

import probe

SCRIPT = """
import resource, time
import numpy as np
from tensorspan import copy_into, pack_strings

def make_nested_list(depth, item):
    for _ in range(depth):
        item = [item, item]
    return item

out = np.empty(3, "f4")
mixed_lengths = np.array(["", "x" * 99], object)
cases = [
    (ValueError, lambda: copy_into(range(10**12), out)),
    (ValueError, lambda: copy_into([range(10**12)] * 3, out)),
    (ValueError, lambda: copy_into(np.broadcast_to(1.0, (10**6, 10**6)), out)),
    (ValueError, lambda: copy_into(np.broadcast_to(np.array(1, object), 10**12), out)),
    (ValueError, lambda: copy_into(make_nested_list(17, 1.0), out)),
    (ValueError, lambda: copy_into(make_nested_list(10**5, 1.0), out)),
    (ValueError, lambda: pack_strings(make_nested_list(10**5, "a"))),
    (TypeError, lambda: pack_strings(range(10**12))),
    (TypeError, lambda: pack_strings([range(10**12)])),
    (MemoryError, lambda: pack_strings(np.broadcast_to("a", 10**12))),
    (MemoryError, lambda: pack_strings(np.broadcast_to(mixed_lengths, (10**12, 2)))),
    (MemoryError, lambda: pack_strings([np.broadcast_to("a", 10**12)])),
    (MemoryError, lambda: pack_strings([np.broadcast_to(b"a", 2**61)])),
    (MemoryError, lambda: pack_strings([[["a"] * 10**4] * 10**4] * 10**4)),
]
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
for index, (error, call) in enumerate(cases):
    print(index, flush=True)
    start = time.process_time()
    try:
        call()
    except error:
        assert time.process_time() - start < 0.25
    else:
        raise AssertionError("the oversized input was accepted")
"""


def test_oversized_inputs_are_rejected_immediately():
    module_directory = os.path.dirname(probe.__file__)
    environment = {**os.environ, "PYTHONPATH": module_directory, "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", SCRIPT]
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
