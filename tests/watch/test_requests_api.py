"""The request routes: intake, listing, topics, and the end of a watch."""

import asyncio

import pytest

from forgetwatch.errors import ConfigError
from forgetwatch.words import DAY, HOUR, MINUTE
from tests.support import configs
from tests.support.rig import Rig, verdict

TEXT, TOPIC = "Robin's dentist appointment is on Friday, for a root canal.", "dentist appointment"


@pytest.fixture
async def rig(start_rig, cairn, inbox):
    work = configs.hosted(cairn, daily_calls=10**6, reads=["rest"])
    targets = {"work": work, "home": work | {"account": "home"}}
    return await start_rig(targets=targets, receivers={"ops": configs.webhook(inbox)})


def rows(count, target="work", start=0):
    return [
        {"target": target, "memory_id": f"m{n}", "topic": "shared"} for n in range(start, count)
    ]


async def test_only_health_and_metrics_are_open(rig):
    for path in ("/healthz", "/readyz", "/metrics"):
        assert (await rig.api.get(path, headers={"authorization": ""})).status_code == 200
    paths = (await rig.get("/openapi.json"))["paths"]
    guarded = [(m, p) for p in paths for m in paths[p] if p.startswith("/v1")]
    assert len(guarded) > 20
    for method, path in [*guarded, ("get", "/openapi.json")]:
        path = path.replace("{id}", "1").replace("{target}", "work")
        response = await rig.api.request(method, path, headers={"authorization": "Bearer wrong"})
        assert response.status_code == 401, path


async def test_a_known_id_is_answered_with_200(rig):
    first = await rig.track("work", "m1", TOPIC, expect=[201])
    assert (first["state"], first["baseline"]) == ("pending", False)
    assert (await rig.track("work", "m1", TOPIC, expect=[200]))["id"] == first["id"]
    assert (await rig.track("home", "m1", TOPIC, expect=[201]))["id"] != first["id"]


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"target": "nowhere"}, 404, "no such target; the config has: work, home"),
        ({"topic": "x" * 81}, 422, "topic: String should have at most 80 characters"),
        ({"topic": "two\nlines"}, 422, "topic: must have no control characters"),
        ({"memory_id": "  "}, 422, "memory_id: must not be blank"),
        ({"action": "forget"}, 422, "action: Input should be 'track'"),
        ({"forgotten_at": "2031-01-01"}, 422, "forgotten_at is in the future"),
        ({"scope": {"user_id": "u1"}}, 422, "scope can set: nothing"),
        ({"text": "a memory"}, 422, "text: unknown key"),
    ],
)
async def test_a_batch_with_one_bad_row_stores_nothing(rig, change, status, cause):
    batch = rows(3)
    batch[2] |= change
    problem = await rig.post("/v1/requests/batch", requests=batch, expect=[status])
    assert problem["detail"].startswith("requests.2")
    assert cause in problem["detail"]
    assert await rig.get("/v1/requests") == {"items": [], "next": None}


async def test_batches_sent_at_once_take_turns_and_a_bad_one_blocks_none(rig):
    def send(batch, status):
        return rig.post("/v1/requests/batch", requests=batch, expect=[status])

    first, _, _, last = await asyncio.gather(
        send(rows(2500), 200), send([{}], 422), send(rows(1, "nowhere"), 404), send(rows(3000), 200)
    )
    assert first["created"] + last["created"] == len(set(last["ids"])) == 3000
    assert first["ids"] == last["ids"][:2500]


async def test_a_batch_is_limited_and_can_be_repeated(rig):
    await rig.post("/v1/requests/batch", requests=rows(10_001), expect=[422])
    first = await rig.post("/v1/requests/batch", requests=rows(2) + rows(1))
    assert first == {"created": 2, "known": 1, "ids": [1, 2, 1]}
    await rig.post("/v1/requests/1/stop")
    assert (await rig.post("/v1/requests/batch", requests=rows(3)))["created"] == 1
    assert (await rig.get("/v1/requests/1"))["state"] == "stopped"


async def test_the_control_cannot_be_forgotten(rig, cairn):
    control = rig.config["targets"]["work"]["control"]["id"]
    assert (await rig.forget("work", control, "plant", expect=[422]))["error"] == "is_control"
    assert cairn.is_live(control)


