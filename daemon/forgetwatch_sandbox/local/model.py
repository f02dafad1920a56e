"""Values that the layouts, the store and the tools share."""

import os
from typing import NamedTuple

from ..schema import Json


class CairnError(Exception):
    """A failure that goes on the wire as Cairn's error envelope."""

    def __init__(self, code: str, details: str | None = None) -> None:
        super().__init__(code)
        self.code = code
        self.details = details


class Namespace(NamedTuple):
    owner: str
    project: str | None

    @property
    def scope(self) -> str:
        return "project" if self.project else "personal"

    def to_wire(self) -> Json:
        return {"ownerId": self.owner, "scope": self.scope, "projectId": self.project}


class Memory(NamedTuple):
    id: str
    content: str
    kind: str
    revision: int
    created_at: str
    updated_at: str
    receipts: list[Json]  # As they appear on the wire.


def new_id() -> str:
    """A UUIDv4, made by hand because importing `uuid` slows every launch."""
    h = os.urandom(16).hex()
    return f"{h[:8]}-{h[8:12]}-4{h[13:16]}-{'89ab'[int(h[16], 16) % 4]}{h[17:20]}-{h[20:]}"


def is_identifier(value: str) -> bool:
    has_control = any(ord(c) < 0x20 or ord(c) == 0x7F for c in value)
    return 1 <= len(value) <= 200 and value == value.strip() and not has_control
