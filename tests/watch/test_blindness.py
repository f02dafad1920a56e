"""Rule 11: a monitor that cannot see says so. And a changed config proves nothing about the old."""

import asyncio
import uuid

import pytest

from forgetwatch.words import DAY, HOUR, MINUTE
from forgetwatch_sandbox.hosted import HostedCairn, HostedFault
from tests.support import configs
from tests.support.rig import verdict

TEXT, TOPIC = "Robin's dentist appointment is on Friday, for a root canal.", "dentist appointment"


@pytest.fixture
async def rig(start_rig, cairn, inbox):
    work = configs.hosted(cairn, daily_calls=10_000, schedule=["10m"])
    return await start_rig(targets={"work": work}, receivers={"ops": configs.webhook(inbox)})


def told(inbox):
    return [(a["type"], a["data"]["status"], a["data"]["reason"]) for a in inbox.alerts()]


async def test_blind_fires_once_for_the_target_and_again_for_a_new_reason(rig, cairn, inbox):
    for number in range(5):
        await rig.track("work", str(uuid.uuid4()), f"topic {number}")
    cairn.faults.add(HostedFault.SERVER_ERROR)
    await rig.advance(59 * MINUTE, step=10 * MINUTE)
    assert told(inbox) == []
    await rig.advance(2 * HOUR, step=10 * MINUTE)
    cairn.faults = {HostedFault.REJECTED_TOKEN}
    await rig.advance(HOUR, step=10 * MINUTE)
    cairn.faults.clear()
    await rig.advance(HOUR, step=10 * MINUTE)
    assert told(inbox) == [
        ("target.blind", "firing", "provider_error"),
        ("target.blind", "firing", "unauthorized"),
        ("target.blind", "resolved", "recovered"),
    ]


async def test_only_running_time_counts_and_it_adds_up_over_restarts(rig, cairn, inbox):
    await rig.track("work", str(uuid.uuid4()), TOPIC)
    cairn.faults.add(HostedFault.RECALL_BLIND)
    await rig.advance(40 * MINUTE, step=10 * MINUTE)
    await rig.restart(downtime=2 * DAY)
    await rig.settle()
    rig.clock.sleep(DAY)
    await rig.advance(15 * MINUTE, step=5 * MINUTE)
    assert told(inbox) == []
    await rig.advance(6 * MINUTE, step=5 * MINUTE)
    assert told(inbox) == [("target.blind", "firing", "control_missing")]


async def test_downtime_skips_no_check_and_a_long_one_is_reported(rig, cairn, inbox):
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    await rig.restart(downtime=40 * DAY)
    await rig.daemon.jobs.by_name["chores"].work()
    await rig.settle()
    run = (await rig.show(request))["run"]
    assert (run["count"], run["longest_gap_seconds"]) == (2, 40 * DAY)
    assert told(inbox) == [
        ("target.behind", "firing", "unchecked"),
        ("target.behind", "resolved", "recovered"),
    ]


async def test_behind_fires_when_the_budget_cannot_keep_up(rig, inbox):
    rig.config["targets"]["work"] |= {"daily_calls": 10, "max_gap": "3d"}
    await rig.reload()
    rows = [{"target": "work", "memory_id": f"m{n}", "topic": f"t{n}"} for n in range(50)]
    await rig.post("/v1/requests/batch", requests=rows)
    await rig.advance(3 * DAY + HOUR, step=6 * HOUR)
    assert told(inbox) == [("target.behind", "firing", "unchecked")]


async def test_everything_is_checked_when_an_outage_ends(start_rig, cairn):
    calls = {"search": {"method": "POST", "path": "/api/memory/recall", "memories": "memories"}}
    calls["search"]["body"] = {"query": "{topic}"}
    described = configs.hosted(cairn, kind="http", calls=calls, schedule=["1d"])
    rig = await start_rig(targets={"store": described})
    cairn.forget(memory := cairn.remember(TEXT))
    first = await rig.track("store", memory, TOPIC)
    await rig.settle()
    cairn.stop()
    await rig.track("store", "other", "something else")
    await rig.settle()
    cairn.restore(memory)
    cairn.start()
    await rig.advance(MINUTE, step=MINUTE)
    assert (await rig.show(first))["state"] == "reappeared"


async def test_a_removed_target_keeps_its_requests_and_says_so(rig, cairn, inbox):
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    work = rig.config["targets"].pop("work")
    await rig.reload()
    await rig.advance(2 * MINUTE, step=MINUTE)
    (status,) = (await rig.get("/v1/status"))["targets"]
    assert (status["configured"], status["requests"]["absent"]) == (False, 1)
    rig.config["targets"]["work"] = work
    await rig.restart()
    await rig.advance(8 * MINUTE)
    assert (await rig.show(request))["run"]["count"] == 2
    assert told(inbox) == [
        ("target.blind", "firing", "target_removed"),
        ("target.blind", "resolved", "recovered"),
    ]


@pytest.mark.parametrize("change", ["account", "project"])
async def test_another_account_or_scope_never_gives_absent(rig, cairn, change):
    memory = cairn.remember(TEXT)
    request = await rig.forget("work", memory, TOPIC)
    cairn.restore(memory)
    elsewhere = {
        "token": cairn.add_account(),
        "project_id": "0123456789abcdef" * (change == "project") or None,
    }
    rig.config["targets"]["work"] = configs.hosted(cairn, **elsewhere)
    await rig.reload()
    await rig.settle()
    assert verdict(await rig.show(request)) == ("inconclusive", "target_changed")


async def test_a_new_control_in_the_same_scope_can_be_vouched_for(rig, cairn):
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    control = cairn.remember("The kettle in the kitchen is green.")
    rig.config["targets"]["work"]["control"] = {"id": control, "topic": "kettle"}
    await rig.reload()
    assert (await rig.check(request))["reason"] == "target_changed"
    assert await rig.post("/v1/targets/work/rebind") == {"rebound": 1}
    await rig.settle()
    assert (await rig.show(request))["state"] == "absent"


async def test_a_hanging_target_delays_no_other(start_rig, cairn):
    with HostedCairn() as stuck:
        targets = {"a": configs.hosted(stuck, timeout="10m"), "b": configs.hosted(cairn)}
        rig = await start_rig(targets=targets)
        stuck.faults.add(HostedFault.HANG)
        rig.daemon.start()
        waiting, other = await rig.track("a", "m1", TOPIC), await rig.track("b", "m2", TOPIC)
        while (await rig.show(other))["state"] == "pending":
            await asyncio.sleep(0.02)
        assert (await rig.show(waiting))["state"] == "pending"
        await rig.stop()
