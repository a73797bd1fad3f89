#!/usr/bin/env python3
"""Installs a Triton server and this checkout into .env/triton, then runs compare.py there."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent

if __name__ == "__main__":
    installer = HERE.parents[1] / "tools" / "triton_python.py"
    sys.exit(subprocess.call([sys.executable, installer, HERE / "compare.py"]))
