"""Measures the box model's weights, by moving each in turn away from its default.

Usage: PYTHONPATH=tests python tools/tune_box_weights.py [JOBS_IN_A_TRACE]

The traces are synthetic: the v5p pod at load 1.2, with jobs of up to 512 chips. The defaults were
chosen on six such traces, so six others are run beside them. It needs the package installed.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import meshwright as mw
from support import ROOT, traces

TRIED = {
    "exposed": (0, 5, 20),
    "misaligned": (0, 5, 20),
    "drift": (0, 3, 12),
    "large_share": (1, 20, 80),
}
SEEDS = range(12)


def defaults() -> dict[str, int]:
    header = (ROOT / "csrc/core/allocation/box_score.hpp").read_text()
    return {name: int(value) for name, value in re.findall(r"int64_t (\w+) = (\d+);", header)}


def build(folder: Path) -> Path:
    program, library = folder / "tune", Path(mw.get_include()).with_name("lib")
    source = (ROOT / "tools/tune_box_weights.cpp", "-I", ROOT / "csrc/core", "-I", mw.get_include())
    link = ("-L", library, "-lmeshwright_core", "-o", program)
    subprocess.check_call([os.environ.get("CXX", "c++"), "-std=c++20", "-O2", *source, *link])
    return program


def write_trace(folder: Path, seed: int, count: int) -> Path:
    jobs = traces.generate("v5p", count, 1.2, seed, 512)
    path = folder / f"{seed}.txt"
    path.write_text("".join(" ".join(map(str, job)) + "\n" for job in jobs))
    return path


def main(count: int = 4000) -> None:
    with tempfile.TemporaryDirectory() as name:
        program = build(Path(name))
        paths = [write_trace(Path(name), seed, count) for seed in SEEDS]
        changes = [{weight: value} for weight, values in TRIED.items() for value in values]
        print(f"{'change':24}seeds 0-5  seeds 6-11")
        for change in ({}, *changes):
            weights = map(str, (defaults() | change).values())
            shares = list(map(float, subprocess.check_output([program, *weights, *paths]).split()))
            first, second = statistics.mean(shares[:6]), statistics.mean(shares[6:])
            print(f"{change or 'none'!s:24}{first:9.1%}{second:12.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
