"""Forgotten text that comes back under another ID."""

import json
import sqlite3
from contextlib import closing

import pytest

from forgetwatch.words import DAY
from forgetwatch_sandbox.hosted import HostedFault
from tests.stores.notes import TEXT, TOPIC
from tests.support import configs
from tests.support.rig import verdict

SUMMARY = f"This week: the boiler was fixed. {TEXT.lower()} Also, the car needs new tyres."


@pytest.fixture
def start(start_rig, inbox):
    return lambda work: start_rig(targets={"work": work}, receivers={"ops": configs.webhook(inbox)})


def announced(inbox):
    alerts = inbox.alerts("memory.lookalike", "firing")
    return [one for alert in alerts for one in alert["data"]["lookalikes"]]


def rows(rig):
    with closing(sqlite3.connect(rig.state_dir / "forgetwatch.db")) as database:
        tables = ("anchors", "lookalikes")
        return [database.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables]


@pytest.mark.parametrize(
    ("fault", "source"),
    [(HostedFault.DERIVED_SUMMARY, "agent-inferred"), (HostedFault.REINGESTED, "explicit")],
)
async def test_derived_and_ingested_copies_are_caught(start, cairn, inbox, fault, source):
    rig = await start(configs.hosted(cairn))
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    assert request["state"] == "absent"
    cairn.faults.add(fault)
    await rig.advance(600)
    assert verdict(await rig.show(request)) == ("lookalike", "similar_content")
    (found,) = announced(inbox)
    assert found["memory_id"] != memory
    assert (found["request_id"], found["source"]) == (request["id"], source)
    assert "canal" not in json.dumps(inbox.alerts())


async def test_among_memories_of_one_template_only_the_copied_one_is_named(start, cairn, inbox):
    rig = await start(configs.hosted(cairn))
    form = "{} rang about invoice {} and wants a refund, an apology and no adverts"
    people = {"Hannah Doyle": 88213, "Imran Sethi": 40577, "Olga Brandt": 71904, "Kofi Mensah": 359}
    texts = [form.format(*person) for person in people.items()]
    requests = [await rig.forget("work", cairn.remember(text), "refund") for text in texts]
    cairn.remember(form.format("Pia Lindqvist", 26048))
    copy = cairn.remember(texts[2].upper())
    states = [(await rig.check(request))["state"] for request in requests]
    assert states == ["absent", "absent", "lookalike", "absent"]
    await rig.advance(60)
    assert [one["memory_id"] for one in announced(inbox)] == [copy]


async def test_a_cache_that_replays_the_baselines_answer_is_caught(start, cairn):
    cairn.faults.add(HostedFault.CACHE_REPLAY)
    rig = await start(configs.hosted(cairn))
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    assert verdict(request) == ("reappeared", "never_gone")


async def test_it_is_acknowledged_for_good_and_hides_no_sighting(start, cairn, inbox):
    rig = await start(configs.hosted(cairn, daily_calls=10_000))
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    ack = f"/v1/requests/{request['id']}/ack"
    cairn.remember("Sam's dentist appointment was moved to next month, after the holiday.")
    assert (await rig.check(request))["state"] == "absent"
    copy = cairn.remember(SUMMARY)
    assert (await rig.check(request))["state"] == "lookalike"
    assert (await rig.post(ack))["state"] == "absent"
    await rig.restart()
    await rig.advance(2 * DAY)
    assert (await rig.show(request))["state"] == "absent"
    assert [alert["data"]["status"] for alert in inbox.alerts()] == ["firing", "resolved"]
    assert cairn.is_live(copy)

    cairn.remember(TEXT.upper())
    assert (await rig.check(request))["state"] == "lookalike"
    cairn.restore(memory)
    assert (await rig.check(request))["state"] == "reappeared"
    cairn.remember(f"Note: {TEXT}")
    assert (await rig.check(request))["state"] == "reappeared"
    cairn.forget(memory)
    await rig.check(request)
    assert (await rig.post(ack))["state"] == "lookalike"
    await rig.advance(60)
    assert len(inbox.alerts("memory.reappeared", "firing")) == 1
    assert len({one["memory_id"] for one in announced(inbox)}) == 3


async def test_a_receipt_alone_gives_it_away_on_local_cairn(start, local, inbox):
    rig = await start(configs.local(local))
    text = "使用者下週三要去台大醫院回診，看心臟科的林醫師。"
    request = await rig.forget("work", local.remember(text), "回診")
    other = local.remember("回診之後記得去超市買牛奶和雞蛋。")
    assert (await rig.check(request))["state"] == "absent"
    with closing(sqlite3.connect(local.database)) as database, database:
        database.execute("UPDATE receipts SET excerpt = ? WHERE memory_id = ?", [text, other])
    assert (await rig.check(request))["state"] == "lookalike"
    await rig.settle()
    (found,) = announced(inbox)
    assert (found["memory_id"], found["source"]) == (other, "explicit")
    assert found["created_at"]


@pytest.mark.parametrize("private", [False, True])
async def test_the_alert_names_the_record_unless_ids_are_private(start, notes, inbox, private):
    rig = await start(notes.target(private_ids=private))
    notes.notes["robin-dentist"] = TEXT
    request = await rig.forget("work", "robin-dentist", TOPIC)
    notes.notes["robin-week"] = SUMMARY
    await rig.advance(600)
    named = {} if private else {"memory_id": "robin-week", "source": "import"}
    when = "2027-01-03T07:00:00"
    (found,) = announced(inbox)
    assert found.pop("created_at").startswith(when)
    assert found == {"request_id": request["id"], **named}
    assert (await rig.show(request))["lookalikes"][0]["memory_id"] == "robin-week"

    assert all(rows(rig))
    stopped = await rig.post(f"/v1/requests/{request['id']}/stop", force=True)
    await rig.advance(60)
    assert (stopped["lookalikes"], rows(rig)) == ([], [0, 0])
    assert [alert["data"]["status"] for alert in inbox.alerts()] == ["firing", "resolved"]
    assert ("robin" in json.dumps(inbox.alerts())) != private


async def test_a_records_labels_cannot_carry_its_text_into_an_alert(start, notes, inbox):
    rig = await start(notes.target())
    notes.notes["m"] = TEXT
    request = await rig.forget("work", "m", TOPIC)
    odd = {"id": "odd\ud800", "body": TEXT, "origin": TEXT, "made": TEXT}
    notes.bend = lambda asked, _: (200, {"notes": [odd]}) if TOPIC in asked.query.values() else None
    assert (await rig.check(request))["state"] == "lookalike"
    await rig.settle()
    assert announced(inbox) == [
        {"request_id": request["id"], "memory_id": "odd?", "source": None, "created_at": None}
    ]
