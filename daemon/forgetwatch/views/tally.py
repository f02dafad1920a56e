"""Counts of requests and erasures: exact while they are quick to take, then a few seconds old."""

import asyncio

from forgetwatch.store import erasures, history, requests, targets
from forgetwatch.store.database import Tx
from forgetwatch.watch.context import Context
from forgetwatch.words import MINUTE

# Each is about 20 ms of counting.
_QUICK_REQUESTS, _QUICK_ERASURES = 100_000, 20_000


class Tally:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._lock = asyncio.Lock()
        self._as_of: int | None = None
        self._warn_before: float | None = None
        self.counts: list[requests.Count] = []
        self.purges: list[erasures.Count] = []
        self.late: dict[str, int] = {}

    @property
    def _large(self) -> bool:
        return (
            sum(count.requests for count in self.counts) > _QUICK_REQUESTS
            or sum(count.erasures for count in self.purges) > _QUICK_ERASURES
        )

    async def ready(self) -> None:
        if not self._large:
            await self.take()

    async def keep_up(self) -> None:
        if self._large or self._as_of is None:
            await self.take()

    async def take(self) -> None:
        async with self._lock, self._ctx.database.read() as tx:
            now, seq = self._ctx.clock.now(), (await history.head(tx)).seq
            warn_before = max(self._ctx.config.purge_warnings, default=0)
            changed = seq != self._as_of or warn_before != self._warn_before
            if changed or not self._large or await _notice_is_due(tx, now):
                self.purges = await erasures.counts(tx, now, warn_before)
            # No request changes state without an entry in the history.
            if changed:
                self.counts = await requests.counts(tx)
            self._as_of, self._warn_before = seq, warn_before
            self.late = {
                name: await requests.count_late(tx, name, now - MINUTE)
                for name in await targets.every(tx)
            }


async def _notice_is_due(tx: Tx, now: float) -> bool:
    """Time alone changes an erasure's state, and the history hears of it only with the notice."""
    at = await erasures.next_notice(tx)
    return at is not None and at <= now
