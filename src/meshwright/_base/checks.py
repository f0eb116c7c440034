"""Argument checks and optional imports for the Python layers."""

from __future__ import annotations

import importlib
import numbers
import operator
from collections.abc import Mapping, Set
from typing import Any, TypeVar

from ..errors import ArgumentError, ArgumentTypeError, MissingExtraError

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
        raise ArgumentError(
            f"{what} is {quote(number)}; it must be at least {minimum}", "bad_number"
        )
    return number


def items(value: Any, what: str, *, any_order: bool = False) -> tuple[Any, ...]:
    """Take a snapshot of an iterable. Text is refused, and sets and mappings if order matters."""
    if isinstance(value, list | tuple):
        return tuple(value)
    if isinstance(value, str | bytes) or (isinstance(value, Set | Mapping) and not any_order):
        raise wrong_type(what, "a sequence", value)
    try:
        iterator = iter(value)
    except TypeError:
        raise wrong_type(what, "a sequence", value) from None
    return tuple(iterator)


def quote(value: object) -> str:
    """Show a user's value in a message, cut short if it is long."""
    if isinstance(value, int) and value.bit_length() > 256:  # repr() refuses the longest.
        return f"{'below -' if value < 0 else 'over '}10**77"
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
    if value < 0 or not value <= 1e9 or (value == 0 and not allow_zero):
        raise ArgumentError(
            f"{what} is {quote(value)}; it must be positive, up to 1e9", "bad_number"
        )
    return float(value)


def callback(value: T, what: str) -> T:
    """Check a function that may be None."""
    if value is not None and not callable(value):
        raise wrong_type(what, "callable", value)
    return value
