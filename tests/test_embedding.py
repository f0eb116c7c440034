import importlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import meshwright as mw
from support import ROOT, refused
from support.building import build_cython_example, copy_example, run

CPP_OUTPUT = "32 hosts, 128 devices\nillegal_shape\n"
FROM_WHEEL = f"-Dmeshwright_DIR={mw.get_cmake_dir()}"


@pytest.mark.parametrize(
    ("example", "setting", "output"),
    [
        ("cpp", FROM_WHEEL, CPP_OUTPUT),
        ("cpp", f"-DMESHWRIGHT_SOURCE={ROOT}", CPP_OUTPUT),
        ("c", FROM_WHEEL, "16 hosts granted\noutside the pod: status 2\n"),
    ],
    ids=["find_package", "add_subdirectory", "c"],
)
def test_native_consumers(example, setting, output, tmp_path):
    cmake, build = (sys.executable, "-m", "cmake"), tmp_path / "build"
    run(*cmake, "-S", copy_example(example, tmp_path), "-B", build, setting)
    run(*cmake, "--build", build, "--parallel", os.cpu_count())
    assert run(build / "scheduler") == output
    cache = (build / "CMakeCache.txt").read_text()
    assert "CMAKE_BUILD_TYPE:STRING=\n" in cache
    assert "Python_EXECUTABLE" not in cache


def test_cython_consumer(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(build_cython_example(tmp_path))
    scheduler, topo = importlib.import_module("scheduler"), mw.topology("v5p-8192")
    ids = np.empty_like(topo.ids)
    assert scheduler.map_coords(topo, topo.coords, ids) == 0
    assert np.array_equal(ids, topo.ids)
    assert scheduler.map_coords(topo, topo.coords + 1, ids) == 2
    pool = mw.Allocator(topo, "box")
    assert scheduler.fill(pool, (3, 3, 3)) == (3, 0, 6)
    with ThreadPoolExecutor(4) as threads:
        statuses, made, hops = zip(
            *threads.map(scheduler.fill, [pool] * 4, [(2, 2, 1)] * 4), strict=True
        )
    assert (set(statuses), sum(made), set(hops), len(pool.grants)) == ({1}, 1024, {2}, 1024)
    with refused("bad_type"):
        scheduler.map_coords(pool, topo.coords, ids)


def test_a_vendored_copy_lives_beside_the_installed_one():
    lines = run(sys.executable, ROOT / "examples/embedding/vendored/two_copies.py").splitlines()
    names, answers = zip(*(line.split(" ", 1) for line in lines), strict=True)
    assert (names, answers[0]) == (("meshwright", "bigruntime._vendor.meshwright"), answers[1])


@pytest.mark.parametrize("order", [("jax", "meshwright"), ("meshwright", "jax")])
def test_either_import_order(order, run_isolated):
    assert run_isolated(ROOT / "tests/beside.py", *order) == "done\n"
