"""Streamable HTTP for the SDK, with a size limit and with the cause of each failure kept."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client

from forgetwatch import http_client
from forgetwatch.errors import Failure
from forgetwatch.targets.tools import Endpoint
from forgetwatch.words import Reason

Report = Callable[[Failure], None]


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, max_reply: int, report: Report) -> None:
        self._response, self._left, self._report = response, max_reply, report

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._response.aiter_raw():
                self._left -= len(chunk)
                if self._left < 0:
                    self._report(Failure(Reason.REPLY_TOO_LARGE))
                    raise httpx2.ReadError("reply too large")
                yield chunk
        except httpx2.TransportError:
            self._report(Failure(Reason.PARTIAL_REPLY))
            raise

    async def aclose(self) -> None:
        await self._response.aclose()


class _Watching(httpx2.AsyncBaseTransport):
    """The SDK turns 401, 429 and 503 into one error, so the status is read before it does."""

    def __init__(self, server: Endpoint, max_reply: int, report: Report) -> None:
        self._server, self._max_reply, self._report = server, max_reply, report
        self._inner = httpx2.AsyncHTTPTransport(
            verify=http_client.tls_context(),
            proxy=http_client.proxy_for(server.url),
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # The optional GET stream and the closing DELETE may fail without harm.
        report = self._report if request.method == "POST" else lambda _: None
        try:
            response = await self._inner.handle_async_request(request)
        except httpx2.TransportError as error:
            report(Failure(Reason.UNREACHABLE, sent=not isinstance(error, httpx2.ConnectError)))
            raise
        status, headers = response.status_code, response.headers
        if headers.get("content-encoding", "identity").lower() != "identity":
            await response.aclose()
            report(Failure(Reason.UNREADABLE_REPLY))
            raise httpx2.ReadError("compressed reply")
        stream = _Limited(response, self._max_reply, report)
        if status < 300 or status in (307, 308):  # the SDK follows these within the origin
            if status >= 300:
                report(Failure(Reason.REDIRECTED))
            return httpx2.Response(status, headers=headers, stream=stream)
        try:
            body = b"".join([chunk async for chunk in stream])
        finally:
            await stream.aclose()
        if status == 404 and request.url != httpx2.URL(self._server.url):
            report(Failure(Reason.REDIRECTED))  # and to nowhere
        elif failure := self._server.refusal(status, headers, body):
            report(failure)
        return httpx2.Response(status, headers=headers, content=body)

    async def aclose(self) -> None:
        await self._inner.aclose()


@asynccontextmanager
async def transport(server: Endpoint, max_reply: int, report: Report) -> AsyncIterator[Any]:
    client = httpx2.AsyncClient(
        transport=_Watching(server, max_reply, report),
        headers={**http_client.HEADERS, **server.headers},
        timeout=None,
        trust_env=False,
    )
    async with (
        client,
        streamable_http_client(
            server.url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams
