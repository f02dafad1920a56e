"""A monitor that cannot see says so: `target.blind`, `target.behind`, and the daily repeats."""

from forgetwatch.alerts import raising
from forgetwatch.store import outbox, requests, targets
from forgetwatch.store.database import Tx
from forgetwatch.store.outbox import About
from forgetwatch.store.targets import Health
from forgetwatch.watch.changes import changing
from forgetwatch.watch.context import CHORES, Context, target_duty
from forgetwatch.words import AlertType, Reason

# A replica that is restarting should not make its own targets look removed.
_REMOVED_AFTER = 60.0


class Supervisor:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._looked_at: float | None = None
        self._unsure: set[str] = set()
        self._uncovered_since: dict[str, float] = {}

    async def work(self) -> float | None:
        """Returns how soon an alert could fall due."""
        ctx = self._ctx
        if not ctx.duties.mine(CHORES):
            self._looked_at = None
            return None
        running = ctx.clock.running()
        ran, self._looked_at = running - (self._looked_at or running), running
        wanted: dict[About, Reason | None] = {}
        unsure_for: dict[str, float] = {}
        async with ctx.database.read() as tx:
            alerts = {alert.about: alert for alert in await outbox.open_alerts(tx, purges=False)}
            healths = await targets.every(tx)
            for health in healths.values():
                await self._look(tx, health, ran, wanted, unsure_for)
        changed = {
            about: reason
            for about, reason in wanted.items()
            if reason != (alerts[about].reason if about in alerts else None)
        }
        repeats = any((alert.repeat_at or 0) <= ctx.clock.now() for alert in alerts.values())
        if changed or repeats or unsure_for:
            await self._store(changed, unsure_for)
        waits = [
            healths[name].blind_after - unsure_for.get(name, healths[name].unsure_for)
            for name in self._unsure
            if not wanted.get(About(AlertType.BLIND, name))
        ]
        waits += [(alert.repeat_at or 0) - ctx.clock.now() for alert in alerts.values()]
        return max(min(waits), 0.5) if waits else None

    async def _look(
        self,
        tx: Tx,
        health: Health,
        ran: float,
        wanted: dict[About, Reason | None],
        unsure_for: dict[str, float],
    ) -> None:
        name, now = health.name, self._ctx.clock.now()
        blind, behind = About(AlertType.BLIND, name), About(AlertType.BEHIND, name)
        unchecked_since = await requests.longest_unchecked(tx, name)
        unsure = await requests.longest_unsure(tx, name) if unchecked_since else None
        blind_after, max_gap = health.blind_after, health.max_gap
        seconds = health.unsure_for + (ran if name in self._unsure else 0) if unsure else 0.0
        seconds = min(seconds, blind_after)
        if seconds != health.unsure_for:
            unsure_for[name] = seconds
        (self._unsure.add if unsure else self._unsure.discard)(name)
        wanted[blind] = None
        removed = None if unchecked_since is None else self._uncovered_for(name)
        if removed is not None and (removed >= _REMOVED_AFTER or not self._ctx.database.shared):
            wanted[blind] = Reason.TARGET_REMOVED
        elif removed is not None:
            del wanted[blind]
        elif unsure and min(seconds, now - unsure[0]) >= blind_after:
            wanted[blind] = Reason(health.problem) if health.problem else unsure[1]
        late = unchecked_since is not None and now - unchecked_since >= max_gap
        wanted[behind] = Reason.UNCHECKED if late else None

    def _uncovered_for(self, name: str) -> float | None:
        ctx = self._ctx
        if ctx.duties.covered(target_duty(name)) or name in ctx.setups:
            self._uncovered_since.pop(name, None)
            return None
        now = ctx.clock.steady()
        return now - self._uncovered_since.setdefault(name, now)

    async def _store(
        self, changed: dict[About, Reason | None], unsure_for: dict[str, float]
    ) -> None:
        async with changing(self._ctx) as changes:
            tx = changes.tx
            for name, seconds in unsure_for.items():
                await targets.update(tx, name, unsure_for=seconds)
            for about, reason in changed.items():
                was = await outbox.open_alert(tx, about)
                if reason != (was.reason if was else None):
                    await raising.announce(
                        changes, about, reason or Reason.RECOVERED, {}, firing=bool(reason)
                    )
            for alert in await outbox.open_alerts(tx, purges=False):
                if (alert.repeat_at or 0) <= changes.now:
                    await raising.repeat(changes, alert)
