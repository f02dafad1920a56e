"""The input schema of each tool."""

from ..schema import Json, integer, one_of, record, some_of, string

_ID = string(1, 200)
_REVISION = integer(1, 2**53 - 1)
_CURSOR = string(1, 8192)
_CONTENT = string(1, 600)
_QUERY = string(1, 4000)
_BOOLEAN = {"type": "boolean"}
_KIND = one_of("fact", "preference", "decision", "instruction", "context")
_POLICY = one_of("rank-first-whole-v1", "coverage-first-v1", "rank-first-first-source-v1")
_EXACT = {"memoryId": _ID, "expectedRevision": _REVISION}
_SEARCH = {
    "query": _QUERY,
    "types": some_of("memory", "card"),
    "intent": one_of("current", "history"),
}
_SEARCH_OPTIONS = {"semantic": _BOOLEAN, "deadlineMs": integer(1, 5000)}

LIST_ARGUMENTS = {
    "limit": integer(1, 50),
    "cursor": _CURSOR,
    "states": some_of("active", "historical"),
}
GET_ARGUMENTS = {
    "memoryId": _ID,
    "receiptLimit": integer(1, 50),
    "receiptCursor": _CURSOR,
    "includeQualification": _BOOLEAN,
}

CORE_TOOLS: dict[str, Json] = {
    "remember_memory": record(
        {"content": _CONTENT}, {"kind": _KIND, "procedural": {"type": "object"}}
    ),
    "recall_memory": record(
        {"query": _QUERY},
        {
            "limit": integer(1, 12),
            "includeQualification": _BOOLEAN,
            "contextMode": one_of("source-evidence", "rationale-evidence"),
            "selectionMode": one_of("bounded-source-scan"),
        },
    ),
    "inspect_memory": record({}, LIST_ARGUMENTS | GET_ARGUMENTS),
    "correct_memory": record(_EXACT | {"content": _CONTENT}, {"kind": _KIND}),
    "forget_memory": record(_EXACT),
}

# Cairn has a third, fetch_memory_candidate_evidence, which is not modelled.
CONTEXT_TOOLS: dict[str, Json] = {
    "find_memory_candidates": record(
        _SEARCH, _SEARCH_OPTIONS | {"limit": integer(1, 24), "cursor": _CURSOR}
    ),
    "read_memory_context": record(
        _SEARCH,
        _SEARCH_OPTIONS
        | {
            "maxTokens": integer(64, 6000),
            "maxItems": integer(1, 24),
            "policy": record({"id": _POLICY}),
            "representation": one_of("representation-v2", "representation-v2-dated"),
        },
    ),
}
