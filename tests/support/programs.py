"""The recorded programs as placements and traffic, and random ones like them."""

import functools
import math

import numpy as np

import meshwright as mw
from meshwright.slices.multislice import slices_of

from . import recorded, time_referee

KINDS = ("all-reduce", "all-gather", "reduce-scatter", "all-to-all", "collective-permute")


class Case:
    """A recorded program or measurement. `ids` is the placement that it comes with."""

    def __init__(self, record):
        self.record, places = record, record["placement"]
        self.topology = mw.topology(
            f"{record['generation']}:{'x'.join(map(str, record['bounds']))}",
            wrap=record["wrap"],
            twisted=record["twisted"],
            num_slices=1 + max(place[4] for place in places),
        )
        shape = record.get("shape", [len(places)])
        self.mesh = dict(zip(record.get("axis_names", "x"), shape, strict=True))
        slices = slices_of(self.topology)
        self.ids = np.reshape([slices[at[4]].coord_to_id(*at[:4]) for at in places], shape)
        collectives = [
            mw.Collective(
                one["kind"],
                int(one["bytes"]),
                times=one["times"],
                groups=record["groups"][one["groups"]],
                wave=one.get("wave"),
            )
            for one in record["collectives"]
        ]
        self.traffic = mw.Traffic(self.mesh, collectives)

    def share(self, ids):
        """The referee's seconds for a placement, over those for JAX's."""
        return referee_seconds(self.topology, ids, self.traffic) / self.record["seconds"]["jax"]


@functools.cache
def programs():
    return {record["name"]: Case(record) for record in recorded("programs")}


def realistic():
    """Those with a best known placement, but for one that is no model."""
    return {
        name: case
        for name, case in programs().items()
        if "best" in case.record["seconds"] and not name.startswith("stencil")
    }


def referee_seconds(job, ids, traffic):
    slices = slices_of(job)
    first = slices[0]
    places = {
        i: (*np.subtract(at[:3], part.origin), at[3], number)
        for number, part in enumerate(slices)
        for i, at in zip(part.ids.tolist(), part.coords.tolist(), strict=True)
    }
    return time_referee.comm_time(
        time_referee.Slice(first.generation, first.bounds, first.wrap, first.twisted),
        [places[i] for i in np.ravel(ids).tolist()],
        [
            time_referee.Collective(c.kind, c.bytes, c.groups.astype(np.int64), c.times, c.wave)
            for c in traffic.collectives
        ],
    )


def random_shape(rng, count, rank):
    shape = []
    for _ in range(rank - 1):
        left = count // math.prod(shape)
        shape.append(rng.choice([n for n in range(1, left + 1) if left % n == 0]))
    return [*shape, count // math.prod(shape)]


def random_traffic(rng, shape, count=5):
    """Collectives over one axis or several, small and large, with some permutes in a wave."""
    collectives = []
    for _ in range(count):
        kind = rng.choice(KINDS)
        axes = rng.sample(range(len(shape)), min(len(shape), rng.choice([1, 1, 1, 2, 3])))
        wave = 0 if kind == "collective-permute" and rng.random() < 0.5 else None
        times = 3 if wave == 0 else rng.randint(1, 9)
        collectives.append(mw.Collective(kind, 1 << rng.randint(12, 28), axes, times, wave=wave))
    return mw.Traffic(shape, collectives)
