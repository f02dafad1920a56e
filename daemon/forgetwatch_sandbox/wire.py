"""The JSON-RPC and MCP shapes that both modes share."""

from datetime import UTC, datetime
from typing import Any

from .schema import Json

PROTOCOL_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
SERVER_ERROR = -32000


def is_message(message: Any) -> bool:
    return (
        isinstance(message, dict)
        and message.get("jsonrpc") == "2.0"
        and isinstance(message.get("method"), str)
        and isinstance(message.get("params", {}), dict)
    )


def result(request_id: Any, value: Json) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "result": value}


def error(request_id: Any, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}


def answer_protocol(message: Json, tools: dict[str, Json]) -> Json:
    """The reply to any request but `tools/call`. `tools` maps names to input schemas."""
    value: Json
    match message["method"]:
        case "initialize":
            asked = message.get("params", {}).get("protocolVersion")
            value = {
                "protocolVersion": asked if asked in PROTOCOL_VERSIONS else PROTOCOL_VERSIONS[0],
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": {"name": "cairn-memory", "version": "0.1.0"},
            }
        case "tools/list":
            value = {"tools": [{"name": n, "inputSchema": s} for n, s in tools.items()]}
        case "ping":
            value = {}
        case _:
            return error(message["id"], METHOD_NOT_FOUND, "Method not found")
    return result(message["id"], value)


def tool_text(text: str, *, is_error: bool = False) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def schema_error(tool: str, problem: str) -> Json:
    """Prose, not JSON: the MCP SDK rejects the call before Cairn's own code sees it."""
    text = f"Input validation error: Invalid arguments for tool {tool}: {problem}"
    return tool_text(text, is_error=True)


def timestamp(moment: datetime | None = None) -> str:
    """A time as JavaScript's toISOString writes it; by default the present."""
    utc = (moment or datetime.now(UTC)).astimezone(UTC)
    return utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")
