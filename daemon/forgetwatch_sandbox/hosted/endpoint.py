"""MCP's Streamable HTTP transport, revision 2025-11-25, with server-issued session IDs."""

import json
import uuid

from .. import wire
from ..schema import Json
from . import tools
from .faults import HostedFault as Fault
from .messages import Call, Delivery, Reply, Request, json_reply
from .store import Store


class McpEndpoint:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._owners: dict[str, str] = {}  # By Mcp-Session-Id.

    def restart(self) -> None:
        self._owners.clear()

    def answer(self, owner: str, request: Request, call: Call) -> Reply:
        if request.method == "DELETE":
            if refusal := self._check_session(owner, request):
                return refusal
            del self._owners[request.headers["mcp-session-id"]]
            return Reply(200)
        if request.method != "POST":
            # The transport's way of saying that there is no stream to listen on.
            return Reply(405, headers={"Allow": "POST, DELETE"})
        accept = request.headers.get("accept", "")
        if "application/json" not in accept or "text/event-stream" not in accept:
            return _refuse(406, "Not Acceptable: accept application/json and text/event-stream")
        message = request.body
        if not wire.is_message(message):
            return _refuse(400, "Parse error", wire.PARSE_ERROR)
        headers = {}
        if message["method"] == "initialize":
            headers["Mcp-Session-Id"] = session_id = uuid.uuid4().hex
            self._owners[session_id] = owner
        elif refusal := self._check_session(owner, request):
            return refusal
        if "id" not in message:
            return Reply(202)
        if message["method"] == "tools/call":
            return self._call_tool(owner, message, call)
        schemas = tools.input_schemas(self._store.faults)
        return self._frame(wire.answer_protocol(message, schemas), headers)

    def _check_session(self, owner: str, request: Request) -> Reply | None:
        if "mcp-session-id" not in request.headers:
            return _refuse(400, "Bad Request: Server not initialized")
        if self._owners.get(request.headers["mcp-session-id"]) != owner:
            return _refuse(404, "Session not found", -32001)
        if request.headers.get("mcp-protocol-version") not in (None, *wire.PROTOCOL_VERSIONS):
            return _refuse(400, "Bad Request: Unsupported protocol version")
        return None

    def _call_tool(self, owner: str, message: Json, call: Call) -> Reply:
        forgetting = call.tool == "forget_memory"
        if forgetting and Fault.DROP_BEFORE_FORGET in self._store.faults:
            return Reply(0, delivery=Delivery.DROPPED)
        answer = tools.call_tool(self._store, owner, message, call)
        if forgetting and Fault.DROP_AFTER_FORGET in self._store.faults:
            return Reply(0, delivery=Delivery.DROPPED)
        return self._frame(answer, {})

    def _frame(self, answer: Json, headers: dict[str, str]) -> Reply:
        if Fault.MCP_SSE not in self._store.faults:
            return json_reply(200, answer, headers)
        event = f"event: message\ndata: {json.dumps(answer)}\n\n"
        return Reply(200, event.encode(), {"Content-Type": "text/event-stream"} | headers)


def _refuse(status: int, message: str, code: int = wire.SERVER_ERROR) -> Reply:
    return json_reply(status, wire.error(None, code, message))
