"""Runs the tests under Clang's sanitizers, and measures their line coverage of include/."""

import collections
import re
import sys
from pathlib import Path

import pytest
from build_helpers import HEADERS, run_command
from environment import ROOT, ensure_environment
from presets import PORTABLE, build, get_build_directory, run_ctest, under_asan

PROGRAMS = [*PORTABLE, "fuzz_layouts", "interop", "tensorflow_conda", "tensorflow_cpp_api"]
EXTENSIONS = ["probe", "string_reader", "tensorspan_native", "casters_pybind11", "casters_nanobind"]
PYTHON_TESTS = ["python", "strings", "package", "safety", "adoption/test_casters.py"]
# These run builds, or limit the address space, which AddressSanitizer needs.
EXCLUDED_TESTS = ["package/test_distribution.py", "safety/test_size_limits.py"]


def test_cpp_under_tsan():
    names = ["core", "kernels_default", "strings_default", "realtime"]
    build("tsan", names)
    run_ctest("tsan", names)


@pytest.fixture(scope="module")
def profiles(tmp_path_factory):
    return tmp_path_factory.mktemp("profiles")


@pytest.fixture(scope="module")
def cpp_run(profiles):
    build("asan", PROGRAMS)
    profile = str(profiles / "%m.profraw")
    run_ctest("asan", PROGRAMS, LLVM_PROFILE_FILE=profile, TEST_TRIAL_DIVISOR="7")


@pytest.fixture(scope="module")
def python_run(profiles):
    build("asan", EXTENSIONS)
    # This replaces pytest.ini's path, on which the default build comes first.
    options = ["-o", "pythonpath=build/asan/modules tests/support tools", "--capture=sys", "-rs"]
    options += [f"--ignore=tests/{name}" for name in EXCLUDED_TESTS]
    variables = {**under_asan(), "LLVM_PROFILE_FILE": str(profiles / "%m.profraw")}
    tests = [f"tests/{name}" for name in PYTHON_TESTS]
    return run_command(sys.executable, "-m", "pytest", *options, *tests, cwd=ROOT, **variables)


def test_python_under_asan_and_ubsan(python_run):
    assert " passed" in python_run
    skips = [line for line in python_run.splitlines() if line.startswith("SKIPPED")]
    assert [line for line in skips if "this CPU" not in line] == []


def count_line_executions(profiles):
    """Returns the execution count of each code line of include/, summed over all programs."""
    tools, build_directory = ensure_environment("sanitizers") / "bin", get_build_directory("asan")
    merged = build_directory / "merged.profdata"
    run_command(tools / "llvm-profdata", "merge", *profiles.iterdir(), "-o", merged)
    programs = [path for name in PROGRAMS for path in build_directory.glob(f"tests/*/{name}")]
    counts = collections.Counter()
    for binary in [*programs, *build_directory.glob("modules/**/*.so")]:
        options = ["--format=lcov", "--skip-functions", "--skip-branches"]
        report = run_command(
            tools / "llvm-cov", "export", binary, *options, "--instr-profile", merged
        )
        for record in report.split("SF:")[1:]:
            name, *lines = record.splitlines()
            if (header := Path(name).resolve()).is_relative_to(HEADERS):
                for line_number, count in (
                    line[3:].split(",") for line in lines if line[:3] == "DA:"
                ):
                    counts[header, int(line_number)] += int(count)
    return counts


@pytest.mark.usefixtures("cpp_run", "python_run")
def test_cpp_under_asan_and_ubsan_and_line_coverage(profiles):
    counts = count_line_executions(profiles)
    missed = sorted(line for line, count in counts.items() if count == 0)
    listing = "".join(
        f"{header.relative_to(ROOT)}:{line_number}\n" for header, line_number in missed
    )
    (get_build_directory("asan") / "missed_lines.txt").write_text(listing)
    print(f"{len(counts) - len(missed)} of {len(counts)} lines ran")
    # A header that no test includes would be absent from the report.
    statement = re.compile(r"^[^/\n]*\breturn ", re.MULTILINE)
    with_code = {
        header for header in HEADERS.rglob("*.hpp") if statement.search(header.read_text())
    }
    assert with_code - {header for header, _ in counts} == {HEADERS / "detail/simd/neon.hpp"}
    assert len(missed) <= 0.05 * len(counts)
