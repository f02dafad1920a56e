"""What an operator does to a request or a whole target."""

from forgetwatch.alerts import raising
from forgetwatch.errors import Refused
from forgetwatch.rules import request as rules
from forgetwatch.rules.chain import Entry
from forgetwatch.rules.request import Request
from forgetwatch.store import erasures, outbox, requests, targets, unwatched, wiping
from forgetwatch.store.database import Tx
from forgetwatch.store.outbox import About
from forgetwatch.views.fields import END
from forgetwatch.views.requests import load
from forgetwatch.watch import ending, intake
from forgetwatch.watch.changes import Changes, changing
from forgetwatch.watch.context import CHORES, Context, target_duty
from forgetwatch.watch.watcher import Watcher
from forgetwatch.words import AlertType, Reason, State

_AT_A_TIME = 5000


async def check(ctx: Context, watchers: dict[str, Watcher], request_id: int) -> None:
    async with ctx.database.read() as tx:
        request = await load(tx, request_id, watched=True)
    ctx.setup(request.target)
    # After any round that is under way, so that this one's verdict is the latest.
    async with ctx.locks[f"round:{request.target}"]:
        await watchers[request.target].check(request_id)


async def acknowledge(ctx: Context, actor: str, request_id: int) -> None:
    async with changing(ctx, actor) as changes:
        request = await load(changes.tx, request_id)
        if request.state == State.REAPPEARED and not rules.can_acknowledge(request):
            raise Refused(
                "not_clean_yet",
                "no clean round has followed the latest sighting: forget it again or fix the "
                "cause, check, and then acknowledge",
            )
        if rules.can_acknowledge(request):
            await _acknowledge(changes, [request])


async def acknowledge_all(ctx: Context, actor: str, target: str) -> dict[str, int]:
    """Every reappeared request that has had its clean round. Lookalikes each need a look."""
    done = waiting = after = 0
    while True:
        async with changing(ctx, actor) as changes:
            await _require_known(changes.tx, target)
            page = await requests.in_state(
                changes.tx, target, State.REAPPEARED, after=after, limit=_AT_A_TIME
            )
            clean = [request for request in page if rules.can_acknowledge(request)]
            await _acknowledge(changes, clean)
        if not page:
            return {"acknowledged": done, "not_clean_yet": waiting}
        done, waiting, after = done + len(clean), waiting + len(page) - len(clean), page[-1].id


async def _acknowledge(changes: Changes, batch: list[Request]) -> None:
    similar = [request for request in batch if request.state == State.LOOKALIKE]
    await ending.close_lookalikes(changes, similar, Reason.ACKNOWLEDGED)
    for request in batch:
        changes.edit(request)
        changes.note(rules.acknowledge(request))


async def change_topic(ctx: Context, actor: str, request_id: int, topic: str) -> None:
    async with changing(ctx, actor) as changes:
        request = await load(changes.tx, request_id, watched=True)
        subject = ctx.subject(request)
        if topic == subject.topic:
            return
        if intake.repeats_fingerprint(ctx, subject, topic):
            raise intake.topic_repeats_text()
        changes.edit(request)
        changes.note(rules.change_topic(request, changes.now))
        await intake.replace_subject(changes, request, subject._replace(topic=topic))
    ctx.wake(target_duty(request.target))


async def stop(ctx: Context, actor: str, request_id: int, *, force: bool) -> None:
    async with changing(ctx, actor) as changes:
        request = await load(changes.tx, request_id)
        if request.ended_at is not None:
            return
        if request.state in (State.REAPPEARED, State.LOOKALIKE) and not force:
            raise Refused("alert_open", "its alert is open: acknowledge it first, or use force")
        covering = await erasures.by_ids(changes.tx, [request.erasure_id or 0])
        if ctx.hides_id(request) and any(one.is_open for one in covering.values()) and not force:
            raise Refused(
                "erasure_open",
                "stopping wipes this ID, which an open erasure names: close that, or use force",
            )
        await ending.end(changes, [request], Reason.BY_OPERATOR)
    await wiping.finish_wipes(ctx.database, ctx.clock.now())
    ctx.wake(CHORES)


async def rebind(ctx: Context, actor: str, target: str) -> dict[str, int]:
    """The operator's word that the target, as now configured, is the same account and scope."""
    binding = ctx.setup(target).binding
    async with changing(ctx, actor) as changes:
        moved = await requests.rebind(changes.tx, target, binding, changes.now)
        if moved:
            changes.note(Entry("target_rebound", target, {"binding": binding, "requests": moved}))
    ctx.wake(target_duty(target))
    return {"rebound": moved}


async def retire(ctx: Context, actor: str, target: str, *, force: bool) -> dict[str, int]:
    """End every watch on a target. Its history and its erasures stay."""
    async with changing(ctx, actor) as changes:
        await _require_known(changes.tx, target)
        for alert in (AlertType.REAPPEARED, AlertType.LOOKALIKE):
            if not force and await outbox.open_alert(changes.tx, About(alert, target)):
                raise Refused(
                    "alert_open", f"{alert} is open there: acknowledge it first, or use force"
                )
        await targets.update(
            changes.tx, target, retired_at=changes.now, problem=None, paused_until=None
        )
        changes.note(Entry("target_retired", target, {}))
    ended = 0
    while True:
        async with changing(ctx, actor) as changes:
            states = [state for state in State if state != State.STOPPED]
            page = await requests.page(changes.tx, [target], states, END, _AT_A_TIME // len(states))
            await ending.end(changes, page, Reason.TARGET_RETIRED)
            for alert in () if page else (AlertType.BLIND, AlertType.BEHIND):
                if await outbox.open_alert(changes.tx, About(alert, target)):
                    await raising.announce(
                        changes, About(alert, target), Reason.TARGET_RETIRED, {}, firing=False
                    )
        if not page:
            await wiping.finish_wipes(ctx.database, ctx.clock.now())
            return {"ended": ended}
        ended += len(page)


async def dismiss_unwatched(ctx: Context, actor: str, target: str) -> dict[str, int]:
    async with changing(ctx, actor) as changes:
        await _require_known(changes.tx, target)
        if dropped := await unwatched.drop_all(changes.tx, target):
            changes.note(Entry("unwatched_dismissed", target, {"count": dropped}))
            await changes.wiped()
    return {"dismissed": dropped}


async def _require_known(tx: Tx, target: str) -> None:
    if target not in await targets.every(tx):
        raise Refused("unknown_target", "no such target", 404)
