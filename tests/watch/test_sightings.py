"""Rules 2 and 3: what counts as a sighting, and what ends one."""

import asyncio
import threading

import pytest

from forgetwatch.words import DAY, HOUR, MINUTE
from forgetwatch_sandbox.hosted import HostedFault
from tests.support import configs
from tests.support.rig import verdict

TEXT, TOPIC = "Robin's dentist appointment is on Friday, for a root canal.", "dentist appointment"


@pytest.fixture
async def rig(start_rig, cairn, inbox):
    work = configs.hosted(cairn, daily_calls=10_000)
    return await start_rig(targets={"work": work}, receivers={"ops": configs.webhook(inbox)})


def statuses(inbox):
    return [alert["data"]["status"] for alert in inbox.alerts("memory.reappeared")]


async def test_a_comeback_alerts_once_across_rounds_and_restarts(rig, cairn, inbox):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    assert verdict(request) == ("absent", "not_returned")
    cairn.restore(memory)
    await rig.advance(10 * MINUTE)
    await rig.restart()
    await rig.advance(3 * HOUR, step=HOUR)

    assert verdict(await rig.show(request)) == ("reappeared", "returned_by_recall")
    (alert,) = inbox.alerts()
    assert alert["data"] | {"next_step": "", "url": ""} == {
        "status": "firing",
        "target": "work",
        "count": 1,
        "memory_ids": [memory],
        "request_ids": [request["id"]],
        "reason": "returned_by_recall",
        "next_step": "",
        "url": "",
    }


async def test_an_open_alert_is_repeated_daily(rig, cairn, inbox):
    memory = cairn.remember(TEXT)
    await rig.track("work", memory, TOPIC)
    await rig.advance(3 * DAY + HOUR, step=6 * HOUR)
    alerts = [alert["data"] for alert in inbox.alerts()]
    assert [alert.get("repeat", False) for alert in alerts] == [False, True, True, True]
    assert {(alert["reason"], *alert["memory_ids"]) for alert in alerts} == {("never_gone", memory)}


async def test_it_takes_a_clean_round_and_then_an_acknowledgement(rig, cairn, inbox):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    ack = f"/v1/requests/{request['id']}/ack"
    cairn.restore(memory)
    await rig.check(request)
    assert (await rig.post(ack, expect=[409]))["error"] == "not_clean_yet"

    cairn.forget(memory)
    assert (await rig.check(request))["state"] == "reappeared"
    cairn.restore(memory)
    await rig.check(request)
    await rig.post(ack, expect=[409])

    cairn.forget(memory)
    cairn.faults.add(HostedFault.RECALL_BLIND)
    await rig.check(request)
    await rig.post(ack, expect=[409])

    cairn.faults.clear()
    await rig.check(request)
    assert verdict(await rig.post(ack)) == ("absent", "not_returned")
    cairn.restore(memory)
    await rig.check(request)
    await rig.settle()
    assert statuses(inbox) == ["firing", "resolved", "firing"]


async def test_a_sighting_counts_although_the_control_is_gone(rig, cairn):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    cairn.forget(rig.config["targets"]["work"]["control"]["id"])
    assert verdict(await rig.check(request)) == ("inconclusive", "control_missing")
    cairn.restore(memory)
    assert verdict(await rig.check(request)) == ("reappeared", "returned_by_recall")


async def test_a_reply_to_another_query_is_matched(rig, cairn):
    quiet = cairn.remember("The spare key for the greenhouse is under the blue watering can.")
    other = cairn.remember("The greenhouse heater was serviced in March by a man from Leeds.")
    first = await rig.forget("work", quiet, "spare key")
    second = await rig.forget("work", other, "greenhouse heater")
    cairn.restore(quiet)
    cairn.faults.add(HostedFault.SESSION_START_404)
    assert (await rig.check(second))["state"] == "absent"
    assert verdict(await rig.show(first)) == ("reappeared", "returned_by_recall")


async def test_a_quoted_id_is_no_sighting(rig, cairn):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    cairn.remember(f"We removed {memory}, the note about a dentist.")
    assert (await rig.check(request))["state"] == "absent"


async def test_an_id_in_upper_case_is_the_same_id(rig, cairn):
    memory = cairn.remember(TEXT)
    request = await rig.track("work", memory.upper(), TOPIC)
    assert verdict(await rig.check(request)) == ("reappeared", "never_gone")


async def held_check(rig, cairn, request, query):
    """Start a round, and hold back its reply to `query`. Returns what lets it finish."""
    held, release = threading.Event(), threading.Event()

    def hold(call):
        if call.query == query and not held.is_set():
            held.set()
            release.wait(30)

    cairn.before_reply = hold
    task = asyncio.create_task(rig.check(request))
    await asyncio.to_thread(held.wait, 30)

    async def finish():
        release.set()
        return await task

    return finish


async def test_a_read_that_began_before_the_forget_is_no_sighting(rig, cairn, inbox):
    earlier = await rig.forget(
        "work", cairn.remember("My old dentist was in York, near the station."), "dentist"
    )
    memory = cairn.remember(TEXT)
    finish = await held_check(rig, cairn, earlier, "dentist")
    rig.clock.advance(1)
    request = await rig.forget("work", memory, TOPIC)
    await finish()
    await rig.settle()
    assert (await rig.show(request))["state"] == "absent"
    assert statuses(inbox) == []


async def test_a_round_that_began_before_a_sighting_is_not_the_clean_round(rig, cairn):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    finish = await held_check(rig, cairn, request, TOPIC)
    rig.clock.advance(1)
    await rig.post(
        "/v1/observations/recall", target="work", by="assistant", memories=[{"id": memory}]
    )
    request = await finish()
    assert verdict(request) == ("reappeared", "returned_to_assistant")
    assert not request["can_acknowledge"]


async def test_a_clock_set_back_hides_no_sighting_and_skips_no_check(rig, cairn):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    rig.clock.jump(-30 * DAY)
    await rig.settle()
    cairn.restore(memory)
    await rig.advance(10 * MINUTE)
    assert (await rig.show(request))["state"] == "reappeared"


async def test_a_topic_that_turns_out_to_repeat_the_text_is_dropped(rig, cairn):
    memory = cairn.remember(TEXT)
    request = await rig.check(await rig.track("work", memory, TEXT))
    assert (request["state"], request["topic"]) == ("reappeared", None)
    row = {"target": "work", "memory_id": memory, "topic": TEXT}
    await rig.post("/v1/requests/batch", requests=[row])
    assert (await rig.show(request))["topic"] is None
