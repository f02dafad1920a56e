"""Erasures: recording them, closing them, and the alerts on their deadlines."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from forgetwatch import advice
from forgetwatch.alerts import raising
from forgetwatch.errors import Refused
from forgetwatch.rules import deadline
from forgetwatch.rules.chain import Entry
from forgetwatch.rules.dates import day_of, format_time
from forgetwatch.rules.deadline import Erasure
from forgetwatch.store import erasures, outbox, targets
from forgetwatch.store.outbox import About
from forgetwatch.views.erasures import load, named_ids
from forgetwatch.watch.changes import Changes, changing
from forgetwatch.watch.context import Context
from forgetwatch.words import DAY, MINUTE, AlertType, Reason

DEADLINES = "deadlines"
# A caller's clock may be a little ahead of ours.
_SKEW = MINUTE
_USUAL_LIMIT = 60 * DAY


def require_past(name: str, moment: float | None, now: float) -> None:
    if moment is not None and moment > now + _SKEW:
        raise Refused("in_the_future", f"{name} is in the future", 422)


async def record(
    changes: Changes,
    target: str,
    memory_ids: Sequence[str] | None,
    requested_at: float | None,
    reference: str | None,
    purge_within: float | None = None,
) -> Erasure:
    """`memory_ids` is None for the whole account."""
    ctx, tx, now = changes.ctx, changes.tx, changes.now
    # A target that has left the config may still owe a purge.
    health = (await targets.every(tx)).get(target)
    if (health.kind if health else ctx.setup(target).target.kind) == "cairn-local":
        raise Refused("no_purge_process", advice.NO_LOCAL_PURGE, 422)
    require_past("requested_at", requested_at, now)
    setup = ctx.setups.get(target)
    within = purge_within or (setup.target.config.purge_within if setup else _USUAL_LIMIT)
    start = now if requested_at is None else requested_at
    erasure = Erasure(
        await erasures.next_id(tx), target, memory_ids is None, start, start + within, now
    )
    erasure.reference, erasure.notice_at = reference, now
    await erasures.add(tx, erasure)
    changes.to_wake.add(DEADLINES)
    changes.note(
        _entry(
            erasure,
            "erasure_requested",
            whole_account=erasure.whole_account,
            requested_at=format_time(start),
            due_at=format_time(erasure.due_at),
            reference=reference,
        )
    )
    if memory_ids is None:
        await erasures.update_cover(tx, erasure, ctx.account(target))
    else:
        await _name_memories(changes, erasure, memory_ids)
    return erasure


class Requested(NamedTuple):
    """A register's word that an erasure was requested for a memory."""

    target: str
    memory_id: str
    at: float
    reference: str | None


async def record_from_register(changes: Changes, rows: Sequence[Requested]) -> None:
    """Equal dates and references are one erasure."""
    grouped = defaultdict(list)
    for target, memory_id, requested_at, reference in rows:
        grouped[target, requested_at, reference].append(memory_id)
    for (target, requested_at, reference), memory_ids in grouped.items():
        known = await erasures.find(changes.tx, target, requested_at, reference)
        fresh = {changes.ctx.keys.memory_key(target, one): one for one in memory_ids}
        for key in await erasures.named(changes.tx, [one.id for one in known], list(fresh)):
            del fresh[key]
        # A closed erasure vouches only for the memories that it named when it was closed.
        if fresh and known and known[-1].is_open:
            await _name_memories(changes, known[-1], list(fresh.values()))
        elif fresh:
            await record(changes, target, list(fresh.values()), requested_at, reference)


async def _name_memories(changes: Changes, erasure: Erasure, memory_ids: Sequence[str]) -> None:
    ctx, tx, target = changes.ctx, changes.tx, erasure.target
    if setup := ctx.setups.get(target):
        memory_ids = [setup.target.memory_id(one) for one in memory_ids]
    sealed = {ctx.keys.memory_key(target, one): ctx.keys.seal([one]) for one in memory_ids}
    erasure.memories += len(sealed)
    await erasures.add_items(tx, erasure.id, sealed)
    await erasures.save(tx, erasure)
    await erasures.cover(tx, ctx.account(target), list(sealed))
    private = await _has_private_ids(changes, target)
    digest = None if private else ctx.keys.digest(sorted(key.hex() for key in sealed))
    changes.note(_entry(erasure, "erasure_covers", memories=len(sealed), digest=digest))


async def _has_private_ids(changes: Changes, target: str) -> bool:
    """Once a target has left the config, only its requests can tell."""
    if target in changes.ctx.setups:
        return changes.ctx.hides_ids(target)
    return await erasures.has_private_requests(changes.tx, target)


