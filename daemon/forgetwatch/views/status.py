"""The state of everything at a glance. It holds no memory ID but the controls'."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from forgetwatch import __version__, advice
from forgetwatch.rules import budget
from forgetwatch.store import outbox, targets, unwatched
from forgetwatch.store.database import Tx
from forgetwatch.store.targets import Health
from forgetwatch.views.fields import Time
from forgetwatch.views.tally import Tally
from forgetwatch.watch.context import Context
from forgetwatch.words import MINUTE, AlertType, ErasureState, Reason, State

_OPEN = (ErasureState.OPEN, ErasureState.DUE_SOON, ErasureState.OVERDUE)


class TargetStatus(BaseModel):
    name: str
    kind: str
    configured: bool
    retired: bool
    control_id: str | None
    reads: list[str]
    problem: Reason | None
    paused_until: Time | None
    last_round_at: Time | None
    last_conclusive_at: Time | None
    requests: dict[State, int]
    late: int
    daily_calls: int | None
    calls_left: int | None
    scheduled_gap_seconds: float | None
    pass_seconds: float | None
    """How long it really takes to check every request once."""
    without_erasure: int | None
    """Hosted memories that are forgotten, but whose rows stay as no purge was requested."""
    erasures: dict[ErasureState, int]
    next_deadline: Time | None
    unwatched_forgets: int
    finder_problem: str | None
    alerts: dict[AlertType, Reason]


class ReceiverStatus(BaseModel):
    name: str
    undelivered: int
    oldest_undelivered_at: Time | None
    error: str | None


class Finding(BaseModel):
    level: Literal["attention", "unsure", "note"]
    kind: str
    subject: str | None
    """The target or receiver."""
    message: str
    next_step: str


class Status(BaseModel):
    version: str
    now: Time
    time_zone: str
    public_key: str
    reload_error: str | None
    findings: list[Finding]
    """What needs attention comes first."""
    targets: list[TargetStatus]
    receivers: list[ReceiverStatus]


async def take(ctx: Context, tally: Tally, *, exact: bool = False) -> Status:
    await (tally.take() if exact else tally.ready())
    now = ctx.clock.now()
    async with ctx.database.read() as tx:
        alerts = await outbox.open_alerts(tx, purges=False)
        strays, backlog = await unwatched.counts(tx), await outbox.backlog(tx)
        shown = []
        for name, health in sorted((await targets.every(tx)).items()):
            target = await _target(ctx, tx, tally, health)
            target.unwatched_forgets = strays.get(name, 0)
            target.alerts = {
                a.about.type: Reason(a.reason) for a in alerts if a.about.target == name
            }
            if (
                target.configured
                or any(target.requests.values())
                or any(target.erasures.values())
                or name in strays
            ):
                shown.append(target)
    receivers = []
    for name in sorted({*ctx.config.receivers, *backlog}):
        count, oldest, error = backlog.get(name, (0, None, None))
        receivers.append(
            ReceiverStatus(name=name, undelivered=count, oldest_undelivered_at=oldest, error=error)
        )
    found = [
        *(one for target in shown for one in _about_target(target)),
        *_about_daemon(ctx, receivers, now),
    ]
    return Status(
        version=__version__,
        now=now,
        time_zone=ctx.config.time_zone.key,
        public_key=ctx.keys.public_key,
        reload_error=ctx.reload_error,
        findings=sorted(found, key=lambda one: ("attention", "unsure", "note").index(one.level)),
        targets=shown,
        receivers=receivers,
    )


async def _target(ctx: Context, tx: Tx, tally: Tally, health: Health) -> TargetStatus:
    name, setup, now = health.name, ctx.setups.get(health.name), ctx.clock.now()
    counts = [count for count in tally.counts if count.target == name]
    purges = [count for count in tally.purges if count.target == name]
    # The row of a hosted memory stays whether or not it is still watched.
    uncovered = sum(
        one.requests - one.with_erasure for one in counts if one.state != State.FORGET_FAILED
    )
    left = gap = one_pass = None
    if setup:
        watched = Counter[str]()
        for count in tally.counts:
            watched[count.target] += count.requests if count.state != State.STOPPED else 0
        gap = setup.target.config.schedule[-1]
        sharing = sum(watched[other] for other in setup.account) if setup.cap else watched[name]
        one_pass = budget.pass_seconds(
            sharing, gap, setup.target.cost, setup.cap, health.seconds_per_check
        )
        if setup.cap:
            left = budget.left(setup.cap, await targets.spent(tx, setup.account, now))
    return TargetStatus(
        name=name,
        kind=health.kind,
        configured=setup is not None,
        retired=health.retired_at is not None,
        control_id=setup.target.config.control.id if setup else None,
        reads=[read.name for read in setup.target.reads] if setup else [],
        problem=Reason(health.problem) if health.problem else None,
        paused_until=health.paused_until if (health.paused_until or 0) > now else None,
        last_round_at=health.last_round_at,
        last_conclusive_at=health.last_conclusive_at,
        requests=dict.fromkeys(State, 0) | {State(one.state): one.requests for one in counts},
        late=tally.late.get(name, 0),
        daily_calls=setup.cap if setup else None,
        calls_left=left,
        scheduled_gap_seconds=gap,
        pass_seconds=one_pass,
        without_erasure=uncovered if health.kind == "cairn-hosted" else None,
        erasures=dict.fromkeys(ErasureState, 0)
        | {ErasureState(one.state): one.erasures for one in purges},
        next_deadline=min((one.first_due for one in purges if one.state in _OPEN), default=None),
        unwatched_forgets=0,
        finder_problem=health.finder_problem,
        alerts={},
    )


def _about_target(target: TargetStatus) -> Iterator[Finding]:
    def finding(
        level: Literal["attention", "unsure", "note"], kind: str, message: str, step: str | None
    ) -> Finding:
        return Finding(
            level=level, kind=kind, subject=target.name, message=message, next_step=step or ""
        )

    for state in (State.REAPPEARED, State.LOOKALIKE, State.FORGET_FAILED):
        if count := target.requests[state]:
            yield finding("attention", state, f"{count:,} {state}", advice.for_state(state, None))
    for purge, alert in (
        (ErasureState.OVERDUE, AlertType.OVERDUE),
        (ErasureState.DUE_SOON, AlertType.DUE_SOON),
    ):
        if count := target.erasures[purge]:
            yield finding("attention", purge, f"{count:,} {alert}", advice.for_alert(alert, None))
    for alert in (AlertType.BLIND, AlertType.BEHIND):
        if reason := target.alerts.get(alert):
            yield finding("attention", alert, f"{alert}: {reason}", advice.for_alert(alert, reason))
    if count := target.unwatched_forgets:
        step = "Add a target for that scope (the log names it), or run `forgetwatch dismiss`."
        yield finding(
            "attention", "unwatched", f"{count:,} forgotten in a scope that has no target", step
        )
    if (count := target.requests[State.INCONCLUSIVE]) and AlertType.BLIND not in target.alerts:
        cause = f" ({target.problem})" if target.problem else ""
        step = advice.for_state(State.INCONCLUSIVE, target.problem) or ""
        yield finding("unsure", State.INCONCLUSIVE, f"{count:,} inconclusive{cause}", step)
    if target.finder_problem:
        step = "Track those forgets by hand or with the hook."
        yield finding(
            "unsure", "finder", f"cannot find forgets made elsewhere: {target.finder_problem}", step
        )
    if count := target.requests[State.UNPROVEN]:
        yield finding(
            "note", State.UNPROVEN, f"{count:,} unproven", advice.for_state(State.UNPROVEN, None)
        )
    if count := target.without_erasure or 0:
        step = "Their rows stay at Cairn until purged. See `forgetwatch erasure request`."
        yield finding(
            "note", "no_purge_request", f"{count:,} forgotten with no purge request", step
        )


def _about_daemon(ctx: Context, receivers: list[ReceiverStatus], now: float) -> Iterator[Finding]:
    def finding(kind: str, subject: str | None, message: str, step: str) -> Finding:
        return Finding(
            level="attention", kind=kind, subject=subject, message=message, next_step=step
        )

    for one in receivers:
        if one.error or now - (one.oldest_undelivered_at or now) > MINUTE:
            message = f"{one.undelivered:,} undelivered alerts ({one.error or 'not tried yet'})"
            yield finding("undelivered", one.name, message, "Try `forgetwatch test-alert`.")
    if ctx.reload_error:
        step = "The old config is still running. Fix the file and reload."
        yield finding("reload_failed", None, f"reload failed: {ctx.reload_error}", step)
    if ctx.database.trouble:
        yield finding(
            "database", None, ctx.database.trouble, "Nothing can be stored until this is fixed."
        )
