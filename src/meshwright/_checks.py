"""Argument checks and optional imports for the Python layers."""

from __future__ import annotations

import importlib
import numbers
import operator
from typing import Any, TypeVar

from .errors import ArgumentError, ArgumentTypeError, MissingExtraError

T = TypeVar("T")


def wrong_type(what: str, wanted: str, given: object) -> ArgumentTypeError:
    return ArgumentTypeError(f"{what} must be {wanted}, not {type(given).__name__}", "bad_type")


def instance(value: object, expected: type[T], what: str) -> T:
    if not isinstance(value, expected):
        raise wrong_type(what, f"a {expected.__name__}", value)
    return value


def integer(value: Any, what: str, minimum: int | None = None) -> int:
    if isinstance(value, bool):
        raise wrong_type(what, "an integer", value)
    try:
        number = operator.index(value)
    except TypeError:
        raise wrong_type(what, "an integer", value) from None
    if minimum is not None and number < minimum:
        raise ArgumentError(f"{what} is {number}; it must be at least {minimum}", "bad_number")
    return number


def items(value: Any, what: str) -> tuple[Any, ...]:
    """Take a snapshot of any iterable other than text."""
    if isinstance(value, list | tuple):
        return tuple(value)
    if isinstance(value, str | bytes):
        raise wrong_type(what, "a sequence", value)
    try:
        iterator = iter(value)
    except TypeError:
        raise wrong_type(what, "a sequence", value) from None
    return tuple(iterator)


def quote(value: object) -> str:
    """Show a user's value in a message, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def require(module: str, extra: str, purpose: str) -> Any:
    """Import an optional package, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module}, which comes with meshwright's [{extra}] extra",
            "missing_extra",
        ) from error


def seconds(value: Any, what: str, *, allow_zero: bool = False) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise wrong_type(what, "a number of seconds", value)
    if not 0 <= float(value) <= 1e9 or (value == 0 and not allow_zero):
        raise ArgumentError(f"{what} is {value}; it must be a positive time", "bad_number")
    return float(value)
