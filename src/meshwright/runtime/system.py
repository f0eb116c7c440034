"""A system brings one host of a slice up and down. One may be the process's preferred system."""

from __future__ import annotations

import abc
import threading
import time
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.checks import callback, instance, seconds
from .._core import Topology
from ..errors import (
    ArgumentError,
    ArgumentTypeError,
    MissingExtraError,
    StateError,
    UnavailableError,
)
from .executor import CoreExecutor, join
from .health import Heartbeat

_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 1.0


class System(abc.ABC):
    """The interface of a system. To supply one, write `start_host` and, if needed, `stop_host`.

    A system is "fresh", then "ready" once initialised, then "closed". It can be initialised again,
    which starts a new `generation`. While it is ready, `heartbeat` is called every
    `heartbeat_interval` seconds. Every method is safe from any thread.
    """

    platform = "unknown"

    def __init__(
        self,
        topology: Topology,
        *,
        heartbeat: Callable[[], object] | None = None,
        heartbeat_interval: float = 1.0,
    ) -> None:
        self.topology = instance(topology, Topology, "topology")
        self.backend: Any = None  # Whatever start_host returned with the ids.
        self.generation = 0
        self._send_beat, self._interval = (
            callback(heartbeat, "heartbeat"),
            seconds(heartbeat_interval, "heartbeat_interval"),
        )
        self._heartbeat: Heartbeat | None = None
        self._lifecycle = threading.RLock()  # Held while starting and stopping.
        self._switch = threading.Lock()  # Held only while the state changes.
        self._core_ids: NDArray[np.int32] = np.empty(0, np.int32)
        self._executors: list[CoreExecutor] = []
        self._is_ready = self._is_started = False

    @abc.abstractmethod
    def start_host(self) -> tuple[ArrayLike, Any]:
        """Make one attempt to start. Return the local core ids by ordinal, and the backend."""

    def stop_host(self) -> None:  # noqa: B027 - many systems have nothing to stop.
        """Undo a successful `start_host`."""

    @property
    def state(self) -> Literal["fresh", "ready", "closed"]:
        return "ready" if self._is_ready else "closed" if self.generation else "fresh"

    @property
    def core_ids(self) -> NDArray[np.int32]:
        """The local core ids, by ordinal."""
        if not self._is_ready:
            raise self._not_ready()
        return self._core_ids

    def initialize(self, retry_timeout: float = 30.0) -> NDArray[np.int32]:
        """Bring the host up, unless it is up, and return the local core ids.

        Failures other than bad arguments are retried, with growing pauses. After `retry_timeout`
        seconds this raises UnavailableError from the last of them.
        """
        timeout = seconds(retry_timeout, "retry_timeout", allow_zero=True)
        if not self._is_ready:
            self._finish_closing()
        with self._lifecycle:
            if not self._is_ready:
                self._stop()
                self._become_ready(*self._start_with_retries(timeout))
            return self._core_ids

    def close_host(self) -> None:
        """Close every core at once and fail their queued work. Safe to repeat or race."""
        with self._switch:
            self._is_ready, executors = False, self._executors
        for executor in executors:
            executor._close()
        self.stop_heartbeats()

    def stop_heartbeats(self) -> None:
        """Go silent until the next start, so that peers notice. The cores keep working."""
        if heartbeat := self._heartbeat:
            heartbeat.stop()

    def shutdown(self) -> None:
        """Close the host, wait for callables that are running, and stop it. Safe to repeat."""
        with self._lifecycle:  # Lets a start that is under way finish first.
            self.close_host()
        self._finish_closing()
        with self._lifecycle:
            if not self._is_ready:
                self._stop()

    def core_ids_to_locations(
        self, ids: ArrayLike, out: NDArray[np.int32] | None = None
    ) -> NDArray[np.int32]:
        """Return the (x, y, z, core) of any of the slice's cores."""
        if not self._is_ready:
            raise self._not_ready()
        return self.topology.ids_to_coords(ids, out)

    def core_locations_to_ids(
        self, locations: ArrayLike, out: NDArray[np.int32] | None = None
    ) -> NDArray[np.int32]:
        if not self._is_ready:
            raise self._not_ready()
        return self.topology.coords_to_ids(locations, out)

    def __enter__(self) -> Self:
        self.initialize()
        return self

    def __exit__(self, *details: object) -> None:
        self.shutdown()

    def _not_ready(self) -> StateError:
        return StateError(f"the system is {self.state}; call initialize() first", "not_ready")

    def _start_with_retries(self, timeout: float) -> tuple[ArrayLike, Any]:
        deadline, pause = time.monotonic() + timeout, _FIRST_PAUSE
        while True:
            try:
                return self.start_host()
            except (ArgumentError, ArgumentTypeError, MissingExtraError):
                raise
            except Exception as error:
                if (left := deadline - time.monotonic()) <= 0:
                    raise UnavailableError(
                        f"the host did not start within {timeout:g} s: {error}", "unavailable"
                    ) from error
            time.sleep(min(pause, left))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _become_ready(self, ids: ArrayLike, backend: Any) -> None:
        self._is_started = True
        core_ids = self.topology.coords_to_ids(self.topology.ids_to_coords(ids))  # Checks them.
        core_ids.flags.writeable = False
        with self._switch:
            self._core_ids, self.backend = core_ids, backend
            self._executors = [CoreExecutor(f"core {i}") for i in core_ids.tolist()]
            self.generation += 1
            self._is_ready = True
            self._heartbeat = (
                Heartbeat(self._send_beat, self._interval) if self._send_beat else None
            )

    def _finish_closing(self) -> None:
        """Wait for closed workers, with no lock held, since their callables may call back in."""
        executors = self._executors
        if not any(executor._is_current() for executor in executors):
            for executor in executors:
                if executor._closed:
                    join(executor._thread)

    def _stop(self) -> None:
        if self._is_started:
            self._is_started, self.backend = False, None
            self.stop_host()


class LocalSystem(System):
    """Stands for one host of a slice in this process, with a serial worker for each core.

    The work runs on the CPU, and the backend is NumPy.
    """

    platform = "local"

    def __init__(
        self,
        topology: Topology,
        host: int = 0,
        *,
        heartbeat: Callable[[], object] | None = None,
        heartbeat_interval: float = 1.0,
    ) -> None:
        super().__init__(topology, heartbeat=heartbeat, heartbeat_interval=heartbeat_interval)
        self.host, self._local_ids = host, topology.host_to_ids(host)

    def start_host(self) -> tuple[ArrayLike, Any]:
        return self._local_ids, np


_preferred: System | None = None
_preferred_lock = threading.Lock()


def set_preferred_system(system: System | None) -> System | None:
    """Fill or empty the process's one slot. Return the previous system, which is not shut down."""
    global _preferred
    if system is not None and not callable(getattr(system, "initialize", None)):
        instance(system, System, "system")  # type: ignore[type-abstract]
    with _preferred_lock:
        previous, _preferred = _preferred, system
    return previous


def get_preferred_system() -> System | None:
    """Return the system that `set_preferred_system` chose, if any."""
    return _preferred
