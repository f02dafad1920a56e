"""Erasures, the memories that they name, and which requests they cover."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from dataclasses import fields
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Executable,
    bindparam,
    case,
    exists,
    false,
    func,
    null,
    select,
    true,
)

from forgetwatch.chunks import chunks
from forgetwatch.rules.deadline import Erasure
from forgetwatch.rules.request import Request
from forgetwatch.store.bulk import Insert, Update
from forgetwatch.store.database import Tx
from forgetwatch.store.tables import erasure_items as items
from forgetwatch.store.tables import erasures, requests
from forgetwatch.words import ErasureState

c = erasures.c
_NAMES = [field.name for field in fields(Erasure)]
_ALL = select(*(c[name] for name in _NAMES))
_OPEN = c.confirmed_at.is_(None) & c.withdrawn_at.is_(None)
_FORGOTTEN = func.coalesce(requests.c.forgotten_at, requests.c.created_at)
_NEXT_NOTICE = select(func.min(c.notice_at)).where(c.notice_at.is_not(None))


class Item(NamedTuple):
    """A memory that an erasure names."""

    erasure_id: int
    key: bytes
    sealed: bytes


_ADD, _ADD_ITEMS = Insert(erasures, _NAMES), Insert(items, Item._fields)
save = Update(erasures, [name for name in _NAMES if name != "id"])


async def _load(tx: Tx, statement: Executable) -> list[Erasure]:
    return [Erasure(*row) for row in await tx.rows(statement)]


async def next_id(tx: Tx) -> int:
    return int(await tx.value(select(func.max(c.id))) or 0) + 1


async def add(tx: Tx, batch: Sequence[Erasure]) -> None:
    await tx.many(_ADD, map(attrgetter(*_NAMES), batch))


async def by_ids(tx: Tx, ids: Collection[int]) -> dict[int, Erasure]:
    return {
        erasure.id: erasure
        for some in chunks(list(ids))
        for erasure in await _load(tx, _ALL.where(c.id.in_(some)))
    }


async def walk(tx: Tx) -> AsyncIterator[list[Erasure]]:
    async for rows in tx.pages(_ALL, erasures, 1000):
        yield [Erasure(*row) for row in rows]


async def of_request(tx: Tx, request: Request) -> list[Erasure]:
    """The one that covers it now, and all that have named it."""
    naming = select(items.c.erasure_id).where(items.c.key == request.key)
    return await _load(
        tx, _ALL.where(c.id.in_(naming) | (c.id == request.erasure_id)).order_by(c.id)
    )


async def find(tx: Tx, target: str, sent: Collection[tuple[float, str | None]]) -> list[Erasure]:
    """Those of single memories with one of these dates and references, oldest first."""
    found: dict[int, Erasure] = {}
    # In order, so that each part reads the erasures of few dates.
    for some in chunks(sorted(sent, key=itemgetter(0))):
        dated = c.requested_at.in_({at for at, _ in some})
        named = func.coalesce(c.reference, "").in_({reference or "" for _, reference in some})
        # Left alone, SQLite would choose the index on whole_account, which nearly all share.
        single = func.coalesce(c.whole_account, false()) == false()
        for erasure in await _load(tx, _ALL.where(c.target == target, dated, named, single)):
            if (erasure.requested_at, erasure.reference) in sent:
                found[erasure.id] = erasure
    return [found[number] for number in sorted(found)]


async def naming(tx: Tx, keys: Sequence[bytes]) -> list[Sequence[Any]]:
    """Each erasure's ID with each of these keys that it names."""
    pairs = select(items.c.erasure_id, items.c.key)
    return [
        row for some in chunks(keys) for row in await tx.rows(pairs.where(items.c.key.in_(some)))
    ]


def _state(now: float, warn_before: float) -> ColumnElement[str]:
    return case(
        (c.withdrawn_at.is_not(None), ErasureState.WITHDRAWN.value),
        (c.confirmed_at.is_not(None), ErasureState.CONFIRMED.value),
        (c.due_at <= now, ErasureState.OVERDUE.value),
        (c.due_at <= now + warn_before, ErasureState.DUE_SOON.value),
        else_=ErasureState.OPEN.value,
    )


async def page(
    tx: Tx,
    target: str | None,
    state: ErasureState | None,
    *,
    now: float,
    warn_before: float,
    before: int,
    limit: int,
) -> list[Erasure]:
    found = _ALL.where(c.id < before)
    if target:
        found = found.where(c.target == target)
    if state:
        found = found.where(_state(now, warn_before) == state.value)
    return await _load(tx, found.order_by(c.id.desc()).limit(limit))


async def active_in(
    tx: Tx, target: str | None, start: float, end: float, *, after: int, limit: int
) -> list[Erasure]:
    closed = func.coalesce(c.withdrawn_at, c.confirmed_at, end)
    found = _ALL.where(c.id > after, c.requested_at < end, closed >= start)
    if target:
        found = found.where(c.target == target)
    return await _load(tx, found.order_by(c.id).limit(limit))


