"""The shapes of Cairn's replies. Standard library only: the hook uses them too."""

import re
from typing import Any

from forgetwatch.targets.replies import Memory, Reply, dig, read_all, string

_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


def hosted_id(given: str) -> str:
    """A UUID is the same in either case, and a sighting must not be missed over that."""
    return given.lower() if not given.islower() and _UUID.fullmatch(given) else given


def memory(record: Any, receipts: object = None) -> Memory | None:
    """A memory record of either mode. Some replies nest it under `memory`, beside its receipts."""
    if not isinstance(record, dict):
        return None
    if isinstance(record.get("memory"), dict) and receipts is None:
        return memory(
            record["memory"], record.get("receipts") or record["memory"].get("receipts") or []
        )
    memory_id = record.get("id")
    if not memory_id or not isinstance(memory_id, str):
        return None
    receipts = receipts or record.get("receipts")
    excerpts = [dig(one, "excerpt") for one in receipts] if isinstance(receipts, list) else []
    place = record["namespace"] if isinstance(record.get("namespace"), dict) else record
    return Memory(
        memory_id,
        string(record.get("content")) or "",
        tuple(excerpt for excerpt in excerpts if isinstance(excerpt, str)),
        "" if place.get("scope") == "personal" else string(place.get("projectId")),
        string(record.get("origin")),
        string(record.get("createdAt")),
    )


def hosted_memory(record: Any) -> Memory | None:
    found = memory(record)
    if found is None or found.id.islower():
        return found
    return found._replace(id=hosted_id(found.id))


def hosted_recall(payload: Any) -> Reply:
    """The MCP tool's wrapper is not published. A control read by this parser proves the fit."""
    for path in ((), ("memories",), ("results",), ("result",), ("result", "memories")):
        if isinstance(records := dig(payload, *path), list):
            return read_all(records, hosted_memory)
    return read_all(None, hosted_memory)


def hosted_forgot(payload: Any, memory_id: str) -> bool:
    named = string(dig(payload, "memory_id")) or ""
    return hosted_id(named) == memory_id and dig(payload, "forgotten") is True


def local_candidates(value: Any) -> Reply:
    """Keyword search and context reads name a memory in `ref`, and also return other things."""
    items = dig(value, "items")
    if isinstance(items, list):
        items = [item for item in items if dig(item, "ref", "type") not in ("card", "raw")]

    def candidate(item: Any) -> Memory | None:
        memory_id = string(dig(item, "ref", "memoryId") or dig(item, "ref", "id"))
        record = {"id": memory_id, "content": dig(item, "body")}
        return memory(record | {"namespace": dig(item, "ref", "namespace")})

    return read_all(items, candidate)
