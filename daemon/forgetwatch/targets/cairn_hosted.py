"""Hosted Cairn: recall over REST and MCP, session-start, and forget over MCP."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC
from typing import Any

import httpx

from forgetwatch import http_client
from forgetwatch.clock import Clock
from forgetwatch.config.targets import CairnHostedSection
from forgetwatch.errors import Failure
from forgetwatch.rules.dates import parse_time
from forgetwatch.targets import cairn_replies
from forgetwatch.targets.base import Connection, Probe, Read, Target
from forgetwatch.targets.replies import Memory, Reply, ToolResult, dig, parse_json, read_all, string
from forgetwatch.targets.tools import Endpoint, tools
from forgetwatch.words import DAY, HOUR, Outcome, Reason, Role
lazy from forgetwatch.targets.mcp.client import Tools

PAGE = 12
_RESET_UNKNOWN = HOUR
_NOT_FOUND = re.compile(r"not[ _-]?found|no such memory|does not exist", re.IGNORECASE)
# The tools' argument names are not published, so they are picked from what tools/list offers.
_ARGUMENTS = {
    "query": ("query", "q", "question", "topic", "search", "text"),
    "limit": ("limit", "maxresults", "topk", "count"),
    "project": ("projectid", "project"),
    "content": ("content", "text", "memory"),
    "scope": ("scope",),
    "kind": ("kind",),
}


class CairnHosted(Target):
    kind = "cairn-hosted"
    config: CairnHostedSection

    def __init__(self, name: str, config: CairnHostedSection, clock: Clock) -> None:
        super().__init__(name, config, clock)
        searches = [Read(read, Role.SEARCH) for read in dict.fromkeys(config.reads)]
        self.reads = (*searches, Read("session_start", Role.EXTRA))
        self.url = config.url.rstrip("/")

    @asynccontextmanager
    async def connect(self, *, with_texts: bool = False) -> AsyncIterator[Connection]:
        connection = _Connection(self)
        try:
            yield connection
        finally:
            await connection.close()

    def place(self) -> dict[str, object]:
        return {"url": self.url, "project_id": self.config.project_id}

    def account(self) -> object:
        return self.url, self.config.token.get_secret_value()

    def scope(self) -> str:
        return self.config.project_id or ""

    def memory_id(self, given: str) -> str:
        return cairn_replies.hosted_id(given)

    def in_scope(self, control: Memory) -> bool:
        """A personal control comes back whatever project is named, so it proves no project."""
        if control.scope is None:
            return not self.config.project_id or "rest" in self.config.reads
        return control.scope == self.scope()


class _Connection:
    def __init__(self, target: CairnHosted) -> None:
        self._target, config = target, target.config
        self._headers = {"authorization": f"Bearer {config.token.get_secret_value()}"}
        self._project = {"project_id": config.project_id} if config.project_id else {}
        self._http = http_client.client(
            target.url, self._headers, timeout=config.timeout, max_reply=target.max_reply
        )
        self._recall_url = httpx.URL(f"{target.url}/api/memory/recall")
        self._tools: Tools | None = None
        self._schemas: dict[str, dict[str, Any]] | None = None

    async def close(self) -> None:
        try:
            if self._tools:
                await self._tools.aclose()
        finally:
            await self._http.aclose()

    async def read(self, read: Read, probe: Probe, page: object = None) -> Reply:
        if read.role == Role.EXTRA:
            return await self._session_start()
        reply = await (self._rest(probe) if read.name == "rest" else self._mcp(probe))
        reply.page_full = len(reply.memories) >= PAGE
        return reply

    async def forget(self, probe: Probe) -> Outcome:
        result = await self._connected().call("forget_memory", {"memory_id": probe.memory_id})
        payload = _payload(result)
        if not result.is_error and cairn_replies.hosted_forgot(payload, probe.memory_id):
            return Outcome.FORGOTTEN
        if dig(payload, "forgotten") is False or any(map(_NOT_FOUND.search, result.texts)):
            return Outcome.NOT_FOUND
        return Outcome.REFUSED if result.is_error else Outcome.UNKNOWN

    async def remember(self, text: str, probe: Probe) -> str:
        project = self._target.config.project_id
        scope = "project" if project else "personal"
        arguments = await self._arguments(
            "remember_memory", content=text, project=project, scope=scope, kind="fact"
        )
        result = await self._connected().call("remember_memory", arguments)
        if result.is_error:
            raise Failure(Reason.PROVIDER_ERROR)
        payload = result.payload()
        for path in (("id",), ("memory_id",), ("memoryId",), ("memory", "id")):
            if memory_id := string(dig(payload, *path)):
                return cairn_replies.hosted_id(memory_id)
        raise Failure(Reason.UNREADABLE_REPLY)

    async def _rest(self, probe: Probe) -> Reply:
        body = {"query": probe.topic, "limit": PAGE, **self._project}
        response = await self._http.post(self._recall_url, json=body)
        payload = _leniently(response.content)
        reply = read_all(dig(payload, "memories"), cairn_replies.hosted_memory)
        if response.status_code != 200:
            refusal = self._refusal(response.status_code, response.headers, response.content)
            reply.failure = refusal or Failure(Reason.UNREADABLE_REPLY)
        elif dig(payload, "error") is not None:
            reply.failure = Failure(Reason.UNREADABLE_REPLY)
        elif any(memory.scope is None for memory in reply.memories) and self._project:
            # This route always tells the scope. Without it the control would prove no project.
            reply.failure = Failure(Reason.UNREADABLE_REPLY)
        return reply

    async def _mcp(self, probe: Probe) -> Reply:
        project = self._target.config.project_id
        arguments = await self._arguments(
            "recall_memory", query=probe.topic, limit=PAGE, project=project
        )
        result = await self._connected().call("recall_memory", arguments)
        payload = _payload(result)
        reply = cairn_replies.hosted_recall(payload)
        if result.is_error:
            spent = self._quota(payload, {})
            if not spent and any("quota" in text.lower() for text in result.texts):
                spent = Failure(Reason.QUOTA, _RESET_UNKNOWN)
            reply.failure = spent or Failure(Reason.PROVIDER_ERROR)
        elif dig(payload, "error") is not None:
            reply.failure = Failure(Reason.UNREADABLE_REPLY)
        return reply

    async def _session_start(self) -> Reply:
        url = f"{self._target.url}/api/memory/session-start"
        response = await self._http.post(url, json={"version": 1, **self._project})
        groups = dig(parse_json(response.content), "groups")
        parts = [dig(groups, name, "items") for name in ("procedural", "background")]
        items = [item for part in parts if isinstance(part, list) for item in part]
        reply = read_all(items, cairn_replies.hosted_memory)
        reply.failure = self._refusal(response.status_code, response.headers, b"")
        return reply

    def _connected(self) -> Tools:
        if self._tools is None:
            endpoint = Endpoint(f"{self._target.url}/api/mcp", self._headers, self._refusal)
            timeout, max_reply = self._target.config.timeout, self._target.max_reply
            self._tools = tools(endpoint, timeout=timeout, max_reply=max_reply, handshake=True)
        return self._tools

    async def _arguments(self, tool: str, **wanted: object) -> dict[str, object]:
        """The first of `wanted` is required. The others are sent if the tool takes them."""
        if self._schemas is None:
            self._schemas = await self._connected().schemas()
        properties = dig(self._schemas, tool, "properties")
        offered = {
            name.replace("_", "").lower(): name
            for name in (properties if isinstance(properties, dict) else ())
        }
        arguments = {}
        for place, (meaning, value) in enumerate(wanted.items()):
            name = next((offered[name] for name in _ARGUMENTS[meaning] if name in offered), None)
            if name is None and place == 0:
                raise Failure(Reason.UNREADABLE_REPLY, sent=False)
            if name and value is not None:
                arguments[name] = value
        return arguments

    def _refusal(self, status: int, headers: Mapping[str, str], body: bytes) -> Failure | None:
        spent = self._quota(_leniently(body), headers) if status == 429 else None
        return spent or http_client.refusal(status, headers, self._target.clock.now())

    def _quota(self, payload: Any, headers: Mapping[str, str]) -> Failure | None:
        code = string(dig(payload, "code")) or ""
        if dig(payload, "error") != "quota_reached" and not code.startswith("daily_quota"):
            return None
        now = self._target.clock.now()
        wait = http_client.retry_after(headers, now) or _RESET_UNKNOWN
        with suppress(ValueError):
            reset = string(dig(payload, "resetAt")) or headers.get("x-quota-reset", "")
            wait = parse_time(reset, UTC) - now
        # The quota is daily, so a later reset can only be a mistake.
        return Failure(Reason.QUOTA, min(max(wait, 1.0), DAY + HOUR))


def _leniently(body: bytes) -> Any:
    try:
        return parse_json(body)
    except Failure:
        return None


def _payload(result: ToolResult) -> Any:
    try:
        return result.payload()
    except Failure:
        return None
