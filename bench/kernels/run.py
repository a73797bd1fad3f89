"""Runs the Google Benchmark program for the C++ views, and publishes its table."""

import json
import subprocess

from environment import ROOT
from report import format_duration, format_header, format_ratio, format_row, replace_section

program = ROOT / "build/default/bench/kernels/bench_kernels"
options = ["--benchmark_format=json", "--benchmark_min_time=0.05s", "--benchmark_repetitions=3"]
seconds: dict[str, float] = {}
for run in json.loads(subprocess.check_output([program, *options]))["benchmarks"]:
    if run["run_type"] == "iteration":
        name = run["name"].removesuffix("/real_time")
        seconds[name] = min(seconds.get(name, 1e9), run["real_time"] * 1e-9)

lines = [
    format_header(
        "Into float32", "45 x 45", "549 x 549", "4001 x 4001", "Gain from a second thread"
    )
]
for case in dict.fromkeys(name.split("/")[0] for name in seconds):
    two_thread_seconds = seconds.get(f"{case}/two_threads/4001")
    speedup = (
        format_ratio(seconds[f"{case}/4001"] / two_thread_seconds) if two_thread_seconds else ""
    )
    lines.append(
        format_row(
            case, *(format_duration(seconds[f"{case}/{n}"]) for n in (45, 549, 4001)), speedup
        )
    )
print("\n".join(lines))
replace_section(ROOT / "docs/performance.md", "kernels", "\n".join(lines))
