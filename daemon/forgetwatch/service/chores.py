"""Upkeep of the database, and keeping its times right when the clock jumps."""

from forgetwatch.logs import log
from forgetwatch.rules.chain import Entry
from forgetwatch.store import erasures, meta, outbox, requests, targets, wiping
from forgetwatch.watch.changes import changing
from forgetwatch.watch.context import CHORES, CLOCK_JUMP, Context, receiver_duty
from forgetwatch.words import DAY, MINUTE

_ABANDONED_AFTER = 7 * DAY


class Chores:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._probed_at = self._tidied_at = float("-inf")

    async def work(self) -> None:
        ctx = self._ctx
        await self.probe(unless_within=0 if ctx.database.trouble else MINUTE)
        if ctx.duties.mine(CHORES):
            await wiping.finish_wipes(ctx.database, ctx.clock.now())
            if ctx.clock.steady() - self._tidied_at > MINUTE:
                self._tidied_at = ctx.clock.steady()
                await self._tidy()

    async def probe(self, *, unless_within: float) -> None:
        """A real write, as only that shows a full disk or a lock held by someone else."""
        ctx = self._ctx
        if ctx.clock.steady() - self._probed_at >= unless_within:
            self._probed_at = ctx.clock.steady()
            async with ctx.database.write() as tx:
                await meta.put(tx, meta.LAST_ALIVE, str(ctx.clock.now()))
            ctx.database.recovered()

    async def _tidy(self) -> None:
        ctx = self._ctx
        async with changing(ctx) as changes:
            await outbox.prune(changes.tx, changes.now)
            for name, backlog in (await outbox.backlog(changes.tx)).items():
                removed = not ctx.duties.covered(receiver_duty(name))
                if removed and changes.now - backlog.oldest > _ABANDONED_AFTER:
                    detail = {"receiver": name, "count": await outbox.drop_queue(changes.tx, name)}
                    changes.note(Entry("alerts_abandoned", None, detail))
                    log.warning("alerts_abandoned", **detail)


async def jump_while_stopped(ctx: Context) -> float:
    """Only a jump back can be told from downtime, and only on a clock that no replica shares."""
    async with ctx.database.read() as tx:
        moved = ctx.clock.now() - float(await meta.get(tx, meta.LAST_ALIVE) or 0)
    return moved if moved < -CLOCK_JUMP and not ctx.database.shared else 0.0


async def follow_jump(ctx: Context, seconds: float) -> None:
    """A jump back must not delay checks, and a jump ahead must not refill the budget."""
    ctx.clock_jumped_at = ctx.clock.steady()
    async with changing(ctx) as changes:
        tx = changes.tx
        changes.note(Entry("clock_jumped", None, {"seconds": round(seconds)}))
        if seconds < 0:
            await requests.shift_times(tx, seconds)
            await outbox.shift_times(tx, seconds)
            await erasures.review_notices(tx, changes.now)
        if ctx.database.shared:
            await targets.shift_shared_times(tx, seconds, changes.now)
        else:
            await targets.shift_times(tx, seconds)
        await meta.put(tx, meta.LAST_ALIVE, str(changes.now))
    ctx.meters.clock_jumps.inc()
    log.warning("clock_jumped", seconds=round(seconds))
