"""Erasures, and the alerts on their deadlines."""

from datetime import UTC, datetime, timedelta

import pytest

from forgetwatch.rules.dates import format_time
from forgetwatch.words import DAY, HOUR
from forgetwatch_sandbox.hosted import HostedFault
from forgetwatch_sandbox.local import LocalCairn
from tests.evidence.steps import TEXT, TOPIC, confirm, erase, report, verify, withdraw
from tests.support import configs
from tests.support.rig import verdict


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def purge_alerts(inbox):
    found = [alert for alert in inbox.alerts() if alert["type"].startswith("purge.")]
    return [(one["type"].removeprefix("purge."), one["data"]["status"]) for one in found]


async def target_status(rig):
    return (await rig.get("/v1/status", exact=True))["targets"][0]


async def test_400_days(start_rig, cairn, inbox, clock):
    """Berlin changes its clocks on 2027-10-31 and 2028-03-26, and 2028 is a leap year."""
    start = utc("2027-09-15T10:00")
    clock.advance(start.timestamp() - clock.now())
    work = configs.hosted(cairn, reads=["rest"], schedule=["1h", "10d"])
    receivers = {"ops": configs.webhook(inbox)}
    rig = await start_rig(targets={"work": work}, receivers=receivers, time_zone="Europe/Berlin")

    async def run_until(text):
        while (left := utc(text).timestamp() - clock.now()) > 0:
            await rig.advance(min(left, 23.3 * DAY), step=10 * DAY)
            await rig.restart()

    async def down_until(text):
        await rig.restart(downtime=utc(text).timestamp() - clock.now())

    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    autumn = await erase(rig, memory, requested_at="2027-09-15")
    assert (autumn["requested_at"], autumn["due_at"]) == (
        "2027-09-14T22:00:00Z",
        "2027-11-13T22:00:00Z",
    )
    await run_until("2027-11-16T12:00")
    assert (await confirm(rig, autumn))["late"]

    await run_until("2028-02-01T12:00")
    leap = await erase(rig, memory, requested_at="2027-12-31")
    spring = await erase(rig, memory, requested_at="2028-02-01")
    assert (leap["due_at"], spring["due_at"]) == ("2028-02-28T23:00:00Z", "2028-03-31T23:00:00Z")
    await run_until("2028-03-02T12:00")
    await withdraw(rig, leap)
    await run_until("2028-03-16T12:00")
    await down_until("2028-03-27T08:00")
    await run_until("2028-03-31T12:00")
    assert not (await confirm(rig, spring))["late"]

    await run_until("2028-07-25T12:00")
    account = await erase(rig)
    await run_until("2028-09-20T12:00")
    assert (await rig.show(request))["state"] == "absent", "day 371, but an erasure is open"
    await down_until("2028-09-26T18:00")
    await run_until("2028-09-28T06:00")
    await confirm(rig, account)
    await run_until((start + timedelta(days=400)).isoformat())

    soon, over = "purge.due_soon", "purge.overdue"
    expected = [
        ("2027-10-30T22:00", autumn, soon, "firing"),
        ("2027-11-06T22:00", autumn, soon, "firing"),
        ("2027-11-12T22:00", autumn, soon, "firing"),
        ("2027-11-13T22:00", autumn, over, "firing"),
        ("2027-11-14T22:00", autumn, over, "firing"),
        ("2027-11-15T22:00", autumn, over, "firing"),
        ("2027-11-16T12:00", autumn, soon, "resolved"),
        ("2027-11-16T12:00", autumn, over, "resolved"),
        ("2028-02-14T23:00", leap, soon, "firing"),
        ("2028-02-21T23:00", leap, soon, "firing"),
        ("2028-02-27T23:00", leap, soon, "firing"),
        ("2028-02-28T23:00", leap, over, "firing"),
        ("2028-02-29T23:00", leap, over, "firing"),
        ("2028-03-01T23:00", leap, over, "firing"),
        ("2028-03-02T12:00", leap, soon, "resolved"),
        ("2028-03-02T12:00", leap, over, "resolved"),
        # The daemon was down at 14 and at 7 days.
        ("2028-03-27T08:00", spring, soon, "firing"),
        ("2028-03-30T23:00", spring, soon, "firing"),
        ("2028-03-31T12:00", spring, soon, "resolved"),
        ("2028-09-09T12:00", account, soon, "firing"),
        ("2028-09-16T12:00", account, soon, "firing"),
        # It was down at 1 day, at the deadline and for three days after.
        ("2028-09-26T18:00", account, over, "firing"),
        ("2028-09-27T12:00", account, over, "firing"),
        ("2028-09-28T06:00", account, soon, "resolved"),
        ("2028-09-28T06:00", account, over, "resolved"),
    ]
    assert [
        (one["timestamp"][:19], one["data"].get("erasure_id"), one["type"], one["data"]["status"])
        for one in inbox.alerts()
    ] == [(f"{at}:00", erasure["id"], kind, status) for at, erasure, kind, status in expected]
    assert len(inbox.received) == len(expected)
    assert verdict(await rig.show(request)) == ("stopped", "watch_expired")
    await verify(rig)


