"""HTTP calls with a total deadline and a size limit. Redirects are never followed."""

import asyncio
import ssl
import urllib.request
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import aiohttp
import httpx
from yarl import URL

from forgetwatch import __version__
from forgetwatch.config.fields import is_loopback
from forgetwatch.errors import Failure
from forgetwatch.words import DAY, MINUTE, Reason

# A compressed reply could pass the size limit only once it was unpacked.
HEADERS = {"user-agent": f"forgetwatch/{__version__}", "accept-encoding": "identity"}

_KEPT = {b"retry-after", b"x-quota-reset"}


@cache
def tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()


def proxy_for(url: str) -> str | None:
    parts = httpx.URL(url)
    if is_loopback(parts.host) or urllib.request.proxy_bypass(parts.host):
        return None
    return urllib.request.getproxies().get(parts.scheme)


class Transport(httpx.AsyncBaseTransport):
    """aiohttp under httpx: httpx's own transport takes over twice the CPU for each call."""

    def __init__(
        self, url: str, headers: Mapping[str, str], timeout: float, max_reply: int
    ) -> None:
        self._timeout, self._max_reply, self._proxy = timeout, max_reply, proxy_for(url)
        # Not the session's own headers, which aiohttp would also send to a proxy.
        self._headers = {name.lower(): value for name, value in {**HEADERS, **headers}.items()}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls_context() if url.startswith("https") else True),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        try:
            async with (
                asyncio.timeout(self._timeout),
                self._session.request(
                    request.method,
                    URL(str(request.url), encoded=True),
                    headers=self._headers | dict(request.headers.multi_items()),
                    data=request.content or None,
                    allow_redirects=False,
                    proxy=self._proxy,
                ) as response,
            ):
                body = bytearray()
                while chunk := await response.content.readany():
                    body += chunk
                    if len(body) > self._max_reply:
                        raise Failure(Reason.REPLY_TOO_LARGE)
        except TimeoutError:
            raise Failure(Reason.TIMEOUT) from None
        except aiohttp.ClientConnectorError:
            raise Failure(Reason.UNREACHABLE, sent=False) from None
        except aiohttp.ClientPayloadError:
            raise Failure(Reason.PARTIAL_REPLY) from None
        except aiohttp.ClientResponseError:
            raise Failure(Reason.UNREADABLE_REPLY) from None
        except aiohttp.ClientError, OSError, ValueError:
            raise Failure(Reason.UNREACHABLE) from None
        if response.headers.get("content-encoding", "identity").lower() != "identity":
            raise Failure(Reason.UNREADABLE_REPLY)
        headers = [pair for pair in response.raw_headers if pair[0].lower() in _KEPT]
        return httpx.Response(response.status, headers=headers, content=bytes(body))

    async def aclose(self) -> None:
        await self._session.close()


class _Client(httpx.AsyncClient):
    """No cookies, redirects or auth flows are wanted, and their steps cost a third of a call."""

    def build_request(self, method: str, url: httpx.URL | str, **given: Any) -> httpx.Request:
        parts = {name: given.get(name) for name in ("params", "headers", "content", "json")}
        return httpx.Request(method, url, **parts)

    async def send(self, request: httpx.Request, **_: Any) -> httpx.Response:
        return await self._transport.handle_async_request(request)


def client(
    url: str, headers: Mapping[str, str], *, timeout: float, max_reply: int
) -> httpx.AsyncClient:
    """For calls to the origin of `url`, each with these headers."""
    return _Client(transport=Transport(url, headers, timeout, max_reply), trust_env=False)


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """Seconds to wait, from a header of seconds or a date. Kept between 1 second and 24 hours."""
    value = headers.get("retry-after", "")
    try:
        seconds = (
            float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - now
        )
    except ValueError, OverflowError:
        return None
    return min(max(seconds, 1.0), DAY)


def refusal(status: int, headers: Mapping[str, str], now: float) -> Failure | None:
    """What an HTTP status means for a read."""
    if 200 <= status < 300:
        return None if status in (200, 201, 202, 204) else Failure(Reason.PARTIAL_REPLY)
    if status in (401, 403):
        return Failure(Reason.UNAUTHORIZED)
    if status == 429:
        return Failure(Reason.RATE_LIMITED, retry_after(headers, now) or 5 * MINUTE)
    if 300 <= status < 400:
        return Failure(Reason.REDIRECTED)
    return Failure(Reason.PROVIDER_ERROR, retry_after(headers, now))
