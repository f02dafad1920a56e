"""Large batches, and the erasures that their rows name."""

import random
from collections import defaultdict

from sqlalchemy import select

from forgetwatch.rules.dates import format_time
from forgetwatch.store.tables import erasure_items, requests
from forgetwatch.words import DAY
from tests.evidence.steps import confirm, erase, report, rows, verify


def row(memory_id, at=None, reference=None):
    sent = {"erasure_requested_at": format_time(at), "reference": reference} if at else {}
    return {"target": "work", "memory_id": memory_id, **sent}


async def send(rig, batch):
    return await rig.post("/v1/requests/batch", requests=batch)


async def test_each_row_is_stored_under_the_number_that_the_answer_gives(rig):
    await rig.track("work", "m1500")
    names = [f"m{number}" for number in range(3200)]
    answer = await send(rig, [row(name) for name in [*names, "m7"]])
    assert (answer["created"], answer["known"], answer["ids"][1500]) == (3199, 2, 1)
    stored = (await report(rig)).json()["requests"]
    assert {one["memory_id"]: one["id"] for one in stored} == dict(
        zip([*names, "m7"], answer["ids"], strict=True)
    )
    assert all(one["history"][0]["kind"] == "intake" for one in stored)
    nonces = {sealed[:12] for (sealed,) in await rows(rig, select(requests.c.sealed))}
    assert len(nonces) == len(names)


async def test_a_bad_row_is_named_by_its_place_and_nothing_is_stored(rig, clock):
    batch = [row(f"m{number}", clock.now() - DAY) for number in range(250)]
    batch[234] = row("m234", clock.now() + DAY)
    refused = await rig.post("/v1/requests/batch", expect=[422], requests=batch)
    assert refused["detail"] == "requests.234: erasure_requested_at is in the future"
    assert (await rig.get("/v1/requests"))["items"] == []
    assert (await rig.get("/v1/erasures"))["items"] == []


async def test_rows_fall_into_the_same_erasures_however_they_are_batched(rig, clock):
    chance, today = random.Random(1), clock.now()
    sent = [(today - days * DAY, f"R-{n}" if n else None) for days in (1, 2) for n in range(700)]
    register = [(f"m{number}", *chance.choice(sent)) for number in range(5000)]
    # One erasure names more than is read beside others, and some memories are named by two.
    register += [(f"m{number}", today - 3 * DAY, "large") for number in range(4900, 5100)]
    chance.shuffle(register)
    for start, end in ((0, 3000), (2000, 5200), (0, 5200)):
        await send(rig, [row(*one) for one in register[start:end]])

    wanted = defaultdict(list)
    for memory_id, at, reference in sorted(register, key=lambda one: one[0]):
        wanted[format_time(at), reference].append(memory_id)
    shown = (await report(rig)).json()
    assert len(shown["erasures"]) == len(wanted)
    for erasure in shown["erasures"]:
        named = wanted[erasure["requested_at"], erasure["reference"]]
        assert (erasure["memory_ids"], erasure["memory_count"]) == (named, len(named))
    first_due = {}
    for erasure in sorted(shown["erasures"], key=lambda one: one["due_at"], reverse=True):
        first_due |= dict.fromkeys(erasure["memory_ids"], erasure["id"])
    assert {one["memory_id"]: one["erasure_id"] for one in shown["requests"]} == first_due
    assert len(await rows(rig, select(erasure_items))) == len(register)
    await verify(rig)


async def test_a_closed_erasure_takes_no_more_memories(rig, clock):
    at = clock.now() - DAY
    closed = await erase(rig, "m1", requested_at=format_time(at), reference="R")
    await confirm(rig, closed)
    await send(rig, [row("m1", at, "R"), row("m2", at, "R")])
    await send(rig, [row("m1", at, "R"), row("m2", at, "R"), row("m3", at, "R")])
    listed = (await rig.get("/v1/erasures"))["items"]
    assert [(one["state"], one["memory_ids"]) for one in listed] == [
        ("open", ["m2", "m3"]),
        ("confirmed", ["m1"]),
    ]


async def test_a_registers_deadlines_are_announced_when_they_fall_due(rig, clock, inbox):
    await send(rig, [row(f"m{days}", clock.now() - days * DAY) for days in (45, 50, 61)])

    def announced():
        found = [one for one in inbox.alerts() if one["type"].startswith("purge.")]
        return {(one["type"], *one["data"]["memory_ids"]) for one in found}

    await rig.settle()
    assert announced() == {("purge.due_soon", "m50"), ("purge.overdue", "m61")}
    await rig.advance(DAY)
    assert ("purge.due_soon", "m45") in announced()


async def test_with_many_erasures_the_counts_still_follow_the_clock(rig, clock):
    async def counted():
        await rig.daemon.tally.keep_up()
        counts = (await rig.get("/v1/status"))["targets"][0]["erasures"]
        return counts["open"], counts["due_soon"]

    for part in range(3):
        await send(rig, [row("m", clock.now() - DAY, f"{part}-{n}") for n in range(7000)])
    await send(rig, [row("m", clock.now() - 45 * DAY)])
    assert await counted() == (21_001, 0)
    clock.advance(DAY)
    assert await counted() == (21_000, 1)
