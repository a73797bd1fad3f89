"""Sizes past 2^31 elements and 4 GiB, and time and memory scaling. Needs about 11 GiB."""

import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from tensorspan import copy_into, pack_strings, unpack_strings

SIZE = 2**32 + 2**17
MARKER_INDICES = [0, 2**31 - 1, 2**31, 2**32 - 1, 2**32, SIZE - 1]


def make_marked_array(size, dtype):
    """Returns zeros, whose pages take no memory, with 1, 2, 3 ... around each boundary."""
    indices = [index for index in MARKER_INDICES[:-1] if index < size] + [size - 1]
    values = np.zeros(size, dtype)
    values[indices] = range(1, len(indices) + 1)
    return values, indices


def check_markers(out, indices):
    assert out[indices].tolist() == list(range(1, len(indices) + 1))
    assert np.count_nonzero(out) == len(indices)


def test_numbers_past_32_bits():
    out = np.empty(SIZE, "u1")
    columns = 2**17
    source_bytes, indices = make_marked_array(SIZE, "u1")
    sources = [
        (source_bytes, indices),
        (source_bytes[::-1], [SIZE - 1 - index for index in indices]),
        (pa.array(source_bytes), indices),
        (
            source_bytes.reshape(-1, columns).T,
            [index % columns * (SIZE // columns) + index // columns for index in indices],
        ),
        make_marked_array(SIZE, "f2"),
    ]
    for source, expected in sources:
        out.fill(9)
        copy_into(source, out)
        check_markers(out, expected)

    source_bytes[2**32 + 5] = 200
    with pytest.raises(OverflowError, match=f"200 at index {2**32 + 5} "):
        copy_into(source_bytes, out.view("i1"))


def test_string_count_past_31_bits():
    count = 2**31 + 10
    strings = np.zeros(count, "S1")
    strings[[0, 2**31]] = b"a", b"b"
    packed = pack_strings(strings)
    assert (packed.size, np.count_nonzero(packed)) == (4 * count + 2, 4)
    assert packed[:5].tobytes() + packed[-41:-36].tobytes() == b"\1\0\0\0a\1\0\0\0b"
    with pytest.raises(ValueError, match=f"the data has {count}"):
        unpack_strings(packed, 1)


def test_long_strings_past_4_gib():
    strings = [b"\1" * (2**30 + 1)] * 4 + ["é".encode()]
    packed = pack_strings([*strings[:-1], "é"])
    assert packed.size == 2**32 + 26
    assert unpack_strings(packed).tolist() == strings


def test_a_string_longer_than_the_maximum_length_prefix():
    with pytest.raises(ValueError, match="has 4294967296 bytes, over the limit of 4294967295"):
        pack_strings([bytes(2**32)])


def bind_copy(source, size, **options):
    return partial(copy_into, source, np.ones(size, "f4"), **options)


def make_strings(size, dtype):
    return np.resize(np.array(["one", "", "two"], dtype), size)


WORKLOADS = {
    "contiguous": lambda n: bind_copy(np.ones(n), n),
    "transposed": lambda n: bind_copy(np.ones((n // 1000, 1000), "f4").T, n),
    "list": lambda n: bind_copy([1.5] * n, n),
    "list in one pass": lambda n: bind_copy([1.5] * n, n, preserve_on_error=False),
    "rows": lambda n: bind_copy([np.ones(100)] * (n // 100), n),
    "rows in one pass": lambda n: bind_copy(
        [np.ones(100)] * (n // 100), n, preserve_on_error=False
    ),
    "chunks": lambda n: bind_copy(pa.chunked_array([np.ones(1000)] * (n // 1000)), n),
    "table": lambda n: bind_copy(pa.table([np.ones(n // 4)] * 4, list("abcd")), n),
    "padded strings": lambda n: partial(pack_strings, make_strings(n, "U")),
    "string objects": lambda n: partial(pack_strings, make_strings(n, object)),
}

# To preserve the destination, numbers are staged, and each row is recorded until all are checked.
EXTRA_BYTES_PER_VALUE = {"list": 4, "rows": 1.4}


def read_process_status(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def measure_cost(call):
    """Returns the minimum time of five calls, and the peak memory excluding the result."""
    seconds = min(timeit.repeat(call, timer=time.process_time, number=1, repeat=5))
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = read_process_status("VmRSS")
    result = call()
    return seconds, read_process_status("VmHWM") - before - (0 if result is None else result.nbytes)


@pytest.mark.parametrize("name", WORKLOADS)
def test_time_and_memory_scale_linearly(name):
    """Both sizes are beyond the caches, and beyond the 32 MiB that malloc keeps mapped."""
    (base_seconds, _), (scaled_seconds, extra_bytes) = (
        measure_cost(WORKLOADS[name](size)) for size in (10**7, 10**8)
    )
    time_ratio = scaled_seconds / base_seconds
    print(f"{name}: {time_ratio:.1f} times as long, {extra_bytes / 2**20:.1f} MiB more")
    assert scaled_seconds < 20 * base_seconds
    assert extra_bytes < 32 * 2**20 + EXTRA_BYTES_PER_VALUE.get(name, 0) * 10**8
