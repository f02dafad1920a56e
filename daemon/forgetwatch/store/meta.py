"""Single named values."""

from sqlalchemy import bindparam, select

from forgetwatch.store.database import Tx
from forgetwatch.store.tables import meta

HEAD = "head"
PUBLIC_KEY = "public_key"
LAST_ALIVE = "last_alive"
WIPE_PENDING = "wipe_pending"
LAST_COMPACTED = "last_compacted"

_GET = select(meta.c.value).where(meta.c.name == bindparam("wanted"))
_SET = meta.update().where(meta.c.name == bindparam("wanted"))


async def get(tx: Tx, name: str) -> str | None:
    value: str | None = await tx.value(_GET, wanted=name)
    return value


async def put(tx: Tx, name: str, value: str) -> None:
    if not await tx.run(_SET, wanted=name, value=value):
        await tx.run(meta.insert(), name=name, value=value)
