"""Forgets that local Cairn's own rows give away."""

import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest

from forgetwatch_sandbox.local import LocalCairn
from tests.stores.notes import TEXT, TOPIC
from tests.support import configs
from tests.support.rig import verdict


@pytest.fixture(params=["A", "B"])
def local(request, tmp_path):
    return LocalCairn(tmp_path / "a home?#%41", request.param)


def sql(local, *statements):
    with closing(sqlite3.connect(local.database)) as database, database:
        for statement in statements:
            database.execute(statement)


async def look(rig):
    await rig.daemon.jobs.by_name["finder:work"].work()
    (target,) = (await rig.get("/v1/status"))["targets"]
    return (await rig.get("/v1/requests"))["items"], target["finder_problem"]


async def test_a_forget_is_found_once_and_its_comeback_caught(start_rig, local):
    rig = await start_rig(targets={"work": configs.local(local)})
    rig.clock.advance(time.time() + 600 - rig.clock.now())
    memory, before = local.remember(TEXT), time.time()
    local.backup()
    assert await look(rig) == ([], None)
    local.forget(memory)
    (request,), _ = await look(rig)
    assert request["memory_id"] == memory
    assert before - 1 <= datetime.fromisoformat(request["forgotten_at"]).timestamp() <= time.time()
    assert verdict(await rig.check(request)) == ("absent", "not_returned")

    local.restore_backup()
    assert (await rig.check(request))["state"] == "reappeared"
    local.forget(memory)
    await rig.post(f"/v1/requests/{request['id']}/stop", force=True)
    await rig.restart()
    assert [one["state"] for one in (await look(rig))[0]] == ["stopped"]


async def test_looking_leaves_the_store_as_it_was(start_rig, local):
    def files():
        found = filter(lambda path: path.is_file(), local.home.rglob("*"))
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in found}

    rig = await start_rig(targets={"work": configs.local(local)})
    local.forget(local.remember(TEXT))
    before = files()
    assert len((await look(rig))[0]) == 1
    assert files() == before


async def test_a_forget_is_found_while_cairn_holds_the_store_open(start_rig, local):
    rig = await start_rig(targets={"work": configs.local(local)})
    with closing(sqlite3.connect(local.database)) as held:
        held.execute("SELECT count(*) FROM sqlite_master").fetchall()
        local.forget(local.remember(TEXT))
        assert len((await look(rig))[0]) == 1


async def test_other_namespaces_and_the_control_are_left_alone(start_rig, local):
    theirs = local.remember(TEXT)
    local.forget(theirs)
    table = "cairn_memories" if "capture" in local.database.name else "memories"
    sql(local, f"UPDATE {table} SET owner_id = 'someone-else'")
    work = configs.local(local)
    local.forget(work["control"]["id"])
    assert await look(await start_rig(targets={"work": work})) == ([], None)


async def test_an_id_that_never_existed_is_not_called_absent(start_rig, local):
    rig = await start_rig(targets={"work": configs.local(local, find_forgets=False)})
    memory = local.remember(TEXT)
    local.forget(memory)
    assert await look(rig) == ([], None)
    typo = await rig.track("work", memory[:-1], TOPIC)
    assert verdict(await rig.check(typo)) == ("unproven", "never_existed")
    assert verdict(await rig.check(await rig.track("work", memory))) == ("absent", "not_returned")


@pytest.mark.parametrize(
    "change",
    [
        "PRAGMA user_version = 99",
        "PRAGMA application_id = 7",
        "ALTER TABLE {table} RENAME COLUMN deleted TO archived",
    ],
)
async def test_an_unknown_layout_is_reported_and_not_guessed_at(start_rig, local, change):
    rig = await start_rig(targets={"work": configs.local(local)})
    local.forget(local.remember(TEXT))
    local.backup()
    table = "cairn_memories" if "capture" in local.database.name else "memories"
    sql(local, change.format(table=table))
    requests, problem = await look(rig)
    assert (requests, problem[:14]) == ([], "unknown layout")
    local.restore_backup()
    requests, problem = await look(rig)
    assert (len(requests), problem) == (1, None)


async def test_a_missing_or_damaged_store_is_reported_and_not_created(start_rig, local):
    rig = await start_rig(targets={"work": configs.local(local)})
    local.database.write_bytes(b"not a database" * 100)
    assert await look(rig) == ([], "cannot read the store (SQLITE_NOTADB)")
    local.database.unlink()
    assert await look(rig) == ([], "cannot read the store (SQLITE_CANTOPEN)")
    assert not local.database.exists()
