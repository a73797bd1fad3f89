"""No call leaks, even one that runs out of memory. tests/long/ runs more iterations."""

import _testcapi
import gc
import itertools
import os
import subprocess
import sys
import weakref

import probe
import pyarrow as pa
import pytest
from probe_helpers import read_vector
from routes import PROTOCOLS, CustomSequence


@pytest.fixture(scope="module", autouse=True)
def frozen_gc():
    """Excludes the frameworks' objects from garbage collection, to make it fast."""
    gc.freeze()
    yield
    gc.unfreeze()


def get_resource_counts(case):
    sys._clear_internal_caches()
    gc.collect()
    return case.get_reference_counts(), pa.total_allocated_bytes(), probe.count_containers()


@pytest.mark.parametrize("name", PROTOCOLS)
def test_repeated_calls_do_not_leak(name):
    case = PROTOCOLS[name]()
    case.repeat(200)
    before, blocks = get_resource_counts(case), sys.getallocatedblocks()
    case.repeat(1000)
    assert get_resource_counts(case) == before
    assert sys.getallocatedblocks() - blocks < 100


def call_with_failing_allocation(call, index):
    """Fails allocation `index` during `call`, and returns the exception type or None."""
    # CPython loses an exception if it cannot allocate this frame's object while it unwinds.
    sys._getframe()
    _testcapi.set_nomemory(index, index + 1)
    try:
        call()
    except Exception as error:
        _testcapi.remove_mem_hooks()
        return type(error)
    finally:
        _testcapi.remove_mem_hooks()
    return None


def fail_each_allocation(case):
    """Returns the exception types. Stops after 30 consecutive failures have no effect."""
    outcomes = set()
    for call in case.calls:
        unaffected_count = 0
        for index in itertools.count():
            outcomes.add(outcome := call_with_failing_allocation(call, index))
            unaffected_count = 0 if outcome is MemoryError else unaffected_count + 1
            if unaffected_count == 30:
                break
    return outcomes


# A ctypes callback, such as the exchange API's producer, cannot propagate a MemoryError.
@pytest.mark.parametrize("name", [name for name in PROTOCOLS if not name.startswith("exchange")])
def test_each_allocation_may_fail(name):
    case = PROTOCOLS[name]()
    case.repeat(200)
    assert fail_each_allocation(case) == {MemoryError, case.error or None}
    before, blocks = get_resource_counts(case), sys.getallocatedblocks()
    for _ in range(50):
        fail_each_allocation(case)
    assert get_resource_counts(case) == before
    if name != "asarray-borrowed":  # np.asarray leaks its argument, which is ours and empty
        assert sys.getallocatedblocks() - blocks < 25


def test_each_allocation_may_fail_while_a_type_is_first_classified():
    outcomes = set()
    for index in range(600):
        source = type("Fresh", (CustomSequence,), {})([1.5, 2, 3])
        outcomes.add(
            call_with_failing_allocation(lambda source=source: probe.acquire(source), index)
        )
        assert read_vector(source, 3) == [1.5, 2, 3]
    assert outcomes == {MemoryError, None}


def test_the_route_cache_holds_at_most_256_types():
    live_types = weakref.WeakSet()
    for index in range(500):
        # Base classes alternate, so that a stale cache entry at a reused address would be wrong.
        kind = type("Fresh", (CustomSequence if index % 2 else bytearray,), {})
        live_types.add(kind)
        assert read_vector(kind([1, 2, 3]), 3) == [1, 2, 3]
        gc.collect()
    assert 0 < len(live_types) <= 256


EXIT_SCRIPT = """
import array, numpy as np, probe, pyarrow as pa, string_reader
def make_sources():
    only = type("Only", (), {"__dlpack__": np.ones(3).__dlpack__})()
    return [array.array("f", [1]), only, pa.chunked_array([[1], [2]]), np.ones(3), [1.5]]
acquired = [probe.acquire(source) for source in make_sources()]
acquired.append(acquired)
output = np.from_dlpack(probe.to_python(np.ones(3), (3,), 0)[0])
probe.keep_in_a_static(make_sources()[%d])
string_reader.keep_in_a_static([["a"], np.array(["b"])])
"""


@pytest.mark.parametrize("source_index", range(3))
def test_exit_is_clean_with_sources_alive(source_index):
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(probe.__file__)}
    command = [sys.executable, "-X", "dev", "-c", EXIT_SCRIPT % source_index]
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
