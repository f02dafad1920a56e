"""Alertmanager's API. It holds one alert for each type and target, or for each erasure."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from forgetwatch.receivers.base import Answer, Event, Receiver
from forgetwatch.rules.dates import format_time
from forgetwatch.words import MINUTE

_PATH = "/api/v2/alerts"
_LASTS = 4 * MINUTE


class Alertmanager(Receiver):
    forgets_alerts = True

    async def send(self, event: Event) -> Answer:
        return await self.restate([event])

    async def restate(self, events: Sequence[Event]) -> Answer:
        parts = urlsplit(self.url)
        url = parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()
        return await self.post(url, json.dumps([self._alert(event) for event in events]))

    def _alert(self, event: Event) -> dict[str, Any]:
        data, now = event.data, self.clock.now()
        labels = {"alertname": event.type, "service": "forgetwatch", "target": data["target"]}
        if "erasure_id" in data:
            labels["erasure_id"] = str(data["erasure_id"])
        # Annotations are replaced at each restating, so they hold only what stays true.
        annotations = {
            name: str(data[name]) for name in ("reason", "next_step", "due_at") if name in data
        }
        return {
            "labels": labels,
            "annotations": annotations,
            "startsAt": format_time(min(event.since, now)),
            "endsAt": format_time(now + _LASTS if event.still_open else now),
            "generatorURL": data["url"],
        }
