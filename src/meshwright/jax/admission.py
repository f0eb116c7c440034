"""Compiling for a named TPU slice through libtpu, with no hardware: does the program fit?"""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._base.checks import instance, require
from .._core import Topology
from ..catalogue import cloud_offer, topology
from ..catalogue.registry import generation
from ..errors import ArgumentError, UnavailableError
from ..slices.multislice import MultiSlice, slices_of
from .aot import AotInstance
from .binding import import_jax
from .mesh import make_mesh

if TYPE_CHECKING:
    import jax

_KNOWN_TO_LIBTPU = ("v2", "v3", "v4", "v5e", "v5p", "v6e", "tpu7x")
# libtpu reads these as it loads. Without them it asks the cloud's metadata server.
_OFFLINE = {
    "TPU_SKIP_MDS_QUERY": "1",
    "NO_GCE_CHECK": "true",
    "TPU_WORKER_HOSTNAMES": "localhost",
    "TPU_ACCELERATOR_TYPE": "v4-8",
}
_OUT_OF_MEMORY = re.compile(r"\(([\d.]+)([BKMGTP])\) exceeds available HBM \(([\d.]+)([BKMGTP])\)")


@dataclass(frozen=True)
class Admission:
    """A program's memory on each device, in bytes, by the compiler's account. True if it fits.

    The compiler rounds `available`, and `needed` when it does not fit, to two decimals of its unit.
    """

    fits: bool
    needed: int
    available: int

    @property
    def margin(self) -> int:
        """The bytes to spare, or the shortfall as a negative number."""
        return self.available - self.needed

    def __bool__(self) -> bool:
        return self.fits


@contextlib.contextmanager
def _offline() -> Iterator[None]:
    added = {name: value for name, value in _OFFLINE.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def _libtpu_name(topo: Topology) -> str:
    """libtpu aborts the process on some shapes, so only those known to be sound get through."""
    if topo.generation not in _KNOWN_TO_LIBTPU:
        raise ArgumentError(
            f"libtpu compiles for {', '.join(_KNOWN_TO_LIBTPU)}", "unknown_generation"
        )
    family = generation(topo.generation)
    name = family.slice_name(topo.bounds) + ("_twisted" if topo.twisted else "")
    if not (offer := cloud_offer(name)) and topo.bounds not in (
        [] if topo.twisted else family.shapes(topo.num_chips)
    ):
        raise ArgumentError(
            f"cannot compile for {name}: {offer.reason}; nearest is {offer.suggestion}", "bad_shape"
        )
    per_chip = {family.devices_per_chip, *([2] if family.name == "v4" else [])}
    usual = topology(name)
    hosts = {
        usual.chips_per_host_bounds,
        *([topo.bounds] if topo.num_chips == 8 == family.max_host_chips else []),
    }
    is_ordered = not topo.twisted or list(topo.bounds) == sorted(topo.bounds)
    if not (
        topo.is_complete and is_ordered and topo.wrap == usual.wrap and not any(topo.origin)
    ) or (topo.devices_per_chip not in per_chip or topo.chips_per_host_bounds not in hosts):
        raise ArgumentError(
            f"libtpu compiles only for a whole {name} with its usual layout", "bad_shape"
        )
    return name


@functools.lru_cache(maxsize=8)
def _devices(topo: Topology, num_slices: int) -> tuple[Any, ...]:
    name = _libtpu_name(topo)
    is_megacore = topo.devices_per_chip < generation(topo.generation or "").cores_per_chip
    with _offline():
        topologies = require("jax.experimental.topologies", "tpu", "compiling for a TPU")
        require("libtpu", "tpu", "compiling for a TPU")
        described = topologies.get_topology_desc(
            name,
            "tpu",
            chip_config_name="megacore" if is_megacore else "default",
            chips_per_host_bounds=topo.chips_per_host_bounds,
            wrap=topo.wrap,
            num_slices=num_slices,
        )
    return tuple(described.devices)


def _as_job(target: Topology | MultiSlice | str, num_slices: int | None) -> Topology | MultiSlice:
    if isinstance(target, str):
        return topology(target, num_slices=1 if num_slices is None else num_slices)
    job = target if isinstance(target, MultiSlice) else instance(target, Topology, "the slice")
    slices = slices_of(job)
    if num_slices not in (None, len(slices)):
        raise ArgumentError("num_slices goes with a slice's name", "bad_slices")
    kinds = {(_libtpu_name(part), part.devices_per_chip, part.num_hosts) for part in slices}
    if len(kinds) > 1:
        raise ArgumentError("libtpu compiles only for slices that are alike", "bad_slices")
    return job


def compile_only_mesh(
    target: Topology | MultiSlice | str,
    axes: Mapping[str, int],
    *,
    num_slices: int | None = None,
    **options: Any,
) -> jax.sharding.Mesh:
    """Return the mesh that `make_mesh` would, of compile-only devices, to lower a function for.

    `target` is one slice or several; with a name, `num_slices` says how many. This needs the `tpu`
    extra, and no hardware or network. The other keywords go to `make_mesh`.
    """
    slices = slices_of(job := _as_job(target, num_slices))
    return make_mesh(axes, _devices(slices[0], len(slices)), topology=job, **options)


def _compile(lowered: Any) -> Any:
    """Return the compiled program, or an Admission if the compiler found it too large."""
    try:
        return lowered.compile()
    except RuntimeError as error:
        if not (match := _OUT_OF_MEMORY.search(str(error))):
            raise
        needed, available = (
            round(float(match[i]) * 1024 ** "BKMGTP".index(match[i + 1])) for i in (1, 3)
        )
        return Admission(False, needed, available)


@functools.lru_cache(maxsize=8)
def _capacity(device: Any) -> int:
    """The compiler states a device's memory only when a program overruns it."""
    jax = import_jax("check_admission")
    huge = jax.ShapeDtypeStruct(
        (1 << 20, 1 << 18), "float32", sharding=jax.sharding.SingleDeviceSharding(device)
    )
    refusal = _compile(jax.jit(jax.numpy.negative).lower(huge))
    if not isinstance(refusal, Admission):
        raise UnavailableError("the compiler did not state the device's memory", "unavailable")
    return refusal.available


def check_admission(lowered: Any, mesh: jax.sharding.Mesh) -> Admission:
    """Compile a function that was lowered for a `compile_only_mesh`, and say whether it fits."""
    aot = lowered if isinstance(lowered, AotInstance) else AotInstance.from_lowered(lowered)
    compiled, device = _compile(aot._lowered), mesh.devices.flat[0]
    if isinstance(compiled, Admission):
        return compiled
    targets = import_jax("check_admission").tree.leaves(compiled.output_shardings)
    if device.platform != "tpu" or not all(device in target.device_set for target in targets):
        raise ArgumentError("the function was not lowered for this mesh of TPUs", "wrong_device")
    needed, available = compiled.memory_analysis().peak_memory_in_bytes, _capacity(device)
    return Admission(needed <= available, needed, available)
