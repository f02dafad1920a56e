"""Matching every reply against every forgotten ID of its target, as the replies arrive."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from forgetwatch.chunks import chunks
from forgetwatch.errors import StoreUnavailable
from forgetwatch.logs import describe, log
from forgetwatch.rounds.reader import Answered
from forgetwatch.rules import request as rules
from forgetwatch.rules.topic import repeats
from forgetwatch.store import erasures, history, lookalikes, requests
from forgetwatch.store.database import Tx
from forgetwatch.targets.replies import Memory
from forgetwatch.watch import similar
from forgetwatch.watch.changes import changing
from forgetwatch.watch.context import Context, target_duty
from forgetwatch.words import HOUR, Reason, Role

# Replies that arrive within this time share one look-up.
_GATHER = 0.02
_HOW = {
    Role.SEARCH: Reason.RETURNED_BY_RECALL,
    Role.GET: Reason.RETURNED_BY_GET,
    Role.LIST: Reason.RETURNED_BY_LIST,
    Role.HISTORY: Reason.RETURNED_BY_HISTORY,
    Role.EXTRA: Reason.RETURNED_BY_SESSION_START,
}


@dataclass
class Visit:
    """The reads of one connection."""

    seq: int
    """The history's head before any of them began."""
    with_texts: bool
    """Whether the target has fingerprints to compare texts with."""
    sighted: dict[str, bool] = field(default_factory=dict)
    """The IDs whose sighting is stored, and whether their text was seen too."""
    compared: set[str] = field(default_factory=set)
    edits: Counter[int] = field(default_factory=Counter)
    """How often its own findings changed each request."""

    @classmethod
    async def begin(cls, tx: Tx, target: str) -> Visit:
        return cls((await history.head(tx)).seq, await lookalikes.any_anchors(tx, target))


class Source(NamedTuple):
    visit: Visit
    read: str
    how: Reason
    began: float


def _merge(earlier: tuple[Memory, Source], later: tuple[Memory, Source]) -> tuple[Memory, Source]:
    """Two replies with one ID count as one: with any text, and as of the read that began last."""
    first, second = earlier[1], later[1]
    if first.visit is second.visit:
        source = first._replace(began=second.began) if second.began > first.began else first
    else:
        source = max(second, first, key=lambda one: one.began)
    return later[0] if later[0].text else earlier[0], source


class Matcher:
    def __init__(self, ctx: Context, target: str) -> None:
        self._ctx, self._target = ctx, target
        self._pending: dict[str, tuple[Memory, Source]] = {}
        self._lock = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None

    def answered(self, visit: Visit, answered: Answered) -> None:
        self._ctx.meters.call(self._target, answered)
        read = answered.read
        self._see(
            answered.reply.memories, Source(visit, read.name, _HOW[read.role], answered.began)
        )

    async def told(self, memories: Iterable[Memory], read: str, how: Reason, began: float) -> None:
        """A reply that someone else received."""
        async with self._ctx.database.read() as tx:
            # That read is over, so the history's head says nothing of when it began.
            visit = Visit(-1, await lookalikes.any_anchors(tx, self._target))
        self._see(memories, Source(visit, read, how, began))
        await self.flush()

    def _see(self, memories: Iterable[Memory], source: Source) -> None:
        pending, sighted = self._pending, source.visit.sighted
        for memory in memories:
            if memory.id not in sighted or (memory.text and not sighted[memory.id]):
                earlier = pending.get(memory.id)
                pending[memory.id] = (
                    _merge(earlier, (memory, source)) if earlier else (memory, source)
                )
        if pending and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._drain())

    async def flush(self) -> None:
        """When this returns, every sighting seen before the call is stored."""
        async with self._lock:
            taken, self._pending = self._pending, {}
            try:
                for some in chunks(list(taken.values()), 2000):
                    await self._match(some)
            except BaseException:
                # A sighting outlives a full disk; its text need not.
                kept = {id_: (Memory(id_), source) for id_, (_, source) in taken.items()}
                self._pending = kept | self._pending
                raise

    async def close(self) -> None:
        try:
            await self.flush()
        finally:
            if self._task:
                self._task.cancel()

    async def _drain(self) -> None:
        try:
            while self._pending:
                await self.flush()
                await asyncio.sleep(_GATHER)
        except StoreUnavailable:
            pass  # The target's next turn flushes again.
        except Exception as error:
            log.error("internal_error", target=self._target, **describe(error))

    async def _match(self, seen: Iterable[tuple[Memory, Source]]) -> None:
        ctx = self._ctx
        by_key = {ctx.keys.memory_key(self._target, pair[0].id): pair for pair in seen}
        async with ctx.database.read() as tx:
            watched = await requests.watched_keys(tx, list(by_key))
        if watched:
            ctx.right_of_way.claim()
            await self._record({key: by_key.pop(key) for key in watched})
        by_visit: dict[int, tuple[Visit, list[Memory]]] = {}
        for memory, (visit, *_) in by_key.values():
            if (
                visit.with_texts
                and (memory.text or memory.receipts)
                and memory.id not in visit.compared
            ):
                visit.compared.add(memory.id)
                by_visit.setdefault(id(visit), (visit, []))[1].append(memory)
        for visit, memories in by_visit.values():
            for some in chunks(memories, 250):
                visit.edits.update(await similar.compare(ctx, self._target, some))

    async def _record(self, seen: dict[bytes, tuple[Memory, Source]]) -> None:
        ctx, recorded = self._ctx, []
        setup = ctx.setups.get(self._target)
        schedule = setup.target.config.schedule if setup else [HOUR]
        async with changing(ctx) as changes:
            found = await requests.by_keys(changes.tx, list(seen))
            covering = await erasures.by_ids(
                changes.tx, {r.erasure_id for r in found if r.erasure_id}
            )
            for request in found:
                memory, source = seen[request.key or b""]
                visit, read, how, began = source
                if not rules.is_sighting(request, began, visit.seq):
                    continue
                changes.edit(request)
                if memory.id not in visit.sighted:
                    erasure = covering.get(request.erasure_id or 0)
                    purged = bool(erasure and erasure.confirmed_at is not None)
                    changes.note(
                        rules.sight(request, how, read, changes.now, schedule, purged=purged)
                    )
                recorded.append((request.id, memory, visit))
                subject = ctx.subject(request)
                if subject.topic and memory.text and repeats(subject.topic, memory.text):
                    request.sealed = ctx.keys.seal(subject._replace(topic=rules.DROPPED))
                    request.set_baseline(None)
                    changes.note(request.entry("topic_dropped"))
                    await changes.wiped()
            changes.to_wake.add(target_duty(self._target))
        for request_id, memory, visit in recorded:
            visit.edits[request_id] += 1
            visit.sighted[memory.id] = bool(memory.text)
