"""Downloads Annoy, builds it with and without the change, and loads both into this process."""

from __future__ import annotations

import importlib.util
import shutil
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import change
from environment import ROOT, run_or_exit

BUILD_DIRECTORY = ROOT / "build" / "annoy"
REQUIREMENT = (
    "annoy==1.17.3 --hash=sha256:9cbfebefe0a5f843eba29c6be4c84d601f4f41ad4ded0486f1b88c3b07739c15"
)
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")


def download_source() -> Path:
    package = BUILD_DIRECTORY / "annoy-1.17.3.tar.gz"
    if not package.exists():
        BUILD_DIRECTORY.mkdir(parents=True, exist_ok=True)
        requirements_file = BUILD_DIRECTORY / "requirement.txt"
        requirements_file.write_text(REQUIREMENT)
        run_or_exit(
            *PIP,
            "download",
            "--no-deps",
            "--no-binary=annoy",
            "--requirement",
            requirements_file,
            "--dest",
            BUILD_DIRECTORY,
        )
    return package


def build_annoy(package: Path, name: str) -> Any:
    """Builds through Annoy's own setup.py, and returns its index class."""
    directory = BUILD_DIRECTORY / name
    shutil.rmtree(directory, ignore_errors=True)
    with tarfile.open(package) as archive:
        archive.extractall(directory, filter="data")
    if name == "patched":
        change.apply_patch(directory / "annoy-1.17.3")
    run_or_exit(
        *PIP,
        "install",
        "--root-user-action=ignore",
        "--no-deps",
        "--target",
        directory / "installed",
        directory / "annoy-1.17.3",
    )

    [library] = (directory / "installed" / "annoy").glob("annoylib*")
    spec = importlib.util.spec_from_file_location(f"{name}.annoylib", library)
    assert spec is not None
    return importlib.util.module_from_spec(spec).Annoy


def build_stock_and_patched() -> list[Any]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(build_annoy, [download_source()] * 2, ["stock", "patched"]))
