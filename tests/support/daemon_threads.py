"""Exits while daemon threads are inside each hook that a source can run. It must not abort.

With the argument "pthread_exit", each thread ends itself there, as an older Python would end it.
"""

import ctypes
import sys
import threading
import time

import numpy as np
import probe
from tensorspan import copy_into, pack_strings

entered = threading.Semaphore(0)
exits_itself = sys.argv[1:] == ["pthread_exit"]


def block_thread(*_, **__):
    entered.release()
    if exits_itself:
        ctypes.CDLL(None).pthread_exit(None)
    while True:
        time.sleep(0.001)


def make_source(**methods):
    return type("Source", (), methods)()


def copy_forever(function, *arguments):
    entered.release()
    while True:
        function(*arguments)


SOURCES = [
    make_source(__len__=block_thread),
    make_source(__len__=lambda _: 1, __getitem__=block_thread),
    make_source(__getattr__=block_thread),
    make_source(__array__=block_thread),
    make_source(__dlpack__=block_thread),
    make_source(__arrow_c_stream__=block_thread),
    make_source(__array_interface__=property(block_thread)),
    make_source(__array__=lambda _: np.ones(1), shape=property(block_thread)),
    make_source(
        __array__=lambda _: np.ones(1).view(
            type("Finalized", (np.ndarray,), {"__del__": block_thread})
        )
    ),
    [[make_source(__array__=block_thread)]],
]
NUMBERS = [[make_source(__float__=block_thread)], [make_source(__index__=block_thread)]]
out = np.empty(1)
calls = [(pack_strings, source) for source in SOURCES]
for source in SOURCES + NUMBERS:
    calls += [(copy_into, source, out), (probe.copy_vector, source, out)]
# These release the GIL, and are terminated when they reacquire it.
calls.append((copy_forever, copy_into, np.ones(10**6), np.empty(10**6, "f4")))
calls.append((copy_forever, pack_strings, np.full(10**5, b"abc")))

for function, *arguments in calls:
    threading.Thread(target=function, args=arguments, daemon=True).start()
    assert entered.acquire(timeout=60)
time.sleep(0.1)
# Delays finalization until each thread has requested the GIL.
slow_to_finalize = make_source(__del__=lambda _, sleep=time.sleep: sleep(0.1))
print("done")
