"""Rule 8: the provider's quota is spent sparingly, and `daily_calls` is a hard cap."""

import uuid
from bisect import bisect_left
from collections import defaultdict
from itertools import pairwise

import pytest

from forgetwatch.errors import ConfigError
from forgetwatch.words import DAY, HOUR, MINUTE
from forgetwatch_sandbox.hosted import HostedFault
from tests.support import configs

PROJECT = "0123456789abcdef"


def recalls(cairn):
    return [call for call in cairn.calls if call.is_recall]


def busiest_day(calls):
    times = sorted(call.time for call in calls)
    return max(bisect_left(times, start + DAY) - place for place, start in enumerate(times))


def check_times(cairn):
    """For each topic, when the REST route was asked."""
    times = defaultdict(list)
    for call in cairn.calls:
        if call.name == "recall" and call.query != configs.CONTROL_TOPIC:
            times[call.query].append(call.time)
    return times


async def track_old(rig, target, count, topic=None):
    rows = [
        {
            "target": target,
            "memory_id": str(uuid.uuid4()),
            "topic": topic or f"{target}{number}",
            "forgotten_at": "2026-06-01",
        }
        for number in range(count)
    ]
    await rig.post("/v1/requests/batch", requests=rows)


async def test_a_year_of_one_forget_a_week_stays_in_budget_and_quiet(start_rig, cairn, inbox):
    rig = await start_rig(
        targets={"work": configs.hosted(cairn)}, receivers={"ops": configs.webhook(inbox)}
    )
    for week in range(52):
        memory = cairn.remember(f"Parcel p{week} was left with the neighbour at number {week}.")
        assert (await rig.forget("work", memory, f"p{week}"))["state"] == "absent"
        await rig.advance(7 * DAY, step=12 * HOUR)
        if week % 10 == 0:
            await rig.restart()

    # Even with the forgets' own calls, which the cap does not cover.
    assert busiest_day(recalls(cairn)) <= 60
    assert inbox.received == []
    (work,) = (await rig.get("/v1/status"))["targets"]
    assert work["requests"]["absent"] == 52
    for times in check_times(cairn).values():
        gaps = [later - earlier for earlier, later in pairwise(times[1:])]
        assert gaps[:2] == pytest.approx([10 * MINUTE, HOUR], rel=0.11)
        assert max(gaps) < 7 * DAY


async def test_the_cap_survives_restarts_and_a_clock_jump(start_rig, cairn):
    rig = await start_rig(targets={"work": configs.hosted(cairn, schedule=["1m"])})
    await track_old(rig, "work", 100)
    await rig.advance(HOUR)
    spent = len(recalls(cairn))
    assert 30 <= spent <= 60
    await rig.restart()
    rig.clock.jump(3 * DAY)
    await rig.advance(22 * HOUR, step=HOUR)
    assert len(recalls(cairn)) == spent
    await rig.advance(3 * HOUR, step=HOUR)
    assert len(recalls(cairn)) == 2 * spent


async def test_older_gaps_stretch_evenly_and_a_new_forget_keeps_its_share(start_rig, cairn):
    rig = await start_rig(targets={"work": configs.hosted(cairn)})
    await track_old(rig, "work", 48)
    await rig.advance(9 * DAY - HOUR, step=HOUR)
    assert [len(times) for times in check_times(cairn).values()] == [3] * 48
    (work,) = (await rig.get("/v1/status"))["targets"]
    assert (work["pass_seconds"], work["scheduled_gap_seconds"]) == (3 * DAY, DAY)

    request = await rig.track("work", str(uuid.uuid4()), "brand new")
    await rig.advance(75 * MINUTE, step=HOUR)
    assert (await rig.show(request))["run"]["count"] == 3
    assert busiest_day(recalls(cairn)) <= 60


async def test_targets_on_one_account_share_the_cap_and_take_turns(start_rig, cairn):
    other = cairn.add_account()
    rig = await start_rig(
        targets={
            "home": configs.hosted(cairn),
            "work": configs.hosted(cairn, project_id=PROJECT),
            "other": configs.hosted(cairn, project_id=PROJECT[::-1], token=other),
        }
    )
    for target in ("home", "work", "other"):
        await track_old(rig, target, 32)
    await rig.advance(8 * DAY - HOUR, step=HOUR)
    assert busiest_day(c for c in recalls(cairn) if c.project_id != PROJECT[::-1]) <= 60
    checks = {topic: len(times) for topic, times in check_times(cairn).items()}
    assert checks == {
        f"{target}{number}": count
        for target, count in (("home", 2), ("work", 2), ("other", 4))
        for number in range(32)
    }


async def test_equal_topics_share_a_call(start_rig, cairn):
    rig = await start_rig(targets={"work": configs.hosted(cairn)})
    await track_old(rig, "work", 1000, topic="old addresses")
    await rig.advance(MINUTE)
    assert len(recalls(cairn)) == 6
    assert (await rig.get("/v1/status"))["targets"][0]["requests"]["unproven"] == 1000


async def test_requests_due_near_one_another_share_a_round(start_rig, cairn):
    rig = await start_rig(targets={"work": configs.hosted(cairn, schedule=["1d"], reads=["rest"])})
    for topic in ("first", "second"):
        await rig.track("work", str(uuid.uuid4()), topic)
        await rig.advance(HOUR)
    cairn.calls.clear()
    await rig.advance(DAY, step=HOUR)
    queries = [call.query for call in recalls(cairn)]
    assert queries[0] == queries[3] == configs.CONTROL_TOPIC
    assert sorted(queries[1:-1]) == ["first", "second"]


async def test_retries_back_off_inside_the_budget(start_rig, cairn):
    rig = await start_rig(targets={"work": configs.hosted(cairn, reads=["rest"], daily_calls=20)})
    request = await rig.track("work", str(uuid.uuid4()), "anything")
    cairn.faults.add(HostedFault.RECALL_BLIND)
    await rig.advance(2 * DAY, step=HOUR)
    gaps = [later - earlier for earlier, later in pairwise(check_times(cairn)["anything"])]
    assert gaps[:4] == pytest.approx([30, 60, 120, 240], abs=1)
    assert busiest_day(recalls(cairn)) <= 20
    assert (await rig.show(request))["state"] == "inconclusive"


async def test_an_outage_spends_nothing(start_rig, cairn):
    rig = await start_rig(targets={"work": configs.hosted(cairn)})
    request = await rig.track("work", str(uuid.uuid4()), "anything")
    cairn.stop()
    await rig.advance(DAY / 2, step=HOUR)
    assert (await rig.get("/v1/status"))["targets"][0]["calls_left"] == 60
    cairn.start()
    await rig.advance(HOUR, step=HOUR)
    assert (await rig.show(request))["state"] == "unproven"


async def test_a_cap_below_one_round_is_refused(start_rig, cairn):
    with pytest.raises(ConfigError, match="daily_calls is 5, but one round takes 6 calls"):
        await start_rig(targets={"work": configs.hosted(cairn, daily_calls=5)})
