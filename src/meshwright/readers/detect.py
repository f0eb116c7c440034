"""Recognising a topology's form by its content."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from .._base.checks import wrong_type
from .._base.files import StrPath, decode, json_start, naming, parse_json, read_bytes
from .._core import Topology
from ..catalogue.registry import generation as generation_named
from ..catalogue.slices import check_describable, fabric_of, topology
from ..errors import FormatError
from ..slices import stored
from ..slices.multislice import MultiSlice, from_document
from . import devices, gcloud
from .description import Overrides
from .env import Variables, read_variables

_PROTO_FIELD = re.compile(
    r"^[ \t]*(?:mesh_shape|num_tasks|num_tpu_devices_per_task|device_coordinates|"
    r"tpu_hardware_feature)\b",
    re.IGNORECASE | re.MULTILINE,
)
_FORMS = (
    "a TopologyProto (binary or text), printed JAX devices, TPU_* variables, tpu-env text, "
    "gcloud's description of a node, a slice name, or our JSON"
)


def load_topology(
    path: StrPath,
    *,
    wrap: Sequence[bool] | bool | None = None,
    twisted: bool | None = None,
    generation: str | None = None,
    devices_per_chip: int | None = None,
) -> Topology | MultiSlice:
    """Read a file in any form that `parse_topology` knows."""
    data = read_bytes(path)
    with naming(path):
        return _parse(data, Overrides(wrap, twisted, generation, devices_per_chip))


def parse_topology(
    data: str | bytes,
    *,
    wrap: Sequence[bool] | bool | None = None,
    twisted: bool | None = None,
    generation: str | None = None,
    devices_per_chip: int | None = None,
) -> Topology | MultiSlice:
    """Read a topology, recognising its form by its content.

    The forms are a TopologyProto (binary or text), printed JAX devices, TPU_* variables, tpu-env
    text, `gcloud ... describe` output, a slice name, and our JSON of a topology or a plan. The
    keywords say what the input does not, and `wrap` and `twisted` outrank it.
    Several slices give a MultiSlice.
    """
    if not isinstance(data, str | bytes | bytearray | memoryview):
        raise wrong_type("data", "text or bytes", data)
    overrides = Overrides(wrap, twisted, generation, devices_per_chip)
    return _parse(data if isinstance(data, str) else bytes(data), overrides)


def _is_binary(data: bytes) -> bool:
    """A TopologyProto's tags and sizes are control characters that text does not use."""
    encoding = json.detect_encoding(data)
    # A proto can have a zero for its second byte, as UTF-16 does, but not for every other one.
    is_narrow = encoding.startswith("utf-8") or (encoding.endswith("le") and any(data[1:8:2]))
    return is_narrow and re.search(rb"[\x01-\x06\x10-\x19]", data) is not None


def _parse(data: str | bytes, overrides: Overrides) -> Topology | MultiSlice:
    if isinstance(data, bytes) and _is_binary(data):
        return _override(Topology.from_bytes(data), overrides)
    text = decode(data)
    if devices.PRINTED_START.search(text):
        return devices.read_printed(text, overrides)
    if json_start(text) is not None:
        document = parse_json(text)
        return _read_documents(document if isinstance(document, list) else [document], overrides)
    if field := _PROTO_FIELD.search(text):
        return _override(Topology.from_text(_plain_proto_text(text, field.start())), overrides)
    if gcloud.YAML_KEY.search(text):
        return _read_documents(gcloud.parse_yaml(text), overrides)
    if variables := Variables(text):
        return read_variables(variables, overrides)
    if re.fullmatch(r"[\w:-]{1,100}\d[\w:-]{0,100}", text.strip()):
        return _override(topology(text, devices_per_chip=overrides.devices_per_chip), overrides)
    problem = "not recognised" if text.strip() else "empty"
    raise FormatError(f"the input is {problem}; it should be {_FORMS}", "unknown_format")


def _plain_proto_text(text: str, start: int) -> str:
    """Blank out title lines, keeping line numbers, and restore the usual letter case."""
    title = re.sub(r"(?m)^(?![ \t]*\w+[ \t]*:[ \t]*[-\d\[]).*$", "", text[:start])
    return re.sub(
        r"\b(?:unsupported|v1|v2)\b", lambda m: m[0].upper(), title + text[start:].lower()
    )


def _read_documents(documents: list[Any], overrides: Overrides) -> Topology | MultiSlice:
    if len(documents) != 1:
        raise FormatError(f"the input lists {len(documents)} entries; give one", "ambiguous")
    document = documents[0]
    if isinstance(document, dict):
        if document.get("format") == stored.FORMAT:
            return _override(from_document(document), overrides)
        if document.get("format") == "meshwright.plan":
            from ..placement import loading  # Few programs that read a slice need it.

            return _override(loading.from_document(document)[0], overrides)
        if "items" in document:
            raise FormatError(
                "a list of Kubernetes nodes is read by load_inventory", "unknown_format"
            )
        if gcloud.is_node(document):
            return gcloud.read_node(document, overrides)
        if variables := Variables(document):
            return read_variables(variables, overrides)
    raise FormatError(f"the document holds no topology; it should be {_FORMS}", "unknown_format")


def _override(found: Topology | MultiSlice, overrides: Overrides) -> Topology | MultiSlice:
    """Apply the caller's keywords to a form that lists its own devices."""
    if isinstance(found, MultiSlice):
        return MultiSlice((_override_slice(part, overrides) for part in found), found.slice_ids)
    return _override_slice(found, overrides)


def _override_slice(found: Topology, overrides: Overrides) -> Topology:
    if overrides.devices_per_chip not in (None, found.devices_per_chip):
        raise FormatError(
            f"devices_per_chip={overrides.devices_per_chip} contradicts the input's "
            f"{found.devices_per_chip}",
            "contradiction",
        )
    if overrides.generation is not None:
        family = generation_named(overrides.generation)
        if found.generation not in (None, family.name):
            raise FormatError(
                f"generation={overrides.generation!r} contradicts the input's {found.generation}",
                "contradiction",
            )
        check_describable(family, found.bounds, block=True)
        has_links = found.generation is not None or any(found.wrap)
        found = Topology.from_arrays(
            found.ids,
            found.coords,
            found.hosts,
            origin=found.origin,
            bounds=found.bounds,
            devices_per_chip=found.devices_per_chip,
            wrap=found.wrap if has_links else None,
            twisted=found.twisted,
            **fabric_of(family),
        )._with_proto_extras(found._proto_extras)
    return found.with_links(overrides.wrap, overrides.twisted)
