"""Open alerts, the messages about them, and each receiver's queue."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, Table, bindparam, exists, func, select

from forgetwatch.rules import flood
from forgetwatch.store.database import Tx
from forgetwatch.store.tables import alerts, deliveries, messages
from forgetwatch.words import AlertType


class About(NamedTuple):
    """What an alert is about. There is at most one open alert for each."""

    type: AlertType
    target: str
    erasure_id: int = 0

    @property
    def lane(self) -> str:
        """Messages of one lane are delivered in order."""
        return f"{self.target} {self.erasure_id or self.type}"


@dataclass
class Alert:
    about: About
    reason: str
    extra: dict[str, Any]
    since: float
    repeat_at: float | None


@dataclass
class Message:
    about: About
    seq: int
    id: str
    status: str
    reason: str
    count: int
    extra: dict[str, Any]
    still_open: bool
    """Whether anything of this type stays open on the target, after this message."""
    since: float
    created_at: float
    release_at: float
    taken: bool = False
    """Whether a receiver may have it, so that nothing more can join it."""

    @property
    def can_grow(self) -> bool:
        return self.release_at > self.created_at and not self.taken


def _columns(record: Alert | Message) -> dict[str, Any]:
    values = asdict(record) | record.about._asdict() | {"extra": json.dumps(record.extra)}
    del values["about"]
    return values


def _fields(row: Row[*tuple[Any, ...]]) -> dict[str, Any]:
    values = row._asdict()
    about = About(AlertType(values.pop("type")), values.pop("target"), values.pop("erasure_id"))
    return values | {"about": about, "extra": json.loads(values["extra"])}


def _is_about(table: Table, about: About) -> list[ColumnElement[bool]]:
    return [table.c[name] == value for name, value in about._asdict().items()]


_OPEN = select(alerts).order_by(alerts.c.since)
_OPEN_BUT_PURGES = _OPEN.where(
    alerts.c.type.not_in([AlertType.DUE_SOON.value, AlertType.OVERDUE.value])
)


async def open_alerts(tx: Tx, *, purges: bool = True) -> list[Alert]:
    return [Alert(**_fields(row)) for row in await tx.rows(_OPEN if purges else _OPEN_BUT_PURGES)]


async def open_alert(tx: Tx, about: About) -> Alert | None:
    row = await tx.one(select(alerts).where(*_is_about(alerts, about)))
    return Alert(**_fields(row)) if row else None


async def close_alert(tx: Tx, about: About) -> None:
    await tx.run(alerts.delete().where(*_is_about(alerts, about)))


async def put_alert(tx: Tx, alert: Alert) -> None:
    await close_alert(tx, alert.about)
    await tx.run(alerts.insert(), **_columns(alert))


async def recent(tx: Tx, about: About, now: float) -> list[Message]:
    found = select(messages).where(
        *_is_about(messages, about), messages.c.release_at > now - flood.MEMORY
    )
    latest = await tx.rows(found.order_by(messages.c.seq.desc()).limit(50))
    return [Message(**_fields(row)) for row in reversed(latest)]


async def add_message(tx: Tx, message: Message, receivers: Sequence[str]) -> None:
    message.seq = int(await tx.value(select(func.max(messages.c.seq))) or 0) + 1
    await tx.run(messages.insert(), **_columns(message))
    for receiver in receivers:
        await tx.run(
            deliveries.insert(),
            receiver=receiver,
            message_seq=message.seq,
            lane=message.about.lane,
            attempts=0,
            next_at=message.release_at,
        )


async def save_message(tx: Tx, message: Message) -> None:
    await tx.run(messages.update().where(messages.c.seq == message.seq), **_columns(message))


d = deliveries.c
_earlier = deliveries.alias()
_NEXT = (
    select(d.message_seq, d.attempts, d.next_at)
    .where(
        d.receiver == bindparam("receiver"),
        ~exists().where(
            _earlier.c.receiver == d.receiver,
            _earlier.c.lane == d.lane,
            _earlier.c.message_seq < d.message_seq,
        ),
    )
    .order_by(d.next_at, d.message_seq)
    .limit(100)
)
_MESSAGE = select(messages).where(messages.c.seq == bindparam("wanted"))


class Waiting(NamedTuple):
    message_seq: int
    attempts: int
    next_at: float


async def waiting(tx: Tx, receiver: str) -> list[Waiting]:
    """The first message of each lane, soonest first."""
    return list(map(Waiting._make, await tx.rows(_NEXT, receiver=receiver)))


async def message(tx: Tx, seq: int) -> Message | None:
    row = await tx.one(_MESSAGE, wanted=seq)
    return Message(**_fields(row)) if row else None


async def remove(tx: Tx, receiver: str, seq: int) -> bool:
    return bool(
        await tx.run(deliveries.delete().where(d.receiver == receiver, d.message_seq == seq))
    )


async def postpone(tx: Tx, receiver: str, seq: int, until: float, error: str) -> None:
    failed = deliveries.update().where(d.receiver == receiver, d.message_seq == seq)
    await tx.run(failed.values(attempts=d.attempts + 1, next_at=until, error=error))


async def postpone_all(tx: Tx, receiver: str, until: float) -> None:
    await tx.run(
        deliveries.update().where(d.receiver == receiver, d.next_at < until), next_at=until
    )


async def retry_now(tx: Tx, now: float, *, except_errors: Collection[str]) -> None:
    failed = deliveries.update().where(d.error.not_in(except_errors), d.attempts > 0)
    await tx.run(failed, next_at=now)


class Backlog(NamedTuple):
    messages: int
    oldest: float
    error: str | None


async def backlog(tx: Tx) -> dict[str, Backlog]:
    grouped = (
        select(d.receiver, func.count(), func.min(messages.c.release_at), func.max(d.error))
        .join_from(deliveries, messages, d.message_seq == messages.c.seq)
        .group_by(d.receiver)
    )
    return {row[0]: Backlog(*row[1:]) for row in await tx.rows(grouped)}


async def drop_queue(tx: Tx, receiver: str) -> int:
    return await tx.run(deliveries.delete().where(d.receiver == receiver))


async def prune(tx: Tx, now: float) -> None:
    queued = exists().where(d.message_seq == messages.c.seq)
    await tx.run(messages.delete().where(messages.c.release_at < now - flood.MEMORY, ~queued))


async def shift_times(tx: Tx, seconds: float) -> None:
    await tx.run(deliveries.update().values(next_at=d.next_at + seconds))
    await tx.run(messages.update().values(release_at=messages.c.release_at + seconds))
    await tx.run(alerts.update().values(repeat_at=alerts.c.repeat_at + seconds))
