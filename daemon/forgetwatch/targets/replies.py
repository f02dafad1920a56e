"""What a read returns. Standard library only: the hook uses it too."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from forgetwatch.errors import Failure
from forgetwatch.words import Reason


class Memory(NamedTuple):
    """A memory in a reply. Its texts live in memory for one round, and are never stored."""

    id: str
    text: str = ""
    receipts: tuple[str, ...] = ()
    scope: str | None = None
    """A project's ID, "" for personal scope, or None if the reply does not say."""
    source: str | None = None
    created_at: str | None = None


@dataclass(slots=True)
class Reply:
    memories: list[Memory] = field(default_factory=list)
    failure: Failure | None = None
    """Set if the reply proves no absence. What it did return still counts as a sighting."""
    page_full: bool = False
    next: object = None
    """For a listing: how to ask for the next page, or None at the end."""
    total: int | None = None


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        raise Failure(Reason.UNREADABLE_REPLY) from None


def dig(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def string(value: object) -> str | None:
    return value if isinstance(value, str) else None


def read_all(records: object, read: Callable[[Any], Memory | None]) -> Reply:
    """One record without an ID could be the forgotten one, so it spoils the whole reply."""
    if not isinstance(records, list):
        return Reply(failure=Failure(Reason.UNREADABLE_REPLY))
    memories = [memory for memory in map(read, records) if memory]
    return Reply(
        memories, None if len(memories) == len(records) else Failure(Reason.UNREADABLE_REPLY)
    )


class ToolResult(NamedTuple):
    is_error: bool
    structured: Any
    texts: list[str]

    def payload(self) -> Any:
        """`structuredContent`, or else the JSON in the one text block that holds any."""
        if self.structured is not None:
            return self.structured
        found = []
        for text in self.texts:
            if text.lstrip().startswith(("{", "[", "null")):
                found.append(parse_json(text))
        if len(found) != 1:
            raise Failure(Reason.UNREADABLE_REPLY)
        return found[0]
