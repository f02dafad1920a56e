"""Reading and writing requests."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from itertools import tee
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Executable, bindparam, case, func, select, union_all

from forgetwatch.chunks import chunks
from forgetwatch.rules.request import Request
from forgetwatch.store.bulk import Insert, Update
from forgetwatch.store.database import Tx
from forgetwatch.store.tables import requests
from forgetwatch.words import Outcome, Reason, State

c = requests.c
_NAMES = [field.name for field in fields(Request)]
_ALL = select(*(c[name] for name in _NAMES))
_STATES = {None: None} | {state.value: state for state in State}
_REASONS = {None: None} | {reason.value: reason for reason in Reason}
_AT_INTAKE, _LATER = _NAMES[: _NAMES.index("outcome")], _NAMES[_NAMES.index("outcome") :]
_CHANGING = [name for name in _NAMES if name not in ("id", "target", "key", "erasure_id")]
_EVERY_CHECK = [
    *("revision", "step", "failures", "is_new", "next_due", "unchecked_since"),
    *("run_last", "run_gap", "run_count", "run_full_pages", "sightings", "sighted_at"),
]
_INSERT = Insert(requests, _AT_INTAKE, counted=True)
_save, _save_check = Update(requests, _CHANGING), Update(requests, _EVERY_CHECK)
_first_fields, _later_fields = attrgetter(*_AT_INTAKE), attrgetter(*_LATER)
_UNSET = (None,) * len(_LATER)
snapshot = attrgetter(*(name for name in _CHANGING if name not in _EVERY_CHECK))
"""The fields that a check with an unchanged verdict leaves alone."""
save_key = Update(requests, ["key"])


async def add(tx: Tx, batch: Iterable[Request]) -> None:
    first, again = tee(batch)
    await tx.many(_INSERT, map(_first_fields, first))
    await _save(tx, [request for request in again if _later_fields(request) != _UNSET])


async def save(tx: Tx, edited: Iterable[tuple[Request, object]]) -> None:
    """Each request comes with its `snapshot` from before the edit."""
    checked: list[Request] = []
    changed: list[Request] = []
    for request, before in edited:
        request.revision += 1
        (checked if snapshot(request) == before else changed).append(request)
    await _save_check(tx, checked)
    await _save(tx, changed)


def _request(row: Sequence[Any]) -> Request:
    request: Any = Request(*row)
    request.state, request.reason = _STATES[request.state], _REASONS[request.reason]
    request.verdict = _STATES[request.verdict]
    request.verdict_reason = _REASONS[request.verdict_reason]
    request.outcome = request.outcome and Outcome(request.outcome)
    made: Request = request
    return made


async def _load(tx: Tx, statement: Executable, **values: Any) -> list[Request]:
    return list(map(_request, await tx.rows(statement, **values)))


_BY_IDS = _ALL.where(c.id.in_(bindparam("some", expanding=True))).order_by(c.id)
_BY_KEYS = _ALL.where(c.key.in_(bindparam("some", expanding=True)))
_KNOWN = select(c.key).where(c.key.in_(bindparam("some", expanding=True)))
_WATCHED = _KNOWN.where(c.gone_at.is_not(None), c.ended_at.is_(None))
_SEALED_IF_GONE = select(c.id, c.sealed).where(
    c.id.in_(bindparam("some", expanding=True)), c.gone_at.is_not(None)
)
_REVISIONS = select(c.id, c.revision, c.erasure_id).where(
    c.id.in_(bindparam("some", expanding=True))
)
_IN_LANE = (c.target == bindparam("target"), c.is_new == bindparam("is_new"))
_DUE = (
    _ALL.where(*_IN_LANE, c.next_due <= bindparam("until"))
    .order_by(c.next_due)
    .limit(bindparam("limit"))
    .offset(bindparam("offset"))
)
_NEXT_DUE = select(
    *(
        select(func.min(c.next_due))
        .where(c.target == bindparam("target"), c.is_new == is_new, c.next_due.is_not(None))
        .scalar_subquery()
        for is_new in (True, False)
    )
)


async def next_id(tx: Tx) -> int:
    return int(await tx.value(select(func.max(c.id))) or 0) + 1


async def by_ids(tx: Tx, ids: Sequence[int]) -> list[Request]:
    return [found for some in chunks(ids) for found in await _load(tx, _BY_IDS, some=some)]


async def sealed_if_gone(tx: Tx, ids: Sequence[int]) -> list[Sequence[Any]]:
    return [row for some in chunks(ids) for row in await tx.rows(_SEALED_IF_GONE, some=some)]


async def by_keys(tx: Tx, keys: Sequence[bytes]) -> list[Request]:
    return [found for some in chunks(keys) for found in await _load(tx, _BY_KEYS, some=some)]


async def watched_keys(tx: Tx, keys: Sequence[bytes]) -> list[bytes]:
    """Those of memories that count as forgotten, and are still under watch."""
    return [row[0] for some in chunks(keys) for row in await tx.rows(_WATCHED, some=some)]


async def known_keys(tx: Tx, keys: Sequence[bytes]) -> set[bytes]:
    return {row[0] for some in chunks(keys) for row in await tx.rows(_KNOWN, some=some)}


async def changed(tx: Tx, batch: Sequence[Request]) -> dict[int, Request]:
    """The current form of those that were written since they were read."""
    known = {request.id: (request.revision, request.erasure_id) for request in batch}
    ids = [
        id_
        for some in chunks(list(known))
        for id_, revision, erasure_id in await tx.rows(_REVISIONS, some=some)
        if known[id_] != (revision, erasure_id)
    ]
    return {request.id: request for request in await by_ids(tx, ids)}


class NextDue(NamedTuple):
    new: float | None
    old: float | None


async def next_due(tx: Tx, target: str) -> NextDue:
    return NextDue(*(await tx.rows(_NEXT_DUE, target=target))[0])


async def due(
    tx: Tx, target: str, *, is_new: bool, until: float, limit: int, offset: int
) -> list[Request]:
    return await _load(
        tx, _DUE, target=target, is_new=is_new, until=until, limit=limit, offset=offset
    )


async def page(
    tx: Tx, targets: Sequence[str] | None, states: Sequence[State], before: int, limit: int
) -> list[Request]:
    """Newest first. `targets` is None for no filter at all."""
    if targets is None:
        return await _load(tx, _ALL.where(c.id < before).order_by(c.id.desc()).limit(limit))
    ids: list[int] = []
    for target in targets:
        # Each part is one short walk along the index; a single query would sort every match.
        parts = [
            select(
                select(c.id)
                .where(c.target == target, c.state == state.value, c.id < before)
                .order_by(c.id.desc())
                .limit(limit)
                .subquery()
            )
            for state in states
        ]
        ids += [row.id for row in await tx.rows(union_all(*parts))]
    return (await by_ids(tx, sorted(ids)[-limit:]))[::-1]


async def newest_sealed(tx: Tx, limit: int) -> list[tuple[int, bytes]]:
    newest = select(c.id, c.sealed).order_by(c.id.desc()).limit(limit)
    return [(row[0], row[1]) for row in await tx.rows(newest)]


async def in_state(
    tx: Tx, target: str, state: State, *, after: int = 0, limit: int
) -> list[Request]:
    found = _ALL.where(c.target == target, c.state == state.value, c.id > after)
    return await _load(tx, found.order_by(c.id).limit(limit))


async def active_in(
    tx: Tx, target: str | None, start: float, end: float, *, after: int, limit: int
) -> list[Request]:
    """Those under watch at some time between `start` and `end`."""
    found = _ALL.where(c.id > after, c.created_at < end, func.coalesce(c.ended_at, end) >= start)
    if target:
        # The concatenation keeps SQLite off the target's indexes, none of which is in ID order.
        found = found.where(c.target + "" == target)
    return await _load(tx, found.order_by(c.id).limit(limit))


async def count_in_state(tx: Tx, target: str, state: State) -> int:
    return int(
        await tx.value(select(func.count()).where(c.target == target, c.state == state.value))
    )


class Count(NamedTuple):
    target: str
    state: str
    requests: int
    with_erasure: int


async def counts(tx: Tx) -> list[Count]:
    grouped = select(c.target, c.state, func.count(), func.count(c.erasure_id))
    return list(map(Count._make, await tx.rows(grouped.group_by(c.target, c.state))))


_LATE = select(func.count()).where(
    c.target == bindparam("target"), c.is_new.in_([True, False]), c.next_due < bindparam("before")
)
_LONGEST_UNCHECKED = select(func.min(c.unchecked_since)).where(
    c.target == bindparam("target"), c.unchecked_since.is_not(None)
)
_LONGEST_UNSURE = (
    select(c.unsure_since, c.verdict_reason)
    .where(c.target == bindparam("target"), c.unsure_since.is_not(None))
    .order_by(c.unsure_since)
    .limit(1)
)


async def count_late(tx: Tx, target: str, before: float) -> int:
    return int(await tx.value(_LATE, target=target, before=before))


async def longest_unchecked(tx: Tx, target: str) -> float | None:
    """None if nothing is under watch there."""
    since: float | None = await tx.value(_LONGEST_UNCHECKED, target=target)
    return since


async def longest_unsure(tx: Tx, target: str) -> tuple[float, Reason] | None:
    row = await tx.one(_LONGEST_UNSURE, target=target)
    return (row.unsure_since, Reason(row.verdict_reason)) if row else None


async def bring_forward(tx: Tx, target: str, step: int, now: float, limit: int) -> None:
    """Make due now some of those whose gap has stopped growing, latest due first."""
    waiting = select(c.id).where(c.target == target, ~c.is_new, c.next_due > now, c.step >= step)
    chosen = waiting.order_by(c.next_due.desc()).limit(limit)
    await tx.run(requests.update().where(c.id.in_(chosen)).values(next_due=now))


async def retry_unsure(tx: Tx, target: str, now: float) -> None:
    unsure = requests.update().where(c.target == target, c.unsure_since.is_not(None))
    await tx.run(unsure.values(next_due=case((c.next_due > now, now), else_=c.next_due)))


async def rebind(tx: Tx, target: str, binding: str, now: float) -> int:
    moved = requests.update().where(c.target == target, c.binding != binding, c.ended_at.is_(None))
    return await tx.run(moved.values(binding=binding, next_due=now, revision=c.revision + 1))


async def shift_times(tx: Tx, seconds: float) -> None:
    await tx.run(
        requests.update()
        .where(c.ended_at.is_(None))
        .values(
            next_due=c.next_due + seconds,
            unchecked_since=c.unchecked_since + seconds,
            unsure_since=c.unsure_since + seconds,
            revision=c.revision + 1,
        )
    )
