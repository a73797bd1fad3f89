"""Times the runner against the usual pattern, and the real-time callback.

./dev bench tensorflow [runs | tensors | callback]
"""

import json
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build" / "default"
CONFIGS = ["default", "calling_thread", "single_threaded"]
ROUNDS = 5


def run_benchmark(program: str, *arguments: str) -> str:
    command = [BUILD / "bench" / "tensorflow" / f"bench_tensorflow_{program}", BUILD / "models"]
    process = subprocess.run([*map(str, command), *arguments], capture_output=True, text=True)
    if process.returncode != 0:
        sys.exit(process.stderr)
    return process.stdout


def compare_runs() -> None:
    """Interleaves the configurations, so that drift in the machine's speed affects all equally."""
    flags = ["format=json", "min_time=0.1s", "min_warmup_time=0.05"]
    samples: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for config in CONFIGS * ROUNDS:
        report = run_benchmark("runs", config, *(f"--benchmark_{flag}" for flag in flags))
        for row in json.loads(report)["benchmarks"]:
            if "error_message" in row:
                sys.exit(row["error_message"])
            model, variant = row["name"].split("/")[:2]
            samples[model, config, variant].append(row["real_time"])

    print("Median microseconds, and the speed-up over the usual pattern with the default config\n")
    print("| Model | Config | Usual pattern | Runner, into a span | Runner, viewed |")
    print("|---|---|---|---|---|")
    for model in dict.fromkeys(key[0] for key in samples):
        baseline = statistics.median(samples[model, "default", "usual"])
        for config in CONFIGS:
            times = [
                statistics.median(samples[model, config, variant])
                for variant in ["usual", "span", "view"]
            ]
            cells = " | ".join(f"{time:,.1f} ({baseline / time:.2f}x)" for time in times)
            print(f"| {model} | {config} | {cells} |")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["runs", "tensors", "callback"]
    if "runs" in parts:
        compare_runs()
    if "tensors" in parts:
        print(run_benchmark("tensors", "--benchmark_min_time=0.2s"), end="")
    if "callback" in parts:
        print(run_benchmark("callback"), end="")
