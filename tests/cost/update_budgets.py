"""Rewrites the budgets in instructions_test.cpp from the `cost` output on standard input.

Targets and loops that the input does not mention keep their budgets.
"""

import math
import re
import sys
from pathlib import Path

TABLE_FILE = Path(__file__).with_name("instructions_test.cpp")
TARGETS = ["sse2", "avx2", "avx512", "neon"]
MARGIN = 1.25


def main():
    counts = re.findall(r"^instructions: (\w+) +([\d.]+) (.+)$", sys.stdin.read(), re.MULTILINE)
    if not counts:
        raise SystemExit("standard input has no line that starts with 'instructions:'")
    source = TABLE_FILE.read_text()
    for target, count, name in counts:
        row = re.search(rf'{{"{re.escape(name)}", +{{(.*?)}}', source)
        budgets = [float(cell) for cell in row[1].split(",")]
        budgets[TARGETS.index(target)] = math.ceil(float(count) * MARGIN * 100) / 100
        cells = ", ".join(f"{budget:6.{2 if budget < 100 else 0}f}" for budget in budgets)
        source = source[: row.start(1)] + cells + source[row.end(1) :]
    TABLE_FILE.write_text(source)
    print(f"Updated {len(counts)} budgets in {TABLE_FILE}")


if __name__ == "__main__":
    main()
