"""Choosing and downloading a report."""

from fastapi import APIRouter, Request, Response

from forgetwatch.api import reports as api
from forgetwatch.api.fields import Body, Moment
from forgetwatch.api.gate import TheDaemon
from forgetwatch.config.fields import Name
from forgetwatch.evidence.formats import Format
from forgetwatch.evidence.report import LIMITS
from forgetwatch.page.guards import validate
from forgetwatch.page.rendering import render
from forgetwatch.views import status

router = APIRouter(prefix="/reports")


class Download(Body):
    format: Format
    request: api.Id = None
    erasure: api.Id = None
    target: Name | None = None
    since: Moment | None = None
    until: Moment | None = None


@router.get("")
async def form(request: Request, daemon: TheDaemon) -> Response:
    taken = await status.take(daemon.ctx, daemon.tally)
    return render(request, "reports.html", status=taken, limits=LIMITS)


@router.get("/download")
async def download(request: Request, daemon: TheDaemon) -> Response:
    # A form also sends the fields that were left empty.
    filled = {name: value for name, value in request.query_params.items() if value}
    return await api.report(daemon, **dict(validate(Download, filled)))
