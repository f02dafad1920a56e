"""When alerts about memories are held back, so that a flood arrives as a few messages."""

from collections.abc import Sequence
from typing import NamedTuple

MEMORY = 900.0
"""How far back messages matter."""

_HOLDS = (3.0, 15.0, 60.0, 300.0)


class Sent(NamedTuple):
    created_at: float
    release_at: float
    memories: int


def hold(recent: Sequence[Sent], now: float) -> float:
    """How long a new message should wait for others to join it. The first never waits."""
    held = [sent for sent in recent if sent.release_at > sent.created_at]
    in_a_burst = sum(sent.release_at > now - 2 for sent in recent) >= 4
    in_bulk = sum(sent.memories for sent in recent if sent.release_at > now - 30) >= 100
    still_coming = any(sent.release_at > now - 2 and sent.memories > 1 for sent in held)
    if not (in_a_burst or in_bulk or still_coming):
        return 0.0
    return _HOLDS[min(len(held), len(_HOLDS) - 1)]
