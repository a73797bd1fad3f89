"""Needs the vendored header beside module.cpp: python tools/amalgamate.py tensorspan.hpp"""

from setuptools import Extension, setup

module = Extension("nearest", ["module.cpp"], extra_compile_args=["-std=c++20"])
setup(name="nearest", version="1", ext_modules=[module])
