"""Entries in a directory, in one SQLite database that processes share.

Each operation opens its own connection and is one transaction, synced before it returns. So threads
and forks need no care, and a kill or a full disk leaves every earlier write whole.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import sqlite3
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from .._base.files import FileError, StrPath
from .._base.sqlite import transaction
from ..errors import ArgumentError, FormatError
from .entry import Entry, assemble, chunks_of, footprint, header_of

VERSION = 1
_APPLICATION_ID = 0x4D574348  # "MWCH"
_SCHEMA = (
    "CREATE TABLE entries (uid INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE,"
    " size INTEGER NOT NULL, used INTEGER NOT NULL, checksum INTEGER NOT NULL,"
    " header BLOB NOT NULL)",
    "CREATE INDEX entries_by_use ON entries (used)",
    "CREATE TABLE chunks (uid INTEGER NOT NULL, position INTEGER NOT NULL, data BLOB NOT NULL,"
    " UNIQUE (uid, position))",
    "CREATE TABLE totals (bytes INTEGER NOT NULL)",
    "INSERT INTO totals VALUES (0)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


def _checksum(entry: Entry) -> int:
    value = zlib.crc32(f"{entry.uid}|{entry.key}".encode() + header_of(entry.programs))
    for chunk in chunks_of(entry.programs):
        value = zlib.crc32(chunk, value)
    return value


class DiskStore:
    """See `memory.MemoryStore` for what each method does."""

    def __init__(self, directory: StrPath, max_bytes: int) -> None:
        self.damaged = 0
        self._max_bytes, self._path = max_bytes, Path(directory).absolute() / "cache.sqlite"
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(f"cannot make {directory}: {error.strerror}", "file_error") from error
        with self._transaction(write=True) as db:
            stamp = [
                db.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            ]
            if stamp == [0, 0] and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _SCHEMA:
                    db.execute(statement)
            elif stamp != [_APPLICATION_ID, VERSION]:
                what = (
                    f"has format version {stamp[1]}"
                    if stamp[0] == _APPLICATION_ID
                    else "is not a cache"
                )
                raise FormatError(
                    f"{self._path} {what}; this release reads version {VERSION}",
                    "unsupported_version",
                )

    def get(self, key: str | int, touch: bool = False) -> Entry | None:
        try:
            entry = self._read(key)
        except FileError:
            self.damaged += 1
            return None
        if entry and touch:
            with contextlib.suppress(FileError), self._transaction(write=True) as db:
                newest = "(SELECT max(used) FROM entries)"
                db.execute(
                    f"UPDATE entries SET used = {newest} + 1 WHERE uid = ? AND used < {newest}",
                    (entry.uid,),
                )
        return entry

    def put(self, entry: Entry) -> tuple[int, int]:
        key, size = entry.key.encode(), footprint(entry)
        row = (entry.uid, key, size, _checksum(entry), header_of(entry.programs))
        with self._transaction(write=True) as db:
            if present := db.execute("SELECT uid FROM entries WHERE key = ?", (key,)).fetchone():
                return present[0], 0
            evicted = 0  # Evicting first lets the new entry reuse the pages.
            while db.execute("SELECT bytes FROM totals").fetchone()[0] + size > self._max_bytes:
                if not (
                    oldest := db.execute("SELECT uid FROM entries ORDER BY used LIMIT 1").fetchone()
                ):
                    break
                self._drop(db, oldest[0])
                evicted += 1
            db.execute(
                "INSERT INTO entries VALUES"
                " (?, ?, ?, (SELECT ifnull(max(used), 0) + 1 FROM entries), ?, ?)",
                row,
            )
            chunks = ((entry.uid, n, chunk) for n, chunk in enumerate(chunks_of(entry.programs)))
            db.executemany("INSERT INTO chunks VALUES (?, ?, ?)", chunks)
            db.execute("UPDATE totals SET bytes = bytes + ?", (size,))
        return entry.uid, evicted

    def remove(self, uid: int) -> None:
        with self._transaction(write=True) as db:
            self._drop(db, uid)

    def usage(self) -> tuple[int, int]:
        with self._transaction() as db:
            count, size = db.execute(
                "SELECT (SELECT count(*) FROM entries), bytes FROM totals"
            ).fetchone()
        return count, size

    @contextlib.contextmanager
    def compiling(self, key: str) -> Iterator[None]:
        """Lock a byte, chosen by the key's hash, of an empty file. A holder's death unlocks it."""
        offset = int.from_bytes(hashlib.sha256(key.encode()).digest()[:7], "little")

        def lock(descriptor: int, kind: int) -> None:
            fcntl.fcntl(
                descriptor,
                fcntl.F_OFD_SETLKW,
                struct.pack("hhqqi4x", kind, os.SEEK_SET, offset, 1, 0),
            )

        with contextlib.ExitStack() as held:
            # Without the lock the worst outcome is a second compile.
            with contextlib.suppress(OSError):
                descriptor = os.open(
                    self._path.with_name("compiling.lock"), os.O_RDWR | os.O_CREAT, 0o666
                )
                held.callback(os.close, descriptor)
                lock(descriptor, fcntl.F_WRLCK)
                held.callback(lock, descriptor, fcntl.F_UNLCK)  # A forked child may share it.
            yield

    def _read(self, key: str | int) -> Entry | None:
        column, value = ("key", key.encode()) if isinstance(key, str) else ("uid", key)
        with self._transaction() as db:
            row = db.execute(
                f"SELECT uid, key, checksum, header FROM entries WHERE {column} = ?", (value,)
            ).fetchone()
            if not row:
                return None
            uid, stored_key, checksum, header = row
            chunks = db.execute("SELECT data FROM chunks WHERE uid = ? ORDER BY position", (uid,))
            with (
                contextlib.suppress(ArgumentError, AttributeError, TypeError, ValueError),
                contextlib.closing(chunks),
            ):
                entry = Entry(
                    stored_key.decode(), uid, assemble(header, (data for (data,) in chunks))
                )
                if _checksum(entry) == checksum and key in (entry.key, entry.uid):
                    return entry
        self.remove(uid)
        self.damaged += 1
        return None

    @staticmethod
    def _drop(db: sqlite3.Connection, uid: int) -> None:
        db.execute(
            "UPDATE totals SET bytes = bytes - ifnull((SELECT size FROM entries WHERE uid = ?), 0)",
            (uid,),
        )
        db.execute("DELETE FROM entries WHERE uid = ?", (uid,))
        db.execute("DELETE FROM chunks WHERE uid = ?", (uid,))

    def _transaction(
        self, write: bool = False
    ) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        return transaction(self._path, "the cache", write=write)
