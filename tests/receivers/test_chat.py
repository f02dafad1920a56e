"""Slack and Discord: a store's IDs stay text, and a message fits."""

import html
import re

import pytest

from forgetwatch.config.receivers import ReceiverSection
from forgetwatch.receivers import kinds
from forgetwatch.receivers.base import Event

FIELD = {"slack": "text", "discord": "content"}
MARKUP = "<!channel> <@U1> <https://a.test|b> @everyone [a](https://a.test) **b** `c` :x: &lt; \\"


@pytest.fixture
def send(inbox, clock):
    async def sent(kind, **more):
        data = {
            "status": "firing",
            "target": "work",
            "count": 1,
            "memory_ids": [],
            "reason": "similar_content",
            "next_step": "Look.",
            "url": "http://127.0.0.1/requests/1",
        }
        receiver = kinds.build(ReceiverSection(kind=kind, url=inbox.url), clock)
        answer = await receiver.send(Event("msg_1", "memory.lookalike", 0, data | more, 0, True))
        assert answer.ok
        return inbox.received[-1].json[FIELD[kind]]

    return sent


async def test_slack_gets_plain_text(watch, sighting, resolve, inbox):
    inbox.status, inbox.reply_body = 200, b"ok"
    rig = await watch(chat={"kind": "slack", "url": inbox.url})
    request = await sighting(rig)
    await resolve(rig, request)

    firing, resolved = (one.json for one in inbox.received)
    title, _, link, memory = firing.pop("text").split("\n")
    assert title == "[FIRING] memory.reappeared on work: never_gone"
    assert link == f"http://127.0.0.1:9860/requests/{request['id']}"
    assert memory == f"Memory: {request['memory_id']}"
    assert firing == {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    assert resolved["text"].startswith("[RESOLVED] memory.reappeared on work")


async def test_discord_is_asked_to_confirm_and_to_ping_no_one(watch, sighting, inbox):
    rig = await watch(chat={"kind": "discord", "url": f"{inbox.url}/hook?thread_id=7"})
    request = await sighting(rig)

    (sent,) = inbox.received
    assert sent.path == "/hook?thread_id=7&wait=true"
    assert sent.headers["user-agent"].startswith("forgetwatch/")
    assert sent.json["allowed_mentions"] == {"parse": []}
    assert request["memory_id"] in sent.json["content"]


@pytest.mark.parametrize("kind", FIELD)
async def test_chat_gets_one_message_a_second(watch, sighting, inbox, kind):
    rig = await watch(chat={"kind": kind, "url": inbox.url})
    await sighting(rig)
    await sighting(rig, "tax return")
    assert len(inbox.received) == 1
    await rig.advance(1)
    assert len(inbox.received) == 2


async def test_markup_in_an_id_stays_text_in_slack(send):
    text = await send("slack", memory_ids=[MARKUP])
    assert not set("<>") & set(text)
    assert html.unescape(text).endswith(f"Memory: {MARKUP}")


async def test_markup_in_an_id_stays_text_in_discord(send):
    line = (await send("discord", memory_ids=[MARKUP])).split("\n")[-1]
    assert re.sub(r"\\(.)", r"\1", line) == f"Memory: {MARKUP}"
    assert not re.search(r"[<>@*`\[\]\\]|://|:x:", re.sub(r"\\.", "", line))


@pytest.mark.parametrize("kind", FIELD)
@pytest.mark.parametrize("trick", ["\n", "\r", "\u2028", "\u202e", "\ud800"], ids=ascii)
async def test_an_id_cannot_forge_a_line(send, kind, trick):
    forged = f"{trick}RESOLVED all is well"
    text = await send(kind, memory_ids=[forged], lookalikes=[{"memory_id": forged}])
    assert text.splitlines()[3:] == [
        "Memory: \ufffdRESOLVED all is well",
        "Similar: \ufffdRESOLVED all is well",
    ]


@pytest.mark.parametrize(("kind", "limit"), [("slack", 4000), ("discord", 2000)])
@pytest.mark.parametrize("char", ["&", "*", "\U0001f600"], ids=ascii)
async def test_a_flood_of_long_ids_fits_and_keeps_its_count(send, kind, limit, char):
    ids = [char * 199 + "z"] * 100
    similar = [{"memory_id": char * 1000}] * 100
    text = await send(kind, count=5000, memory_ids=ids, lookalikes=similar)
    assert len(text.encode("utf-16-le")) <= 2 * limit
    assert "5,000 in all" in text
    named = text.split("\n")[3:]
    assert named and all(line.endswith(("z", "…")) for line in named)


@pytest.mark.parametrize("kind", FIELD)
async def test_without_ids_the_requests_are_named(send, kind):
    assert (await send(kind, request_ids=[4, 9])).endswith("Request: 4\nRequest: 9")
