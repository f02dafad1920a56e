"""Standard Webhooks."""

import json
from datetime import UTC, datetime

from standardwebhooks.webhooks import Webhook as Signer

from forgetwatch.receivers.base import Answer, Event, Receiver
from forgetwatch.rules.dates import format_time


class Webhook(Receiver):
    async def send(self, event: Event) -> Answer:
        body = json.dumps(
            {"type": event.type, "timestamp": format_time(event.at), "data": event.data}
        )
        now = int(self.clock.now())
        headers = {"webhook-id": event.id, "webhook-timestamp": str(now)}
        if self.config.secret:
            signer = Signer(self.config.secret.get_secret_value())
            headers["webhook-signature"] = signer.sign(
                event.id, datetime.fromtimestamp(now, UTC), body
            )
        return await self.post(self.url, body, headers)
