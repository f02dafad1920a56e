"""The request routes."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from forgetwatch.api.fields import Body, Cursor, Force, Limit, Moment, Number, past
from forgetwatch.api.gate import TheCaller, TheDaemon
from forgetwatch.config.fields import Control, Line, Name, Topic
from forgetwatch.rules.request import Subject
from forgetwatch.views import requests as views
from forgetwatch.views import timelines
from forgetwatch.views.fields import Page
from forgetwatch.views.requests import RequestView
from forgetwatch.views.timelines import Timeline
from forgetwatch.watch import actions, forgetting, intake
from forgetwatch.watch.changes import changing
from forgetwatch.watch.context import Context
from forgetwatch.watch.intake import Intake
from forgetwatch.words import MAX_ID, State

router = APIRouter(prefix="/v1/requests", tags=["requests"])


class Named(Body):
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


class NewRequest(Named):
    action: Literal["forget", "track"]
    force: bool = False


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
            (taken,) = await intake.track(changes, intake.prepare(ctx, [given]), "api", bulk=False)
    response.status_code = 201 if taken.created else 200
    return await views.one(ctx, taken.request.id)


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
