"""Free-threaded Python, with the extensions under AddressSanitizer."""

import shutil

from build_helpers import HEADERS, run_command
from environment import ROOT, ensure_environment
from presets import under_asan


def test_eight_threads_convert_while_one_changes_a_list(tmp_path):
    prefix = ensure_environment("python3.14t")
    compiler = [ensure_environment("sanitizers") / "bin/clang++", "-std=c++20", "-shared", "-fPIC"]
    compiler += ["-g1", "-fsanitize=address", f"-I{HEADERS.parent}"]
    compiler += [f"-I{prefix / 'include/python3.14t'}"]
    package = shutil.copytree(ROOT / "python/tensorspan", tmp_path / "tensorspan")
    run_command(*compiler, *ROOT.glob("python/src/*.cpp"), "-o", package / "_native.so")
    run_command(*compiler, ROOT / "tests/python/probe.cpp", "-o", tmp_path / "probe.so")

    # This Python's allocator cannot be replaced, but can overwrite what is freed.
    variables = {**under_asan(), "PYTHONMALLOC": "debug"}
    variables["PYTHONPATH"] = f"{tmp_path}:{ROOT / 'tests/support'}"
    print(run_command(prefix / "bin/python", ROOT / "tests/long/threads.py", **variables))
