"""Compares tensorspan with the fastest baseline for each dtype, layout and size."""

from __future__ import annotations

import argparse
import importlib
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import tensorspan
from cases import CASES, SIZES, ArrayFactory, Case
from chart import draw_chart
from comparison import (
    AVX2,
    allocate_array,
    make_baseline_calls,
    make_plain_copy_call,
    make_subject_call,
    produces_expected,
    select_correct_baselines,
)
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
from timing import Call, time_interleaved

DOCS = Path(__file__).resolve().parents[2] / "docs"
DEFAULT_BUILD = "GCC -O2"
CHECKED = "Checked"


@dataclass
class Cell:
    case: Case
    size: str
    odd: bool
    subject_times: dict[str, float]
    baseline: str
    baseline_time: float
    peer: str
    """The fastest of the converters and the specialists."""
    peer_time: float
    lower_bound: float

    def get_speedup(self, build: str = DEFAULT_BUILD) -> float:
        return self.baseline_time / self.subject_times[build]

    def get_peer_speedup(self, build: str) -> float:
        return self.peer_time / self.subject_times[build]

    def get_lower_bound_ratio(self) -> float:
        return self.subject_times[DEFAULT_BUILD] / self.lower_bound

    def format_table_row(self) -> str:
        shape = "odd" if self.odd else "2^n"
        variants = (
            format_ratio(self.get_speedup(build))
            for build in self.subject_times
            if build != DEFAULT_BUILD
        )
        return format_row(
            self.case.name,
            shape,
            format_duration(self.subject_times[DEFAULT_BUILD]),
            f"{format_duration(self.baseline_time)} {self.baseline}",
            f"**{format_ratio(self.get_speedup())}**",
            f"{format_duration(self.peer_time)} {self.peer}",
            f"**{format_ratio(self.get_peer_speedup(DEFAULT_BUILD))}**",
            format_duration(self.lower_bound),
            *variants,
        )


def measure_case(case: Case, size: str, odd: bool) -> Cell:
    array = case.make(ArrayFactory(SIZES[size], odd))
    source = case.wrap(array)
    expected = np.ascontiguousarray(array).astype(case.destination_dtype)
    out = allocate_array(array.shape, case.destination_dtype, offset=int(odd))

    # The peers check nothing, so every build but two saturates.
    make_call = partial(make_subject_call, source, out, saturate=True)
    builds = {
        DEFAULT_BUILD: make_call(),
        CHECKED: make_call(saturate=case.saturate),
        "Checked, one pass": make_call(saturate=case.saturate, preserve_on_error=False),
        "AVX2 only": make_call(level=AVX2),
        "Clang -O2": make_call(importlib.import_module("subject_clang")),
        "Annoy's flags": make_call(importlib.import_module("subject_annoy")),
        "py::acquire": make_call(interface="acquire"),
        "pip package": Call(tensorspan.copy_into, source, out, cast="saturate"),
    }
    for build, call in builds.items():
        if not produces_expected(call, out, expected):
            raise SystemExit(f"wrong values: {case.name}, {size}, {build}")
    baselines = select_correct_baselines(make_baseline_calls(source, out), out, expected)
    first_times = time_interleaved(baselines, baselines, rounds=3)
    max_time = 1.5 * min(first_times.values())
    baselines = {name: call for name, call in baselines.items() if first_times[name] <= max_time}
    peers = dict(baselines)
    if source is array:
        peers |= select_correct_baselines(make_specialist_calls(array, out), out, expected)
    plain_copy = {"memcpy": make_plain_copy_call((array.nbytes + out.nbytes) // 2)}
    seconds = time_interleaved(
        builds | peers | plain_copy,
        peers.keys() - baselines.keys(),
        rounds=7 if size == "large" else 21,
    )
    fastest = min(baselines, key=seconds.__getitem__)
    fastest_peer = min(peers, key=seconds.__getitem__)
    return Cell(
        case,
        size,
        odd,
        {build: seconds[build] for build in builds},
        fastest.removeprefix("PyArray_"),
        seconds[fastest],
        fastest_peer.removeprefix("PyArray_"),
        seconds[fastest_peer],
        seconds["memcpy"],
    )


def format_summary(by_size: dict[str, list[Cell]]) -> str:
    builds = list(next(iter(by_size.values()))[0].subject_times)
    lines = [
        format_header(
            "Values",
            "Cells",
            *builds,
            "Against all",
            "Against all, checked",
            "Slowest against all",
            "Within 1.25x of the limit",
            "Mean if all were at the limit",
        )
    ]
    for size, cells in by_size.items():
        means = (
            format_ratio(compute_geometric_mean(cell.get_speedup(build) for cell in cells))
            for build in builds
        )
        max_speedup = compute_geometric_mean(
            cell.baseline_time / min(cell.lower_bound, cell.subject_times[DEFAULT_BUILD])
            for cell in cells
        )
        lines.append(
            format_row(
                size,
                len(cells),
                *means,
                *(
                    format_ratio(
                        compute_geometric_mean(cell.get_peer_speedup(build) for cell in cells)
                    )
                    for build in (DEFAULT_BUILD, CHECKED)
                ),
                format_ratio(min(cell.get_peer_speedup(DEFAULT_BUILD) for cell in cells)),
                sum(cell.get_lower_bound_ratio() <= 1.25 for cell in cells),
                format_ratio(max_speedup),
            )
        )
    cells = [cell for size in by_size if SIZES[size] >= SIZES["cached"] for cell in by_size[size]]
    if cells:
        saturated, checked = (
            format_ratio(compute_geometric_mean(cell.get_peer_speedup(build) for cell in cells))
            for build in (DEFAULT_BUILD, CHECKED)
        )
        lines.append(f"\nAgainst all, from 20,000 values on: {saturated}, or {checked} checked.")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", metavar="REGEX", help="the cases to run")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, help="the sizes to run")
    options = parser.parse_args()

    by_size: dict[str, list[Cell]] = {}
    tables = []
    for size in options.sizes or SIZES:
        cases = [case for case in CASES if re.search(options.only or "", case.name)]
        if size.isdigit():  # too few values for a layout
            cases = [case for case in cases if case.group in ("source", "producer")]
        cells = by_size[size] = [
            measure_case(case, size, odd)
            for case in cases
            for odd in ([False] if size.isdigit() else [False, True])
        ]
        variants = [build for build in cells[0].subject_times if build != DEFAULT_BUILD]
        columns = format_header(
            "Case",
            "Shape",
            "Ours",
            "Fastest converter",
            "Ratio",
            "Fastest of all",
            "Ratio",
            "Limit",
            *variants,
        )
        tables.append(
            "\n".join(
                [
                    f"## {size.capitalize()}: about {SIZES[size]:,} values\n",
                    columns,
                    *(cell.format_table_row() for cell in cells),
                    "",
                ]
            )
        )
        print(tables[-1], flush=True)
    print(format_summary(by_size))

    if not options.only and not options.sizes:
        replace_section(
            DOCS / "performance.md",
            "matrix",
            f"{format_summary(by_size)}\n\nMeasured on: {describe_machine()}.",
        )
        replace_section(DOCS / "matrix.md", "cells", "\n".join(tables))
        ratios = {
            size: {
                case.name: compute_geometric_mean(
                    cell.get_speedup() for cell in by_size[size] if cell.case is case
                )
                for case in CASES
            }
            for size in ("small", "medium", "large")
        }
        draw_chart(ratios, DOCS / "speed.svg")


if __name__ == "__main__":
    main()
