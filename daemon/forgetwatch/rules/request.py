"""A request, and every change that its state can go through."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from forgetwatch.rules import schedule as gaps
from forgetwatch.rules.chain import Entry
from forgetwatch.rules.dates import format_time
from forgetwatch.rules.verdict import Observation, Verdict
from forgetwatch.words import DAY, Outcome, Reason, State

DROPPED = ""
"""In place of a topic that repeated the memory's text, so that an import does not bring it back."""


class Subject(NamedTuple):
    """What a request is about. It is stored encrypted."""

    memory_id: str | None
    topic: str | None = None
    scope: dict[str, str] | None = None
    control_id: str | None = None
    control_topic: str | None = None
    fingerprint: str | None = None


class Baseline(NamedTuple):
    at: float
    read: str
    rank: int | None


@dataclass(slots=True)
class Request:
    id: int
    target: str
    key: bytes | None
    sealed: bytes
    private: bool
    binding: str
    """The account and scope that the request was made on."""
    action: str
    created_at: float
    watched_from: float
    state: State = State.PENDING
    reason: Reason = Reason.NOT_CHECKED_YET
    revision: int = 0
    step: int = 0
    failures: int = 0
    is_new: bool = False
    """Whether it is checked from the budget's share for new forgets."""
    run_count: int = 0
    run_full_pages: int = 0
    sightings: int = 0
    lookalikes: int = 0
    ever_clean: bool = False
    next_due: float | None = None
    unchecked_since: float | None = None
    forgotten_at: float | None = None
    gone_at: float | None = None
    """From when a read can be a sighting. None while no forget is known to have worked."""
    gone_seq: int | None = None
    """The same moment as a place in the history, which no clock jump can reorder."""
    outcome: Outcome | None = None
    baseline_at: float | None = None
    baseline_read: str | None = None
    baseline_rank: int | None = None
    verdict: State | None = None
    verdict_reason: Reason | None = None
    run_reads: str | None = None
    run_first: float | None = None
    run_last: float | None = None
    run_gap: float | None = None
    unsure_since: float | None = None
    sighted_at: float | None = None
    clean_at: float | None = None
    """The first clean round after the latest sighting."""
    residue: str | None = None
    erasure_id: int | None = None
    ended_at: float | None = None

    def entry(self, kind: str, **detail: Any) -> Entry:
        return Entry(kind, self.target, detail, self.id)

    def set_baseline(self, baseline: Baseline | None) -> None:
        self.baseline_at, self.baseline_read, self.baseline_rank = baseline or (None, None, None)

    def run(self) -> dict[str, Any] | None:
        """The current run of equal verdicts, which stays outside the history until it ends."""
        if self.run_first is None or self.run_last is None:
            return None
        return {
            "verdict": self.verdict,
            "reason": self.verdict_reason,
            "reads": self.run_reads,
            "first": format_time(self.run_first),
            "last": format_time(self.run_last),
            "count": self.run_count,
            "longest_gap_seconds": round(self.run_gap or 0, 3),
            "full_pages": self.run_full_pages,
        }


def restart_schedule(request: Request, due: float) -> None:
    request.step, request.failures, request.is_new, request.next_due = 0, 0, True, due
    if request.unchecked_since is None:
        request.unchecked_since = due


def is_sighting(request: Request, began: float, began_after_seq: int) -> bool:
    """Only a read that began after the forget's outcome can be a sighting."""
    if request.gone_at is None or request.gone_seq is None or request.ended_at is not None:
        return False
    return began > request.gone_at or began_after_seq >= request.gone_seq


def begin_forget(request: Request, settle_at: float) -> Entry:
    """Record the intent. If no outcome follows, the round at `settle_at` finds out."""
    request.outcome = Outcome.UNKNOWN
    if request.gone_at is None:
        request.state, request.reason = State.PENDING, Reason.FORGET_UNSETTLED
    restart_schedule(request, settle_at)
    return request.entry(
        "forget_intent", baseline_read=request.baseline_read, baseline_rank=request.baseline_rank
    )


def end_forget(
    request: Request, outcome: Outcome, problem: Reason | None, now: float, seq: int
) -> Entry:
    request.outcome = outcome
    if outcome == Outcome.FORGOTTEN:
        request.forgotten_at = now
        mark_gone(request, now, seq)
    elif outcome == Outcome.REFUSED and request.gone_at is None:
        request.state, request.reason = State.FORGET_FAILED, problem or Reason.FORGET_REFUSED
    return request.entry("forget_outcome", outcome=outcome, problem=problem)


def why_still_there(outcome: Outcome | None) -> Reason:
    if outcome == Outcome.REFUSED:
        return Reason.FORGET_REFUSED
    return Reason.NOT_FOUND if outcome == Outcome.NOT_FOUND else Reason.FORGET_UNCONFIRMED


def mark_gone(request: Request, now: float, seq: int) -> None:
    if request.gone_at is None:
        request.state, request.reason = State.PENDING, Reason.NOT_CHECKED_YET
    request.gone_at, request.gone_seq = now, seq


def sight(
    request: Request, how: Reason, read: str, now: float, schedule: Sequence[float], *, purged: bool
) -> Entry | None:
    reason = how
    if purged:
        reason = Reason.RETURNED_AFTER_PURGE
    elif not request.ever_clean and how != Reason.RETURNED_BY_HISTORY:
        reason = Reason.NEVER_GONE
    if request.state != State.REAPPEARED:
        # Someone will now be fixing it, and needs a clean round soon to acknowledge it.
        restart_schedule(request, min(request.next_due or now, now + schedule[0]))
    elif request.verdict == State.REAPPEARED and not purged and request.verdict_reason:
        # Which read saw it first differs from round to round, and is no change of verdict.
        reason, read = request.verdict_reason, request.run_reads or read
    request.state, request.reason = State.REAPPEARED, reason
    request.sighted_at, request.clean_at, request.unsure_since = now, None, None
    request.sightings += 1
    return _extend_run(request, Verdict(State.REAPPEARED, reason), read, now)


