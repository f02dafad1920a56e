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

    @property
    def was_held(self) -> bool:
        return self.release_at > self.created_at


def hold(recent: Sequence[Sent], now: float) -> float:
    """How long a new message should wait for others to join it. The first never waits."""

    def within(seconds: float) -> list[Sent]:
        return [sent for sent in recent if sent.release_at > now - seconds]

    in_a_burst = len(within(2)) >= 5 or len(within(60)) >= 30
    in_bulk = sum(sent.memories for sent in within(30)) >= 100
    still_coming = any(sent.was_held and sent.memories > 1 for sent in within(5))
    if not (in_a_burst or in_bulk or still_coming):
        return 0.0
    return _HOLDS[min(sum(sent.was_held for sent in recent), len(_HOLDS) - 1)]
