"""The two REST routes, and the recall that the MCP tool shares with the first."""

import json
from typing import Any

from ..schema import Json, integer, record, string, violation
from .faults import HostedFault as Fault
from .messages import RECALL, Call, Reply, Request, json_reply
from .store import MOST_RESULTS, Memory, Store

PROJECT_ID = string(16, 128)
LIMIT = integer(1, MOST_RESULTS)
QUERY = string(1, 4000)

_RECALL_BODY = record(
    {"query": QUERY}, {"limit": LIMIT, "project_id": PROJECT_ID, "session_id": string(1, 200)}
)
_SESSION_START_BODY = record({"version": integer(1, 1)}, {"project_id": PROJECT_ID})

# Python cannot serialise the nesting, so this stands in for it until the reply is bytes.
_NEST_HERE = "nest-here-5b1f0c"


def answer_route(store: Store, owner: str, request: Request, call: Call) -> Reply:
    if request.method != "POST":
        return json_reply(405, {"error": "method_not_allowed"}, {"Allow": "POST"})
    is_recall = request.path == RECALL
    if problem := violation(_RECALL_BODY if is_recall else _SESSION_START_BODY, request.body):
        return json_reply(400, {"error": "invalid_request", "detail": problem})
    if Fault.ERROR_QUOTES_CONTENT in store.faults:
        return json_reply(500, {"error": store.quote(owner)})
    if is_recall:
        return json_reply(200, recall(store, owner, request.body, call, Fault.REST_STILL_SERVES))
    return json_reply(200, _session_start(store, owner, request.body.get("project_id"), call))


def recall(store: Store, owner: str, arguments: Json, call: Call, leak: Fault) -> Json:
    if Fault.REFUSAL_WITH_200 in store.faults:
        return {"error": "quota_reached"}
    query = arguments["query"]
    found = store.recall(owner, arguments.get("project_id"), query, arguments.get("limit", 6), leak)
    wrapper = "results" if Fault.RENAMED_FIELDS in store.faults else "memories"
    body: Json = {wrapper: _present(store, found, call)}
    if Fault.QUERY_ECHO in store.faults:
        skipped = ", ".join(memory.id for memory in store.owned_by(owner) if memory.forgotten)
        body |= {"query": query, "note": f"Results for {query}. Left out: {skipped}"}
    return body


def expand_nesting(body: bytes) -> bytes:
    nest = b"[" * 100_000 + b"]" * 100_000
    marker = json.dumps(_NEST_HERE)
    inside_a_text_block = json.dumps(marker)[1:-1]
    return body.replace(inside_a_text_block.encode(), nest).replace(marker.encode(), nest)


def _session_start(store: Store, owner: str, project_id: str | None, call: Call) -> Json:
    found = _present(store, store.session_start(owner, project_id), call)
    wrapper = "sections" if Fault.RENAMED_FIELDS in store.faults else "groups"
    scope = "project" if project_id else "personal"
    return {
        "version": 1,
        "namespace": {"ownerId": owner, "scope": scope, "projectId": project_id},
        wrapper: {
            "procedural": {"items": []},
            "background": {"items": [{"memory": memory} for memory in found]},
        },
    }


def _present(store: Store, found: list[Memory], call: Call) -> list[Any]:
    if Fault.NESTED_BODY in store.faults:
        return [_NEST_HERE]
    call.returned = tuple(memory.id for memory in found)
    memories = [memory.to_wire() for memory in found]
    if Fault.RENAMED_ID in store.faults:
        for memory in memories:
            memory["uuid"] = memory.pop("id")
    return memories
