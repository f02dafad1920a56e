"""A request's fingerprint, and its place in the index."""

from base64 import b64decode, b64encode
from collections.abc import Callable

from forgetwatch.rules import fingerprint
from forgetwatch.rules.request import Request, Subject
from forgetwatch.store.lookalikes import Anchor

# A fingerprint is taken on the event loop, and a memory's opening is enough to know it by.
_TAKEN_FROM = 10_000
LONGEST = 1_000_000
"""How much of another memory's text is compared."""


def take(key: bytes, text: str, topic: str | None) -> str | None:
    taken = fingerprint.fingerprint(key, text[:_TAKEN_FROM], topic) if text else None
    return b64encode(taken).decode() if taken else None


def anchors(request: Request, subject: Subject) -> list[Anchor]:
    if not subject.fingerprint:
        return []
    found = set(fingerprint.anchors(b64decode(subject.fingerprint)))
    return [Anchor(request.target, anchor, request.id) for anchor in found]


def matcher(subject: Subject) -> Callable[[frozenset[int]], bool]:
    stored = subject.fingerprint
    return fingerprint.matcher(b64decode(stored)) if stored else lambda _: False
