"""Times calls in interleaved rounds."""

from __future__ import annotations

import math
import random
import statistics
import time
import timeit
from collections.abc import Callable, Iterable
from typing import Any


class Call:
    """`function(*arguments, **keywords)` is timed. `prepare` runs before, untimed."""

    def __init__(
        self,
        function: Callable[..., object],
        *arguments: Any,
        prepare: Callable[[], object] = lambda: None,
        **keywords: object,
    ) -> None:
        self.keywords = keywords
        self.function, self.arguments, self.prepare = function, arguments, prepare

    def run(self) -> None:
        self.prepare()
        self.function(*self.arguments, **self.keywords)

    def measure_seconds(self, repeat_count: int) -> float:
        for _ in range(1 + repeat_count // 4):  # warms the caches for this call
            self.run()
        names = ", ".join("xy"[: len(self.arguments)])
        setup = f"f, {names} = call.function, *call.arguments"
        setup += "".join(f"; {name} = call.keywords['{name}']" for name in self.keywords)
        keywords = "".join(f", {name}={name}" for name in self.keywords)
        return (
            timeit.timeit(
                f"f({names}{keywords})", setup, number=repeat_count, globals={"call": self}
            )
            / repeat_count
        )


class FreshCall(Call):
    """Gives each call its own `make_argument()`, untimed, so that none finds what an earlier one
    has cached in it."""

    def __init__(self, function: Callable[[Any], object], make_argument: Callable[[], Any]) -> None:
        super().__init__(function)
        self.make_argument = make_argument

    def measure_seconds(self, repeat_count: int) -> float:
        arguments = [self.make_argument() for _ in range(repeat_count)]
        start = time.perf_counter()
        for argument in arguments:
            self.function(argument)
        return (time.perf_counter() - start) / repeat_count


def time_interleaved(
    calls: dict[str, Call], optional: Iterable[str] = (), rounds: int = 7
) -> dict[str, float]:
    """Returns seconds per call. `optional` calls 2.5x slower than the fastest are dropped early.

    A shared machine's speed drifts, so a minimum would favour the call with the least noise.
    Calls are compared within each round, and their medians are scaled to the fastest round.
    """
    # Measured twice, since one interruption would underestimate a short call's repeat count.
    initial_times = {
        name: min(call.measure_seconds(1), call.measure_seconds(1)) for name, call in calls.items()
    }
    repeat_counts = {name: max(1, int(0.001 / seconds)) for name, seconds in initial_times.items()}
    times = {
        name: initial_times[name]
        if repeat_counts[name] == 1
        else call.measure_seconds(repeat_counts[name])
        for name, call in calls.items()
    }
    fastest_optional = min((times[name] for name in optional), default=math.inf)
    remaining = [
        name for name in calls if name not in optional or times[name] < 2.5 * fastest_optional
    ]
    round_means = []
    relative_times: dict[str, list[float]] = {name: [] for name in remaining}
    for _ in range(rounds):
        random.shuffle(remaining)  # a call's time depends slightly on its predecessor
        round_times = {name: calls[name].measure_seconds(repeat_counts[name]) for name in remaining}
        round_means.append(statistics.geometric_mean(round_times.values()))
        for name, seconds in round_times.items():
            relative_times[name].append(seconds / round_means[-1])
    return times | {
        name: statistics.median(relative_times[name]) * min(round_means) for name in remaining
    }
