"""TPU_* environment variables, and the tpu-env text, whose keys mostly lack the prefix.

Errors quote only the keys read here, since the others may name the user's project.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from .._base.checks import quote, wrong_type
from .._base.files import decode
from .._base.reprs import short_repr
from .._core import Topology
from ..catalogue.hardware import Shape, parse_shape
from ..catalogue.registry import find_generation
from ..catalogue.slices import repeat_slice
from ..errors import FormatError
from ..slices.multislice import MultiSlice
from .description import Claim, Description, Overrides, agreed, contradiction, product, quotient

T = TypeVar("T")

# Each setting, and the keys that carry it.
_KEYS = {
    "name": ("TPU_ACCELERATOR_TYPE", "ACCELERATOR_TYPE"),
    "family": ("TYPE",),
    "shape": ("TPU_TOPOLOGY", "TOPOLOGY"),
    "host_grid": ("TPU_HOST_BOUNDS", "HOST_BOUNDS"),
    "host_block": ("TPU_CHIPS_PER_HOST_BOUNDS", "CHIPS_PER_HOST_BOUNDS"),
    "process_grid": ("TPU_PROCESS_BOUNDS",),
    "process_block": ("TPU_CHIPS_PER_PROCESS_BOUNDS",),
    "wrap": ("TPU_TOPOLOGY_WRAP", "WRAP"),
    "twisted": ("TPU_TOPOLOGY_ALT", "ALT"),
    "worker_id": ("TPU_WORKER_ID", "WORKER_ID"),
    "hostnames": ("TPU_WORKER_HOSTNAMES", "WORKER_NETWORK_ENDPOINTS"),
    "addresses": ("TPU_PROCESS_ADDRESSES",),
    "num_slices": ("MEGASCALE_NUM_SLICES",),
    "slice_id": ("MEGASCALE_SLICE_ID",),
    "coordinator": ("MEGASCALE_COORDINATOR_ADDRESS",),
}
_SETTING_OF = {key: setting for setting, keys in _KEYS.items() for key in keys}

_LINE = re.compile(
    r"""(?:export |declare -x |set |ENV |\$env:)? *["']?([\w-]+)["']? *[=:\t,;](.*)""",
    re.IGNORECASE,
)
_QUOTES = "'\"\u2018\u2019\u201c\u201d"


@dataclass(frozen=True)
class Worker:
    """What the environment says about this machine. A field that it lacks is None or empty.

    `worker_id` is the launcher's number, which indexes `hostnames`. It need not be the machine's
    place in the slice, nor JAX's `process_index`, and neither is inferred from it.
    """

    worker_id: int | None
    hostnames: tuple[str, ...]
    process_addresses: tuple[str, ...]
    slice_id: int | None
    coordinator_address: str | None

    __repr__ = short_repr


class Variables:
    """The recognised, non-empty entries of an environment."""

    def __init__(self, source: Mapping[str, Any] | str) -> None:
        if not isinstance(source, str | Mapping):
            raise wrong_type("the environment", "a mapping or text", source)
        self._entries: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for key, value in _pairs(source) if isinstance(source, str) else list(source.items()):
            setting = _SETTING_OF.get(str(key).strip().upper().replace("-", "_"))
            if setting and value is not None and (text := _unquote(str(value))):
                self._entries[setting].append((key, text))

    def __bool__(self) -> bool:
        return any(setting != "family" for setting in self._entries)

    def get(self, setting: str, parse: Callable[[str], T]) -> Claim[T] | None:
        claims = []
        for key, text in self._entries.get(setting, ()):
            source = f"{key}={quote(text)}"
            try:
                claims.append(Claim(parse(text), source))
            except ValueError:
                raise FormatError(f"{source} should be {_FORMS[parse]}", "bad_field") from None
        return agreed(claims)

    def count(self, setting: str) -> Claim[int] | None:
        """Count a list of machines, without quoting their names."""
        entries = self._entries.get(setting, ())
        sizes = [(key, len(_names(text))) for key, text in entries]
        return agreed([Claim(size, f"{key} (a list of {size})") for key, size in sizes])


def _pairs(text: str) -> Iterable[tuple[str, str]]:
    for line in re.split(r"[\n\0]", decode(text)):
        if match := _LINE.fullmatch(line.strip()):
            yield match[1], re.split(r"\s#", match[2])[0]


def _unquote(text: str) -> str:
    return text.strip().rstrip(",;").strip().strip(_QUOTES).strip()


def _flag(text: str) -> bool:
    return ("false", "0", "no", "true", "1", "yes").index(text.lower()) >= 3


def _flags(text: str) -> tuple[bool, ...]:
    flags = tuple(map(_flag, re.split(r"[,;\s]+", text)))
    if len(flags) > 3:
        raise ValueError(text)
    return flags * 3 if len(flags) == 1 else (*flags, False)[:3]


