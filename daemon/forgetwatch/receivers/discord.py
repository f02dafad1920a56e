"""Discord webhooks."""

import json
import re
from contextlib import suppress

import httpx

from forgetwatch.errors import Failure
from forgetwatch.receivers import chat
from forgetwatch.receivers.base import Answer, Event, Receiver
from forgetwatch.targets.replies import dig, parse_json
from forgetwatch.words import DAY

_MARKDOWN = re.compile(r"([\\*_~`|<>\[\]()#@]|:(?=\S))")
_LONGEST = 2000
_NO_EMBEDS = 1 << 2


class Discord(Receiver):
    gone_statuses = (401, 404, 410)
    pause = 1.0

    async def send(self, event: Event) -> Answer:
        content = chat.text(event, lambda part: _MARKDOWN.sub(r"\\\1", part), _LONGEST)
        body = {"content": content, "allowed_mentions": {"parse": []}, "flags": _NO_EMBEDS}
        # Without `wait`, a message that Discord fails to save is still answered with 204.
        url = httpx.URL(self.url).copy_set_param("wait", "true")
        return await self.post(str(url), json.dumps(body))

    def retry_after(self, response: httpx.Response) -> float | None:
        with suppress(Failure):
            seconds = dig(parse_json(response.content), "retry_after")
            if isinstance(seconds, int | float) and 0 < seconds <= DAY:
                return seconds
        return super().retry_after(response)
