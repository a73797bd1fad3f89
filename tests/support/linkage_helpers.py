"""Builds tests/linkage/ with two -march levels, and links the objects crosswise."""

import re
from pathlib import Path

from build_helpers import HEADERS, WARNINGS, run_command
from environment import ROOT

DIRECTORY = ROOT / "tests/linkage"
ISA_TAGS = {"x86-64": "isa_base", "x86-64-v3": "isa_haswell"}
# An aggregate cannot declare its constructor, so an unoptimised build may emit the implicit one.
IMPLICIT_CONSTRUCTOR = r"_ZN10tensorspan\d+v\w+?(12copy_options|4part)C[125]Ev"


def build_objects(directory, compiler, flags):
    """Returns the object file for each translation unit and -march level."""
    objects = {}
    for name in ("caller", "callee"):
        for level in ISA_TAGS:
            objects[name, level] = directory / f"{name}-{level}.o"
            options = ["-std=c++20", *WARNINGS, *flags, f"-march={level}", f"-I{HEADERS.parent}"]
            source = DIRECTORY / f"{name}.cpp"
            run_command(compiler, *options, "-c", source, "-o", objects[name, level])
    return objects


def link_and_run(objects, compiler, flags):
    for caller_level, callee_level in (ISA_TAGS, reversed(ISA_TAGS)):
        inputs = objects["caller", caller_level], objects["callee", callee_level]
        program = inputs[0].with_suffix("")
        run_command(compiler, *flags, *inputs, "-o", program)
        if "avx2" in Path("/proc/cpuinfo").read_text():
            assert run_command(program) == "done\n"


def list_library_functions(object_file):
    """Returns the mangled name of each inline function of tensorspan that the file defines."""
    symbols = run_command("nm", "--defined-only", object_file)
    return re.findall(r"(?m) W (_ZZ*N[KRO]*10tensorspan\w+)$", symbols)


def check_linkage(directory, compiler, optimization):
    """Asserts that the data types link, and that each function names its instruction set."""
    objects = build_objects(directory, compiler, [optimization])
    link_and_run(objects, compiler, [])
    for (_, level), object_file in objects.items():
        functions = list_library_functions(object_file)
        assert functions
        untagged = [name for name in functions if ISA_TAGS[level] not in name]
        if optimization == "-O0":
            untagged = [name for name in untagged if not re.fullmatch(IMPLICIT_CONSTRUCTOR, name)]
        assert untagged == [], untagged
