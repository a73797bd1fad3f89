"""The framework-free tests on each Python, with NumPy from 1.26 to the newest.

Each run executes the same tests, so each Python must produce the same results.
"""

import sys

import pytest
from build_helpers import EXAMPLE_CHECK, EXAMPLE_ERROR, HEADERS, QUICK_BUILD, WARNINGS, run_command
from environment import ROOT, ensure_environment

TESTS = [
    "tests/python/test_numpy.py",
    "tests/python/test_protocols.py",
    "tests/python/test_sequences.py",
    "tests/package/test_copy_into.py",
    "tests/package/test_strings.py",
]


def get_python(version):
    return (
        sys.executable
        if version == "3.13"
        else ensure_environment(f"python{version}") / "bin" / "python"
    )


def build_modules(version, directory, *, stable):
    """Builds the probe, the C API example and the pip package into `directory`."""
    python = get_python(version)
    include = run_command(python, "-c", "import sysconfig; print(sysconfig.get_path('include'))")
    flags = ["-std=c++20", "-shared", "-fPIC", *WARNINGS, f"-isystem{include.strip()}"]
    flags += [f"-I{HEADERS.parent}", f"-iquote{directory}"]
    flags += ["-DPy_LIMITED_API=0x030b0000"] if stable else []
    run_command(python, ROOT / "tools/amalgamate.py", directory / "tensorspan.hpp")
    run_command("c++", *flags, ROOT / "tests/python/probe.cpp", "-o", directory / "probe.so")
    example = ROOT / "examples/bindings/c_api/module.cpp"
    run_command("c++", *flags, example, "-o", directory / "nearest.so")

    uv = ensure_environment("installers") / "bin" / "uv"
    options = ["--python", python, "--no-deps", "--reinstall", "--target", directory]
    options += ["-Cwheel.py-api=cp311"] if stable else []
    run_command(uv, "pip", "install", *options, ROOT, **QUICK_BUILD)
    return directory


def run_tests(version, modules):
    python = get_python(version)
    assert run_command(python, "-c", EXAMPLE_CHECK, cwd=modules) == EXAMPLE_ERROR
    # This replaces pytest.ini's path, on which the main environment's own build comes first.
    options = ["-o", f"pythonpath={modules} tests/support", "-p", "no:cacheprovider"]
    numpy = run_command(python, "-c", "import numpy; print(numpy.__version__)").strip()
    if numpy.startswith("1."):  # the last ml_dtypes for NumPy 1 has no complex32
        options += ["--deselect", "tests/python/test_numpy.py::test_half_precision_complex"]
    print("NumPy", numpy)
    script = ROOT / "tests/support/daemon_threads.py"
    assert run_command(python, script, PYTHONPATH=str(modules)) == "done\n"
    print(run_command(python, "-m", "pytest", *options, *TESTS, cwd=ROOT).splitlines()[-1])


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.14", "3.14t"])
def test_the_full_api(version, tmp_path):
    """`./dev test` covers 3.13."""
    run_tests(version, build_modules(version, tmp_path, stable=False))
    if version.endswith("t"):
        script = "import probe, tensorspan, sys; print(sys._is_gil_enabled())"
        assert run_command(get_python(version), "-c", script, cwd=tmp_path) == "False\n"


@pytest.fixture(scope="module", params=["3.11", "3.14"], ids="built_on_{}".format)
def stable_modules(request, tmp_path_factory):
    directory = build_modules(request.param, tmp_path_factory.mktemp("abi3"), stable=True)
    assert (directory / "tensorspan/_native.abi3.so").exists()
    return directory


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14"])
def test_one_stable_abi_build(version, stable_modules):
    run_tests(version, stable_modules)
