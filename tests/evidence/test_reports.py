"""What a report says, and that its signature covers all of it."""

import asyncio
import csv
import io
import json
from html.parser import HTMLParser

import pytest

from forgetwatch.api.reports import report as route
from forgetwatch.evidence.signature import Altered, check_report, parse_public_key
from forgetwatch.keys import Keys
from forgetwatch.words import DAY, HOUR
from forgetwatch_sandbox.hosted import HostedFault
from tests.evidence.steps import (
    TEXT,
    TOPIC,
    confirm,
    erase,
    eventful,
    key_of,
    report,
    stop,
    verify,
    withdraw,
)
from tests.replicas.databases import sqlite_only
from tests.support import configs


def tamperings(part):
    """Makes each change in place, yields, and undoes it."""
    for place in list(part) if isinstance(part, dict) else range(len(part)):
        value, whole = part[place], part.copy()
        if isinstance(value, dict | list):
            yield from tamperings(value)
        if isinstance(value, str):
            others = [value + " ", None]
        elif isinstance(value, bool):
            others = [not value, int(value)]
        else:
            others = [value + 1, str(value)] if isinstance(value, int | float) else [0, ""]
        for part[place] in others:
            yield place
        del part[place]
        yield place
        part.clear()
        part.update(whole) if isinstance(part, dict) else part.extend(whole)
    if isinstance(part, dict):
        part["added"] = None
        yield "added"
        del part["added"]


@sqlite_only
async def test_changing_removing_or_adding_any_value_fails(rig, cairn):
    await eventful(rig, cairn)
    made, key = (await report(rig)).json(), key_of(rig)
    count = 0
    for _ in tamperings(made):
        count += 1
        with pytest.raises(Altered):
            check_report(json.dumps(made).encode(), key)
    assert count > 1000
    assert check_report(json.dumps(made, indent=4, sort_keys=True).encode(), key) == made


@sqlite_only
async def test_the_first_damage_is_named(rig, cairn):
    await eventful(rig, cairn)
    text, key = (await report(rig)).content, key_of(rig)

    def problem(damaged, key=key):
        with pytest.raises(Altered) as altered:
            check_report(damaged, key)
        return str(altered.value)

    made = json.loads(text)
    entries = made["requests"][0]["history"]
    entries[2]["actor"] = entries[4]["actor"] = "nobody"
    assert problem(json.dumps(made).encode()).startswith(f"history entry {entries[2]['seq']} of ")
    del entries[2]
    assert f"between it and history entry {entries[1]['seq']} " in problem(
        json.dumps(made).encode()
    )
    assert "twice" in problem(text.replace(b'"late": true', b'"late": false, "late": true'))
    assert "not a whole" in problem(text[:-200])
    assert "another key" in problem(text, parse_public_key(Keys("k" * 32).public_key))


async def test_it_gives_the_five_things_to_keep_and_every_gap(start_rig, cairn):
    project = "0123456789abcdef"
    work = configs.hosted(cairn, project, daily_calls=1000, schedule=["1h"])
    rig = await start_rig(targets={"work": work})
    memory = cairn.remember(TEXT, project)
    await rig.forget("work", memory, TOPIC)
    cairn.faults.add(HostedFault.UNAVAILABLE)
    for _ in range(3):
        await rig.advance(HOUR)
    cairn.faults.clear()
    await rig.advance(HOUR)
    made = (await report(rig, request=1)).json()
    expected = {
        "memory_id": memory,
        "outcome": "forgotten",
        "scope": {"url": cairn.url, "project_id": project},
        "control_id": work["control"]["id"],
        "fresh_connection": True,
        "baseline": True,
        "checks": 5,
        "conclusive_checks": 2,
        "longest_gap_seconds": 4 * HOUR,
        "sightings": 0,
        "purge": "no purge request",
    }
    assert {name: made["requests"][0][name] for name in expected} == expected
    assert {"rest", "mcp"} <= set(made["requests"][0]["reads"])
    assert made["report"]["head"] == (await verify(rig))._asdict()
    rig.clock.advance(9 * DAY)
    assert (await report(rig)).json()["requests"][0]["longest_gap_seconds"] == 9 * DAY


