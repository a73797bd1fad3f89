"""Applies one mutation at a time to a copy of the tree. A test of `./dev test` must then fail."""

import subprocess
import sys

import pytest
from build_helpers import make_repository, run_command
from environment import ROOT

# The targets to build, and the command that must fail.
KERNELS = (["kernels_default"], ["build/default/tests/kernels/kernels_default", "--abort"])
STRINGS = (["strings_default"], ["build/default/tests/strings/strings_default", "--abort"])
CORE = (["core"], ["build/default/tests/core/core"])
PYTHON = (
    ["probe", "tensorspan_native"],
    [sys.executable, "-m", "pytest", "--exitfirst", "tests/python"],
)

# The suite, the header, its original text and the replacement.
MUTATIONS = {
    "ties round away from zero": (
        KERNELS, "detail/kernels/ieee.hpp", "shift_right<u32>(v, format::shift) & 1;", "1;"),
    "the fast path accepts its first rare value": (
        KERNELS, "detail/kernels/vector_converter.hpp", "(limit >> shift) - 1", "limit >> shift"),
    "the fallback discards earlier errors": (
        KERNELS, "detail/kernels/map.hpp", "is_valid = op.is_valid();", "is_valid = true;"),
    "a later stage discards an error": (
        KERNELS, "detail/execute/conversion.hpp", "is_valid &= kernel", "is_valid = kernel"),
    "a later tile discards an error": (
        KERNELS, "detail/execute/executor.hpp", "is_valid &= plan.store", "is_valid = plan.store"),
    "a later burst discards an error": (
        KERNELS, "detail/execute/tile.hpp", "is_valid &=\n", "is_valid =\n"),
    "a later section discards an error": (
        KERNELS, "detail/execute/tile.hpp", "is_valid &= assemble", "is_valid = assemble"),
    "the remainder of the sections is not copied": (
        KERNELS, "detail/execute/executor.hpp", "if (extent == 0)", "if (extent < unit)"),
    "the first tile skips its partial cache line": (
        KERNELS, "detail/execute/tile.hpp", "origin.columns) != 0", "origin.columns) >= 0"),
    "a shuffle reads past the end": (
        KERNELS, "detail/plan/gather.hpp", "(excess + step - 1) / step", "excess / step"),
    "validation skips the last partial block": (
        KERNELS, "detail/execute/validate.hpp", "first < split.extent;", "first < 1;"),
    "uint16 always fits float16": (
        KERNELS, "cast.hpp", "source.kind != 'f' || ", ""),
    "the floating-point mode is not restored": (
        KERNELS, "detail/simd/float_mode.hpp", "write_mode(saved_);", "set_default_mode();"),
    "overlap ignores the element size": (
        CORE, "detail/layout.hpp", "offset + element_size}", "offset + (element_size > 0)}"),
    "tasks drop the remainder": (
        CORE, "detail/plan/tasks.hpp", "task.count ? 1 : 0)", "task.count ? 0 : 0)"),
    "the scale is read at the offset's index": (
        KERNELS, "detail/options/transform.hpp", "get_rows(get_scale_index(operand)",
        "get_rows(get_offset_index(operand)"),
    "round truncates": (
        KERNELS, "detail/kernels/vector_converter.hpp", "constexpr (Rounds)", "constexpr (false)"),
    "require_finite skips the last vector": (
        KERNELS, "detail/kernels/finite.hpp", "floats.data + last)", "floats.data)"),
    "a padded transposition reads past its rows": (
        KERNELS, "detail/kernels/transpose.hpp", "job.remaining.rows < margin", "false"),
    "float64 loses its sticky bit on the way to float16": (
        KERNELS, "detail/kernels/vector_converter.hpp", "u64{29}", "u64{0}"),
    "a gather skips its last block": (
        KERNELS, "detail/kernels/move.hpp", "(input + last * stride, output + last * size)",
        "(input, output)"),
    "a DLPack copy is writable": (
        CORE, "dlpack.hpp", "(read_only_flag | copied_flag)", "read_only_flag"),
    "U+0800 takes two bytes": (
        STRINGS, "detail/strings/utf8.hpp", "encode_above(0x7ff,", "encode_above(0x800,"),
    "bytes past an item are stored": (
        STRINGS, "detail/strings/fixed.hpp", "0xff, static_cast<std::size_t>(run.item_size)",
        "0xff, Size"),
    "a table's own offset is ignored": (
        PYTHON, "detail/arrow/tensor_reader.hpp", "rows.start(), rows.count}", "0, rows.count}"),
    "nulls are skipped by unaligned words": (
        PYTHON, "detail/arrow/slice.hpp", "index % 8 == 0 && ", ""),
    "integers past 2^53 pass through a double": (
        PYTHON, "detail/python/numbers/run.hpp", "value <= 1LL << 53", "value <= 1LL << 54"),
    "a shrunk storage is measured from its start": (
        PYTHON, "detail/python/producers/torch.hpp", "bounds(view, start,", "bounds(view, 0,"),
    "broadcast arrays are writable": (
        PYTHON, "detail/python/producers/numpy.hpp", " | warns_on_write_flag", ""),
    "a decimal is rounded twice": (
        PYTHON, "detail/decimal.hpp", "bits << 36 != 0", "bits != 0"),
}  # fmt: skip


def run_suite(tree, suite):
    """Returns whether the suite passes. A failed build raises, since it detects no mutation."""
    targets, command = suite
    run_command("cmake", "--build", "build/default", "--target", *targets, cwd=tree)
    return subprocess.run(command, cwd=tree, capture_output=True).returncode == 0


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = make_repository(tmp_path_factory.mktemp("tree"))
    (root / ".env").symlink_to(ROOT / ".env")
    run_command("cmake", "--preset", "default", "-DCMAKE_CXX_FLAGS=-O1", cwd=root)
    for suite in (KERNELS, STRINGS, CORE, PYTHON):
        assert run_suite(root, suite), f"{suite} fails with no mutation"
    return root


@pytest.mark.parametrize("name", MUTATIONS)
def test_the_mutation_is_detected(tree, name):
    suite, path, original, replacement = MUTATIONS[name]
    header = tree / "include/tensorspan" / path
    text = header.read_text()
    assert text.count(original) == 1
    header.write_text(text.replace(original, replacement))
    try:
        assert not run_suite(tree, suite)
    finally:
        header.write_text(text)
