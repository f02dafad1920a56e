"""The direct receiver. Alertmanager lets an alert lapse unless it is stated again."""

from datetime import datetime

import pytest

from forgetwatch.words import MINUTE
from tests.peers import monitoring
from tests.support import configs
from tests.support.process import wait_for


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def test_it_fires_and_resolves_in_the_real_alertmanager(new_process, live_cairn, inbox):
    with monitoring.alertmanager(inbox.url) as manager:
        daemon = new_process(
            targets={"work": configs.hosted(live_cairn)},
            receivers={"am": {"kind": "alertmanager", "url": manager.url}},
        ).start()
        memory = live_cairn.remember("Robin's dentist appointment is on Friday, for a root canal.")
        body = {"target": "work", "memory_id": memory, "topic": "dentist", "action": "track"}
        request = daemon.api.post("/v1/requests", json=body).raise_for_status().json()

        (alert,) = wait_for(manager.alerts)
        assert alert["labels"] == {
            "alertname": "memory.reappeared",
            "service": "forgetwatch",
            "target": "work",
        }
        assert alert["annotations"]["reason"] == "never_gone"
        wait_for(lambda: inbox.received)

        live_cairn.forget(memory)
        for action in ("check", "ack"):
            daemon.api.post(f"/v1/requests/{request['id']}/{action}").raise_for_status()
        wait_for(lambda: inbox.received[-1].json["status"] == "resolved")
        assert manager.alerts() == []

        daemon.cli("test-alert")
        assert [one["labels"]["alertname"] for one in manager.alerts()] == ["forgetwatch.test"]


async def test_open_alerts_are_restated_each_minute(watch, sighting, resolve, inbox, clock):
    rig = await watch(am={"kind": "alertmanager", "url": inbox.url})
    began = clock.now()
    request = await sighting(rig)
    for restart in (False, True, False):
        inbox.received.clear()
        await (rig.restart(MINUTE) if restart else rig.advance(MINUTE))
        await rig.settle()
        ((alert,),) = (one.json for one in inbox.received)
        assert seconds(alert["startsAt"]) == began
        assert seconds(alert["endsAt"]) == clock.now() + 4 * MINUTE

    await resolve(rig, request)
    await rig.advance(2 * MINUTE)
    assert seconds(inbox.received[-1].json[0]["endsAt"]) == clock.now() - 2 * MINUTE


async def test_it_stays_firing_while_any_memory_is_back(watch, sighting, resolve, inbox, clock):
    rig = await watch(am={"kind": "alertmanager", "url": inbox.url})
    first, _ = await sighting(rig), await sighting(rig, "tax return")
    await resolve(rig, first)
    assert all(seconds(one.json[0]["endsAt"]) > clock.now() for one in inbox.received)
    assert inbox.received[-1].json[0]["annotations"]["reason"] == "never_gone"


async def test_the_filter_holds_for_restating_too(watch, sighting, inbox):
    rig = await watch(am={"kind": "alertmanager", "url": inbox.url, "types": ["target.blind"]})
    await sighting(rig)
    await rig.advance(2 * MINUTE)
    assert inbox.received == []


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("/", "/api/v2/alerts"),
        ("/api/v2/alerts/", "/api/v2/alerts"),
        ("/am?tenant=a", "/am/api/v2/alerts?tenant=a"),
    ],
)
async def test_the_api_path_is_added_once(watch, sighting, inbox, given, path):
    await sighting(await watch(am={"kind": "alertmanager", "url": inbox.url + given}))
    assert {one.path for one in inbox.received} == {path}
