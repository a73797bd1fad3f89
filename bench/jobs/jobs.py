"""Nine whole jobs, each as one tensorspan call and as the ways that other libraries offer."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import torch
from tensorspan import copy_into

random = np.random.default_rng(0)


@dataclass
class Job:
    """A peer returns its result, in `out` or in an array of its own, whichever is faster."""

    source: Any
    out: np.ndarray
    options: dict[str, Any]
    peers: dict[str, Callable[[], Any]] = field(default_factory=dict)
    tolerance: float = 0
    source_bytes: int = 0  # those that the job reads, if not source.nbytes

    def run(self) -> np.ndarray:
        copy_into(self.source, self.out, **self.options)
        return self.out


def make_image(is_large: bool) -> np.ndarray:
    return random.integers(0, 256, (1080, 1920, 3) if is_large else (224, 224, 3), "u1")


def make_embeddings(is_large: bool) -> np.ndarray:
    return random.standard_normal((20_000, 768) if is_large else (64, 384), "f4")


def normalise_image(is_large: bool) -> Job:
    image = make_image(is_large)
    mean, scale = np.array([123.7, 116.3, 103.5], "f4"), 1 / np.array([58.4, 57.1, 57.4], "f4")
    planes = image[..., ::-1].transpose(2, 0, 1)
    out = np.empty(planes.shape, "f4")
    scales, offsets = scale[:, None, None], (-mean * scale)[:, None, None]
    parameters = cv2.dnn.Image2BlobParams(
        tuple(map(float, scale)), (0, 0), tuple(map(float, mean)), True
    )
    tables = np.arange(256, dtype="f4") * scales[:, 0] + offsets[:, 0]
    tensor, target = torch.from_numpy(image).permute(2, 0, 1), torch.from_numpy(out)
    factors, terms = torch.from_numpy(scales), torch.from_numpy(offsets)

    def look_up() -> np.ndarray:
        for plane, table, result in zip(cv2.split(image)[::-1], tables, out):
            cv2.LUT(plane, table, result)
        return out

    def add_weighted() -> np.ndarray:
        for plane, factor, term, result in zip(
            cv2.split(image)[::-1], scales.flat, offsets.flat, out
        ):
            cv2.addWeighted(plane, float(factor), plane, 0, float(term), result, cv2.CV_32F)
        return out

    peers = {
        "OpenCV blobFromImage": lambda: cv2.dnn.blobFromImageWithParams(image, parameters)[0],
        "OpenCV LUT": look_up,
        "OpenCV addWeighted": add_weighted,
        "NumPy": lambda: np.add(np.multiply(planes, scales, out), offsets, out),
        "PyTorch": lambda: target.copy_(tensor.flip(0)).mul_(factors).add_(terms),
    }
    return Job(planes, out, {"scale": scales, "offset": offsets}, peers, 1e-5)


def planes_to_image(is_large: bool) -> Job:
    out = make_image(is_large)
    planes = random.random((3, *out.shape[:2]), "f4")
    tensor, target = torch.from_numpy(planes), torch.from_numpy(out)
    peers = {
        "OpenCV addWeighted": lambda: cv2.merge(
            [cv2.addWeighted(p, 255, p, 0, 0, dtype=cv2.CV_8U) for p in planes], out
        ),
        "OpenCV convertScaleAbs": lambda: cv2.merge(
            [cv2.convertScaleAbs(p, alpha=255) for p in planes], out
        ),
        "NumPy": lambda: (
            np.clip(np.rint(planes * 255), 0, 255).astype("u1").transpose(1, 2, 0).copy()
        ),
        "PyTorch": lambda: target.copy_((tensor * 255).round_().clamp_(0, 255).permute(1, 2, 0)),
    }
    return Job(planes.transpose(1, 2, 0), out, {"scale": 255, "cast": "round"}, peers, 1)


def scale_audio(is_large: bool) -> Job:
    frames = random.integers(-32768, 32768, (48_000 * 60 if is_large else 4096, 2), "i2")
    out = np.empty(frames.T.shape, "f4")
    scale = 1 / 32768
    tensor, target = torch.from_numpy(frames).T, torch.from_numpy(out)

    def add_weighted() -> np.ndarray:
        for channel, result in zip(cv2.split(frames[None]), out[:, None]):
            cv2.addWeighted(channel, scale, channel, 0, 0, result, cv2.CV_32F)
        return out

    peers = {
        "OpenCV addWeighted": add_weighted,
        "NumPy": lambda: np.multiply(frames.T, np.float32(scale), out),
        "PyTorch": lambda: target.copy_(tensor).mul_(scale),
    }
    return Job(frames.T, out, {"scale": scale}, peers)


def quantise(is_large: bool) -> Job:
    values = make_embeddings(is_large)
    out = np.empty(values.shape, "i1")
    tensor = torch.from_numpy(values)
    peers = {
        "OpenCV addWeighted": lambda: cv2.addWeighted(values, 32, values, 0, 0, out, cv2.CV_8S),
        "PyTorch quantize_per_tensor": lambda: torch.quantize_per_tensor(
            tensor, 1 / 32, 0, torch.qint8
        ),
        "NumPy": lambda: np.clip(np.rint(values * 32), -128, 127).astype("i1"),
    }
    return Job(values, out, {"scale": 32, "cast": "round"}, peers)


def dequantise(is_large: bool) -> Job:
    out = make_embeddings(is_large)
    codes = random.integers(-128, 128, out.shape, "i1")
    scales = random.random((len(out), 1), "f4")
    tensor, factors, target = map(torch.from_numpy, (codes, scales, out))
    peers = {
        "NumPy": lambda: np.multiply(codes, scales, out),
        "PyTorch mul": lambda: torch.mul(tensor, factors, out=target),
        "PyTorch in place": lambda: target.copy_(tensor).mul_(factors),
    }
    return Job(codes, out, {"scale": scales}, peers)


def select_rows(is_large: bool) -> Job:
    table = random.standard_normal((100_000, 384), "f4").astype("f2")
    indices = random.integers(0, len(table), 40_000 if is_large else 64)
    out = np.empty((len(indices), 384), "f4")
    tensor, index, target = map(torch.from_numpy, (table, indices, out))
    rows = torch.empty(out.shape, dtype=torch.float16)
    peers = {
        "PyTorch index_select": lambda: target.copy_(
            torch.index_select(tensor, 0, index, out=rows)
        ),
        "NumPy": lambda: table.take(indices, 0).astype("f4"),
    }
    return Job(table, out, {"indices": indices}, peers, source_bytes=rows.nbytes)


def pad_tokens(is_large: bool) -> Job:
    lengths = random.integers(8, 129, 4096 if is_large else 32)
    rows = [random.integers(0, 50_000, length).tolist() for length in lengths]
    out = np.empty((len(rows), 128), "i8")

    def assign_rows() -> np.ndarray:
        out.fill(0)
        for row, result in zip(rows, out):
            result[: len(row)] = row
        return out

    def assign_masked() -> np.ndarray:
        out.fill(0)
        mask = np.arange(128) < np.fromiter(map(len, rows), int)[:, None]
        out[mask] = np.fromiter(itertools.chain.from_iterable(rows), "i8")
        return out

    def slice_lists() -> Any:
        lists = pc.list_slice(
            pa.array(rows, pa.list_(pa.int64())), 0, 128, return_fixed_size_list=True
        )
        return lists.values.fill_null(0).to_numpy().reshape(-1, 128)

    peers = {"NumPy rows": assign_rows, "NumPy mask": assign_masked, "pyarrow": slice_lists}
    source_bytes = int(lengths.sum()) * (8 + 32)  # a pointer and an int object
    return Job(rows, out, {"pad": 0}, peers, source_bytes=source_bytes)


def fill_table(is_large: bool) -> Job:
    row_count = 500_000 if is_large else 1000
    columns = {
        str(i): pa.array(
            (random.random(row_count) * 100).astype(dtype), mask=random.random(row_count) < 0.05
        )
        for i, dtype in enumerate(["f8", "f4", "i8", "i4"] * 4)
    }
    table = pa.table(columns)
    out = np.empty((row_count, len(columns)), "f4")
    # The peers get the table in their own form at no cost.
    frame, nullable = pl.DataFrame(table), table.to_pandas(types_mapper=pd.ArrowDtype)

    def assign_columns() -> np.ndarray:
        for i, column in enumerate(table.columns):
            out[:, i] = column.fill_null(-1).to_numpy()
        return out

    peers = {
        "pyarrow": assign_columns,
        "polars": lambda: frame.cast(pl.Float32).fill_null(-1).to_numpy(order="c"),
        "pandas": lambda: np.ascontiguousarray(nullable.to_numpy("f4", na_value=-1)),
    }
    return Job(table, out, {"missing": -1}, peers)


def draw_on_canvas(is_large: bool) -> Job:
    image = make_image(is_large)
    height, width, _ = image.shape
    canvas = np.zeros((3, height + 96, width + 96), "f4")
    out = canvas[:, 48:-48, 48:-48]
    planes = image.transpose(2, 0, 1)
    tensor, target = torch.from_numpy(planes), torch.from_numpy(out)

    def add_weighted() -> np.ndarray:
        for plane, result in zip(cv2.split(image), out):
            cv2.addWeighted(plane, 1 / 255, plane, 0, 0, result, cv2.CV_32F)
        return out

    peers = {
        "OpenCV addWeighted": add_weighted,
        "NumPy": lambda: np.multiply(planes, np.float32(1 / 255), out),
        "PyTorch": lambda: target.copy_(tensor).mul_(1 / 255),
    }
    return Job(planes, out, {"scale": 1 / 255}, peers, 1e-6)


JOBS = {
    "uint8 BGR image to normalised float32 planes": normalise_image,
    "float32 planes to a uint8 image": planes_to_image,
    "int16 stereo to float32 planes in [-1, 1]": scale_audio,
    "Quantise to int8": quantise,
    "Dequantise with a scale for each row": dequantise,
    "float16 rows by index to float32": select_rows,
    "Pad token lists": pad_tokens,
    "A table with nulls to float32": fill_table,
    "An image into a region of a canvas": draw_on_canvas,
}
