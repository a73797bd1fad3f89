"""Generates tables, columns and Python containers, each with the calls that users would write."""

from __future__ import annotations

import collections
import decimal
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import tensorflow as tf
import torch
from case import Case, Generator, choose, draw_extent, make_array

pa.set_cpu_count(1)


def get_source(source: Any) -> Any:
    return source


def generate_tables(rng: Generator) -> Iterator[Case]:
    for form in ("tall", "wide", "one row") * 3:
        column_count = draw_extent(rng, *((3, 40) if form == "tall" else (50, 1100)))
        row_count = {"tall": draw_extent(rng, 2e3, 2e5), "wide": draw_extent(rng, 20, 3000)}.get(
            form, 1
        )
        types = choose(rng, ["f4"], ["f8"], ["f8"] * 9 + ["i8"], ["f4", "i4", "f8"])
        columns = {
            f"c{i}": make_array(rng, choose(rng, *types), row_count) for i in range(column_count)
        }
        name = f"{row_count} x {column_count} of {'/'.join(sorted(set(types)))}"
        dtype = choose(rng, "f4", "f8")
        yield Case(
            f"pandas {name}",
            pd.DataFrame(columns).copy(),
            dtype,
            {"to_numpy": lambda frame, dtype=dtype: frame.to_numpy(dtype)},
        )
        yield Case(
            f"polars {name}", pl.DataFrame(columns), dtype, {"to_numpy": pl.DataFrame.to_numpy}
        )
        yield Case(
            f"pyarrow {name}",
            pa.record_batch(columns),
            dtype,
            {"to_tensor": lambda batch: batch.to_tensor().to_numpy()},
        )


def generate_columns(rng: Generator) -> Iterator[Case]:
    for _ in range(4):
        size = draw_extent(rng, 2e3, 5e5)
        source, dtype = choose(rng, ("f4", "f4"), ("f8", "f4"), ("i8", "i8"), ("i4", "f4"))
        values = make_array(rng, source, size)
        name = f"{size} {values.dtype}"
        chunk_count = max(size // draw_extent(rng, 8, 4000), 2)
        yield Case(
            f"{name} in {chunk_count} chunks",
            pa.chunked_array(np.array_split(values, chunk_count)),
            dtype,
            {"to_numpy": lambda column: column.to_numpy()},
        )
        yield Case(
            f"{name} in a dictionary",
            pa.array(values).dictionary_encode(),
            dtype,
            {"decode": lambda column: column.dictionary_decode().to_numpy()},
        )
        yield Case(f"{name} in a Categorical", pd.Categorical(values), dtype, {"=": get_source})
        width = choose(rng, 2, 3, 4, 16)
        rows = values[: size // width * width].reshape(-1, width)
        lists = pa.ListArray.from_arrays(
            np.arange(0, rows.size + 1, width, dtype="i4"), rows.ravel()
        )
        yield Case(
            f"{name} in Arrow lists of {width}",
            lists,
            dtype,
            {"flatten": lambda column: column.flatten().to_numpy().reshape(len(column), -1)},
        )
        yield Case(
            f"{name} in a RaggedTensor of {width}",
            tf.RaggedTensor.from_row_lengths(rows.ravel(), [width] * len(rows)),
            dtype,
            {"to_tensor": lambda tensor: tensor.to_tensor().numpy()},
        )
        cents = [decimal.Decimal(int(i)) / 100 for i in rng.integers(-(10**7), 10**7, size // 8)]
        yield Case(
            f"{len(cents)} decimals",
            pa.array(cents, pa.decimal128(12, 2)),
            choose(rng, "f4", "f8"),
            {"cast": lambda column: column.cast("f8").to_numpy()},
            expected=list(map(float, cents)),
        )


def generate_containers(rng: Generator) -> Iterator[Case]:
    assign = {"=": get_source}
    for _ in range(4):
        size, width = draw_extent(rng, 8, 1e5), draw_extent(rng, 2, 300)
        floats, matrix = rng.random(size), rng.random((max(size // width, 2), width))
        shape = "{} x {}".format(*matrix.shape)
        yield Case(f"list of {size} floats", floats.tolist(), "f4", assign)
        subclass = type("Floats", (list,), {})
        yield Case(f"list subclass of {size}", subclass(floats.tolist()), "f4", assign)
        yield Case(f"range({size})", range(size), choose(rng, "i4", "i8", "f4"), assign)
        ids = rng.integers(0, 2 ** choose(rng, 36, 62), size).tolist()
        yield Case(f"list of {size} ids", ids, choose(rng, "i8", "f8"), assign)
        hashes = rng.integers(0, 2**64, size, "u8").tolist()
        yield Case(f"list of {size} hashes", hashes, choose(rng, "u8", "f8"), assign)
        yield Case(f"lists {shape}", matrix.tolist(), "f4", assign)
        yield Case(f"tuples {shape}", list(map(tuple, matrix.tolist())), "f4", assign)
        point = collections.namedtuple("point", "x y")
        points = [point(value, value) for value in floats.tolist()]
        yield Case(f"{size} named tuples", points, "f4", assign)
        objects = matrix.astype(object, order=choose(rng, "C", "F"))
        yield Case(f"object matrix {shape}", objects, "f4", assign)
        rows = [row.astype("f4") for row in matrix]
        stack = {"stack": lambda items, out: np.stack(items, out=out)}
        yield Case(f"NumPy rows {shape}", rows, "f4", assign, stack)
        yield Case(
            f"PyTorch rows {shape}",
            list(map(torch.tensor, rows)),
            "f4",
            {"stack": lambda items: torch.stack(items).numpy()},
            {"stack out": lambda items, out: torch.stack(items, out=torch.from_numpy(out))},
        )
        many_types = [type("Float", (float,), {}) for _ in range(draw_extent(rng, 2, 100))]
        items = [many_types[i % len(many_types)](i) for i in range(size)]
        yield Case(f"list of {size} floats of {len(many_types)} classes", items, "f4", assign)


def generate_strings(rng: Generator) -> Iterator[Case]:
    for _ in range(12):
        max_length = draw_extent(rng, 4, 2000)
        count = draw_extent(rng, 8, 2e6 / max_length)
        rate = choose(rng, 0, 0, 0.002, 0.02, 0.3)
        codes = rng.integers(33, 127, (count, max_length), "u4")
        is_rare = rng.random(codes.shape) < rate
        codes[is_rare] = rng.choice(np.array([*map(ord, "éü€—東🙂")], "u4"), is_rare.sum())
        codes[np.arange(max_length) >= rng.integers(1, max_length + 1, (count, 1))] = 0
        text = codes.view(f"U{max_length}")[:, 0]
        name = f"{count} strings of up to {max_length}, {rate:.1%} not ASCII"
        peers = {"pyarrow": pa.array, "TensorFlow": tf.constant}
        yield Case(f"U array of {name}", text, None, peers)
        yield Case(f"S array of {name}", np.char.encode(text), None, peers)
        yield Case(f"list of {name}", text.tolist(), None, peers)
