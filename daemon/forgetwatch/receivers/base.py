"""The protocol that every kind of receiver follows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import httpx

from forgetwatch import advice, http_client
from forgetwatch.clock import Clock
from forgetwatch.config.receivers import ReceiverSection
from forgetwatch.errors import Failure
from forgetwatch.store.outbox import Alert, Message
from forgetwatch.words import Reason

_TIMEOUT = 15.0
_MAX_REPLY = 1 << 20


class Event(NamedTuple):
    id: str
    type: str
    at: float
    data: dict[str, Any]
    since: float
    still_open: bool


class Answer(NamedTuple):
    ok: bool
    summary: str
    """A status or a reason. Never the reply's body or the URL, which may be a secret."""
    retry_after: float | None = None
    gone: bool = False
    """Whether the receiver says that this address will never work."""
    pause: float = 0.0
    """How long the receiver's rate limit asks between messages."""


def event_of(source: Message | Alert, base_url: str) -> Event:
    about = source.about
    message = source if isinstance(source, Message) else None
    status = message.status if message else "firing"
    extra = dict(source.extra)
    base_url = extra.pop("base_url", base_url)
    ids = extra.get("request_ids", [])
    page = (
        f"erasures/{about.erasure_id}"
        if about.erasure_id
        else f"requests/{ids[0]}"
        if len(ids) == 1
        else ""
    )
    data = {
        "status": status,
        "target": about.target,
        "count": message.count if message else 1,
        "memory_ids": [],
        "reason": source.reason,
        "next_step": advice.for_alert(about.type, Reason(source.reason))
        if status == "firing"
        else "None.",
        "url": f"{base_url}/{page}",
        **extra,
    }
    if message:
        return Event(
            message.id, about.type, message.created_at, data, source.since, message.still_open
        )
    return Event("", about.type, source.since, data, source.since, True)


class Receiver(ABC):
    forgets_alerts: ClassVar[bool] = False
    """Whether open alerts must be stated again every minute."""
    gone_statuses: ClassVar[tuple[int, ...]] = (410,)
    pause: ClassVar[float] = 0.0

    def __init__(self, config: ReceiverSection, clock: Clock) -> None:
        self.config, self.clock = config, clock
        self.url = config.url.get_secret_value()

    @abstractmethod
    async def send(self, event: Event) -> Answer: ...

    async def restate(self, events: Sequence[Event]) -> Answer:
        raise NotImplementedError

    def retry_after(self, response: httpx.Response) -> float | None:
        return http_client.retry_after(response.headers, self.clock.now())

    async def post(self, url: str, body: str, headers: Mapping[str, str] | None = None) -> Answer:
        sent = {"content-type": "application/json", **(headers or {})}
        if self.config.token:
            sent["authorization"] = f"Bearer {self.config.token.get_secret_value()}"
        try:
            async with http_client.client(
                url, sent, timeout=_TIMEOUT, max_reply=_MAX_REPLY
            ) as client:
                response = await client.post(url, content=body)
        except Failure as failure:
            return Answer(False, failure.reason)
        status = response.status_code
        if response.is_success:
            return Answer(True, f"HTTP {status}", pause=self.pause)
        return Answer(
            False, f"HTTP {status}", self.retry_after(response), status in self.gone_statuses
        )
