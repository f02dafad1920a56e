"""A running daemon with one forgotten memory under watch on its target `work`."""

import uuid

from tests.support import configs
from tests.support.process import wait_for

TEXT, TOPIC = "Robin's dentist appointment is on Friday, for a root canal.", "dentist appointment"


def track(daemon, memory=None):
    body = {"target": "work", "memory_id": memory or str(uuid.uuid4()), "topic": TOPIC}
    return daemon.api.post("/v1/requests", json={**body, "action": "track"})


def start_watching(daemon, cairn):
    """Returns the request, once it has had its first round."""
    memory = cairn.remember(TEXT)
    cairn.forget(memory)
    request = track(daemon.start(), memory).json()
    wait_for(lambda: daemon.show(request)["state"] == "unproven")
    return request


def config(cairn, inbox, **target):
    target = {"reads": ["rest"], "daily_calls": 10**6, "schedule": ["1s"], **target}
    return {
        "targets": {"work": configs.hosted(cairn, **target)},
        "receivers": {"ops": configs.webhook(inbox)},
    }
