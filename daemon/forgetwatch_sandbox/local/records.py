"""The tools that work on exact records. Each returns the `value` of Cairn's envelope."""

import json

from ..schema import Json
from .faults import LocalFault as Fault
from .inputs import GET_ARGUMENTS, LIST_ARGUMENTS
from .model import CairnError, Memory
from .store import Store


def remember(store: Store, arguments: Json, faults: set[Fault]) -> Json:
    memory = store.remember(arguments["content"], arguments.get("kind", "fact"))
    return {
        "memory": {"id": memory.id, "revision": memory.revision},
        "deduplicated": memory.revision > 1,
        "indexRevision": store.rows.epoch(),
    }


def correct(store: Store, arguments: Json, faults: set[Fault]) -> Json:
    memory = store.correct(
        arguments["memoryId"],
        arguments["expectedRevision"],
        arguments["content"],
        arguments.get("kind", "fact"),
    )
    return {"memory": with_content(store, memory), "indexRevision": store.rows.epoch()}


def forget(store: Store, arguments: Json, faults: set[Fault]) -> Json:
    if Fault.FORGET_REFUSED in faults:
        raise CairnError("storage_error")
    memory = store.get(arguments["memoryId"])
    if memory is not None and store.sidecar.take(Fault.REVISION_CONFLICT_ONCE):
        store.remember(memory.content)
    if Fault.FORGET_SAYS_FALSE in faults:
        forgotten = False
    elif Fault.DELETE_DOES_NOTHING in faults:
        forgotten = memory is not None
    else:
        forgotten = store.forget(arguments["memoryId"], arguments["expectedRevision"])
    if forgotten and Fault.ERROR_AFTER_FORGET in faults:
        raise CairnError("storage_error")
    return {"forgotten": forgotten, "indexRevision": store.rows.epoch()}


def inspect(store: Store, arguments: Json, faults: set[Fault]) -> Json:
    getting = "memoryId" in arguments
    if arguments.keys() & (LIST_ARGUMENTS if getting else GET_ARGUMENTS).keys():
        raise CairnError("invalid_input")
    return _get(store, arguments, faults) if getting else _list(store, arguments, faults)


def with_content(store: Store, memory: Memory) -> Json:
    return _metadata(store, memory) | {"content": memory.content}


def _get(store: Store, arguments: Json, faults: set[Fault]) -> Json:
    memory = store.get(arguments["memoryId"])
    if memory is None and Fault.GET_STILL_SERVES in faults:
        memory = store.sidecar.forgotten(store.namespace).get(arguments["memoryId"])
    if memory is None:
        raise CairnError("memory_not_found")
    limit = arguments.get("receiptLimit", 20)
    walk = [memory.id, limit]
    start = _offset(store, arguments.get("receiptCursor"), walk)
    more = start + limit < len(memory.receipts)
    return {
        "memory": with_content(store, memory),
        "receipts": memory.receipts[start : start + limit],
        "placements": [],
        "conflicts": [],
        "nextReceiptCursor": _cursor(store, walk, start + limit) if more else None,
        "exhausted": not more,
    }


def _list(store: Store, arguments: Json, faults: set[Fault]) -> Json:
    limit = arguments.get("limit", 20)
    states = sorted(arguments.get("states", ["active", "historical"]))
    walk = [states, limit]
    start = _offset(store, arguments.get("cursor"), walk)
    if "cursor" in arguments and (
        Fault.CURSOR_STALE_ALWAYS in faults or store.sidecar.take(Fault.CURSOR_STALE_ONCE)
    ):
        raise CairnError("cursor_stale")
    memories = store.live_and_forgotten() if Fault.LIST_STILL_SERVES in faults else store.live()
    if "active" not in states:
        memories = []  # Only automatic capture supersedes a memory, and it is not modelled.
    # These faults act on a cursor, and a test's few memories would never need one.
    forced = faults & {Fault.CURSOR_STALE_ONCE, Fault.CURSOR_STALE_ALWAYS, Fault.LIST_NEVER_ENDS}
    more = start + limit < len(memories) or bool(forced)
    return {
        "memories": [_metadata(store, memory) for memory in memories[start : start + limit]],
        "nextCursor": _cursor(store, walk, start + limit) if more else None,
        "exhausted": not more,
    }


def _metadata(store: Store, memory: Memory) -> Json:
    return {
        "id": memory.id,
        "namespace": store.namespace.to_wire(),
        "kind": memory.kind,
        "origin": "explicit",
        "confidence": 1,
        "revision": memory.revision,
        "state": "active",
        "filing": {"status": "unfiled"},
        "receiptCount": len(memory.receipts),
        "createdAt": memory.created_at,
        "updatedAt": memory.updated_at,
    }


def _cursor(store: Store, walk: object, offset: int) -> str:
    """Self-contained, because Cairn's listing cursors survive a restart."""
    return json.dumps([store.namespace, walk, store.rows.epoch(), offset]).encode().hex()


def _offset(store: Store, cursor: str | None, walk: object) -> int:
    if cursor is None:
        return 0
    try:
        namespace, issued_for, epoch, offset = json.loads(bytes.fromhex(cursor))
    except ValueError, TypeError:
        raise CairnError("invalid_cursor") from None
    if [namespace, issued_for] != [list(store.namespace), walk] or not isinstance(offset, int):
        raise CairnError("invalid_cursor")
    if epoch != store.rows.epoch():
        raise CairnError("cursor_stale")
    return offset
