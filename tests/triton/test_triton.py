"""Runs the checks that need Triton's own Python, with NumPy 1.26 and the installed wheel."""

import subprocess
import sys

import pytest
from environment import ROOT
from triton_python import ensure_installed


@pytest.mark.parametrize(
    "files",
    [
        ["tests/triton/integration/check_server.py"],
        ["tests/triton/integration/check_client.py"],
        ["tests/package/test_strings.py", "tests/package/test_copy_into.py"],
    ],
    ids=["server", "client", "package"],
)
def test_in_tritons_python(files):
    # -I and the new path hide the package that was built for this Python.
    path = "pythonpath=examples/triton tests/triton/integration tests/support"
    command = [ensure_installed(), "-I", "-m", "pytest", "-o", path, "-p", "no:cacheprovider"]
    subprocess.run([*command, *files], cwd=ROOT, check=True, timeout=300)


def test_the_example_prints_its_latencies():
    command = [sys.executable, ROOT / "examples/triton/run.py"]
    output = subprocess.check_output(command, text=True, timeout=600)
    unpatched, _, patched = output.partition("with tensorspan")
    assert all(kind in unpatched and kind in patched for kind in ("float64", "S5", "object", "U5"))
