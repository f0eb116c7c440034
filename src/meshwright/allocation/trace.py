"""Reads a job trace: a CSV with the columns arrival, duration, x, y and z."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from .._base.checks import quote
from .._base.files import LOST, StrPath, decode, read_bytes
from ..errors import FormatError

_COLUMNS = ("arrival", "duration", "x", "y", "z")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:,[0-9]{3})+")


class Job(NamedTuple):
    """Times are in seconds, and the shape in chips."""

    arrival: float
    duration: float
    shape: tuple[int, int, int]


def read_trace(path: StrPath) -> list[Job]:
    """Return the jobs by arrival. Columns go by name, others are ignored, and z may be left out."""
    try:
        return sorted(_jobs(decode(read_bytes(path), LOST)), key=lambda job: job.arrival)
    except csv.Error as error:
        raise FormatError(f"{path}: {error}", "malformed_csv") from None
    except FormatError as error:
        raise FormatError(f"{path}: {error}", error.kind) from None


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:100]):
        for delimiter in ",;\t| ":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [re.sub(r"\s*[(\[].*", "", cell.strip().lower()) for cell in cells]
            if set(_COLUMNS[:4]) <= set(names):
                if repeated := [name for name in _COLUMNS if names.count(name) > 1]:
                    raise FormatError(f"there are two columns named {repeated[0]}", "ambiguous")
                return number, delimiter, names
    raise FormatError(f"no line names the columns {', '.join(_COLUMNS)}", "missing_field")


def _jobs(text: str) -> Iterator[Job]:
    lines = text.replace(LOST, " ").split("\n")
    header, delimiter, names = _find_header(lines)
    doubtful = _lines_with_lost_bytes(text) if delimiter == " " else set()
    reader = csv.reader(
        io.StringIO("\n".join(lines[header + 1 :])),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    wanted = {name: names.index(name) for name in _COLUMNS if name in names}
    rows = []
    for row in reader:
        line, cells = header + 1 + reader.line_num, [cell.strip() for cell in row]
        if not any(cells) or cells[0].startswith("# "):
            continue
        if (suspects := doubtful & {header + 1, line}) and _width(cells) != _width(names):
            raise FormatError(
                f"line {min(suspects)} has a character that is not UTF-8, so it is unclear where "
                "its columns part; save the file as UTF-8",
                "ambiguous",
            )
        if any(cells[len(names) :]) or len(cells) <= max(wanted.values()):
            raise FormatError(
                f"line {line} has {len(cells)} cells, but the header has {len(names)}",
                "malformed_csv",
            )
        rows.append((line, {name: cells[index] for name, index in wanted.items()}))
    if not rows:
        raise FormatError("the trace has no jobs", "missing_field")
    comma = _comma_meaning([cell for _, cells in rows for cell in cells.values()])
    for line, named in rows:
        values = {name: _value(cell, comma, name, line) for name, cell in named.items()}
        shape = int(values["x"]), int(values["y"]), int(values.get("z", 1))
        yield Job(values["arrival"], values["duration"], shape)


def _lines_with_lost_bytes(text: str) -> set[int]:
    """Such a byte is read as a blank. If it was a letter, and blanks part cells, they shift."""
    return {number for number, line in enumerate(text.split("\n"), 1) if LOST in line}


def _width(cells: list[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


def _comma_meaning(cells: list[str]) -> str:
    """Return what to put in a comma's place: a decimal point, or nothing if it groups thousands."""
    with_comma = [cell for cell in cells if "," in cell]
    if any(re.fullmatch(r"[0-9]*,[0-9]+", c) and not _GROUPED.fullmatch(c) for c in with_comma):
        return "."
    if (
        with_comma
        and all(cell.count(",") == 1 for cell in with_comma)
        and not any("." in c for c in cells)
    ):
        raise FormatError(
            f"the comma in {quote(with_comma[0])} could mark decimals or thousands", "ambiguous"
        )
    return ""


def _value(cell: str, comma: str, name: str, line: int) -> float:
    cell = re.sub(r"(?<=[0-9])[ \u202f](?=[0-9]{3}\b)", "", cell)
    if comma and re.fullmatch(r"[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]*)?", cell):
        cell = cell.replace(".", "")
    is_sound = comma or "," not in cell or _GROUPED.fullmatch(cell.partition(".")[0])
    text = cell.replace(",", comma)
    value = float(text) if is_sound and _NUMBER.fullmatch(text) else math.nan
    is_time = name in _COLUMNS[:2]
    if not (0 <= value < 1e15 if is_time else 1 <= value < 2**31 and value.is_integer()):
        wanted = "seconds, from 0 to 1e15" if is_time else "a positive whole number of chips"
        raise FormatError(
            f"line {line}: {name} is {quote(cell)}; it should be {wanted}", "bad_field"
        )
    return value
