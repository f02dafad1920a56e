"""The `mcp` and `http` kinds: any store, described by its calls."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import httpx

from forgetwatch import http_client
from forgetwatch.clock import Clock
from forgetwatch.config.calls import Call, is_read
from forgetwatch.config.targets import DescribedSection, reveal
from forgetwatch.errors import ConfigError, Failure, Refused
from forgetwatch.rules.template import fill, fill_text, placeholders
from forgetwatch.targets import described_replies
from forgetwatch.targets.base import Connection, Probe, Read, Target
from forgetwatch.targets.described_replies import Page, is_ok, pick_id, says_not_found
from forgetwatch.targets.replies import Reply, parse_json
from forgetwatch.targets.tools import Endpoint, Process, tools
from forgetwatch.words import Outcome, Reason, Role
lazy from forgetwatch.targets.mcp.client import Tools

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
        self._check_scope()

    def _check_scope(self) -> None:
        where, scope = f"targets.{self.name}", set(self.config.scope)
        in_url = placeholders(self._url)
        if placeholders(urlsplit(self._url).netloc):
            raise ConfigError(f"{where}.url: a scope value cannot choose the host")
        if unset := in_url - scope:
            raise ConfigError(f"{where}.url uses {{{min(unset)}}}: set it in the target's scope")
        # It would be shown as the scope that was checked, while no call is narrowed by it.
        if unused := scope.difference(in_url, *(c.uses for c in self.config.calls.values())):
            raise ConfigError(f"{where}.scope: no call uses {min(unused)}")

    @asynccontextmanager
    async def connect(self, *, with_texts: bool = False) -> AsyncIterator[Connection]:
        config, headers = self.config, self.config.request_headers()
        if self.kind == "http":
            async with http_client.client(
                self._url, headers, timeout=config.timeout, max_reply=self.max_reply
            ) as client:
                yield _Connection(config, partial(self._over_http, client))
            return
        # A request's own scope can give it its own URL, and so its own session.
        sessions: dict[str, Tools] = {}

        async def over_mcp(call: Call, values: Mapping[str, object]) -> _Answer:
            url = fill_text(self._url, values, _path_segment)
            if url not in sessions:
                server: Process | Endpoint = Endpoint(url, headers, self._refusal)
                if config.command:
                    server = Process(config.command, reveal(config.env))
                sessions[url] = tools(server, timeout=config.timeout, max_reply=self.max_reply)
                stack.push_async_callback(sessions[url].aclose)
            return await _call_tool(sessions[url], call, values)

        async with AsyncExitStack() as stack:
            yield _Connection(config, over_mcp)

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
        if "." in given and _leaves_segment(given) and self._has_id_in_path():
            raise Refused("bad_memory_id", "the dots in that ID would change the URL's path", 422)
        return given

    def _has_id_in_path(self) -> bool:
        return any("id" in placeholders(call.path) for call in self.config.calls.values())

    def can(self, write: str) -> bool:
        return any(call.role == write for call in self.config.calls.values())

    def scope_names(self) -> set[str]:
        return set(self.config.scope)

    def _refusal(self, status: int, headers: Mapping[str, str], _: bytes) -> Failure | None:
        return http_client.refusal(status, headers, self.clock.now())

    async def _over_http(
        self, client: httpx.AsyncClient, call: Call, values: Mapping[str, object]
    ) -> _Answer:
        base = urlsplit(fill_text(self._url, values, _path_segment))
        path = base.path.rstrip("/") + fill_text(call.path or "", values, _path_segment)
        url = httpx.URL(base._replace(path=path).geturl())
        response = await client.request(
            call.method,
            url.copy_merge_params(fill(call.query, values)) if call.query else url,
            json=fill(call.body, values),
        )
        status, payload = response.status_code, partial(parse_json, response.content)
        # Many servers decode %2F before routing, and then their 404 is about the route.
        if status in call.not_found_status and (
            says_not_found(call, payload()) if call.not_found else "%2F" not in path
        ):
            return _Answer(payload, not_found=True)
        if failure := self._refusal(status, response.headers, b""):
            raise failure
        if status == httpx.codes.ACCEPTED and is_read(call):
            raise Failure(Reason.PARTIAL_REPLY)
        return _Answer(payload)


def _leaves_segment(value: str) -> bool:
    """Proxies resolve dot segments after decoding, so escaping does not make them harmless."""
    return not {".", ".."}.isdisjoint(value.replace("\\", "/").split("/"))


def _path_segment(value: str) -> str:
    if _leaves_segment(value):
        raise Failure(Reason.PROVIDER_ERROR, sent=False)
    return quote(value, safe="")


async def _call_tool(mcp: Tools, call: Call, values: Mapping[str, object]) -> _Answer:
    result = await mcp.call(call.tool or "", fill(call.arguments, values))
    # Servers that answer in prose can be read with expressions on `text`.
    prose = {"text": "\n".join(result.texts)}
    is_json = result.structured is not None or prose["text"].lstrip()[:1] in ("{", "[")
    payload = result.payload if is_json or prose["text"].strip() == "null" else lambda: prose
    missing = bool(result.is_error and call.not_found and says_not_found(call, payload()))
    return _Answer(payload, result.is_error, missing)


class _Connection:
    def __init__(self, config: DescribedSection, send: _Send) -> None:
        self._config, self._send = config, send

    async def read(self, read: Read, probe: Probe, page: object = None) -> Reply:
        call = self._config.calls[read.name]
        at = page if isinstance(page, Page) else Page()
        number = call.first_page + at.turned
        answer = await self._ask(call, probe, page=number, offset=at.offset, cursor=at.cursor)
        if answer.not_found:
            return Reply()
        if answer.is_error:
            raise Failure(Reason.PROVIDER_ERROR)
        return described_replies.read(call, answer.payload(), probe.memory_id, at)

    async def forget(self, probe: Probe) -> Outcome:
        call = self._only("forget")
        answer = await self._ask(call, probe)
        if answer.not_found or (call.not_found and says_not_found(call, answer.payload())):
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