async def confirm(
    ctx: Context, actor: str, erasure_id: int, reference: str, at: float | None, digest: str | None
) -> None:
    async with changing(ctx, actor) as changes:
        erasure = await load(changes.tx, erasure_id)
        require_past("confirmed_at", at, changes.now)
        if at is not None:
            # A bare date is the start of a day on which the request may also have been sent.
            zone = ctx.config.time_zone
            if day_of(at, zone) < day_of(erasure.requested_at, zone):
                raise Refused(
                    "before_request", "confirmed_at is before the purge was requested", 422
                )
            at = max(at, erasure.requested_at)
        if not erasure.is_open:
            repeated = (
                reference == erasure.confirmation
                and at in (None, erasure.confirmed_at)
                and digest in (None, erasure.reply_digest)
            )
            if repeated and erasure.withdrawn_at is None:
                return
            raise Refused(
                "erasure_closed",
                "the erasure is already confirmed or withdrawn; "
                "to correct it, withdraw it and record it again",
            )
        erasure.confirmed_at = max(changes.now, erasure.requested_at) if at is None else at
        erasure.confirmation, erasure.reply_digest = reference, digest
        changes.note(
            _entry(
                erasure,
                "erasure_confirmed",
                confirmed_at=format_time(erasure.confirmed_at),
                reference=reference,
                reply_digest=digest,
                late=erasure.late,
            )
        )
        await _close(changes, erasure, Reason.PURGE_CONFIRMED)


async def withdraw(ctx: Context, actor: str, erasure_id: int, reason: str) -> None:
    """Also undoes a wrong confirmation: the erasure can then be recorded afresh."""
    async with changing(ctx, actor) as changes:
        erasure = await load(changes.tx, erasure_id)
        if erasure.withdrawn_at is None:
            erasure.withdrawn_at, erasure.withdrawal = changes.now, reason
            changes.note(_entry(erasure, "erasure_withdrawn", reason=reason))
            await _close(changes, erasure, Reason.ERASURE_WITHDRAWN)


async def _close(changes: Changes, erasure: Erasure, reason: Reason) -> None:
    ctx, tx = changes.ctx, changes.tx
    erasure.notice_at = None
    await erasures.save(tx, erasure)
    if erasure.withdrawn_at is None:
        await erasures.update_cover(tx, erasure, ctx.account(erasure.target))
    else:
        await erasures.release(tx, erasure.id, ctx.account)
    for alert in (AlertType.DUE_SOON, AlertType.OVERDUE):
        await _resolve(changes, erasure, alert, reason)
    private = await _has_private_ids(changes, erasure.target)
    if private and await erasures.drop_unwatched_items(tx, erasure.id):
        await changes.wiped()


async def send_notices(ctx: Context) -> float | None:
    """Needs no target and no budget. Returns how soon the next notice falls due."""
    async with ctx.database.read() as tx:
        first = await erasures.next_notice(tx)
    if first is None or first > ctx.clock.now():
        return first and first - ctx.clock.now()
    warnings = ctx.config.purge_warnings
    async with changing(ctx) as changes:
        for erasure in await erasures.to_notice(changes.tx, changes.now, 100):
            notice = deadline.latest_notice(erasure.due_at, warnings, changes.now)
            if notice and (erasure.noticed is None or notice.moment > erasure.noticed):
                near = notice.alert == AlertType.DUE_SOON
                reason = Reason.DEADLINE_NEAR if near else Reason.DEADLINE_PASSED
                await _announce(changes, erasure, notice.alert, reason, firing=True)
            if changes.now < erasure.due_at <= (erasure.noticed or 0):
                # The clock had jumped ahead, and has come back.
                await _resolve(changes, erasure, AlertType.OVERDUE, Reason.RECOVERED)
            erasure.noticed = notice.moment if notice else None
            erasure.notice_at = deadline.next_notice_at(erasure.due_at, warnings, changes.now)
            await erasures.save(changes.tx, erasure)
    return 0


async def _resolve(changes: Changes, erasure: Erasure, alert: AlertType, reason: Reason) -> None:
    if await outbox.open_alert(changes.tx, About(alert, erasure.target, erasure.id)):
        await _announce(changes, erasure, alert, reason, firing=False)


async def _announce(
    changes: Changes, erasure: Erasure, alert: AlertType, reason: Reason, *, firing: bool
) -> None:
    ctx = changes.ctx
    extra: dict[str, Any] = {"erasure_id": erasure.id, "due_at": format_time(erasure.due_at)}
    if erasure.memories:
        extra["count"] = erasure.memories
    # Only a configured target can say that its IDs are fit for an alert.
    if erasure.target in ctx.setups and not ctx.hides_ids(erasure.target):
        extra["memory_ids"] = await named_ids(ctx, changes.tx, erasure, raising.NAMED)
    await raising.announce(
        changes, About(alert, erasure.target, erasure.id), reason, extra, firing=firing
    )


def _entry(erasure: Erasure, kind: str, **detail: Any) -> Entry:
    return Entry(kind, erasure.target, detail, erasure_id=erasure.id)
