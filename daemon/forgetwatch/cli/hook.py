"""`forgetwatch hook`: a Claude Code PostToolUse hook. It prints nothing, and always exits 0."""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from forgetwatch import state_dir
from forgetwatch.config import file
from forgetwatch.errors import Failure, Refused
from forgetwatch.targets import cairn_replies
from forgetwatch.targets.replies import Memory, ToolResult, dig, parse_json, read_all, string
from forgetwatch.words import HOUR, MAX_BATCH, MAX_ID, MAX_TOPIC
lazy from forgetwatch.cli.client import Client

TOOLS = "forget_memory|recall_memory|inspect_memory|find_memory_candidates|read_memory_context"

_WAIT = 30
_LARGEST_EVENT = 16 << 20
# Even with every character escaped, this much text fits the API's limit on a body.
_CHARACTERS_SENT = 150_000
_MOST_RECEIPTS = 100


def run(target: str) -> None:
    # Anything on stderr, or any other exit code, would be shown to the model or the user.
    with suppress(BaseException):
        now, event = time.time(), json.loads(sys.stdin.buffer.read(_LARGEST_EVENT))
        tool = event["tool_name"].rpartition("__")[2]
        payload = _payload(event["tool_response"])
        if tool == "forget_memory":
            if memory_id := _forgotten(event["tool_input"], payload):
                forget = {"target": target, "memory_id": memory_id, "at": now}
                kept = _keep(forget)
                _detached(lambda: _send_kept(kept) if kept else _post("forget", forget))
        elif tool in TOOLS.split("|") and (memories := _memories(payload)):
            _detached(lambda: _post("recall", _recall(target, event, memories, now)))


def _detached(send: Callable[[], None]) -> None:
    """The assistant must not wait, and a busy daemon drops a request whose sender has left."""
    if os.fork():
        return
    try:
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        send()
        for path in sorted(_own_spool().glob("*.json")):
            _send_kept(path)
    finally:
        os._exit(0)


def _payload(response: Any) -> Any:
    """The form is not documented: content blocks, a string, a whole result, or the payload."""
    if isinstance(response, str):
        return _payload(parse_json(response))
    if dig(response, "isError") is True:
        return None
    blocks = dig(response, "content") if isinstance(response, dict) else response
    structured = dig(response, "structuredContent")
    if structured is None and not (
        isinstance(blocks, list) and any(dig(b, "type") == "text" for b in blocks)
    ):
        return response
    texts = [text for block in blocks or () if (text := string(dig(block, "text")))]
    try:
        return ToolResult(False, structured, texts).payload()
    except Failure:
        return None


def _forgotten(arguments: Any, payload: Any) -> str | None:
    if hosted := string(dig(arguments, "memory_id")):
        memory_id = cairn_replies.hosted_id(hosted)
        return memory_id if cairn_replies.hosted_forgot(payload, memory_id) else None
    done = dig(payload, "ok") is True and dig(payload, "value", "forgotten") is True
    return string(dig(arguments, "memoryId")) if done else None


def _memories(payload: Any) -> list[Memory]:
    if dig(payload, "ok") is not True or (value := dig(payload, "value")) is None:
        return cairn_replies.hosted_recall(payload).memories
    if dig(value, "items") is not None:
        return cairn_replies.local_candidates(value).memories
    return read_all(dig(value, "memories") or [value], cairn_replies.memory).memories


def _recall(target: str, event: Any, memories: list[Memory], now: float) -> dict[str, Any]:
    """Cut to what the API takes, so that one odd record cannot cost the others' sightings."""
    memories = [one for one in memories if _is_name(one.id)][:MAX_BATCH]
    query = " ".join((string(dig(event, "tool_input", "query")) or "").split())
    took = event.get("duration_ms")
    return {
        "target": target,
        "by": "assistant",
        "query": query if len(query) <= MAX_TOPIC and query.isprintable() else None,
        "memories": [_shortened(one, _CHARACTERS_SENT // len(memories)) for one in memories],
        "at": now,
        "took_seconds": min(took / 1000, HOUR) if isinstance(took, int | float) and took > 0 else 0,
    }


def _is_name(text: str | None) -> bool:
    return text is not None and len(text) <= MAX_ID and text.isprintable()


def _shortened(memory: Memory, room: int) -> dict[str, object]:
    texts = []
    for text in (memory.text, *memory.receipts[:_MOST_RECEIPTS]):
        texts.append(text[:room].encode(errors="replace").decode())
        room -= len(texts[-1])
    labels = {"scope": memory.scope, "source": memory.source, "created_at": memory.created_at}
    usable = {name: label for name, label in labels.items() if _is_name(label)}
    return {"id": memory.id, "text": texts[0], "receipts": texts[1:], **usable}


def _own_spool() -> Path:
    return file.user_state_dir() / state_dir.SPOOL


def _keep(forget: dict[str, Any]) -> Path | None:
    """In the daemon's folder if that is this user's too. Otherwise a later hook sends it."""
    folders = [_own_spool()]
    with suppress(Exception):
        config = file.find()
        theirs = file.state_dir(file.read(config).get("state_dir"), config.parent)
        if not os.environ.get("FORGETWATCH_URL") and (
            not theirs.exists() or theirs.stat().st_uid == os.getuid()
        ):
            folders.insert(0, theirs / state_dir.SPOOL)
    for folder in folders:
        with suppress(OSError):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            path = folder / f"{time.time_ns()}-{os.getpid()}.json"
            state_dir.write_private(path, json.dumps(forget))
            return path
    return None


def _send_kept(path: Path) -> None:
    # The daemon or another hook may take it first. The daemon counts a forget once.
    with suppress(FileNotFoundError):
        try:
            _post("forget", json.loads(path.read_text()))
        except (Refused, ValueError, TypeError) as error:
            if isinstance(error, Refused) and error.status not in (404, 409, 422):
                raise
            path.replace(path.with_suffix(".refused"))
        else:
            path.unlink()


def _post(what: str, body: dict[str, Any]) -> None:
    Client(_WAIT).post(f"/v1/observations/{what}", **body)
