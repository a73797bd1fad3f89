"""Times whole jobs on one thread, each against the fastest other way to do it."""

from __future__ import annotations

import os

os.environ["POLARS_MAX_THREADS"] = "1"  # read on import

from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import torch
from environment import ROOT
from jobs import JOBS, Job
from report import (
    compute_geometric_mean,
    describe_machine,
    format_duration,
    format_header,
    format_ratio,
    format_row,
    replace_section,
)
from tensorspan import copy_into
from timing import Call, time_interleaved


def make_call(job: Job, **options: Any) -> Call:
    return Call(copy_into, job.source, job.out, **options)


def check_peers(job: Job) -> None:
    expected = job.run().astype("f8")
    for name, peer in job.peers.items():
        job.out[...] = 0
        result = peer()
        if isinstance(result, torch.Tensor):
            result = (result.int_repr() if result.is_quantized else result).numpy()
        np.testing.assert_allclose(result, expected, 0, job.tolerance, err_msg=name)


def make_traffic_call(job: Job) -> Call:
    """Reads as many bytes as the job with memchr, and writes as many with memset."""
    source = bytearray(b"\1") * (job.source_bytes or job.source.nbytes)
    out = np.empty(job.out.nbytes, "u1")

    def read_and_write() -> None:
        source.find(0)
        out.fill(1)

    return Call(read_and_write)


def measure_job(job: Job) -> tuple[float, float, list[str]]:
    """Returns the ratio to the fastest peer, that ratio at memory speed, and the table's cells."""
    check_peers(job)
    calls = {name: Call(peer) for name, peer in job.peers.items()}
    calls["subject"] = make_call(job, **job.options)
    calls["traffic"] = make_traffic_call(job)
    unscaled = {key: value for key, value in job.options.items() if key not in ("scale", "offset")}
    if len(unscaled) != len(job.options):
        calls["unscaled"] = make_call(job, **unscaled)
    seconds = time_interleaved(calls, job.peers, rounds=15)
    fastest = min(job.peers, key=seconds.__getitem__)
    ratio = seconds[fastest] / seconds["subject"]
    cells = [
        format_duration(seconds["subject"]),
        f"{format_duration(seconds[fastest])} {fastest}",
        f"**{format_ratio(ratio)}**",
        format_duration(seconds["traffic"]),
        f"{seconds['subject'] / seconds['unscaled'] - 1:+.0%}" if "unscaled" in calls else "",
    ]
    return ratio, max(ratio, seconds[fastest] / seconds["traffic"]), cells


def measure_padded_rows(row_count: int) -> float:
    """Returns the time for rows of 16 floats in 80-byte nodes, over that of a flat copy."""
    rows = np.ones((row_count, 16), "f4")
    padded, flat = np.zeros((row_count, 20), "f4")[:, 4:], np.zeros_like(rows)
    seconds = time_interleaved(
        {"padded": Call(copy_into, rows, padded), "flat": Call(copy_into, rows, flat)}
    )
    return seconds["padded"] / seconds["flat"]


def main() -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    pa.set_cpu_count(1)
    columns = ("tensorspan", "Fastest peer", "Ratio", "Traffic alone", "Cost of scaling")
    lines = [format_header("Job", "Size", *columns)]
    ratios, limits = [], []
    for name, make_job in JOBS.items():
        for size in ("small", "large"):
            ratio, limit, cells = measure_job(make_job(size == "large"))
            ratios.append(ratio)
            limits.append(limit)
            lines.append(format_row(name, size, *cells))
            print(lines[-1], flush=True)
    lines += ["", format_header("Geometric mean", "All", "Small", "Large")]
    for name, values in (("Measured", ratios), ("If no job took longer than its traffic", limits)):
        means = map(compute_geometric_mean, (values, values[::2], values[1::2]))
        lines.append(format_row(name, *map(format_ratio, means)))
        print(lines[-1])
    small, large = (format_ratio(measure_padded_rows(count)) for count in (1000, 1_000_000))
    summary = (
        f"Padded rows of 16 floats take {small} a flat copy's time for 1,000 rows, and {large} for "
        f"a million.\n\nMeasured on: {describe_machine()}, OpenCV {cv2.__version__}."
    )
    print(summary)
    replace_section(ROOT / "docs/performance.md", "jobs", "\n".join([*lines, "", summary]))


if __name__ == "__main__":
    main()
