"""Forgets that the hook saw in a scope that no target watches."""

from sqlalchemy import func, select

from forgetwatch.store.database import Tx
from forgetwatch.store.tables import unwatched


async def add(tx: Tx, key: bytes, target: str, sealed: bytes) -> None:
    await tx.run(unwatched.insert(), key=key, target=target, sealed=sealed)


async def has(tx: Tx, key: bytes) -> bool:
    return await tx.value(select(unwatched.c.target).where(unwatched.c.key == key)) is not None


async def every(tx: Tx) -> list[tuple[bytes, str, bytes]]:
    return [(row.key, row.target, row.sealed) for row in await tx.rows(select(unwatched))]


async def counts(tx: Tx) -> dict[str, int]:
    grouped = select(unwatched.c.target, func.count()).group_by(unwatched.c.target)
    return {row[0]: row[1] for row in await tx.rows(grouped)}


async def drop(tx: Tx, key: bytes) -> None:
    await tx.run(unwatched.delete().where(unwatched.c.key == key))


async def drop_all(tx: Tx, target: str) -> int:
    return await tx.run(unwatched.delete().where(unwatched.c.target == target))
