"""Generates inputs from a seed, and prints the slowest against the fastest peer, on one thread."""

from __future__ import annotations

import argparse
import os
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

os.environ["POLARS_MAX_THREADS"] = os.environ["TF_NUM_INTRAOP_THREADS"] = "1"

import numpy as np
import subject
import subject_nanobind
import subject_pybind11
import tensorspan
from arrays import generate_images, generate_layouts, generate_pairs
from case import Case, Generator, choose
from comparison import (
    allocate_array,
    make_baseline_calls,
    make_plain_copy_call,
    make_subject_call,
    produces_expected,
    select_correct_baselines,
)
from producers import generate_columns, generate_containers, generate_strings, generate_tables
from report import (
    compute_geometric_mean,
    describe_machine,
    format_duration,
    format_header,
    format_ratio,
    format_row,
    replace_section,
)
from specialists import make_specialist_calls
from timing import Call, FreshCall, time_interleaved

GENERATORS = {
    "pairs": generate_pairs,
    "layouts": generate_layouts,
    "images": generate_images,
    "tables": generate_tables,
    "columns": generate_columns,
    "containers": generate_containers,
    "strings": generate_strings,
}
CASTERS = {"pybind11": subject_pybind11, "nanobind": subject_nanobind}
MIN_RATIO = 0.95
FINISHED_RATIO = 1.25  # to a plain copy


@dataclass
class Result:
    name: str
    interface: str
    seconds: dict[str, float]
    peer: str

    def get_ratio(self, variant: str = "saturate") -> float:
        return self.seconds[self.peer] / self.seconds.get(variant, self.seconds["saturate"])

    def is_finished(self) -> bool:
        return self.seconds["saturate"] <= FINISHED_RATIO * self.seconds.get("plain copy", 0)

    def format_table_row(self) -> str:
        return format_row(
            self.name,
            self.interface,
            format_duration(self.seconds["saturate"]),
            f"{format_duration(self.seconds[self.peer])} {self.peer}",
            f"**{format_ratio(self.get_ratio())}**",
            format_ratio(self.get_ratio("default")),
            format_duration(self.seconds["plain copy"]) if "plain copy" in self.seconds else "",
        )


def choose_interface(rng: Generator, case: Case, out: np.ndarray) -> str:
    names = ["pip"]
    if hasattr(subject, f"acquire_{out.dtype.name}"):
        names += ["acquire", "copy_into" if out.ndim == 1 else "acquire"]
        names += [] if case.peers else ["view"]
    if out.dtype == np.float32 and not case.peers:
        names.append(choose(rng, *CASTERS))
    return str(choose(rng, *names))


def make_subject_calls(interface: str, source: Any, out: np.ndarray) -> dict[str, Call]:
    if interface in CASTERS:
        CASTERS[interface].set_target(out.ctypes.data, out.nbytes)
        return {"saturate": Call(CASTERS[interface].source_float32, source)}
    if interface == "pip":
        return {
            "saturate": Call(tensorspan.copy_into, source, out, cast="saturate"),
            "default": Call(tensorspan.copy_into, source, out),
        }
    make_call = partial(make_subject_call, source, out, interface=interface)
    return {"saturate": make_call(saturate=True), "default": make_call()}


def make_peer_calls(interface: str, case: Case, out: np.ndarray) -> dict[str, Call]:
    """A caster replaces its library's own. An extension could also call NumPy's C API."""

    def assign(convert: Callable[[Any], Any], source: Any) -> None:
        out[...] = convert(source)

    if case.peers:
        return {name: Call(assign, peer, case.source) for name, peer in case.peers.items()} | {
            name: Call(writer, case.source, out) for name, writer in case.writers.items()
        }
    if interface == "pip":
        return make_specialist_calls(case.source, out)
    converters = make_baseline_calls(case.source, out, with_torch=False)
    if interface in CASTERS:
        return {interface: converters[interface]}
    return make_specialist_calls(case.source, out) | converters


def time_calls(name: str, interface: str, calls: dict[str, Call], peers: dict[str, Call]) -> Result:
    """A slow result is replaced by a longer measurement, whichever way that goes."""
    for rounds in (3, 15):
        seconds = time_interleaved(calls | peers, peers, rounds)
        result = Result(name, interface, seconds, min(peers, key=seconds.__getitem__))
        if result.get_ratio() >= 1.1:
            break
    return result


