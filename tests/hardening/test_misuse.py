"""Nothing that Python code does may crash the process, or leak."""

import contextlib
import gc
import itertools
import pickle
import random
import sys
import threading

import numpy as np
import pytest

import meshwright as mw
from meshwright import _core, shapes
from support.building import run

TOPO = mw.topology("v5e-16")
CLASSES = [value for value in vars(_core).values() if isinstance(value, type)]


def natives():
    pool = mw.Allocator(TOPO)
    return [
        *(TOPO, TOPO.without(TOPO.ids), mw.DeviceName("w"), mw.DeviceAssignment.compact(TOPO)),
        *(mw.DegradedSlice(TOPO), shapes.Buckets([4]), shapes.BoundedShape.parse("s8[<=2]")),
        *(pool, pool.allocate((2, 2)), pool.reserve((2, 2))),
    ]


def callables(owner):
    names = [
        name
        for name in dir(owner)
        if not name.startswith("__")
        or name in ("__init__", "__reduce__", "__eq__", "__hash__", "__repr__")
    ]
    for name in names:
        with contextlib.suppress(mw.Error):
            if callable(found := getattr(owner, name)) and name not in (
                "set_kernel_path",
                "set_max_threads",
            ):
                yield found


def test_every_native_call_with_odd_arguments():
    odd = [
        *(None, -1, 0, 3, 2**31, 2**64, 1.5, "", "ring", b"\n\4\2\2\1\1", (), [[]], [0], (2, 2, 1)),
        *(
            (2**31 - 1,) * 3,
            [(-1, None, None)],
            np.array(1),
            np.zeros((2, 4), "i4"),
            np.zeros(0),
            {},
        ),
        *natives(),
        *(kind.__new__(kind) for kind in CLASSES),
    ]
    rng, outcomes = random.Random(0), set()
    for call in itertools.chain(*map(callables, [_core, shapes, *odd[20:]])):
        drawn = ([rng.choice(odd) for _ in range(rng.randint(2, 4))] for _ in range(150))
        for args in itertools.chain([()], zip(odd), drawn):
            try:
                call(*args)
                outcomes.add(None)
            except (mw.Error, AttributeError, IndexError, MemoryError, TypeError) as error:
                outcomes.add(type(error))
    assert {None, mw.ArgumentTypeError, mw.CoordinateError} <= outcomes


def test_lists_that_another_thread_changes():
    rows, coords, stop = [], [], threading.Event()

    def churn():
        for turn in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            for row in rows[:]:
                row.clear() if isinstance(row, list) else None
            rows[:] = [np.ones(9, int) if turn % 3 else [1] * (turn % 9) for _ in range(turn % 50)]
            coords[:] = [[1, 1, 0, 0]] * (turn % 50)

    interval, thread = sys.getswitchinterval(), threading.Thread(target=churn)
    sys.setswitchinterval(1e-6)
    thread.start()
    try:
        for _ in range(3000):
            with contextlib.suppress(mw.Error):
                padded, sizes = shapes.pad(rows)
                assert padded.sum() == sizes.sum()
                shapes.to_shapes(rows)
                assert (TOPO.coords_to_ids(coords) == 5).all()
    finally:
        stop.set()
        thread.join()
        sys.setswitchinterval(interval)


def test_a_list_emptied_in_mid_call():
    class Emptier:
        def __index__(self):
            victim.clear()
            return 2

    victim = [Emptier(), 2, 1]
    assert mw.Topology(victim).bounds == (2, 2, 1)
    victim = [1, 2]
    assert shapes.pad([[3], victim], [Emptier()])[0].tolist() == [[3, 0], [0, 0]]


@pytest.mark.parametrize("value", natives()[:-2], ids=lambda value: type(value).__name__)
def test_damaged_pickles(value):
    """Only the state is damaged: a pickle whose opcodes are damaged can call anything at all."""
    restore, state = value.__reduce__()
    assert type(restore(*state)) is type(value)
    for position, part in enumerate(state):
        wrong = [
            None,
            -1,
            b"\xff" * 9,
            (b"", b"", b"1"),
            {"bounds": 1},
            *([part[:-1]] if isinstance(part, bytes | tuple) else []),
        ]
        for replacement in wrong:
            with contextlib.suppress(mw.Error):
                rebuilt = restore(*state[:position], replacement, *state[position + 1 :])
                assert type(pickle.loads(pickle.dumps(rebuilt))) is type(value)


def test_use_after_fork():
    script = """
import os, meshwright as mw
topo = mw.topology("v5e-16")
pool, system = mw.Allocator(topo), mw.runtime.LocalSystem(topo, heartbeat=int)
with system:
    core = mw.runtime.NodeContext(0, system)
    grant = core.executor.submit(pool.allocate, (4, 4)).result()
    if os.fork() == 0:
        pool.release(grant)
        try:
            core.executor.submit(int)
        except mw.StateError as error:
            system.shutdown()
            system.initialize()
            worker = mw.runtime.NodeContext(0, system).executor
            print(error.kind, worker.submit(pool.allocate, (4, 4)).result(), flush=True)
        os._exit(0)
    print(os.wait()[1], pool.grants)
"""
    assert (
        run(sys.executable, "-c", script) == "stale_handle <Grant 2: 4x4x1>\n0 [<Grant 1: 4x4x1>]\n"
    )


def test_a_million_calls_leak_no_references():
    pool, big, shape = mw.Allocator(TOPO), 10**6, (2, 2, 1)
    coords, out, rows = TOPO.coords.copy(), np.empty(16, np.int32), [np.ones(3), np.ones(1)]
    padded, sizes = shapes.pad(rows)
    good = [
        lambda: TOPO.coord_to_id(1, 1, z=0),
        lambda: TOPO.id_to_coord(5),
        lambda: TOPO.coords_to_ids(coords, out=out),
        lambda: TOPO.hop_distances(out, out),
        lambda: TOPO.coords,
        lambda: pool.release(pool.allocate(shape)),
        lambda: shapes.unpad(padded, sizes),
        lambda: shapes.to_shapes(sizes),
        lambda: mw.DeviceName.parse("/cpu:0").split(),
    ]
    others = [
        lambda: shapes.pad(rows),
        lambda: shapes.pad([[big], []]),
        lambda: mw.plan_mesh(TOPO, (4, 4)).score,
        lambda: TOPO.coord_to_id(big, 0, 0),
        lambda: TOPO.coords_to_ids(coords, out=coords),
        lambda: TOPO.ids_to_coords(rows[0]),
        lambda: pool.allocate((big + 1, 1)),
        lambda: shapes.pad(rows, 2),
        lambda: shapes.to_shapes([shape, [-1]]),
        lambda: mw.resolve_devices(["/cpu:0"], 1, 1),
    ]

    def counts(repeats):
        for call in good:
            for _ in range(20 * repeats):
                call()
        for call in others * (2 * repeats):
            with contextlib.suppress(mw.Error):
                call()
        gc.collect()
        watched = (
            TOPO,
            pool,
            big,
            shape,
            coords,
            out,
            padded,
            sizes,
            *rows,
            out.dtype,
            padded.dtype,
        )
        return sys.getallocatedblocks(), [sys.getrefcount(value) for value in watched]

    (blocks, references), (blocks_after, references_after) = counts(50), counts(5000)
    assert references_after == references
    assert blocks_after - blocks < 500
