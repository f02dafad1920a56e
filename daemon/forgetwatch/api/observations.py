"""What others saw, and hand in: the hook, `doctor` and `scan`."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import Field

from forgetwatch.api.fields import Body, Number
from forgetwatch.api.gate import TheCaller, TheDaemon
from forgetwatch.config.fields import Name
from forgetwatch.residue import Finding
from forgetwatch.targets.replies import Memory
from forgetwatch.views import requests as views
from forgetwatch.views.requests import RequestView
from forgetwatch.watch import leftovers
from forgetwatch.watch.assistant import Epoch, Forget
from forgetwatch.watch.changes import changing
from forgetwatch.words import MAX_BATCH, Reason

router = APIRouter(prefix="/v1", tags=["observations"])


class SeenMemory(Body):
    id: Annotated[str, Field(min_length=1, max_length=1000)]
    text: str = ""
    receipts: Annotated[tuple[str, ...], Field(max_length=100)] = ()
    scope: Annotated[str, Field(pattern=r"^[^\x00-\x1f]{0,200}$")] | None = None
    source: str | None = None
    created_at: Annotated[str, Field(max_length=200)] | None = None


class Recall(Body):
    target: Name
    by: Literal["assistant", "doctor"]
    query: Annotated[str, Field(max_length=10_000)] | None = None
    memories: Annotated[list[SeenMemory], Field(max_length=MAX_BATCH, fail_fast=True)]
    at: Epoch | None = None
    took_seconds: Annotated[float, Field(ge=0, le=3600)] = 0


class Forgotten(Forget, Body):
    pass


class Scanned(Body):
    path: Annotated[str, Field(max_length=4096)]
    result: Literal["text", "words", "clean", "unreadable"]
    detail: Annotated[str, Field(max_length=200)] | None = None


class Scan(Body):
    files: Annotated[list[Scanned], Field(max_length=10_000, fail_fast=True)]


@router.post("/observations/recall", status_code=204)
async def recall(body: Recall, daemon: TheDaemon) -> None:
    """A reply to match against the watch list. Its texts are compared, and never stored."""
    memories = [Memory(**dict(memory)) for memory in body.memories]
    # By the sender's time: a reply that is handed in after a forget may be from before it.
    now = daemon.ctx.clock.now()
    began = min(body.at or now, now) - body.took_seconds
    if body.by == "assistant":
        await daemon.assistant.recalled(body.target, body.query, memories, began)
    else:
        daemon.ctx.setup(body.target)
        await daemon.watchers[body.target].matcher.told(
            memories, body.by, Reason.RETURNED_BY_RECALL, began
        )


@router.post("/observations/forget", status_code=204)
async def forget(body: Forgotten, daemon: TheDaemon) -> None:
    """A forget that the assistant made, and that the provider confirmed."""
    await daemon.assistant.forgot(body)


@router.post("/requests/{id}/scan")
async def scan(id: Number, body: Scan, daemon: TheDaemon, caller: TheCaller) -> RequestView:
    """The result of a scan for leftover bytes. The phrase itself is never sent."""
    async with changing(daemon.ctx, caller.actor) as changes:
        await views.load(changes.tx, id, watched=True)
        await leftovers.record(changes, id, [Finding(**dict(one)) for one in body.files])
    return await views.one(daemon.ctx, id)
