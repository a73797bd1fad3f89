"""One input of the sweep, and the random sizes and values that its generators share."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Generator = np.random.Generator


@dataclass
class Case:
    name: str
    source: Any
    dtype: Any
    """The destination's. None for strings."""
    peers: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    """Each takes the source and returns its values as an array, which is then assigned to `out`.
    The first gives the expected values. An ndarray of numbers needs none."""
    writers: Mapping[str, Callable[[Any, np.ndarray], Any]] = field(default_factory=dict)
    """Peers that take the source and `out`, and write it themselves."""
    expected: Any = None
    """The values, where the first peer is not exact."""


def choose(rng: Generator, *items: Any) -> Any:
    return items[rng.integers(len(items))]


def draw_extent(rng: Generator, low: float, high: float) -> int:
    """Returns a log-uniform integer, which is a power of two one time in three."""
    exponent = rng.uniform(math.log2(low), math.log2(high))
    return 1 << round(exponent) if rng.random() < 1 / 3 else round(2**exponent)


def make_array(rng: Generator, dtype: Any, *shape: int) -> np.ndarray:
    """Returns whole numbers that every dtype but bool holds."""
    return rng.integers(0, 100, shape, "u1").astype(dtype)
