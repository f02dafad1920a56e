"""The report route."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from forgetwatch.api.fields import Moment, moment
from forgetwatch.api.gate import TheDaemon
from forgetwatch.config.fields import Name
from forgetwatch.errors import Refused
from forgetwatch.evidence import formats
from forgetwatch.evidence.report import Coverage
from forgetwatch.views.fields import END

router = APIRouter(prefix="/v1", tags=["reports"])

Id = Annotated[int | None, Query(ge=1, lt=END)]


class _Download(StreamingResponse):
    """Stops between pieces when the caller leaves, and always ends the report's snapshot.

    Starlette would cancel it inside a query, or abandon it, and an open snapshot holds up wipes.
    """

    def __init__(self, first: bytes, rest: AsyncGenerator[bytes], form: formats.Format) -> None:
        headers = {"content-disposition": f'attachment; filename="forgetwatch-report.{form}"'}
        super().__init__(rest, headers=headers, media_type=formats.FORMS[form].media_type)
        self._first, self._rest = first, rest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def while_wanted() -> AsyncIterator[bytes]:
            yield self._first
            async for piece in self._rest:
                if await Request(scope, receive).is_disconnected():
                    return
                yield piece

        self.body_iterator = while_wanted()
        async with aclosing(self._rest):
            await self.stream_response(send)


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
    pieces = formats.stream(ctx, Coverage(request, erasure, target, start, end), format)
    return _Download(await anext(pieces), pieces, format)
