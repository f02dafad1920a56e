"""The append-only, hash-chained history, and its signed head."""

import json
from collections.abc import AsyncIterator, Iterator, Sequence

from pydantic_core import to_json
from sqlalchemy import ColumnElement, select

from forgetwatch.chunks import chunks
from forgetwatch.keys import Keys
from forgetwatch.rules import chain
from forgetwatch.rules.chain import Entry, Head, Link
from forgetwatch.rules.dates import format_time
from forgetwatch.store import meta
from forgetwatch.store.bulk import Insert
from forgetwatch.store.database import Tx
from forgetwatch.store.tables import history

_LINKS = select(*(history.c[name] for name in Link._fields))
_INSERT = Insert(history, Link._fields)
_PAGE = 5000


async def head(tx: Tx) -> Head:
    stored = await meta.get(tx, meta.HEAD)
    return Head(*json.loads(stored)) if stored else Head(0, chain.GENESIS.hex(), "")


async def append(
    tx: Tx, keys: Keys, last: Head, entries: Sequence[Entry], actor: str, now: float
) -> None:
    """Continues from the signed head, so that rows cut from the end leave a gap for good."""
    seq, previous, at = last.seq, bytes.fromhex(last.hash), format_time(now)

    def links() -> Iterator[tuple[object, ...]]:
        nonlocal seq, previous
        for kind, target, detail, request_id, erasure_id, alert_id in entries:
            seq += 1
            text = to_json({name: part for name, part in detail.items() if part is not None})
            fields = (seq, at, actor, kind, target, request_id, erasure_id, alert_id, text.decode())
            previous = chain.link_hash(previous, fields)
            yield (*fields, previous)

    await tx.many(_INSERT, links())
    signature = keys.sign(chain.head_message(seq, previous.hex()))
    await meta.put(tx, meta.HEAD, json.dumps(Head(seq, previous.hex(), signature)))


async def walk(tx: Tx) -> AsyncIterator[list[Link]]:
    async for rows in tx.pages(_LINKS, history, _PAGE):
        yield list(map(Link._make, rows))


async def _among(tx: Tx, column: ColumnElement[object], values: Sequence[object]) -> list[Link]:
    links = [
        Link._make(row)
        for chunk in chunks(values)
        for row in await tx.rows(_LINKS.where(column.in_(chunk)))
    ]
    return sorted(links)


async def of_requests(tx: Tx, ids: Sequence[int]) -> list[Link]:
    return await _among(tx, history.c.request_id, ids)


async def of_erasures(tx: Tx, ids: Sequence[int]) -> list[Link]:
    return await _among(tx, history.c.erasure_id, ids)


async def of_alerts(tx: Tx, ids: Sequence[str]) -> list[Link]:
    return await _among(tx, history.c.alert_id, ids)
