"""Points JAX's persistent compilation cache at a cache server."""

from __future__ import annotations

import threading
from typing import Any, Self

from .._base.checks import require
from ..errors import NotFoundError
from ..rpc.cache_client import CacheClient
from .binding import import_jax

_SCHEME = f"{__package__}://"  # Each copy of the package has its own.


class _RemotePath:
    """The part of a path's interface that JAX's cache uses. A file's name is its key."""

    client: CacheClient
    _fetched = threading.local()  # JAX asks whether an entry exists and then reads it.

    def __init__(self, path: object) -> None:
        self._path = str(path)
        self._key = "jax/" + self._path.rpartition("/")[2]

    def __str__(self) -> str:
        return self._path

    __fspath__ = __str__

    def joinpath(self, *names: str) -> Self:
        return type(self)("/".join([self._path, *map(str, names)]))

    __truediv__ = joinpath

    def mkdir(self, *args: object, **options: object) -> None:
        """There are no directories."""

    def exists(self) -> bool:
        self._fetched.entry = self.client.get(self._key)
        return self._fetched.entry is not None

    def read_bytes(self) -> bytes:
        entry = vars(self._fetched).pop("entry", None)
        if not (entry and entry.key == self._key) and not (entry := self.client.get(self._key)):
            raise NotFoundError(f"{self._path} is not cached", "not_found")
        data: bytes = entry.data
        return data

    def write_bytes(self, data: bytes) -> int:
        if not self.client.read_only:
            self.client.put(self._key, bytes(data))
        return len(data)


def use_cache(
    address: str, *, min_compile_seconds: float = 0.0, **client_options: Any
) -> CacheClient:
    """Make JAX keep its compiled programs on the server at HOST:PORT, and return the client.

    This changes JAX's settings for the process. Other keywords go to `CacheClient`. If the server
    is gone, JAX warns and compiles.
    """
    jax, epath = import_jax("use_cache"), require("etils.epath", "jax", "use_cache")
    _RemotePath.client = CacheClient(address, **client_options)
    epath.register_path_cls(_SCHEME)(_RemotePath)
    jax.config.update("jax_compilation_cache_dir", _SCHEME + "cache")
    jax.config.update("jax_compilation_cache_max_size", -1)  # The server evicts.
    jax.config.update("jax_persistent_cache_min_compile_time_secs", min_compile_seconds)
    # Otherwise XLA's own cache directory is derived from ours, and becomes part of every key.
    jax.config.update("jax_persistent_cache_enable_xla_caches", "none")
    require(
        "jax.experimental.compilation_cache.compilation_cache", "jax", "use_cache"
    ).reset_cache()
    return _RemotePath.client
