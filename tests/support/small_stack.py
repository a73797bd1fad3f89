"""Makes the deepest calls on a thread with 64 KiB of stack. An overflow kills the process."""

import collections
import contextlib
import itertools
import threading
from decimal import Decimal

import numpy as np
import pandas as pd
import probe
import pyarrow as pa
import routes
import scipy.sparse
import tensorflow as tf
import torch
from tensorspan import copy_into, pack_strings


def make_nested(item, depth, wrap=lambda item: [item]):
    for _ in range(depth):
        item = wrap(item)
    return item


def make_nested_arrow_list(column, depth):
    return make_nested(
        column, depth, lambda inner: pa.LargeListArray.from_arrays([0, len(inner)], inner)
    )


def make_frame(cell):
    cells = np.empty(1, object)
    cells[0] = cell
    return pd.DataFrame({"a": cells, "b": cells}, dtype=object)


def make_numeric_sources():
    for extent in (20, 200, 2001):
        for last in (1, 1e300):
            matrix = np.ones((extent, extent), ">f8")
            matrix[-1, -1] = last
            yield from (
                matrix.T,
                matrix[:, ::2].T,
                make_nested(matrix.T, 14),
                make_nested(matrix.astype("f8").T, 1),
            )
        if extent > 200:
            break
        native = matrix.astype("f8")
        decimals = pa.array([Decimal(10**70)] * extent * extent).dictionary_encode()
        mixed = {"a": matrix[0], "b": matrix[1].astype(object), "c": pd.Categorical(native[-1])}
        tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(
            np.stack([native] * 2).transpose(0, 2, 1)
        )
        yield from (
            make_nested_arrow_list(decimals, 15),
            make_nested(make_nested_arrow_list(decimals, 7), 8),
            [tensors],
        )
        yield from (
            make_nested(pd.DataFrame(mixed), 14),
            make_nested(scipy.sparse.csr_array(native), 14),
        )
        yield from (
            make_nested(torch.tensor(native).to_sparse(1), 14),
            make_nested(tf.constant(native), 14),
        )
    # A table's tile, around a column's own tile, or around non-temporal stores.
    for row_count in (200, 800_000):
        column = np.ones(2 * row_count, ">f8")[::2]
        codes = pd.Categorical.from_codes(np.zeros(row_count, "i1"), [1.0])
        frame = pd.DataFrame({"a": column, "b": column, "c": column, "d": codes}, copy=False)
        yield from (frame, make_nested(frame, 2))
    yield from (
        make_nested(1.0, 16),
        make_nested(1.0, 17),
        make_nested(None, 16, lambda item: collections.deque([item])),
    )
    yield from (
        make_nested(1.0, 9, make_frame),
        make_frame(pd.Series([Decimal(1)], dtype="category")),
    )


def make_string_sources():
    for text in ("é" * 40, "\ud800"):
        array = np.array([text] * 100)
        categorical = pd.Categorical.from_codes([0] * 100, pd.Index([text], dtype=object))
        frame = pd.DataFrame({"a": categorical, "b": categorical})
        yield from (
            array,
            make_nested(array, 15),
            make_nested(text, 16),
            make_nested(frame, 14),
            make_nested(text, 9, make_frame),
        )
        yield make_nested(make_frame(np.array(text)), 14)
    yield make_nested_arrow_list(pa.array(["a", None]).dictionary_encode(), 15)
    yield from (collections.UserString("ab"), make_nested(tf.constant(["a"]), 15))


def copy_numbers(source):
    shape = probe.describe(probe.acquire(source))[0]
    size, indices = int(np.prod(shape)), np.arange(shape[0])
    all_options = {"scale": 2, "missing": 0, "pad": 0, "require_finite": True}
    for dtype, preserve_on_error, options in itertools.product(
        ("f4", "c8"), (True, False), ({}, all_options, {**all_options, "indices": indices})
    ):
        with contextlib.suppress(OverflowError):
            copy_into(source, np.empty(size, dtype), preserve_on_error=preserve_on_error, **options)


def run_in_small_thread(function, *arguments):
    outcomes = []

    def run():
        with contextlib.suppress(TypeError, ValueError):
            function(*arguments)
        outcomes.append("returned")

    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    assert outcomes == ["returned"]


calls = [(copy_numbers, source) for source in make_numeric_sources()]
calls += [(pack_strings, source) for source in make_string_sources()]
calls += [(make_case().repeat, 2) for make_case in routes.PROTOCOLS.values()]
threading.stack_size(64 << 10)
for index, call in enumerate(calls):
    print(index, flush=True)
    run_in_small_thread(*call)
print("done")
