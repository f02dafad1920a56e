"""Replicas inside the test's process, so that the order of their steps is exact."""

import asyncio
import threading
import uuid
from collections import Counter
from contextlib import asynccontextmanager

import pytest

from forgetwatch.errors import ConfigError
from forgetwatch.words import DAY, HOUR
from forgetwatch_sandbox.hosted import HostedFault
from forgetwatch_sandbox.local import LocalCairn
from tests.faults.watched import TEXT, TOPIC
from tests.support import configs
from tests.support.process import Process
from tests.support.rig import verdict


async def renew(*replicas):
    """A duty changes hands in two steps: one replica lets go, and another takes it."""
    for replica in replicas * 2:
        await replica.daemon.jobs.by_name["duties"].work()


async def advance(replicas, seconds):
    replicas[0].clock.advance(seconds)
    await renew(*replicas)
    await asyncio.gather(*(replica.settle() for replica in replicas))


def owners(replicas, duty):
    return [replica for replica in replicas if replica.daemon.ctx.duties.mine(duty)]


def rest(cairn, **more):
    return configs.hosted(cairn, **{"reads": ["rest"], "daily_calls": 10_000, **more})


@pytest.fixture
async def pair(start_replica, cairn, inbox):
    """The first polls `work`."""
    config = {"targets": {"work": rest(cairn)}, "receivers": {"ops": configs.webhook(inbox)}}
    replicas = [await start_replica(**config) for _ in range(2)]
    await renew(*replicas)
    return sorted(replicas, key=lambda replica: not owners([replica], "target:work"))


@asynccontextmanager
async def held_round(replica, cairn, target="work"):
    """The target's job runs, and the reply to its request's topic is fixed but kept back."""
    reached, released = threading.Event(), threading.Event()

    def hold(call):
        if call.query == TOPIC and not reached.is_set():
            reached.set()
            released.wait(60)

    cairn.before_reply = hold
    job = replica.daemon.jobs.by_name[f"target:{target}"]
    job.wake()
    try:
        assert await asyncio.to_thread(reached.wait, 60)
        yield
    finally:
        released.set()
        await job.task
        job.cancel()


async def test_targets_spread_evenly_and_each_is_polled_once(start_replica, cairn):
    targets = {f"t{n}": rest(cairn, token=cairn.add_account()) for n in range(6)}
    replicas = [await start_replica(targets=targets) for _ in range(3)]
    for name in targets:
        await replicas[0].track(name, str(uuid.uuid4()), f"topic {name}")

    for each in (2, 3, 6):
        cairn.calls.clear()
        await advance(replicas, DAY)
        polled = Counter(one for name in targets for one in owners(replicas, f"target:{name}"))
        assert list(polled.values()) == [each] * len(replicas)
        asked = [call.query for call in cairn.calls if (call.query or "").startswith("topic")]
        assert sorted(asked) == [f"topic {name}" for name in targets]
        await replicas.pop().stop()


async def test_a_target_is_handed_over_only_between_rounds(start_replica, cairn):
    targets = {name: rest(cairn, token=cairn.add_account()) for name in ("a", "b")}
    first, second = await start_replica(targets=targets), await start_replica(targets=targets)
    await renew(first, second)
    (moving,) = [name for name in targets if owners([second], f"target:{name}")]
    second.config["targets"] = {}
    await second.reload()
    await renew(first, second)
    await first.track(moving, str(uuid.uuid4()), TOPIC)

    async with held_round(first, cairn, moving):
        second.config["targets"] = targets
        await second.reload()
        await renew(first, second)
        assert not owners([second], f"target:{moving}")
    await renew(first, second)
    assert owners([first, second], f"target:{moving}") == [second]


async def test_a_local_target_is_polled_only_where_it_is_configured(start_replica, tmp_path, inbox):
    cairn, receivers = LocalCairn(tmp_path / "laptop"), {"ops": configs.webhook(inbox)}
    server = await start_replica(receivers=receivers)
    laptop = await start_replica(targets={"local": configs.local(cairn)}, receivers=receivers)
    request = await laptop.forget("local", cairn.remember(TEXT), TOPIC)
    for _ in range(2):
        await advance([server, laptop], HOUR)
    assert owners([server, laptop], "target:local") == [laptop]
    assert (await server.show(request))["run"]["count"] == 3
    assert inbox.alerts() == []

    await laptop.stop()
    launches = len(cairn.launches)
    for _ in range(2):
        await advance([server], DAY)
    assert len(cairn.launches) == launches
    assert [alert["data"]["reason"] for alert in inbox.alerts("target.blind")] == ["target_removed"]


