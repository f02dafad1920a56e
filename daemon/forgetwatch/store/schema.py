"""Bringing a database to the current schema."""

from operator import attrgetter
from pathlib import Path

from sqlalchemy import (
    Column,
    Connection,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    inspect,
    select,
)
from sqlalchemy.schema import CreateIndex, CreateTable
lazy from alembic import command
lazy from alembic.config import Config

from forgetwatch.errors import ConfigError
from forgetwatch.store.database import Database, Tx
from forgetwatch.store.tables import REVISION, metadata

# As Alembic makes it.
_VERSIONS = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)


async def revision(tx: Tx) -> str | None:
    if not await tx.connection.run_sync(lambda sync: inspect(sync).has_table(_VERSIONS.name)):
        return None
    found: str | None = await tx.value(select(_VERSIONS.c.version_num))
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
            await tx.connection.run_sync(upgrade if found else _create)


def _create(connection: Connection) -> None:
    """Without Alembic, which would stay in the daemon's memory."""
    for table in metadata.sorted_tables:
        connection.execute(CreateTable(table))
        # SQLite chooses between equal indexes by their order, which `create_all` leaves to chance.
        for index in sorted(table.indexes, key=attrgetter("name")):
            connection.execute(CreateIndex(index))
    _VERSIONS.create(connection, checkfirst=True)
    connection.execute(_VERSIONS.insert(), {"version_num": REVISION})


def upgrade(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    command.upgrade(config, "head")
