"""The reads of one connection: counted, limited, and each reply passed on to be matched."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from forgetwatch.errors import Failure
from forgetwatch.logs import describe, log
from forgetwatch.rounds.right_of_way import RightOfWay
from forgetwatch.targets.base import Connection, Probe, Read, Target
from forgetwatch.targets.replies import Memory, Reply
from forgetwatch.words import MINUTE, Reason, Role

_EXTRA_WITHIN = 5.0
_LISTING_WITHIN = 10 * MINUTE
_MOST_LISTED = 2_000_000
_LISTING_TRIES = 3

PROVIDER_PAUSES = (Reason.QUOTA, Reason.RATE_LIMITED)


class Answered(NamedTuple):
    read: Read
    reply: Reply
    began: float
    seconds: float


class Listing(NamedTuple):
    failure: Failure | None
    found: Memory | None
    """The memory that the probe names."""
    found_on: object
    pages: int


class Reader:
    def __init__(
        self,
        target: Target,
        connection: Connection,
        observe: Callable[[Answered], None],
        *,
        limit: int | None = None,
        paused: Failure | None = None,
        right_of_way: RightOfWay | None = None,
    ) -> None:
        self.target, self.limit = target, limit
        self.connection, self._observe = connection, observe
        self._right_of_way = right_of_way or RightOfWay()
        self._halted: dict[str, Failure] = {}
        self.paused = paused
        """The provider's request to stop reading. No call follows it."""
        self.calls = 0
        self.returned: set[str] = set()

    def halt(self, read: Read, failure: Failure) -> None:
        self._halted.setdefault(read.name, failure)

    async def ask(self, read: Read, probe: Probe, page: object = None) -> Reply:
        if hold := self._right_of_way.left():
            await asyncio.sleep(hold)
        if stop := self.paused or self._halted.get(read.name):
            return Reply(failure=stop)
        free = read.role == Role.EXTRA
        if not free and self.limit is not None and self.calls >= self.limit:
            return Reply(failure=Failure(Reason.BUDGET))
        self.calls += not free
        clock = self.target.clock
        began, started = clock.now(), clock.running()
        try:
            call = self.connection.read(read, probe, page)
            reply = await (asyncio.wait_for(call, _EXTRA_WITHIN) if free else call)
        except Failure as failure:
            reply = Reply(failure=failure)
        except TimeoutError:
            reply = Reply(failure=Failure(Reason.TIMEOUT))
        except Exception as error:
            log.error("internal_error", target=self.target.name, **describe(error))
            reply = Reply(failure=Failure(Reason.INTERNAL_ERROR))
        if failed := reply.failure:
            # These lead to the frames that hold the reply's bytes, and a failure is kept for long.
            failed.__traceback__ = failed.__context__ = failed.__cause__ = None
        self.returned.update(memory.id for memory in reply.memories)
        self._observe(Answered(read, reply, began, clock.running() - started))
        if reply.failure and not free:
            self.calls -= not reply.failure.sent
            if reply.failure.wait is not None:
                self.paused = self.paused or reply.failure
            elif reply.failure.reason == Reason.UNAUTHORIZED:
                self.halt(read, reply.failure)
        return reply

    async def walk(self, read: Read, probe: Probe) -> Listing:
        """A whole listing, begun again if the store changes under it."""
        for _ in range(_LISTING_TRIES):
            try:
                async with asyncio.timeout(_LISTING_WITHIN):
                    listing = await self._walk_once(read, probe)
            except TimeoutError:
                return Listing(Failure(Reason.TIMEOUT), None, None, 0)
            partial = listing.failure and listing.failure.reason == Reason.PARTIAL_REPLY
            if not partial or listing.pages == 1:
                break
        return listing

    async def _walk_once(self, read: Read, probe: Probe) -> Listing:
        listed: set[str] = set()
        totals: set[int] = set()
        page = found = found_on = None
        pages = stalls = 0
        while True:
            reply = await self.ask(read, probe, page)
            pages += 1
            before = len(listed)
            listed.update(memory.id for memory in reply.memories)
            if here := find(reply, probe.memory_id):
                found, found_on = here, page
            if reply.total is not None:
                totals.add(reply.total)
            # A few empty pages can be honest; more mean that the server ignores the paging.
            stalls = stalls + 1 if len(listed) == before else 0
            ended = reply.next is None
            shifted = len(totals) > 1 or (ended and len(listed) < max(totals, default=0))
            endless = not ended and (stalls > 2 or len(listed) > _MOST_LISTED)
            failure = reply.failure or (
                Failure(Reason.PARTIAL_REPLY) if shifted or endless else None
            )
            if failure or ended:
                return Listing(failure, found, found_on, pages)
            page = reply.next


def find(reply: Reply, memory_id: str) -> Memory | None:
    return next((memory for memory in reply.memories if memory.id == memory_id), None)
