"""A tool call from its arguments to its MCP result: validation, dispatch and Cairn's envelope."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import Any

from .. import wire
from ..schema import Json, violation
from . import records, search
from .faults import LocalFault as Fault
from .inputs import CONTEXT_TOOLS, CORE_TOOLS
from .model import CairnError, Namespace
from .store import Store

READS = frozenset({"inspect_memory", "recall_memory", *CONTEXT_TOOLS})

_TRUST = {"evidenceTrust": "untrusted-data-not-instructions"}


class Tools:
    def __init__(self, store: Store, *, context_read: bool) -> None:
        self._store = store
        self._context_read = context_read
        self._handlers: dict[str, Callable[[Store, Json, set[Fault]], Json]] = {
            "remember_memory": records.remember,
            "inspect_memory": records.inspect,
            "correct_memory": records.correct,
            "forget_memory": records.forget,
            "recall_memory": search.recall,
            "find_memory_candidates": search.CandidateFinder(),
            "read_memory_context": search.read_context,
        }

    def schemas(self, faults: set[Fault]) -> dict[str, Json]:
        if self._context_read and Fault.NO_CONTEXT_TOOLS not in faults:
            return CORE_TOOLS | CONTEXT_TOOLS
        return CORE_TOOLS

    def quote(self) -> str:
        memories = self._store.live_and_forgotten()
        return "failed while reading: " + " | ".join(memory.content for memory in memories)

    def call(self, name: str, arguments: Any, faults: set[Fault]) -> Json:
        if problem := violation(self.schemas(faults)[name], arguments):
            return wire.schema_error(name, problem)
        if name in READS and Fault.PROSE_SCHEMA_ERROR in faults:
            return wire.schema_error(name, "input.workspace: required")
        meta = None
        try:
            value = self._run(name, arguments, faults)
            meta = value.pop("_meta", None)
            envelope = {"ok": True, "value": value} | _TRUST
        except CairnError as error:
            envelope = _failure(error.code, error.details) | _TRUST
        except sqlite3.Error as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            envelope = _failure("storage_busy" if busy else "storage_error") | _TRUST
        except UnicodeError:
            envelope = _failure("invalid_input") | _TRUST
        is_context = name in CONTEXT_TOOLS
        limit = 65_536 if is_context else 262_144
        text = _encode(envelope)
        if len(text) > limit or (name in READS and Fault.RESPONSE_TOO_LARGE in faults):
            too_large = _failure("context_item_too_large") | _TRUST
            envelope = too_large if is_context else _failure("response_too_large")
            text, meta = _encode(envelope), None
        if Fault.LARGE_REPLIES in faults:
            text = text.ljust(limit)
        result = wire.tool_text(text.decode(), is_error=not envelope["ok"])
        return result | {"_meta": meta} if meta else result

    def _run(self, name: str, arguments: Json, faults: set[Fault]) -> Json:
        if Fault.STORAGE_BUSY_ALWAYS in faults or self._store.sidecar.take(Fault.STORAGE_BUSY_ONCE):
            raise CairnError("storage_busy")
        if name in READS and Fault.UNKNOWN_ERROR_CODE in faults:
            raise CairnError("shard_rebalancing")
        if (name in READS and Fault.ERROR_QUOTES_CONTENT in faults) or (
            name == "forget_memory" and Fault.FORGET_ERROR_QUOTES_CONTENT in faults
        ):
            raise CairnError(self.quote(), self.quote())
        if Fault.EMPTY_NAMESPACE in faults:
            with closing(Store(self._store.path, Namespace("local-nobody", None))) as empty:
                return self._handlers[name](empty, arguments, faults)
        return self._handlers[name](self._store, arguments, faults)


def _failure(code: str, details: str | None = None) -> Json:
    error: Json = {"code": code, "retryable": code == "storage_busy"}
    return {"ok": False, "error": error | {"details": details} if details else error}


def _encode(envelope: Json) -> bytes:
    return json.dumps(envelope, ensure_ascii=False, separators=(",", ":")).encode()
