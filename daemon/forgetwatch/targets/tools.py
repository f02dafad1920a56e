"""MCP tools as targets see them. The SDK is imported only when a connection is made."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from forgetwatch.errors import Failure
lazy from forgetwatch.targets.mcp.client import Tools

Refusal = Callable[[int, Mapping[str, str], bytes], Failure | None]
"""What an HTTP status, its headers and its body mean."""


class Process(NamedTuple):
    command: Sequence[str]
    env: Mapping[str, str]


class Endpoint(NamedTuple):
    url: str
    headers: Mapping[str, str]
    refusal: Refusal


def tools(
    server: Process | Endpoint, *, timeout: float, max_reply: int, handshake: bool = False
) -> Tools:
    """`handshake` skips the probe for the newest protocol, on servers known not to speak it."""
    return Tools(server, timeout, max_reply, handshake)
