"""Requests and replies as plain values, so that a reply is fixed before any of it is sent."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any

from ..schema import Json

RECALL = "/api/memory/recall"
SESSION_START = "/api/memory/session-start"
MCP = "/api/mcp"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: Mapping[str, str]  # Names are in lower case.
    body: Any  # Parsed JSON, or None if it was missing or unreadable.
    connection: int


@dataclass
class Call:
    """One request, as a test sees it."""

    name: str  # "recall", "session-start", a tool's name, or else an MCP method or a path.
    route: str
    time: datetime | float  # Whatever the clock returned.
    connection: int  # Equal for requests that shared a TCP connection.
    tool: str | None = None
    query: str | None = None
    project_id: str | None = None
    memory_id: str | None = None
    status: int = 0
    returned: tuple[str, ...] = ()

    @property
    def is_recall(self) -> bool:
        return self.route == RECALL or self.tool == "recall_memory"

    @property
    def is_read(self) -> bool:
        return self.is_recall or self.route == SESSION_START


class Delivery(Enum):
    WHOLE = auto()
    CUT_OFF = auto()
    TRICKLED = auto()
    PADDED = auto()
    DROPPED = auto()


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    delivery: Delivery = Delivery.WHOLE


def json_reply(status: int, body: Json, headers: dict[str, str] | None = None) -> Reply:
    content_type = {"Content-Type": "application/json"}
    return Reply(status, json.dumps(body).encode(), content_type | (headers or {}))
