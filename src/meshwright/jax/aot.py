"""Ahead-of-time compilation: a lowered function to bytes, which another process can run."""

from __future__ import annotations

import json
import os
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from .._base.checks import wrong_type
from .._base.reprs import short_repr
from ..cache import CacheKey, Program, build_key
from ..errors import ArgumentError, FormatError
from .binding import import_jax

VERSION = 1  # Of the JSON in a program's compiler_metadata.


class ShapeLayout(NamedTuple):
    """An array's StableHLO type, such as tensor<8x128xf32>, and the layout asked for."""

    type: str
    layout: str  # Minor to major, such as {0,1}; or "default" or "auto".


@dataclass(frozen=True)
class AotInstance:
    """Everything that the compiler is given. Arguments that the function never uses are dropped."""

    computation: str = field(repr=False)
    argument_layouts: tuple[ShapeLayout, ...]
    result_layout: tuple[ShapeLayout, ...]
    _lowered: Any = field(repr=False, compare=False)

    __repr__ = short_repr

    @classmethod
    def from_lowered(cls, lowered: Any) -> Self:
        """Take the result of `jax.jit(f).lower(...)`. This compiles nothing."""
        if not isinstance(lowered, import_jax("AotInstance").stages.Lowered):
            raise wrong_type("lowered", "the result of jit(f).lower()", lowered)
        module = lowered.compiler_ir("stablehlo")
        main = next(
            op
            for op in module.body.operations
            if getattr(op, "sym_name", None) and op.sym_name.value == "main"
        )

        def layouts(types: Sequence[Any], name: str) -> tuple[ShapeLayout, ...]:
            attributes = main.attributes[name] if name in main.attributes else [""] * len(types)
            modes = (re.search(r'mhlo.layout_mode = "(.*?)"', str(entry)) for entry in attributes)
            return tuple(
                ShapeLayout(str(t), m[1] if m else "default")
                for t, m in zip(types, modes, strict=True)
            )

        return cls(
            lowered.as_text(),
            layouts(main.type.inputs, "arg_attrs"),
            layouts(main.type.results, "res_attrs"),
            lowered,
        )

    def key(self, devices: Iterable[Any]) -> CacheKey:
        """Return the key for compiling this on these devices, in the mesh's order.

        It covers the versions of JAX and its compiler, XLA's flags in the environment, and the kind
        of device or, for CPUs, this processor's features. It does not cover `compiler_options`.
        """
        jax, listed = import_jax("AotInstance"), _flat(devices)
        options = {name: os.environ.get(name, "") for name in ("XLA_FLAGS", "LIBTPU_INIT_ARGS")}
        options["signature"] = (
            f"{self._lowered.in_tree} {self._lowered.in_avals} {self._lowered.out_tree}"
        )
        options["kept"] = str(
            sorted(getattr(self._lowered._lowering, "compile_args", {}).get("kept_var_idx", ()))
        )
        options["target"] = str([(d.device_kind, getattr(d, "coords", None)) for d in listed])
        if listed[0].platform == "cpu":
            options["processor"] = _processor_features()
        backend = listed[0].client.platform_version
        return build_key(
            self.computation,
            compiler_version=f"{jax.__version__} {jax.lib.__version__} {backend}",
            device_assignment=[device.id for device in listed],
            options=options,
        )

    def compile(self) -> Program:
        """Compile for the devices that the function was lowered for."""
        jax, compiled = import_jax("AotInstance"), self._lowered.compile()
        shardings = jax.tree.leaves(compiled.input_shardings, is_leaf=lambda leaf: leaf is None)
        inputs = zip(jax.tree.leaves(self._lowered.in_avals), shardings, strict=True)
        outputs = zip(
            *map(jax.tree.leaves, (self._lowered.out_info, compiled.output_shardings)), strict=True
        )
        metadata = {
            "version": VERSION,
            "arguments": [_describe(*pair) for pair in inputs],
            "results": [_describe(*pair) for pair in outputs],
        }
        return Program(compiled.runtime_executable().serialize(), json.dumps(metadata).encode())


def _flat(devices: Iterable[Any]) -> list[Any]:
    return list(devices.flat if isinstance(devices, np.ndarray) else devices)


def _processor_features() -> str:
    info = Path("/proc/cpuinfo")
    flags = re.search(
        r"^(?:flags|Features)\s*:(.*)", info.read_text() if info.exists() else "", re.MULTILINE
    )
    return platform.machine() + (flags[1] if flags else platform.processor())


def _describe(aval: Any, sharding: Any) -> dict[str, Any] | None:
    """Record an array's shape and how it is cut up. None stands for an unused argument."""
    if sharding is None:
        return None
    described = {"shape": aval.shape, "dtype": str(aval.dtype)}
    if hasattr(sharding, "spec"):
        return {**described, "mesh": list(sharding.mesh.shape.items()), "spec": list(sharding.spec)}
    if not sharding.is_fully_replicated:
        raise ArgumentError("only named and replicated shardings can be stored", "unimplemented")
    return {**described, "mesh": [["all", -1]], "spec": []}


def load_program(program: Program, devices: Iterable[Any]) -> Callable[..., list[Any]]:
    """Load what `AotInstance.compile` made, onto devices in the mesh's order, without pickle.

    The result takes the function's arguments, and returns its results as a flat list. **This runs
    the program's bytes as native code, so they must come from someone you trust.**
    """
    jax, listed = import_jax("load_program"), _flat(devices)

    def sharding(described: dict[str, Any]) -> Any:
        names, sizes = zip(*described["mesh"], strict=True) if described["mesh"] else ((), ())
        mesh = jax.sharding.Mesh(np.array(listed).reshape(sizes), names)
        spec = (tuple(axes) if isinstance(axes, list) else axes for axes in described["spec"])
        return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*spec))

    try:
        metadata = json.loads(program.compiler_metadata)
        if metadata["version"] != VERSION:
            raise ValueError(f"its format version is {metadata['version']}, not {VERSION}")
        arguments = [
            (described, described and sharding(described)) for described in metadata["arguments"]
        ]
        results = [
            (tuple(described["shape"]), sharding(described)) for described in metadata["results"]
        ]
        executable = listed[0].client.deserialize_executable(program.data, listed, None)
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise FormatError(
            f"the program cannot be loaded on these devices: {error}", "bad_program"
        ) from error

    def run(*args: Any, **keywords: Any) -> list[Any]:
        leaves, placed = jax.tree.leaves((args, keywords)), []
        if len(leaves) != len(arguments):
            raise ArgumentError(
                f"the program takes {len(arguments)} arrays, not {len(leaves)}", "bad_arguments"
            )
        for number, (leaf, (described, where)) in enumerate(zip(leaves, arguments, strict=True)):
            if described:
                found, wanted = jax.typeof(leaf), (described["dtype"], described["shape"])
                if (str(found.dtype), list(found.shape)) != wanted:
                    raise ArgumentError(
                        f"argument {number} is {found}; it must be {wanted}", "bad_arguments"
                    )
                placed.append(jax.device_put(leaf, where))
        shards = executable.execute_sharded(placed).disassemble_into_single_device_arrays()
        return [
            jax.make_array_from_single_device_arrays(*result, own)
            for result, own in zip(results, shards, strict=True)
        ]

    return run
