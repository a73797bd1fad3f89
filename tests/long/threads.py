"""Eight threads convert shared inputs while a ninth changes a list. test_threads.py runs this."""

import array
import contextlib
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import probe
from probe_helpers import read_array
from tensorspan import copy_into, pack_strings, unpack_strings

SIZE = 600
EXPECTED = np.arange(SIZE) + 0.5
SHARED = [EXPECTED, EXPECTED.tolist(), array.array("d", EXPECTED), list(EXPECTED.astype("f4"))]
SHARED += [type("Only", (), {"__dlpack__": EXPECTED.__dlpack__})()]
# More types than the route cache holds, so that threads evict each other's entries.
SHARED += [EXPECTED.view(type("Subclass", (np.ndarray,), {})) for _ in range(40)]
STRINGS = np.array([f"é{i}" for i in range(SIZE)], "T")

numbers = EXPECTED.tolist()
rows = [[f"{i:040}" for i in range(50)] for _ in range(4)]
start_barrier = threading.Barrier(9)
deadline = time.monotonic() + 10


def mutate_lists():
    """Replaces item i with a new object equal to i + 0.5, and periodically clears the list."""
    start_barrier.wait()
    iteration = 0
    while time.monotonic() < deadline:
        iteration += 1
        numbers[iteration % SIZE] = (float, np.float32, Decimal)[iteration % 3](
            iteration % SIZE + 0.5
        )
        rows[iteration % 4][iteration % 50] = f"{iteration % 50:040}"
        if iteration % 500 == 0:
            numbers.clear()
            numbers.extend(i + 0.5 for i in range(SIZE))
            rows[iteration % 4].clear()
            rows[iteration % 4] = [f"{i:040}" for i in range(50)]


def convert_sources():
    start_barrier.wait()
    out = np.empty(SIZE, "f4")
    copied = packed = rejected = 0
    while time.monotonic() < deadline:
        for source in SHARED:
            copy_into(source, out)
            assert (out == EXPECTED).all()
        assert (np.from_dlpack(probe.to_python(EXPECTED, (SIZE,), 0)[0]) == EXPECTED).all()
        assert unpack_strings(pack_strings(STRINGS))[-1] == f"é{SIZE - 1}".encode()
        try:
            probe.copy_vector(numbers, out)
            acquired = read_array(numbers)
            assert (out == EXPECTED).all() and (acquired == EXPECTED[: acquired.size]).all()
            copied += 1
        except ValueError:
            rejected += 1
        with contextlib.suppress(ValueError):
            texts = unpack_strings(pack_strings(rows))
            assert list(map(int, texts)) == list(range(50)) * 4
            packed += 1
    return copied, packed, rejected


with ThreadPoolExecutor(9) as pool:
    mutator, *converters = [
        pool.submit(function) for function in [mutate_lists] + [convert_sources] * 8
    ]
    mutator.result()
    totals = np.sum([future.result() for future in converters], 0)
assert not sys._is_gil_enabled()
assert totals.all(), f"each of copied, packed and rejected must have happened: {totals}"
print(totals)
