"""Where a module's ids lie in the mesh.

A module describes one slice, and its id i is the i-th position of each. With two slices across the
second axis of a 2x4 mesh:

    positions  0 1 | 2 3      ids  0 1 | 0 1      so the group {0,2} is positions (0, 4) and (2, 6)
               4 5 | 6 7           2 3 | 2 3

Transfers between slices name real devices instead. If the mesh's devices are not known, each slice
is taken to have filled its positions in the order of its ids.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._base.checks import integer, quote
from ...errors import ArgumentError
from ...slices.multislice import ID_STRIDE
from ..request import Across, MeshLike, named_sizes
from ..traffic import (
    MAX_DEVICES,
    PERMUTE,
    Collective,
    TableBudget,
    Traffic,
    checked_mesh,
    frozen_table,
    share_slices,
    too_many_devices,
)
from .groups import Table, read_groups
from .lines import damaged
from .sites import Site
from .transfers import is_product, read_target
from .walk import Program


class _Named(NamedTuple):
    """The slices that a module's transfers name."""

    numbers: list[int]
    is_all: bool  # Only a permute can leave slices out.


def lay_out(program: Program, mesh: MeshLike, across: Across, device_ids: Table | None) -> Traffic:
    """`device_ids` has the device at each position, if that is known."""
    layout = _Layout(program, mesh, across, device_ids)
    collectives = [
        Collective(
            site.kind,
            site.bytes,
            times=context.times,
            groups=table,
            name=site.name,
            wave=wave,
            open_loop=context.open_loop,
            conditional=context.conditional,
        )
        for site, context, wave in program.runs
        for table in layout.tables(site)
    ]
    return Traffic(
        dict(zip(layout.names, layout.shape, strict=True)),
        collectives,
        opaque=program.opaque,
        num_slices=layout.num_slices,
        across=dict(zip(layout.names, layout.slice_shape, strict=True)),
    )


