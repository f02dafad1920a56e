"""What the hook reports: the assistant's own recalls and forgets."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from forgetwatch import state_dir
from forgetwatch.config.fields import Line, Name, Section
from forgetwatch.errors import Refused
from forgetwatch.logs import log
from forgetwatch.rules.chain import Entry
from forgetwatch.rules.request import Baseline, Subject
from forgetwatch.rules.topic import repeats
from forgetwatch.store import requests, unwatched
from forgetwatch.targets.replies import Memory
from forgetwatch.watch import fingerprints, intake, similar
from forgetwatch.watch.changes import Changes, changing
from forgetwatch.watch.context import Context
from forgetwatch.watch.intake import Intake
from forgetwatch.watch.watcher import Watcher
from forgetwatch.words import HOUR, MAX_TOPIC, Outcome, Reason

HOOK = "hook"
_KEPT_FOR = HOUR
_MOST_KEPT = 5000

Epoch = Annotated[float, Field(gt=0, lt=2**35, description="Epoch seconds")]


class Forget(Section):
    target: Name
    memory_id: Line
    at: Epoch | None = None


@dataclass
class _Recalled:
    """What a forget would need of a memory that was just recalled. Never its text."""

    at: float
    scope: str | None = None
    fingerprint: str | None = None
    topic: str | None = None
    baseline: Baseline | None = None
    topic_is_safe: bool = False
    """Whether the topic has been compared with the text."""


def _is_copy(topic: str, memories: Sequence[Memory]) -> bool:
    """Of any of them: one memory's topic must not outlive another as a copy of its text."""
    return any(repeats(topic, text) for one in memories for text in (one.text, *one.receipts))


class Assistant:
    def __init__(self, ctx: Context, watchers: dict[str, Watcher]) -> None:
        self._ctx, self._watchers = ctx, watchers
        self._recalled: dict[tuple[str, str], _Recalled] = {}

    async def recalled(
        self, target: str, query: str | None, memories: Sequence[Memory], began: float
    ) -> None:
        account = self._ctx.setup(target).account
        topic = " ".join((query or "").split())
        if len(topic) > MAX_TOPIC or not topic.isprintable() or _is_copy(topic, memories):
            topic = ""
        for rank, memory in enumerate(memories, 1):
            self._keep(account[0], memory, topic, rank)
        self._let_go()
        for name in account:
            await self._watchers[name].matcher.told(
                memories, "assistant", Reason.RETURNED_TO_ASSISTANT, began
            )

    def _keep(self, account: str, memory: Memory, topic: str, rank: int) -> None:
        ctx = self._ctx
        kept = self._recalled.pop((account, memory.id), None) or _Recalled(0)
        self._recalled[account, memory.id] = kept
        kept.at = ctx.clock.steady()
        if memory.scope is not None:
            kept.scope = memory.scope
        if topic and not kept.topic_is_safe:
            kept.topic, kept.baseline = topic, Baseline(ctx.clock.now(), "assistant", rank)
        if memory.text:
            if kept.topic and _is_copy(kept.topic, [memory]):
                kept.topic = kept.baseline = None
            kept.topic_is_safe = kept.topic is not None
            kept.fingerprint = fingerprints.take(ctx.keys.fingerprint, memory.text, kept.topic)

    def _let_go(self) -> None:
        oldest = self._ctx.clock.steady() - _KEPT_FOR
        while self._recalled:
            key, kept = next(iter(self._recalled.items()))
            if kept.at > oldest and len(self._recalled) <= _MOST_KEPT:
                return
            del self._recalled[key]

    async def forgot(self, forget: Forget) -> None:
        ctx, target = self._ctx, forget.target
        setup = ctx.setup(target)
        memory_id = setup.target.memory_id(forget.memory_id)
        at = min(forget.at or ctx.clock.now(), ctx.clock.now())
        self._let_go()
        recalled_as = setup.account[0], memory_id
        kept = self._recalled.get(recalled_as) or _Recalled(0)
        topic = await self._topic(kept, setup.account)
        # A recall that does not name the scope may have been made in another than the target's.
        baseline = kept.baseline if topic and kept.scope is not None else None
        subject = Subject(memory_id, topic, fingerprint=kept.fingerprint)
        async with changing(ctx, HOOK) as changes:
            keys = [ctx.keys.memory_key(name, memory_id) for name in setup.account]
            known = await requests.by_keys(changes.tx, keys)
            key = ctx.keys.memory_key(target, memory_id)
            # The hook both keeps a forget on disk and sends it, so it can arrive twice.
            if await unwatched.has(changes.tx, key) or any(
                one.outcome == Outcome.FORGOTTEN and (one.forgotten_at or 0) >= at for one in known
            ):
                return
            seen = Intake(
                known[0].target if known else target, subject, at, baseline, Outcome.FORGOTTEN
            )
            if not await self._watch(changes, seen, kept.scope):
                sealed = ctx.keys.seal([kept.scope, subject, at, baseline])
                await unwatched.add(changes.tx, key, target, sealed)
                changes.note(Entry("forget_unwatched", target, {"project_id": kept.scope or None}))
                log.warning("forget_unwatched", target=target, project_id=kept.scope or None)
        self._recalled.pop(recalled_as, None)

    async def _topic(self, kept: _Recalled, account: Sequence[str]) -> str | None:
        """People ask whether something is really gone by saying it again."""
        if not (kept.topic and kept.topic_is_safe):
            return None
        topic = kept.topic
        for name in account:
            if await similar.repeats_forgotten(self._ctx, name, topic):
                return None
        return topic

    async def _watch(self, changes: Changes, seen: Intake, scope: str | None) -> bool:
        """The memory's own scope decides which target of the account watches it."""
        ctx = self._ctx
        for name in sorted(ctx.account(seen.target), key=lambda name: name != seen.target):
            if name in ctx.setups and scope in (None, ctx.setups[name].target.scope()):
                subject = intake.admit(ctx, name, seen.subject)
                prepared = intake.prepare(ctx, [seen._replace(target=name, subject=subject)])
                await intake.track(changes, prepared, HOOK, bulk=False)
                return True
        return False

    async def adopt_unwatched(self) -> None:
        """A target for their scope may have been added to the config."""
        ctx = self._ctx
        async with ctx.database.read() as tx:
            waiting = await unwatched.every(tx)
        for key, target, sealed in waiting:
            scope, subject, at, baseline = ctx.keys.unseal(sealed)
            seen = Intake(
                target, Subject(*subject), at, baseline and Baseline(*baseline), Outcome.FORGOTTEN
            )
            try:
                async with changing(ctx, HOOK) as changes:
                    if await self._watch(changes, seen, scope):
                        await unwatched.drop(changes.tx, key)
            except Refused as refused:
                log.warning("forget_unwatched", target=target, cause=refused.code)

    async def take_in_spool(self) -> None:
        """Forgets that the hook kept while the daemon was down."""
        self._let_go()
        for path in sorted((self._ctx.config.state_dir / state_dir.SPOOL).glob("*.json")):
            try:
                await self.forgot(Forget.model_validate_json(path.read_bytes()))
            except FileNotFoundError:
                continue
            except (Refused, ValueError, OSError) as error:
                cause = error.code if isinstance(error, Refused) else type(error).__name__
                log.warning("spool_refused", file=path.name, cause=cause)
                with suppress(FileNotFoundError):
                    path.replace(path.with_suffix(".refused"))
            else:
                path.unlink(missing_ok=True)
