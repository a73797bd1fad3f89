"""tests/linkage/ with other compilers and flags."""

import pytest
from environment import ensure_environment
from linkage_helpers import build_objects, check_linkage, link_and_run


def test_optimised_gcc(tmp_path):
    check_linkage(tmp_path, "g++", "-O2")


@pytest.mark.parametrize("optimization", ["-O0", "-O2"])
def test_clang(optimization, tmp_path):
    check_linkage(tmp_path, ensure_environment("compilers") / "bin/clang++", optimization)


def test_lto_finds_no_odr_violation(tmp_path):
    flags = ["-O0", "-flto", "-flto-partition=one", "-Werror=odr", "-Werror=lto-type-mismatch"]
    link_and_run(build_objects(tmp_path, "g++", flags), "g++", flags)


def test_types_link_without_gnu_extensions(tmp_path):
    link_and_run(build_objects(tmp_path, "g++", ["-O0", "-DTENSORSPAN_GNU=0"]), "g++", [])
