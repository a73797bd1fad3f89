"""The Python counterpart of cpu_levels.hpp: selects CPU levels, and reports those that ran."""

import re

import pytest

LEVEL_NAMES = ["baseline", "avx2", "avx512"]


def use_cpu_level(request, limit_cpu_level):
    """The body of a fixture with `params=LEVEL_NAMES`. Skips a level that this CPU lacks."""
    level = LEVEL_NAMES.index(request.param)
    if limit_cpu_level(level) != level:
        pytest.skip(f"this CPU does not support {request.param}")
    request.node.user_properties.append(("cpu_level", request.param))
    yield
    limit_cpu_level(len(LEVEL_NAMES) - 1)


def report_cpu_levels(terminal_reporter):
    """Adds a line to pytest's summary, if a test that used `use_cpu_level` passed."""
    reports = terminal_reporter.stats.get("passed", [])
    levels = {dict(report.user_properties).get("cpu_level") for report in reports}
    used = " ".join(name for name in LEVEL_NAMES if name in levels)
    unused = " ".join(name for name in LEVEL_NAMES if name not in levels)
    if used:
        suffix = f" (not run: {unused})" if unused else ""
        terminal_reporter.write_line(f"CPU levels run: {used}{suffix}")


def parse_cpu_levels(output):
    """The levels that ran, according to a C++ test program's output."""
    report = re.search(r"^CPU levels run:([\w ]*)", output, re.MULTILINE)
    return report[1].split() if report else []
