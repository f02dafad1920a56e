"""Connections and transactions. There is one writer at a time, across all replicas."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Executable, Row, Select, Table, func, select, tuple_
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection

from forgetwatch.errors import StoreUnavailable
from forgetwatch.logs import describe, log
from forgetwatch.store import sqlite
from forgetwatch.store.bulk import Bulk, Values
lazy from forgetwatch.store import postgres

WRITE_LOCK = 0x46570001
_TAKE_WRITE_LOCK = select(func.pg_advisory_xact_lock(WRITE_LOCK, 0))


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

    async def pages(
        self, statement: Select[*tuple[Any, ...]], table: Table, size: int
    ) -> AsyncIterator[Sequence[Row[*tuple[Any, ...]]]]:
        """All the rows, in the order of the table's key, which must be among their columns."""
        key = list(table.primary_key)
        first = statement.order_by(*key).limit(size)
        rows = await self.rows(first)
        while rows:
            yield rows
            last = tuple(rows[-1]._mapping[column] for column in key)
            rows = await self.rows(first.where(tuple_(*key) > last))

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
            self._writer = sqlite.engine(location, "ro" if read_only else "rw", connections=1)
            self._reader = sqlite.engine(location, "ro", connections=2)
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
        if self.trouble not in (None, sqlite.DAMAGED):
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
            if self.trouble not in (cause, sqlite.DAMAGED):
                log.error("database_unavailable", cause=cause, **describe(error))
                self.trouble = cause
            raise StoreUnavailable(cause) from error

    def _cause(self, error: BaseException) -> str:
        if isinstance(error, DBAPIError) and error.orig:
            error = error.orig
        if isinstance(error, sqlite3.Error):
            return sqlite.cause(error)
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
