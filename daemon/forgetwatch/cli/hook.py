"""`forgetwatch hook`: a Claude Code PostToolUse hook. It prints nothing, and always exits 0."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from forgetwatch import state_dir
from forgetwatch.cli.client import Client, Settings
from forgetwatch.config import file
from forgetwatch.errors import Failure, Refused
from forgetwatch.targets import cairn_replies
from forgetwatch.targets.replies import Memory, ToolResult, dig, parse_json, read_all, string

TOOLS = "forget_memory|recall_memory|inspect_memory|find_memory_candidates|read_memory_context"

# The daemon carries on with what it was sent, so the assistant need not wait for its answer.
_WAIT = 0.05
_LARGEST_EVENT = 16 << 20
_LONGEST_TEXT = 10_000
_KEPT_SENT_AT_ONCE = 5


def run(target: str) -> None:
    # Anything on stderr, or any other exit code, would be shown to the model or the user.
    with suppress(BaseException):
        event = json.loads(sys.stdin.buffer.read(_LARGEST_EVENT))
        tool = event["tool_name"].rpartition("__")[2]
        payload = _payload(event["tool_response"])
        if tool == "forget_memory":
            if memory_id := _forgotten(event["tool_input"], payload):
                _send_forget({"target": target, "memory_id": memory_id, "at": time.time()})
        elif tool in TOOLS.split("|") and (memories := _memories(payload)):
            took = event.get("duration_ms")
            Client(_WAIT).post(
                "/v1/observations/recall",
                target=target,
                by="assistant",
                query=(string(dig(event, "tool_input", "query")) or "")[:_LONGEST_TEXT],
                memories=[_shortened(memory) for memory in memories],
                took_seconds=min(took / 1000, 3600) if isinstance(took, int | float) else None,
            )
        _send_kept()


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


def _shortened(memory: Memory) -> dict[str, object]:
    def whole(text: str) -> str:
        return text[:_LONGEST_TEXT].encode(errors="replace").decode()

    receipts = tuple(map(whole, memory.receipts[:5]))
    return memory._replace(text=whole(memory.text), receipts=receipts)._asdict()


def _send_forget(forget: dict[str, object]) -> None:
    """Kept first, so that it survives whatever happens next. It holds no text."""
    kept = _keep(forget)
    Client(_WAIT).post("/v1/observations/forget", **forget)
    if kept:
        kept.unlink(missing_ok=True)


def _own_spool() -> Path:
    return file.user_state_dir() / state_dir.SPOOL


def _keep(forget: dict[str, object]) -> Path | None:
    """In the daemon's folder if that is this user's too. Otherwise a later hook sends it."""
    folders = [_own_spool()]
    with suppress(Exception):
        theirs = Settings().state_dir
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


def _send_kept() -> None:
    for path in sorted(_own_spool().glob("*.json"))[:_KEPT_SENT_AT_ONCE]:
        try:
            Client(_WAIT).post("/v1/observations/forget", **json.loads(path.read_text()))
        except Refused as refused:
            if refused.status in (401, 403, 503):
                return
            path.replace(path.with_suffix(".refused"))
        else:
            path.unlink()
