"""Which replica does what, settled by PostgreSQL's advisory locks.

Each replica holds a shared lock on every duty that it could do, and an exclusive lock on those
that it does. Both vanish with its session, so a dead replica needs no clean-up.
"""

import asyncio
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection

from forgetwatch.clock import Clock
from forgetwatch.store.database import WRITE_LOCK, Database

RENEW_EVERY = 2.0
_HUNG_AFTER = 15
# Shorter than _HUNG_AFTER, so that a replica lets go before another can take over.
_TRUSTED_FOR = 10.0
_OFFER, _HOLD = WRITE_LOCK + 1, WRITE_LOCK + 2

_LOCKS = """
    FROM pg_locks l JOIN pg_stat_activity a USING (pid)
    WHERE l.locktype = 'advisory' AND l.granted AND a.datname = current_database()
"""
_OFFERS = text(f"SELECT l.objid::bigint, l.pid {_LOCKS} AND l.classid = {_OFFER}")
# A paused process keeps its sessions, and so its locks. Idle timeouts would miss one that was
# paused between two messages of a single statement.
_END_HUNG_SESSIONS = text(f"""
    SELECT pg_terminate_backend(pid) FROM (
        SELECT DISTINCT l.pid {_LOCKS} AND l.classid BETWEEN {WRITE_LOCK} AND {_HOLD}
        AND a.wait_event_type = 'Client' AND l.pid <> pg_backend_pid()
        AND a.state_change < now() - interval '{_HUNG_AFTER} seconds'
    ) hung
""")


def _number(duty: str) -> int:
    """The lowest bit marks a target: those are the heavy duties, and are spread on their own."""
    return zlib.crc32(duty.encode()) >> 2 << 1 | duty.startswith("target:")


class Duties:
    """Alone on SQLite, a daemon has every duty that it offers to do."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
        self._connection: AsyncConnection | None = None
        self._lock = asyncio.Lock()
        self._offered: set[int] = set()
        self._held: set[int] = set()
        self._covered: set[int] = set()
        self._renewed = 0.0

    def mine(self, duty: str) -> bool:
        fresh = not self._database.shared or self._clock.steady() - self._renewed < _TRUSTED_FOR
        return fresh and _number(duty) in self._held

    def covered(self, duty: str) -> bool:
        """Whether any live replica can do it."""
        return _number(duty) in self._covered

    async def renew(self, duties: Collection[str]) -> None:
        wanted = {_number(duty) for duty in duties}
        if not self._database.shared:
            self._held = self._covered = wanted
            return
        async with self._lock:
            began = self._clock.steady()
            try:
                with self._database.translating():
                    async with asyncio.timeout(_TRUSTED_FOR):
                        await self._settle(wanted)
            except BaseException:
                await self.close()
                raise
            self._renewed = began

    async def _settle(self, wanted: set[int]) -> None:
        connection = self._connection = self._connection or await self._database.connect()

        async def lock(function: str, kind: int, number: int) -> bool:
            return bool(await connection.scalar(text(f"SELECT pg_{function}({kind}, {number})")))

        for number in wanted - self._offered:
            await lock("advisory_lock_shared", _OFFER, number)
        for number in self._offered - wanted:
            await lock("advisory_unlock_shared", _OFFER, number)
        self._offered = wanted
        await connection.execute(_END_HUNG_SESSIONS)
        offers = defaultdict(list)
        for number, pid in await connection.execute(_OFFERS):
            offers[number].append(pid)
        self._covered = set(offers)
        me = await connection.scalar(text("SELECT pg_backend_pid()"))
        share = {number for number, pid in _spread(offers).items() if pid == me}
        for number in self._held - share:
            self._held.discard(number)
            await lock("advisory_unlock", _HOLD, number)
        for number in share - self._held:
            if await lock("try_advisory_lock", _HOLD, number):
                self._held.add(number)

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        self._offered, self._held = set(), set()
        if connection:
            with suppress(Exception):
                await connection.invalidate()
                await connection.close()


def _spread(offers: dict[int, list[int]]) -> dict[int, int]:
    """Every replica works out the same answer. Duties with the fewest takers are placed first."""
    load: Counter[tuple[int, int]] = Counter()
    placed = {}
    for number in sorted(offers, key=lambda number: (len(offers[number]), number)):
        placed[number] = min(offers[number], key=lambda pid: (load[number & 1, pid], pid))
        load[number & 1, placed[number]] += 1
    return placed
