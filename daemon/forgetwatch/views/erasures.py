"""Erasures as they are shown."""

from collections.abc import AsyncIterator, Sequence

from pydantic import BaseModel

from forgetwatch.errors import Refused
from forgetwatch.rules.deadline import Erasure, state_of
from forgetwatch.store import erasures
from forgetwatch.store.database import Tx
from forgetwatch.views.fields import END, Page, Time
from forgetwatch.watch.context import Context
from forgetwatch.words import ErasureState

_NAMED_IN_LISTS, _NAMED = 100, 10_000


class ErasureView(BaseModel):
    id: int
    target: str
    state: ErasureState
    whole_account: bool
    memory_count: int
    memory_ids: list[str] | None
    """None for a whole account. The first 10,000, or the first 100 in a list of erasures."""
    reference: str | None
    requested_at: Time
    due_at: Time
    confirmed_at: Time | None
    confirmation_reference: str | None
    reply_digest: str | None
    late: bool
    withdrawn_at: Time | None
    withdrawal_reason: str | None
    created_at: Time


async def load(tx: Tx, erasure_id: int) -> Erasure:
    if not (found := await erasures.by_ids(tx, [erasure_id])):
        raise Refused("unknown_erasure", f"there is no erasure {erasure_id}", 404)
    return found[erasure_id]


async def named_ids(ctx: Context, tx: Tx, erasure: Erasure, limit: int | None = None) -> list[str]:
    return sorted(
        ctx.keys.unseal(one)[0] for one in await erasures.sealed_items(tx, erasure.id, limit)
    )


async def show(ctx: Context, tx: Tx, erasure: Erasure, named: int | None) -> ErasureView:
    (view,) = [view async for view in show_each(ctx, tx, [erasure], named)]
    return view


async def show_each(
    ctx: Context, tx: Tx, batch: Sequence[Erasure], named: int | None
) -> AsyncIterator[ErasureView]:
    """With at most `named` memory IDs each."""
    # Most name a few memories and share one query. The rest are read singly, to bound memory.
    few = _NAMED_IN_LISTS if named is None else min(named, _NAMED_IN_LISTS)
    read: dict[int, list[str]] = {one.id: [] for one in batch if one.memories <= few or not few}
    for item in await erasures.items_of(tx, list(read) if few else []):
        read[item.erasure_id].append(ctx.keys.unseal(item.sealed)[0])
    for erasure in batch:
        ids = read.get(erasure.id)
        yield _view(ctx, erasure, await named_ids(ctx, tx, erasure, named) if ids is None else ids)


def _view(ctx: Context, erasure: Erasure, memory_ids: list[str]) -> ErasureView:
    return ErasureView(
        id=erasure.id,
        target=erasure.target,
        state=state_of(erasure, ctx.config.purge_warnings, ctx.clock.now()),
        whole_account=erasure.whole_account,
        memory_count=erasure.memories,
        memory_ids=None if erasure.whole_account else sorted(memory_ids),
        reference=erasure.reference,
        requested_at=erasure.requested_at,
        due_at=erasure.due_at,
        confirmed_at=erasure.confirmed_at,
        confirmation_reference=erasure.confirmation,
        reply_digest=erasure.reply_digest,
        late=erasure.late,
        withdrawn_at=erasure.withdrawn_at,
        withdrawal_reason=erasure.withdrawal,
        created_at=erasure.created_at,
    )


async def one(ctx: Context, erasure_id: int, named: int | None = _NAMED) -> ErasureView:
    async with ctx.database.read() as tx:
        return await show(ctx, tx, await load(tx, erasure_id), named)


async def page(
    ctx: Context,
    *,
    target: str | None = None,
    state: ErasureState | None = None,
    cursor: int | None = None,
    limit: int = 100,
) -> Page[ErasureView]:
    """Newest first."""
    async with ctx.database.read() as tx:
        found = await erasures.page(
            tx,
            target,
            state,
            now=ctx.clock.now(),
            warn_before=max(ctx.config.purge_warnings, default=0),
            before=cursor or END,
            limit=limit + 1,
        )
        items = [view async for view in show_each(ctx, tx, found[:limit], _NAMED_IN_LISTS)]
    return Page(items=items, next=str(items[-1].id) if len(found) > limit else None)
