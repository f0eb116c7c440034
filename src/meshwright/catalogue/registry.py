"""The generations that this process knows: the built-in ones, and any that the user adds."""

from __future__ import annotations

import difflib
import re
import threading
from collections.abc import Iterable
from typing import Any

from .._base.checks import instance, quote
from .._base.files import StrPath, decode, parse_json, read_bytes
from ..errors import ArgumentError, FormatError
from .hardware import Generation, built_in_entries

_by_spelling: dict[str, Generation] = {}
_registering = threading.Lock()


def _key(spelling: str) -> str:
    """Reduce TPU-v5p, tpuv5p and `TPU v5p` to one key, and a machine type to its family."""
    bare = re.sub(r"[\s_-]", "", re.sub(r"-[0-9]+t$", "", spelling.strip().lower()))
    return bare.removeprefix("tpu").removeprefix("v")


def find_generation(spelling: str) -> Generation | None:
    return _by_spelling.get(_key(spelling))


def nearest_generation(spelling: str) -> Generation | None:
    close = difflib.get_close_matches(_key(spelling[:100]), list(_by_spelling), n=1, cutoff=0.4)
    return _by_spelling[close[0]] if close else None


def unknown_generation(spelling: str, suggestion: str | None) -> ArgumentError:
    advice = f"did you mean {suggestion}? The" if suggestion else "the"
    known = ", ".join(family.name for family in generations())
    return ArgumentError(
        f"{quote(spelling)} names no known generation; {advice} catalogue has {known}, and "
        "register_generation or --catalogue adds more",
        "unknown_generation",
    )


def generation(name: str) -> Generation:
    """Look up a generation by any of its spellings, such as v5litepod or `TPU v5 lite`."""
    if found := find_generation(instance(name, str, "name")):
        return found
    nearest = nearest_generation(name)
    raise unknown_generation(name, nearest.name if nearest else None)


def generations() -> list[Generation]:
    """Return every known generation."""
    return list(dict.fromkeys(list(_by_spelling.values())))


def register_generation(new: Generation, *, replace: bool = False) -> None:
    """Add a generation. Changing one of the same name takes `replace`."""
    _register([instance(new, Generation, "the generation")], replace)


def load_generations(path: StrPath, *, replace: bool = False) -> list[Generation]:
    """Add all the generations in a JSON file or, if any is wrong, none."""
    found = _read(read_bytes(path))
    _register(found, replace)
    return found


def _register(families: Iterable[Generation], replace: bool) -> None:
    with _registering:
        _by_spelling.update(_changes(families, replace))


def _changes(families: Iterable[Generation], replace: bool) -> dict[str, Generation]:
    changes: dict[str, Generation] = {}
    for new in families:
        for spelling in (new.name, *filter(None, (new.cloud_name, new.device_kind)), *new.aliases):
            if not (key := _key(spelling)):
                raise ArgumentError(f"{quote(spelling)} cannot name a generation", "bad_name")
            old = changes.get(key) or _by_spelling.get(key, new)
            if old != new and not (replace and old.name == new.name):
                raise ArgumentError(
                    f"{quote(spelling)} already names the generation {old.name}", "name_taken"
                )
            changes[key] = new
        # A replaced generation keeps answering to its former aliases.
        changes |= {key: new for key, old in list(_by_spelling.items()) if old.name == new.name}
    return changes


def _read(data: bytes) -> list[Generation]:
    document: Any = parse_json(decode(data))
    if not isinstance(document, dict) or not isinstance(document.get("generations"), list):
        raise FormatError('a catalogue is {"version": 1, "generations": [...]}', "bad_field")
    if (version := document.get("version", 1)) != 1:
        raise FormatError(
            f"the catalogue has version {quote(version)}; this release reads 1",
            "unsupported_version",
        )
    try:
        return [Generation(**entry) for entry in document["generations"]]
    except TypeError as error:
        raise FormatError(f"a catalogue entry is wrong: {error}", "bad_field") from None


_register([Generation(**entry) for entry in built_in_entries()], replace=False)