@pytest.mark.parametrize("trouble", ["down", "quota", "budget"])
async def test_deadlines_need_no_target(start_rig, cairn, inbox, trouble):
    work = configs.hosted(cairn, reads=["rest"], daily_calls=3 if trouble == "budget" else 100)
    rig = await start_rig(targets={"work": work}, receivers={"ops": configs.webhook(inbox)})
    memory = cairn.remember(TEXT)
    cairn.forget(memory)
    if trouble == "down":
        cairn.stop()
    elif trouble == "quota":
        cairn.faults.add(HostedFault.QUOTA_REACHED)
    await rig.track("work", memory, TOPIC)
    erasure = await erase(rig, memory, purge_within="1h")
    await rig.settle()
    await rig.advance(HOUR - 1)
    assert purge_alerts(inbox) == [("due_soon", "firing")]
    status = await target_status(rig)
    assert status["calls_left"] == 0 if trouble == "budget" else status["problem"]
    await rig.advance(1)
    (alert,) = inbox.alerts("purge.overdue")
    assert (alert["timestamp"], alert["data"]["due_at"]) == (erasure["due_at"],) * 2
    assert alert["data"]["memory_ids"] == [memory]


async def test_a_deadline_is_fixed_when_recorded_and_outlives_its_target(rig, inbox):
    erasure = await erase(rig)
    rig.config["targets"]["work"]["purge_within"] = "10d"
    rig.config["purge_warnings"] = ["30d"]
    await rig.restart(downtime=29 * DAY)
    await rig.settle()
    assert (await rig.get("/v1/erasures/1"))["due_at"] == erasure["due_at"]
    assert purge_alerts(inbox) == []
    rig.config["targets"] = {}
    await rig.restart()
    await rig.advance(31.5 * DAY, step=10 * DAY)
    assert purge_alerts(inbox) == [("due_soon", "firing"), ("overdue", "firing")]


async def test_a_clock_that_jumps_ahead_and_back_loses_no_warning(rig, inbox, clock):
    await erase(rig)
    for seconds in (70 * DAY, -70 * DAY):
        clock.jump(seconds)
        await rig.settle()
    await rig.advance(46 * DAY)
    assert purge_alerts(inbox) == [
        ("overdue", "firing"),
        ("overdue", "resolved"),
        ("due_soon", "firing"),
    ]


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ({"requested_at": "2027-01-05"}, "in_the_future"),
        ({"requested_at": "01/02/2026"}, "bad_time"),
        ({"purge_within": "60"}, "invalid"),
        ({"memory_ids": []}, "invalid"),
        ({"target": "wrok"}, "unknown_target"),
    ],
)
async def test_a_bad_erasure_stores_nothing(rig, body, error):
    refusal = await rig.post("/v1/erasures", (404, 422), **{"target": "work"} | body)
    assert refusal["error"] == error
    assert (await rig.get("/v1/erasures"))["items"] == []


async def test_only_a_dated_confirmation_with_a_reference_closes(rig):
    erasure = await erase(rig, requested_at="2027-01-03T09:00:00Z")
    for bad, error in [
        ({"reference": " "}, "invalid"),
        ({"reply_digest": "the reply's text"}, "invalid"),
        ({"confirmed_at": "2027-01-05"}, "in_the_future"),
        ({"confirmed_at": "2027-01-02T23:00:00Z"}, "before_request"),
    ]:
        assert (await confirm(rig, erasure, expect=(422,), **bad))["error"] == error
    confirmed = await confirm(rig, erasure, confirmed_at="2027-01-03")
    assert (confirmed["state"], confirmed["confirmed_at"]) == ("confirmed", "2027-01-03T09:00:00Z")
    assert await confirm(rig, erasure, confirmed_at="2027-01-03") == confirmed
    for other in ({"reference": "B"}, {"confirmed_at": "2027-01-04"}, {"reply_digest": "a" * 64}):
        assert (await confirm(rig, erasure, expect=(409,), **other))["error"] == "erasure_closed"


async def test_status_and_metrics_show_what_is_owed(rig, cairn, clock):
    memories = [cairn.remember(f"{TEXT} Room {n}.") for n in range(3)]
    for memory in memories:
        await rig.forget("work", memory, TOPIC)
    assert (await target_status(rig))["without_erasure"] == 3
    wrong = await erase(rig, memories[0].upper(), memories[1])
    await erase(rig, memories[0], purge_within="10d")
    assert (await target_status(rig))["without_erasure"] == 1
    await withdraw(rig, wrong)

    status = await target_status(rig)
    assert status["without_erasure"] == 2
    assert status["next_deadline"] == format_time(clock.now() + 10 * DAY)
    assert {state for state, n in status["erasures"].items() if n} == {"due_soon", "withdrawn"}
    lines = (await rig.api.get("/metrics")).text.splitlines()
    metrics = {k: float(v) for k, v in (one.rsplit(" ", 1) for one in lines if one[0] != "#")}
    assert metrics['forgetwatch_requests_without_erasure{target="work"}'] == 2
    assert metrics['forgetwatch_erasures{state="due_soon",target="work"}'] == 1
    deadline = metrics['forgetwatch_next_purge_deadline_timestamp_seconds{target="work"}']
    assert deadline == clock.now() + 10 * DAY


