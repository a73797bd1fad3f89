"""Process-level faults: a small stack, a thread that exits, and a second extension."""

import re
import subprocess
import sys

import pytest
from build_helpers import HEADERS
from environment import ROOT


def run_script(*arguments):
    path = [ROOT / "build/default/modules", ROOT / "tests/support"]
    prelude = f"import sys; sys.path[:0] = {list(map(str, path))}; import runpy; sys.argv.pop(0);"
    command = [sys.executable, "-c", f"{prelude} runpy.run_path(sys.argv[0], run_name='__main__')"]
    process = subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stdout[-500:] + process.stderr[-2000:]
    return process.stdout


def test_every_call_works_in_64_kib_of_stack():
    assert run_script(ROOT / "tests/support/small_stack.py").endswith("done\n")


def test_a_thread_may_exit_inside_any_hook():
    """`./dev long` runs the same script on the Pythons that end daemon threads this way."""
    assert run_script(ROOT / "tests/support/daemon_threads.py", "pthread_exit") == "done\n"


# These run no Python code, allocate no tracked object, and do not wait for the GIL.
DIRECT_CALLS = r"""
    Py\w*_(Check|CheckExact|CheckBuffer|Size|AsString|IsValid|IsSubtype|IsContiguous) |
    Py(Tuple|List)_GetItem | PyTuple_SetItem | PySequence_Fast_ITEMS | PyCapsule_[GS]etName |
    PyCapsule_GetPointer |
    Py_(TYPE|SIZE|INCREF|REFCNT|IsInitialized) | PyErr_(Occurred|ExceptionMatches) |
    PyLong_(From\w+|AsLongLongAndOverflow) | PyUnstable_Long_\w+ | PyComplex_\w+AsDouble |
    PyUnicode_([A-Z_]+|GetLength) | PyMem_\w+ | PyObject_Free | PyMutex_Unlock |
    PyGILState_GetThisThreadState
"""


def find_unguarded_calls(text):
    code = re.sub(r"//.*|call_foreign\(\[.*|PyObject\*", "", text)
    names = re.findall(r"\b(Py[A-Za-z]*_\w+)\(", code)
    return [name for name in names if not re.fullmatch(DIRECT_CALLS, name, re.VERBOSE)]


def test_every_call_that_can_run_python_code_is_guarded():
    assert find_unguarded_calls("if (PyObject_IsTrue(x)) return;") == ["PyObject_IsTrue"]
    found = {path.name: find_unguarded_calls(path.read_text()) for path in HEADERS.rglob("*.hpp")}
    assert {name: calls for name, calls in found.items() if calls} == {}


@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_two_extensions_of_one_version(scope, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"""
import importlib.util, os, shutil, sys
import numpy, pandas
original = importlib.util.find_spec("string_reader").origin
sys.setdlopenflags(os.RTLD_NOW | os.{scope})
for path in original, shutil.copy(original, {str(tmp_path)!r}):
    module = importlib.util.module_from_spec(
        importlib.util.spec_from_file_location("string_reader", path))
    print(module.read(pandas.DataFrame([["a", "b"], ["c", "d"]], index=["x", "y"]))[0])
""")
    assert run_script(script) == "[2, 2]\n[2, 2]\n"
