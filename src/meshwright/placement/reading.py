"""Reading a program's traffic."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from .._base import files
from .._base.checks import integer, quote, wrong_type
from ..errors import ArgumentError, FormatError
from .hlo import source
from .hlo.groups import Table
from .hlo.layout import lay_out
from .hlo.walk import Program, read_program
from .request import Across, MeshLike, named_sizes
from .traffic import Traffic, share_slices


class Compiled(Protocol):
    """What `jax.jit(f).lower(...).compile()` returns."""

    def as_text(self) -> str | None: ...


def read_traffic(
    hlo: str | bytes | os.PathLike[str] | Compiled,
    mesh: MeshLike | None = None,
    *,
    across: Across = None,
) -> Traffic:
    """Read the collectives of a compiled program.

    Args:
        hlo: A JAX `Compiled`; HLO text, as a str or bytes; or a path object that names a file of
            it, which may be .xz or .gz, or XLA's dump folder. `Traffic.to_json`'s text will do too.
        mesh: The mesh that it was compiled for: names and sizes, sizes, or a mesh of ours or
            JAX's. One size may be -1. A `Compiled` and the JSON bring their own.
        across: The axes that cross slices, or how many slices each spans. A module describes one
            slice, so their number is the mesh's size over the module's. A `Compiled` or a mesh of
            devices shows where they lie; otherwise the default is the first axis larger than 1.

    Text names the real devices of some transfers between slices. Unless each slice fills its part
    of the mesh in the order of its ids, give the `Compiled`, the dump, or a mesh with devices.
    """
    if isinstance(hlo, str | bytes):
        return _on_mesh(_parse(hlo), mesh, across, None)
    if isinstance(hlo, os.PathLike):
        path = Path(os.fsdecode(hlo))
        if os.path.isdir(path):
            return _read_dump(path, mesh, across)
        return _on_mesh(_parse_file(path), mesh, across, source.dumped_device_ids(path))
    if not callable(getattr(hlo, "as_text", None)):
        raise wrong_type("hlo", "HLO text, a path object or a JAX Compiled", hlo)
    text = hlo.as_text()
    if not isinstance(text, str):
        raise ArgumentError("this program's backend does not show its HLO", "unimplemented")
    own = source.meshes_of(hlo)
    device_ids = source.device_ids(own[0]) if own else None
    return _on_mesh(_parse(text), _choose_mesh(own, mesh), across, device_ids)


def _parse(data: str | bytes) -> Program | Traffic:
    text = files.decode(source.unpack(data) if isinstance(data, bytes) else data, lost=files.LOST)
    start = source.module_start(text)
    if start is not None:
        return read_program(text[start:].replace(files.LOST, " "))
    if "meshwright." in text and files.json_start(text) is not None:
        return Traffic.from_json(text)
    raise source.why_not_hlo(text)


def _parse_file(path: Path) -> Program | Traffic:
    data = files.read_bytes(path)
    with files.naming(path, FormatError):
        return _parse(data)


def _on_mesh(
    found: Program | Traffic, mesh: MeshLike | None, across: Across, device_ids: Table | None
) -> Traffic:
    """`device_ids` are those that the program was compiled for, if they came with it."""
    if isinstance(found, Traffic):
        return _agreeing(found, mesh, across)
    if mesh is None:
        raise ArgumentError(
            f"give the mesh that the program was compiled for, such as "
            f"{{'data': {found.num_partitions}}}; HLO does not name its axes",
            "bad_arguments",
        )
    return lay_out(
        found, mesh, across, source.device_ids(mesh) if device_ids is None else device_ids
    )


def _read_dump(folder: Path, mesh: MeshLike | None, across: Across) -> Traffic:
    """A dump holds every program that was compiled, down to those that made the arguments."""
    modules = {path: _parse_file(path) for path in source.dumped_modules(folder)}
    busy = {
        path: found
        for path, found in modules.items()
        if isinstance(found, Program) and (found.runs or found.opaque)
    }
    fitting: dict[Traffic, str] = {}
    for path, found in (busy or modules).items():
        try:
            traffic = _on_mesh(found, mesh, across, source.dumped_device_ids(path))
            if traffic.num_slices > 1 and "cpu_after_" in path.name:
                raise ArgumentError("the mesh is larger than the module", "mesh_size_mismatch")
            fitting.setdefault(traffic, path.name)
        except ArgumentError as error:
            if error.kind not in ("mesh_size_mismatch", "slices_do_not_divide"):
                raise
            misfit = f"In {path.name}, {error}", error.kind
    if not fitting:
        raise ArgumentError(f"no module in {folder} fits the mesh. {misfit[0]}", misfit[1])
    if busy and len(fitting) > 1:
        names = ", ".join(fitting.values())
        raise ArgumentError(
            f"several modules in {folder} fit the mesh; name one of {names}", "ambiguous"
        )
    return max(fitting, key=lambda traffic: math.prod(traffic.shape))


def _choose_mesh(own: list[MeshLike], given: MeshLike | None) -> MeshLike | None:
    """Another view of the same devices is allowed, but not the program's axes rearranged."""
    forms = list(dict.fromkeys(named_sizes(mesh) for mesh in own))
    if given is None:
        if len(forms) > 1:
            raise ArgumentError(
                f"the program uses several meshes, {quote(forms)}; give one as mesh", "ambiguous"
            )
        return own[0] if own else None
    names, _ = named_sizes(given)
    namesakes = [form for form in forms if set(form[0]) == set(names)]
    if namesakes and not any(_same_mesh(given, *form) for form in namesakes):
        raise _other_mesh(given, *namesakes[0])
    return given


def _agreeing(stored: Traffic, mesh: MeshLike | None, across: Across) -> Traffic:
    names, shape = stored.axis_names, stored.shape
    if mesh is not None and not _same_mesh(mesh, names, shape):
        raise _other_mesh(mesh, names, shape)
    if across is not None:
        spans = share_slices(names, shape, stored.num_slices, across)
        if spans != stored.slice_shape:
            raise ArgumentError(
                f"across gives the axes {spans} slices, but the traffic has {stored.slice_shape}",
                "contradiction",
            )
    return stored


def _same_mesh(given: MeshLike, names: tuple[str, ...], shape: tuple[int, ...]) -> bool:
    """Sizes without names match any names, and one -1 matches any size."""
    given_names, listed = named_sizes(given)
    sizes = [integer(size, "each size of the mesh") for size in listed]
    is_named = isinstance(given, Mapping) or hasattr(given, "axis_names")
    if len(sizes) != len(shape) or (is_named and given_names != names) or sizes.count(-1) > 1:
        return False
    return all(size in (-1, own) for size, own in zip(sizes, shape, strict=True))


def _other_mesh(given: MeshLike, names: tuple[str, ...], shape: tuple[int, ...]) -> ArgumentError:
    theirs, ours = (dict(zip(*form, strict=True)) for form in (named_sizes(given), (names, shape)))
    return ArgumentError(
        f"the mesh is {quote(theirs)}, but the program's is {quote(ours)}", "mesh_size_mismatch"
    )
