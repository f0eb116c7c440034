"""Short reprs for values that can hold thousands of items."""

from __future__ import annotations

import dataclasses
import reprlib
from typing import Any

_ABRIDGER = reprlib.Repr()
_ABRIDGER.maxtuple = _ABRIDGER.maxlist = 4
_ABRIDGER.maxstring = _ABRIDGER.maxother = 100


def short_repr(value: Any) -> str:
    """Serve as a dataclass's `__repr__`, which shows only the start of a long field."""
    shown = (field.name for field in dataclasses.fields(value) if field.repr)
    parts = (f"{name}={_ABRIDGER.repr(getattr(value, name))}" for name in shown)
    return f"{type(value).__name__}({', '.join(parts)})"
