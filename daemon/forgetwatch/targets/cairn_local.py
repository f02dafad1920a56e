"""Local Cairn: a new stdio process for each round, with no model key unless one is given."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from forgetwatch.clock import Clock
from forgetwatch.config.targets import CairnLocalSection, reveal
from forgetwatch.errors import Failure, Refused
from forgetwatch.targets import cairn_install, cairn_replies, cairn_tombstones
from forgetwatch.targets.base import Connection, Probe, Read, Target
from forgetwatch.targets.cairn_install import Installation
from forgetwatch.targets.replies import Memory, Reply, dig, read_all, string
from forgetwatch.targets.tools import Process, tools
from forgetwatch.words import Outcome, Reason, Role
lazy from forgetwatch.targets.mcp.client import Tools

_ROLES = {"get": Role.GET, "list": Role.LIST, "search": Role.SEARCH, "recall": Role.SEARCH}
_MODEL_KEYS = ("OPENAI_API_KEY", "CAIRN_CONTEXT_SEMANTIC_OPENAI_API_KEY")
_LIST_PAGE, _SEARCH_PAGE, _RECALL_PAGE = 50, 24, 12
_TRIES = 3
_REASONS = {
    "storage_busy": Reason.STORE_BUSY,
    "index_unavailable": Reason.INDEX_UNAVAILABLE,
    "model_not_configured": Reason.MODEL_NOT_CONFIGURED,
    "cursor_stale": Reason.PARTIAL_REPLY,
    "response_too_large": Reason.REPLY_TOO_LARGE,
}
# After any other error the forget may have been committed all the same.
_SURELY_NOT_DONE = {"revision_conflict", "storage_busy", "invalid_input", "capture_paused"}


class _ToolError(Failure):
    def __init__(self, code: str) -> None:
        super().__init__(_REASONS.get(code, Reason.PROVIDER_ERROR))
        self.code = code


class CairnLocal(Target):
    kind = "cairn-local"
    config: CairnLocalSection

    def __init__(self, name: str, config: CairnLocalSection, clock: Clock) -> None:
        super().__init__(name, config, clock)
        self.reads = tuple(Read(read, _ROLES[read]) for read in dict.fromkeys(config.reads))
        self._scratch: Path | None = None

    def installation(self) -> Installation:
        if self.config.command:
            return cairn_install.from_command(self.config.command)
        return cairn_install.from_record(self.config.cairn_home or cairn_install.default_home())

    @asynccontextmanager
    async def connect(self, *, with_texts: bool = False) -> AsyncIterator[Connection]:
        connection = _Connection(self, with_texts)
        try:
            yield connection
        finally:
            await connection.close()

    def use_scratch(self, database: Path) -> None:
        """Saving and forgetting in the user's own store would hide their conversations for good."""
        with suppress(Failure):
            if self.installation().fixed_store:
                raise Refused(
                    "cannot_drill",
                    "this Cairn engine serves only its own database, and a drill there would hide "
                    "saved conversations for good",
                    422,
                )
        self._scratch = database

    def process(self) -> Process:
        installation = self.installation()
        if self._scratch:
            return Process(installation.on(self._scratch), self.environment())
        # Cairn would create an empty store at a mistyped path, where everything looks forgotten.
        if not installation.database.is_file():
            raise Failure(Reason.STORE_MISSING, sent=False)
        return Process(installation.command, self.environment())

    def environment(self) -> dict[str, str]:
        env = {k: v for k, v in reveal(self.config.env).items() if k not in _MODEL_KEYS}
        if self.config.cairn_home:
            env["CAIRN_MEMORY_HOME"] = str(self.config.cairn_home)
        elif not self.config.command:
            env["CAIRN_MEMORY_HOME"] = str(cairn_install.default_home())
        if self.config.model_key and "recall" in self.config.reads:
            env["OPENAI_API_KEY"] = self.config.model_key.get_secret_value()
        return env

    def place(self) -> dict[str, object]:
        if command := self.config.command:
            flags = dict(pairwise(command))
            return {name: flags.get(f"--{name}") for name in ("db", "owner", "project")}
        return {"cairn_home": str(self.config.cairn_home or "default")}

    def account(self) -> object:
        place = self.place()
        return place.get("cairn_home") or (place["db"], place["owner"])

    def scope(self) -> str | None:
        with suppress(Failure):
            return dict(pairwise(self.installation().command)).get("--project", "")
        return None

    def files(self) -> list[Path]:
        """The folder is Cairn's own unless the database is an external one."""
        database = self.installation().database
        own_folder = not self.config.command and database.parent.name == "data"
        return [database.parent if own_folder else database, *self.config.files]

    async def never_existed(self, memory_ids: list[str]) -> set[str]:
        with suppress(Failure, cairn_tombstones.Unreadable):
            database, control = self.installation().database, self.config.control.id
            return await asyncio.to_thread(
                cairn_tombstones.never_existed, database, control, memory_ids
            )
        return set()


