"""Rule 9: at least once, in order, with a stable ID, until it succeeds."""

import base64
from datetime import UTC, datetime
from email.utils import formatdate
from itertools import pairwise

import pytest
from standardwebhooks.webhooks import Webhook

from forgetwatch.words import DAY, HOUR, MINUTE
from tests.support import configs

KINDS = ["webhook", "slack", "discord", "alertmanager"]


async def undelivered(rig):
    receivers = (await rig.get("/v1/status"))["receivers"]
    return {one["name"]: (one["undelivered"], one["error"]) for one in receivers}


async def overdue_erasure(rig):
    await rig.post("/v1/erasures", target="work", requested_at="2026-01-01T00:00:00Z")
    await rig.settle()


async def test_retries_keep_the_id_and_body_and_are_signed_afresh(watch, sighting, inbox):
    inbox.status = 500
    rig = await watch(ops=configs.webhook(inbox))
    await sighting(rig)
    await rig.advance(5)
    inbox.status = 204
    await rig.restart(downtime=HOUR)
    await rig.settle()
    await rig.restart()
    await rig.advance(HOUR)

    assert [one.status for one in inbox.received] == [500, 500, 204]
    assert len({(one.headers["webhook-id"], one.body) for one in inbox.received}) == 1
    times = [int(one.headers["webhook-timestamp"]) for one in inbox.received]
    assert [later - earlier for earlier, later in pairwise(times)] == [5, HOUR]
    for one, at in zip(inbox.received, times, strict=True):
        assert one.headers["webhook-signature"] == Webhook(configs.SECRET).sign(
            one.headers["webhook-id"], datetime.fromtimestamp(at, UTC), one.body
        )
    assert await undelivered(rig) == {"ops": (0, None)}


async def test_retries_start_within_seconds_and_back_off_to_ten_minutes(watch, sighting, inbox):
    inbox.status = 500
    rig = await watch(ops=configs.webhook(inbox))
    await sighting(rig)
    await rig.advance(HOUR, step=HOUR)

    times = [int(one.headers["webhook-timestamp"]) for one in inbox.received]
    assert len(times) >= 13
    for number, (earlier, later) in enumerate(pairwise(times)):
        least = min(2**number, 10 * MINUTE)
        assert least <= later - earlier <= least * 1.2 + 1
    assert await undelivered(rig) == {"ops": (1, "HTTP 500")}


@pytest.mark.parametrize(
    ("kind", "form"),
    [*((kind, "seconds") for kind in KINDS), ("webhook", "date"), ("discord", "body")],
)
async def test_retry_after_holds_back_every_message(watch, sighting, inbox, clock, kind, form):
    inbox.status = 429
    if form == "body":
        inbox.reply_body = b'{"retry_after": 119.5}'
    else:
        date = formatdate(clock.now() + 120, usegmt=True)
        inbox.reply_headers["retry-after"] = date if form == "date" else "120"
    rig = await watch(ops={"kind": kind, "url": inbox.url})
    await sighting(rig)
    inbox.status = 200
    await overdue_erasure(rig)
    await rig.reload()
    await rig.advance(119, step=30)
    assert len(inbox.received) == 1
    await rig.advance(4, step=1)
    assert await undelivered(rig) == {"ops": (0, None)}


async def test_retry_after_outlasts_a_restart(watch, sighting, inbox):
    inbox.status, inbox.reply_headers["retry-after"] = 429, "120"
    rig = await watch(ops=configs.webhook(inbox))
    await sighting(rig)
    await rig.restart()
    await rig.advance(119)
    assert len(inbox.received) == 1


@pytest.mark.parametrize(
    ("kind", "status"),
    [("webhook", 410), ("slack", 403), ("slack", 404), ("discord", 401), ("discord", 404)],
)
async def test_an_address_that_is_gone_is_left_alone_until_mended(
    watch, sighting, inbox, other_inbox, kind, status
):
    inbox.status = status
    rig = await watch(ops={"kind": kind, "url": inbox.url})
    await sighting(rig)
    await overdue_erasure(rig)
    await rig.advance(59 * MINUTE, step=20 * MINUTE)
    assert len(inbox.received) == 1
    await rig.advance(2 * MINUTE)
    assert len(inbox.received) == 2

    rig.config["receivers"]["ops"]["url"] = other_inbox.url
    await rig.reload()
    await rig.advance(3, step=1)
    assert len(other_inbox.received) == 2


async def test_resolved_never_overtakes_firing(watch, sighting, resolve, inbox):
    inbox.status = 500
    rig = await watch(ops=configs.webhook(inbox))
    request = await sighting(rig)
    await rig.advance(MINUTE, step=MINUTE)
    inbox.status = 204
    await resolve(rig, request)
    await rig.advance(2 * MINUTE, step=MINUTE)
    assert [alert["data"]["status"] for alert in inbox.alerts()] == ["firing", "resolved"]


