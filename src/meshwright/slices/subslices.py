"""Whether some devices or hosts make a sub-slice."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.arrays import as_integers
from .._base.checks import instance
from .._core import Topology
from ..errors import ArgumentError


@dataclass(frozen=True)
class SubsliceCheck:
    """The sub-slice, or else None and the reason. True if there is one."""

    topology: Topology | None
    reason: str = ""

    def __bool__(self) -> bool:
        return self.topology is not None


def check_subslice(
    topology: Topology, *, ids: ArrayLike | None = None, hosts: ArrayLike | None = None
) -> SubsliceCheck:
    """Tell whether some devices, or some hosts, make a legal sub-slice.

    They do if they fill a box of chips that is whole hosts or lies within one host.
    """
    instance(topology, Topology, "topology")
    if (ids is None) == (hosts is None):
        raise ArgumentError("give either ids or hosts", "bad_arguments")
    if ids is None:
        held = [topology.host_to_ids(host) for host in as_integers(hosts, "hosts").flat]
        ids = np.concatenate(held) if held else []
    try:
        return SubsliceCheck(_core.subslice_of(topology, ids))
    except ArgumentError as error:
        if error.kind not in ("not_a_box", "splits_host", "no_devices"):
            raise
        return SubsliceCheck(None, str(error))
