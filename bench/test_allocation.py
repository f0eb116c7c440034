"""The v5p pod under synthetic traces at load 1.2, first come first served."""

import itertools
import math
import os
import statistics
import time
from pathlib import Path

import numpy as np
import pytest

import meshwright as mw
from meshwright.allocation.replay import replay
from meshwright.allocation.trace import Job
from support import traces
from support.clusters import cube_nodes

POD = mw.topology("v5p:16x20x28")


def trace(seed):
    return [
        Job(a, d, tuple(shape)) for a, d, *shape in traces.generate("v5p", 4000, 1.2, seed, 512)
    ]


class Baseline:
    """What replay() needs of an allocator."""

    num_chips = POD.num_chips
    explain = mw.Allocator(POD).explain

    class Grant:
        def __init__(self, shape, place=None):
            self.shape, self.place = shape, place


class Counting(Baseline):
    free = POD.num_chips

    def allocate(self, shape):
        if math.prod(shape) > self.free:
            return None
        self.free -= math.prod(shape)
        return self.Grant(shape)

    def release(self, grant):
        self.free += math.prod(grant.shape)


class FirstFit(Baseline):
    """The first free box, in the first rotation that has one, by a summed-area table."""

    def __init__(self):
        self.busy, self.table = np.zeros((8, 10, 28), np.int32), np.zeros((9, 11, 29), np.int32)

    def allocate(self, shape):
        sums = self.table
        sums[1:, 1:, 1:] = self.busy.cumsum(0).cumsum(1).cumsum(2)
        for x, y, c in dict.fromkeys(itertools.permutations(shape)):
            if x % 2 or y % 2:
                continue
            a, b = x // 2, y // 2
            boxes = sums[a:] - sums[:-a]
            boxes = boxes[:, b:] - boxes[:, :-b]
            boxes = boxes[:, :, c:] - boxes[:, :, :-c]
            if boxes.size and not boxes.flat[first := boxes.argmin()]:
                i, j, k = np.unravel_index(first, boxes.shape)
                place = np.s_[i : i + a, j : j + b, k : k + c]
                self.busy[place] = 1
                return self.Grant(shape, place)
        return None

    def release(self, grant):
        self.busy[grant.place] = 0


def test_against_the_baselines(benchmark, report):
    makers = {
        "first-fit": FirstFit,
        "box": lambda: mw.Allocator(POD, "box"),
        "counting": Counting,
        "cube": lambda: mw.Allocator(POD, "cube"),
    }

    def run():
        return [
            {name: replay(make(), trace(seed)) for name, make in makers.items()}
            for seed in range(3)
        ]

    runs = benchmark.pedantic(run, rounds=1)
    assert all(len(result.waits) == 4000 for results in runs for result in results.values())
    use = {
        n: 100 * statistics.mean(r[n].utilisation(r[n].last_arrival) for r in runs) for n in makers
    }
    took = {
        n: 1e6 * statistics.median(t for r in runs for t in r[n].decision_seconds) for n in makers
    }
    for ours, theirs in (("box", "first-fit"), ("cube", "counting")):
        work = f"{ours.title()} utilisation, {use[ours]:.1f}% against {theirs}'s {use[theirs]:.1f}%"
        report(work, f"{use[ours] - use[theirs]:+.1f} points")
    for ours in ("box", "cube"):
        work = f"{ours.title()} `allocate`, {took[ours]:.2f} us to {took['first-fit']:.0f} us"
        report(work, f"{took['first-fit'] / took[ours]:.0f}x")


@pytest.mark.parametrize("model", ["box", "cube"])
def test_ten_times_the_size(report, model):
    jobs = [job._replace(arrival=job.arrival / 10) for job in trace(0)]
    result = replay(mw.Allocator(mw.topology("v5p:32x40x72"), model), jobs)
    median = statistics.median(result.decision_seconds)
    report(f"{model.title()} `allocate` on 32x40x72, median", f"{1e6 * median:.1f} us")


@pytest.mark.parametrize("shape", ["2x2x1", "2x4x4", "8x8x8"])
def test_an_inventory(benchmark, report, shape):
    nodes = [node for cube in range(140) for node in cube_nodes(f"{cube:03}-")]
    inventory = mw.parse_inventory({"items": nodes})
    benchmark(lambda: inventory.release(inventory.allocate(shape)))
    assert inventory.num_free_hosts == 2240
    work = f"`Inventory.allocate` and `release` of {shape}, 2,240 free nodes"
    report(work, f"{1e6 * benchmark.stats.stats.median:.0f} us")


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def test_memory_is_flat(report):
    pool, shapes, held = mw.Allocator(POD, "box"), [job.shape for job in trace(0)], [None] * 40
    sizes, start = [], time.perf_counter()
    for count in (100_000, 5_000_000):
        for shape, slot in zip(
            itertools.islice(itertools.cycle(shapes), count), itertools.cycle(range(40))
        ):
            if held[slot]:
                pool.release(held[slot])
            held[slot] = pool.allocate(shape)
        sizes.append(resident_bytes())
    pool.audit()
    work = f"Memory change over ten million operations ({time.perf_counter() - start:.0f} s)"
    report(work, f"{(sizes[1] - sizes[0]) // 1024} KiB")
