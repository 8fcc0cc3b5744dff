"""The filter's SQLite file. docs/spam.md gives its format.

Counts lie in 65,536 buckets, by the top bits of their keys. One mail reads a few hundred buckets however many tokens
are stored, and a bulk job reads them all many times faster than it could read a row for each token.
"""

import json
import sqlite3
import struct
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nearkin.errors import NearkinError
from nearkin.files.atomic import PathLike, replacing
from nearkin.spam.weighing import Line, Totals

VERSION = 1
APPLICATION_ID = int.from_bytes(b"NKsp")
BUCKET_SHIFT = 48
RECORD = struct.Struct("<QII")  # key, ham count, spam count
_PATIENCE_SECONDS = 300
# Closing any descriptor of a file drops all of the process's locks on it, so none may connect while one is open.
_CREATING = threading.Lock()
_SCHEMA = (
    "CREATE TABLE summary (ham INTEGER NOT NULL, spam INTEGER NOT NULL, slope REAL NOT NULL, intercept REAL NOT NULL)",
    "INSERT INTO summary VALUES (0, 0, 1, 0)",
    "CREATE TABLE buckets (id INTEGER PRIMARY KEY, records BLOB NOT NULL)",
    "CREATE TABLE messages (digest BLOB PRIMARY KEY, spam INTEGER NOT NULL, keys BLOB NOT NULL)",
    "CREATE INDEX sample ON messages (spam, digest)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


def default_path() -> Path:
    from platformdirs import user_data_path

    return user_data_path("nearkin", appauthor=False) / "spam.db"


class Transaction:
    """One unchanging view of a store, or one change to it that happens whole or not at all."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        ham, spam, *line = connection.execute("SELECT * FROM summary").fetchone()
        self.totals, self.line = Totals(ham, spam), Line(*line)

    def set_summary(self, totals: Totals, line: Line) -> None:
        self._connection.execute("UPDATE summary SET ham = ?, spam = ?, slope = ?, intercept = ?", (*totals, *line))

    def counts(self, keys: list[int]) -> list[tuple[int, int]]:
        """In how many good messages and how many spams each key was seen."""
        buckets = dict(self.buckets({key >> BUCKET_SHIFT for key in keys}))
        counts = []
        for key in keys:
            records = buckets.get(key >> BUCKET_SHIFT, b"")
            place = records.find(key.to_bytes(8, "little"))
            counts.append((0, 0) if place % RECORD.size else RECORD.unpack_from(records, place)[1:])
        return counts

    def buckets(self, ids: Iterable[int] | None = None) -> Iterator[tuple[int, bytes]]:
        """The given buckets, or all, in order. Empty ones are left out."""
        if ids is None:
            return self._connection.execute("SELECT * FROM buckets ORDER BY id")
        query = "SELECT * FROM buckets WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
        return self._connection.execute(query, (json.dumps(list(ids)),))

    def set_buckets(self, ids: list[int], contents: list[bytes]) -> None:
        self._connection.executemany("REPLACE INTO buckets VALUES (?, ?)", zip(ids, contents, strict=True))
        emptied = [(id,) for id, records in zip(ids, contents, strict=True) if not records]
        self._connection.executemany("DELETE FROM buckets WHERE id = ?", emptied)

    def message(self, digest: bytes) -> tuple[int, bytes] | None:
        """The label and keys with which a message was learnt, if it was."""
        return self._connection.execute("SELECT spam, keys FROM messages WHERE digest = ?", (digest,)).fetchone()

    def labels(self) -> dict[bytes, int]:
        return dict(self._connection.execute("SELECT digest, spam FROM messages"))

    def set_message(self, digest: bytes, is_spam: bool, keys: bytes) -> None:
        self._connection.execute("REPLACE INTO messages VALUES (?, ?, ?)", (digest, is_spam, keys))

    def remove_message(self, digest: bytes) -> None:
        self._connection.execute("DELETE FROM messages WHERE digest = ?", (digest,))

    def sample(self, is_spam: bool, size: int) -> list[bytes]:
        """The keys of the messages with the lowest digests: a random sample that no order of learning can change."""
        query = "SELECT keys FROM messages WHERE spam = ? ORDER BY digest LIMIT ?"
        return [keys for (keys,) in self._connection.execute(query, (is_spam, size))]

    def image(self) -> bytes:
        return self._connection.serialize()


class Store:
    """A store in a file, or in memory. A file is opened anew for each transaction, which suits threads and forks."""

    def __init__(self, path: PathLike | None) -> None:
        self.path = None if path is None else Path(path).expanduser().absolute()
        self._memory_lock = threading.Lock()
        self._memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)  # empty, for a file
        self._create(self._memory)

    def __del__(self) -> None:
        if hasattr(self, "_memory"):
            self._memory.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[Transaction]:
        """A file is created by the first write; until then it reads as an empty store."""
        try:
            if self.path and (write or self.path.exists()):
                with closing(self._connect(self.path, write)) as connection, connection:
                    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    ready = self._has_tables(connection)
                    if write and not ready:
                        self.path.chmod(0o600)
                        self._create(connection)
                    if write or ready:
                        yield Transaction(connection)
                        return
            with self._memory_lock, self._memory:
                self._memory.execute("BEGIN")
                yield Transaction(self._memory)
        except sqlite3.Error as error:
            raise NearkinError(f"{self.path or 'memory'} cannot be used as a spam store: {error}") from None

    def save(self, path: PathLike) -> None:
        if self.path and self.path.exists() and Path(path).exists() and self.path.samefile(path):
            return
        with self.transaction() as store:
            image = store.image()
        with replacing(path) as file:
            if Path(file.name).is_file():
                Path(file.name).chmod(0o600)
            file.write(image)

    @staticmethod
    def _connect(path: Path, write: bool) -> sqlite3.Connection:
        with _CREATING:
            if write and not path.exists():
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                path.touch(0o600)
            connection = sqlite3.connect(f"{path.as_uri()}?mode=rw", _PATIENCE_SECONDS, isolation_level=None, uri=True)
        connection.execute("PRAGMA trusted_schema = OFF")
        return connection

    def _has_tables(self, connection: sqlite3.Connection) -> bool:
        query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        application, version, tables = connection.execute(query).fetchone()
        if tables and application != APPLICATION_ID:
            raise NearkinError(f"{self.path} is another program's database, not a spam store")
        if tables and version != VERSION:
            raise NearkinError(
                f"{self.path} is a spam store of format {version}, and this release reads {VERSION}; upgrade nearkin"
            )
        return bool(tables)

    @staticmethod
    def _create(connection: sqlite3.Connection) -> None:
        for statement in _SCHEMA:
            connection.execute(statement)
