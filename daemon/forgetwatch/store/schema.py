"""Bringing a database to the current schema."""

from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table
lazy from alembic import command
lazy from alembic.config import Config

from forgetwatch.errors import ConfigError
from forgetwatch.store.database import Database, Tx
from forgetwatch.store.tables import REVISION


async def revision(tx: Tx) -> str | None:
    versions = table("alembic_version", column("version_num"))
    if not await tx.connection.run_sync(lambda sync: inspect(sync).has_table(versions.name)):
        return None
    found: str | None = await tx.value(select(versions.c.version_num))
    return found


async def require_current(tx: Tx) -> None:
    if await revision(tx) != REVISION:
        raise ConfigError("the database is not of this version: start `forgetwatch run` on it once")


async def migrate(database: Database) -> None:
    async with database.write() as tx:
        found = await revision(tx)
        if found and found > REVISION:
            raise ConfigError("the database was written by a newer forgetwatch: upgrade")
        if found != REVISION:
            await tx.connection.run_sync(_upgrade)


def _upgrade(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    command.upgrade(config, "head")
