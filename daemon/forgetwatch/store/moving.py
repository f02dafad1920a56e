"""Copying a whole SQLite state into PostgreSQL."""

from collections.abc import Callable
from contextlib import aclosing
from pathlib import Path

from sqlalchemy import func, select

from forgetwatch.errors import ConfigError
from forgetwatch.store import meta, schema, tables
from forgetwatch.store.bulk import Insert
from forgetwatch.store.database import Database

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
                async for rows in old.pages(select(table), table, _PAGE):
                    await new.many(insert, rows)
                    copied += len(rows)
                    progress(copied)
    return copied