async def test_a_late_silence_does_not_clear_a_newer_sighting(pair, cairn):
    late, other = pair
    request = await late.forget("work", cairn.remember(TEXT), TOPIC)
    late.clock.advance(HOUR)
    await renew(late, other)
    async with held_round(late, cairn):
        cairn.restore(request["memory_id"])
        newer = await other.check(request)
        assert verdict(newer) == ("reappeared", "returned_by_recall")
        # So that the late round's remaining reads see nothing either.
        cairn.forget(request["memory_id"])
    assert await other.show(request) == newer


async def test_a_late_failure_does_not_replace_a_newer_absence(pair, cairn):
    late, other = pair
    request = await late.forget("work", cairn.remember(TEXT), TOPIC)
    late.clock.advance(HOUR)
    await renew(late, other)
    cairn.faults.add(HostedFault.RECALL_BLIND)
    async with held_round(late, cairn):
        cairn.faults.clear()
        newer = await other.check(request)
    assert verdict(newer) == ("absent", "not_returned")
    assert await other.show(request) == newer
    assert (await other.get("/v1/status"))["targets"][0]["problem"] is None


async def test_a_replica_that_cannot_renew_its_duties_stops_doing_them(pair):
    pair[0].clock.advance(11)
    assert owners(pair, "target:work") == []


async def test_an_alert_is_sent_by_one(pair, cairn, inbox):
    request = await pair[1].forget("work", cairn.remember(TEXT), TOPIC)
    cairn.restore(request["memory_id"])
    await asyncio.gather(*(replica.check(request) for replica in pair))
    for _ in range(2):
        await advance(pair, HOUR)
    assert [one.json["type"] for one in inbox.received] == ["memory.reappeared"]


async def test_writes_through_both_make_one_valid_chain_and_no_doubles(pair):
    memories = [str(uuid.uuid4()) for _ in range(30)]
    made = await asyncio.gather(*(one.track("work", m, TOPIC) for m in memories for one in pair))
    assert Counter(request["id"] for request in made) == dict.fromkeys(range(1, 31), 2)
    await advance(pair, HOUR)
    first, second = [await replica.get("/v1/requests") for replica in pair]
    assert first == second
    Process(pair[0].config_path.parent, pair[0].config).cli("verify")


async def test_one_account_has_one_budget_across_replicas(start_replica, cairn):
    targets = {name: rest(cairn, project_id=name * 16, daily_calls=40) for name in "ab"}
    replicas = [await start_replica(targets=targets) for _ in range(2)]
    for number in range(60):
        await replicas[0].track("ab"[number % 2], str(uuid.uuid4()), f"topic {number}")
    for _ in range(23):
        await advance(replicas, HOUR)
    assert owners(replicas, "target:a") != owners(replicas, "target:b")
    assert 20 < len(cairn.calls) <= 40


async def test_another_secret_key_is_refused(start_replica):
    await start_replica()
    with pytest.raises(ConfigError, match="another secret_key"):
        await start_replica(secret_key="not the key of the first replica")


async def test_a_retry_by_another_replica_has_the_same_body(start_replica, cairn, inbox):
    config = {"targets": {"work": rest(cairn)}, "receivers": {"ops": configs.webhook(inbox)}}
    first, inbox.status = await start_replica(listen="127.0.0.1:9861", **config), 500
    request = await first.forget("work", cairn.remember(TEXT), TOPIC)
    cairn.restore(request["memory_id"])
    await advance([first], HOUR)
    await first.stop()
    failed, inbox.status = len(inbox.received), 204
    await advance([await start_replica(listen="127.0.0.1:9862", **config)], HOUR)
    assert len(inbox.received) > failed > 0
    (body,) = {delivery.body for delivery in inbox.received}
    assert b'"url": "http://127.0.0.1:9861/requests/1"' in body and b"base_url" not in body
