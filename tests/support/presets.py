"""Builds and runs the tests with the presets in CMakePresets.json, for tests/long/."""

import shutil

from build_helpers import run_command
from environment import ROOT, ensure_environment

# The C++ tests that need neither Python nor TensorFlow.
PORTABLE = [
    "core",
    "kernels_default",
    "kernels_portable",
    "strings_default",
    "strings_portable",
    "realtime",
    "fuzz_kernels",
    "fuzz_options",
    "fuzz_strings",
    "fuzz_structs",
]
# Where a preset's compiler comes from, if from conda-forge.
ENVIRONMENTS = {
    "clang": "compilers",
    **dict.fromkeys(["asan", "tsan", "fuzz"], "sanitizers"),
}


def get_build_directory(preset):
    return ROOT / "build" / preset


def build(preset, targets):
    if preset in ENVIRONMENTS:
        ensure_environment(ENVIRONMENTS[preset])
    run_command("cmake", "--preset", preset, cwd=ROOT)
    run_command("cmake", "--build", get_build_directory(preset), "--target", *targets)


def run_ctest(preset, names, *launcher, **variables):
    options = ["--output-on-failure", "--parallel", "2", "-R", f"^({'|'.join(names)})$"]
    output = run_command(*launcher, "ctest", *options, cwd=get_build_directory(preset), **variables)
    assert output.count(" Passed ") == len(names), output


def install_from_debian(program, *packages):
    """Installs `packages` unless `program` is on the PATH. Installing needs root."""
    if shutil.which(program) is None:
        run_command("apt-get", "update")
        run_command("apt-get", "install", "--yes", "--no-install-recommends", *packages)


def configure_trixie_apt(directory, source_type):
    """Returns apt options for a private index of Debian 13, on the mirror that this system uses.

    `source_type` is "deb" or "deb-src".
    """
    (directory / "lists/partial").mkdir(parents=True, exist_ok=True)
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    if not run_command(*query):
        run_command("apt-get", "update")
    mirror = run_command(*query).split()[0]
    key = "signed-by=/usr/share/keyrings/debian-archive-keyring.gpg"
    (directory / "sources.list").write_text(f"{source_type} [{key}] {mirror} trixie main\n")
    paths = {"Etc::sourcelist": "sources.list", "Etc::sourceparts": "none"}
    paths |= {"State::lists": "lists", "State::status": "status", "Cache": "."}
    (directory / "status").touch()
    options = [f"-oDir::{name}={directory / path}" for name, path in paths.items()]
    run_command("apt-get", *options, "update")
    return options


def fetch_catch2_source():
    directory = get_build_directory("catch2")
    if not list(directory.glob("Catch2-*")):
        options = configure_trixie_apt(directory, "deb-src")
        run_command("apt-get", *options, "source", "--download-only", "catch2", cwd=directory)
        run_command("tar", "xf", next(directory.glob("catch2_*.orig.tar.*")), cwd=directory)
    return next(directory.glob("Catch2-*"))


def cross_build_catch2(preset, system, compiler):
    """Installs Catch2 at the preset's Catch2_ROOT. conda-forge's build is for x86-64 Linux only."""
    directory = get_build_directory(f"{preset}-catch2")
    options = [f"-DCMAKE_SYSTEM_NAME={system}", f"-DCMAKE_CXX_COMPILER={compiler}"]
    options += [
        "-DCMAKE_CXX_STANDARD=20",
        "-DCMAKE_UNITY_BUILD=ON",
        "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0",
    ]
    options += [f"-DCMAKE_INSTALL_PREFIX={directory / 'installed'}", "-GNinja"]
    run_command("cmake", "-S", fetch_catch2_source(), "-B", directory, *options)
    run_command("cmake", "--build", directory, "--target", "install")


def under_asan():
    """The variables with which Python can load extensions that were built with the sanitizers."""
    libraries = ensure_environment("sanitizers") / "lib"
    return {
        "LD_PRELOAD": f"{libraries / 'libclang_rt.asan-x86_64.so'} {libraries / 'libstdc++.so.6'}",
        "PYTHONMALLOC": "malloc",
        # Python and the frameworks do not free all at exit, so the leak tests count instead.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
    }
