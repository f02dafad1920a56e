"""One target's rounds: scheduled or asked for, run, and their verdicts stored."""

import math
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from forgetwatch.errors import Failure
from forgetwatch.logs import log
from forgetwatch.rounds import round as rounds
from forgetwatch.rounds.reader import PROVIDER_PAUSES, Reader
from forgetwatch.rules import request as rules
from forgetwatch.rules.budget import Calls
from forgetwatch.rules.request import Request
from forgetwatch.rules.schedule import retry_gap
from forgetwatch.rules.verdict import Verdict, judge
from forgetwatch.store import erasures, requests, targets
from forgetwatch.watch import ending, planner
from forgetwatch.watch.changes import Changes, changing
from forgetwatch.watch.context import CHORES, Context, Setup, target_duty
from forgetwatch.watch.matcher import Matcher, Visit
from forgetwatch.watch.planner import Plan
from forgetwatch.words import MINUTE, Reason, State

_RECHECKED_AFTER_OUTAGE = 1000
_TIMED_FROM = 50
_BETWEEN_BATCHES, _WAIT_FOR_IMPORT = 2.0, 5 * MINUTE


class Watcher:
    def __init__(self, ctx: Context, name: str) -> None:
        self._ctx, self.name = ctx, name
        self.matcher = Matcher(ctx, name)

    async def work(self) -> float | None:
        """Run a round if one is due. Returns how soon there is more to do."""
        ctx = self._ctx
        await self.matcher.flush()
        async with ctx.locks[f"round:{self.name}"]:
            setup = ctx.setups.get(self.name)
            if setup is None or not ctx.duties.mine(target_duty(self.name)):
                return None
            async with ctx.database.read() as tx:
                due = await requests.next_due(tx, self.name)
                first = min((at for at in due if at is not None), default=None)
                if first is None:
                    return None
                if first <= ctx.clock.now():
                    first = (await targets.get(tx, self.name)).paused_until or first
            if first > ctx.clock.now():
                return first - ctx.clock.now()
            if wait := self._wait_for_batches(due):
                return wait
            async with ctx.database.write() if setup.cap else ctx.database.read() as tx:
                plan = await planner.plan(ctx, tx, setup, due)
            if not plan.requests:
                # What is due waits for a forget to finish, or for room in the budget.
                later = [at - ctx.clock.now() for at in due if at and at > ctx.clock.now()]
                return 1.0 if setup.cap is None else min(later, default=None)
            await self._run(setup, plan)
            return 0

    def _wait_for_batches(self, due: requests.NextDue) -> float:
        """The batches of an import come one after another, and should share rounds."""
        clock = self._ctx.clock
        now = clock.now()
        urgent = (due.new or math.inf) <= now or (due.old or 0) < now - _WAIT_FOR_IMPORT
        return 0 if urgent else max(0, self._ctx.batch_at + _BETWEEN_BATCHES - clock.steady())

    async def check(self, request_id: int) -> None:
        """A round for one request, now, outside the budget."""
        ctx = self._ctx
        async with ctx.database.read() as tx:
            found = await requests.by_ids(tx, [request_id])
        if found[0].ended_at is None:
            await self._run(ctx.setup(self.name), Plan(found, [ctx.subject(found[0])]))
        ctx.wake(target_duty(self.name))

    @asynccontextmanager
    async def reading(
        self, setup: Setup, limit: int | None = None
    ) -> AsyncIterator[tuple[Reader, Visit]]:
        """A fresh connection whose every reply is matched, and that keeps a provider's pause."""
        ctx, target = self._ctx, setup.target
        async with ctx.database.read() as tx:
            visit, health = await Visit.begin(tx, self.name), await targets.get(tx, self.name)
        paused = None
        if health.problem in PROVIDER_PAUSES and (health.paused_until or 0) > ctx.clock.now():
            paused = Failure(Reason(health.problem))
        async with target.connect(with_texts=visit.with_texts) as connection:
            observe = partial(self.matcher.answered, visit)
            reader = Reader(
                target,
                connection,
                observe,
                limit=limit,
                paused=paused,
                right_of_way=ctx.right_of_way,
            )
            try:
                yield reader, visit
            finally:
                if reader.paused and reader.paused.wait:
                    await self._pause(setup, reader.paused.reason, reader.paused.wait)

    async def _pause(self, setup: Setup, reason: Reason, seconds: float) -> None:
        log.warning("provider_pause", target=self.name, reason=reason, seconds=round(seconds))
        async with changing(self._ctx) as changes:
            for name in setup.account:
                await targets.update(
                    changes.tx, name, problem=reason, paused_until=changes.now + seconds
                )

    async def _run(self, setup: Setup, plan: Plan) -> None:
        ctx, started = self._ctx, self._ctx.clock.running()
        async with self.reading(setup, sum(plan.reserved) if plan.reserved else None) as (
            reader,
            visit,
        ):
            result = await rounds.run(reader, plan.subjects)
        await self.matcher.flush()
        unvouched = [
            subject.memory_id or ""
            for request, subject in zip(plan.requests, plan.subjects, strict=True)
            if request.baseline_at is None
        ]
        unknown = await setup.target.never_existed(unvouched) if unvouched else set()
        seconds = ctx.clock.running() - started
        async with changing(ctx) as changes:
            verdicts = await _conclude(changes, setup, plan, result, visit, unknown)
            # A failure whose every verdict is out of date is out of date too.
            if verdicts or not result.problem:
                await _note_health(changes, setup, plan, result, seconds)
            if plan.reserved:
                new = min(reader.calls, plan.reserved.new)
                await targets.settle(
                    changes.tx, plan.reservation, Calls(new, reader.calls - new), changes.now
                )
        ctx.meters.checks(self.name, verdicts)
        states = Counter[str]()
        for verdict, count in verdicts.items():
            states[verdict.state] += count
        log.info("round", target=self.name, calls=reader.calls, problem=result.problem, **states)
        if changes.entries:
            ctx.wake(CHORES)


