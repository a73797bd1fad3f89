"""Generates NumPy arrays: every pair of dtypes, random layouts, and images."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator

import ml_dtypes
import numpy as np
from case import Case, Generator, choose, draw_extent, make_array

DTYPES = [
    np.dtype(name)
    for name in (
        *("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"),
        *("f2", ml_dtypes.bfloat16, "f4", "f8", "c8", "c16"),
    )
]
COMMON_PAIRS = [
    *(("u1", "u1"), ("u1", "f4"), ("i2", "i2"), ("i2", "f4"), ("f2", "f4"), ("f4", "f4")),
    *(("f4", "f2"), ("f8", "f4"), ("f8", "f8"), ("i8", "i4"), ("i4", "i8"), ("c8", "c8")),
]


def get_max_value(dtype: np.dtype) -> float:
    if dtype.kind in "iu":
        return np.iinfo(dtype).max
    if dtype.kind == "b":
        return 1
    return float(ml_dtypes.finfo(dtype).max)  # type: ignore[no-untyped-call]


def make_values(
    rng: Generator, source: np.dtype, destination: np.dtype, count: int
) -> tuple[str, np.ndarray]:
    """Returns a kind of values that both dtypes can hold, and `count` of them."""
    limit = min(get_max_value(source), get_max_value(destination))
    kinds: dict[str, Callable[[], np.ndarray]] = {
        "small integers": lambda: rng.integers(0, min(int(limit), 100) + 1, count)
    }
    if limit >= 2**40:
        kinds["ids past 2^31"] = lambda: rng.integers(0, 2**36, count)
        kinds["timestamps past 2^53"] = lambda: 17 * 10**17 + rng.integers(0, 10**15, count)
    if limit >= 2**64 - 1 and source.kind == "u":
        kinds["hashes"] = lambda: rng.integers(0, 2**64, count, "u8")
    if source.kind not in "biu" and destination.kind not in "biu":
        kinds["fractions"] = lambda: rng.standard_normal(count)
        kinds["NaN and infinity"] = lambda: np.where(
            rng.random(count) < 0.1, rng.choice([np.nan, np.inf], count), rng.random(count)
        )
    kind = choose(rng, *kinds)
    return kind, kinds[kind]().astype(source)


def generate_pairs(rng: Generator) -> Iterator[Case]:
    for source, destination in itertools.product(DTYPES, DTYPES):
        if source.kind != "c" or destination.kind == "c":
            kind, values = make_values(rng, source, destination, draw_extent(rng, 8, 2**22))
            yield Case(f"{values.size} {source}, {kind}", values, destination)


def draw_shape(rng: Generator, rank: int, size: int) -> list[int]:
    """About half of the axes are short, and the others share the rest of `size`."""
    shape = [int(rng.integers(2, 6)) for _ in range(rng.binomial(rank - 1, 0.5))]
    while len(shape) < rank:
        share = max(size / math.prod(shape), 2) ** (1 / (rank - len(shape)))
        shape.append(max(draw_extent(rng, share / 2, share * 2), 2))
    return list(map(int, rng.permutation(shape)))


def generate_layouts(rng: Generator) -> Iterator[Case]:
    for rank in [1, 2, 2, 3, 3, 4, 5, 6] * 25:
        source, destination = choose(rng, *COMMON_PAIRS)
        shape = draw_shape(rng, rank, draw_extent(rng, 32, 2**22))
        # A step of 0 broadcasts the axis.
        steps = [choose(rng, *[1] * 3 * rank, 0, -1, 2, 3) for _ in shape]
        extents = [extent * abs(step) or 1 for extent, step in zip(shape, steps)]
        stored = make_array(rng, source, *extents)
        view = np.broadcast_to(stored[tuple(slice(None, None, step or 1) for step in steps)], shape)
        view = view.transpose(rng.permutation(rank))
        strides = tuple(stride // view.itemsize for stride in view.strides)
        yield Case(f"{view.dtype} {view.shape}, strides {strides}", view, destination)


IMAGE_LAYOUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "rotated": np.rot90,
    "rotated clockwise": lambda image: np.rot90(image, -1),
    "transposed": lambda image: image.transpose(1, 0, 2),
    "mirrored": lambda image: image[:, ::-1],
    "upside down": lambda image: image[::-1],
    "channels reversed": lambda image: image[..., ::-1],
    "from RGBA": lambda image: np.dstack([image, image[..., :1]])[..., :-1],
    "to planes": lambda image: image.transpose(2, 0, 1),
    "from planes": lambda image: image.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "one channel, transposed": lambda image: image[..., 0].copy().T,
    "halved": lambda image: image[::2, ::2],
    "3 x 3 windows": lambda image: np.lib.stride_tricks.sliding_window_view(
        image[:256, :, 0].copy(), (3, 3)
    ),
}


def generate_images(rng: Generator) -> Iterator[Case]:
    for (name, make_view), _ in itertools.product(IMAGE_LAYOUTS.items(), range(5)):
        source, destination = choose(rng, *[("u1", "u1")] * 3, ("u1", "f4"), ("f4", "f4"))
        height = draw_extent(rng, 64, 1500)
        shape = (height, draw_extent(rng, height, 2 * height), choose(rng, 3, 3, 3, 4))
        image = make_array(rng, source, *shape)
        yield Case(f"{image.dtype} {shape} {name}", make_view(image), destination)
