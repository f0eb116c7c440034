"""Writes the C++ core's table of generations from the catalogue's JSON. Run it after an edit there.

The result is kept in the repository, so that the core builds without Python.
"""

import json
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/meshwright/catalogue/generations.json"
TABLE = ROOT / "csrc/core/topology/generations.inc"


def row(entry: dict) -> str:
    spellings = [entry.get("cloud_name"), entry.get("device_kind"), *entry.get("aliases", [])]
    names = ", ".join(json.dumps(name) for name in (entry["name"], *spellings) if name)
    cube_size = entry.get("cube_size", 0)
    numbers = {
        "cube_size": cube_size,
        "wrap_extent": entry.get("wrap_extent", 0),
        "devices_per_chip": entry.get("devices_per_chip", 1),
        "is_flat": not cube_size and all(s.count("x") == 1 for s in entry["listed_shapes"]),
        "link_rate": entry.get("link_rate", 0),
        "network_rate": entry.get("network_rate", 0),
    }
    listed = [f".{name} = {json.dumps(value)}" for name, value in numbers.items()]
    fields = f"{', '.join(listed[:4])},\n {', '.join(listed[4:])}"
    return f"{{.names = {{{names}}},\n {fields}}},\n"


def table() -> str:
    rows = map(row, json.loads(SOURCE.read_text())["generations"])
    return "// Written by tools/write_generations.py from generations.json.\n" + "".join(rows)


if __name__ == "__main__":
    TABLE.write_text(table())
