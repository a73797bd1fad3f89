"""Compares pack_strings and unpack_strings with Triton's functions, pyarrow and TensorFlow."""

from __future__ import annotations

import argparse
import runpy
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import tensorflow as tf
from environment import ROOT, ensure_environment
from report import (
    compute_geometric_mean,
    describe_machine,
    format_duration,
    format_header,
    format_ratio,
    format_row,
    replace_section,
)
from tensorspan import pack_strings, unpack_strings
from timing import Call, time_interleaved

Shape = tuple[int, ...]

SHAPE = (1000, 256)
ASCII = [chr(code) for code in range(33, 127)]
MIXED = ASCII + list("éüñßжλ東京語→€😀𝄞🙂") * 3 + list("éж東→😀")  # a third is not ASCII
CONTENTS = {
    "short": (1, 5, ASCII),
    "long": (8, 64, ASCII),
    "short mixed": (1, 5, MIXED),
    "long mixed": (8, 64, MIXED),
}


def load_triton_utils() -> dict[str, Any]:
    """Loads the Python backend's utility module from the server that the tests use."""
    pattern = "lib/*/site-packages/pytriton/tritonserver/backends/python/*_utils.py"
    return runpy.run_path(str(next(ensure_environment("triton").glob(pattern))))


def make_text(shape: Shape, min_length: int, max_length: int, alphabet: list[str]) -> Any:
    random = np.random.default_rng(0)
    codes = random.choice(
        np.array([ord(letter) for letter in alphabet], "u4"), (*shape, max_length)
    )
    codes[np.arange(max_length) >= random.integers(min_length, max_length + 1, (*shape, 1))] = 0
    return codes.view(f"U{max_length}")[..., 0]


def encode_utf8(text: Any) -> Any:
    return np.char.encode(text, "utf-8")


SourceFactory = Callable[[Any], Any]
ARRAYS: dict[str, SourceFactory] = {
    "`S`": encode_utf8,
    "`U`": lambda text: text,
    "objects, `bytes`": lambda text: encode_utf8(text).astype(object),
    "objects, `str`": lambda text: text.astype(object),
    "nested list": lambda text: text.tolist(),
    "`StringDType`": lambda text: text.astype("T"),
}
OTHER_SOURCES: dict[str, SourceFactory] = {
    "pyarrow string": lambda text: pa.array(text.ravel()),
    "pyarrow dictionary": lambda text: pa.array(text.ravel()).dictionary_encode(),
    "pandas str": lambda text: pd.Series(text.ravel(), dtype="str"),
    "polars String": lambda text: pl.Series(text.ravel()),
    "`tf.string`": lambda text: tf.constant(encode_utf8(text)),
    "`S`, transposed": lambda text: encode_utf8(text).T,
    "`U`, every second": lambda text: np.repeat(text, 2, axis=-1)[..., ::2],
    "`U`, big-endian": lambda text: text.astype(text.dtype.newbyteorder(">")),
}


def make_baseline_calls(source: Any) -> dict[str, Call]:
    if isinstance(source, list):
        return {"pyarrow": Call(pa.array, source), "TensorFlow": Call(tf.constant, source)}
    # TensorFlow rejects StringDType, so it is timed with the conversion that it needs.
    constant = (
        (lambda array: tf.constant(array.astype(object)))
        if source.dtype.kind == "T"
        else tf.constant
    )
    return {"pyarrow": Call(pa.array, source.ravel()), "TensorFlow": Call(constant, source)}


def format_time_per_string(seconds: float, text: Any) -> str:
    return format_duration(seconds / text.size)


def measure_packing(texts: list[Any]) -> str:
    lines = [format_header("`pack_strings` from", *CONTENTS)]
    ratios = []
    for name, make_source in ARRAYS.items():
        cells = []
        for text in texts:
            # Each baseline gets separate strings, since it caches a UTF-8 copy in each.
            baselines = make_baseline_calls(make_source(text))
            seconds = time_interleaved(
                {"subject": Call(pack_strings, make_source(text)), **baselines}, baselines, rounds=4
            )
            ratios.append(min(seconds[baseline] for baseline in baselines) / seconds["subject"])
            time_per_string = format_time_per_string(seconds["subject"], text)
            cells.append(f"{time_per_string}, **{format_ratio(ratios[-1])}**")
        lines.append(format_row(name, *cells))
    for name, make_source in OTHER_SOURCES.items():
        calls = (Call(pack_strings, make_source(text)) for text in texts)
        timings = (time_interleaved({"subject": call}, rounds=4)["subject"] for call in calls)
        lines.append(format_row(name, *map(format_time_per_string, timings, texts)))
    mean_ratio = compute_geometric_mean(ratios)
    summary = f"Geometric mean: {format_ratio(mean_ratio)}. Minimum: {format_ratio(min(ratios))}."
    return "\n".join([*lines, "", summary])


def measure_tag_packing(text: Any) -> str:
    tags = text.astype("S5")
    seconds = time_interleaved(
        {
            "subject": Call(pack_strings, tags),
            "Triton": Call(load_triton_utils()["serialize_byte_tensor"], tags),
            "copy": Call(np.random.default_rng(0).random(tags.shape).copy),
        }
    )
    subject_seconds, triton_seconds, copy_seconds = seconds.values()
    return (
        f"An `S5` array packs in {format_duration(subject_seconds)}: "
        f"{format_ratio(triton_seconds / subject_seconds)} as fast as Triton's serializer, and in "
        f"{format_ratio(subject_seconds / copy_seconds)} the time of copying float64 of that shape."
    )


def measure_unpacking(texts: list[Any]) -> str:
    lines = [
        format_header(
            "Contents", "`unpack_strings`", "Triton's decoder", "Ratio", "`astype(object)`"
        )
    ]
    decode = load_triton_utils()["deserialize_bytes_tensor"]
    for contents, text in zip(CONTENTS, texts):
        data = pack_strings(text).tobytes()
        calls = {
            "subject": Call(unpack_strings, data, text.shape),
            "Triton": Call(decode, data),
            "objects": Call(encode_utf8(text).astype, object),
        }
        subject_seconds, triton_seconds, objects = time_interleaved(calls, rounds=4).values()
        lines.append(
            format_row(
                contents,
                format_time_per_string(subject_seconds, text),
                format_time_per_string(triton_seconds, text),
                f"**{format_ratio(triton_seconds / subject_seconds)}**",
                format_time_per_string(objects, text),
            )
        )
    return "\n".join(lines)


def measure_peak_memory(text: Any) -> str:
    max_ratio = 0.0
    for source in [*(make_source(text) for make_source in ARRAYS.values()), text.astype("U256")]:
        tracemalloc.start()
        size = pack_strings(source).size
        max_ratio = max(max_ratio, tracemalloc.get_traced_memory()[1] / size)
        tracemalloc.stop()
    return (
        f"Peak extra memory is at most {format_ratio(max_ratio)} the packed size, even from `U256`."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs="+", default=SHAPE)
    shape = tuple(parser.parse_args().shape)
    texts = [make_text(shape, *parameters) for parameters in CONTENTS.values()]
    parts = [
        measure_tag_packing(texts[0]),
        measure_packing(texts),
        measure_unpacking(texts),
        measure_peak_memory(texts[2]),
    ]
    text = "\n\n".join([*parts, f"Measured on: {describe_machine()}."])
    print(text)
    if shape == SHAPE:
        replace_section(ROOT / "docs/strings.md", "figures", text)


if __name__ == "__main__":
    main()