async def test_lists_are_filtered_and_paged(rig):
    await rig.post("/v1/requests/batch", requests=rows(25) + rows(10, "home"))
    for number in (3, 20, 30):
        await rig.post(f"/v1/requests/{number}/stop")

    async def ids(**filters):
        found, cursor = [], {}
        while True:
            page = await rig.get("/v1/requests", limit=7, **filters, **cursor)
            found += [request["id"] for request in page["items"]]
            if page["next"] is None:
                return found
            cursor = {"cursor": page["next"]}

    assert await ids() == list(range(35, 0, -1))
    assert await ids(target="work") == list(range(25, 0, -1))
    assert await ids(state="stopped") == [30, 20, 3]
    assert await ids(state="stopped", target="home") == [30]
    assert await ids(memory_id="m4") == [30, 5]
    assert await ids(memory_id="m4", target="work") == [5]
    assert await ids(memory_id="m") == []


async def test_the_old_baseline_does_not_vouch_for_a_new_topic(rig, cairn):
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    path = f"/v1/requests/{request['id']}"
    problem = await rig.call("PATCH", path, {"topic": TEXT}, expect=[422])
    assert problem["error"] == "topic_repeats_text"
    changed = await rig.call("PATCH", path, {"topic": "teeth"})
    assert (changed["state"], changed["baseline"]) == ("pending", False)
    await rig.settle()
    assert verdict(await rig.show(request)) == ("unproven", "no_baseline")


async def test_checks_follow_the_schedule_and_one_by_hand_uses_up_no_step(rig, cairn):
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    start = rig.clock.now()
    await rig.advance(MINUTE)
    await rig.check(request)
    await rig.advance(2 * DAY + 2 * HOUR, step=DAY)
    asked = [call.time - start for call in cairn.calls if call.query == TOPIC]
    scheduled = [10 * MINUTE + gap for gap in (0, HOUR, HOUR + DAY, HOUR + 2 * DAY)]
    assert asked == pytest.approx([0, 0, MINUTE, *scheduled], abs=1)


async def test_a_watch_ends_after_a_last_check_but_not_over_a_clock_jump(rig, cairn):
    request = await rig.forget("work", cairn.remember(TEXT), TOPIC)
    rig.clock.jump(400 * DAY)
    await rig.settle()
    rig.clock.jump(-400 * DAY)
    await rig.advance(364 * DAY)
    assert (await rig.show(request))["topic"] == TOPIC
    await rig.advance(DAY)
    ended = await rig.show(request)
    assert (*verdict(ended), ended["topic"]) == ("stopped", "watch_expired", None)


async def test_a_stop_does_not_silence_an_open_alert_by_accident(rig, cairn, inbox):
    memory = cairn.remember(TEXT)
    request = await rig.check(await rig.track("work", memory, TOPIC))
    stop = f"/v1/requests/{request['id']}/stop"
    assert (await rig.post(stop, expect=[409]))["error"] == "alert_open"
    await rig.post(stop, force=True)
    await rig.advance(2 * DAY, step=DAY)
    assert [alert["data"]["reason"] for alert in inbox.alerts()] == ["never_gone", "by_operator"]
    assert (await rig.track("work", memory, TOPIC, expect=[200]))["state"] == "pending"


async def test_a_flood_is_grouped_and_acknowledged_at_once(rig, cairn, inbox):
    memories = [cairn.remember(f"Parcel p{n} was left with a neighbour today.") for n in range(400)]
    batch = [{"target": "work", "memory_id": m, "topic": f"p{n}"} for n, m in enumerate(memories)]
    await rig.post("/v1/requests/batch", requests=batch)
    await rig.advance(MINUTE, step=MINUTE)
    firing = [alert["data"] for alert in inbox.alerts()]
    assert sum(alert["count"] for alert in firing) == 400
    assert len(firing) <= 6
    assert all(len(alert["memory_ids"]) == min(alert["count"], 100) for alert in firing)

    assert await rig.post("/v1/targets/work/ack") == {"acknowledged": 0, "not_clean_yet": 400}
    for memory in memories:
        cairn.forget(memory)
    await rig.advance(10 * MINUTE)
    assert await rig.post("/v1/targets/work/ack") == {"acknowledged": 400, "not_clean_yet": 0}
    await rig.advance(MINUTE)
    assert [alert["data"]["count"] for alert in inbox.alerts(status="resolved")] == [400]


async def test_a_second_daemon_on_the_folder_is_refused(rig):
    with pytest.raises(ConfigError, match="another forgetwatch is already running"):
        await Rig(rig.config_path.parent, rig.config).start()


async def test_the_state_is_private_and_needs_its_own_key(rig):
    assert rig.state_dir.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in rig.state_dir.iterdir()} == {0o600}
    rig.config["secret_key"] = "another key, of the length that is needed"
    with pytest.raises(ConfigError, match="made with another secret_key"):
        await rig.restart()
