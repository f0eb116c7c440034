"""Plain references for how a placement shares a mesh among hosts."""

import itertools
import math

import numpy as np

import meshwright as mw


def hosts_of(job, ids):
    """Number the hosts of all slices apart."""
    slices = [job] if isinstance(job, mw.Topology) else job
    table = {
        i: host * len(slices) + number
        for number, part in enumerate(slices)
        for i, host in zip(part.ids.tolist(), part.hosts.tolist(), strict=True)
    }
    return np.reshape([table[i] for i in np.ravel(ids).tolist()], np.shape(ids))


def are_uniform(hosts):
    """Along any set of axes, two hosts hold the same positions or none in common, as many each."""
    axes = [axis for axis, size in enumerate(hosts.shape) if size > 1]
    for count in range(1, len(axes) + 1):
        for chosen in itertools.combinations(axes, count):
            places = math.prod(hosts.shape[axis] for axis in chosen)
            held = {}
            for place, row in enumerate(
                np.moveaxis(hosts, chosen, range(count)).reshape(places, -1).tolist()
            ):
                for host in row:
                    held.setdefault(host, set()).add(place)
            distinct = set(map(frozenset, held.values()))
            if len(set(map(len, distinct))) > 1 or sum(map(len, distinct)) != places:
                return False
    return True


def are_blocks(hosts):
    places = np.indices(hosts.shape).reshape(hosts.ndim, -1).T[np.argsort(hosts, axis=None)]
    held = places.reshape(len(np.unique(hosts)), -1, hosts.ndim)
    return bool(((np.ptp(held, axis=1) + 1).prod(axis=1) == held.shape[1]).all())
