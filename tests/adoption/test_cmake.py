"""Builds examples/cmake/ with each method of obtaining the headers."""

import json
import shlex

import pytest
from build_helpers import EXAMPLE_OUTPUT, copy_examples, make_repository, run_command
from environment import ensure_environment


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return make_repository(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="module")
def prefix(repository, tmp_path_factory):
    """Returns an install prefix that was moved after installation."""
    directory = tmp_path_factory.mktemp("install")
    run_command(
        "cmake", "--preset", "headers", "-GNinja", "-B", directory / "build", cwd=repository
    )
    run_command("cmake", "--install", directory / "build", "--prefix", directory / "first")
    return (directory / "first").rename(directory / "moved")


@pytest.mark.parametrize("variable", ["CMAKE_PREFIX_PATH", "TENSORSPAN_FOLDER", "TENSORSPAN_GIT"])
def test_a_consumer_gets_only_the_headers(variable, repository, prefix, tmp_path):
    source, build = copy_examples(tmp_path) / "cmake", tmp_path / "build"
    location = prefix if variable == "CMAKE_PREFIX_PATH" else repository
    options = ["-GNinja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", f"-D{variable}={location}"]
    run_command("cmake", "-S", source, "-B", build, *options)
    run_command("cmake", "--build", build)
    assert run_command(build / "transpose") == EXAMPLE_OUTPUT

    (entry,) = json.loads((build / "compile_commands.json").read_text())
    flags = {argument for argument in shlex.split(entry["command"]) if argument.startswith("-")}
    other_flags = {flag for flag in flags if not flag.startswith(("-I", "-isystem"))}
    assert other_flags - {"-std=gnu++20"} == {"-o", "-c"}  # GCC 16 needs no flag for C++20
    cache = (build / "CMakeCache.txt").read_text()
    assert not [name for name in ("BUILD_TESTING", "Python_", "Catch2") if name in cache]
    assert not list(build.rglob("CTestTestfile.cmake"))
    run_command("cmake", "--install", build, "--prefix", tmp_path / "installed")
    assert not (tmp_path / "installed").exists()


def test_pkg_config(prefix, tmp_path):
    pkg_config = ensure_environment("adoption") / "bin" / "pkg-config"
    path = str(prefix / "share" / "pkgconfig")
    flags = run_command(pkg_config, "--cflags", "--libs", "tensorspan >= 0.1", PKG_CONFIG_PATH=path)
    main = copy_examples(tmp_path) / "cmake" / "main.cpp"
    run_command("c++", "-std=c++20", *shlex.split(flags), main, "-o", tmp_path / "transpose")
    assert run_command(tmp_path / "transpose") == EXAMPLE_OUTPUT
