"""Each target in tests/fuzz/ under libFuzzer, for ten minutes or $FUZZ_SECONDS.

The corpus stays in build/fuzz/corpus/, and an input that fails is saved in build/fuzz/.
"""

import os

import pytest
from build_helpers import run_command
from presets import build, get_build_directory


@pytest.mark.parametrize("name", ["layouts", "structs", "strings", "kernels", "options"])
def test_fuzzing_finds_nothing(name):
    build("fuzz", [f"fuzz_{name}"])
    build_directory = get_build_directory("fuzz")
    (corpus := build_directory / "corpus" / name).mkdir(parents=True, exist_ok=True)
    seconds = os.environ.get("FUZZ_SECONDS", "600")
    options = [f"-max_total_time={seconds}", "-timeout=20", "-max_len=1024", "-len_control=0"]
    run_command(build_directory / f"tests/fuzz/fuzz_{name}", *options, corpus, cwd=build_directory)
