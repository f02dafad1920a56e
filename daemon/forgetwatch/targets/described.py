"""The `mcp` and `http` kinds: any store, described by its calls."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlsplit

import httpx

from forgetwatch import http_client
from forgetwatch.clock import Clock
from forgetwatch.config.calls import Call, is_read
from forgetwatch.config.targets import DescribedSection, reveal
from forgetwatch.errors import Failure, Refused
from forgetwatch.rules.template import fill, fill_text
from forgetwatch.targets import described_replies
from forgetwatch.targets.base import Connection, Probe, Read, Target
from forgetwatch.targets.described_replies import is_ok, pick, pick_id
from forgetwatch.targets.replies import Reply, parse_json
from forgetwatch.targets.tools import Endpoint, Process, tools
from forgetwatch.words import Outcome, Reason, Role

if TYPE_CHECKING:
    from forgetwatch.targets.mcp.client import Tools

_SECRET_WORDS = ("KEY", "TOKEN", "SECRET", "PASSWORD")


class _Answer(NamedTuple):
    payload: Callable[[], Any]
    """Parsed only when needed: a forget's reply may be empty, or prose."""
    is_error: bool = False
    not_found: bool = False


_Send = Callable[[Call, Mapping[str, object]], Awaitable[_Answer]]


class Described(Target):
    config: DescribedSection

    def __init__(self, name: str, config: DescribedSection, clock: Clock) -> None:
        super().__init__(name, config, clock)
        self.kind, self.private_ids = config.kind, config.private_ids
        names = config.reads or [name for name, call in config.calls.items() if is_read(call)]
        self.reads = tuple(Read(n, Role(config.calls[n].role)) for n in dict.fromkeys(names))
        self._url = config.url.get_secret_value() if config.url else ""

    @asynccontextmanager
    async def connect(self, *, with_texts: bool = False) -> AsyncIterator[Connection]:
        config, headers = self.config, self.config.request_headers()
        if self.kind == "http":
            async with http_client.client(
                self._url, headers, timeout=config.timeout, max_reply=self.max_reply
            ) as client:
                yield _Connection(config, partial(self._over_http, client))
            return
        server: Process | Endpoint = Endpoint(self._url, headers, self._refusal)
        if config.command:
            server = Process(config.command, reveal(config.env))
        async with aclosing(tools(server, timeout=config.timeout, max_reply=self.max_reply)) as mcp:
            yield _Connection(config, partial(_over_mcp, mcp))

    def place(self) -> dict[str, object]:
        """Only the host is shown, as a URL's path and a command's arguments can hold a key."""
        where = urlsplit(self._url).netloc.rpartition("@")[2] or (self.config.command or [""])[0]
        return {"server": where, "preset": self.config.preset, "scope": self.config.scope}

    def identity(self) -> object:
        env = {
            name: value
            for name, value in reveal(self.config.env).items()
            if not any(word in name.upper() for word in _SECRET_WORDS)
        }
        return self._url, self.config.command, env, self.config.scope

    def account(self) -> object:
        return (self._url, self.config.request_headers()) if self._url else self.name

    def memory_id(self, given: str) -> str:
        if self.kind == "http" and not given.strip("."):
            raise Refused("bad_memory_id", "an ID of dots alone would change the URL's path", 422)
        return given

    def can(self, write: str) -> bool:
        return any(call.role == write for call in self.config.calls.values())

    def scope_names(self) -> set[str]:
        return set(self.config.scope)

    def _refusal(self, status: int, headers: Mapping[str, str], _: bytes) -> Failure | None:
        return http_client.refusal(status, headers, self.clock.now())

    async def _over_http(
        self, client: httpx.AsyncClient, call: Call, values: Mapping[str, object]
    ) -> _Answer:
        path = fill_text(call.path or "", values, _path_segment)
        response = await client.request(
            call.method,
            self._url.rstrip("/") + path,
            params=fill(call.query, values) or None,
            json=fill(call.body, values),
        )
        payload = partial(parse_json, response.content)
        # Many servers decode %2F before routing, and then their 404 is about the route.
        if response.status_code in call.not_found_status and "%2F" not in path:
            return _Answer(payload, not_found=True)
        if failure := self._refusal(response.status_code, response.headers, b""):
            raise failure
        return _Answer(payload)


def _path_segment(value: str) -> str:
    if not value.strip("."):
        raise Failure(Reason.PROVIDER_ERROR, sent=False)
    return quote(value, safe="")


async def _over_mcp(mcp: "Tools", call: Call, values: Mapping[str, object]) -> _Answer:
    result = await mcp.call(call.tool or "", fill(call.arguments, values))
    # Servers that answer in prose can be read with expressions on `text`.
    prose = {"text": "\n".join(result.texts)}
    is_json = result.structured is not None or prose["text"].lstrip()[:1] in ("{", "[")
    payload = result.payload if is_json or prose["text"].strip() == "null" else lambda: prose
    missing = bool(result.is_error and call.not_found and pick(call.not_found, payload()) is True)
    return _Answer(payload, result.is_error, missing)


class _Connection:
    def __init__(self, config: DescribedSection, send: _Send) -> None:
        self._config, self._send = config, send

    async def read(self, read: Read, probe: Probe, page: object = None) -> Reply:
        call = self._config.calls[read.name]
        number = page if isinstance(page, int) else 0
        answer = await self._ask(call, probe, page=number + 1, offset=number, cursor=page)
        if answer.not_found:
            return Reply()
        if answer.is_error:
            raise Failure(Reason.PROVIDER_ERROR)
        return described_replies.read(call, answer.payload(), page)

    async def forget(self, probe: Probe) -> Outcome:
        call = self._only("forget")
        answer = await self._ask(call, probe)
        if answer.not_found or (call.not_found and pick(call.not_found, answer.payload()) is True):
            return Outcome.NOT_FOUND
        if answer.is_error:
            return Outcome.REFUSED
        return (
            Outcome.FORGOTTEN if not call.ok or is_ok(call, answer.payload()) else Outcome.UNKNOWN
        )

    async def remember(self, text: str, probe: Probe) -> str:
        call = self._only("remember")
        answer = await self._ask(call, probe, text=text)
        if answer.is_error or (call.ok and not is_ok(call, answer.payload())):
            raise Failure(Reason.PROVIDER_ERROR)
        memory_id = probe.memory_id if "id" in call.uses else pick_id(call, answer.payload())
        if memory_id is None:
            raise Failure(Reason.UNREADABLE_REPLY)
        return memory_id

    def _only(self, role: str) -> Call:
        return next(call for call in self._config.calls.values() if call.role == role)

    async def _ask(self, call: Call, probe: Probe, **more: object) -> _Answer:
        values = {"id": probe.memory_id, "topic": probe.topic, "limit": call.limit, **more}
        return await self._send(call, {**values, **self._config.scope, **(probe.scope or {})})
