"""The contents of the sdist and the wheel, and building against the installed wheel."""

import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from environment import ROOT, ensure_environment, get_environment_variables
from triton_python import ensure_installed

CONSUMER = {
    "pyproject.toml": """
        [build-system]
        requires = ["scikit-build-core", "tensorspan"]
        build-backend = "scikit_build_core.build"
        [project]
        name = "consumer"
        version = "1"
    """,
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 4.4)
        project(consumer CXX)
        find_package(tensorspan 0.1 REQUIRED)
        add_library(consumer OBJECT consumer.cpp)
        target_link_libraries(consumer PRIVATE tensorspan::tensorspan)
    """,
    "consumer.cpp": """
        #include <tensorspan/strings.hpp>
        static_assert(tensorspan::length_prefix_size == 4);
    """,
}


def run_installed_python(*arguments):
    """Runs the Python that has the wheel, which was built from the sdist."""
    return subprocess.check_output([ensure_installed(), "-I", *arguments], text=True).strip()


def list_files(directory):
    return {path.relative_to(directory) for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def consumer(tmp_path):
    for name, text in CONSUMER.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_the_wheel_has_the_headers_and_the_types():
    include = Path(run_installed_python("-c", "import tensorspan; print(tensorspan.get_include())"))
    assert list_files(include) == list_files(ROOT / "include")
    assert run_installed_python("-m", "tensorspan", "--include-dir") == str(include)
    assert {Path("py.typed"), Path("_native.pyi")} <= list_files(include.parent)


def test_the_version_is_the_headers():
    config = (ROOT / "include/tensorspan/detail/version.hpp").read_text()
    version = ".".join(re.findall(r"#define TENSORSPAN_VERSION_\w+ (\d+)", config))
    assert run_installed_python("-m", "tensorspan", "--version") == version
    script = "import importlib.metadata as m; print(m.version('tensorspan'))"
    assert run_installed_python("-c", script) == version


def test_importing_loads_no_numpy():
    assert (
        run_installed_python("-c", "import sys, tensorspan; print('numpy' in sys.modules)")
        == "False"
    )


def test_cmake_finds_the_package(consumer):
    directory = run_installed_python("-m", "tensorspan", "--cmake-dir")
    for arguments in (["-GNinja", f"-Dtensorspan_DIR={directory}", "."], ["--build", "."]):
        subprocess.run(
            ["cmake", *arguments], cwd=consumer, env=get_environment_variables("main"), check=True
        )


def test_scikit_build_core_finds_a_build_requirement(consumer):
    python = ensure_installed()
    wheels = python.parents[1] / "dist"
    uv = ensure_environment("installers") / "bin" / "uv"
    (wheel,) = wheels.glob("*.whl")
    project = consumer / "pyproject.toml"
    project.write_text(
        project.read_text().replace('"tensorspan"', f'"tensorspan @ {wheel.as_uri()}"')
    )
    command = [uv, "build", "--wheel", "--python", python, consumer]
    subprocess.run(command, env=get_environment_variables("main"), check=True)
    assert list(consumer.glob("dist/consumer-1-*.whl"))


def test_the_sdist_contains_only_what_the_build_needs():
    (sdist,) = (ensure_installed().parents[1] / "dist").glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        names = [Path(name).parts[1:] for name in archive.getnames()]
    top_level_files = {"CMakeLists.txt", "LICENSE", "PKG-INFO", "pyproject.toml"}
    assert {parts[0] for parts in names} == top_level_files | {
        "cmake",
        "docs",
        "include",
        "python",
        "tools",
    }
    assert not [parts for parts in names if "__pycache__" in parts]


def test_the_stubs_match_the_module(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "tensorspan._native"]
    modules = ROOT / "build/default/modules"
    environment = {"PYTHONPATH": str(modules), "MYPYPATH": str(ROOT / "python")}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
