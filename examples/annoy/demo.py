"""Adds 100 TensorFlow tensors to stock Annoy and to Annoy with tensorspan.  Run by ./dev annoy."""

from __future__ import annotations

import importlib
import os
import time
from collections.abc import Callable
from typing import Any

import builds

WIDTH = 1792


def time_insertion(
    annoy: Any, tensors: list[Any], prepare: Callable[[Any], Any]
) -> tuple[float, Any]:
    index = annoy(WIDTH, "angular")
    start = time.perf_counter()
    for item_index, tensor in enumerate(tensors):
        index.add_item(item_index, prepare(tensor))
    return time.perf_counter() - start, index


def serialize_index(index: Any) -> bytes:
    path = builds.BUILD_DIRECTORY / "demo.ann"
    index.set_seed(1)
    index.build(10, n_jobs=1)
    index.save(str(path))
    index.unload()
    return path.read_bytes()


def main() -> None:
    print("Downloading Annoy 1.17.3, and building it with and without tensorspan ...", flush=True)
    stock, patched = builds.build_stock_and_patched()
    print("Loading TensorFlow ...", flush=True)
    os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # no start-up notices
    tf = importlib.import_module("tensorflow")
    tensors = [tf.random.uniform([WIDTH]) for _ in range(100)]

    def print_progress(tensor: Any) -> Any:
        print(".", end="", flush=True)
        return tensor

    print(f"Adding {len(tensors)} tensors of {WIDTH} floats to stock Annoy:")
    slow = time_insertion(stock, tensors, print_progress)
    # These runs are short, so each result is the median over 21 new indexes.
    by_numpy, fast = (
        sorted(
            (time_insertion(annoy, tensors, prepare) for _ in range(21)), key=lambda run: run[0]
        )[10]
        for annoy, prepare in [
            (stock, lambda tensor: tensor.numpy()),
            (patched, lambda tensor: tensor),
        ]
    )
    print(f"\n\nstock Annoy              {slow[0] * 1e3:10,.2f} ms")
    print(f"stock Annoy, .numpy()    {by_numpy[0] * 1e3:10,.2f} ms")
    print(
        f"Annoy with tensorspan    {fast[0] * 1e3:10,.2f} ms    "
        f"{slow[0] / fast[0]:,.0f}x and {by_numpy[0] / fast[0]:,.0f}x as fast"
    )
    if not serialize_index(slow[1]) == serialize_index(by_numpy[1]) == serialize_index(fast[1]):
        raise SystemExit("The indexes differ.")
    print("The three saved indexes are equal, byte for byte.")


if __name__ == "__main__":
    main()
