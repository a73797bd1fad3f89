"""py::copy_into allocates nothing of its own."""

import tracemalloc

import heap_counter
import jax.numpy as jnp
import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
import torch

VALUES = np.arange(1792, dtype="f4")
SOURCES = {
    "float32": VALUES,
    "float64": VALUES.astype("f8"),
    "float16": VALUES.astype("f2"),
    "strided": np.repeat(VALUES, 2)[::-2],
    "list": VALUES.tolist(),
}


def measure_python_allocations(source):
    heap_counter.count_allocations(source)  # the first call for a type looks up its protocols
    tracemalloc.start()
    heap_counter.count_allocations(source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("name", SOURCES)
def test_arrays_and_lists_allocate_nothing(name):
    assert heap_counter.count_allocations(SOURCES[name]) == 0
    assert measure_python_allocations(SOURCES[name]) == 0


@pytest.mark.parametrize("make_tensor", [tf.constant, torch.from_numpy, jnp.array])
def test_only_the_framework_allocates(make_tensor):
    assert heap_counter.count_allocations(make_tensor(VALUES)) == 0


def test_both_counters_detect_allocations():
    assert heap_counter.count_allocations(pa.chunked_array([VALUES])) > 0  # the list of chunks
    assert measure_python_allocations(tf.constant(VALUES)) > 0  # TensorFlow's wrapper array
