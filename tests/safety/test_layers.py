"""A header includes only from its own layer and those that it builds on."""

import re
from fnmatch import fnmatch

import pytest
from build_helpers import HEADERS

# Each layer's files, and the layers that it builds on directly. A file belongs to its first match.
LAYERS = {
    "base": (
        "detail/version detail/compiler detail/atomic_cell dtype status shape cast copy_options"
        " copy_strategy detail/callback detail/foreign_call detail/growable_array detail/linkage"
        " detail/optional_value detail/memory detail/layout aligned_allocator"
        " detail/extent_bounds detail/execute/entry_point",
        "",
    ),
    "throwing": ("throwing", "base"),
    "realtime": ("realtime detail/realtime/*", "base"),
    "simd": ("detail/simd/*", "base"),
    "kernels": ("detail/kernels/* destination", "simd"),
    "plan": ("detail/plan/*", "kernels"),
    "execute": ("detail/execute/* detail/indices", "plan"),
    "options": ("detail/options/*", "execute"),
    "views": (
        "any_view tensor_view copy_plan tensorspan detail/make_view detail/view_requirements",
        "options",
    ),
    "encodings": (
        "detail/decimal detail/dictionary detail/sparse detail/table",
        "views",
    ),
    "mdspan": ("mdspan", "views"),
    "strings": ("strings detail/strings/*", "views"),
    "dlpack": ("dlpack", "views"),
    "arrow strings": ("arrow/string* detail/arrow/string*", "arrow,strings"),
    "arrow": ("arrow* detail/arrow/*", "encodings"),
    "tensorflow strings": ("tensorflow/strings", "tensorflow,strings"),
    "tensorflow": ("tensorflow detail/tensorflow/*", "views"),
    "python strings": ("python/strings* detail/python/strings/*", "python,arrow strings"),
    "python": ("python* detail/python/*", "dlpack,arrow"),
    "pybind11": ("pybind11", "python,throwing"),
    "nanobind": ("nanobind", "python,throwing"),
}
# The one layer that may include each host's headers. All other headers are the standard library's.
HOSTS = {
    "Python.h": "python",
    **dict.fromkeys(
        ["xmmintrin.h", "emmintrin.h", "immintrin.h", "intrin.h", "arm_neon.h"], "simd"
    ),
    "tensorflow": "tensorflow",
    "pybind11": "pybind11",
    "nanobind": "nanobind",
}


def get_layer(header):
    name = header.relative_to(HEADERS).with_suffix("").as_posix()
    for layer, (patterns, _) in LAYERS.items():
        if any(fnmatch(name, pattern) for pattern in patterns.split()):
            return layer
    raise AssertionError(f"{name} is in no layer")


def get_allowed_layers(layer):
    return {layer}.union(
        *(get_allowed_layers(base) for base in LAYERS[layer][1].split(",") if base)
    )


def find_violations(header, text):
    layer = get_layer(header)
    for delimiter, name in re.findall(r'(?m)^\s*#\s*include\s*([<"])(.*?)[>"]', text):
        if delimiter == '"':
            allowed = get_layer((header.parent / name).resolve()) in get_allowed_layers(layer)
        else:
            allowed = re.fullmatch(r"\w+", name) or HOSTS.get(name.split("/")[0]) == layer
        if not allowed:
            yield f"{header.name} includes {name}"


def test_every_header_includes_only_allowed_layers():
    headers = list(HEADERS.rglob("*.hpp"))
    assert headers
    assert [
        violation for header in headers for violation in find_violations(header, header.read_text())
    ] == []


@pytest.mark.parametrize(
    ("header", "included"),
    [
        ("detail/kernels/map.hpp", '"../../any_view.hpp"'),
        ("detail/plan/planner.hpp", '"../execute/executor.hpp"'),
        ("detail/kernels/map.hpp", "<immintrin.h>"),
        ("detail/tensorflow/view.hpp", '"../../dlpack.hpp"'),
        ("detail/python/resolver.hpp", '"../../strings.hpp"'),
        ("arrow.hpp", "<Python.h>"),
        ("python.hpp", "<numpy/arrayobject.h>"),
    ],
)
def test_a_violation_is_found(header, included):
    assert list(find_violations(HEADERS / header, f"#include {included}\n"))
