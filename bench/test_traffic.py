import statistics

import numpy as np
import pytest

import meshwright as mw
from meshwright.jax.comparison import stand_in_devices
from racing import Limit, Peer
from support import time_referee
from support.programs import KINDS, programs, realistic, referee_seconds


def summary(shares):
    faster, slower = sum(s < 0.99 for s in shares), sum(s > 1.001 for s in shares)
    mean = statistics.geometric_mean(shares)
    return f"{mean:.3f}; {faster} faster, {slower} slower, worst {max(shares):.2f}"


def numpy_timing(case):
    links, collectives = time_referee.read_case(case.record)
    return lambda: time_referee.comm_time(links, case.record["placement"], collectives)


def test_shares_of_jaxs_seconds(benchmark, report):
    cases = list(realistic().values())
    plans = benchmark.pedantic(
        lambda: [mw.plan_mesh(case.topology, case.mesh, traffic=case.traffic) for case in cases]
    )
    shares = [case.share(plan.ids) for case, plan in zip(cases, plans, strict=True)]
    report(f"Plans from traffic, {len(cases)} programs", summary(shares))
    shares = [case.share(mw.plan_mesh(case.topology, case.mesh).ids) for case in cases]
    report(f"Plans without traffic, {len(cases)} programs", summary(shares))
    shares = []
    for case in cases:
        if case.record["slices"] == 1 and not case.record["twisted"]:
            devices = sorted(stand_in_devices(case.topology), key=lambda device: device.id)
            placed = mw.jax.create_device_mesh(case.record["shape"], devices)
            shares.append(case.share([device.id for device in placed.flat]))
    report(f"`create_device_mesh`, the {len(shares)} of one untwisted slice", summary(shares))


@pytest.mark.parametrize("name", ["dense-v6e-256", "manual-7x-256", "dense-v5p-128t"])
@pytest.mark.parametrize("work", ["time_traffic", "plan_mesh"])
def test_timing_and_planning(race, work, name):
    case = programs()[name]

    def timing():
        return mw.time_traffic(case.topology, case.ids, case.traffic).seconds

    def planning():
        return mw.plan_mesh(case.topology, case.mesh, traffic=case.traffic).seconds

    assert (timing(), planning()) == pytest.approx(
        (numpy_timing(case)(), case.record["seconds"]["best"])
    )
    if work == "time_traffic":
        race(f"`{work}`, {name}", timing, Peer("the model in NumPy", numpy_timing(case)))
    else:
        race(f"`{work}`, {name}", planning, Limit("timing it once in NumPy", numpy_timing(case)))


def training_step(mesh):
    """Sharded weights on the middle axis, tensors on the last, and experts over both."""
    first, *_, middle, last = mesh
    return [
        mw.Collective("all-reduce", 1 << 24, first),
        *(mw.Collective(kind, 1 << 27, middle, 64) for kind in ("all-gather", "reduce-scatter")),
        mw.Collective("all-reduce", 1 << 25, last, 128),
        mw.Collective("all-to-all", 1 << 26, middle, 32),
        mw.Collective("all-reduce", 1 << 12, list(mesh), 4),
    ]


def everything(mesh):
    """Every kind on every axis, and three collectives over several."""
    names = list(mesh)
    joint = {"all-reduce": names, "all-gather": names[:2], "all-to-all": names[-2:]}
    alone = [mw.Collective(kind, 1 << 26, axis, 8) for axis in mesh for kind in KINDS]
    return alone + [mw.Collective(kind, 1 << 26, axes) for kind, axes in joint.items()]


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("v6e:16x16", (4, 16, 4)),
        ("v4:16x16x16", (16, 64, 4)),
        ("tpu7x:8x16x16_twisted", (8, 64, 8)),
    ],
)
@pytest.mark.parametrize("program", [training_step, everything])
def test_planning_larger_programs(benchmark, report, name, shape, program):
    topo, mesh = mw.topology(name), dict(zip("abc", shape, strict=True))
    traffic = mw.Traffic(mesh, program(mesh))
    plan = benchmark.pedantic(mw.plan_mesh, (topo, mesh), {"traffic": traffic}, rounds=3)
    if topo.num_devices <= 256:
        assert plan.seconds == pytest.approx(referee_seconds(topo, plan.ids, traffic))
    plain = np.sort(topo.ids).reshape(shape)
    assert plan.seconds <= mw.time_traffic(topo, plain, traffic).seconds
    work = (
        f"`plan_mesh`, {name}, {topo.num_devices:,} devices, {program.__name__.replace('_', ' ')}"
    )
    report(work, f"{benchmark.stats.stats.median:.2g} s")
