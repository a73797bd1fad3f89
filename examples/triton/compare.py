"""Prints the latencies of float and string responses from a real server, without and with the fix.

Needs tensorspan, nvidia-pytriton and tritonclient[http] in this Python; run.py sets them up.
"""

from __future__ import annotations

import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
import tensorspan.triton
import tritonclient.http
from server import serve

MODELS = Path(__file__).resolve().parent / "models"
KINDS = ["float64", "S5", "object", "U5"]


def time_request(client: Any, kind: str) -> tuple[float, float]:
    """Returns one request's latency in milliseconds, as measured by the server and the client."""

    def get_server_nanoseconds() -> int:
        (model,) = client.get_inference_statistics("annotator")["model_stats"]
        return int(model["inference_stats"]["success"]["ns"])

    name = "scores" if kind == "float64" else "annotation"
    request = tritonclient.http.InferInput("kind", [1], "BYTES")
    request.set_data_from_numpy(np.array([kind], object))
    output = tritonclient.http.InferRequestedOutput(name)
    before = get_server_nanoseconds()
    start = time.perf_counter()
    client.infer("annotator", [request], outputs=[output]).as_numpy(name)
    elapsed = time.perf_counter() - start
    return (get_server_nanoseconds() - before) / 1e6, elapsed * 1e3


def print_latencies(title: str, kinds: list[str], rounds: int, environment: dict[str, str]) -> None:
    """Prints median latencies. `kinds` are interleaved, so that noise affects them equally."""
    with serve(MODELS, environment) as addresses:
        client = tritonclient.http.InferenceServerClient(addresses.http)
        samples = [[time_request(client, kind) for kind in kinds] for _ in range(rounds)]
        client.close()
    medians = [[statistics.median(times) for times in zip(*column)] for column in zip(*samples)]
    print(f"\n{title:20}{'server ms':>10}{'x float64':>11}{'client ms':>11}")
    for kind, (server, total) in zip(kinds, medians):
        print(f"  {kind:18}{server:10.2f}{server / medians[0][0]:11.2f}{total:11.2f}")


def main() -> None:
    print_latencies("without tensorspan", KINDS[:-1], 9, {"WITHOUT_TENSORSPAN": "1"})
    print(f"  {KINDS[-1]:18}{'rejected':>10}")
    tensorspan.triton.install()  # here, for the client
    print_latencies("with tensorspan", KINDS, 101, {})


if __name__ == "__main__":
    main()
