"""The exception family. Every error has a stable `kind`; messages may be reworded."""

from __future__ import annotations


class Error(Exception):
    """The root of every error that the library raises."""

    kind: str

    def __init__(self, message: str, kind: str = "error") -> None:
        super().__init__(message)
        self.kind = kind


class ArgumentError(Error, ValueError):
    """A value breaks a rule."""


class ArgumentTypeError(Error, TypeError):
    """A value has the wrong type."""


class CoordinateError(ArgumentError):
    """An id, coordinate or host is not in the topology."""


class FormatError(ArgumentError):
    """Bytes, text or a file are damaged, contradictory or not recognised."""


class LimitError(ArgumentError):
    """The input is past one of the library's stated limits."""


class StateError(Error, RuntimeError):
    """The object's present state does not allow the call."""


class MissingExtraError(Error, ImportError):
    """An optional package is not installed."""


class NotFoundError(Error, LookupError):
    """There is no such entry."""


class UnavailableError(Error, RuntimeError):
    """A system or a server did not respond in time, or could not be started."""
