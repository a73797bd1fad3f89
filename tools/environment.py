"""Makes the environments that tools/environments/ describes, in the git-ignored .env/.

A description lists conda-forge packages under [conda] and PyPI packages under [pip]. Without a
[conda] section the environment is a venv of the running Python.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run_or_exit(*command: str | Path, cwd: Path = ROOT, env: dict[str, str] | None = None) -> None:
    """Runs a command, and exits if it fails."""
    code = subprocess.run(command, cwd=cwd, env=env).returncode
    if code != 0:
        sys.exit(f"failed with code {code}: {' '.join(map(str, command))}")


def parse_section(description: str, name: str) -> list[str]:
    lines = description.partition(f"[{name}]\n")[2].partition("\n[")[0].splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def ensure_environment(name: str) -> Path:
    """Returns the directory of environment `name`, recreating it if its description changed."""
    description = (ROOT / "tools" / "environments" / f"{name}.txt").read_text()
    prefix = (ROOT / ".env").resolve() / name
    stamp = prefix / "description.txt"
    if stamp.exists() and stamp.read_text() == description:
        return prefix

    print(f"Setting up .env/{name} ...", flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    python = prefix / "bin" / "python"
    if conda := parse_section(description, "conda"):
        run_or_exit(
            ensure_environment("installers") / "bin" / "python",
            ROOT / "tools" / "conda.py",
            prefix,
            *conda,
        )
    else:
        run_or_exit(sys.executable, "-m", "venv", prefix)
    if packages := parse_section(description, "pip"):
        if name == "installers":
            run_or_exit(python, "-m", "pip", "install", "--quiet", *packages)
        else:
            uv = ensure_environment("installers") / "bin" / "uv"
            run_or_exit(uv, "pip", "install", "--quiet", "--python", python, *packages)
    stamp.write_text(description)
    return prefix


def get_environment_variables(name: str) -> dict[str, str]:
    """Returns os.environ with the programs of environment `name` first on PATH."""
    return {
        **os.environ,
        "PATH": f"{ensure_environment(name) / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