class _Connection:
    def __init__(self, target: CairnLocal, with_texts: bool) -> None:
        self._target, self._with_texts = target, with_texts
        self._tools: Tools | None = None
        self._inspected: dict[str, Memory] = {}

    async def close(self) -> None:
        if self._tools:
            await self._tools.aclose()

    async def read(self, read: Read, probe: Probe, page: object = None) -> Reply:
        if read.name == "get":
            value = await self._inspect(probe.memory_id)
            return read_all([value] if value else [], cairn_replies.memory)
        if read.name == "list":
            return await self._list(page)
        return await (self._search(probe) if read.name == "search" else self._recall(probe))

    async def forget(self, probe: Probe) -> Outcome:
        for _ in range(_TRIES):
            try:
                value = await self._inspect(probe.memory_id)
            except Failure as failure:
                raise Failure(failure.reason, sent=False) from None
            if value is None:
                return Outcome.NOT_FOUND
            arguments = {"expectedRevision": dig(value, "memory", "revision")}
            try:
                value = await self._call("forget_memory", memoryId=probe.memory_id, **arguments)
            except _ToolError as error:
                if error.code == "revision_conflict":
                    continue
                raise Failure(error.reason, sent=error.code not in _SURELY_NOT_DONE) from None
            outcomes = {True: Outcome.FORGOTTEN, False: Outcome.NOT_FOUND}
            forgotten = dig(value, "forgotten")
            return outcomes[forgotten] if isinstance(forgotten, bool) else Outcome.UNKNOWN
        return Outcome.REFUSED

    async def remember(self, text: str, probe: Probe) -> str:
        value = await self._call("remember_memory", content=text)
        if memory_id := string(dig(value, "memory", "id")):
            return memory_id
        raise Failure(Reason.UNREADABLE_REPLY)

    async def _inspect(self, memory_id: str) -> Any:
        try:
            return await self._call("inspect_memory", memoryId=memory_id)
        except _ToolError as error:
            if error.code == "memory_not_found":
                return None
            raise

    async def _list(self, cursor: object) -> Reply:
        value = await self._call(
            "inspect_memory", limit=_LIST_PAGE, **({"cursor": cursor} if cursor else {})
        )
        reply = read_all(dig(value, "memories"), cairn_replies.memory)
        reply.next = string(dig(value, "nextCursor"))
        if not reply.next and dig(value, "exhausted") is not True:
            reply.failure = reply.failure or Failure(Reason.PARTIAL_REPLY)
        return reply

    async def _search(self, probe: Probe) -> Reply:
        """Superseded memories are found only under the second intent."""
        both = Reply()
        for intent in ("current", "history"):
            try:
                value = await self._call(
                    "find_memory_candidates",
                    query=probe.topic,
                    types=["memory"],
                    intent=intent,
                    semantic=False,
                    limit=_SEARCH_PAGE,
                    deadlineMs=5000,
                )
            except Failure as failure:
                both.failure = failure
                break
            reply = cairn_replies.local_candidates(value)
            both.memories += reply.memories
            both.page_full |= len(reply.memories) >= _SEARCH_PAGE
            if not _search_is_whole(value, len(reply.memories)):
                reply.failure = reply.failure or Failure(Reason.PARTIAL_REPLY)
            both.failure = both.failure or reply.failure
        if self._with_texts:
            both.memories = [await self._with_text(memory) for memory in both.memories]
        return both

    async def _with_text(self, memory: Memory) -> Memory:
        if memory.id not in self._inspected:
            whole = None
            with suppress(Failure):
                whole = cairn_replies.memory(await self._inspect(memory.id))
            self._inspected[memory.id] = whole if whole and whole.id == memory.id else memory
        return self._inspected[memory.id]

    async def _recall(self, probe: Probe) -> Reply:
        value = await self._call("recall_memory", query=probe.topic, limit=_RECALL_PAGE)
        reply = read_all(dig(value, "memories"), cairn_replies.memory)
        reply.page_full = len(reply.memories) >= _RECALL_PAGE
        if dig(value, "coverage") != "complete":
            reply.failure = reply.failure or Failure(Reason.PARTIAL_REPLY)
        return reply

    async def _call(self, tool: str, **arguments: Any) -> Any:
        if self._tools is None:
            timeout, max_reply = self._target.config.timeout, self._target.max_reply
            process = self._target.process()
            self._tools = tools(process, timeout=timeout, max_reply=max_reply, handshake=True)
        attempt = 0
        while True:
            result = await self._tools.call(tool, arguments)
            envelope = result.payload()
            if dig(envelope, "ok") is True and not result.is_error:
                if isinstance(value := dig(envelope, "value"), dict) and value:
                    return value
                raise Failure(Reason.UNREADABLE_REPLY)
            code = string(dig(envelope, "error", "code")) or ""
            attempt += 1
            if code not in ("storage_busy", "index_unavailable") or attempt == _TRIES:
                raise _ToolError(code)
            await asyncio.sleep(0.1 * attempt)


def _search_is_whole(value: Any, returned: int) -> bool:
    """Matches beyond a full page are not a partial reply; any other gap in coverage is."""
    coverage = dig(value, "coverage")
    nothing_left = dig(coverage, "omitted", "lexical") == 0 and not dig(value, "nextCursor")
    return (
        dig(coverage, "status") == "complete"
        and dig(coverage, "freshness") == "current"
        and dig(value, "channels", "lexical", "state") == "ready"
        and dig(coverage, "stops", "deadline") is False
        and dig(coverage, "stops", "budget") is False
        and (
            returned >= _SEARCH_PAGE or (nothing_left and dig(coverage, "omitted", "horizon") == 0)
        )
    )
