"""Any tensor, into memory that the caller owns."""

from pathlib import Path

from ._native import __version__, asarray, copy_into, pack_strings, unpack_strings

__all__ = [
    "__version__",
    "asarray",
    "copy_into",
    "get_cmake_dir",
    "get_include",
    "pack_strings",
    "unpack_strings",
]


def get_include() -> str:
    """The directory to add to the include path, for `#include <tensorspan/python.hpp>`."""
    return str(Path(__file__).resolve().parent / "include")


def get_cmake_dir() -> str:
    """The directory to pass to CMake as `tensorspan_DIR`."""
    return str(Path(__file__).resolve().parent / "share" / "cmake" / "tensorspan")
