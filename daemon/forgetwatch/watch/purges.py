"""Closing erasures, and the alerts on their deadlines."""

from typing import Any

from forgetwatch.alerts import raising
from forgetwatch.errors import Refused
from forgetwatch.rules import deadline
from forgetwatch.rules.dates import day_of, format_time
from forgetwatch.rules.deadline import Erasure
from forgetwatch.store import erasures, outbox
from forgetwatch.store.outbox import About
from forgetwatch.views.erasures import load, named_ids
from forgetwatch.watch.changes import Changes, changing
from forgetwatch.watch.context import Context
from forgetwatch.words import MINUTE, AlertType, Reason

DEADLINES = "deadlines"
# A caller's clock may be a little ahead of ours.
_SKEW = MINUTE


def require_past(name: str, moment: float | None, now: float) -> None:
    if moment is not None and moment > now + _SKEW:
        raise Refused("in_the_future", f"{name} is in the future", 422)


async def has_private_ids(changes: Changes, target: str) -> bool:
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
            erasure.entry(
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
            changes.note(erasure.entry("erasure_withdrawn", reason=reason))
            await _close(changes, erasure, Reason.ERASURE_WITHDRAWN)


async def _close(changes: Changes, erasure: Erasure, reason: Reason) -> None:
    ctx, tx = changes.ctx, changes.tx
    erasure.notice_at = None
    await erasures.save(tx, [erasure])
    if erasure.withdrawn_at is None:
        await erasures.update_cover(tx, erasure, ctx.account(erasure.target))
    else:
        await erasures.release(tx, erasure.id, ctx.account)
    for alert in (AlertType.DUE_SOON, AlertType.OVERDUE):
        await _resolve(changes, erasure, alert, reason)
    private = await has_private_ids(changes, erasure.target)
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
        due = await erasures.to_notice(changes.tx, changes.now, 100)
        for erasure in due:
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
        await erasures.save(changes.tx, due)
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
