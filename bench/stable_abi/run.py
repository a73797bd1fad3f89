"""Times the pip package as built for one Python and for the stable ABI. Writes docs/install.md."""

from __future__ import annotations

import importlib.util
import sys
from types import ModuleType

import numpy as np
import torch
from environment import ROOT, ensure_environment, run_or_exit
from report import (
    describe_machine,
    format_duration,
    format_header,
    format_ratio,
    format_row,
    replace_section,
)
from timing import Call, time_interleaved

SIZE = 1792
VALUES = np.arange(SIZE, dtype=np.float32)
OUT = np.empty_like(VALUES)


def build_module(name: str, *options: str) -> ModuleType:
    directory = ROOT / "build" / "stable_abi" / name
    install = ["pip", "install", "--quiet", "--no-deps", "--reinstall", "--target", str(directory)]
    run_or_exit(
        ensure_environment("installers") / "bin" / "uv",
        *install,
        "--python",
        sys.executable,
        *options,
        ROOT,
    )
    (library,) = directory.glob("tensorspan/_native*.so")
    spec = importlib.util.spec_from_file_location("_native", library)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def make_calls(module: ModuleType) -> dict[str, Call]:
    def copy(source: object) -> None:
        module.copy_into(source, OUT)

    return {
        "`copy_into`, a NumPy array": Call(copy, VALUES),
        "`copy_into`, a PyTorch tensor": Call(copy, torch.from_numpy(VALUES)),
        "`copy_into`, a list of floats": Call(copy, VALUES.tolist()),
        "`pack_strings`, a list of `str`": Call(module.pack_strings, list(map(str, range(SIZE)))),
    }


def main() -> None:
    full, stable = (
        make_calls(build_module("full")),
        make_calls(build_module("stable", "-Cwheel.py-api=cp311")),
    )
    lines = [format_header(f"{SIZE:,} values", "Full API", "Stable ABI", "Ratio")]
    for name in full:
        full_seconds, stable_seconds = time_interleaved(
            {"full": full[name], "stable": stable[name]}, rounds=30
        ).values()
        lines.append(
            format_row(
                name,
                format_duration(full_seconds),
                format_duration(stable_seconds),
                format_ratio(stable_seconds / full_seconds),
            )
        )
    text = "\n".join([*lines, "", f"{describe_machine()}."])
    print(text)
    replace_section(ROOT / "docs" / "install.md", "stable_abi", text)


if __name__ == "__main__":
    main()
