"""The output of `gcloud compute tpus tpu-vm describe`, as JSON or YAML."""

from __future__ import annotations

import re
from typing import Any

from .._base.checks import quote, require
from .._core import Topology
from ..catalogue.hardware import parse_shape
from ..catalogue.registry import generation
from ..errors import FormatError
from .description import Claim, Description, Overrides

YAML_KEY = re.compile(r"^[ \t]*accelerator(?:Type|Config)[ \t]*:", re.IGNORECASE | re.MULTILINE)


def _fields(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FormatError(f"{what} should be a mapping", "bad_field")
    return {str(key).lower(): item for key, item in value.items()}


def _text(fields: dict[str, Any], name: str) -> Claim[str] | None:
    value = fields.get(name.rpartition(".")[2].lower())
    if value and not isinstance(value, str):
        raise FormatError(f"{name} should be text", "bad_field")
    return Claim(value, f"{name} {quote(value)}") if value else None


def is_node(document: dict[str, Any]) -> bool:
    return not {"acceleratortype", "acceleratorconfig"}.isdisjoint(_fields(document, "the node"))


def parse_yaml(text: str) -> list[Any]:
    """Return the documents, skipping any title lines. Every scalar stays text."""
    yaml = require("yaml", "yaml", "reading gcloud's YAML (unlike its --format=json)")
    first = re.search(r"^[ \t]*\w+:", text, re.MULTILINE)
    start = first.start() if first else 0
    try:
        documents = yaml.load_all("\n" * text.count("\n", 0, start) + text[start:], yaml.BaseLoader)
        return [document for document in documents if document]
    except (RecursionError, yaml.YAMLError) as error:
        # The library's own message quotes the line, which may name the user's project.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or type(error).__name__
        raise FormatError(f"not valid YAML{where}: {problem}", "malformed_yaml") from None


def read_node(document: object, overrides: Overrides) -> Topology:
    node = _fields(document, "the node")
    config = _fields(node.get("acceleratorconfig") or {}, "acceleratorConfig")
    description = Description(name=_text(node, "acceleratorType"))
    family = _text(config, "acceleratorConfig.type")
    if family and family.value.upper() != "TYPE_UNSPECIFIED":
        description.families.append(Claim(generation(family.value), family.source))
    if shape := _text(config, "acceleratorConfig.topology"):
        bounds = parse_shape(shape.value, "acceleratorConfig.topology")
        description.shapes.append(Claim(bounds, shape.source))
    if endpoints := node.get("networkendpoints"):
        if not isinstance(endpoints, list):
            raise FormatError("networkEndpoints should be a list", "bad_field")
        count = len(endpoints)
        description.num_hosts = Claim(count, f"networkEndpoints (a list of {count})")
    resolved, settings = description.resolve(overrides)
    return Topology(resolved.value, **settings)