def _number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise ValueError(text)
    return int(text)


def _names(text: str) -> tuple[str, ...]:
    return tuple(name for name in re.split(r"[,;\s]+", text) if name)


_FORMS: dict[Callable[[str], Any], str] = {
    parse_shape: "two or three positive sides, such as 2x2x4 or 2,2,1",
    _flag: "true or false",
    _flags: "true or false for each axis, such as true,true,false",
    _number: "a whole number",
}


def _check_index(index: Claim[int] | None, count: Claim[int] | None) -> None:
    if index and count and index.value >= count.value:
        raise contradiction(index, count, f"it must be below {count.value}")


def _divide_into_processes(
    variables: Variables, shape: Claim[Shape], settings: dict[str, Any]
) -> Shape:
    """Apply a launcher's process layout: processes become the hosts, maybe of fewer chips."""
    if not (grid := variables.get("process_grid", parse_shape)):
        return shape.value
    block = variables.get("process_block", parse_shape) or quotient(shape, grid)
    used = product(grid, block)
    if any(part > whole for part, whole in zip(used.value, shape.value, strict=True)):
        raise contradiction(used, shape, "the processes need more chips than the slice has")
    addresses = variables.count("addresses")
    if addresses and addresses.value != math.prod(grid.value):
        raise contradiction(addresses, grid)
    if used.value != shape.value:
        whole = Topology(shape.value, **settings)
        axes = zip(whole.wrap, used.value, shape.value, strict=True)
        settings["wrap"] = [wraps and a == b and not whole.twisted for wraps, a, b in axes]
        settings["twisted"] = False
    settings["chips_per_host_bounds"] = block.value
    return used.value


def read_variables(variables: Variables, overrides: Overrides) -> Topology | MultiSlice:
    description = Description(
        name=variables.get("name", str.lower),
        host_grid=variables.get("host_grid", parse_shape),
        host_block=variables.get("host_block", parse_shape),
        num_hosts=variables.count("hostnames"),
        wrap=variables.get("wrap", _flags),
        twisted=variables.get("twisted", _flag),
    )
    # TYPE is a common name for a variable, so it counts only if it holds a generation.
    if (family := variables.get("family", find_generation)) and family.value:
        description.families.append(Claim(family.value, family.source))
    if given := variables.get("shape", parse_shape):
        description.shapes.append(given)
    grid, block = (variables.get(key, parse_shape) for key in ("process_grid", "process_block"))
    if grid and block and not (given or description.name or description.host_grid):
        description = Description(
            description.families, [], None, grid, block, None, description.wrap, description.twisted
        )
    shape, settings = description.resolve(overrides)
    if (worker := variables.get("worker_id", _number)) and worker.value:
        hosts = Topology(shape.value, **settings).num_hosts
        _check_index(
            worker, description.num_hosts or Claim(hosts, f"{shape.source} ({hosts} hosts)")
        )
    bounds = _divide_into_processes(variables, shape, settings)
    slices = variables.get("num_slices", _number)
    _check_index(variables.get("slice_id", _number), slices)
    if slices and slices.value == 0:
        raise FormatError(f"{slices.source} should be at least 1", "bad_field")
    if slices and slices.value > 1:
        return repeat_slice(slices.value, bounds, **settings)
    return Topology(bounds, **settings)


def topology_from_env(
    mapping: Mapping[str, Any] | str,
    *,
    wrap: Sequence[bool] | bool | None = None,
    twisted: bool | None = None,
    generation: str | None = None,
    devices_per_chip: int | None = None,
) -> Topology | MultiSlice:
    """Read TPU_* variables from a mapping such as `os.environ`, or from text.

    MEGASCALE_NUM_SLICES above 1 gives a MultiSlice. If no generation is named, chips have one
    device. Fields that disagree raise FormatError, which names both.
    """
    return read_variables(
        Variables(mapping), Overrides(wrap, twisted, generation, devices_per_chip)
    )


def worker_from_env(mapping: Mapping[str, Any] | str) -> Worker:
    """Read this machine's own numbers and its peers' names, as `topology_from_env` takes them."""
    variables = Variables(mapping)

    def value(setting: str, parse: Callable[[str], T]) -> T | None:
        claim = variables.get(setting, parse)
        return claim.value if claim else None

    _check_index(variables.get("worker_id", _number), variables.count("hostnames"))
    endpoints = value("hostnames", _names) or ()
    return Worker(
        worker_id=value("worker_id", _number),
        # An endpoint is a host name, or name:id:address.
        hostnames=tuple(name.split(":")[2] if name.count(":") == 2 else name for name in endpoints),
        process_addresses=value("addresses", _names) or (),
        slice_id=value("slice_id", _number),
        coordinator_address=value("coordinator", str),
    )
