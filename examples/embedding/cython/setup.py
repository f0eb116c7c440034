"""Build with `python setup.py build_ext --inplace`."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

import meshwright as mw

extension = Extension("scheduler", ["scheduler.pyx"], include_dirs=[mw.get_include()])
setup(ext_modules=cythonize(extension, include_path=[str(Path(mw.__file__).parents[1])]))
