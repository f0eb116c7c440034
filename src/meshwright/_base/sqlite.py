"""SQLite databases that processes share."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from .files import FileError

_BUSY_SECONDS = 120


@contextlib.contextmanager
def transaction(path: Path, what: str, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Open a connection for one transaction, which is synced unless the block raises.

    No connection outlives the block, so threads and forks need no care.
    """
    try:
        db = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
        with contextlib.closing(db):
            db.execute("PRAGMA synchronous = EXTRA")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            db.execute("COMMIT")
    except sqlite3.Error as error:
        raise FileError(f"cannot use {what} {path}: {error}", "file_error") from error
