"""Slack incoming webhooks."""

import html
import json

from forgetwatch.receivers import chat
from forgetwatch.receivers.base import Answer, Event, Receiver

_LONGEST = 4000


class Slack(Receiver):
    gone_statuses = (403, 404, 410)
    pause = 1.0

    async def send(self, event: Event) -> Answer:
        text = chat.text(event, lambda part: html.escape(part, quote=False), _LONGEST)
        body = {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        return await self.post(self.url, json.dumps(body))
