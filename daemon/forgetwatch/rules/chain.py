"""The history's entries, and the hashes that chain them."""

import hashlib
from typing import Any, NamedTuple

from pydantic_core import to_json

GENESIS = bytes(32)


class Entry(NamedTuple):
    """Something that happened. `detail` holds no topic and no raw memory ID."""

    kind: str
    target: str | None
    detail: dict[str, Any]
    request_id: int | None = None
    erasure_id: int | None = None
    alert_id: str | None = None


class Link(NamedTuple):
    """An entry as it is stored. The hash covers every other field."""

    seq: int
    at: str
    actor: str
    kind: str
    target: str | None
    request_id: int | None
    erasure_id: int | None
    alert_id: str | None
    detail: str
    hash: bytes


class Head(NamedTuple):
    seq: int
    hash: str
    signature: str


def link_hash(previous: bytes, fields: tuple[object, ...]) -> bytes:
    """SHA-256 of the previous hash, then the fields as a compact JSON array in UTF-8."""
    return hashlib.sha256(previous + to_json(fields)).digest()


def head_message(seq: int, hash_hex: str) -> bytes:
    return f"forgetwatch history head v1 {seq} {hash_hex}".encode()
