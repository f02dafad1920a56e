"""Hosted Cairn: scope, quota and connections."""

from datetime import UTC, datetime

import pytest

from forgetwatch.words import HOUR, MINUTE
from forgetwatch_sandbox.hosted import HostedFault
from tests.cairn.stores import ABSENT, NO_SUCH_ID, PROJECT, TEXT, TOPIC, failed, seen, unsure
from tests.support import configs
from tests.support.rig import verdict


@pytest.mark.parametrize("reads", [["rest"], ["mcp"], None])
async def test_a_personal_control_proves_no_project(start_rig, cairn, reads):
    section = configs.hosted(cairn, reads=reads) | {"project_id": PROJECT}
    rig = await start_rig(targets={"work": section})
    memory = cairn.remember(TEXT, PROJECT)
    request = await rig.forget("work", memory, TOPIC)
    assert verdict(request) == unsure("control_scope")
    cairn.restore(memory)
    assert verdict(await rig.check(request)) == seen("never_gone")


@pytest.mark.parametrize("project", [None, "f" * 16])
async def test_the_wrong_scope_loses_the_control(start_rig, cairn, project):
    section = configs.hosted(cairn, PROJECT) | {"project_id": project}
    rig = await start_rig(targets={"work": section})
    request = await rig.track("work", cairn.remember(TEXT, PROJECT), TOPIC)
    assert verdict(await rig.check(request)) == unsure("control_missing")


async def test_another_accounts_token_loses_the_control(start_rig, cairn):
    rig = await start_rig(targets={"work": configs.hosted(cairn)})
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    rig.config["targets"]["work"]["token"] = cairn.add_account()
    await rig.reload()
    assert verdict(await rig.check(request)) == unsure("control_missing")


@pytest.mark.parametrize("reads", [["rest"], ["mcp"]])
@pytest.mark.parametrize(
    ("fault", "retry_after", "wait", "reason"),
    [
        (HostedFault.QUOTA_REACHED, None, 5 * HOUR, "quota"),
        (HostedFault.QUOTA_LEGACY, None, 5 * HOUR, "quota"),
        (HostedFault.QUOTA_REACHED_NO_RESET, None, HOUR, "quota"),
        (HostedFault.RATE_LIMITED, 7200, 2 * HOUR, "rate_limited"),
        (HostedFault.RATE_LIMITED, None, 5 * MINUTE, "rate_limited"),
    ],
)
async def test_no_recall_until_the_reset(start_rig, cairn, reads, fault, retry_after, wait, reason):
    sections = {"work": configs.hosted(cairn, PROJECT, reads=reads), "home": configs.hosted(cairn)}
    rig = await start_rig(targets=sections)
    request = await rig.forget("work", cairn.remember(TEXT, PROJECT), TOPIC)
    cairn.quota_reset_at = datetime.fromtimestamp(rig.clock.now() + 5 * HOUR, UTC)
    cairn.retry_after, cairn.faults = retry_after, {fault}
    cairn.requests.clear()
    assert verdict(await rig.check(request)) == unsure(reason)
    assert sum(call.status == 429 for call in cairn.requests if call.name != "/api/mcp") == 1

    cairn.faults.clear()
    cairn.requests.clear()
    await rig.restart()
    on_same_account = await rig.track("home", cairn.remember("An old note."), "holiday")
    await rig.advance(wait - 1, step=HOUR)
    for one in (request, on_same_account):
        assert verdict(await rig.check(one)) == unsure(reason)
    refusal = await rig.forget("work", NO_SUCH_ID, TOPIC, expect=[424])
    assert reason in refusal["detail"]
    assert cairn.requests == []

    rig.clock.advance(2)
    assert verdict(await rig.check(request)) == ABSENT


async def test_a_forced_forget_needs_no_quota_and_is_checked_after_the_reset(start_rig, cairn):
    rig = await start_rig(targets={"work": configs.hosted(cairn)})
    memory = cairn.remember(TEXT)
    cairn.faults.add(HostedFault.QUOTA_REACHED)
    request = await rig.forget("work", memory, TOPIC, force=True)
    assert (request["outcome"], verdict(request)) == ("forgotten", unsure("quota"))
    assert [call.name for call in cairn.calls] == ["recall", "forget_memory"]
    cairn.faults.clear()
    await rig.advance(HOUR + 1)
    assert verdict(await rig.show(request)) == ("unproven", "no_baseline")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [(HostedFault.REJECTED_TOKEN, "unauthorized"), (HostedFault.RATE_LIMITED, "rate_limited")],
)
async def test_a_forget_refused_at_the_door(start_rig, cairn, fault, reason):
    rig = await start_rig(targets={"work": configs.hosted(cairn)})
    cairn.before_reply = lambda _: cairn.faults.add(fault)
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    assert (request["outcome"], verdict(request)) == ("refused", failed(reason))
    (status,) = (await rig.get("/v1/status"))["targets"]
    assert bool(status["paused_until"]) == (reason == "rate_limited")


async def test_each_round_is_control_topic_control_on_new_connections(start_rig, cairn):
    rig = await start_rig(targets={"work": configs.hosted(cairn, PROJECT)})
    request = await rig.forget("work", cairn.remember(TEXT, PROJECT), TOPIC)
    forget = next(place for place, call in enumerate(cairn.calls) if call.tool == "forget_memory")
    visits = [cairn.calls[: forget + 1], cairn.calls[forget + 1 :]]
    cairn.calls.clear()
    await rig.advance(10 * MINUTE)
    visits.append(cairn.calls)
    assert verdict(await rig.show(request)) == ABSENT

    used = [{call.connection for call in calls} for calls in visits]
    assert len(set.union(*used)) == sum(map(len, used))
    queries = (configs.CONTROL_TOPIC, TOPIC, configs.CONTROL_TOPIC)
    recalls = [(name, query) for query in queries for name in ("recall", "recall_memory")]
    for calls in visits[1:]:
        assert [(call.name, call.query) for call in calls] == [*recalls, ("session-start", None)]
        assert {call.project_id for call in calls} == {PROJECT}
