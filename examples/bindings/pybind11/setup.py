import tensorspan
from pybind11.setup_helpers import Pybind11Extension
from setuptools import setup

headers = [tensorspan.get_include()]
setup(ext_modules=[Pybind11Extension("nearest", ["module.cpp"], include_dirs=headers, cxx_std=20)])
