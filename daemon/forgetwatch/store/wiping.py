"""Making a wipe reach the database's files."""

from forgetwatch.store import meta
from forgetwatch.store.database import Database
from forgetwatch.words import DAY

# Rewriting a file of this size holds up other writes for well under a second.
_COMPACT_AT_ONCE = 64 << 20


async def finish_wipes(database: Database, now: float) -> None:
    """Remove from the files what was wiped from the tables.

    secure_delete zeroes a deleted value, but older copies stay in the write-ahead log, and in the
    slack of pages that were once split. A checkpoint clears the first and a rewrite the second.
    """
    async with database.read() as tx:
        pending = await meta.get(tx, meta.WIPE_PENDING)
        last = float(await meta.get(tx, meta.LAST_COMPACTED) or 0)
    if not pending:
        return
    small = database.path is not None and database.path.stat().st_size < _COMPACT_AT_ONCE
    compact = small or abs(now - last) > DAY
    if pending == "slack" and not compact:
        return
    async with database.exclusive() as tx:
        run = tx.connection.exec_driver_sql
        if compact:
            wiped = "requests, anchors, lookalikes, erasure_items, unwatched"
            await run(f"VACUUM {wiped}" if database.shared else "VACUUM")
            await meta.put(tx, meta.LAST_COMPACTED, str(now))
        if database.path:
            # A long report keeps the log in use. Waiting for it would hold up every write.
            await run("PRAGMA busy_timeout = 200")
            try:
                busy = (await run("PRAGMA wal_checkpoint(TRUNCATE)")).all()[0][0]
            finally:
                await run("PRAGMA busy_timeout = 5000")
            if busy:
                return
        await meta.put(tx, meta.WIPE_PENDING, "" if compact else "slack")
