"""When a request is next checked, and when a failure is tried again."""

from collections.abc import Sequence

from forgetwatch.words import HOUR

_FIRST_RETRY = 30.0
# A check may be made this much of its gap early, to share a round with others.
_EARLY_SHARE = 0.1


def backoff(failures: int, first: float, longest: float) -> float:
    return min(first * 2.0 ** min(max(failures - 1, 0), 32), longest)


def gap_before(schedule: Sequence[float], step: int) -> float:
    """The gap that follows `step` conclusive checks. The last one repeats."""
    return schedule[min(max(step, 1), len(schedule)) - 1]


def retry_gap(schedule: Sequence[float], failures: int) -> float:
    return backoff(failures, min(_FIRST_RETRY, *schedule), min(HOUR, max(schedule)))


def earliest_shared(schedule: Sequence[float], step: int, due: float) -> float:
    """From when a check that is due at `due` may join a round."""
    return due - _EARLY_SHARE * gap_before(schedule, step)


def sharing_horizon(schedule: Sequence[float], now: float) -> float:
    """No check that is due later than this can join a round now."""
    return now + _EARLY_SHARE * max(schedule)
