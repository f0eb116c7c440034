"""Finds HLO in what a user holds: text, a file, XLA's dump folder or a compiled program."""

from __future__ import annotations

import gzip
import io
import lzma
import re
import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ..._base import files
from ..._base.checks import quote
from ...errors import FormatError, LimitError
from .groups import Table
from .lines import cut_short
from .walk import not_compiled

_DUMPED = re.compile(r"after_optimizations(?:\.txt|\.hlo)(?:\.gz|\.xz)?$")
_ASSIGNED = re.compile(rb"replica_device_ids: ([0-9]{1,18})")
_STABLEHLO = re.compile(r"module @|func\.func|stablehlo\.|^ML.R")
_HLO_LINE = re.compile(r"ENTRY |ROOT |\bparameter\([0-9]|replica_groups=")


def unpack(data: bytes) -> bytes:
    """Undo xz or gzip, if the data is in either."""
    is_xz = data.startswith(b"\xfd7zXZ\0")
    if not is_xz and not data.startswith(b"\x1f\x8b"):
        return data
    chunks, size = [], 0
    try:
        with (lzma.LZMAFile if is_xz else gzip.open)(io.BytesIO(data)) as file:
            while size <= files.MAX_FILE_BYTES and (chunk := file.read(1 << 20)):
                chunks.append(chunk)
                size += len(chunk)
    except (EOFError, MemoryError, OSError, lzma.LZMAError, zlib.error) as error:
        raise FormatError(f"the compressed text is damaged: {error}", "malformed_hlo") from None
    if size > files.MAX_FILE_BYTES:
        raise LimitError("the text unpacks to over the limit of 1 GiB", "file_too_large")
    return b"".join(chunks)


def module_start(text: str) -> int | None:
    """Find the line `HloModule ...`, after any title."""
    found = re.search(r"(?m)^[ \t]*+HloModule\s", text)
    return found.start() if found else None


def why_not_hlo(text: str) -> FormatError:
    """Say what text with no `HloModule` line seems to be."""
    line = text.strip()
    if "\0" in text or re.search(r"[\x01-\x08]", text[:200]):
        problem = "this is binary, perhaps a proto; give HLO as text (--xla_dump_hlo_as_text)"
    elif _STABLEHLO.search(text):
        return not_compiled("StableHLO")
    elif "HloModule" in text and "\\n" in text:
        problem = "this HLO is inside a quoted string; give the text itself"
    elif _HLO_LINE.search(text):
        return cut_short("it has no HloModule line")
    elif not line:
        problem = "the text is empty"
    elif "\n" not in line:
        problem = f"{quote(line)} is not HLO; a str is the text itself, so name a file with a Path"
    else:
        problem = (
            "the text is neither compiled HLO, which starts with HloModule, nor traffic's JSON"
        )
    return FormatError(problem, "unknown_format")


def dumped_modules(folder: Path) -> list[Path]:
    try:
        found = sorted(path for path in folder.iterdir() if _DUMPED.search(path.name))
    except OSError as error:
        raise files.FileError(f"cannot read {folder}: {error.strerror}", "file_error") from error
    if not found:
        raise FormatError(
            f"{folder} holds no after_optimizations.txt; XLA writes one with --xla_dump_to and "
            "--xla_dump_hlo_as_text, unless the program comes from the compilation cache",
            "unknown_format",
        )
    return found


def dumped_device_ids(path: Path) -> Table | None:
    """Return the device at each position, from the file that libtpu writes beside a module."""
    config = path.with_name(_DUMPED.sub("hlo_module_config.txt", path.name))
    if config == path or not config.is_file():
        return None
    assignment = files.read_bytes(config).partition(b"\nstatic_device_assignment {")[2]
    ids = _ASSIGNED.findall(assignment.partition(b"\n}")[0])
    return np.array([int(number) for number in ids], np.int64) if ids else None


def meshes_of(compiled: Any) -> list[Any]:
    """Return the different meshes that a JAX Compiled's arguments and results are sharded on."""
    jax = sys.modules.get("jax")
    if jax is None or not hasattr(compiled, "input_shardings"):
        return []
    shardings = jax.tree.leaves((compiled.input_shardings, compiled.output_shardings))
    meshes = (getattr(sharding, "mesh", None) for sharding in shardings)
    return list(dict.fromkeys(mesh for mesh in meshes if isinstance(mesh, jax.sharding.Mesh)))


def device_ids(mesh: Any) -> Table | None:
    """Return the id of the device at each position, if the mesh has devices."""
    try:
        ids = mesh.ids if hasattr(mesh, "ids") else mesh.device_ids
    except (AttributeError, ValueError):  # The second is how an abstract mesh of JAX's says no.
        return None
    return ids.astype(np.int64).ravel() if isinstance(ids, np.ndarray) else None