async def _conclude(
    changes: Changes,
    setup: Setup,
    plan: Plan,
    result: rounds.Result,
    visit: Visit,
    unknown: set[str],
) -> Counter[Verdict]:
    config, now = setup.target.config, changes.now
    current = await requests.changed(changes.tx, plan.requests)
    verdicts, expired = Counter[Verdict](), []
    for place, seen in result.seen.items():
        loaded = plan.requests[place]
        request = current.get(loaded.id, loaded)
        # Someone else changed it meanwhile, so this round's silence is out of date. It stays due.
        if request.revision != loaded.revision + visit.edits.get(loaded.id, 0) or request.ended_at:
            continue
        if request.binding != setup.binding:
            seen = seen._replace(problem=Reason.TARGET_CHANGED)
        never_existed = plan.subjects[place].memory_id in unknown
        verdict = judge(seen, baseline=request.baseline_at is not None, never_existed=never_existed)
        changes.edit(request)
        changes.note(rules.conclude(request, verdict, seen, now, changes.seq))
        conclusive = verdict.state != State.INCONCLUSIVE
        rules.reschedule(request, config.schedule, config.watch_for, now, conclusive=conclusive)
        verdicts[
            Verdict(request.verdict or verdict.state, request.verdict_reason or verdict.reason)
        ] += 1
        if rules.has_expired(request, config.watch_for, now):
            expired.append(request)
    await _end_expired(changes, expired)
    return verdicts


async def _end_expired(changes: Changes, expired: list[Request]) -> None:
    ctx = changes.ctx
    # Ending a watch wipes its topic for good, so a clock that has just jumped is not believed.
    if expired and not ctx.clock_has_jumped():
        covering = await erasures.by_ids(
            changes.tx, {r.erasure_id for r in expired if r.erasure_id}
        )
        waiting = {erasure.id for erasure in covering.values() if erasure.is_open}
        await ending.end(
            changes, [r for r in expired if r.erasure_id not in waiting], Reason.WATCH_EXPIRED
        )


async def _note_health(
    changes: Changes, setup: Setup, plan: Plan, result: rounds.Result, seconds: float
) -> None:
    tx, now, name, gaps = changes.tx, changes.now, setup.target.name, setup.target.config.schedule
    own_controls = all(subject.control_id for subject in plan.subjects)
    # One user's missing control says nothing about the target as a whole.
    if not result.controls or (own_controls and result.problem == Reason.CONTROL_MISSING):
        return
    health = await targets.get(tx, name)
    provider_pause = health.problem in PROVIDER_PAUSES and (health.paused_until or 0) > now
    values: dict[str, object] = {"last_round_at": now}
    if result.problem:
        values["failures"] = health.failures + 1
        if not provider_pause:
            until = max(now + retry_gap(gaps, health.failures + 1), health.paused_until or 0)
            values |= {"problem": result.problem, "paused_until": until}
    else:
        values |= {"failures": 0, "last_conclusive_at": now}
        if not provider_pause:
            values |= {"problem": None, "paused_until": None}
        if len(result.seen) >= _TIMED_FROM:
            values["seconds_per_check"] = seconds / len(result.seen)
        if health.failures:
            await changes.save()
            await requests.retry_unsure(tx, name, now)
            if setup.cap is None:
                # Stores have been seen to bring deleted memories back as they restart.
                await requests.bring_forward(tx, name, len(gaps), now, _RECHECKED_AFTER_OUTAGE)
    await targets.update(tx, name, **values)
