"""Reading a program's traffic."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from .._base import files
from .._base.checks import integer, quote, wrong_type
from ..errors import ArgumentError, Error, FormatError
from .hlo import source
from .hlo.groups import Table
from .hlo.layout import lay_out
from .hlo.walk import read_program
from .request import MeshLike, named_sizes
from .traffic import SliceCounts, Traffic, share_slices


class Compiled(Protocol):
    """What `jax.jit(f).lower(...).compile()` returns."""

    def as_text(self) -> str | None: ...


def read_traffic(
    hlo: str | bytes | os.PathLike[str] | Compiled,
    mesh: MeshLike | None = None,
    *,
    across: SliceCounts = None,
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
    of the mesh in the order of its ids, give the `Compiled`, or the mesh with its devices.
    """
    if isinstance(hlo, str | bytes):
        return _read_text(hlo, mesh, across, source.device_ids(mesh))
    if isinstance(hlo, os.PathLike):
        path = Path(os.fsdecode(hlo))
        return (_read_dump if os.path.isdir(path) else _read_file)(path, mesh, across)
    if not callable(getattr(hlo, "as_text", None)):
        raise wrong_type("hlo", "HLO text, a path object or a JAX Compiled", hlo)
    text = hlo.as_text()
    if not isinstance(text, str):
        raise ArgumentError("this program's backend does not show its HLO", "unimplemented")
    own = source.meshes_of(hlo)
    mesh = _choose_mesh(own, mesh)
    return _read_text(text, mesh, across, source.device_ids(own[0] if own else mesh))


def _read_text(
    data: str | bytes, mesh: MeshLike | None, across: SliceCounts, device_ids: Table | None
) -> Traffic:
    text = files.decode(source.unpack(data) if isinstance(data, bytes) else data)
    start = source.module_start(text)
    if start is None:
        if "meshwright." not in text or files.json_start(text) is None:
            raise source.why_not_hlo(text)
        return _agreeing(Traffic.from_json(text), mesh, across)
    program = read_program(text[start:])
    if mesh is None:
        raise ArgumentError(
            f"give the mesh that the program was compiled for, such as "
            f"{{'data': {program.num_partitions}}}; HLO does not name its axes",
            "bad_arguments",
        )
    return lay_out(program, mesh, across, device_ids)


def _read_file(path: Path, mesh: MeshLike | None, across: SliceCounts) -> Traffic:
    data = files.read_bytes(path)
    try:
        return _read_text(data, mesh, across, source.device_ids(mesh))
    except FormatError as error:
        raise FormatError(f"{path}: {error}", error.kind) from None


def _read_dump(folder: Path, mesh: MeshLike | None, across: SliceCounts) -> Traffic:
    """A dump holds every program that was compiled, down to the one that made the arguments."""
    fitting: dict[str, Traffic] = {}
    misfit = None
    for path in source.dumped_modules(folder):
        try:
            fitting[path.name] = _read_file(path, mesh, across)
        except Error as error:
            if error.kind not in ("mesh_size_mismatch", "slices_do_not_divide", "unimplemented"):
                raise
            misfit = ArgumentError(
                f"no module in {folder} fits. In {path.name}, {error}", error.kind
            )
    if misfit and not fitting:
        raise misfit
    busy = {name: found for name, found in fitting.items() if found.collectives or found.opaque}
    if len(set(busy.values())) > 1:
        raise ArgumentError(
            f"several modules in {folder} fit the mesh; name one of {', '.join(busy)}", "ambiguous"
        )
    return next(iter((busy or fitting).values()))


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


def _agreeing(stored: Traffic, mesh: MeshLike | None, across: SliceCounts) -> Traffic:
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
