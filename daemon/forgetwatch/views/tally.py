"""Counts of requests. Exact while they are quick to take; a few seconds old once they are not."""

import asyncio

from forgetwatch.store import history, requests, targets
from forgetwatch.store.requests import Count
from forgetwatch.watch.context import Context
from forgetwatch.words import MINUTE

# About 20 ms of counting.
_QUICK = 100_000


class Tally:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._lock = asyncio.Lock()
        self._as_of: int | None = None
        self.counts: list[Count] = []
        self.late: dict[str, int] = {}

    @property
    def _large(self) -> bool:
        return sum(count.requests for count in self.counts) > _QUICK

    async def ready(self) -> None:
        if not self._large:
            await self.take()

    async def keep_up(self) -> None:
        if self._large or self._as_of is None:
            await self.take()

    async def take(self) -> None:
        async with self._lock, self._ctx.database.read() as tx:
            # No request changes state without an entry in the history.
            if (seq := (await history.head(tx)).seq) != self._as_of:
                self.counts, self._as_of = await requests.counts(tx), seq
            before = self._ctx.clock.now() - MINUTE
            self.late = {
                name: await requests.count_late(tx, name, before)
                for name in await targets.every(tx)
            }
