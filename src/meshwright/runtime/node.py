"""A handle on one local core."""

from __future__ import annotations

from typing import Any, Self

from .._base.checks import instance, integer
from ..errors import CoordinateError, StateError
from .executor import CoreExecutor
from .system import System, get_preferred_system


def _chosen(system: System | None) -> System:
    if system is None and (system := get_preferred_system()) is None:
        raise StateError("give a system, or call set_preferred_system first", "no_system")
    return instance(system, System, "system")  # type: ignore[type-abstract]


class NodeContext:
    """One core of a ready system. It is valid until it is closed, or its host is.

    Where `system` is left out, the preferred system is used.
    """

    def __init__(self, ordinal: int, system: System | None = None) -> None:
        self.system, self.ordinal = _chosen(system), integer(ordinal, "ordinal")
        with self.system._switch:
            ids, self._generation = self.system.core_ids, self.system.generation
            executors = self.system._executors
        if not 0 <= self.ordinal < len(ids):
            raise CoordinateError(
                f"the host has no ordinal {ordinal}; they are in 0..{len(ids) - 1}",
                "unknown_ordinal",
            )
        self.core_id = int(ids[self.ordinal])
        self._executor: CoreExecutor | None = executors[self.ordinal]

    @classmethod
    def initialize(cls, ordinal: int, system: System | None = None) -> None:
        """Make a core usable. A host's cores come up together, so this starts the system."""
        chosen = _chosen(system)
        chosen.initialize()
        cls(ordinal, chosen)

    @classmethod
    def create(cls, ordinal: int, system: System | None = None) -> Self:
        """Return a handle. The system must be ready."""
        return cls(ordinal, system)

    @staticmethod
    def close_host(system: System | None = None) -> None:
        """Close every core of the host, failing their queued work. Safe to repeat or race."""
        _chosen(system).close_host()

    @staticmethod
    def stop_heartbeats(system: System | None = None) -> None:
        _chosen(system).stop_heartbeats()

    @property
    def platform(self) -> str:
        self.check()
        return self.system.platform

    @property
    def backend(self) -> Any:
        """The one backend that all of the host's handles share."""
        self.check()
        return self.system.backend

    @property
    def executor(self) -> CoreExecutor:
        """The core's serial worker, whose `submit` returns a future."""
        return self.check()

    def check(self) -> CoreExecutor:
        """Raise StateError unless the handle is still valid."""
        if self._executor is None:
            raise StateError(f"this handle on core {self.core_id} was closed", "stale_handle")
        if self.system.generation != self._generation:
            raise StateError(
                f"this handle on core {self.core_id} is from before a restart; create another",
                "stale_handle",
            )
        if self.system.state != "ready":
            raise StateError(f"the host of core {self.core_id} is closed", "host_closed")
        return self._executor

    def close(self) -> None:
        """Give up the handle. The core stays up."""
        self._executor = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()
