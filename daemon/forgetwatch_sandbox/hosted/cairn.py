"""The service as a test or the demo holds it."""

import secrets
import socket
import threading
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Self

from .. import wire
from . import gateway, reads, tools
from .endpoint import McpEndpoint
from .faults import HostedFault
from .listener import HOST, Listener, reserve
from .messages import MCP, RECALL, SESSION_START, Call, Delivery, Reply, Request, json_reply
from .store import Store

_ROUTE_NAMES = {RECALL: "recall", SESSION_START: "session-start"}


class HostedCairn:
    """Serves on a free loopback port inside a `with` block.

    The methods that change memories act as Cairn's web page or its operator would: they ignore
    faults and are not recorded as calls.
    """

    def __init__(self, clock: Callable[[], datetime | float] | None = None) -> None:
        # Requests to the two routes, and tool calls: what a provider would count.
        self.calls: list[Call] = []
        # The same, plus MCP handshakes and unknown paths.
        self.requests: list[Call] = []
        # By default an hour after the refused call. A string is sent as it is.
        self.quota_reset_at: datetime | str | None = None
        self.retry_after: int | str | None = None
        # Runs in the connection's thread for each of `calls`, when its reply is fixed but unsent.
        self.before_reply: Callable[[Call], object] | None = None
        self._clock = clock or (lambda: datetime.now(UTC))
        self._lock = threading.Lock()
        self._store = Store()
        self._mcp = McpEndpoint(self._store)
        self._owners: dict[str, str] = {}
        self._listener: Listener | None = None
        self._reservation: socket.socket | None = None
        self._port = 0
        self.faults: set[HostedFault] = set()
        self.token = self.add_account()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._release_port()

    @property
    def url(self) -> str:
        if not self._port:
            raise RuntimeError("HostedCairn has no URL until it has been started")
        return f"http://{HOST}:{self._port}"

    def start(self) -> None:
        """Serve, on the same port as before. Memories survive an outage; MCP sessions do not."""
        if self._listener is not None:
            return
        with self._lock:
            self._store.faults = self.faults.copy()
            self._store.restart()
            self._mcp.restart()
        self._release_port()
        self._listener = Listener(self._handle, self._port)
        self._port = self._listener.port

    def stop(self) -> None:
        """Cut every open connection and refuse new ones."""
        listener, self._listener = self._listener, None
        if listener is not None:
            listener.stop()
            self._reservation = reserve(self._port)

    def add_account(self) -> str:
        token = f"crn_pat_{secrets.token_hex(20)}"
        self._owners[token] = str(uuid.uuid4())
        return token

    def remember(
        self,
        content: str,
        project_id: str | None = None,
        token: str | None = None,
        memory_id: str | None = None,
    ) -> str:
        owner = self._owners[token or self.token]
        with self._lock:
            return self._store.remember(owner, content, project_id, memory_id)

    def forget(self, memory_id: str) -> None:
        with self._lock:
            self._store.forget(memory_id)

    def restore(self, memory_id: str) -> None:
        with self._lock:
            self._store.memories[memory_id].forgotten = False

    def is_live(self, memory_id: str) -> bool:
        memory = self._store.memories.get(memory_id)
        return memory is not None and not memory.forgotten

    def _release_port(self) -> None:
        if self._reservation is not None:
            self._reservation.close()
            self._reservation = None

    def _handle(self, request: Request) -> Reply:
        listener = self._listener
        call = _describe(request, self._clock())
        counted = call.is_read or call.tool is not None
        self.requests.append(call)
        if counted:
            self.calls.append(call)
        while HostedFault.HANG in self.faults:
            time.sleep(0.02)
            if self._listener is not listener:
                return Reply(0, delivery=Delivery.DROPPED)
        with self._lock:
            # A copy, so that a fault switched from another thread never applies to half a reply.
            self._store.faults = self.faults.copy()
            reply = self._answer(request, call, self._store.faults)
        call.status = reply.status
        if counted and (before_reply := self.before_reply):
            before_reply(call)
        return reply

    def _answer(self, request: Request, call: Call, faults: set[HostedFault]) -> Reply:
        if refusal := gateway.refusal(faults, call, self.retry_after):
            return refusal
        if request.path not in (MCP, *_ROUTE_NAMES):
            return json_reply(404, {"error": "not_found"})
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        owner = self._owners.get(token)
        if owner is None or scheme.lower() != "bearer":
            return json_reply(401, {"error": "unauthorized"}, {"WWW-Authenticate": "Bearer"})
        if refusal := gateway.quota_refusal(faults, call, self.quota_reset_at, self.retry_after):
            return refusal
        if request.path == MCP:
            reply = self._mcp.answer(owner, request, call)
        else:
            reply = reads.answer_route(self._store, owner, request, call)
        gateway.spoil(faults, call, reply)
        return reply


def _describe(request: Request, now: datetime | float) -> Call:
    call = Call(_ROUTE_NAMES.get(request.path, request.path), request.path, now, request.connection)
    arguments = request.body
    if request.path == MCP and wire.is_message(request.body):
        params = request.body.get("params", {})
        call.name, arguments = request.body["method"], params.get("arguments")
        if call.name == "tools/call":
            call.name = call.tool = str(params.get("name"))
    if isinstance(arguments, dict):
        arguments = tools.with_usual_names(arguments)
        call.query = arguments.get("query")
        call.project_id = arguments.get("project_id")
        call.memory_id = arguments.get("memory_id")
    return call
