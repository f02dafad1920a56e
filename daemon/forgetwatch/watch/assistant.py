"""What the hook reports: the assistant's own recalls and forgets."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from forgetwatch import state_dir
from forgetwatch.errors import Refused
from forgetwatch.logs import log
from forgetwatch.rules.chain import Entry
from forgetwatch.rules.request import Baseline, Subject
from forgetwatch.rules.topic import repeats
from forgetwatch.store import unwatched
from forgetwatch.targets.replies import Memory
from forgetwatch.watch import fingerprints, intake
from forgetwatch.watch.changes import Changes, changing
from forgetwatch.watch.context import Context
from forgetwatch.watch.intake import Intake
from forgetwatch.watch.watcher import Watcher
from forgetwatch.words import HOUR, MAX_TOPIC, Outcome, Reason

HOOK = "hook"
_KEPT_FOR = HOUR
_MOST_KEPT = 5000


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


class Assistant:
    def __init__(self, ctx: Context, watchers: dict[str, Watcher]) -> None:
        self._ctx, self._watchers = ctx, watchers
        self._recalled: dict[tuple[str, str], _Recalled] = {}

    async def recalled(
        self, target: str, query: str | None, memories: Sequence[Memory], took: float
    ) -> None:
        account = self._ctx.setup(target).account
        query = " ".join((query or "").split())
        for rank, memory in enumerate(memories, 1):
            topic = query if len(query) <= MAX_TOPIC and query.isprintable() else ""
            self._keep(account[0], memory, topic, rank)
        began = self._ctx.clock.now() - took
        for name in account:
            await self._watchers[name].matcher.told(
                memories, "assistant", Reason.RETURNED_TO_ASSISTANT, began
            )

    def _keep(self, account: str, memory: Memory, topic: str, rank: int) -> None:
        ctx = self._ctx
        kept = self._recalled.pop((account, memory.id), None) or _Recalled(0)
        self._recalled[account, memory.id] = kept
        kept.at, kept.scope = (
            ctx.clock.steady(),
            kept.scope if memory.scope is None else memory.scope,
        )
        if topic and not kept.topic_is_safe:
            kept.topic, kept.baseline = topic, Baseline(ctx.clock.now(), "assistant", rank)
        if memory.text:
            if kept.topic and repeats(kept.topic, memory.text):
                kept.topic = kept.baseline = None
            kept.topic_is_safe = kept.topic is not None
            kept.fingerprint = fingerprints.take(ctx.keys.fingerprint, memory.text, kept.topic)
        self._let_go()

    def _let_go(self) -> None:
        oldest = self._ctx.clock.steady() - _KEPT_FOR
        while self._recalled:
            key, kept = next(iter(self._recalled.items()))
            if kept.at > oldest and len(self._recalled) <= _MOST_KEPT:
                return
            del self._recalled[key]

    async def forgot(self, target: str, memory_id: str, at: float | None) -> None:
        ctx = self._ctx
        setup = ctx.setup(target)
        memory_id = setup.target.memory_id(memory_id)
        self._let_go()
        key = setup.account[0], memory_id
        kept = self._recalled.get(key) or _Recalled(0)
        topic, baseline = (kept.topic, kept.baseline) if kept.topic_is_safe else (None, None)
        subject = Subject(memory_id, topic, fingerprint=kept.fingerprint)
        seen = Intake(
            target,
            subject,
            min(at or ctx.clock.now(), ctx.clock.now()),
            baseline,
            Outcome.FORGOTTEN,
        )
        async with changing(ctx, HOOK) as changes:
            if not await self._watch(changes, seen, kept.scope):
                sealed = ctx.keys.seal([kept.scope, subject, seen.forgotten_at, baseline])
                if await unwatched.add(
                    changes.tx, ctx.keys.memory_key(target, memory_id), target, sealed
                ):
                    changes.note(
                        Entry("forget_unwatched", target, {"project_id": kept.scope or None})
                    )
                    log.warning("forget_unwatched", target=target, project_id=kept.scope or None)
        self._recalled.pop(key, None)

    async def _watch(self, changes: Changes, seen: Intake, scope: str | None) -> bool:
        """The memory's own scope decides which target of the account watches it."""
        ctx = self._ctx
        for name in sorted(ctx.account(seen.target), key=lambda name: name != seen.target):
            if name in ctx.setups and scope in (None, ctx.setups[name].target.scope()):
                subject = intake.admit(ctx, name, seen.subject)
                await intake.track(
                    changes, [seen._replace(target=name, subject=subject)], HOOK, bulk=False
                )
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
                kept = json.loads(path.read_text())
                await self.forgot(kept["target"], kept["memory_id"], kept["at"])
            except FileNotFoundError:
                continue
            except (Refused, ValueError, KeyError, TypeError, OSError) as error:
                cause = error.code if isinstance(error, Refused) else type(error).__name__
                log.warning("spool_refused", file=path.name, cause=cause)
                path.replace(path.with_suffix(".refused"))
            else:
                path.unlink(missing_ok=True)
