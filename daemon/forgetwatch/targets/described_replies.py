"""Reading a reply with a call's JMESPath expressions."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from forgetwatch.config.calls import PAGING, Call
from forgetwatch.errors import Failure
from forgetwatch.targets.replies import Memory, Reply, read_all, string
from forgetwatch.words import Reason


@cache
def _compiled(expression: str) -> Callable[[Any], Any]:
    if expression.isidentifier():
        # Most expressions name one field, and they run for every record of a listing.
        return lambda value: value.get(expression) if isinstance(value, dict) else None
    return jmespath.compile(expression).search


def pick(expression: str | None, value: Any) -> Any:
    try:
        return _compiled(expression)(value) if expression else None
    except (JMESPathError, TypeError, RecursionError):
        raise Failure(Reason.UNREADABLE_REPLY) from None


def pick_id(call: Call, record: Any) -> str | None:
    found = pick(call.id, record)
    return str(found) if type(found) in (str, int) and found != "" else None


def is_ok(call: Call, payload: Any) -> bool:
    return not call.ok or pick(call.ok, payload) is True


def read(call: Call, payload: Any, page: object) -> Reply:
    if pick(call.not_found, payload) is True:
        return Reply()
    records = pick(call.memories, payload)
    reply = read_all(_zipped(records) if call.columns else records, lambda r: _memory(call, r))
    if not is_ok(call, payload):
        reply.failure = Failure(Reason.PROVIDER_ERROR)
    reply.page_full = "limit" in call.uses and len(reply.memories) >= call.limit
    if call.role == "list" and not reply.failure:
        _turn_page(call, payload, page, reply)
    return reply


def _memory(call: Call, record: Any) -> Memory | None:
    if (memory_id := pick_id(call, record)) is None:
        return None
    text = pick(call.text, record)
    if isinstance(text, list):
        text = "\n".join(part for part in text if isinstance(part, str))
    source, created_at = pick(call.source, record), pick(call.created_at, record)
    return Memory(memory_id, string(text) or "", (), None, string(source), string(created_at))


def _zipped(columns: Any) -> list[Any] | None:
    """Parallel lists as records. A column that was not asked for may be null."""
    if not isinstance(columns, dict) or not isinstance(columns.get("id"), list):
        return None
    whole = {
        name: column
        for name, column in columns.items()
        if isinstance(column, list) and len(column) == len(columns["id"])
    }
    return [dict(zip(whole, row, strict=True)) for row in zip(*whole.values(), strict=True)]


def _turn_page(call: Call, payload: Any, page: object, reply: Reply) -> None:
    """A short page does not end a listing, as a server may cap the size that was asked for."""
    paging = call.uses & PAGING
    more, reply.total = pick(call.more, payload), pick(call.total, payload)
    if (call.more and not isinstance(more, bool)) or (call.total and type(reply.total) is not int):
        reply.failure, reply.total = Failure(Reason.UNREADABLE_REPLY), None
    elif "cursor" in paging:
        reply.next = pick(call.next, payload) or None
    elif paging and (more if call.more else reply.memories):
        before = page if isinstance(page, int) else 0
        reply.next = before + (len(reply.memories) if "offset" in paging else 1)
    cut_short = more or (not paging and reply.page_full and not call.more and not call.total)
    if reply.next is None and cut_short:
        reply.failure = reply.failure or Failure(Reason.PARTIAL_REPLY)
