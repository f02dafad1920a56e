"""What one round's observation of one request proves."""

from typing import NamedTuple

from forgetwatch.words import Reason, State


class Observation(NamedTuple):
    """What a round saw of a request."""

    returned: bool = False
    """Some reply of the round held the ID."""
    problem: Reason | None = None
    """A control was missing, or a reply was an error, unreadable or partial, on any read."""
    searched: bool = False
    """Every search was asked for the request's topic."""
    looked_up: bool = False
    """A get by ID or a complete listing was read."""
    page_full: bool = False
    reads: str = ""
    """The names of the reads that were used."""


class Verdict(NamedTuple):
    state: State
    reason: Reason


def judge(seen: Observation, *, baseline: bool, never_existed: bool = False) -> Verdict:
    if seen.returned:
        return Verdict(State.REAPPEARED, Reason.RETURNED_BY_RECALL)
    if seen.problem:
        return Verdict(State.INCONCLUSIVE, seen.problem)
    if never_existed and not baseline:
        return Verdict(State.UNPROVEN, Reason.NEVER_EXISTED)
    if seen.looked_up or (seen.searched and baseline):
        return Verdict(State.ABSENT, Reason.NOT_RETURNED)
    return Verdict(State.UNPROVEN, Reason.NO_BASELINE if seen.searched else Reason.NO_TOPIC)
