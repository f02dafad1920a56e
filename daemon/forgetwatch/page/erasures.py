"""The list of erasures, one erasure, and the forms that record and confirm one."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from forgetwatch.api import erasures as api
from forgetwatch.api.fields import Cursor, Number
from forgetwatch.api.gate import TheDaemon
from forgetwatch.config.fields import Name
from forgetwatch.errors import Refused
from forgetwatch.page.guards import Posted, Writer, validate
from forgetwatch.page.rendering import PAGE_SIZE, redirect, render
from forgetwatch.service.daemon import Daemon
from forgetwatch.views import erasures as views
from forgetwatch.views import requests, status, timelines
from forgetwatch.views.fields import END
from forgetwatch.words import ErasureState

router = APIRouter(prefix="/erasures")

_IDS_SHOWN = 100


@router.get("")
async def list_erasures(
    request: Request,
    daemon: TheDaemon,
    target: Name | None = None,
    state: ErasureState | None = None,
    cursor: Cursor = None,
) -> Response:
    page = await views.page(daemon.ctx, target=target, state=state, cursor=cursor, limit=PAGE_SIZE)
    filters = {"target": target, "state": state}
    return render(request, "erasures.html", page=page, cursor=cursor, filters=filters)


@router.get("/new")
async def form(
    request: Request,
    daemon: TheDaemon,
    _: Writer,
    about: Annotated[int | None, Query(alias="request", ge=1, lt=END)] = None,
) -> Response:
    fields = {}
    if about:
        one = await requests.one(daemon.ctx, about, topics=False)
        fields = {"target": one.target, "memory_ids": one.memory_id or ""}
    return await _form(request, daemon, fields)


@router.post("/new")
async def record(request: Request, daemon: TheDaemon, session: Writer, fields: Posted) -> Response:
    try:
        erasure = await api.create(_new_erasure(fields), daemon, session.caller)
    except Refused as refused:
        return await _form(request, daemon, fields, refused)
    return redirect(request, f"erasures/{erasure.id}", done="recorded")


@router.get("/{id}")
async def show(id: Number, request: Request, daemon: TheDaemon) -> Response:
    return await _erasure(request, daemon, id, {})


@router.post("/{id}/confirm")
async def confirm(
    id: Number, request: Request, daemon: TheDaemon, session: Writer, fields: Posted
) -> Response:
    try:
        await api.confirm(id, validate(api.Confirmation, fields), daemon, session.caller)
    except Refused as refused:
        return await _erasure(request, daemon, id, fields, refused)
    return redirect(request, f"erasures/{id}", done="confirmed")


def _new_erasure(fields: dict[str, str]) -> api.NewErasure:
    rest = dict(fields)
    # Not `splitlines`, which also splits at characters that an ID may hold.
    ids = [line.strip() for line in rest.pop("memory_ids", "").split("\n") if line.strip()]
    # To the API no IDs means the whole account, which a box left empty must not say by accident.
    if bool(rest.pop("whole_account", None)) == bool(ids):
        raise Refused("invalid", "list memory IDs or tick the whole account: one of the two", 422)
    return validate(api.NewErasure, rest | {"memory_ids": ids or None})


async def _form(
    request: Request, daemon: Daemon, fields: dict[str, str], refused: Refused | None = None
) -> Response:
    targets = (await status.take(daemon.ctx, daemon.tally)).targets
    code = refused.status if refused else 200
    return render(request, "new_erasure.html", code, targets=targets, fields=fields, error=refused)


async def _erasure(
    request: Request,
    daemon: Daemon,
    number: int,
    fields: dict[str, str],
    refused: Refused | None = None,
) -> Response:
    async with daemon.ctx.database.snapshot() as tx:
        one = await views.show(daemon.ctx, tx, await views.load(tx, number), _IDS_SHOWN)
        history = (await timelines.of_erasures(tx, [number]))[number]
    code = refused.status if refused else 200
    return render(
        request, "erasure.html", code, one=one, entries=history, fields=fields, error=refused
    )
