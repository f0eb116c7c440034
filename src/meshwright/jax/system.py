"""A system whose cores are JAX devices."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .._core import Topology
from ..runtime.system import System
from .binding import bind_devices, import_jax
from .mesh import make_mesh

if TYPE_CHECKING:
    import jax


class JaxSystem(System):
    """Binds a topology to JAX's devices, by default all of them.

    TPUs are matched by their coordinates. CPU devices can stand in, as for `make_mesh`. The local
    cores are the devices of this process, and the backend is their JAX client.
    """

    def __init__(
        self,
        topology: Topology,
        devices: Sequence[Any] | None = None,
        *,
        heartbeat: Callable[[], object] | None = None,
        heartbeat_interval: float = 1.0,
    ) -> None:
        super().__init__(topology, heartbeat=heartbeat, heartbeat_interval=heartbeat_interval)
        self._given = devices
        self._devices: dict[int, Any] = {}

    def start_host(self) -> tuple[ArrayLike, Any]:
        jax = import_jax("JaxSystem")
        devices = list(jax.devices() if self._given is None else self._given)
        self._devices = dict(
            zip(bind_devices(self.topology, devices).tolist(), devices, strict=True)
        )
        self.platform, client = devices[0].platform, devices[0].client
        process = jax.process_index() if client is None else client.process_index()
        return [
            i for i in self.topology.ids.tolist() if self._devices[i].process_index == process
        ], client

    def device(self, core_id: int) -> Any:
        """Return the JAX device of any of the slice's cores."""
        self.core_ids_to_locations([core_id])
        return self._devices[core_id]

    def mesh(self, axes: Mapping[str, int], **options: Any) -> jax.sharding.Mesh:
        """Return a mesh of the whole slice as `make_mesh` would, with the same keywords."""
        if self.state != "ready":
            raise self._not_ready()
        return make_mesh(axes, list(self._devices.values()), topology=self.topology, **options)
