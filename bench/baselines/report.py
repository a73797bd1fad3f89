"""Formats benchmark results as Markdown, and writes them into the documentation pages."""

from __future__ import annotations

import platform
import re
import statistics
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path


def format_duration(seconds: float) -> str:
    unit, scale = ("ns", 1e9) if seconds < 1e-6 else ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def format_ratio(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 10 else f"{ratio:.0f}x"


def compute_geometric_mean(ratios: Iterable[float]) -> float:
    return statistics.geometric_mean(ratios)


def format_row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def format_header(*names: str) -> str:
    return f"{format_row(*names)}\n{format_row(*['---'] * len(names))}"


def describe_machine() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = (
        f"Python {platform.python_version()}, NumPy {version('numpy')}, PyTorch {version('torch')}"
    )
    return f"{cpu[1] if cpu else platform.machine()}, {versions}"


def replace_section(page: Path, name: str, text: str) -> None:
    """Replaces the text between `<!-- name -->` and `<!-- end -->` in `page` with `text`."""
    before, start, rest = page.read_text().partition(f"<!-- {name} -->\n")
    page.write_text(f"{before}{start}{text}\n{rest[rest.index('<!-- end -->') :]}")
