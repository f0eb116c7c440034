"""A compilation cache: compile once, in a process, on a machine or, with `rpc`, for a fleet."""

from .cache import Cache, Reference, Stats, compilation_disabled, is_compilation_enabled
from .entry import Entry, Program, Programs
from .keys import CacheKey, build_key, parse_key, proto_key, session_name

__all__ = [
    "Cache",
    "CacheKey",
    "Entry",
    "Program",
    "Programs",
    "Reference",
    "Stats",
    "build_key",
    "compilation_disabled",
    "is_compilation_enabled",
    "parse_key",
    "proto_key",
    "session_name",
]
