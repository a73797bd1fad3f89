"""The C++ tests with other compilers, CPUs and systems. `./dev test` uses the system's own."""

import sys

import pytest
import qemu_trace
from bochs import run_in_bochs
from build_helpers import run_command
from cpu_levels import parse_cpu_levels
from presets import (
    PORTABLE,
    build,
    cross_build_catch2,
    get_build_directory,
    install_from_debian,
    run_ctest,
)

HOST_TESTS = [*PORTABLE, "kernels_fast_math", "fuzz_layouts", "tensorflow_conda"]


def test_oldest_gcc():
    install_from_debian("g++-12", "g++-12")
    build("gcc12", HOST_TESTS)
    run_ctest("gcc12", HOST_TESTS)


def test_newest_clang():
    build("clang", [*HOST_TESTS, "interop"])
    run_ctest("clang", [*HOST_TESTS, "interop"])


def test_scalar_target():
    programs = ["kernels_default", "strings_default"]
    build("scalar", programs)
    run_ctest("scalar", programs)


def build_for_aarch64(targets):
    install_from_debian("qemu-aarch64", "qemu-user")
    install_from_debian("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
    cross_build_catch2("aarch64", "Linux", "aarch64-linux-gnu-g++")
    build("aarch64", targets)


def test_aarch64():
    build_for_aarch64(PORTABLE)
    run_ctest("aarch64", PORTABLE)


def test_neon_instruction_budgets():
    build_for_aarch64(["cost"])
    output = run_command(
        sys.executable, qemu_trace.__file__, get_build_directory("aarch64") / "tests/cost/cost"
    )
    print(output)
    assert "instructions: neon" in output


def test_windows(tmp_path):
    compiler = "x86_64-w64-mingw32-g++-posix"
    install_from_debian("wine", "wine", "wine64")
    install_from_debian(compiler, "g++-mingw-w64-x86-64-posix")
    cross_build_catch2("mingw", "Windows", compiler)
    build("mingw", PORTABLE)
    # Not in the checkout: a prefix links to /, and building a source package would traverse it.
    wine = {"WINEPREFIX": str(tmp_path), "WINEDEBUG": "-all"}
    run_command("wineboot", "--init", **wine)
    run_ctest("mingw", PORTABLE, **wine)


# Without AVX; with AVX but not AVX2; with AVX2 but not AVX-512. An unsupported instruction faults.
@pytest.mark.parametrize("cpu", ["core2duo", "SandyBridge", "Haswell"])
def test_older_x86_cpus(cpu):
    install_from_debian("qemu-x86_64", "qemu-user")
    programs = ["core/core", "strings/strings_default", "fuzz/fuzz_kernels", "fuzz/fuzz_strings"]
    if cpu == "core2duo":
        programs += ["kernels/kernels_default", "realtime/realtime", "fuzz/fuzz_structs"]
    for program in programs:
        run_command("qemu-x86_64", "-cpu", cpu, get_build_directory("default") / "tests" / program)


def test_avx512():
    """Runs natively if this CPU has AVX-512, and otherwise under Bochs with fewer random trials."""
    directory = get_build_directory("default") / "tests"
    commands = [
        [directory / "cost/cost"],
        [directory / "strings/strings_default"],
        [directory / "fuzz/fuzz_strings"],
        [directory / "kernels/kernels_default", "~[large]"],
    ]
    if "avx512" in parse_cpu_levels(run_command(directory / "fuzz/fuzz_strings")):
        results = [(0, run_command(*command)) for command in commands]
        print(*(output for _, output in results))
    else:
        results = run_in_bochs(commands, TEST_CPU_LEVEL="avx512", TEST_TRIAL_DIVISOR="7")
    for command, (_, output) in zip(commands, results):
        assert "avx512" in parse_cpu_levels(output), f"{command[0]} did not run AVX-512:\n{output}"
    assert [exit_status for exit_status, _ in results] == [0] * len(commands)
