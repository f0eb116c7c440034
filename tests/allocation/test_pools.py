"""What an Allocator and an Inventory have in common, checked on both by the same code."""

import copy
import json
import pickle
import random
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import meshwright as mw
from meshwright.allocation.replay import Failures, replay
from meshwright.allocation.trace import Job
from support import DATA, ROOT, refused
from support.clusters import cube_nodes

SHAPES = [(2, 2, 1), (2, 2, 2), (2, 2, 4), (2, 4, 4), (4, 4, 4), (4, 4, 8)]


def four_cubes():
    return mw.parse_inventory({"items": [node for cube in "abcd" for node in cube_nodes(cube)]})


@pytest.fixture(params=["allocator", "inventory"])
def pool(request):
    if request.param == "inventory":
        return four_cubes()
    return mw.Allocator(mw.topology("tpu7x:4x4x16"))


def churn(pool, seed, steps, down=()):
    """Use a pool at random, beside plain sets. Return the decisions, and who is down."""
    rng, hosts, down, decisions = random.Random(seed), list(pool.hosts), set(down), []
    for _ in range(steps):
        owners = {host: grant for grant in pool.grants for host in grant.hosts}
        assert pool.num_free_hosts == len(set(hosts) - down - owners.keys())
        shape, some, action = rng.choice(SHAPES), rng.choices(hosts, k=3), rng.random()
        hit = sorted({owners[host] for host in some if host in owners}, key=lambda grant: grant.id)
        if action < 0.45:
            fits, grant = bool(pool.explain(shape)), pool.allocate(shape)
            assert fits == (grant is not None)
            assert not grant or set(grant.hosts).isdisjoint(down | owners.keys())
            decisions.append(grant and (grant.id, list(grant.hosts)))
        elif action < 0.8 and pool.grants:
            pool.release(pool.grant(rng.choice(pool.grants).id))
        elif action < 0.83:
            assert pool.mark_down(some) == hit
            down |= set(some)
        else:
            assert pool.mark_up(some) == hit
            down -= set(some)
    return decisions, down


@pytest.mark.parametrize("seed", range(4))
def test_copies_and_snapshots_decide_as_the_original_does(pool, seed):
    assert isinstance(pool, mw.Pool)
    assert pool.num_chips == 256
    _, down = churn(pool, seed, 200)
    twins = [pool.copy(), copy.copy(pool), copy.deepcopy(pool), pickle.loads(pickle.dumps(pool))]
    twins.append(type(pool).from_bytes(pool.to_bytes()))
    twins.append(type(pool).from_bytes(np.frombuffer(pool.to_bytes(), np.uint8)))
    want = churn(pool, -1, 200, down)
    assert any(want[0])
    for twin in twins:
        assert churn(twin, -1, 200, down) == want
        assert twin.to_bytes() == pool.to_bytes()


def test_whose_grant_it_is(pool):
    grant = pool.allocate((2, 2, 2))
    restored, what_if = type(pool).from_bytes(pool.to_bytes()), pool.copy()
    what_if.release(grant)
    assert (pool.grants, what_if.grants) == ([grant], [])
    for stranger in (restored, what_if):
        with refused("unknown_grant"):
            stranger.release(grant)
    with refused("unknown_grant"):
        what_if.grant(grant.id)


def test_an_unknown_host_changes_nothing(pool):
    before, first = pool.to_bytes(), next(iter(pool.hosts))
    with refused("unknown_host"):
        pool.mark_down([first, first + type(first)(999)])
    assert pool.to_bytes() == before


def test_threads_never_share_a_host(pool):
    with ThreadPoolExecutor(4) as threads:
        grants = list(threads.map(pool.allocate, [(2, 2, 1)] * 80))
    assert sorted(host for grant in filter(None, grants) for host in grant.hosts) == list(
        pool.hosts
    )


def test_one_replay_serves_both(pool):
    jobs = [Job(0, 100, (4, 4, 12)), Job(1, 100, (4, 4, 8)), Job(2, 9, (16, 16, 16))]
    result = replay(pool.copy(), jobs)
    assert (result.waits, result.rejected, result.utilisation()) == ([0, 99], 1, 0.625)
    many = [Job(600 * n, 3000, SHAPES[n % 6]) for n in range(200)]
    result = replay(pool, many, failures=Failures(per_day=50))
    assert (len(result.waits), pool.grants, result.restarts > 0) == (200, [], True)


def test_backfill_needs_reservations():
    with refused("unimplemented", "reservations"):
        replay(four_cubes(), [Job(0, 1, (2, 2, 1))], backfill=True)


def test_an_inventory_with_no_nodes():
    empty = pickle.loads(pickle.dumps(mw.parse_inventory({"items": []})))
    assert (empty.allocate("2x2x1"), empty.explain("2x2x1").reason) == (None, "never")


SAMPLE = DATA / "formats/inventory-v1.bin"


def test_the_stored_inventory():
    now = mw.load_inventory(ROOT / "examples/nodes.json")
    now.allocate("2x4")
    assert mw.Inventory.from_bytes(SAMPLE.read_bytes()).to_bytes() == now.to_bytes()


def test_damage_to_an_inventorys_snapshot_is_found():
    data = SAMPLE.read_bytes()
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            with pytest.raises(mw.FormatError):
                mw.Inventory.from_bytes(damaged)


@pytest.mark.parametrize("number", [-1, 2**62])
def test_an_array_of_one_number_is_not_a_length(number):
    with refused("bad_snapshot"):
        mw.Inventory.from_bytes(np.array(number))


def test_a_forged_snapshot_is_refused_or_sound():
    """The checksum is right, and one value of the JSON is wrong."""

    def variants(value):
        yield from (None, -1, 2**70, 1.5, "b-0", "", [], {}, ["b-0", "b-0"], ["a-0"])
        keys = range(len(value)) if isinstance(value, list) else value
        for key in keys if isinstance(value, dict | list) else ():
            for other in variants(value[key]):
                changed = copy.copy(value)
                changed[key] = other
                yield changed

    outcomes = set()
    for document in variants(json.loads(SAMPLE.read_bytes()[5:-4])):
        body = b"MWIN\1" + json.dumps(document).encode()
        try:
            pool = mw.Inventory.from_bytes(body + zlib.crc32(body).to_bytes(4, "little"))
        except mw.FormatError as error:
            outcomes.add(error.kind)
            continue
        for grant in pool.grants:
            pool.release(grant)
        pool.mark_up(pool.hosts)
        outcomes.add(pool.num_free_hosts == len(pool.hosts))
    assert outcomes == {"bad_snapshot", True}


def test_an_id_too_long_to_print():
    with refused("unknown_grant"):
        mw.parse_inventory({"items": []}).grant(10**5000)
    with refused("bad_slices"):
        mw.one_slice(mw.topology("v5e-4"), 10**5000)
