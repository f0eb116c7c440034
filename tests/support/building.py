"""Builds the embedding examples, outside the checkout."""

import shutil
import subprocess
import sys

from . import ROOT


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_example(name, folder):
    return shutil.copytree(ROOT / "examples/embedding" / name, folder / name)


def build_cython_example(folder):
    """Return the folder from which `scheduler` can be imported."""
    source = copy_example("cython", folder)
    run(sys.executable, "setup.py", "build_ext", "--inplace", cwd=source)
    return source
