"""Ending a watch reaches the bytes of the state files."""

import pytest
from sqlalchemy import select

from forgetwatch.store import meta, wiping
from forgetwatch.store.tables import anchors, erasure_items, requests
from forgetwatch.words import DAY
from tests.evidence.steps import TEXT, TOPIC, confirm, erase, private, rows, stop, verify
from tests.replicas.databases import sqlite_only
from tests.support import configs

pytestmark = sqlite_only


def state_bytes(rig):
    return b"".join(path.read_bytes() for path in rig.state_dir.rglob("*") if path.is_file())


async def crowd(rig, first):
    batch = [{"target": "other", "memory_id": f"m{first + n}", "topic": "tea"} for n in range(1000)]
    await rig.post("/v1/requests/batch", requests=batch)


async def traces(rig, request):
    (row,) = await rows(rig, select(requests).where(requests.c.id == request["id"]))
    numbers = await rows(rig, select(anchors.c.anchor).where(anchors.c.request_id == row.id))
    items = await rows(rig, select(erasure_items.c.sealed).where(erasure_items.c.key == row.key))
    assert numbers
    # A long value may be split over pages. SQLite writes a whole number big-endian, in few bytes.
    return {
        row.key,
        *(row.sealed[at : at + 16] for at in range(0, len(row.sealed) - 16, 16)),
        *(one.anchor.to_bytes(8, "big", signed=True)[-6:] for one in numbers),
        *(one.sealed for one in items),
    }


@pytest.mark.parametrize("how", ["by_operator", "watch_expired", "target_retired"])
async def test_nothing_of_an_ended_watch_stays_in_the_files(start_rig, cairn, how):
    other = configs.hosted(cairn, token=cairn.add_account(), reads=["rest"])
    rig = await start_rig(targets={"work": private(cairn, watch_for="2d"), "other": other})
    await crowd(rig, 0)
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    await confirm(rig, await erase(rig, memory))
    old = await traces(rig, request)
    for first in (1000, 2000):
        await crowd(rig, first)
        await rig.advance(DAY / 2)
    await rig.restart()
    await rig.check(request)
    held = state_bytes(rig)
    assert all(trace in held for trace in old)

    if how == "by_operator":
        await stop(rig, request)
    elif how == "target_retired":
        await rig.post("/v1/targets/work/retire")
    else:
        await rig.advance(2 * DAY)
    held = state_bytes(rig)
    plain = [text.encode() for text in (memory, "dentist", *(trace.hex() for trace in old))]
    assert [trace for trace in (*old, *plain) if trace in held] == []
    ended = await rig.show(request)
    assert (ended["reason"], ended["memory_id"], ended["topic"]) == (how, None, None)
    await verify(rig)


async def test_a_long_read_only_delays_the_wipe(start_rig, cairn):
    rig = await start_rig(targets={"work": private(cairn)})
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    old, log = await traces(rig, request), rig.state_dir / "forgetwatch.db-wal"
    async with rig.daemon.ctx.database.snapshot() as tx:
        await tx.rows(select(requests))
        await stop(rig, request)
        await rig.settle()
        size = log.stat().st_size
        await rig.settle()
        assert log.stat().st_size == size, "the file is rewritten once, not at every turn"
    await rig.settle()
    assert not any(trace in state_bytes(rig) for trace in old)


async def test_a_large_file_is_rewritten_once_a_day(start_rig, cairn, monkeypatch):
    monkeypatch.setattr(wiping, "_COMPACT_AT_ONCE", 0)
    rig = await start_rig(targets={"work": configs.hosted(cairn)})

    async def rewritten_at():
        async with rig.daemon.ctx.database.read() as tx:
            return float(await meta.get(tx, meta.LAST_COMPACTED))

    first = rig.clock.now()
    for memory_id in ("one", "two"):
        request = await rig.track("work", memory_id, TOPIC)
        (old,) = await rows(rig, select(requests.c.sealed).where(requests.c.id == request["id"]))
        await stop(rig, request)
        assert old.sealed not in state_bytes(rig)
        await rig.advance(DAY / 3)
        assert await rewritten_at() == first
    await rig.advance(DAY / 2)
    second = rig.clock.now()
    await rig.advance(2 * DAY)
    assert await rewritten_at() == second
