"""Measures the compile time of the smallest extension, with tensorspan and with pybind11."""

import os
import statistics
import subprocess
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import pybind11
from environment import ROOT, ensure_environment
from report import format_header, format_row, replace_section

ROUND_COUNT = 3
INCLUDE_DIRECTORIES = (ROOT / "include", sysconfig.get_path("include"), pybind11.get_include())


def start_build(compiler: str, library: str, output_directory: str) -> subprocess.Popen[bytes]:
    flags = ["-std=c++20", "-O2", "-fPIC", "-shared", *(f"-I{d}" for d in INCLUDE_DIRECTORIES)]
    source = Path(__file__).with_name(f"with_{library}.cpp")
    return subprocess.Popen([compiler, *flags, source, "-o", f"{output_directory}/{library}.so"])


def wait_for_cpu_seconds(build: subprocess.Popen[bytes]) -> float:
    _, exit_status, usage = os.wait4(build.pid, 0)
    if exit_status != 0:
        raise subprocess.CalledProcessError(exit_status, build.args)
    return usage.ru_utime + usage.ru_stime


def measure_round(compiler: str) -> list[float]:
    with tempfile.TemporaryDirectory() as directory:
        builds = [start_build(compiler, name, directory) for name in ("tensorspan", "pybind11")]
        return [wait_for_cpu_seconds(build) for build in builds]


def measure_compiler(compiler: str, core: int) -> str:
    # The machine's speed drifts, so both builds share one core and see the same conditions.
    os.sched_setaffinity(0, {core})  # of this thread, and so of its child processes
    rounds = [measure_round(compiler) for _ in range(ROUND_COUNT)]
    ratio = statistics.median(subject / baseline for subject, baseline in rounds)
    seconds = min(baseline for _, baseline in rounds)
    cells = (f"{ratio * seconds:.1f} s", f"{seconds:.1f} s", f"{ratio:.2f}")
    return format_row(Path(compiler).name, *cells)


def main() -> None:
    compilers = ("g++", str(ensure_environment("compilers") / "bin/clang++"))
    lines = [format_header("Compiler", "tensorspan", "pybind11", "Ratio")]
    with ThreadPoolExecutor() as pool:
        lines += pool.map(measure_compiler, compilers, cycle(os.sched_getaffinity(0)))
    print("\n".join(lines))
    replace_section(ROOT / "docs/performance.md", "compile", "\n".join(lines))


if __name__ == "__main__":
    main()