async def test_a_dead_receiver_keeps_its_queue_and_delays_no_other(watch, sighting, inbox, cairn):
    with type(cairn)() as gone:
        gone.stop()
        rig = await watch(dead={"kind": "webhook", "url": gone.url}, ops=configs.webhook(inbox))
        await sighting(rig)
        assert len(inbox.alerts()) == 1
        await rig.advance(8 * DAY)
        assert await undelivered(rig) == {"dead": (2, "unreachable"), "ops": (0, None)}


@pytest.mark.parametrize("kind", KINDS)
async def test_a_redirect_is_a_failure_and_is_not_followed(
    watch, sighting, inbox, other_inbox, kind
):
    inbox.status, inbox.reply_headers["location"] = 307, other_inbox.url
    rig = await watch(ops={"kind": kind, "url": inbox.url})
    await sighting(rig)
    assert await undelivered(rig) == {"ops": (1, "HTTP 307")}
    assert other_inbox.received == []


async def test_a_huge_reply_is_not_read(watch, sighting, inbox):
    inbox.status, inbox.reply_body = 200, b" " * (2 << 20)
    rig = await watch(ops=configs.webhook(inbox))
    await sighting(rig)
    assert await undelivered(rig) == {"ops": (1, "reply_too_large")}


@pytest.mark.parametrize("kind", KINDS)
async def test_the_url_the_token_and_the_reply_are_never_shown(
    watch, sighting, inbox, capsys, kind
):
    inbox.status, inbox.reply_body = 400, b"MARKER"
    url = f"{inbox.url}/MARKER?key=MARKER"
    rig = await watch(ops={"kind": kind, "url": url, "token": "MARKER"})
    await sighting(rig)

    assert inbox.received[0].headers["authorization"] == "Bearer MARKER"
    assert "key=MARKER" in inbox.received[0].path
    log = capsys.readouterr().err
    assert "delivery_failed" in log
    shown = [log, *[(await rig.api.get(path)).text for path in ("/v1/status", "/metrics")]]
    shown += [file.read_text("latin-1") for file in rig.state_dir.glob("*.db*")]
    assert not any("MARKER" in text for text in shown)


@pytest.mark.parametrize("kind", KINDS)
async def test_a_password_in_the_url_is_sent_as_basic_auth(watch, sighting, inbox, kind):
    rig = await watch(ops={"kind": kind, "url": inbox.url.replace("//", "//ops:p%40ss@")})
    await sighting(rig)
    expected = "Basic " + base64.b64encode(b"ops:p@ss").decode()
    assert inbox.received[0].headers["authorization"] == expected


async def test_filters_by_type_and_target(start_rig, cairn, sighting, inbox, other_inbox):
    targets = {
        "work": configs.hosted(cairn),
        "home": configs.hosted(cairn, token=cairn.add_account()),
    }
    receivers = {
        "legal": configs.webhook(inbox, types=["purge.overdue"]),
        "family": configs.webhook(other_inbox, targets=["home"]),
    }
    rig = await start_rig(targets=targets, receivers=receivers)
    await sighting(rig)
    await overdue_erasure(rig)
    await rig.post("/v1/erasures", target="home", requested_at="2026-11-10T00:00:00Z")
    await rig.settle()

    def seen(box):
        return [(alert["type"], alert["data"]["target"]) for alert in box.alerts()]

    assert seen(inbox) == [("purge.overdue", "work")]
    assert seen(other_inbox) == [("purge.due_soon", "home")]


async def test_a_flood_is_grouped_and_every_receiver_gets_the_same(
    watch, cairn, inbox, other_inbox
):
    other_inbox.status = 500
    rig = await watch(ops=configs.webhook(inbox), slow=configs.webhook(other_inbox))
    memories = [cairn.remember(f"Invoice k{number}x is unpaid.") for number in range(150)]
    rows = [
        {"target": "work", "memory_id": memory, "topic": f"k{number}x", "action": "track"}
        for number, memory in enumerate(memories)
    ]
    await rig.post("/v1/requests/batch", requests=rows)
    await rig.advance(5)
    assert inbox.alerts(), "the first sighting must not wait"
    await rig.advance(30, step=10)
    other_inbox.status = 204
    await rig.advance(2 * MINUTE, step=MINUTE)

    alerts = [alert["data"] for alert in inbox.alerts()]
    assert len(alerts) <= 10
    assert sum(alert["count"] for alert in alerts) == 150
    assert all(len(alert["memory_ids"]) == min(alert["count"], 100) for alert in alerts)
    assert other_inbox.alerts() == inbox.alerts()
