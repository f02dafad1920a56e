"""Requests as they are shown."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from forgetwatch import advice
from forgetwatch.errors import Refused
from forgetwatch.rules.request import Request, can_acknowledge
from forgetwatch.store import lookalikes, requests, targets
from forgetwatch.store.database import Tx
from forgetwatch.targets.cairn_replies import hosted_id
from forgetwatch.views.fields import END, Page, Time
from forgetwatch.watch.context import Context
from forgetwatch.words import Outcome, Reason, State

SEARCHED = 5000


class LookalikeView(BaseModel):
    memory_id: str
    source: str | None
    created_at: str | None
    seen_at: Time
    acknowledged_at: Time | None


class RequestView(BaseModel):
    id: int
    target: str
    memory_id: str | None
    state: State
    reason: Reason
    next_step: str | None
    topic: str | None
    scope: dict[str, str] | None
    control_id: str | None
    action: str
    outcome: Outcome | None
    baseline: bool
    baseline_read: str | None
    baseline_rank: int | None
    run: dict[str, Any] | None
    sightings: int
    can_acknowledge: bool
    lookalikes: list[LookalikeView]
    residue: dict[str, Any] | None
    erasure_id: int | None
    created_at: Time
    baseline_at: Time | None
    forgotten_at: Time | None
    checked_at: Time | None
    next_check_at: Time | None
    sighted_at: Time | None
    ended_at: Time | None


async def show(
    ctx: Context, tx: Tx, batch: Sequence[Request], *, topics: bool
) -> list[RequestView]:
    similar = defaultdict(list)
    for one in await lookalikes.of_requests(tx, [request.id for request in batch]):
        memory_id, source, created_at = ctx.keys.unseal(one.sealed)
        similar[one.request_id].append(
            LookalikeView(
                memory_id=memory_id,
                source=source,
                created_at=created_at,
                seen_at=one.seen_at,
                acknowledged_at=one.acknowledged_at,
            )
        )
    views = []
    for request in batch:
        subject = ctx.subject(request)
        views.append(
            RequestView(
                id=request.id,
                target=request.target,
                memory_id=subject.memory_id,
                state=request.state,
                reason=request.reason,
                next_step=advice.for_state(request.state, request.reason),
                topic=(subject.topic or None) if topics else None,
                scope=subject.scope,
                control_id=subject.control_id,
                action=request.action,
                outcome=request.outcome,
                baseline=request.baseline_at is not None,
                baseline_read=request.baseline_read,
                baseline_rank=request.baseline_rank,
                run=request.run(),
                sightings=request.sightings,
                can_acknowledge=can_acknowledge(request),
                lookalikes=similar[request.id],
                residue=json.loads(request.residue) if request.residue else None,
                erasure_id=request.erasure_id,
                created_at=request.created_at,
                baseline_at=request.baseline_at,
                forgotten_at=request.forgotten_at,
                checked_at=request.run_last,
                next_check_at=request.next_due,
                sighted_at=request.sighted_at,
                ended_at=request.ended_at,
            )
        )
    return views


async def load(tx: Tx, request_id: int, *, watched: bool = False) -> Request:
    found = await requests.by_ids(tx, [request_id])
    if not found:
        raise Refused("unknown_request", f"there is no request {request_id}", 404)
    if watched and found[0].ended_at is not None:
        raise Refused("watch_ended", "the watch has ended; track the memory again to resume it")
    return found[0]


async def one(ctx: Context, request_id: int, *, topics: bool = True) -> RequestView:
    async with ctx.database.read() as tx:
        return (await show(ctx, tx, [await load(tx, request_id)], topics=topics))[0]


async def page(
    ctx: Context,
    *,
    target: str | None = None,
    state: State | None = None,
    memory_id: str | None = None,
    search: str | None = None,
    cursor: int | None = None,
    limit: int = 100,
    topics: bool = True,
) -> Page[RequestView]:
    """Newest first.

    IDs and topics are encrypted, so `search` finds a whole ID or a request's number anywhere, but
    part of an ID or topic only among the newest `SEARCHED` requests.
    """
    before = cursor or END
    async with ctx.database.read() as tx:
        names = [target] if target else list(await targets.every(tx))
        filtered, states = names if target or state else None, [state] if state else list(State)
        if wanted := memory_id or search:
            spellings = {wanted, hosted_id(wanted)}
            keys = [ctx.keys.memory_key(name, one) for name in names for one in spellings]
            found = await requests.by_keys(tx, keys)
            if search and not memory_id and not found:
                found = await _search(ctx, tx, search, topics=topics)
            found = [r for r in found if r.id < before and r.state in states and r.target in names]
            found = sorted(found, key=lambda request: -request.id)[: limit + 1]
        else:
            found = await requests.page(tx, filtered, states, before, limit + 1)
        items = await show(ctx, tx, found[:limit], topics=topics)
    return Page(items=items, next=str(items[-1].id) if len(found) > limit else None)


async def _search(ctx: Context, tx: Tx, text: str, *, topics: bool) -> list[Request]:
    ids, wanted = set(), text.casefold()
    if text.isdecimal() and len(text) < 18:
        ids.add(int(text))
    for number, sealed in await requests.newest_sealed(tx, SEARCHED):
        memory_id, topic, *_ = ctx.keys.unseal(sealed)
        if wanted in (memory_id or "").casefold() or (
            topics and wanted in (topic or "").casefold()
        ):
            ids.add(number)
    return await requests.by_ids(tx, sorted(ids))
