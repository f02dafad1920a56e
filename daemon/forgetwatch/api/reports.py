"""The report route."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from forgetwatch.api.fields import Moment, moment
from forgetwatch.api.gate import TheDaemon
from forgetwatch.config.fields import Name
from forgetwatch.errors import Refused
from forgetwatch.evidence import formats
from forgetwatch.evidence.report import Coverage
from forgetwatch.views.fields import END

router = APIRouter(prefix="/v1", tags=["reports"])

Id = Annotated[int | None, Query(ge=1, lt=END)]


@router.get(
    "/report",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/json": {}, "text/html": {}, "text/csv": {}}}},
)
async def report(
    daemon: TheDaemon,
    format: formats.Format = "json",
    request: Id = None,
    erasure: Id = None,
    target: Name | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
) -> StreamingResponse:
    """One request, one erasure, or all that were open from `since` to just before `until`."""
    ctx = daemon.ctx
    if sum(map(bool, (request, erasure, target or since or until))) > 1:
        raise Refused("invalid", "ask for one request, one erasure, or a period", 422)
    start, end = moment(ctx, "since", since), moment(ctx, "until", until)
    if start is not None and end is not None and end <= start:
        raise Refused("invalid", "until must be after since", 422)
    pieces = await formats.stream(ctx, Coverage(request, erasure, target, start, end), format)
    headers = {"content-disposition": f'attachment; filename="forgetwatch-report.{format}"'}
    return StreamingResponse(pieces, media_type=formats.FORMS[format].media_type, headers=headers)
