"""What help(), a debugger and a type checker show."""

import inspect
import pydoc
import sys

import numpy as np
import pytest

import meshwright as mw
from meshwright import _core, cache, shapes
from support import ROOT, interface, refused, values
from support.building import run
from support.clusters import cube_nodes


def test_every_native_callable_has_a_signature():
    classes = [value for value in vars(_core).values() if isinstance(value, type)]
    found = [getattr(owner, name) for owner in (_core, *classes) for name in vars(owner)]
    for call in filter(callable, found):
        if not call.__name__.startswith("_pybind11") and call is not _core.Ragged:
            assert isinstance(inspect.signature(call), inspect.Signature)


def test_help_shows_signatures_and_no_markup():
    assert str(inspect.signature(mw.topology("v4-8").subslice)) == (
        "(origin, bounds, *, split_hosts=False)"
    )
    text = pydoc.plain(pydoc.render_doc(mw.Allocator))
    assert "allocate_at(self, shape, origin, end=None)" in text
    assert "--\n" not in text.replace("---\n", "")


def large_values():
    job, pod = mw.topology("v5e-256", num_slices=64), mw.topology("v5p:16x20x28")
    nodes = [node for cube in range(8) for node in cube_nodes(f"cube{cube}-")]
    inventory, buckets = mw.parse_inventory({"items": nodes}), shapes.Buckets(range(1, 9999))
    plan = mw.plan_mesh(job, {"data": -1, "fsdp": 4, "expert": 4, "model": 4})
    names = ",".join(f"host-{number}.example" for number in range(2240))
    return [
        *(job, plan, plan.mesh, plan.score, inventory, inventory.allocate("8x8x8")),
        *(buckets, buckets.waste(np.arange(9000)), mw.DegradedSlice(pod, pod.coords[:999, :3])),
        mw.worker_from_env({"TPU_WORKER_HOSTNAMES": names, "TPU_PROCESS_ADDRESSES": names}),
        cache.Entry("key", 1, cache.Programs([bytes(999)] * 999)),
    ]


@pytest.mark.parametrize(
    "value", [*large_values(), *values.examples().values()], ids=lambda value: type(value).__name__
)
def test_reprs_are_short_and_say_something(value):
    assert len(repr(value)) < 400
    assert " object at 0x" not in repr(value)


def test_every_public_function_and_class_has_a_docstring():
    public = interface.public_names()
    assert [name for name, value in public.items() if callable(value) and not value.__doc__] == []


def test_one_slice():
    topo, job = mw.topology("v5e-4"), mw.topology("v5e-4", num_slices=3)
    assert mw.one_slice(topo) is mw.one_slice(topo, 0) is topo
    assert mw.one_slice(mw.MultiSlice([topo], [7])) is topo
    assert mw.one_slice(mw.MultiSlice(job, [5, 9, 2]), 9) is job[1]
    for found, number in ((job, None), (job, 3), (topo, 1)):
        with refused("bad_slices", "choose one with slice_id"):
            mw.one_slice(found, number)
    for found, number in (("v5e-4", None), (job, "1"), (job, True)):
        with refused("bad_type"):
            mw.one_slice(found, number)


def test_the_typed_example():
    assert run(sys.executable, ROOT / "examples/typed_scheduler.py").splitlines() == [
        "(4, 8, 1) 10",
        "(8, 4) 0.92",
        "1 [0, 1, 2, 3] 4x4",
        "2 [4, 5, 6, 7] 4x4",
        "1 ('b-0', 'b-1') b",
        "(2, 8) 8",
    ]
