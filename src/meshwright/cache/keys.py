"""Cache keys, in TensorFlow's text form: PREFIX, or PREFIX|SESSION HANDLE|FINGERPRINT."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import as_array, as_integers
from .._base.checks import instance, integer, items, quote
from .._base.dtypes import cast, check_dtype
from .._core import BoundedShape, DeviceAssignment, to_shape
from ..errors import ArgumentError, LimitError

MAX_KEY_LENGTH = 4096


@dataclass(frozen=True)
class CacheKey:
    """Names a compilation. `str` gives the text that `parse_key` reads.

    Guaranteed constants are inputs that were compiled in. A key has a fingerprint exactly when it
    has them.
    """

    prefix: str
    has_guaranteed_const: bool = False
    session_handle: str = ""
    fingerprint: str | None = None

    def __post_init__(self) -> None:
        for text in (
            self.prefix,
            self.session_handle,
            "" if self.fingerprint is None else self.fingerprint,
        ):
            if "|" in instance(text, str, "each part of a key"):
                raise ArgumentError(f"the key part {quote(text)} holds a '|'", "bad_cache_key")
        has_parts = self.fingerprint is not None
        if self.has_guaranteed_const != has_parts or (self.session_handle and not has_parts):
            raise ArgumentError(
                "a key with guaranteed constants needs a fingerprint, and one without them can "
                "have neither that nor a session handle",
                "bad_cache_key",
            )

    def __str__(self) -> str:
        if not self.has_guaranteed_const:
            return self.prefix
        return f"{self.prefix}|{self.session_handle}|{self.fingerprint}"


def parse_key(text: str) -> CacheKey:
    """Read a key. A `:core` suffix is not removed."""
    match instance(text, str, "the key").split("|", 3):
        case [prefix]:
            return CacheKey(prefix)
        case [prefix, handle, fingerprint]:
            return CacheKey(prefix, True, handle, fingerprint)
    raise ArgumentError(f"the key {quote(text)} must have no '|' or exactly two", "bad_cache_key")


def proto_key(text: str | CacheKey, core: int) -> str:
    """Name one core's program."""
    key = str(text) if isinstance(text, CacheKey) else instance(text, str, "the key")
    return f"{key}:{integer(core, 'core')}"


def session_name(metadata: Any) -> str:
    """Return the `name` of session metadata, an object or a mapping, or "" for None."""
    name = (
        metadata.get("name", "") if isinstance(metadata, Mapping) else getattr(metadata, "name", "")
    )
    return instance(name, str, "the session's name")


def identity(key: str | CacheKey) -> str:
    """Return the text under which an entry is stored.

    Equal fingerprints mean equal constants, so sessions share an entry. The session handle decides
    only where the fingerprint is empty.
    """
    parsed = key if isinstance(key, CacheKey) else parse_key(key)
    text = f"{parsed.prefix}||{parsed.fingerprint}" if parsed.fingerprint else str(parsed)
    if len(text) > MAX_KEY_LENGTH:
        raise LimitError(f"a key has at most {MAX_KEY_LENGTH} characters", "key_too_long")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ArgumentError(f"the key {quote(text)} is not text", "bad_cache_key") from None
    return text


def _digest(parts: Iterable[Any]) -> str:
    """Hash text and buffers, each after its length, so that no two lists run together."""
    state = hashlib.sha256()
    for part in parts:
        data = memoryview(part.encode(errors="surrogatepass") if isinstance(part, str) else part)
        state.update(data.nbytes.to_bytes(8, "little"))
        state.update(data)
    return state.hexdigest()


def _array_digest(value: ArrayLike) -> str:
    array = as_array(value, "each constant")
    if isinstance(value, list | tuple) and array.dtype.kind == "f":
        cast(np.array(value, object), array.dtype, "a constant")  # Huge integers would be rounded.
    array = np.require(array, check_dtype(array.dtype), "C")
    return _digest([str(array.dtype), str(array.shape), array.reshape(-1).view(np.uint8)])


def _shape_text(shape: Any) -> str:
    if isinstance(shape, str | BoundedShape):
        return str(shape)
    if isinstance(shape, np.ndarray) and shape.dtype == np.int64 and shape.ndim == 1:
        raise ArgumentError(
            "an int64 vector could be a shape or have one; pass a tuple, or text", "ambiguous"
        )
    if hasattr(shape, "shape") and hasattr(shape, "dtype"):
        return f"{shape.dtype}{to_shape(shape.shape)}"
    return str(to_shape(shape))


def build_key(
    program: str | bytes,
    *,
    compiler_version: str,
    shapes: Iterable[Any] = (),
    device_assignment: DeviceAssignment | ArrayLike = (),
    constants: Iterable[ArrayLike] = (),
    session_handle: str = "",
    options: Mapping[str, str] | None = None,
) -> CacheKey:
    """Hash everything that a compilation depends on. Equal inputs give equal keys in any process.

    Args:
        program: Its text or bytes.
        compiler_version: Any text that changes when the compiler does.
        shapes: Each is a tuple of sizes, text such as f32[8,128], or has `shape` and `dtype`.
        device_assignment: An assignment, or an array of device ids.
        constants: Arrays that are compiled in. They make the fingerprint.
        session_handle: Kept in the key if there are constants.
        options: Compiler flags, the target, and whatever else matters.
    """
    ids = as_integers(getattr(device_assignment, "ids", device_assignment), "device_assignment")
    given = instance({} if options is None else options, Mapping, "options")  # type: ignore[type-abstract]
    pairs = [[instance(text, str, "each option") for text in pair] for pair in given.items()]
    settings = [text for pair in sorted(pairs) for text in pair]
    fingerprints = [_array_digest(constant) for constant in items(constants, "constants")]
    prefix = _digest(
        [
            program if isinstance(program, bytes) else instance(program, str, "program"),
            instance(compiler_version, str, "compiler_version"),
            _digest(map(_shape_text, items(shapes, "shapes"))),
            _array_digest(ids.astype(np.int64)),
            _digest(settings),
            str(len(fingerprints)),
        ]
    )
    return (
        CacheKey(prefix, True, session_handle, _digest(fingerprints))
        if fingerprints
        else CacheKey(prefix)
    )
