"""A test alert, which no one should take for a real one."""

import asyncio
import secrets
from collections.abc import Sequence

from forgetwatch.clock import Clock
from forgetwatch.config.load import Config
from forgetwatch.receivers import kinds
from forgetwatch.receivers.base import Answer, Event


async def send(config: Config, names: Sequence[str], clock: Clock) -> dict[str, Answer]:
    data = {
        "status": "firing",
        "target": "test",
        "count": 0,
        "memory_ids": [],
        "reason": "test",
        "next_step": "None: this was sent by `forgetwatch test-alert`.",
        "url": config.base_url,
    }
    event = Event(
        f"msg_{secrets.token_hex(12)}", "forgetwatch.test", clock.now(), data, clock.now(), True
    )
    sending = (kinds.build(config.receivers[name], clock).send(event) for name in names)
    return dict(zip(names, await asyncio.gather(*sending), strict=True))
