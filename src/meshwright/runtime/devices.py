"""Custom devices: named objects that intercept operations."""

from __future__ import annotations

import abc
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self, final

from .._base.checks import callback, instance, items, quote, wrong_type
from .._core import DeviceName
from ..errors import ArgumentError

HOST_CPU = "/job:localhost/replica:0/task:0/device:CPU:0"


@final
@dataclass(frozen=True, slots=True, eq=False)
class Tensor:
    """A value on a custom device, or on the physical device of that name.

    A resource is a handle to mutable state. Anything that is not a Tensor counts as a plain value
    on a physical device.
    """

    value: Any
    device: CustomDevice | str = HOST_CPU
    is_resource: bool = False


@final
@dataclass(frozen=True, slots=True, eq=False)
class Op:
    """A callable, its inputs, and perhaps the name of the device that should run it."""

    name: str
    fn: Callable[..., Any]
    inputs: Sequence[Any] = ()
    device: str | None = None

    def __post_init__(self) -> None:
        callback(self.fn, "fn")
        object.__setattr__(self, "inputs", items(self.inputs, "inputs"))
        if self.device is not None:
            instance(self.device, str, "device")


class CustomDevice(abc.ABC):
    """The interface of a custom device. `name` must be a full device name.

    A device may also define `shall_pin(op)`, which then decides whether an op with an input on the
    device runs there. If it raises, it counts as absent.
    """

    shall_pin: Callable[[Op], bool] | None = None

    def __init__(self, name: str) -> None:
        self.name = name

    @abc.abstractmethod
    def execute(self, op: Op) -> Any:
        """Run an op. Its inputs come untouched, wherever they are."""

    @abc.abstractmethod
    def copy_to(self, tensor: Any) -> Tensor:
        """Bring a value onto this device."""

    @abc.abstractmethod
    def copy_from(self, tensor: Tensor, target: str) -> Any:
        """Take one of this device's tensors to a physical device."""

    def pack(self, components: Sequence[Any]) -> Tensor:
        raise ArgumentError(f"{self.name} cannot pack", "unimplemented")

    def close(self) -> None:  # noqa: B027 - many devices hold nothing.
        """Called when the handler is cleared."""


def value_of(tensor: Any) -> Any:
    return tensor.value if isinstance(tensor, Tensor) else tensor


def custom_device_of(tensor: Any) -> CustomDevice | None:
    is_custom = isinstance(tensor, Tensor) and type(tensor.device) is not str
    device: CustomDevice | None = tensor.device if is_custom else None
    return device


class DeviceHandler:
    """A registry of custom devices, which sends each op to the right one. Safe from any thread."""

    def __init__(self, physical_devices: Iterable[str] = ()) -> None:
        self._physical = {HOST_CPU, *items(physical_devices, "physical_devices", any_order=True)}
        self._devices: dict[str | None, CustomDevice] = {}
        self._lock = threading.Lock()

    def register(self, device: CustomDevice) -> None:
        if not isinstance(device, CustomDevice):
            raise wrong_type("device", "a CustomDevice", device)
        if not DeviceName.parse(device.name).is_full:
            raise ArgumentError(
                f"{quote(device.name)} needs a job, replica, task, type and id", "device_not_full"
            )
        with self._lock:
            if device.name in self._devices or device.name in self._physical:
                raise ArgumentError(f"{quote(device.name)} is a device already", "already_exists")
            self._devices[device.name] = device

    def find(self, name: str) -> CustomDevice | None:
        """Return the device registered under exactly this text."""
        return self._devices.get(name)

    def pin(self, op: Op) -> CustomDevice | None:
        """Return the custom device that should run an op, or None for a physical one.

        That is the device requested, unless an input is on a custom device A. Then A's hook decides
        if it has one; otherwise the first resource input does, by being on A or not; and with no
        resource, A runs an op that requested nothing.
        """
        if type(op) is not Op:
            raise wrong_type("op", "an Op", op)
        owner: Any = None
        resource = None
        for tensor in op.inputs:
            if type(tensor) is Tensor:
                device: Any = tensor.device
                if device is not owner and type(device) is not str:
                    if owner is not None:
                        raise _two_devices(op, owner, device)
                    owner = device
                if tensor.is_resource and resource is None:
                    resource = device
        if owner is not None:
            if owner.shall_pin is not None and (wanted := _ask_hook(owner, op)) is not None:
                pinned = wanted
            else:
                pinned = not op.device if resource is None else resource is owner
            if pinned:
                return owner  # type: ignore[no-any-return]
        return self._devices.get(op.device)

    def execute(self, op: Op) -> Any:
        """Run an op on its custom device or, after copying any custom inputs off, here."""
        device = self.pin(op)
        if device is not None:
            return device.execute(op)
        values = []
        for tensor in op.inputs:
            if source := custom_device_of(tensor):
                tensor = source.copy_from(tensor, op.device or HOST_CPU)
            values.append(value_of(tensor))
        return op.fn(*values)

    def copy(self, tensor: Any, target: str) -> Any:
        """Copy a value to the device of that name. Between physical ones, it is only relabelled."""
        if device := self.find(target):
            return device.copy_to(tensor)
        if source := custom_device_of(tensor):
            return source.copy_from(tensor, target)
        DeviceName.parse(target)
        return Tensor(value_of(tensor), target, isinstance(tensor, Tensor) and tensor.is_resource)

    def clear(self) -> None:
        """Forget and close every device. Tensors on them stay valid objects."""
        with self._lock:
            devices, self._devices = self._devices, {}
        for device in devices.values():
            device.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.clear()


def _two_devices(op: Op, a: CustomDevice, b: CustomDevice) -> ArgumentError:
    return ArgumentError(
        f"{op.name} has inputs on two custom devices, {a.name} and {b.name}", "mixed_custom_devices"
    )


def _ask_hook(device: Any, op: Op) -> bool | None:
    try:
        return bool(device.shall_pin(op))
    except Exception:
        return None
