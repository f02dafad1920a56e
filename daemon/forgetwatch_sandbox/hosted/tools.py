"""The three MCP tools.

Cairn publishes `forget_memory`'s argument and its success reply. The other argument names, the
wrappers and the form of "not found" are guesses that follow the recall route.
"""

import json
import uuid

from .. import wire
from ..schema import Json, record, string, violation
from . import reads
from .faults import HostedFault as Fault
from .messages import Call
from .store import Store

_UUID = {"type": "string", "pattern": "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"}
_OTHER_NAMES = {"query": "q", "limit": "max_results", "project_id": "projectId", "content": "text"}
_USUAL_NAMES = {other: usual for usual, other in _OTHER_NAMES.items()}


def input_schemas(faults: set[Fault]) -> dict[str, Json]:
    names = _OTHER_NAMES if Fault.MCP_OTHER_ARGUMENT_NAMES in faults else {}
    project = {"project_id": reads.PROJECT_ID}
    arguments: dict[str, tuple[Json, Json]] = {
        "recall_memory": ({"query": reads.QUERY}, {"limit": reads.LIMIT} | project),
        "remember_memory": ({"content": string(1, 4000)}, project),
        "forget_memory": ({"memory_id": _UUID}, {}),
    }
    return {
        tool: record(_rename(required, names), _rename(optional, names))
        for tool, (required, optional) in arguments.items()
    }


def with_usual_names(arguments: Json) -> Json:
    return _rename(arguments, _USUAL_NAMES)


def call_tool(store: Store, owner: str, message: Json, call: Call) -> Json:
    schemas = input_schemas(store.faults)
    if call.tool not in schemas:
        return wire.error(message["id"], wire.INVALID_PARAMS, "Tool not found")
    arguments = message["params"].get("arguments", {})
    if problem := violation(schemas[call.tool], arguments):
        return wire.result(message["id"], wire.schema_error(call.tool, problem))
    arguments = with_usual_names(arguments)
    if call.tool == "forget_memory":
        result = _forget(store, owner, arguments["memory_id"])
    elif call.tool == "remember_memory":
        memory_id = store.remember(owner, arguments["content"], arguments.get("project_id"))
        result = _success(store, {"memory": store.memories[memory_id].to_wire()})
    elif Fault.RPC_ERROR_QUOTES_CONTENT in store.faults:
        return wire.error(message["id"], wire.INTERNAL_ERROR, store.quote(owner))
    else:
        result = _recall(store, owner, arguments, call)
    return wire.result(message["id"], result)


def _recall(store: Store, owner: str, arguments: Json, call: Call) -> Json:
    if Fault.ERROR_QUOTES_CONTENT in store.faults:
        return wire.tool_text(store.quote(owner), is_error=True)
    if Fault.BAD_RESULT_QUOTES_CONTENT in store.faults:
        return {"content": store.quote(owner)}
    if Fault.MCP_TOOL_ERROR in store.faults:
        return wire.tool_text("Recall failed. Try again later.", is_error=True)
    return _success(store, reads.recall(store, owner, arguments, call, Fault.MCP_STILL_SERVES))


def _forget(store: Store, owner: str, memory_id: str) -> Json:
    if Fault.FORGET_ERROR_QUOTES_CONTENT in store.faults:
        return wire.tool_text(store.quote(owner), is_error=True)
    if Fault.FORGET_REFUSED in store.faults:
        return wire.tool_text("This token may not change memories.", is_error=True)
    if Fault.FORGET_NAMES_OTHER_ID in store.faults:
        return _success(store, {"memory_id": str(uuid.uuid4()), "forgotten": True})
    if Fault.FORGET_SAYS_FALSE in store.faults:
        return _success(store, {"memory_id": memory_id, "forgotten": False})
    memory = store.memories.get(memory_id)
    if memory is None or memory.forgotten or memory.owner != owner:
        return wire.tool_text("Memory not found.", is_error=True)
    if Fault.DELETE_DOES_NOTHING not in store.faults:
        store.forget(memory_id)
    return _success(store, {"memory_id": memory_id, "forgotten": True})


def _success(store: Store, value: Json) -> Json:
    result = wire.tool_text(json.dumps(value))
    return result if Fault.MCP_TEXT_ONLY in store.faults else result | {"structuredContent": value}


def _rename(arguments: Json, names: dict[str, str]) -> Json:
    return {names.get(name, name): value for name, value in arguments.items()}
