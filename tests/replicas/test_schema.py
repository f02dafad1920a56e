"""The migrations, and moving a state from SQLite to PostgreSQL."""

import asyncio
from contextlib import aclosing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, select, text

from forgetwatch.errors import ConfigError
from forgetwatch.store import schema, tables
from forgetwatch.store.database import Database
from forgetwatch.words import DAY
from forgetwatch_sandbox.hosted import HostedFault
from tests.faults.watched import TEXT, TOPIC
from tests.support import configs
from tests.support.process import Process


@pytest.fixture(params=["sqlite", "postgres"])
def new_location(request, tmp_path, postgres_server):
    files = (tmp_path / f"{number}.db" for number in range(2))
    return postgres_server.new_database if request.param == "postgres" else lambda: next(files)


def shape(connection):
    """Also what Alembic's comparison leaves out: keys, and the conditions of indexes."""
    found = inspect(connection)
    return {
        name: (
            {
                c["name"]: (str(c["type"]), c["nullable"], c["default"])
                for c in found.get_columns(name)
            },
            found.get_pk_constraint(name)["constrained_columns"],
            {
                index["name"]: (
                    index["column_names"],
                    index["unique"],
                    {key: str(value) for key, value in index.get("dialect_options", {}).items()},
                )
                for index in found.get_indexes(name)
            },
        )
        for name in found.get_table_names()
    }


async def test_the_migrations_give_exactly_what_a_first_start_makes(new_location):
    async with (
        aclosing(Database(new_location())) as migrated,
        aclosing(Database(new_location())) as declared,
    ):
        await schema.migrate(declared)
        async with migrated.write() as tx, declared.read() as wanted:
            await tx.connection.run_sync(schema.upgrade)
            assert await schema.revision(tx) == await schema.revision(wanted) == tables.REVISION
            assert await tx.connection.run_sync(shape) == await wanted.connection.run_sync(shape)
            assert not await tx.connection.run_sync(
                lambda sync: compare_metadata(MigrationContext.configure(sync), tables.metadata)
            )


async def test_a_first_start_makes_the_indexes_in_the_migrations_order(tmp_path):
    """SQLite's choice between equal indexes depends on it."""
    listing = text("SELECT name FROM sqlite_schema WHERE type = 'index' ORDER BY tbl_name, rowid")
    async with (
        aclosing(Database(tmp_path / "migrated.db")) as migrated,
        aclosing(Database(tmp_path / "new.db")) as new,
    ):
        await schema.migrate(new)
        async with migrated.write() as tx, new.read() as made:
            await tx.connection.run_sync(schema.upgrade)
            assert await made.rows(listing) == await tx.rows(listing)


async def test_a_database_of_a_newer_version_is_left_alone(new_location):
    async with aclosing(Database(new_location())) as database:
        await schema.migrate(database)
        async with database.write() as tx:
            await tx.run(text("UPDATE alembic_version SET version_num = '9999'"))
        with pytest.raises(ConfigError, match="newer forgetwatch"):
            await schema.migrate(database)


async def test_replicas_that_start_together_migrate_once(postgres_url):
    async def start():
        async with aclosing(Database(postgres_url)) as database:
            await schema.migrate(database)
            async with database.read() as tx:
                return await schema.revision(tx)

    assert await asyncio.gather(start(), start(), start()) == [tables.REVISION] * 3


async def contents(location):
    async with aclosing(Database(location, read_only=True)) as database, database.read() as tx:
        return {
            table.name: set(map(tuple, await tx.rows(select(table))))
            for table in tables.metadata.sorted_tables
        }


@pytest.fixture
async def lived_in(start_rig, cairn, inbox):
    """A stopped daemon on SQLite, with something in every table and an alert undelivered."""
    inbox.status = 500
    rig = await start_rig(
        targets={"work": configs.hosted(cairn, daily_calls=1000)},
        receivers={"ops": configs.webhook(inbox)},
    )
    back = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    cairn.restore(back["memory_id"])
    other = "Sam keeps the spare key to the garage under the blue flower pot by the gate."
    await rig.forget("work", cairn.remember(other), "spare key")
    cairn.faults.add(HostedFault.REINGESTED)
    await rig.post("/v1/erasures", target="work", memory_ids=[back["memory_id"]])
    await rig.advance(DAY)
    cairn.faults.clear()
    ctx = rig.daemon.ctx
    stray = ctx.keys.seal(["p" * 16, [back["memory_id"]], ctx.clock.now(), None])
    async with ctx.database.write() as tx:
        await tx.run(tables.unwatched.insert(), key=b"\0\xff", target="work", sealed=stray)
    rig.shown = await rig.get("/v1/requests")
    await rig.stop()
    return rig


def command_line(rig, **config):
    return Process(rig.config_path.parent, {**rig.config, **config})


async def test_move_state_moves_every_table_whole(lived_in, postgres_url, inbox):
    rig, before = lived_in, await contents(lived_in.state_dir / "forgetwatch.db")
    assert [name for name, rows in before.items() if not rows] == []
    cli = command_line(rig, database=postgres_url)
    assert cli.json("move-state") == {"rows": sum(map(len, before.values()))}
    assert await contents(postgres_url) == before
    assert "already holds" in cli.cli("move-state", expect=2).stderr
    cli.cli("verify")

    inbox.status, rig.config["database"] = 204, postgres_url
    await rig.start()
    assert await rig.get("/v1/requests") == rig.shown
    await rig.advance(DAY)
    assert inbox.alerts("memory.reappeared")


async def test_move_state_moves_tables_of_many_pages(start_rig, cairn, postgres_url):
    rig = await start_rig(targets={"work": configs.hosted(cairn)})
    row = {"target": "work", "erasure_requested_at": "2026-12-24"}
    batch = [row | {"memory_id": f"m{n}", "reference": f"R-{n % 3}"} for n in range(6000)]
    await rig.post("/v1/requests/batch", requests=batch)
    await rig.stop()
    command_line(rig, database=postgres_url).cli("move-state")
    moved = await contents(postgres_url)
    assert moved == await contents(rig.state_dir / "forgetwatch.db")
    assert len(moved["requests"]) == len(moved["erasure_items"]) == 6000


async def test_a_move_that_cannot_finish_leaves_nothing(lived_in, postgres_url, postgres_server):
    cli = command_line(lived_in, database=postgres_url, secret_key="another key " * 4)
    assert "secret_key" in cli.cli("move-state", expect=2).stderr

    async with aclosing(Database(postgres_url)) as database:
        await schema.migrate(database)
    last = tables.metadata.sorted_tables[-1].name
    postgres_server.sql(f"ALTER TABLE {last} ADD CHECK (false)", postgres_url)
    command_line(lived_in, database=postgres_url).cli("move-state", expect=3)
    assert not any((await contents(postgres_url)).values())


async def test_the_state_of_a_running_daemon_is_not_moved(lived_in, postgres_url):
    await lived_in.start()
    refused = command_line(lived_in, database=postgres_url).cli("move-state", expect=2)
    assert "already running" in refused.stderr
