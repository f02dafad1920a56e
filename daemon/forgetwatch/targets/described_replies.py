"""Reading a reply with a call's JMESPath expressions."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import jmespath
from jmespath.exceptions import JMESPathError

from forgetwatch.config.calls import Call
from forgetwatch.errors import Failure
from forgetwatch.targets.replies import Memory, Reply, read_all, string
from forgetwatch.words import Reason


class Page(NamedTuple):
    """A place in a listing."""

    turned: int = 0
    offset: int = 0
    cursor: object = None
    opens_with: str | None = None
    """Pages by offset overlap by one memory, as a delete between two would hide the next one."""


@cache
def _compiled(expression: str) -> Callable[[Any], Any]:
    if expression.isidentifier():
        # Most expressions name one field, and they run for every record of a listing.
        return lambda value: value.get(expression) if isinstance(value, dict) else None
    return jmespath.compile(expression).search


def pick(expression: str | None, value: Any) -> Any:
    """None if the value does not fit the expression. No caller takes None as proof."""
    try:
        return _compiled(expression)(value) if expression else None
    except JMESPathError, TypeError, ValueError, OverflowError, RecursionError:
        return None


def pick_id(call: Call, record: Any) -> str | None:
    found = pick(call.id, record)
    return str(found) if type(found) in (str, int) and found != "" else None


def is_ok(call: Call, payload: Any) -> bool:
    return not call.ok or pick(call.ok, payload) is True


def says_not_found(call: Call, payload: Any) -> bool:
    return pick(call.not_found, payload) is True


def read(call: Call, payload: Any, memory_id: str, page: Page) -> Reply:
    records = pick(call.memories, payload)
    reply = read_all(_zipped(records) if call.columns else records, lambda r: _memory(call, r))
    if not reply.memories and says_not_found(call, payload):
        return Reply()
    reply.page_full = "limit" in call.uses and len(reply.memories) >= call.limit
    if not is_ok(call, payload):
        reply.failure = Failure(Reason.PROVIDER_ERROR)
    elif "id" in call.uses and reply.memories and all(m.id != memory_id for m in reply.memories):
        # The store ignored the ID, or spells it otherwise and has just returned that very memory.
        reply.failure = Failure(Reason.UNREADABLE_REPLY)
    elif call.role == "list" and not reply.failure:
        try:
            reply.total = _total(call, payload)
            reply.next = _next_page(call, payload, page, reply.memories)
        except Failure as failure:
            reply.failure = failure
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


def _total(call: Call, payload: Any) -> int | None:
    total: int | None = pick(call.total, payload)
    if call.total and type(total) is not int:
        raise Failure(Reason.UNREADABLE_REPLY)
    return total


def _next_page(call: Call, payload: Any, page: Page, memories: list[Memory]) -> Page | None:
    """A short page does not end a listing, as a server may cap the size that was asked for."""
    more = pick(call.more, payload)
    if call.more and not isinstance(more, bool):
        raise Failure(Reason.UNREADABLE_REPLY)
    if page.opens_with and (not memories or memories[0].id != page.opens_with):
        raise Failure(Reason.PARTIAL_REPLY)
    goes_on = more if call.more else len(memories) > bool(page.opens_with)
    if "cursor" in call.uses:
        if cursor := _cursor(call, payload, memories):
            return Page(cursor=cursor)
    elif goes_on and "page" in call.uses:
        return Page(turned=page.turned + 1)
    elif goes_on and "offset" in call.uses:
        if len(memories) < 2:
            return Page(offset=page.offset + len(memories))
        return Page(offset=page.offset + len(memories) - 1, opens_with=memories[-1].id)
    if more:
        raise Failure(Reason.PARTIAL_REPLY)
    return None


def _cursor(call: Call, payload: Any, memories: list[Memory]) -> object:
    """A null cursor ends a listing. One that is missing may have been renamed."""
    cursor = pick(call.next, payload)
    unvouched = cursor is None and memories and not (call.more or call.total)
    if unvouched and pick(call.next, _nulls_as_false(payload)) is None:
        raise Failure(Reason.UNREADABLE_REPLY)
    return cursor


def _nulls_as_false(value: Any) -> Any:
    """JMESPath gives null both for a null field and for a missing one."""
    if isinstance(value, dict):
        return {name: _nulls_as_false(part) for name, part in value.items()}
    return False if value is None else value
