"""Code that must compile without diagnostics, and code that must not compile."""

import pytest
from build_helpers import HEADERS, WARNINGS, get_diagnostics, make_include_line, run_command


def make_translation_unit(code, header):
    return f"""#include <tensorspan/{header}>
        #include <string>
        #include <vector>
        namespace ts = tensorspan;
        void example(struct _object* object, std::vector<float> w) {{ {code}; }}"""


@pytest.mark.parametrize(
    "name", ["tensorspan", "dlpack", "arrow", "python", "mdspan", "throwing", "strings", "realtime"]
)
def test_public_headers_alone(name):
    """tests/long/ checks every header, with more compilers."""
    assert get_diagnostics(make_include_line(HEADERS / f"{name}.hpp"), *WARNINGS) == ""


CORE_MISUSE = {
    "ts::any_view().copy_into(std::vector<float>(3))": "must not be a temporary container",
    "ts::any_view().copy_into(std::as_const(w))": "must not be const",
    "std::string text; ts::any_view().copy_into(text)": "must hold bool, integers",
    "ts::any_view().as<const std::string>()": "element type must be a number",
    "ts::any_view().as<const float, 17>()": "rank is at most 16",
    "ts::any_view().as<const float, 2>().value()(0)": "one index for each axis",
}
PYTHON_MISUSE = {
    "ts::py::acquire(object)->view<const float>()": "name this result first",
    "ts::py::acquire(object).value().view<const float>()": "deleted",
    "ts::py::source s; s.view<const char>()": "element type must be a number",
    "ts::py::source s; s.borrow_or_copy(std::vector<float>())": "must not be a temporary",
    "ts::py::acquire_batch<float>(object)->values()": "name this result first",
    "ts::py::acquire_batch<float>(object).value()[0]": "deleted",
    "ts::py::to_python(w, {3})": "std::move it",
    "ts::py::to_python(std::span{w}, {3})": "owns its elements",
}


@pytest.mark.parametrize(("code", "message"), [*CORE_MISUSE.items(), *PYTHON_MISUSE.items()])
def test_misuse_is_one_short_error(code, message):
    header = "tensorspan.hpp" if code in CORE_MISUSE else "python.hpp"
    diagnostics = get_diagnostics(
        make_translation_unit(code, header), "-w", "-fno-diagnostics-show-caret"
    )
    errors = [line for line in diagnostics.splitlines() if "error:" in line]
    assert len(errors) == 1, diagnostics
    assert message in errors[0]
    assert len(diagnostics.splitlines()) <= 15, diagnostics


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (".preserve_on_error = false", set()),
        (".pad = 0", {"option_writer"}),
        (".scale = 2", {"option_writer", "scaler", "test_finite"}),
    ],
)
def test_only_the_options_in_use_are_compiled(options, expected, tmp_path):
    code = f"(void)ts::py::copy_into(object, w, {{{options}}})"
    mode = ("-c", "-o", tmp_path / "example.o")
    assert get_diagnostics(make_translation_unit(code, "python.hpp"), mode=mode) == ""
    symbols = run_command("nm", tmp_path / "example.o")
    assert {
        name for name in ("option_writer", "scaler", "test_finite") if name in symbols
    } == expected
