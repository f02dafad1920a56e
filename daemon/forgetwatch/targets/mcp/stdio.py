"""A stdio transport for the SDK. Unlike its own, this one limits the size of a reply."""

import asyncio
import json
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from forgetwatch.errors import Failure
from forgetwatch.targets.tools import Process
from forgetwatch.words import Reason

_EXIT_GRACE = 1.0


@asynccontextmanager
async def transport(
    server: Process, max_reply: int, broken: Callable[[Failure], None]
) -> AsyncIterator[Any]:
    try:
        process = await asyncio.create_subprocess_exec(
            *server.command,
            env=get_default_environment() | dict(server.env),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            # A server may print memories there, and the daemon's stderr is its log.
            stderr=asyncio.subprocess.DEVNULL,
            limit=max_reply,
            start_new_session=True,
        )
    except OSError, ValueError:
        raise Failure(Reason.PROCESS_FAILED, sent=False) from None
    stdin, stdout = process.stdin, process.stdout
    assert stdin and stdout
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](0)
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage](0)

    async def read() -> None:
        noise = 0
        with to_client, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            try:
                while line := await stdout.readline():
                    if message := _parse(line):
                        await to_client.send(message)
                    elif not line.endswith(b"\n"):
                        break  # It exited in the middle of a line.
                    elif line.startswith(b'{"jsonrpc"') or (noise := noise + 1) > 1000:
                        # Banners are harmless, but a spoiled reply would be waited for in vain.
                        return broken(Failure(Reason.UNREADABLE_REPLY))
            except ValueError:
                return broken(Failure(Reason.REPLY_TOO_LARGE))
            broken(Failure(Reason.PROCESS_FAILED))

    async def write() -> None:
        with from_client, suppress(OSError, RuntimeError):
            async for sent in from_client:
                text = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
                stdin.write(text.encode() + b"\n")
                await stdin.drain()

    pumps = [asyncio.create_task(read()), asyncio.create_task(write())]
    try:
        with incoming, outgoing:
            yield incoming, outgoing
    finally:
        try:
            stdin.close()
            await asyncio.wait(pumps[:1], timeout=_EXIT_GRACE)
        finally:
            # The whole group, even after a clean exit: npx and the like leave children.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            for pump in pumps:
                pump.cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(_EXIT_GRACE):
                await asyncio.wait(pumps)
                # The pipe is closed only once it has been read to its end.
                while await stdout.read(1 << 20):
                    pass
                await process.wait()


def _parse(line: bytes) -> SessionMessage | None:
    # The standard parser accepts the lone surrogates that JavaScript leaves in cut-off text.
    try:
        return SessionMessage(jsonrpc_message_adapter.validate_python(json.loads(line)))
    except ValueError, RecursionError:
        return None
