"""Copying a whole SQLite state into PostgreSQL."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing
from pathlib import Path

from sqlalchemy import Table, func, select, tuple_

from forgetwatch.errors import ConfigError
from forgetwatch.store import meta, schema, tables
from forgetwatch.store.bulk import Insert, Values
from forgetwatch.store.database import Database, Tx

_PAGE = 5000


async def move(source: Path, url: str, public_key: str, progress: Callable[[int], None]) -> int:
    """In one transaction, so that it arrives whole or not at all. Returns the number of rows."""
    copied = 0
    async with (
        aclosing(Database(source, read_only=True)) as sqlite,
        aclosing(Database(url)) as postgres,
    ):
        await schema.migrate(postgres)
        async with sqlite.snapshot() as old, postgres.write() as new:
            await schema.require_current(old)
            if await meta.get(old, meta.PUBLIC_KEY) != public_key:
                raise ConfigError("secret_key is not the key that this state was made with")
            if await new.value(select(func.count()).select_from(tables.meta)):
                raise ConfigError("the PostgreSQL database already holds a forgetwatch state")
            for table in tables.metadata.sorted_tables:
                insert = Insert(table, table.c.keys())
                async for rows in _pages(old, table):
                    await new.many(insert, rows)
                    copied += len(rows)
                    progress(copied)
    return copied


async def _pages(tx: Tx, table: Table) -> AsyncIterator[Sequence[Values]]:
    key = list(table.primary_key)
    first = select(table).order_by(*key).limit(_PAGE)
    rows = await tx.rows(first)
    while rows:
        yield rows
        last = tuple(rows[-1]._mapping[column] for column in key)
        rows = await tx.rows(first.where(tuple_(*key) > last))
