"""Recording erasures, one at a time or from a register."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

from forgetwatch import advice
from forgetwatch.errors import Refused
from forgetwatch.rules import deadline
from forgetwatch.rules.dates import format_time
from forgetwatch.rules.deadline import Erasure
from forgetwatch.store import erasures, targets
from forgetwatch.store.erasures import Item
from forgetwatch.watch import purges
from forgetwatch.watch.changes import Changes
from forgetwatch.words import DAY

_USUAL_LIMIT = 60 * DAY

type _Memories = dict[bytes, str]
"""IDs by their keys."""
type _Sent = tuple[float, str | None]
"""When an erasure was requested, and its reference."""


class Requested(NamedTuple):
    """A register's word that an erasure was requested for a memory."""

    target: str
    memory_id: str
    at: float
    reference: str | None


async def record(
    changes: Changes,
    target: str,
    memory_ids: Sequence[str] | None,
    requested_at: float | None,
    reference: str | None,
    purge_within: float | None,
) -> Erasure:
    """`memory_ids` is None for the whole account."""
    ctx, recorder = changes.ctx, await _Recorder.on(changes, target)
    purges.require_past("requested_at", requested_at, changes.now)
    at = changes.now if requested_at is None else requested_at
    erasure = recorder.open(at, reference, purge_within, whole_account=memory_ids is None)
    if memory_ids is not None:
        setup = ctx.setups.get(target)
        spelled = map(setup.target.memory_id, memory_ids) if setup else memory_ids
        recorder.name(erasure, {ctx.keys.memory_key(target, one): one for one in spelled})
    await recorder.store()
    if memory_ids is None:
        await erasures.update_cover(changes.tx, erasure, ctx.account(target))
    return erasure


async def record_from_register(changes: Changes, rows: Sequence[Requested]) -> None:
    """Equal dates and references are one erasure."""
    by_target: dict[str, dict[_Sent, _Memories]] = defaultdict(lambda: defaultdict(dict))
    for target, memory_id, at, reference in rows:
        by_target[target][at, reference][changes.ctx.keys.memory_key(target, memory_id)] = memory_id
    for target, groups in by_target.items():
        recorder = await _Recorder.on(changes, target)
        latest = await _leave_out_named(changes, target, groups)
        for sent, fresh in groups.items():
            if fresh:
                # A closed erasure vouches only for the memories that it named when it was closed.
                known = latest.get(sent)
                recorder.name(known if known and known.is_open else recorder.open(*sent), fresh)
        await recorder.store()


async def _leave_out_named(
    changes: Changes, target: str, groups: dict[_Sent, _Memories]
) -> dict[_Sent, Erasure]:
    """Drops what an erasure of its group already names, and returns each group's latest erasure."""
    known = await erasures.find(changes.tx, target, groups)
    sent_as = {erasure.id: (erasure.requested_at, erasure.reference) for erasure in known}
    keys = [key for sent in set(sent_as.values()) for key in groups[sent]]
    for erasure_id, key in await erasures.naming(changes.tx, keys):
        if erasure_id in sent_as:
            groups[sent_as[erasure_id]].pop(key, None)
    return {sent_as[erasure.id]: erasure for erasure in known}


class _Recorder:
    """Gathers one target's erasures and the memories that they name, to store them together."""

    def __init__(self, changes: Changes, target: str, first_id: int, *, private: bool) -> None:
        self._changes, self._target = changes, target
        self._first_id, self._private = first_id, private
        self._new: list[Erasure] = []
        self._grown: list[Erasure] = []
        self._items: list[Item] = []

    @classmethod
    async def on(cls, changes: Changes, target: str) -> Self:
        # A target that has left the config may still owe a purge.
        health = (await targets.every(changes.tx)).get(target)
        if (health.kind if health else changes.ctx.setup(target).target.kind) == "cairn-local":
            raise Refused("no_purge_process", advice.NO_LOCAL_PURGE, 422)
        private = await purges.has_private_ids(changes, target)
        return cls(changes, target, await erasures.next_id(changes.tx), private=private)

    def open(
        self,
        at: float,
        reference: str | None,
        within: float | None = None,
        *,
        whole_account: bool = False,
    ) -> Erasure:
        changes, number = self._changes, self._first_id + len(self._new)
        setup, now = changes.ctx.setups.get(self._target), changes.now
        due_at = at + (within or (setup.target.config.purge_within if setup else _USUAL_LIMIT))
        erasure = Erasure(number, self._target, whole_account, at, due_at, now, reference)
        warnings = changes.ctx.config.purge_warnings
        is_due = deadline.latest_notice(due_at, warnings, now)
        erasure.notice_at = now if is_due else deadline.next_notice_at(due_at, warnings, now)
        self._new.append(erasure)
        changes.to_wake.add(purges.DEADLINES)
        changes.note(
            erasure.entry(
                "erasure_requested",
                whole_account=whole_account,
                requested_at=format_time(at),
                due_at=format_time(due_at),
                reference=reference,
            )
        )
        return erasure

    def name(self, erasure: Erasure, memories: _Memories) -> None:
        keys = self._changes.ctx.keys
        sealed = keys.seal_each([[memory_id] for memory_id in memories.values()])
        self._items += [Item(erasure.id, *pair) for pair in zip(memories, sealed, strict=True)]
        erasure.memories += len(memories)
        if erasure.id < self._first_id:
            self._grown.append(erasure)
        digest = None if self._private else keys.digest(sorted(key.hex() for key in memories))
        self._changes.note(erasure.entry("erasure_covers", memories=len(memories), digest=digest))

    async def store(self) -> None:
        tx, account = self._changes.tx, self._changes.ctx.account(self._target)
        await erasures.add(tx, self._new)
        await erasures.save(tx, self._grown)
        await erasures.add_items(tx, self._items)
        await erasures.cover(tx, account, [item.key for item in self._items])
