"""The list of requests, one request, and what can be done to it."""

from fastapi import APIRouter, Request, Response

from forgetwatch.api.fields import Body, Cursor, Number
from forgetwatch.api.gate import TheDaemon
from forgetwatch.config.fields import Line, Name
from forgetwatch.evidence.report import Coverage, Report
from forgetwatch.page.guards import Posted, Reader, Writer, validate
from forgetwatch.page.rendering import PAGE_SIZE, redirect, render
from forgetwatch.views import erasures, status
from forgetwatch.views import requests as views
from forgetwatch.watch import actions
from forgetwatch.words import State

router = APIRouter(prefix="/requests")


class Search(Body):
    words: Line | None = None
    target: Name | None = None
    state: State | None = None


@router.get("")
async def list_requests(
    request: Request,
    daemon: TheDaemon,
    session: Reader,
    target: Name | None = None,
    state: State | None = None,
    search: str | None = None,
    cursor: Cursor = None,
) -> Response:
    words = session.reveal(search) if search else None
    page = await views.page(
        daemon.ctx,
        target=target,
        state=state,
        search=words,
        cursor=cursor,
        limit=PAGE_SIZE,
        topics=session.caller.may_write,
    )
    return render(
        request,
        "requests.html",
        page=page,
        cursor=cursor,
        filters={"target": target, "state": state, "search": words and search},
        search_words=words,
        search_expired=bool(search) and words is None,
        searched=views.SEARCHED,
        targets=(await status.take(daemon.ctx, daemon.tally)).targets,
    )


@router.post("")
async def search_requests(request: Request, session: Reader, fields: Posted) -> Response:
    """Posted because the words may be a topic. It changes nothing, so viewers may."""
    asked = validate(Search, fields)
    hidden = asked.words and session.hide(asked.words)
    return redirect(request, "requests", target=asked.target, state=asked.state, search=hidden)


@router.get("/{id}")
async def show(id: Number, request: Request, daemon: TheDaemon, session: Reader) -> Response:
    ctx = daemon.ctx
    async with ctx.database.snapshot() as tx:
        stored = await views.load(tx, id)
        (view,) = await views.show(ctx, tx, [stored], topics=session.caller.may_write)
        # The runs, the history and the words on the purge are the report's own.
        (record,) = [one async for one in Report(ctx, tx, Coverage(id)).requests()]
        erasure = None
        if view.erasure_id:
            erasure = await erasures.show(ctx, tx, await erasures.load(tx, view.erasure_id), 1)
    return render(request, "request.html", one=view, record=record, erasure=erasure)


@router.post("/{id}/check")
async def check(id: Number, request: Request, daemon: TheDaemon, _: Writer, __: Posted) -> Response:
    await actions.check(daemon.ctx, daemon.watchers, id)
    return redirect(request, f"requests/{id}", done="checked")


@router.post("/{id}/ack")
async def acknowledge(
    id: Number, request: Request, daemon: TheDaemon, session: Writer, _: Posted
) -> Response:
    await actions.acknowledge(daemon.ctx, session.caller.actor, id)
    return redirect(request, f"requests/{id}", done="acknowledged")