async def test_a_new_topic_does_not_count_checks_twice(rig, cairn):
    request = await rig.track("work", cairn.remember(TEXT), TOPIC)
    assert not (await report(rig)).json()["requests"][0]["fresh_connection"]
    await rig.check(request)
    await rig.call("PATCH", "/v1/requests/1", {"topic": "dentist"})
    await rig.check(request)
    (record,) = (await report(rig)).json()["requests"]
    assert (record["checks"], record["sightings"]) == (2, 2)


async def test_absent_unproven_and_confirmed_are_kept_apart(rig, cairn):
    await rig.forget("work", cairn.remember(TEXT), TOPIC)
    await rig.check(await rig.track("work", "a-wrong-id", "parking"))
    await confirm(rig, await erase(rig, "a-wrong-id", requested_at="2026-10-01"))
    made = (await report(rig)).json()
    assert [(one["state"], one["purge"]) for one in made["requests"]] == [
        ("absent", "no purge request"),
        ("unproven", "purge confirmed by the provider, late"),
    ]
    assert made["report"]["totals"]["requests"] == {"absent": 1, "unproven": 1}
    for form in ("html", "csv"):
        text = (await report(rig, form)).text
        for said in ("not show that the provider has erased", "not evidence of deletion"):
            assert said in text
        assert made["report"]["head"]["hash"] in text


async def test_a_period_holds_what_was_open_in_it(rig, cairn):
    early = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    await confirm(rig, await erase(rig, early["memory_id"]))
    await stop(rig, early)
    await rig.advance(10 * DAY)
    await rig.track("work", "later", "parking")
    await erase(rig, "later")

    for query, ids in [
        ({"until": "2027-01-10"}, [1]),
        ({"since": "2027-01-10"}, [2]),
        ({"target": "work"}, [1, 2]),
        ({"until": "1970-01-01"}, []),
        ({"erasure": 2}, [2]),
    ]:
        made = check_report((await report(rig, **query)).content, key_of(rig))
        assert [[one["id"] for one in made[part]] for part in ("requests", "erasures")] == [ids] * 2
        assert "End of the report" in (await report(rig, "html", **query)).text
    assert (await report(rig, request=1)).json()["requests"][0]["state_at_end"] == "absent"
    for unknown in ({"target": "wrok"}, {"request": 9}, {"erasure": 9}):
        await rig.get("/v1/report", expect=(404,), **unknown)
    await rig.get("/v1/report", expect=(422,), request=1, since="2027-01-01")


async def report_quoting(rig, text, form):
    await rig.track("work", text, TOPIC)
    erasure = await erase(rig, text, reference=text)
    await confirm(rig, erasure, text)
    await withdraw(rig, erasure, text)
    return (await report(rig, form)).content.decode("utf-8-sig")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "＝1", "a;=1+1;", 'a; "=1'])
@sqlite_only
async def test_no_csv_cell_is_a_formula(rig, text):
    written = await report_quoting(rig, text, "csv")
    for delimiter in ",;":
        cells = [c for row in csv.reader(io.StringIO(written), delimiter=delimiter) for c in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))]
    request, erasure, named, *_ = csv.DictReader(io.StringIO(written))
    quoted = [request["memory_id"], named["memory_id"], erasure["reference"]]
    assert [cell.replace("'", "") for cell in quoted] == [text] * 3


@sqlite_only
async def test_markup_stays_text(rig):
    text = '</code><img src=x onerror="alert(1)"> {{ 7 * 7 }} 客服單'
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(await report_quoting(rig, text, "html"))
    assert "img" not in tags
    assert "".join(texts).count(text) == 8


async def test_a_caller_who_leaves_ends_the_report(rig):
    batch = [{"target": "work", "memory_id": f"m{n}"} for n in range(1000)]
    await rig.post("/v1/requests/batch", requests=batch)
    response, received, sent = await route(rig.daemon), asyncio.Queue(), []

    async def send(message):
        sent.append(message.get("body", b""))
        received.put_nowait({"type": "http.disconnect"})

    await response({"type": "http"}, received.get, send)
    assert 0 < len(b"".join(sent)) < len((await report(rig)).content) / 4
