"""The erasure routes."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from forgetwatch.api.fields import Body, Cursor, Limit, Moment, Number, moment
from forgetwatch.api.gate import TheCaller, TheDaemon
from forgetwatch.config.fields import Line, Name
from forgetwatch.errors import Refused
from forgetwatch.evidence import letter
from forgetwatch.rules.durations import parse_duration
from forgetwatch.views import erasures as views
from forgetwatch.views.erasures import ErasureView
from forgetwatch.views.fields import Page
from forgetwatch.watch import purge_intake, purges
from forgetwatch.watch.changes import changing
from forgetwatch.words import ErasureState

router = APIRouter(prefix="/v1/erasures", tags=["erasures"])


class NewErasure(Body):
    target: Name
    memory_ids: (
        Annotated[list[Line], Field(min_length=1, max_length=10_000, fail_fast=True)] | None
    ) = None
    """Leave out for the whole account."""
    requested_at: Moment | None = None
    reference: Line | None = None
    purge_within: Annotated[str, Field(max_length=32, examples=["60d"])] | None = None


class Confirmation(Body):
    reference: Line
    confirmed_at: Moment | None = None
    reply_digest: (
        Annotated[str, Field(pattern=r"^([a-z0-9-]{1,16}:)?[0-9a-fA-F]{32,128}$")] | None
    ) = None


class Withdrawal(Body):
    reason: Line


class Letter(BaseModel):
    text: str


@router.post("", status_code=201)
async def create(body: NewErasure, daemon: TheDaemon, caller: TheCaller) -> ErasureView:
    """Record a purge request that was sent to the provider. It starts the clock."""
    ctx = daemon.ctx
    try:
        within = None if body.purge_within is None else parse_duration(body.purge_within)
    except ValueError as error:
        raise Refused("invalid", f"purge_within: {error}", 422) from None
    at = moment(ctx, "requested_at", body.requested_at)
    async with changing(ctx, caller.actor) as changes:
        erasure = await purge_intake.record(
            changes, body.target, body.memory_ids, at, body.reference, within
        )
    return await views.one(ctx, erasure.id)


@router.get("")
async def list_erasures(
    daemon: TheDaemon,
    target: Name | None = None,
    state: ErasureState | None = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Page[ErasureView]:
    """Newest first."""
    return await views.page(daemon.ctx, target=target, state=state, cursor=cursor, limit=limit)


@router.get("/{id}")
async def get(id: Number, daemon: TheDaemon) -> ErasureView:
    return await views.one(daemon.ctx, id)


@router.post("/{id}/confirm")
async def confirm(
    id: Number, body: Confirmation, daemon: TheDaemon, caller: TheCaller
) -> ErasureView:
    """Record the provider's word that the purge is done."""
    at = moment(daemon.ctx, "confirmed_at", body.confirmed_at)
    await purges.confirm(daemon.ctx, caller.actor, id, body.reference, at, body.reply_digest)
    return await views.one(daemon.ctx, id)


@router.post("/{id}/withdraw")
async def withdraw(
    id: Number, body: Withdrawal, daemon: TheDaemon, caller: TheCaller
) -> ErasureView:
    """Withdraw a wrong entry. It stays in the history."""
    await purges.withdraw(daemon.ctx, caller.actor, id, body.reason)
    return await views.one(daemon.ctx, id)


@router.get("/{id}/letter")
async def draft_letter(id: Number, daemon: TheDaemon, language: letter.Language = "en") -> Letter:
    """The purge request, or the reminder once it is overdue."""
    erasure = await views.one(daemon.ctx, id, named=None)
    return Letter(text=letter.draft(erasure, language, daemon.ctx.config.time_zone))