class Count(NamedTuple):
    target: str
    state: str
    erasures: int
    first_due: float


async def counts(tx: Tx, now: float, warn_before: float) -> list[Count]:
    each = select(c.target, _state(now, warn_before).label("state"), c.due_at).subquery()
    grouped = select(each.c.target, each.c.state, func.count(), func.min(each.c.due_at))
    return list(map(Count._make, await tx.rows(grouped.group_by(each.c.target, each.c.state))))


async def next_notice(tx: Tx) -> float | None:
    at: float | None = await tx.value(_NEXT_NOTICE)
    return at


async def to_notice(tx: Tx, now: float, limit: int) -> list[Erasure]:
    return await _load(tx, _ALL.where(c.notice_at <= now).order_by(c.notice_at).limit(limit))


async def review_notices(tx: Tx, now: float) -> None:
    await tx.run(erasures.update().where(c.notice_at > now), notice_at=now)


async def add_items(tx: Tx, added: Sequence[Item]) -> None:
    await tx.many(_ADD_ITEMS, added)


async def items_of(tx: Tx, ids: Sequence[int]) -> list[Item]:
    of_some = select(items).where(items.c.erasure_id.in_(ids))
    return list(map(Item._make, await tx.rows(of_some))) if ids else []


async def sealed_items(tx: Tx, erasure_id: int, limit: int | None = None) -> list[bytes]:
    named = select(items.c.sealed).where(items.c.erasure_id == erasure_id).limit(limit)
    return [row.sealed for row in await tx.rows(named)]


async def drop_items(tx: Tx, keys: Sequence[bytes]) -> None:
    for some in chunks(keys):
        await tx.run(items.delete().where(items.c.key.in_(some)))


async def drop_unwatched_items(tx: Tx, erasure_id: int) -> int:
    watched = exists().where(requests.c.key == items.c.key)
    return await tx.run(items.delete().where(items.c.erasure_id == erasure_id, ~watched))


async def has_private_requests(tx: Tx, target: str) -> bool:
    return bool(
        await tx.value(select(exists().where(requests.c.target == target, requests.c.private)))
    )


def _covered_by(erasure: Erasure, account: Collection[str]) -> ColumnElement[bool]:
    if erasure.whole_account:
        return requests.c.target.in_(account)
    return requests.c.key.in_(select(items.c.key).where(items.c.erasure_id == erasure.id))


async def covered_requests(tx: Tx, erasure: Erasure, account: Collection[str]) -> list[int]:
    found = select(requests.c.id).where(_covered_by(erasure, account))
    if erasure.whole_account and erasure.confirmed_at is not None:
        found = found.where(erasure.confirmed_at >= _FORGOTTEN)
    # Only this still ties a request to it once the ID is wiped, or the target has left the config.
    pointing = select(requests.c.id).where(requests.c.erasure_id == erasure.id)
    return sorted(row.id for row in await tx.rows(found.union(pointing)))


async def release(tx: Tx, erasure_id: int, account_of: Callable[[str], Collection[str]]) -> None:
    """Find other cover for every request that points at a withdrawn erasure."""
    pointing = requests.c.erasure_id == erasure_id
    for row in await tx.rows(select(requests.c.target).where(pointing).distinct()):
        await _cover(tx, account_of(row.target), pointing & (requests.c.target == row.target))


async def update_cover(tx: Tx, erasure: Erasure, account: Collection[str]) -> None:
    await _cover(tx, account, _covered_by(erasure, account))


async def cover(tx: Tx, account: Collection[str], keys: Sequence[bytes]) -> None:
    if await tx.value(select(c.id).where(c.target.in_(account)).limit(1)):
        for some in chunks(keys):
            await _cover(tx, account, requests.c.key.in_(some))


async def _cover(tx: Tx, account: Collection[str], which: ColumnElement[bool]) -> None:
    """Point each request at an erasure that covers it: an open one if any, and the first due."""

    def first_naming(condition: ColumnElement[bool]) -> Any:
        named = select(c.id).join_from(items, erasures, items.c.erasure_id == c.id)
        named = named.where(items.c.key == requests.c.key, condition)
        return named.order_by(c.due_at, c.id).limit(1).scalar_subquery()

    standing = (c.target.in_(account), c.whole_account == true(), c.withdrawn_at.is_(None))
    whole = await _load(tx, _ALL.where(*standing).order_by(c.due_at, c.id))
    open_whole = next((erasure.id for erasure in whole if erasure.is_open), None)
    # A memory forgotten after the account was erased is a new row at the provider.
    confirmed_whole = [
        case((erasure.confirmed_at >= _FORGOTTEN, erasure.id), else_=null())
        for erasure in whole
        if not erasure.is_open
    ]
    first = func.coalesce(
        first_naming(_OPEN),
        bindparam("open_whole", open_whole, type_=c.id.type),
        first_naming(c.confirmed_at.is_not(None) & c.withdrawn_at.is_(None)),
        *confirmed_whole,
    )
    await tx.run(requests.update().where(which).values(erasure_id=first))
