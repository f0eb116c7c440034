"""A slice made through the C table is the slice that Python makes from the same words."""

import ctypes
import functools
import itertools
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_int64, c_uint32, c_void_p

import pytest

import meshwright as mw
from support import outcome, refused

Triple = c_int32 * 3


def entry(*arguments):
    return ctypes.CFUNCTYPE(c_int, *arguments)


class Table(ctypes.Structure):
    _fields_ = (
        ("version_and_size", c_uint32 * 2),
        ("unused", c_void_p * 3),
        ("topology_destroy", ctypes.CFUNCTYPE(None, c_void_p)),
        ("allocator_create", entry(c_void_p, c_void_p)),
        ("allocator_destroy", ctypes.CFUNCTYPE(None, c_void_p)),
        ("lookups", c_void_p * 3),
        ("hop_distance", entry(c_void_p, c_int32, c_int32, c_void_p)),
        ("allocate", entry(c_void_p, c_void_p, c_void_p)),
        ("grant_hosts", entry(c_void_p, c_int64, c_void_p, ctypes.c_size_t, c_void_p)),
        ("release", c_void_p),
        ("slice_create", entry(c_char_p, c_void_p, c_int32, c_void_p, c_void_p, c_int32, c_void_p)),
    )


unwrap = ctypes.PYFUNCTYPE(POINTER(Table), ctypes.py_object, c_char_p)
C = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(mw._C_API, b"meshwright.api.v1")[0]


def seen_from_python(topo, shape):
    grant = outcome(lambda: mw.Allocator(topo).allocate(shape))
    hops = [topo.hop_distance(0, other) for other in range(topo.num_devices)]
    return hops, grant.hosts.tolist() if isinstance(grant, mw.Grant) else None


def seen_from_c(topo, shape):
    hops, one = [], c_int32()
    while C.hop_distance(topo, 0, len(hops), byref(one)) == 0:
        hops.append(one.value)
    pool, grant, count, hosts = c_void_p(), c_int64(), ctypes.c_size_t(), (c_int32 * 999)()
    fits = not C.allocator_create(topo, byref(pool)) and not C.allocate(
        pool, Triple(*shape), byref(grant)
    )
    assert not fits or C.grant_hosts(pool, grant, hosts, len(hosts), byref(count)) == 0
    C.allocator_destroy(pool)
    C.topology_destroy(topo)
    return hops, hosts[: count.value] if fits else None


@pytest.mark.parametrize("family", mw.generations(), ids=lambda family: family.name)
def test_c_and_python_make_the_same_slices(family):
    spellings = itertools.cycle((family.name.upper(), family.device_kind, *family.aliases))
    shapes = ((1, 1, 2), (3, 2, 1), (2, 4, 1), (8, 16, 1), (32, 16, 1), (4, 4, 8), (8, 8, 8))
    options = ((None, 1), (None, (1, 2, 1)), (None, (True, False, False)), (False, True))
    for bounds, per_chip, block, wrap, twisted in itertools.product(shapes, *options):
        name = f"{family.name}:{'x'.join(map(str, bounds))}"
        given = {"devices_per_chip": per_chip, "chips_per_host_bounds": block, "wrap": wrap}
        ours = outcome(functools.partial(mw.topology, name, twisted=twisted, **given))
        made = c_void_p()
        status = C.slice_create(
            next(spellings).encode(),
            Triple(*bounds),
            per_chip or 0,
            block and Triple(*block),
            wrap and Triple(*wrap),
            twisted,
            byref(made),
        )
        assert status == (0 if isinstance(ours, mw.Topology) else 3)
        if status == 0:
            long_job = (4, 4, 16) if bounds == (8, 8, 8) else (2, 2, 1)  # It takes cubes.
            assert seen_from_c(made, long_job) == seen_from_python(ours, long_job)


def test_one_rule_for_twists():
    with refused("bad_twist"):
        mw.Topology((1, 1, 2), twisted=True)
    with refused("contradiction", "can be twisted"):
        mw.topology_from_env({"TPU_TOPOLOGY": "1x1x2", "TPU_TOPOLOGY_ALT": "true"})