def measure_strings(case: Case) -> Result:
    texts = [text if isinstance(text, bytes) else text.encode() for text in case.source]
    expected = b"".join(len(text).to_bytes(4, "little") + text for text in texts)
    if tensorspan.pack_strings(case.source).tobytes() != expected:
        raise SystemExit(f"wrong values: {case.name}")

    def make_call(function: Callable[[Any], Any]) -> Call:
        if isinstance(case.source, list):  # a peer caches its UTF-8 in each str
            return FreshCall(function, lambda: [text.decode() for text in texts])
        return Call(function, case.source)

    peers = {name: make_call(peer) for name, peer in case.peers.items()}
    calls = {"saturate": make_call(tensorspan.pack_strings)}
    return time_calls(case.name, "pip", calls, peers)


def measure_numbers(case: Case, rng: Generator) -> Result:
    reference = next(iter(case.peers.values()), np.asarray)(case.source)
    expected = np.array(case.expected or reference, case.dtype, order="C")
    out = allocate_array(expected.shape, case.dtype, offset=choose(rng, 0, 16 // expected.itemsize))
    interface = choose_interface(rng, case, out)
    calls = make_subject_calls(interface, case.source, out)
    # NumPy rounds twice on the way to bfloat16.
    is_exact = out.dtype.name != "bfloat16"
    if not all(produces_expected(call, out, expected, is_exact) for call in calls.values()):
        raise SystemExit(f"wrong values: {case.name}, {interface}")
    peers = select_correct_baselines(make_peer_calls(interface, case, out), out, expected)
    if not peers:  # nanobind rejects some dtypes
        peers = select_correct_baselines(make_peer_calls("pip", case, out), out, expected)
    source_size = out.nbytes if case.peers else case.source.nbytes
    calls["plain copy"] = make_plain_copy_call((source_size + out.nbytes) // 2)
    return time_calls(f"{case.name} to {out.dtype}", interface, calls, peers)


def format_summary(by_kind: dict[str, list[Result]]) -> str:
    lines = [
        format_header(
            "Kind",
            "Cases",
            "`saturate`",
            "Default",
            "Slowest",
            f"Under {MIN_RATIO}x",
            f"Of those, within {FINISHED_RATIO}x of a plain copy",
        )
    ]
    every_result = [result for results in by_kind.values() for result in results]
    for kind, results in (by_kind | {"all": every_result}).items():
        slow = [result for result in results if result.get_ratio() < MIN_RATIO]
        means = (
            format_ratio(compute_geometric_mean(result.get_ratio(variant) for result in results))
            for variant in ("saturate", "default")
        )
        slowest = format_ratio(min(result.get_ratio() for result in results))
        finished_count = sum(result.is_finished() for result in slow)
        lines.append(format_row(kind, len(results), *means, slowest, len(slow), finished_count))
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--kinds", nargs="+", choices=GENERATORS, help="the kinds to run")
    parser.add_argument("--only", metavar="REGEX", default="", help="the cases to run")
    parser.add_argument("--below", type=float, default=MIN_RATIO, help="the ratios to list")
    parser.add_argument("--publish", action="store_true", help="write the tables into docs/")
    options = parser.parse_args()

    by_kind: dict[str, list[Result]] = {}
    for index, (kind, generate) in enumerate(GENERATORS.items()):
        if options.kinds and kind not in options.kinds:
            continue
        for number, case in enumerate(generate(np.random.default_rng([options.seed, index]))):
            if re.search(options.only, case.name):
                rng = np.random.default_rng([options.seed, index, number])
                result = measure_strings(case) if case.dtype is None else measure_numbers(case, rng)
                by_kind.setdefault(kind, []).append(result)

    results = sorted((result for kind in by_kind.values() for result in kind), key=Result.get_ratio)
    slowest = "\n".join(
        [
            format_header(
                "Case", "Interface", "Ours", "Fastest peer", "Ratio", "Default", "Plain copy"
            ),
            *(
                result.format_table_row()
                for result in results
                if result.get_ratio() < options.below
            ),
        ]
    )
    summary = (
        f"{format_summary(by_kind)}\n\nSeed {options.seed}. Measured on: {describe_machine()}."
    )
    print(f"{slowest}\n\n{summary}")
    if options.publish:
        page = Path(__file__).resolve().parents[2] / "docs/sweep.md"
        replace_section(page, "summary", summary)
        replace_section(page, "slowest", slowest)


if __name__ == "__main__":
    main()
