"""How `daily_calls` is shared between new forgets and older ones, over any 24 hours."""

import math
from typing import NamedTuple

from forgetwatch.words import DAY

# Each share is a ceiling, so each kind of request always has what the other cannot take.
_NEW_SHARE = 0.75
_OLD_SHARE = 0.6


class Calls(NamedTuple):
    new: int = 0
    old: int = 0


class Cost(NamedTuple):
    """What a round on a target takes."""

    per_round: int
    per_request: int

    @property
    def least(self) -> int:
        return self.per_round + self.per_request


def shares(cap: int, cost: Cost) -> Calls:
    return Calls(*(min(cap, max(cost.least, int(cap * part))) for part in (_NEW_SHARE, _OLD_SHARE)))


def left(cap: int, spent: Calls) -> int:
    return max(0, cap - spent.new - spent.old)


def room(cap: int, cost: Cost, spent: Calls) -> Calls:
    """The most that each kind may spend now. Together they may spend `left`."""
    share, free = shares(cap, cost), left(cap, spent)
    return Calls(max(0, min(share.new - spent.new, free)), max(0, min(share.old - spent.old, free)))


def worth_a_round(cap: int, cost: Cost, calls: int) -> bool:
    """Whether to check only some of the older requests now. Small rounds waste controls."""
    return calls >= max(cost.least, int(cap * (1 - _NEW_SHARE)))


def pass_seconds(requests: int, gap: float, cost: Cost, cap: int | None, each: float) -> float:
    """How long it takes to check every request once, when checking one takes `each` seconds."""
    seconds = max(gap, requests * each)
    if cap is None or requests == 0:
        return seconds
    share = shares(cap, cost).old
    if (needed := cost.per_round + requests * cost.per_request) <= share:
        return max(seconds, DAY / (share // needed))
    a_day = max(1, (share - cost.per_round) // max(1, cost.per_request))
    return max(seconds, math.ceil(requests / a_day) * DAY)
