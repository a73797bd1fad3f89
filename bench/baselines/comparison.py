"""Builds timed calls for tensorspan and the baselines on one input, and verifies their output."""

from __future__ import annotations

import ctypes
import math
import warnings
from functools import partial
from typing import Any

import baseline_nanobind
import baseline_numpy
import baseline_pybind11
import cv2
import ml_dtypes
import numpy as np
import plain_copy
import subject
import torch
from specialists import as_torch
from timing import Call
from torch.utils.dlpack import from_dlpack

AVX2, AVX512 = 1, 2
warnings.simplefilter("ignore")  # the baselines warn about read-only arrays


def allocate_array(shape: tuple[int, ...], dtype: Any, offset: int = 0) -> np.ndarray:
    """Returns an array that starts `offset` elements past a cache line, with its pages mapped."""
    element_size = np.dtype(dtype).itemsize
    memory = np.ones(math.prod(shape) * element_size + 128, "u1")
    start = -memory.ctypes.data % 64 + offset * element_size
    return np.ndarray(shape, dtype, memory, start)


def make_subject_call(
    source: Any,
    out: np.ndarray,
    module: Any = subject,
    level: int = AVX512,
    saturate: bool = False,
    interface: str = "",
    preserve_on_error: bool = True,
) -> Call:
    """`interface` defaults to py::copy_into for a vector, and py::acquire for any other rank."""
    interface = interface or ("copy_into" if out.ndim == 1 else "acquire")
    module.set_target(out.ctypes.data, out.nbytes)
    if interface == "view":
        module.hold_view(source)
    return Call(
        getattr(module, f"{interface}_{out.dtype.name}"),
        source,
        prepare=partial(module.configure, saturate, preserve_on_error, level),
    )


def make_baseline_calls(source: Any, out: np.ndarray, with_torch: bool = True) -> dict[str, Call]:
    for module in (baseline_numpy, baseline_pybind11, baseline_nanobind):
        module.set_target(out.ctypes.data, out.nbytes)
    baseline_numpy.set_out(out)
    calls = {
        "PyArray_FromAny": Call(baseline_numpy.copy_from_any, source),
        "PyArray_CopyInto": Call(baseline_numpy.copy_into, source),
    }
    for name, module in (("pybind11", baseline_pybind11), ("nanobind", baseline_nanobind)):
        kind = "list" if isinstance(source, list) and out.ndim == 1 else "array"
        if function := getattr(module, f"{kind}_{out.dtype.name}", None):
            calls[name + (" std::vector" if kind == "list" else "")] = Call(function, source)
    if isinstance(source, ctypes.Array):
        del calls["nanobind"]  # it crashes on a buffer with no strides
    if with_torch:
        copy = as_torch(out).copy_
        if isinstance(source, torch.Tensor):
            calls["torch"] = Call(copy, source)
        elif not isinstance(source, np.ndarray):
            calls["torch"] = Call(lambda other: copy(from_dlpack(other)), source)
        elif min(source.strides) >= 0 and source.dtype.isnative:
            calls["torch"] = Call(copy, as_torch(source))  # wrapped outside the timed call
    return calls


def produces_expected(
    call: Call, out: np.ndarray, expected: np.ndarray, is_exact: bool = True
) -> bool:
    """Unless `is_exact`, a float may differ in its last bit."""
    out.view("u1")[...] = 0x7B
    call.run()
    if np.array_equal(out.view("u1"), expected.view("u1")):
        return True
    if is_exact or out.dtype.kind in "biu":
        return False
    tolerance = ml_dtypes.finfo(out.dtype)  # type: ignore[no-untyped-call]
    differs = out != expected
    return np.allclose(
        out[differs].astype("c16"),
        expected[differs].astype("c16"),
        float(tolerance.eps),
        float(tolerance.smallest_subnormal),
        equal_nan=True,
    )


def select_correct_baselines(
    calls: dict[str, Call], out: np.ndarray, expected: np.ndarray
) -> dict[str, Call]:
    """Returns the `calls` that write `expected` to `out`, but for the last bit of a float."""
    correct_calls = {}
    for name, call in calls.items():
        try:
            if produces_expected(call, out, expected, is_exact=False):
                correct_calls[name] = call
        except (TypeError, ValueError, RuntimeError, BufferError, AssertionError, cv2.error):
            continue
    return correct_calls


def make_plain_copy_call(size: int) -> Call:
    """Returns a call to the C library's memcpy, on `size` aligned bytes."""
    buffers = [allocate_array((size,), "u1") for _ in range(2)]

    def prepare() -> None:
        plain_copy.set_operands(buffers[0].ctypes.data, buffers[1].ctypes.data, size)
        for _ in range(3):  # the other calls share their buffers, and so find them cached
            plain_copy.copy_bytes(None)

    return Call(plain_copy.copy_bytes, None, prepare=prepare)
