"""pip as a user runs it: in a clean venv, and for the examples' build requirements."""

import pytest
from build_helpers import (
    QUICK_BUILD,
    build_and_check_example,
    copy_examples,
    make_repository,
    run_command,
)
from triton_python import ensure_installed

USAGE_SCRIPT = """
import numpy as np, pathlib, tensorspan
out = np.empty(3, "f2")
tensorspan.copy_into([1, 2, 3], out)
print(out.tolist(), pathlib.Path(tensorspan.get_include(), "tensorspan/python.hpp").exists())
"""


def find_distribution(pattern):
    (package,) = (ensure_installed().parents[1] / "dist").glob(pattern)
    return package


@pytest.mark.parametrize("method", ["wheel", "sdist", "git"])
def test_installing_into_a_clean_venv(method, tmp_path):
    if method == "git":
        requirement = f"git+{make_repository(tmp_path / 'repository').as_uri()}"
    else:
        requirement = find_distribution("*.whl" if method == "wheel" else "*.tar.gz")
    run_command(ensure_installed(), "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    # With .env/ removed from PATH, pip has to fetch its own build tools.
    install = [python, "-m", "pip", "install", "--no-cache-dir", requirement]
    run_command(*install, PATH="/usr/bin:/bin", **QUICK_BUILD)
    assert run_command(python, "-I", "-c", USAGE_SCRIPT) == "[1.0, 2.0, 3.0] True\n"


@pytest.mark.parametrize("name", ["pybind11", "nanobind"])
def test_the_wheel_as_a_build_requirement(name, tmp_path):
    """With setuptools for pybind11, and with scikit-build-core for nanobind."""
    example = copy_examples(tmp_path) / "bindings" / name
    project = example / "pyproject.toml"
    requirement = f'"tensorspan @ {find_distribution("*.whl").as_uri()}"'
    project.write_text(project.read_text().replace('"tensorspan"', requirement))
    build_and_check_example(example, ensure_installed())
