"""Measures the cost of one call for each producer, and of copying a batch of embeddings."""

from __future__ import annotations

import array
import ctypes
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import keras
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import subject
import tensorflow as tf
import torch
from comparison import (
    allocate_array,
    make_baseline_calls,
    make_plain_copy_call,
    make_subject_call,
    produces_expected,
    select_correct_baselines,
)
from PIL import Image
from report import (
    describe_machine,
    format_duration,
    format_header,
    format_ratio,
    format_row,
    replace_section,
)
from timing import Call, time_interleaved

PAGE = Path(__file__).resolve().parents[2] / "docs" / "producers.md"
WIDTH = 1792


def make_sources(values: np.ndarray) -> dict[str, Any]:
    tensor = torch.from_numpy(values.copy())
    halves = np.split(values, 2)
    return {
        "NumPy float32": values,
        "NumPy float64": values.astype("f8"),
        "NumPy float16": values.astype("f2"),
        "NumPy bfloat16 (ml_dtypes)": values.astype(ml_dtypes.bfloat16),
        "NumPy masked array, with no mask": np.ma.array(values),
        "NumPy masked array, all False": np.ma.array(values, mask=False),
        "NumPy object array": values.astype(object),
        "list of floats": values.tolist(),
        "list of ints": values.astype(int).tolist(),
        "list of NumPy scalars": list(values),
        "array.array": array.array("f", values),
        "ctypes array": (ctypes.c_float * WIDTH)(*values),
        "PyTorch float32": tensor,
        "PyTorch bfloat16": tensor.bfloat16(),
        "PyTorch requires_grad": tensor.clone().requires_grad_(),
        "PyTorch sparse": tensor.to_sparse(),
        "TensorFlow float32": tf.constant(values),
        "TensorFlow bfloat16": tf.cast(values, tf.bfloat16),
        "tf.Variable": tf.Variable(values),
        "keras.Variable": keras.Variable(values),
        "JAX float32": jnp.array(values),
        "JAX bfloat16": jnp.array(values, jnp.bfloat16),
        "pandas Series": pd.Series(values),
        "pandas Series, Float32": pd.Series(values, dtype="Float32"),
        "pandas DataFrame, one dtype": pd.DataFrame(values.reshape(-1, 2)),
        "pandas DataFrame, two dtypes": pd.DataFrame(values.reshape(-1, 2)).astype({0: "i8"}),
        "polars Series": pl.Series(values),
        "polars DataFrame": pl.DataFrame(values.reshape(-1, 2)),
        "pyarrow Array": pa.array(values),
        "pyarrow ChunkedArray": pa.chunked_array(halves),
        "pyarrow Table": pa.table({"a": values[::2], "b": values[1::2]}),
        "Pillow Image": Image.fromarray(values.astype("u1").reshape(32, -1)),
    }


def select_baselines(
    source: Any, out: np.ndarray, expected: np.ndarray
) -> tuple[dict[str, Call], str]:
    """Returns the baselines that accept `source`, or else all of them after to_dense()."""
    baselines = select_correct_baselines(
        make_baseline_calls(source, out, with_torch=False), out, expected
    )
    if baselines:
        return baselines, ""

    def densify_first(call: Call) -> Call:
        return Call(lambda tensor: call.function(tensor.to_dense()), source)

    return {
        name: densify_first(call)
        for name, call in make_baseline_calls(source, out, with_torch=False).items()
    }, " after to_dense()"


def measure_producers() -> str:
    values = np.random.default_rng(1).integers(0, 200, WIDTH).astype("f4")  # exact in every type
    lines = [format_header("Producer", "Route", "Producer copies", "Ours", "Fastest peer", "Ratio")]
    for name, source in make_sources(values).items():
        out = allocate_array(tuple(getattr(source, "shape", None) or np.shape(source)), "f4")
        expected = values.reshape(out.shape)
        call = make_subject_call(source, out)
        if not produces_expected(call, out, expected):
            raise SystemExit(f"wrong values: {name}")
        baselines, label_suffix = select_baselines(source, out, expected)
        seconds = time_interleaved({"subject": call, **baselines}, baselines, rounds=25)
        fastest = min(baselines, key=seconds.__getitem__)
        route, copied = subject.describe(source)
        lines.append(
            format_row(
                name,
                route,
                "yes" if copied else "no",
                format_duration(seconds["subject"]),
                f"{format_duration(seconds[fastest])} {fastest}{label_suffix}",
                format_ratio(seconds[fastest] / seconds["subject"]),
            )
        )
        if name == "list of floats":  # also compare with the baselines that build an array
            fastest = min(
                (baseline for baseline in baselines if "vector" not in baseline),
                key=seconds.__getitem__,
            )
            lines.append(
                format_row(
                    "",
                    "",
                    "",
                    "",
                    f"{format_duration(seconds[fastest])} {fastest}",
                    format_ratio(seconds[fastest] / seconds["subject"]),
                )
            )
    return "\n".join(lines)


def measure_batches() -> str:
    matrix = np.random.default_rng(1).random((10_000, 768), "f4")
    column = pa.FixedSizeListArray.from_arrays(matrix.ravel(), 768)
    chunks = [pa.concat_arrays([column[start : start + 1000]]) for start in range(0, 10_000, 1000)]
    sources = {
        "Arrow, 10 chunks of fixed-size lists": pa.chunked_array(chunks),
        "Arrow, 10 chunks of lists": pa.chunked_array(chunks).cast(pa.list_(pa.float32())),
        "list of NumPy arrays": [vector.copy() for vector in matrix],
    }
    out = allocate_array(matrix.shape, "f4")
    lines = [format_header("10,000 x 768 float32 from", "Ours", "memcpy", "Ours / memcpy")]
    for name, source in sources.items():
        call = make_subject_call(source, out)
        if not produces_expected(call, out, matrix):
            raise SystemExit(f"wrong values: {name}")
        seconds = time_interleaved(
            {"subject": call, "memcpy": make_plain_copy_call(matrix.nbytes)},
            rounds=15,
        )
        lines.append(
            format_row(
                name,
                format_duration(seconds["subject"]),
                format_duration(seconds["memcpy"]),
                format_ratio(seconds["subject"] / seconds["memcpy"]),
            )
        )
    return "\n".join(lines)


if __name__ == "__main__":
    machine = f"Measured on: {describe_machine()}, TensorFlow {tf.__version__}."
    text = f"{measure_producers()}\n\n{measure_batches()}\n\n{machine}"
    print(text)
    replace_section(PAGE, "costs", text)
