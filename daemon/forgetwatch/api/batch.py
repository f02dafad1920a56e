"""The route that tracks many memories at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, Field

from forgetwatch.api.fields import Body, Moment, past
from forgetwatch.api.gate import TheCaller, TheDaemon
from forgetwatch.api.requests import Named
from forgetwatch.chunks import chunks
from forgetwatch.config.fields import Line
from forgetwatch.errors import Refused
from forgetwatch.watch import intake, purge_intake
from forgetwatch.watch.changes import changing
from forgetwatch.watch.context import Context
from forgetwatch.watch.intake import Prepared
from forgetwatch.watch.purge_intake import Requested
from forgetwatch.words import MAX_TRACKED

router = APIRouter(prefix="/v1/requests", tags=["requests"])

_AT_A_TIME = 100
# Validation holds the loop, so it must not begin before the driver has the commit.
_COMMIT_SENT_WITHIN = 0.003


class Tracked(Named):
    action: Literal["track"] = "track"
    erasure_requested_at: Moment | None = None
    reference: Line | None = None


class Batch(Body):
    requests: Annotated[list[Tracked], Field(max_length=MAX_TRACKED, fail_fast=True)]


class BatchResult(BaseModel):
    created: int
    known: int
    ids: list[int]


async def _turn(daemon: TheDaemon) -> AsyncIterator[ExitStack]:
    """A batch is validated while the one before it commits, when the loop would else be idle."""
    await daemon.ctx.batch_turn.acquire()
    with ExitStack() as turn:
        turn.callback(daemon.ctx.batch_turn.release)
        yield turn


@router.post("/batch")
async def create_many(
    body: Batch,
    request: Request,
    daemon: TheDaemon,
    caller: TheCaller,
    turn: Annotated[ExitStack, Depends(_turn, scope="function")],
) -> BatchResult:
    """Track up to 10,000 memories: all or nothing. Known IDs are left as they are."""
    # FastAPI would keep both forms of the rows until the answer: thrice the memory of the result.
    (await request.json()).clear()
    prepared, requested = await _prepare(daemon.ctx, body.requests)
    body.requests.clear()
    async with changing(daemon.ctx, caller.actor) as changes:
        # In this order, a new request is given its erasure once, and not again.
        await purge_intake.record_from_register(changes, requested)
        taken = await intake.track(changes, prepared, "batch", bulk=True)
        later = asyncio.get_running_loop().call_later
        changes.before_commit = lambda: later(_COMMIT_SENT_WITHIN, turn.close)
    created = sum(one.created for one in taken)
    ids = [one.request.id for one in taken]
    return BatchResult(created=created, known=len(taken) - created, ids=ids)


async def _prepare(ctx: Context, rows: list[Tracked]) -> tuple[list[Prepared], list[Requested]]:
    prepared: list[Prepared] = []
    requested = []
    for some in chunks(rows, _AT_A_TIME):
        intakes = []
        for place, row in enumerate(some, len(prepared)):
            try:
                intakes.append(one := row.intake(ctx))
                if at := row.erasure_requested_at and past(
                    ctx, "erasure_requested_at", row.erasure_requested_at
                ):
                    memory_id = one.subject.memory_id or ""
                    requested.append(Requested(one.target, memory_id, at, row.reference))
                elif row.reference:
                    raise Refused("invalid", "reference needs erasure_requested_at", 422)
            except Refused as why:
                raise Refused(why.code, f"requests.{place}: {why}", why.status) from None
        prepared += intake.prepare(ctx, intakes)
        await asyncio.sleep(0)  # Rounds and alerts go on.
    return prepared, requested
