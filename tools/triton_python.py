"""Runs the Python of .env/triton, with this checkout installed: triton_python.py ARGUMENT..."""

from __future__ import annotations

import hashlib
import sys
from pathlib import Path

from environment import ROOT, ensure_environment, run_or_exit

SOURCES = ["pyproject.toml", "CMakeLists.txt", "cmake/*", "include/**/*", "python/*", "python/*/*"]
SOURCES += ["tools/amalgamate.py", "LICENSE"]


def hash_sources() -> str:
    files = sorted(path for pattern in SOURCES for path in ROOT.glob(pattern) if path.is_file())
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def ensure_installed() -> Path:
    """Returns the interpreter's path. Installs from an sdist and a wheel, as a release does."""
    prefix = ensure_environment("triton")
    python = prefix / "bin" / "python"
    stamp = prefix / "tensorspan.sha256"
    current = hash_sources()
    if not stamp.exists() or stamp.read_text() != current:
        print("Building tensorspan for .env/triton ...", flush=True)
        uv = ensure_environment("installers") / "bin" / "uv"
        dist = prefix / "dist"
        run_or_exit(uv, "build", "--quiet", "--clear", "--python", python, "--out-dir", dist, ROOT)
        install = ["pip", "install", "--quiet", "--reinstall-package", "tensorspan"]
        run_or_exit(uv, *install, "--python", python, *dist.glob("*.whl"))
        stamp.write_text(current)
    return python


if __name__ == "__main__":
    run_or_exit(ensure_installed(), *sys.argv[1:], cwd=Path.cwd())
