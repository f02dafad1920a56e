"""One MCP connection, whose every failure is a `Failure` with its cause."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from mcp import Client, MCPError
from mcp.types import INVALID_REQUEST, PARSE_ERROR, Implementation, TextContent

from forgetwatch import __version__
from forgetwatch.errors import Failure
from forgetwatch.targets.mcp import stdio, streamable
from forgetwatch.targets.replies import ToolResult
from forgetwatch.targets.tools import Endpoint, Process
from forgetwatch.words import Reason

_CLOSE_WITHIN = 3.0
_MOST_TOOL_PAGES = 20
_CONNECTION_LOST = -32000

# The SDK sends each request in its caller's context, so a cause reaches the call it belongs to.
_causes: ContextVar[list[Failure]] = ContextVar("causes")


def _report(failure: Failure) -> None:
    _causes.get([]).append(failure)


class Tools:
    def __init__(
        self, server: Process | Endpoint, timeout: float, max_reply: int, handshake: bool
    ) -> None:
        self._server, self._timeout = server, timeout
        self._max_reply, self._handshake = max_reply, handshake
        self._ready: asyncio.Future[Client | None] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self._owner: asyncio.Task[None] | None = None
        self._broken: Failure | None = None

    async def call(self, tool: str, arguments: dict[str, Any]) -> ToolResult:
        result = await self._ask(lambda client: client.call_tool(tool, arguments))
        texts = [block.text for block in result.content if isinstance(block, TextContent)]
        return ToolResult(result.is_error, result.structured_content, texts)

    async def schemas(self) -> dict[str, dict[str, Any]]:
        """Each tool's input schema."""

        async def walk(client: Client) -> dict[str, dict[str, Any]]:
            found: dict[str, dict[str, Any]] = {}
            cursor = None
            for _ in range(_MOST_TOOL_PAGES):
                page = await client.list_tools(cursor=cursor)
                found |= {tool.name: tool.input_schema for tool in page.tools}
                if not (cursor := page.next_cursor):
                    break
            return found

        return await self._ask(walk)

    async def aclose(self) -> None:
        if self._owner is None:
            return
        self._closing.set()
        try:
            if self._ready.done():
                await asyncio.wait([self._owner], timeout=_CLOSE_WITHIN)
        finally:
            self._owner.cancel()
        await asyncio.wait([self._owner], timeout=_CLOSE_WITHIN)

    async def _ask[T](self, question: Callable[[Client], Awaitable[T]]) -> T:
        self._owner = self._owner or asyncio.create_task(self._own())
        causes: list[Failure] = []
        token = _causes.set(causes)
        try:
            async with asyncio.timeout(self._timeout):
                client = await asyncio.shield(self._ready)
                if client and not self._broken:
                    return await question(client)
        except TimeoutError:
            if not self._ready.done():
                self._break(Failure(Reason.TIMEOUT))
                self._owner.cancel()
            raise Failure(Reason.TIMEOUT) from None
        except Exception as error:
            raise self._cause(error, causes) from None
        finally:
            _causes.reset(token)
        broken = self._broken or Failure(Reason.UNREACHABLE)
        raise Failure(broken.reason, broken.wait, sent=False)

    async def _own(self) -> None:
        """The SDK cancels the task that opened a connection when it fails, so it gets its own."""
        causes: list[Failure] = []
        _causes.set(causes)
        if isinstance(self._server, Process):
            transport = stdio.transport(self._server, self._max_reply, self._break)
        else:
            transport = streamable.transport(self._server, self._max_reply, _report)
        try:
            async with Client(
                transport,
                mode="legacy" if self._handshake else "auto",
                client_info=Implementation(name="forgetwatch", version=__version__),
                validate_tool_results=False,
                cache=None,
            ) as client:
                self._ready.set_result(client)
                await self._closing.wait()
        except Exception as error:
            self._break(self._cause(error, causes[-1:]))
        finally:
            if not self._ready.done():
                self._ready.set_result(None)

    def _break(self, failure: Failure) -> None:
        self._broken = self._broken or failure

    def _cause(self, error: BaseException, causes: list[Failure]) -> Failure:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, Failure):
            return error
        if known := next((c for c in causes if c.reason != Reason.REDIRECTED), self._broken):
            return known
        if causes:
            return causes[0]
        if not isinstance(error, MCPError) or error.code in (PARSE_ERROR, INVALID_REQUEST):
            return Failure(Reason.UNREADABLE_REPLY)
        if error.code == _CONNECTION_LOST and isinstance(self._server, Process):
            return Failure(Reason.PROCESS_FAILED)
        return Failure(Reason.PROVIDER_ERROR)