def conclude(
    request: Request, verdict: Verdict, seen: Observation, now: float, seq: int
) -> Entry | None:
    """Apply a round's verdict. A sighting is not applied here, but as soon as it is read."""
    if verdict.state == State.REAPPEARED:
        if request.gone_at is not None:
            return None
        verdict = Verdict(State.FORGET_FAILED, why_still_there(request.outcome))
    if verdict.state == State.INCONCLUSIVE:
        request.unsure_since = request.unsure_since or now
    else:
        request.unsure_since = None
    clean = verdict.state in (State.ABSENT, State.UNPROVEN) and (seen.searched or seen.looked_up)
    # Only proof of absence clears a failed forget.
    still_failed = request.state == State.FORGET_FAILED and verdict.state != State.ABSENT
    if clean and not still_failed:
        request.ever_clean = True
        request.clean_at = request.clean_at or now
        if request.gone_at is None:
            mark_gone(request, now, seq)
    entry = _extend_run(request, verdict, seen.reads, now, page_full=seen.page_full)
    if request.state != State.REAPPEARED and not still_failed:
        show_verdict(request)
    return entry


def add_lookalikes(request: Request, count: int) -> Entry:
    """A lookalike never hides a sighting."""
    request.lookalikes += count
    if request.state != State.REAPPEARED:
        show_verdict(request)
    return request.entry("lookalike", count=count)


def show_verdict(request: Request) -> None:
    if request.lookalikes:
        request.state, request.reason = State.LOOKALIKE, Reason.SIMILAR_CONTENT
    elif request.verdict and request.verdict_reason:
        request.state, request.reason = request.verdict, request.verdict_reason
    else:
        request.state, request.reason = State.PENDING, Reason.NOT_CHECKED_YET


def reschedule(
    request: Request, schedule: Sequence[float], watch_for: float, now: float, *, conclusive: bool
) -> None:
    """After a check. One that failed, or was made early by hand, uses up no step."""
    request.unchecked_since = now
    due = request.next_due or now
    on_time = request.step == 0 or now >= gaps.earliest_shared(schedule, request.step, due)
    if conclusive:
        if on_time or request.failures:
            request.step = min(request.step + 1, len(schedule))
            due = now + gaps.gap_before(schedule, request.step)
        request.failures = 0
    else:
        request.failures += 1
        due = now + gaps.retry_gap(schedule, request.failures)
    ends = request.watched_from + watch_for
    request.next_due = min(due, ends) if ends > now else due
    age = now - (request.gone_at or request.watched_from)
    request.is_new &= request.step < len(schedule) and age < max(DAY, sum(schedule[:-1]))


def has_expired(request: Request, watch_for: float, now: float) -> bool:
    quiet = request.state in (State.ABSENT, State.UNPROVEN)
    return quiet and now >= request.watched_from + watch_for


def can_acknowledge(request: Request) -> bool:
    if request.state == State.REAPPEARED:
        return request.clean_at is not None
    return request.state == State.LOOKALIKE


def acknowledge(request: Request) -> Entry:
    entry = request.entry("acknowledged", state=request.state)
    if request.state == State.LOOKALIKE:
        request.lookalikes = 0
    show_verdict(request)
    return entry


def change_topic(request: Request, now: float) -> Entry:
    """The old baseline, and any absence that rested on it, do not vouch for a new topic."""
    entry = request.entry("topic_changed", ended_run=request.run())
    request.set_baseline(None)
    request.clean_at = None
    if request.verdict in (State.ABSENT, State.UNPROVEN):
        _clear_run(request)
        if request.state in (State.ABSENT, State.UNPROVEN):
            show_verdict(request)
    restart_schedule(request, now)
    return entry


def end_watch(request: Request, reason: Reason, now: float) -> Entry:
    entry = request.entry(
        "watch_ended", reason=reason, state=request.state, ended_run=request.run()
    )
    _clear_run(request)
    request.state, request.reason, request.ended_at = State.STOPPED, reason, now
    request.next_due = request.unchecked_since = request.unsure_since = None
    request.lookalikes = 0
    return entry


def resume_watch(request: Request, binding: str, now: float) -> Entry:
    request.ended_at = request.gone_at = request.clean_at = None
    request.binding, request.watched_from = binding, now
    request.set_baseline(None)
    show_verdict(request)
    restart_schedule(request, now)
    return request.entry("watch_resumed", binding=binding)


def _clear_run(request: Request) -> None:
    request.verdict = request.verdict_reason = request.run_first = None


def _extend_run(
    request: Request, verdict: Verdict, reads: str, now: float, *, page_full: bool = False
) -> Entry | None:
    gap = max(0.0, now - (request.run_last or request.watched_from))
    if (request.verdict, request.verdict_reason) == verdict and request.run_reads == reads:
        request.run_last, request.run_gap = now, max(request.run_gap or 0, gap)
        request.run_count += 1
        request.run_full_pages += page_full
        return None
    entry = request.entry(
        "verdict",
        verdict=verdict.state,
        reason=verdict.reason,
        reads=reads,
        binding=request.binding,
        baseline=request.baseline_at is not None,
        ended_run=request.run(),
    )
    request.verdict, request.verdict_reason = verdict
    request.run_reads, request.run_first, request.run_last, request.run_gap = reads, now, now, gap
    request.run_count, request.run_full_pages = 1, int(page_full)
    return entry
