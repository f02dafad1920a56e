"""Statements for many rows, given as tuples.

SQLAlchemy's handling of each row's parameters costs more than the write itself.
"""

import asyncio
from collections.abc import Iterable, Sequence
from itertools import batched, chain, count, islice
from operator import attrgetter, itemgetter
from typing import Any

from sqlalchemy import ClauseElement, Dialect, Table, bindparam
from sqlalchemy.ext.asyncio import AsyncConnection
from sqlalchemy.sql.compiler import SQLCompiler

lazy from forgetwatch.store.database import Tx

Values = Sequence[Any]
type _Statement = tuple[str, Any]

_ROWS, _HEAD_START = 1000, 0.001
_MOST_PARAMETERS = 32_766  # SQLite's limit for one statement.


class Bulk:
    def __init__(self, statement: ClauseElement, names: Sequence[str]) -> None:
        self._statement, self._names = statement, list(names)
        self._compiled: dict[str, tuple[str, list[int]]] = {}

    async def run(self, connection: AsyncConnection, rows: Iterable[Values]) -> None:
        """A generator's next rows are made while the database writes the last."""
        statements = (
            (len(some), self._prepare(connection.dialect, some))
            for some in batched(rows, _ROWS, strict=False)
        )

        async def next_meanwhile() -> tuple[int, _Statement] | None:
            # The driver's thread needs the interpreter until its statement is under way.
            await asyncio.sleep(_HEAD_START)
            return next(statements, None)

        ready = next(statements, None)
        while ready:
            size, statement = ready
            sending = connection.exec_driver_sql(*statement)
            if size < _ROWS:
                await sending
                return
            _, ready = await asyncio.gather(sending, next_meanwhile())

    def _prepare(self, dialect: Dialect, rows: Sequence[Values]) -> _Statement:
        if dialect.name not in self._compiled:
            compiled = self._statement.compile(dialect=dialect)
            assert isinstance(compiled, SQLCompiler) and compiled.positiontup
            places = [self._names.index(name) for name in compiled.positiontup]
            self._compiled[dialect.name] = str(compiled), places
        sql, places = self._compiled[dialect.name]
        return sql, list(map(itemgetter(*places), rows))


class Update(Bulk):
    """Writes some attributes of objects, by their `id`. Each indexed column named costs time."""

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        values: dict[str, Any] = {name: bindparam(f"new_{name}") for name in names}
        update = table.update().where(table.c.id == bindparam("new_id")).values(values)
        super().__init__(update, [f"new_{name}" for name in (*names, "id")])
        self._values = attrgetter(*names, "id")

    async def __call__(self, tx: Tx, batch: Iterable[object]) -> None:
        await tx.many(self, map(self._values, batch))


class Insert(Bulk):
    """For SQLite, many rows go in one statement, which binds a value that they share only once."""

    def __init__(self, table: Table, names: Sequence[str], *, counted: bool = False) -> None:
        """`counted`: the first column is the table's key, and goes on from its highest by ones."""
        super().__init__(table.insert().values({name: bindparam(name) for name in names}), names)
        # An error undoes the whole transaction, so a statement needs no journal of its own. SQLite
        # still keeps one, of every index page that it touches, unless it numbers the rows itself.
        self._first = int(counted)
        self._into = f"INSERT OR FAIL INTO {table.name} ({', '.join(names[self._first :])})"

    def _prepare(self, dialect: Dialect, rows: Sequence[Values]) -> _Statement:
        # Only at one length, as the driver keeps each statement that it has compiled.
        fits = len(rows) == _ROWS and _ROWS * len(self._names) <= _MOST_PARAMETERS
        if dialect.name != "sqlite" or not fits:
            return super()._prepare(dialect, rows)
        shared, varying, picks, number = [], [], [], count(1)
        for column in islice(zip(*rows, strict=True), self._first, None):
            if column[0] == column[-1] and column.count(column[0]) == len(column):
                shared.append(column[0])
                picks.append("?")
            else:
                varying.append(column)
                picks.append(f"column{next(number)}")
        values = ",".join([f"({','.join('?' * len(varying))})"] * len(rows))
        sql = f"{self._into} SELECT {','.join(picks)} FROM (VALUES {values})"
        return sql, (*shared, *chain.from_iterable(zip(*varying, strict=True)))
