"""Delivering one receiver's queue: at least once, in order, until it succeeds."""

import random

from forgetwatch.alerts.raising import RESOLVED
from forgetwatch.logs import log
from forgetwatch.receivers import kinds
from forgetwatch.receivers.base import Answer, Receiver, event_of
from forgetwatch.rules.chain import Entry
from forgetwatch.rules.schedule import backoff
from forgetwatch.store import outbox
from forgetwatch.store.outbox import Message, Waiting
from forgetwatch.watch.changes import changing
from forgetwatch.watch.context import Context, receiver_duty
from forgetwatch.words import HOUR, MINUTE

_FIRST_RETRY, _LONGEST_RETRY = 1.0, 10 * MINUTE
# The receiver says that its address no longer exists, and may punish further tries.
_WHEN_GONE = HOUR
_RESTATE_EVERY = MINUTE


class Courier:
    def __init__(self, ctx: Context, name: str) -> None:
        self._ctx, self._name = ctx, name
        self._config = ctx.config
        self._quiet_until = self._gone_until = self._restate_at = 0.0

    async def work(self) -> float | None:
        """Returns how soon there is more to do."""
        ctx = self._ctx
        if self._name not in ctx.config.receivers or not ctx.duties.mine(receiver_duty(self._name)):
            return None
        self._follow_reload()
        if (quiet := max(self._quiet_until, self._gone_until) - ctx.clock.steady()) > 0:
            return quiet
        receiver = kinds.build(ctx.config.receivers[self._name], ctx.clock)
        async with ctx.database.read() as tx:
            waiting = await outbox.waiting(tx, self._name)
        if waiting and waiting[0].next_at <= ctx.clock.now():
            await self._deliver(receiver, waiting[0])
            return 0
        if receiver.forgets_alerts and ctx.clock.steady() >= self._restate_at:
            await self._restate(receiver)
        return waiting[0].next_at - ctx.clock.now() if waiting else None

    def _follow_reload(self) -> None:
        """A reload may have mended the address. A pause that it asked for stands."""
        old, self._config = self._config, self._ctx.config
        if old is not self._config:
            self._gone_until = self._restate_at = 0.0
            if old.receivers.get(self._name) != self._config.receivers[self._name]:
                self._quiet_until = 0.0

    async def _deliver(self, receiver: Receiver, waiting: Waiting) -> None:
        ctx, name = self._ctx, self._name
        if (message := await self._take(waiting.message_seq)) is None:
            return
        answer = await receiver.send(event_of(message, ctx.config.base_url))
        self._heed(answer)
        if message.still_open and message.status == RESOLVED:
            # Part of an alert ended. What is still open must not be left with that wording.
            self._restate_at = 0.0
        async with changing(ctx) as changes:
            tx, about = changes.tx, message.about
            if not answer.ok:
                wait = backoff(waiting.attempts + 1, _FIRST_RETRY, _LONGEST_RETRY)
                wait = _WHEN_GONE if answer.gone else wait * random.uniform(1, 1.2)
                await outbox.postpone(tx, name, message.seq, changes.now + wait, answer.summary)
                if answer.retry_after:
                    await outbox.postpone_all(tx, name, changes.now + answer.retry_after)
                log.warning(
                    "delivery_failed", receiver=name, alert=message.id, cause=answer.summary
                )
            elif await outbox.remove(tx, name, message.seq):
                detail = {"receiver": name, "type": about.type, "status": message.status}
                erasure_id = about.erasure_id or None
                changes.note(
                    Entry("alert_delivered", about.target, detail, None, erasure_id, message.id)
                )

    async def _take(self, seq: int) -> Message | None:
        async with self._ctx.database.read() as tx:
            message = await outbox.message(tx, seq)
        if message and message.can_grow:
            # Every try, to every receiver, must carry the same body under the same ID.
            async with self._ctx.database.write() as tx:
                if message := await outbox.message(tx, seq):
                    message.taken = True
                    await outbox.save_message(tx, message)
        return message

    async def _restate(self, receiver: Receiver) -> None:
        ctx = self._ctx
        self._restate_at = ctx.clock.steady() + _RESTATE_EVERY
        async with ctx.database.read() as tx:
            alerts = await outbox.open_alerts(tx)
        wanted = [one for one in alerts if receiver.config.wants(one.about.type, one.about.target)]
        if wanted:
            answer = await receiver.restate([event_of(one, ctx.config.base_url) for one in wanted])
            self._heed(answer)
            if not answer.ok:
                log.warning("delivery_failed", receiver=self._name, cause=answer.summary)

    def _heed(self, answer: Answer) -> None:
        now = self._ctx.clock.steady()
        self._ctx.meters.deliveries.labels(self._name, "ok" if answer.ok else "failed").inc()
        self._quiet_until = now + (answer.retry_after or answer.pause)
        self._gone_until = now + _WHEN_GONE if answer.gone else 0.0
