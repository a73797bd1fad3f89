"""Builds the calls of NumPy, PyTorch, NumKong and OpenCV that may copy one array into another.

Each is a candidate. The caller keeps those that give the right values.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numkong
import numpy as np
import torch
from timing import Call

cv2.setNumThreads(1)
torch.set_num_threads(1)

OPENCV_DEPTHS = {
    "uint8": cv2.CV_8U,
    "int8": cv2.CV_8S,
    "uint16": cv2.CV_16U,
    "int16": cv2.CV_16S,
    "int32": cv2.CV_32S,
    "float16": cv2.CV_16F,
    "float32": cv2.CV_32F,
    "float64": cv2.CV_64F,
}
Step = Callable[[Any], object]


def as_torch(array: np.ndarray) -> torch.Tensor:
    """Returns a tensor sharing `array`'s memory. Requires native order and strides >= 0."""
    if array.dtype.num < 256:
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"u{array.itemsize}")).view(getattr(torch, array.dtype.name))


def get_stored_array(view: np.ndarray) -> np.ndarray:
    """Returns `view` with positive strides in descending order, as OpenCV takes an image."""
    forward = view[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in view.strides)]
    return forward.transpose(np.argsort(forward.strides)[::-1])


def make_opencv_layout_steps(view: np.ndarray, out: np.ndarray) -> dict[str, Step]:
    """Returns steps that take the stored array. `out` has the shape and dtype of `view`."""
    if view.ndim > 3:
        order = np.argsort(np.argsort(np.abs(view.strides))[::-1]).tolist()
        return {"transposeND": lambda image: cv2.transposeND(image, order, out)}
    planes = list(out) if out.ndim > 1 and len(out) <= 4 else []
    rows = [plane.reshape(len(plane), -1) for plane in planes]
    steps: dict[str, Step] = {
        "copyTo": lambda image: cv2.copyTo(image, None, out),  # type: ignore[call-overload]
        "transpose": lambda image: cv2.transpose(image, out),
        "flip vertical": lambda image: cv2.flip(image, 0, out),
        "flip horizontal": lambda image: cv2.flip(image, 1, out),
        "flip both": lambda image: cv2.flip(image, -1, out),
        "rotate clockwise": lambda image: cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE, out),
        "rotate anticlockwise": lambda image: cv2.rotate(
            image, cv2.ROTATE_90_COUNTERCLOCKWISE, out
        ),
        "cvtColor": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2RGB, out),
    }
    stored = get_stored_array(view)
    if rows and stored.ndim == 3:
        steps["split"] = lambda image: cv2.split(image, rows)
    if stored.ndim == 3 and len(stored) <= 4:
        channels = list(stored)
        steps["merge"] = lambda _: cv2.merge(channels, out)
    if stored.ndim == 3 and stored.shape[2] == 3 and stored.strides[1] == 4 * stored.itemsize:
        rgba = np.lib.stride_tricks.as_strided(stored, (*stored.shape[:2], 4))
        steps["cvtColor RGBA"] = lambda _: cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB, out)
    return steps


def make_opencv_calls(view: np.ndarray, out: np.ndarray) -> dict[str, Call]:
    """A change of both layout and dtype takes two steps, through a preallocated array."""
    if not view.dtype.isnative or not {view.dtype.name, out.dtype.name} <= OPENCV_DEPTHS.keys():
        return {}
    depth, flat_out = OPENCV_DEPTHS[out.dtype.name], out.reshape(1, -1)
    converters: dict[str, Step] = {
        "add": lambda row: cv2.add(row, 0, flat_out, None, depth),
        "addWeighted": lambda row: cv2.addWeighted(row, 1, row, 0, 0, flat_out, depth),
    }
    if out.dtype == np.uint8:
        converters["convertScaleAbs"] = lambda row: cv2.convertScaleAbs(row, flat_out)
    if view.flags.c_contiguous:
        steps, source = converters, view.reshape(1, -1)
    elif view.dtype == out.dtype:
        steps, source = make_opencv_layout_steps(view, out), get_stored_array(view)
    else:
        staged = np.zeros(view.shape, view.dtype)
        staged_row = staged.reshape(1, -1)

        def chain(first: Step, second: Step) -> Step:
            def run_steps(image: Any) -> None:
                staged_row[0, :8] = 0  # or a step that does nothing would pass the check
                first(image), second(staged_row)

            return run_steps

        source = get_stored_array(view)
        steps = {
            name: chain(step, converters["addWeighted"])
            for name, step in make_opencv_layout_steps(view, staged).items()
        }
    return {f"OpenCV {name}": Call(step, source) for name, step in steps.items()}


def make_specialist_calls(view: np.ndarray, out: np.ndarray) -> dict[str, Call]:
    """Every wrapper around `view` and `out` is made outside the timed call."""
    calls = {
        "NumPy": Call(out.__setitem__, ..., view),
        "NumKong": Call(numkong.astype, view, out.dtype.name, out=out),
        **make_opencv_calls(view, out),
    }
    if min(view.strides) >= 0 and view.dtype.isnative:
        calls["PyTorch"] = Call(as_torch(out).copy_, as_torch(view))
    return calls
