"""One transaction: edits to requests, their history and their alerts commit together."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from forgetwatch.alerts import raising
from forgetwatch.logs import log
from forgetwatch.rules.chain import Entry, Head
from forgetwatch.rules.request import Request
from forgetwatch.store import history, meta, requests
from forgetwatch.store.database import Tx
from forgetwatch.store.outbox import About, Message
from forgetwatch.watch.context import Context
from forgetwatch.words import AlertType, Reason, State

DAEMON = "daemon"


class Changes:
    def __init__(self, ctx: Context, tx: Tx, head: Head) -> None:
        self.ctx, self.tx, self.now = ctx, tx, ctx.clock.now()
        self.head = head
        self.seq = head.seq + 1
        """The history's next place. Whoever has seen it has seen this whole transaction."""
        self.entries: list[Entry] = []
        self.messages: list[Message] = []
        self.to_wake: set[str] = set()
        """Duties that have work once this is committed."""
        self.before_commit: Callable[[], object] = lambda: None
        self._added: list[Request] = []
        self._edited: dict[int, tuple[Request, object, State]] = {}

    def add(self, request: Request) -> None:
        self._added.append(request)

    def edit(self, request: Request) -> None:
        """Call before changing a request that was read in this transaction."""
        if request.id not in self._edited:
            self._edited[request.id] = request, requests.snapshot(request), request.state

    def note(self, entry: Entry | None) -> None:
        if entry:
            self.entries.append(entry)

    async def wiped(self) -> None:
        await meta.put(self.tx, meta.WIPE_PENDING, "all")

    async def save(self) -> None:
        """Write the requests so far. The end of the transaction does so too."""
        added, edited = self._added, list(self._edited.values())
        self._added, self._edited = [], {}
        await requests.add(self.tx, added)
        await requests.save(self.tx, ((request, before) for request, before, _ in edited))
        crossed: dict[tuple[str, bool, Reason], list[Request]] = defaultdict(list)
        for request, _, was in edited:
            if (firing := request.state == State.REAPPEARED) != (was == State.REAPPEARED):
                acknowledged = not firing and request.state != State.STOPPED
                reason = Reason.ACKNOWLEDGED if acknowledged else request.reason
                crossed[request.target, firing, reason].append(request)
        for (target, firing, reason), members in crossed.items():
            about = About(AlertType.REAPPEARED, target)
            await raising.about_requests(self, about, reason, members, firing=firing)


@asynccontextmanager
async def changing(ctx: Context, actor: str = DAEMON) -> AsyncIterator[Changes]:
    async with ctx.database.write() as tx:
        changes = Changes(ctx, tx, await history.head(tx))
        yield changes
        await changes.save()
        if changes.entries:
            await history.append(tx, ctx.keys, changes.head, changes.entries, actor, changes.now)
        changes.before_commit()
    if changes.entries:
        ctx.database.recovered()
    for message in changes.messages:
        log.warning(
            "alert",
            type=message.about.type,
            status=message.status,
            target=message.about.target,
            reason=message.reason,
            count=message.count,
            requests=message.extra.get("request_ids", [])[:10],
        )
    for duty in changes.to_wake:
        ctx.wake(duty)
