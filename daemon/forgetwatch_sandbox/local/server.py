"""The stdio loop, and the faults that belong to the process rather than to a tool."""

import json
import os
import signal
import sys
import time
from typing import NoReturn

from .. import wire
from ..schema import Json
from .faults import LocalFault as Fault
from .sidecar import Call
from .store import Store
from .tools import READS, Tools

# Bounded, so that a failed test does not leave a process behind for good.
_HANG_SECONDS = 600
_ENDLESS_LINE_MIB = 256
_WARNINGS = (
    "(node:4242) ExperimentalWarning: SQLite is an experimental feature\n"
    "cairn_daemon_fallback:daemon_connect_timeout\n"
)


class Server:
    def __init__(self, store: Store, *, context_read: bool) -> None:
        self._sidecar = store.sidecar
        self._tools = Tools(store, context_read=context_read)
        self._longest_line = 262_144 if context_read else 65_536

    def run(self) -> None:
        faults = self._sidecar.faults()
        if Fault.HANGS_AT_EXIT in faults:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if Fault.STDERR_NOISE in faults:
            _warn(_WARNINGS)
        if Fault.STDERR_QUOTES_CONTENT in faults:
            _warn(self._tools.quote())
        if Fault.DIES_AT_START in faults:
            sys.exit("cairn_mcp_start_failed: storage_error")
        if Fault.HANGS_AT_START in faults:
            _hang()
        while line := sys.stdin.buffer.readline(self._longest_line + 1):
            if len(line) > self._longest_line:
                sys.exit("cairn_mcp_transport_error")
            if line.strip():
                self._receive(line)
        if Fault.HANGS_AT_EXIT in faults:
            _hang()

    def _receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except ValueError, RecursionError:
            _send(wire.error(None, wire.PARSE_ERROR, "Parse error"))
            return
        if not wire.is_message(message):
            _send(wire.error(None, wire.INVALID_REQUEST, "Invalid request"))
        elif "id" in message:
            faults = self._sidecar.faults()
            if message["method"] == "tools/call":
                self._call_tool(message, faults)
            else:
                _send(wire.answer_protocol(message, self._tools.schemas(faults)))

    def _call_tool(self, message: Json, faults: set[Fault]) -> None:
        request_id, params = message["id"], message.get("params", {})
        name, arguments = str(params.get("name")), params.get("arguments", {})
        get = (arguments if isinstance(arguments, dict) else {}).get
        call = Call(name, get("memoryId"), get("intent"), get("semantic"), os.getpid())
        self._sidecar.log_call(call)
        if not self._disturb(faults):
            return
        if name not in self._tools.schemas(faults):
            _send(wire.error(request_id, wire.INVALID_PARAMS, f"Tool {name} not found"))
        elif name in READS and Fault.RPC_ERROR_QUOTES_CONTENT in faults:
            _send(wire.error(request_id, wire.INTERNAL_ERROR, self._tools.quote()))
        elif name == "forget_memory" and faults & {
            Fault.EXIT_BEFORE_FORGET,
            Fault.EXIT_AFTER_FORGET,
        }:
            if Fault.EXIT_BEFORE_FORGET not in faults:
                self._tools.call(name, arguments, faults)
            _send(wire.error(request_id, wire.SERVER_ERROR, "daemon_transport"))
            sys.exit("daemon_outcome_unknown")
        else:
            _send(wire.result(request_id, self._tools.call(name, arguments, faults)))

    def _disturb(self, faults: set[Fault]) -> bool:
        """Act out the faults of the process. False if the call is to go unanswered."""
        if Fault.STDERR_NOISE in faults:
            _warn(_WARNINGS * 1000)
        if Fault.STDERR_QUOTES_CONTENT in faults:
            _warn(self._tools.quote())
        if faults & {Fault.GARBAGE_ON_STDOUT, Fault.GARBAGE_INSTEAD_OF_REPLY}:
            _write(self._tools.quote().encode() + b"\n")
        if Fault.HANGS in faults:
            _hang()
        if Fault.DIES_MID_CALL in faults:
            _write(b'{"jsonrpc":"2.0","result":{"content":[')
            sys.exit(1)
        if Fault.INVALID_UTF8 in faults:
            _write(b"\xff\xfe\xfa\n")
        if Fault.ENDLESS_LINE in faults:
            for _ in range(_ENDLESS_LINE_MIB):
                _write(b"x" * (1 << 20))
        unanswered = {Fault.GARBAGE_INSTEAD_OF_REPLY, Fault.INVALID_UTF8, Fault.ENDLESS_LINE}
        return faults.isdisjoint(unanswered)


def _send(message: Json) -> None:
    _write(json.dumps(message, separators=(",", ":")).encode() + b"\n")


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _warn(text: str) -> None:
    sys.stderr.buffer.write(text.rstrip().encode() + b"\n")
    sys.stderr.buffer.flush()


def _hang() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    time.sleep(_HANG_SECONDS)
    sys.exit(1)
