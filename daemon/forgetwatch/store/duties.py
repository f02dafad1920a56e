"""Which replica does what, settled by PostgreSQL's advisory locks.

Each replica holds a shared lock on every duty that it could do, and an exclusive lock on those
that it does. Both vanish with its session, so a dead replica needs no clean-up.
"""

import asyncio
import zlib
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress

from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection

from forgetwatch.clock import Clock
from forgetwatch.errors import StoreUnavailable
from forgetwatch.logs import log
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
_OFFERS = text(
    f"SELECT l.objid::bigint, l.pid, l.pid = pg_backend_pid() {_LOCKS} AND l.classid = {_OFFER}"
)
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


async def _end_hung_sessions(connection: AsyncConnection) -> None:
    if ended := len((await connection.execute(_END_HUNG_SESSIONS)).all()):
        log.warning("hung_sessions_ended", count=ended)


@asynccontextmanager
async def ending_hung_sessions(database: Database) -> AsyncIterator[None]:
    """For a start, which writes before it renews: the only other replica may hang in a write."""

    async def keep_ending() -> None:
        while database.shared:
            await asyncio.sleep(RENEW_EVERY)
            with suppress(StoreUnavailable):
                async with database.read() as tx:
                    await _end_hung_sessions(tx.connection)

    task = asyncio.create_task(keep_ending())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


class Duties:
    """Alone on SQLite, a daemon has every duty that it offers to do."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
        self._connection: AsyncConnection | None = None
        self._lock = asyncio.Lock()
        self._names: dict[int, str] = {}
        self._offered: set[int] = set()
        self._held: set[int] = set()
        self._mine: set[int] = set()
        """Those held, less those that are only being finished before they are handed over."""
        self._covered: set[int] = set()
        self._renewed = 0.0

    def mine(self, duty: str) -> bool:
        fresh = not self._database.shared or self._clock.steady() - self._renewed < _TRUSTED_FOR
        return fresh and _number(duty) in self._mine

    def covered(self, duty: str) -> bool:
        """Whether any live replica can do it."""
        return _number(duty) in self._covered

    async def renew(self, duties: Collection[str], is_busy: Callable[[str], bool]) -> None:
        """A duty that is to go to another replica is kept for as long as it `is_busy`."""
        wanted = {_number(duty): duty for duty in duties}
        if not self._database.shared:
            self._mine = self._covered = set(wanted)
            return
        async with self._lock:
            began = self._clock.steady()
            self._names |= wanted
            try:
                with self._database.translating():
                    async with asyncio.timeout(_TRUSTED_FOR):
                        await self._settle(set(wanted), is_busy)
            except BaseException as error:
                # Only these statements are sure to be quick, so they speak for all the others.
                if isinstance(error.__cause__, TimeoutError):
                    self._database.disconnect()
                await self.close()
                raise
            self._renewed = began

    async def _settle(self, wanted: set[int], is_busy: Callable[[str], bool]) -> None:
        connection = self._connection = self._connection or await self._database.connect()

        async def lock(function: str, kind: int, numbers: set[int]) -> set[int]:
            """Returns those for which the function said yes."""
            if not numbers:
                return set()
            each = text(f"SELECT n, pg_{function}({kind}, n) FROM unnest(CAST(:ns AS int[])) n")
            return {n for n, yes in await connection.execute(each, {"ns": list(numbers)}) if yes}

        await lock("advisory_lock_shared", _OFFER, wanted - self._offered)
        await lock("advisory_unlock_shared", _OFFER, self._offered - wanted)
        self._offered = wanted
        await _end_hung_sessions(connection)
        offers, me = defaultdict(list), None
        for number, pid, is_me in await connection.execute(_OFFERS):
            offers[number].append(pid)
            me = pid if is_me else me
        self._covered = set(offers)
        share = {number for number, pid in _spread(offers).items() if pid == me}
        self._become(self._held & share)
        finished = {number for number in self._held - share if not is_busy(self._names[number])}
        self._held -= await lock("advisory_unlock", _HOLD, finished)
        self._held |= await lock("try_advisory_lock", _HOLD, share - self._held)
        self._become(self._held & share)

    def _become(self, mine: set[int]) -> None:
        if mine != self._mine:
            self._mine = mine
            log.info("duties", duties=sorted(self._names[number] for number in mine))

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        self._offered, self._held = set(), set()
        if connection:
            self._become(set())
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
