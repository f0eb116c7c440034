"""The parallel device: one component of each tensor on each core of a slice."""

from __future__ import annotations

import copy
import functools
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from typing import Any

import numpy as np

from .._base.checks import instance, items
from ..errors import ArgumentError, Error, StateError
from .devices import CustomDevice, Op, Tensor, custom_device_of, value_of
from .node import NodeContext
from .system import System

_running = threading.local()  # On a core's thread: the run that it is part of, and its place.
# Every core must queue any two ops in the same order, or their collectives would deadlock.
_submitting = threading.Lock()


class CoreError(Error, RuntimeError):
    """An op failed on a core. The cause is the first failure."""


class _Run:
    """Where the cores of one op meet. It breaks as soon as a meeting can no longer happen."""

    def __init__(self, cores: Sequence[NodeContext]) -> None:
        self.cores, self.changed = cores, threading.Condition()
        self.failure: tuple[int, BaseException] | None = None
        self.has_finisher = False
        self.arrived: dict[int, Any] = {}
        self.meetings = 0
        self.result: Any = None

    def finished(self, index: int, future: Future[Any]) -> None:
        self.leave(index, future.exception())

    def leave(self, index: int, error: BaseException | None) -> None:
        with self.changed:
            self.has_finisher = True
            if error is not None and self.failure is None:
                self.failure = index, error
            self.changed.notify_all()

    def all_reduce(self, index: int, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
        with self.changed:
            meeting, self.arrived[index] = self.meetings, value
            if len(self.arrived) == len(self.cores):
                values = [self.arrived[i] for i in range(len(self.cores))]
                _check_alike(values, "all_reduce")
                self.result, self.arrived = functools.reduce(combine, values), {}
                self.meetings += 1
                self.changed.notify_all()
            while self.meetings == meeting:
                if self.has_finisher:
                    raise StateError(
                        "another core ended without joining this all_reduce", "collective_broken"
                    )
                self.cores[index].check()
                self.changed.wait(0.05)
            return copy.copy(self.result)


def _check_alike(values: Sequence[Any], operation: str) -> None:
    kinds = [(getattr(v, "dtype", type(v).__name__), np.shape(v)) for v in values]
    for index, kind in enumerate(kinds):
        if kind != kinds[0]:
            raise ArgumentError(
                f"{operation}: component {index} is {kind[0]}{list(kind[1])}, but the first is "
                f"{kinds[0][0]}{list(kinds[0][1])}",
                "mixed_components",
            )


class ParallelDevice(CustomDevice):
    """Runs each op on every core of some ready systems at once, in the order of `core_ids`."""

    def __init__(self, name: str, systems: System | Iterable[System]) -> None:
        super().__init__(name)
        hosts = (systems,) if isinstance(systems, System) else items(systems, "systems")
        checked = [instance(host, System, "each system") for host in hosts]  # type: ignore[type-abstract]
        self._cores = [NodeContext(n, host) for host in checked for n in range(len(host.core_ids))]
        self.core_ids = tuple(core.core_id for core in self._cores)
        if not 0 < len(self.core_ids) == len(set(self.core_ids)):
            raise ArgumentError("the systems must have cores, and none in common", "duplicate_id")

    def pack(self, components: Sequence[Any]) -> Tensor:
        """Make a tensor from one value for each core, all of one dtype and shape."""
        given = items(components, "components")
        if len(given) != len(self._cores) or any(map(custom_device_of, given)):
            raise ArgumentError(
                f"pack needs {len(self._cores)} physical values, one for each core",
                "bad_components",
            )
        values = tuple(map(value_of, given))
        _check_alike(values, "pack")
        return Tensor(values, self)

    def unpack(self, tensor: Tensor) -> list[Any]:
        if custom_device_of(tensor) is not self:
            raise ArgumentError(f"the tensor is not on {self.name}", "wrong_device")
        return list(tensor.value)

    def replicate(self, value: Any) -> Tensor:
        """Give each core a copy of its own."""
        return Tensor(tuple(map(copy.copy, self._components(value))), self)

    def copy_to(self, tensor: Any) -> Tensor:
        return self.replicate(tensor)

    def copy_from(self, tensor: Tensor, target: str) -> Any:
        raise ArgumentError(
            f"a tensor on {self.name} has a value for each core; unpack it", "unimplemented"
        )

    def execute(self, op: Op) -> Tensor:
        """Run the op once on each core, and wait. Inputs that are not parallel go to every core."""
        if hasattr(_running, "place"):
            raise StateError("an op cannot be started from inside another", "nested_op")
        columns = [self._components(tensor) for tensor in op.inputs]
        executors = [core.executor for core in self._cores]
        run, futures = _Run(self._cores), []
        with _submitting:
            for index, executor in enumerate(executors):
                try:
                    futures.append(
                        executor.submit(
                            _run_on_core, run, index, op.fn, [c[index] for c in columns]
                        )
                    )
                except RuntimeError as error:  # The host closed just now, or has no thread to give.
                    run.leave(index, error)
                    break
                futures[-1].add_done_callback(functools.partial(run.finished, index))
        wait(futures)
        for index, future in enumerate(futures):
            run.finished(index, future)  # A callback may not have run yet.
        if run.failure:
            index, cause = run.failure
            raise CoreError(
                f"{op.name} failed on core {self.core_ids[index]}: {cause!r}", "core_failed"
            ) from cause
        return Tensor(tuple(future.result() for future in futures), self)

    def all_reduce(self, value: Any, combine: Callable[[Any, Any], Any] = np.add) -> Any:
        """Combine the cores' values in core order, and give each core the result.

        Call it inside an op with that core's value, or outside with a tensor on this device.
        """
        if hasattr(_running, "place"):
            run, index = _running.place
            return run.all_reduce(index, value, combine)
        return self.execute(Op("all_reduce", lambda own: self.all_reduce(own, combine), [value]))

    def close(self) -> None:
        for core in self._cores:
            core.close()

    def _components(self, tensor: Any) -> Sequence[Any]:
        return (
            self.unpack(tensor)
            if custom_device_of(tensor)
            else [value_of(tensor)] * len(self._cores)
        )


def _run_on_core(run: _Run, index: int, fn: Callable[..., Any], values: list[Any]) -> Any:
    _running.place = run, index
    try:
        return fn(*values)
    except BaseException as error:
        run.leave(index, error)  # Before the future says so, so that this counts as the first.
        raise
    finally:
        del _running.place
