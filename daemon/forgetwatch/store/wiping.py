"""Making a wipe reach the database's files."""

from forgetwatch.store import meta
from forgetwatch.store.database import Database, Tx
from forgetwatch.words import DAY

# Rewriting a file of this size holds up other writes for well under a second.
_COMPACT_AT_ONCE = 64 << 20
# Where old copies can still be, once the other place has been cleared.
_LOG, _SLACK = "log", "slack"


async def finish_wipes(database: Database, now: float) -> None:
    """Remove from the files what was wiped from the tables.

    secure_delete zeroes a deleted value, but older copies stay in the write-ahead log, and in the
    slack of pages that were once split. A checkpoint clears the first and a rewrite the second.
    """
    async with database.read() as tx:
        if not await _has_work(database, tx, now):
            return
    async with database.exclusive() as tx:
        # Another caller may have done it meanwhile.
        if not await _has_work(database, tx, now):
            return
        if await meta.get(tx, meta.WIPE_PENDING) != _LOG and await _may_compact(database, tx, now):
            wiped = "requests, anchors, lookalikes, erasure_items, unwatched"
            await tx.connection.exec_driver_sql(f"VACUUM {wiped}" if database.shared else "VACUUM")
            await meta.put(tx, meta.LAST_COMPACTED, str(now))
            # While a reader holds the log, each further rewrite would add a whole copy to it.
            await meta.put(tx, meta.WIPE_PENDING, _LOG)
        if database.shared or await _empty_log(tx):
            done = await meta.get(tx, meta.WIPE_PENDING) == _LOG
            await meta.put(tx, meta.WIPE_PENDING, "" if done else _SLACK)


async def _has_work(database: Database, tx: Tx, now: float) -> bool:
    pending = await meta.get(tx, meta.WIPE_PENDING)
    return await _may_compact(database, tx, now) if pending == _SLACK else bool(pending)


async def _may_compact(database: Database, tx: Tx, now: float) -> bool:
    small = database.path is not None and database.path.stat().st_size < _COMPACT_AT_ONCE
    return small or abs(now - float(await meta.get(tx, meta.LAST_COMPACTED) or 0)) > DAY


async def _empty_log(tx: Tx) -> bool:
    run = tx.connection.exec_driver_sql
    # A long report keeps the log in use. Waiting for it would hold up every write.
    await run("PRAGMA busy_timeout = 200")
    try:
        return not (await run("PRAGMA wal_checkpoint(TRUNCATE)")).all()[0][0]
    finally:
        await run("PRAGMA busy_timeout = 5000")