async def test_the_first_deadline_is_the_one_shown_for_a_request(rig, cairn):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    overdue = await erase(rig, memory, requested_at="2026-10-01")
    await erase(rig, memory)
    assert (await rig.show(request))["erasure_id"] == overdue["id"]
    made = (await report(rig, request=request["id"])).json()
    assert [erasure["state"] for erasure in made["erasures"]] == ["overdue", "open"]


async def test_an_erased_account_does_not_vouch_for_a_later_forget(rig, cairn):
    before = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    erasure = await confirm(rig, await erase(rig))
    await rig.advance(HOUR)
    after = await rig.forget("work", cairn.remember("Sam parks in bay nine on weekdays."), "parks")
    assert [(await rig.show(one))["erasure_id"] for one in (before, after)] == [erasure["id"], None]


@pytest.mark.parametrize("whole_account", [False, True])
async def test_a_sighting_after_a_confirmed_purge_says_so(rig, cairn, inbox, whole_account):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    await confirm(rig, await erase(rig, *[memory][whole_account:]))
    cairn.restore(memory)
    await rig.advance(HOUR)
    assert verdict(await rig.show(request)) == ("reappeared", "returned_after_purge")
    assert [alert["data"]["reason"] for alert in inbox.alerts()] == ["returned_after_purge"]

    await rig.forget("work", memory)
    await rig.post(f"/v1/requests/{request['id']}/ack")
    (record,) = (await report(rig)).json()["requests"]
    assert record["purge"] == "purge confirmed by the provider, but returned since"


async def test_a_retired_target_is_not_blind_and_keeps_its_deadlines(rig, cairn, inbox):
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    await erase(rig)
    cairn.faults.add(HostedFault.REJECTED_TOKEN)
    assert (await rig.check(request))["state"] == "inconclusive"
    assert await rig.post("/v1/targets/work/retire") == {"ended": 1}
    calls = len(cairn.requests)
    await rig.restart()
    await rig.advance(61 * DAY, step=10 * DAY)
    assert {alert["type"] for alert in inbox.alerts()} == {"purge.due_soon", "purge.overdue"}
    assert len(cairn.requests) == calls
    assert (await rig.history(request))[-1]["detail"]["reason"] == "target_retired"


async def test_retiring_resolves_an_open_blind_alert(rig, cairn, inbox):
    await rig.forget("work", cairn.remember(TEXT), TOPIC)
    cairn.faults.add(HostedFault.REJECTED_TOKEN)
    await rig.advance(3 * HOUR, step=HOUR)
    await rig.post("/v1/targets/work/retire")
    await rig.advance(40 * DAY, step=10 * DAY)
    assert [(one["type"], one["data"]["reason"]) for one in inbox.alerts()] == [
        ("target.blind", "unauthorized"),
        ("target.blind", "target_retired"),
    ]


async def test_local_cairn_has_no_purge_process(start_rig, tmp_path):
    rig = await start_rig(targets={"work": configs.local(LocalCairn(tmp_path))})
    await rig.track("work", "some-id", TOPIC)
    refusal = await erase(rig, expect=(422,))
    assert refusal["error"] == "no_purge_process"
    assert "hidden conversations" in refusal["detail"]
    (record,) = (await report(rig)).json()["requests"]
    assert (record["purge"], record["purge_note"]) == ("no purge process", refusal["detail"])


@pytest.mark.parametrize(
    ("language", "asking", "reminding"),
    [("en", "Request to purge", "Overdue"), ("zh-Hant", "請求永久清除我的資料", "已逾期")],
)
async def test_letters_hold_ids_and_local_dates(start_rig, cairn, language, asking, reminding):
    rig = await start_rig(targets={"work": configs.hosted(cairn)}, time_zone="Asia/Taipei")
    memory = cairn.remember(TEXT)
    await rig.forget("work", memory, TOPIC)
    erasure = await erase(rig, memory, requested_at="2027-01-04", reference="{PRIV} 客服單")
    for subject in (asking, reminding):
        text = (await rig.get("/v1/erasures/1/letter", language=language))["text"]
        assert subject in text.splitlines()[0]
        assert all(part in text for part in (memory, "2027-01-04", "2027-03-05", "{PRIV} 客服單"))
        assert "dentist" not in text
        rig.clock.advance(60 * DAY)
    await confirm(rig, erasure)
    assert (await rig.get("/v1/erasures/1/letter", expect=(409,)))["error"] == "erasure_closed"
