"""Receivers as the real daemon and `test-alert` use them."""

import base64

import pytest
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from forgetwatch.config.load import parse
from forgetwatch.errors import ConfigError
from tests.support import configs
from tests.support.process import wait_for


def test_a_hanging_receiver_delays_no_other_and_loses_nothing(
    new_process, live_cairn, inbox, other_inbox
):
    other_inbox.answering.clear()
    receivers = {"hung": configs.webhook(other_inbox), "ops": configs.webhook(inbox)}
    daemon = new_process(targets={"work": configs.hosted(live_cairn)}, receivers=receivers).start()
    for count, topic in enumerate(("dentist", "passport"), 1):
        memory = live_cairn.remember(f"Robin must see about the {topic} on Friday.")
        body = {"target": "work", "memory_id": memory, "topic": topic, "action": "track"}
        daemon.api.post("/v1/requests", json=body).raise_for_status()
        wait_for(lambda count=count: len(inbox.alerts()) == count and other_inbox.received)
    assert "delivery_failed" not in daemon.log, "both arrived while the first try still hung"

    assert daemon.stop() == 0
    other_inbox.received.clear()
    other_inbox.answering.set()
    daemon.start()
    wait_for(lambda: other_inbox.alerts() == inbox.alerts())

    for one in inbox.received + other_inbox.received:
        assert Webhook(configs.SECRET).verify(one.body, one.headers) == one.json
        with pytest.raises(WebhookVerificationError):
            Webhook(configs.SECRET).verify(one.body + b" ", one.headers)


def test_test_alert_tries_each_receiver_with_no_daemon(new_process, inbox, other_inbox):
    other_inbox.status = 404
    unpadded = "whsec_" + base64.b64encode(bytes(range(25))).decode().rstrip("=")
    process = new_process(
        receivers={
            "ops": configs.webhook(inbox, secret=unpadded, types=["purge.overdue"]),
            "slack": {"kind": "slack", "url": f"{inbox.url}/MARKER"},
            "discord": {"kind": "discord", "url": f"{other_inbox.url}/MARKER"},
        }
    )
    done = process.cli("test-alert", expect=1)
    assert [line.split() for line in done.stdout.splitlines()] == [
        ["ops", "ok", "HTTP", "204"],
        ["slack", "ok", "HTTP", "204"],
        ["discord", "FAILED", "HTTP", "404"],
    ]
    assert "MARKER" not in done.stderr

    assert process.json("test-alert", "ops") == {
        "items": [{"receiver": "ops", "ok": True, "answer": "HTTP 204"}]
    }
    sent = inbox.received[-1]
    assert Webhook(unpadded).verify(sent.body, sent.headers)["type"] == "forgetwatch.test"
    assert "no such receiver" in process.cli("test-alert", "other", expect=2).stderr


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"secret": "MARKER"}, "24 or more random bytes"),
        ({"kind": "slack", "secret": configs.SECRET}, "only a webhook"),
        ({"url": "ftp://127.0.0.1/MARKER"}, "http:// or https://"),
        ({"url": "http://a:MARKER@127.0.0.1", "token": "MARKER"}, "not both"),
        ({"types": ["memory.returned"]}, "memory.reappeared"),
    ],
)
def test_a_bad_section_is_explained_without_its_secrets(tmp_path, section, cause):
    receiver = {"kind": "webhook", "url": "http://127.0.0.1/MARKER", **section}
    with pytest.raises(ConfigError, match=f"receivers.ops.*{cause}") as refused:
        parse({"receivers": {"ops": receiver}}, tmp_path)
    assert "MARKER" not in str(refused.value)
