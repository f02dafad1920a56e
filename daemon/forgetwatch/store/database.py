"""Connections and transactions. There is one writer at a time, across all replicas."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import aiosqlite
from sqlalchemy import Executable, Row, event, func, select
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from forgetwatch.errors import ConfigError, StoreUnavailable
from forgetwatch.logs import describe, log
from forgetwatch.store.bulk import Bulk, Values
lazy from forgetwatch.store import postgres

WRITE_LOCK = 0x46570001
_TAKE_WRITE_LOCK = select(func.pg_advisory_xact_lock(WRITE_LOCK, 0))
_WRITER_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "secure_delete = ON",
    "cache_size = -24576",
    # Index pages are rewritten by many commits, and are copied once for each checkpoint.
    "wal_autocheckpoint = 16384",
    "journal_size_limit = 100663296",
)
_DAMAGED = "the database is damaged: restore a backup"
_SQLITE_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_BUSY: "the database is locked by another process",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
    sqlite3.SQLITE_READONLY: "the database is read-only",
    sqlite3.SQLITE_CANTOPEN: "the database file cannot be opened",
}


class Tx:
    """One connection, for the length of a read or a transaction."""

    def __init__(self, connection: AsyncConnection) -> None:
        self.connection = connection

    async def rows(self, statement: Executable, **values: Any) -> Sequence[Row[*tuple[Any, ...]]]:
        return (await self.connection.execute(statement, values)).all()

    async def one(self, statement: Executable, **values: Any) -> Row[*tuple[Any, ...]] | None:
        return (await self.connection.execute(statement, values)).first()

    async def value(self, statement: Executable, **values: Any) -> Any:
        return await self.connection.scalar(statement, values)

    async def run(self, statement: Executable, **values: Any) -> int:
        return (await self.connection.execute(statement, values)).rowcount

    async def many(self, bulk: Bulk, rows: Iterable[Values]) -> None:
        await bulk.run(self.connection, rows)


class Database:
    def __init__(self, location: Path | str, *, read_only: bool = False) -> None:
        self.path = location if isinstance(location, Path) else None
        self.trouble: str | None = None
        """Why the last write failed, until one succeeds."""
        self._lock = asyncio.Lock()
        self._errors: tuple[type[Exception], ...] = (SQLAlchemyError, sqlite3.Error, OSError)
        if isinstance(location, Path):
            if not read_only and not location.exists():
                location.touch(0o600)
            self._writer = _sqlite(location, "ro" if read_only else "rw", connections=1)
            self._reader = _sqlite(location, "ro", connections=2)
        else:
            self._server = postgres.Server(location)
            self._writer = self._reader = self._server.engine
            self._errors += postgres.ERRORS

    @property
    def shared(self) -> bool:
        """Whether other daemons may be writing too."""
        return self.path is None

    @property
    def writing(self) -> bool:
        return self._lock.locked()

    @asynccontextmanager
    async def read(self) -> AsyncIterator[Tx]:
        """Each statement sees what was committed before it."""
        with self.translating():
            async with self._reader.connect() as connection:
                yield Tx(connection)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Tx]:
        """All statements see the same moment."""
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if self.shared else "BEGIN"
        async with self.read() as tx, _transaction(tx.connection, begin):
            yield tx

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[Tx]:
        """The writer's connection, outside any transaction."""
        async with self._lock:
            with self.translating():
                async with self._writer.connect() as connection:
                    yield Tx(connection)

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Tx]:
        begin = "BEGIN ISOLATION LEVEL READ COMMITTED" if self.shared else "BEGIN IMMEDIATE"
        async with self.exclusive() as tx, _transaction(tx.connection, begin):
            if self.shared:
                await tx.value(_TAKE_WRITE_LOCK)
            yield tx

    def recovered(self) -> None:
        # One good write says nothing of the pages that could not be read.
        if self.trouble not in (None, _DAMAGED):
            log.info("database_recovered")
            self.trouble = None

    async def connect(self) -> AsyncConnection:
        """A connection that the caller keeps, and closes."""
        return await self._reader.connect()

    def disconnect(self) -> None:
        """Fail every statement that is waiting for PostgreSQL."""
        self._server.disconnect()

    async def aclose(self) -> None:
        await self._reader.dispose()
        await self._writer.dispose()

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            cause = self._cause(error)
            if self.trouble not in (cause, _DAMAGED):
                log.error("database_unavailable", cause=cause, **describe(error))
                self.trouble = cause
            raise StoreUnavailable(cause) from error

    def _cause(self, error: BaseException) -> str:
        if isinstance(error, DBAPIError) and error.orig:
            error = error.orig
        if isinstance(error, sqlite3.Error):
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            return _SQLITE_CAUSES.get(code, f"the database failed ({type(error).__name__})")
        if self.shared:
            return postgres.cause(error)
        return f"the database is unavailable ({type(error).__name__})"


@asynccontextmanager
async def _transaction(connection: AsyncConnection, begin: str) -> AsyncIterator[None]:
    """The drivers are in autocommit, so that a lone read costs one round trip, not three."""
    try:
        await connection.exec_driver_sql(begin)
        yield
        await connection.exec_driver_sql("COMMIT")
    except BaseException:
        try:
            await connection.exec_driver_sql("ROLLBACK")
        except Exception:
            await connection.invalidate()
        raise


def must_exist(path: Path) -> None:
    try:
        path.stat()
    except OSError as error:
        raise ConfigError(f"no database at {path}: {error.strerror}") from None


def _sqlite(path: Path, mode: str, connections: int) -> AsyncEngine:
    must_exist(path)

    def connect() -> Any:
        uri = f"file:{quote(str(path))}?mode={mode}"
        return aiosqlite.connect(uri, uri=True, isolation_level=None, timeout=5)

    engine = create_async_engine(
        "sqlite+aiosqlite:///forgetwatch",
        async_creator=connect,
        isolation_level="AUTOCOMMIT",
        skip_autocommit_rollback=True,
        pool_size=connections,
        max_overflow=0 if mode == "rw" else 8,
        pool_use_lifo=True,
        hide_parameters=True,
    )

    @event.listens_for(engine.sync_engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        cursor = connection.cursor()
        if mode == "rw":
            for pragma in _WRITER_PRAGMAS:
                cursor.execute(f"PRAGMA {pragma}")
        cursor.close()

    return engine
