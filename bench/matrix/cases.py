"""The inputs of the matrix benchmark: each source type, layout and destination type."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pyarrow as pa
import tensorflow as tf
import torch

SIZES = {"8": 8, "128": 128, "small": 2**11, "cached": 20_000, "medium": 2**18, "large": 2**24}


class ArrayFactory:
    """Makes arrays of about `size` values, with extents that are all powers of two or all odd."""

    def __init__(self, size: int, odd: bool) -> None:
        self.size = size if not odd else int(size * (1.15 if size == SIZES["medium"] else 0.97))
        self.odd = odd

    def round_extent(self, approximate: float) -> int:
        return int(approximate) | 1 if self.odd else int(2 ** round(math.log2(approximate)))

    def get_vector_length(self, divisor: int = 1) -> int:
        return self.round_extent(self.size / divisor)

    def get_matrix_shape(self, divisor: int = 1) -> tuple[int, int]:
        rows = self.round_extent(math.sqrt(self.size / divisor))
        return rows, self.round_extent(self.size / divisor / rows)

    def make_array(self, dtype: Any, *shape: int, is_integral: bool = False) -> np.ndarray:
        numbers = np.random.default_rng(1).random(shape or self.get_vector_length(), "f4")
        if np.dtype(dtype).kind == "b":
            return numbers < 0.5
        numbers *= 200
        return (np.floor(numbers) if is_integral else numbers).astype(dtype)


@dataclass
class Case:
    group: str
    name: str
    make: Callable[[ArrayFactory], np.ndarray]
    destination_dtype: Any = "f4"
    wrap: Callable[[np.ndarray], Any] = lambda array: array
    saturate: bool = False


def make_source_case(name: str, dtype: Any) -> Case:
    return Case("source", name, lambda factory: factory.make_array(dtype))


def make_producer_case(name: str, wrap: Callable[[np.ndarray], Any]) -> Case:
    return Case("producer", name, lambda factory: factory.make_array("f4"), wrap=wrap)


def make_layout_case(
    name: str, make: Callable[[ArrayFactory], np.ndarray], destination_dtype: str = "f4"
) -> Case:
    return Case("layout", name, make, destination_dtype)


def make_transposed_case(dtype: str, destination_dtype: str = "f4") -> Case:
    name = f"transposed {np.dtype(dtype)}" + (
        "" if destination_dtype == "f4" else f" to {np.dtype(destination_dtype)}"
    )
    return make_layout_case(
        name,
        lambda factory: factory.make_array(dtype, *factory.get_matrix_shape()).T,
        destination_dtype,
    )


def make_destination_case(
    source_dtype: str, destination_dtype: Any, saturate: bool = False
) -> Case:
    name = f"{np.dtype(source_dtype)} to {np.dtype(destination_dtype)}" + (
        ", saturate" if saturate else ""
    )
    is_integral = np.dtype(destination_dtype).kind in "iu" and not saturate
    return Case(
        "destination",
        name,
        lambda factory: factory.make_array(source_dtype, is_integral=is_integral),
        destination_dtype,
        saturate=saturate,
    )


def make_cropped_rows(factory: ArrayFactory) -> np.ndarray:
    rows, columns = factory.get_matrix_shape()
    return factory.make_array("f4", rows, columns + 24)[:, 7 : 7 + columns]


def make_feature_maps(factory: ArrayFactory) -> np.ndarray:
    channels = factory.round_extent(32 if factory.size > 4096 else 16)
    return factory.make_array("f4", 2, channels, *factory.get_matrix_shape(2 * channels)).transpose(
        0, 2, 3, 1
    )


CASES = [
    make_source_case("float32", "f4"),
    make_source_case("float64", "f8"),
    make_source_case("float16", "f2"),
    make_source_case("bfloat16", ml_dtypes.bfloat16),
    make_source_case("float8_e4m3fn", ml_dtypes.float8_e4m3fn),
    make_source_case("uint8", "u1"),
    make_source_case("int64", "i8"),
    make_source_case("bool", "?"),
    make_source_case("byte-swapped float32", ">f4"),
    make_producer_case("TensorFlow", tf.constant),
    make_producer_case("PyTorch", torch.from_numpy),
    make_producer_case("JAX", jnp.array),
    make_producer_case("Arrow", pa.array),
    make_producer_case("list", np.ndarray.tolist),
    make_layout_case(
        "every second value",
        lambda factory: factory.make_array("f4", 2 * factory.get_vector_length())[::2],
    ),
    make_layout_case("reversed", lambda factory: factory.make_array("f4")[::-1]),
    make_layout_case("cropped rows", make_cropped_rows),
    make_layout_case(
        "short rows (3 of 4)",
        lambda factory: factory.make_array("f4", factory.get_vector_length(3), 4)[:, :3],
    ),
    make_layout_case(
        "broadcast row",
        lambda factory: np.broadcast_to(
            factory.make_array("f4", factory.get_matrix_shape()[1]), factory.get_matrix_shape()
        ),
    ),
    make_layout_case(
        "broadcast column",
        lambda factory: np.broadcast_to(
            factory.make_array("f4", factory.get_matrix_shape()[0], 1), factory.get_matrix_shape()
        ),
    ),
    make_transposed_case("u1"),
    make_transposed_case("f2"),
    make_transposed_case("f4"),
    make_transposed_case("f8"),
    make_transposed_case("u1", "u1"),
    make_layout_case(
        "uint8 HWC to CHW",
        lambda factory: factory.make_array("u1", *factory.get_matrix_shape(3), 3).transpose(
            2, 0, 1
        ),
    ),
    make_layout_case(
        "float32 CHW to HWC",
        lambda factory: factory.make_array("f4", 3, *factory.get_matrix_shape(3)).transpose(
            1, 2, 0
        ),
    ),
    make_layout_case(
        "uint8 BGR to RGB",
        lambda factory: factory.make_array("u1", *factory.get_matrix_shape(3), 3)[..., ::-1],
    ),
    make_layout_case("NCHW to NHWC", make_feature_maps),
    make_layout_case(
        "int16 stereo to planar",
        lambda factory: factory.make_array("i2", factory.get_vector_length(2), 2).T,
    ),
    make_destination_case("f4", "f8"),
    make_destination_case("f4", "f2"),
    make_destination_case("f4", "f2", saturate=True),
    make_destination_case("f4", ml_dtypes.bfloat16),
    make_destination_case("f4", "i4"),
    make_destination_case("f4", "i4", saturate=True),
    make_destination_case("i8", "i4"),
    make_destination_case("i4", "i8"),
    make_destination_case("f8", "i8"),
    make_destination_case("f4", "u1"),
    make_destination_case("f4", "u1", saturate=True),
]
