"""The index of fingerprints, and the lookalikes found through it."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, select

from forgetwatch.chunks import chunks
from forgetwatch.store.bulk import Bulk, Insert
from forgetwatch.store.database import Tx
from forgetwatch.store.tables import anchors, lookalikes


class Lookalike(NamedTuple):
    request_id: int
    key: bytes
    target: str
    sealed: bytes
    """The other memory's ID, and its source's kind and time."""
    seen_at: float
    acknowledged_at: float | None = None


class Anchor(NamedTuple):
    target: str
    anchor: int
    request_id: int


_ADD_ANCHORS = Insert(anchors, Anchor._fields)
_DROP_ANCHORS = Bulk(
    anchors.delete().where(*(anchors.c[name] == bindparam(name) for name in Anchor._fields)),
    Anchor._fields,
)
_ADD = Insert(lookalikes, Lookalike._fields)
_ANY_ANCHOR = select(anchors.c.anchor).where(anchors.c.target == bindparam("target")).limit(1)
_ANCHORED = select(anchors.c.anchor, anchors.c.request_id).where(
    anchors.c.target == bindparam("target"),
    anchors.c.anchor.in_(bindparam("some", expanding=True)),
)


async def add_anchors(tx: Tx, added: Sequence[Anchor]) -> None:
    await tx.many(_ADD_ANCHORS, added)


async def drop_anchors(tx: Tx, dropped: Sequence[Anchor]) -> None:
    await tx.many(_DROP_ANCHORS, dropped)


async def any_anchors(tx: Tx, target: str) -> bool:
    return await tx.value(_ANY_ANCHOR, target=target) is not None


async def anchored(tx: Tx, target: str, features: Sequence[int]) -> AsyncIterator[tuple[int, int]]:
    """Each feature that is an anchor, with each request whose fingerprint has it."""
    for some in chunks(features, 5000):
        for anchor, request_id in await tx.rows(_ANCHORED, target=target, some=some):
            yield anchor, request_id


async def add(tx: Tx, added: Sequence[Lookalike]) -> None:
    await tx.many(_ADD, added)


async def of_requests(tx: Tx, ids: Sequence[int]) -> list[Lookalike]:
    every = select(lookalikes).order_by(lookalikes.c.seen_at)
    return [
        Lookalike._make(row)
        for some in chunks(ids)
        for row in await tx.rows(every.where(lookalikes.c.request_id.in_(some)))
    ]


async def unacknowledged(tx: Tx, target: str, limit: int | None = None) -> list[Lookalike]:
    found = select(lookalikes).where(
        lookalikes.c.target == target, lookalikes.c.acknowledged_at.is_(None)
    )
    return list(map(Lookalike._make, await tx.rows(found.limit(limit))))


async def acknowledge(tx: Tx, request_ids: Sequence[int], now: float) -> None:
    still_open = lookalikes.update().where(lookalikes.c.acknowledged_at.is_(None))
    for some in chunks(request_ids):
        await tx.run(still_open.where(lookalikes.c.request_id.in_(some)), acknowledged_at=now)


async def drop(tx: Tx, request_ids: Sequence[int]) -> None:
    for some in chunks(request_ids):
        await tx.run(lookalikes.delete().where(lookalikes.c.request_id.in_(some)))