class _Layout:
    def __init__(
        self, program: Program, mesh: MeshLike, across: Across, device_ids: Table | None
    ) -> None:
        self._per_slice = program.num_partitions
        if self._per_slice > MAX_DEVICES:
            raise too_many_devices()
        self._budget = TableBudget()
        self._tables: dict[tuple[str, bool, bool], list[NDArray[np.int32]]] = {}
        self._targets: dict[str, list[Table]] = {}
        named = self._read_targets(program)

        self.names, self.shape = self._fit(mesh, named, device_ids)
        self.num_slices = math.prod(self.shape) // self._per_slice
        if self.num_slices == 1 or not _show_slices(device_ids):
            device_ids = None
        if device_ids is not None and across is None:
            across = dict(zip(self.names, _spans(device_ids.reshape(self.shape)), strict=True))
        if device_ids is not None and _count_slices(device_ids) != self.num_slices:
            raise self._misfit(f"its devices are in {_count_slices(device_ids)} slices")
        self.slice_shape = share_slices(self.names, self.shape, self.num_slices, across)
        inner = [size // count for size, count in zip(self.shape, self.slice_shape, strict=True)]
        self._positions = np.arange(self._per_slice)[None]
        if self.num_slices > 1:
            self._positions = _core.block_positions(self.slice_shape, inner).astype(np.int64)
        if device_ids is not None:
            self._check_blocks(device_ids)
        elif named.numbers:
            device_ids = self._ids_in_order(named)
        self._device_ids = device_ids

    def tables(self, site: Site) -> list[NDArray[np.int32]]:
        """Return the site's groups as positions, in every slice."""
        key = (site.groups, site.kind == PERMUTE, site.between_slices)
        if key not in self._tables:
            tables = self._between_slices(site) if site.between_slices else self._within(site)
            _check_rows(site, tables)
            self._tables[key] = [frozen_table(table) for table in tables]
        return self._tables[key]

    def _within(self, site: Site) -> list[Table]:
        if site.kind == PERMUTE and "".join(site.groups.split()) == "{}":
            return []
        tables = read_groups(site.groups, self._per_slice)
        self._budget.spend(self.num_slices * sum(table.size for table in tables))
        if self.num_slices == 1:
            return tables
        return [self._positions[:, table].reshape(-1, table.shape[1]) for table in tables]

    def _between_slices(self, site: Site) -> list[Table]:
        tables = []
        for ids in self._targets[site.groups]:
            assert self._device_ids is not None
            self._budget.spend(self._device_ids.size)
            order = np.argsort(self._device_ids)
            rows = order.take(np.searchsorted(self._device_ids, ids, sorter=order), mode="clip")
            if (absent := ids[self._device_ids[rows] != ids]).size:
                raise self._misfit(f"{site.name} names device {absent[0]}, which it lacks")
            tables.append(rows[np.argsort(rows[:, 0])] if is_product(site.groups) else rows)
        return tables

    def _read_targets(self, program: Program) -> _Named:
        numbers: set[int] = set()
        crossing = [run.site for run in program.runs if run.site.between_slices]
        for target in dict.fromkeys(site.groups for site in crossing):
            self._targets[target] = read_target(target)
            for table in self._targets[target]:
                self._budget.spend(table.size)
                numbers.update((table // ID_STRIDE).ravel().tolist())
        return _Named(sorted(numbers), any(site.kind != PERMUTE for site in crossing))

    def _fit(
        self, mesh: MeshLike, named: _Named, device_ids: Table | None
    ) -> tuple[tuple[str, ...], tuple[int, ...]]:
        names, given = named_sizes(mesh)
        self._sizes = sizes = tuple(integer(size, "each size of the mesh") for size in given)
        if -1 in sizes:
            if device_ids is None and named.numbers and not named.is_all:
                raise ArgumentError(
                    "the module does not show how many slices there are; give every axis its size",
                    "ambiguous",
                )
            total = self._per_slice * max(1, len(named.numbers))
            sizes = _core.resolve_mesh_shape(
                sizes, total if device_ids is None else device_ids.size
            )
        names, shape = checked_mesh(dict(zip(names, sizes, strict=True)))
        count = math.prod(shape)
        if len(shape) != len(sizes):
            raise ArgumentError("two axes of the mesh have one name", "bad_mesh")
        if device_ids is not None and device_ids.size != count:
            raise self._misfit(f"the program was compiled for {device_ids.size} devices")
        if count % self._per_slice:
            raise self._misfit("its size must be that, times the number of slices")
        if count > self._per_slice == 1 and not named.numbers and not _show_slices(device_ids):
            raise self._misfit("the program runs on one device")
        slices = count // self._per_slice
        if len(named.numbers) > slices or (named.is_all and len(named.numbers) != slices):
            raise self._misfit(f"the module's transfers join {len(named.numbers)} slices")
        return names, shape

    def _ids_in_order(self, named: _Named) -> Table:
        is_complete = len(named.numbers) == self.num_slices
        numbers = np.array(named.numbers) if is_complete else np.arange(self.num_slices) + 1
        ids = np.empty(self._positions.size, np.int64)
        ids[self._positions] = numbers[:, None] * ID_STRIDE + np.arange(self._per_slice)
        return ids

    def _check_blocks(self, device_ids: Table) -> None:
        slices = device_ids[self._positions] // ID_STRIDE
        if (slices != slices[:, :1]).any():
            raise ArgumentError(
                f"the mesh's devices do not lie in {quote(self.slice_shape)} blocks of one slice "
                "each; slices must be the outermost part of the axes that cross them",
                "bad_slices",
            )

    def _misfit(self, reason: str) -> ArgumentError:
        return ArgumentError(
            f"the mesh {quote(self._sizes)} does not fit a module with "
            f"num_partitions={self._per_slice}: {reason}",
            "mesh_size_mismatch",
        )


def _check_rows(site: Site, tables: list[Table]) -> None:
    if site.kind == PERMUTE:
        if any(table.shape[1] != 2 for table in tables):
            raise damaged(f"{quote(site.name)} does not list pairs of source and target")
    elif not tables or np.bincount(np.concatenate(tables, axis=None)).max() > 1:
        raise damaged(f"{quote(site.name)} must have groups, with each device at most once")


def _show_slices(device_ids: Table | None) -> bool:
    """Other devices, such as CPUs, may stand in for those of several slices."""
    return device_ids is not None and bool(device_ids.min() >= ID_STRIDE)


def _count_slices(device_ids: Table) -> int:
    return len(np.unique(device_ids // ID_STRIDE))


def _spans(grid: Table) -> list[int]:
    """Count the slices along each axis, from the first device."""
    lines = (np.moveaxis(grid, axis, 0).reshape(size, -1) for axis, size in enumerate(grid.shape))
    return [_count_slices(line[:, 0]) for line in lines]
