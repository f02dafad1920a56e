"""Connecting to SQLite."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import aiosqlite
from sqlalchemy import event
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from forgetwatch.errors import ConfigError

_WRITER_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "secure_delete = ON",
    # Most of the index of a million keys, nearly every page of which an import's batch touches.
    "cache_size = -24576",
    # Index pages are rewritten by many commits, and are copied once for each checkpoint.
    "wal_autocheckpoint = 16384",
    "journal_size_limit = 100663296",
)
DAMAGED = "the database is damaged: restore a backup"
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_BUSY: "the database is locked by another process",
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_NOTADB: DAMAGED,
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
    sqlite3.SQLITE_READONLY: "the database is read-only",
    sqlite3.SQLITE_CANTOPEN: "the database file cannot be opened",
}


class _Connection(aiosqlite.Connection):
    def cursor(self) -> Any:
        return _Cursor(self)

    async def on_thread(self, work: Callable[[sqlite3.Connection], None]) -> None:
        await self._execute(work, self._conn)  # type: ignore[no-untyped-call]


class _Cursor:
    """Runs a statement in one trip to the connection's thread, where aiosqlite's own takes four.

    Each trip waits for a turn of the loop, which is long while replies pour in. All rows are read
    at once, so a large table must be read in pages.
    """

    def __init__(self, connection: _Connection) -> None:
        self._connection = connection
        self._rows: list[Any] = []
        self.description: object = None
        self.rowcount = -1
        self.lastrowid: int | None = None

    async def __aenter__(self) -> Self:
        return self

    async def execute(self, sql: str, values: Sequence[Any] = ()) -> None:
        await self._connection.on_thread(lambda on: self._keep(on.execute(sql, values)))

    async def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        await self._connection.on_thread(lambda on: self._keep(on.executemany(sql, rows)))

    def _keep(self, cursor: sqlite3.Cursor) -> None:
        with closing(cursor):
            self._rows, self.description = cursor.fetchall(), cursor.description
            self.rowcount, self.lastrowid = cursor.rowcount, cursor.lastrowid

    async def fetchall(self) -> list[Any]:
        rows, self._rows = self._rows, []
        return rows

    async def close(self) -> None:
        self._rows = []


def must_exist(path: Path) -> None:
    try:
        path.stat()
    except OSError as error:
        raise ConfigError(f"no database at {path}: {error.strerror}") from None


def engine(path: Path, mode: str, connections: int) -> AsyncEngine:
    must_exist(path)

    def connect() -> Any:
        uri = f"file:{quote(str(path))}?mode={mode}"
        options: dict[str, Any] = {"uri": True, "isolation_level": None, "timeout": 5}
        return _Connection(partial(sqlite3.connect, uri, **options), iter_chunk_size=64)

    made = create_async_engine(
        "sqlite+aiosqlite:///forgetwatch",
        async_creator=connect,
        isolation_level="AUTOCOMMIT",
        skip_autocommit_rollback=True,
        pool_size=connections,
        max_overflow=0 if mode == "rw" else 8,
        pool_use_lifo=True,
        hide_parameters=True,
    )

    @event.listens_for(made.sync_engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        cursor = connection.cursor()
        if mode == "rw":
            for pragma in _WRITER_PRAGMAS:
                cursor.execute(f"PRAGMA {pragma}")
        cursor.close()

    return made


def cause(error: sqlite3.Error) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return _CAUSES.get(code, f"the database failed ({type(error).__name__})")
