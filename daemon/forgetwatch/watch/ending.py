"""The end of a watch, and the wiping that goes with it."""

from collections.abc import Sequence

from forgetwatch.alerts import raising
from forgetwatch.rules import request as rules
from forgetwatch.rules.request import Request, Subject
from forgetwatch.store import erasures, lookalikes, requests
from forgetwatch.store.outbox import About
from forgetwatch.watch import fingerprints
from forgetwatch.watch.changes import Changes
from forgetwatch.words import AlertType, Reason


async def end(changes: Changes, batch: Sequence[Request], reason: Reason) -> None:
    """All of `batch` must be of one target."""
    if not batch:
        return
    ctx, tx = changes.ctx, changes.tx
    await close_lookalikes(changes, batch, reason)
    await lookalikes.drop(tx, [request.id for request in batch])
    anchors = []
    for request in batch:
        changes.edit(request)
        subject = ctx.subject(request)
        anchors += fingerprints.anchors(request, subject)
        memory_id = None if ctx.hides_id(request) else subject.memory_id
        kept = Subject(memory_id, scope=subject.scope, control_id=subject.control_id)
        request.sealed = ctx.keys.seal(kept)
        changes.note(rules.end_watch(request, reason, changes.now))
    await lookalikes.drop_anchors(tx, anchors)
    # With the secret key, a keyed digest of an ID that gives content away could confirm a guess.
    private = [request for request in batch if ctx.hides_id(request)]
    await erasures.drop_items(tx, [request.key for request in private if request.key])
    for request in private:
        request.key, request.residue, request.private = None, None, True
    await requests.save_key(tx, private)
    await changes.wiped()


async def close_lookalikes(changes: Changes, batch: Sequence[Request], reason: Reason) -> None:
    members = [request for request in batch if request.lookalikes]
    if members:
        ids = [request.id for request in members]
        found = [
            one for one in await lookalikes.of_requests(changes.tx, ids) if not one.acknowledged_at
        ]
        await lookalikes.acknowledge(changes.tx, ids, changes.now)
        about = About(AlertType.LOOKALIKE, members[0].target)
        await raising.about_requests(changes, about, reason, members, found, firing=False)
