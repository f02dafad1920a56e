"""Ways to spoil a true reply. None leaves a well-formed answer that lacks the memory.

Standard library only: the stdio server imports it at each start.
"""

import json

_DEEP = "@deep@"


def tool_result(payload):
    content = [{"type": "text", "text": json.dumps(payload)}]
    return {"content": content, "structuredContent": payload}


def _each(change):
    return lambda memories: {"memories": [change(memory) for memory in memories]}


def _without_id(memory):
    return {name: value for name, value in memory.items() if name != "id"}


_PAYLOADS = {
    "renamed list": lambda memories: {"hits": memories},
    "renamed ID": _each(lambda memory: {**_without_id(memory), "uuid": memory["id"]}),
    "null ID": _each(lambda memory: {**memory, "id": None}),
    "empty ID": _each(lambda memory: {**memory, "id": ""}),
    "ID in an object": _each(lambda memory: {**memory, "id": {"value": memory["id"]}}),
    "records as text": _each(json.dumps),
    "list as an object": lambda memories: {"memories": dict(enumerate(memories))},
    "null list": lambda _: {"memories": None},
    "empty object": lambda _: {},
    "error as a success": lambda _: {"error": "quota_reached"},
    "deeply nested": lambda _: {"memories": _DEEP},
}
_BODIES = {
    "truncated": lambda body, rng: body[: rng.randrange(1, len(body))],
    "HTML": lambda *_: b"<!doctype html><html><body>Sign in to continue</body></html>",
    "empty": lambda *_: b"",
    "noise": lambda _, rng: b"\xff" + rng.randbytes(rng.randrange(1, 5000)),
    "brackets": lambda _, rng: rng.choice([b"[", b'{"a":']) * 100_000,
}
_MESSAGES = {
    "tool error": {"result": {"isError": True, "content": []}},
    "RPC error": {"error": {"code": -32603, "message": "no"}},
    "empty result": {"result": {}},
    "prose": {"result": {"content": [{"type": "text", "text": "Nothing found."}]}},
    "another call's ID": {"id": 999_999, "result": tool_result({"memories": []})},
}
CONTENT_KINDS, MCP_KINDS = [*_PAYLOADS, *_BODIES], list(_MESSAGES)


def body(kind, memories, rng, call_id=None):
    """With `call_id`, a JSON-RPC message. A kind that is not about content leaves it true."""
    reply = _PAYLOADS[kind](memories) if kind in _PAYLOADS else {"memories": memories}
    if call_id is not None:
        answer = _MESSAGES.get(kind) or {"result": tool_result(reply)}
        reply = {"jsonrpc": "2.0", "id": call_id, **answer}
    depth = rng.choice([300, 900, 1100, 100_000])
    text = json.dumps(reply).replace(f'"{_DEEP}"', "[" * depth + "]" * depth).encode()
    return _BODIES[kind](text, rng) if kind in _BODIES else text
