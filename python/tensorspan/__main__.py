"""Prints the paths of the C++ library, for build systems."""

import argparse
from pathlib import Path

from . import __version__, get_cmake_dir, get_include


def main() -> None:
    single_header = Path(__file__).resolve().parent / "single_header" / "tensorspan.hpp"
    parser = argparse.ArgumentParser(prog="python -m tensorspan", description=__doc__)
    parser.add_argument("--version", action="version", version=__version__)
    group = parser.add_mutually_exclusive_group(required=True)
    for option, path, help_text in [
        ("--cmake-dir", get_cmake_dir(), "print the value for tensorspan_DIR"),
        ("--include-dir", get_include(), "print the headers' directory"),
        ("--single-header", single_header, "print the path of the one header to vendor"),
    ]:
        group.add_argument(option, dest="path", action="store_const", const=path, help=help_text)
    print(parser.parse_args().path)


if __name__ == "__main__":
    main()
