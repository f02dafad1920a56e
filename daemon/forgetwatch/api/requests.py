"""The request routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from forgetwatch.api.fields import Body, Cursor, Force, Limit, Moment, Number, past
from forgetwatch.api.gate import TheCaller, TheDaemon
from forgetwatch.config.fields import Control, Line, Name, Topic
from forgetwatch.errors import Refused
from forgetwatch.rules.request import Subject
from forgetwatch.views import requests as views
from forgetwatch.views import timelines
from forgetwatch.views.fields import Page
from forgetwatch.views.requests import RequestView
from forgetwatch.views.timelines import Timeline
from forgetwatch.watch import actions, forgetting, intake, purges
from forgetwatch.watch.changes import changing
from forgetwatch.watch.context import Context
from forgetwatch.watch.intake import Intake
from forgetwatch.words import MAX_ID, MAX_TRACKED, State

router = APIRouter(prefix="/v1/requests", tags=["requests"])

# Validation holds the loop, so it must not begin before the driver has the commit.
_COMMIT_SENT_WITHIN = 0.003


class _Named(Body):
    target: Name
    memory_id: Line
    topic: Topic | None = None
    scope: Annotated[dict[Name, Line], Field(max_length=16)] | None = None
    control: Control | None = None
    forgotten_at: Moment | None = None

    def intake(self, ctx: Context) -> Intake:
        own = (self.control.id, self.control.topic) if self.control else ()
        subject = Subject(self.memory_id, self.topic, self.scope or None, *own)
        at = past(ctx, "forgotten_at", self.forgotten_at) if self.forgotten_at else None
        return Intake(self.target, intake.admit(ctx, self.target, subject), at)


class NewRequest(_Named):
    action: Literal["forget", "track"]
    force: bool = False


class Tracked(_Named):
    action: Literal["track"] = "track"
    erasure_requested_at: Moment | None = None
    reference: Line | None = None


class Batch(Body):
    requests: Annotated[list[Tracked], Field(max_length=MAX_TRACKED, fail_fast=True)]


class BatchResult(BaseModel):
    created: int
    known: int
    ids: list[int]


class NewTopic(Body):
    topic: Topic


@router.post(
    "", status_code=201, responses={200: {"model": RequestView, "description": "The ID was known"}}
)
async def create(
    body: NewRequest, daemon: TheDaemon, caller: TheCaller, response: Response
) -> RequestView:
    """Forget a memory and watch it, or watch one that was forgotten elsewhere."""
    ctx = daemon.ctx
    given = body.intake(ctx)
    if body.action == "forget":
        watcher = daemon.watchers[body.target]
        taken = await forgetting.forget(ctx, watcher, caller.actor, given.subject, force=body.force)
    else:
        async with changing(ctx, caller.actor) as changes:
            (taken,) = await intake.track(changes, [given], "api", bulk=False)
    response.status_code = 201 if taken.created else 200
    return await views.one(ctx, taken.request.id)


async def _turn(daemon: TheDaemon) -> AsyncIterator[ExitStack]:
    """A batch is validated while the one before it commits, when the loop would else be idle."""
    await daemon.ctx.batch_turn.acquire()
    with ExitStack() as turn:
        turn.callback(daemon.ctx.batch_turn.release)
        yield turn


@router.post("/batch")
async def create_many(
    body: Batch,
    daemon: TheDaemon,
    caller: TheCaller,
    turn: Annotated[ExitStack, Depends(_turn, scope="function")],
) -> BatchResult:
    """Track up to 10,000 memories: all or nothing. Known IDs are left as they are."""
    ctx = daemon.ctx
    intakes, requested = [], []
    for place, row in enumerate(body.requests):
        if place % 100 == 99:
            await asyncio.sleep(0)  # Rounds and alerts go on.
        try:
            intakes.append(one := intake.prepared(ctx, row.intake(ctx)))
            if at := row.erasure_requested_at and past(
                ctx, "erasure_requested_at", row.erasure_requested_at
            ):
                requested.append((one.target, one.subject.memory_id or "", at, row.reference))
            elif row.reference:
                raise Refused("invalid", "reference needs erasure_requested_at", 422)
        except Refused as refused:
            raise Refused(refused.code, f"requests.{place}: {refused}", refused.status) from None
    async with changing(ctx, caller.actor) as changes:
        taken = await intake.track(changes, intakes, "batch", bulk=True)
        await purges.record_from_register(changes, requested)
        later = asyncio.get_running_loop().call_later
        changes.before_commit = lambda: later(_COMMIT_SENT_WITHIN, turn.close)
    created = sum(one.created for one in taken)
    ids = [one.request.id for one in taken]
    return BatchResult(created=created, known=len(taken) - created, ids=ids)


@router.get("")
async def list_requests(
    daemon: TheDaemon,
    caller: TheCaller,
    target: Name | None = None,
    state: State | None = None,
    memory_id: Annotated[str | None, Query(max_length=MAX_ID)] = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Page[RequestView]:
    """Newest first."""
    return await views.page(
        daemon.ctx,
        target=target,
        state=state,
        memory_id=memory_id,
        cursor=cursor,
        limit=limit,
        topics=caller.may_write,
    )


@router.get("/{id}")
async def get(id: Number, daemon: TheDaemon, caller: TheCaller) -> RequestView:
    return await views.one(daemon.ctx, id, topics=caller.may_write)


@router.get("/{id}/history")
async def history(id: Number, daemon: TheDaemon) -> Page[dict[str, object]]:
    """Oldest first, whole."""
    async with daemon.ctx.database.read() as tx:
        await views.load(tx, id)
        entries: Timeline = (await timelines.of_requests(tx, [id]))[id]
    return Page(items=entries, next=None)


@router.patch("/{id}")
async def change_topic(
    id: Number, body: NewTopic, daemon: TheDaemon, caller: TheCaller
) -> RequestView:
    """The old baseline does not vouch for the new topic."""
    await actions.change_topic(daemon.ctx, caller.actor, id, body.topic)
    return await views.one(daemon.ctx, id)


@router.post("/{id}/check")
async def check(id: Number, daemon: TheDaemon) -> RequestView:
    """Run a round now. It does not count against `daily_calls`."""
    await actions.check(daemon.ctx, daemon.watchers, id)
    return await views.one(daemon.ctx, id)


@router.post("/{id}/ack")
async def acknowledge(id: Number, daemon: TheDaemon, caller: TheCaller) -> RequestView:
    """Close a sighting that a clean round has followed, or accept the lookalikes seen so far."""
    await actions.acknowledge(daemon.ctx, caller.actor, id)
    return await views.one(daemon.ctx, id)


@router.post("/{id}/stop")
async def stop(
    id: Number, daemon: TheDaemon, caller: TheCaller, body: Force | None = None
) -> RequestView:
    """End the watch, and wipe its topic and fingerprint."""
    await actions.stop(daemon.ctx, caller.actor, id, force=bool(body and body.force))
    return await views.one(daemon.ctx, id)
