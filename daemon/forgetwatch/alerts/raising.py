"""Putting an alert in the outbox, inside the transaction of the change that it is about."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from forgetwatch.rules import flood
from forgetwatch.rules.chain import Entry
from forgetwatch.rules.request import Request
from forgetwatch.store import lookalikes, outbox, requests
from forgetwatch.store.lookalikes import Lookalike
from forgetwatch.store.outbox import About, Alert, Message
from forgetwatch.watch.context import receiver_duty
from forgetwatch.words import DAY, AlertType, Reason, State
lazy from forgetwatch.watch.changes import Changes

FIRING, RESOLVED = "firing", "resolved"
NAMED = 100
# Messages of one lane keep their order, so a long wait here would hold up the next sighting.
_LONGEST_RESOLVED_HOLD = 3.0


async def announce(
    changes: Changes, about: About, reason: str, extra: dict[str, Any], *, firing: bool
) -> None:
    """An alert about a target or an erasure."""
    message = await _message(changes, about, reason, 1, extra, firing=firing, still_open=firing)
    await _queue(changes, message)
    detail = {"alert": message.id, "type": about.type, "status": message.status, "reason": reason}
    changes.note(Entry("alert", about.target, detail, erasure_id=about.erasure_id or None))


async def about_requests(
    changes: Changes,
    about: About,
    reason: Reason,
    members: Sequence[Request],
    found: Sequence[Lookalike] = (),
    *,
    firing: bool,
) -> None:
    """An alert about memories. In a flood it joins a message that is still being held."""
    tx, now = changes.tx, changes.now
    still_open = firing or await _any_open(changes, about)
    extra = _naming(changes, about, members, found)
    count = len(found) or len(members)
    message = await _message(
        changes, about, reason, count, extra, firing=firing, still_open=still_open
    )
    recent = await outbox.recent(tx, about, now)
    alike: list[Message] = []
    for earlier in recent:
        alike = [*alike, earlier] if earlier.status == message.status else []
    if held := next((one for one in alike if one.can_grow and one.reason == reason), None):
        held.count, held.still_open = held.count + count, still_open
        held.extra |= {name: (held.extra[name] + more)[:NAMED] for name, more in extra.items()}
        await outbox.save_message(tx, held)
        message = held
    else:
        hold = flood.hold(
            [flood.Sent(one.created_at, one.release_at, one.count) for one in alike], now
        )
        message.release_at += hold if firing else min(hold, _LONGEST_RESOLVED_HOLD)
        await _queue(changes, message)
    for request in members:
        changes.note(
            request.entry("alert", alert=message.id, type=about.type, status=message.status)
        )


async def repeat(changes: Changes, alert: Alert) -> None:
    about, tx = alert.about, changes.tx
    count, extra = 1, alert.extra
    if about.type == AlertType.REAPPEARED:
        count = await requests.count_in_state(tx, about.target, State.REAPPEARED)
        members = await requests.in_state(tx, about.target, State.REAPPEARED, limit=NAMED)
        extra = _naming(changes, about, members, ())
    elif about.type == AlertType.LOOKALIKE:
        found = await lookalikes.unacknowledged(tx, about.target)
        members = await requests.by_ids(tx, sorted({one.request_id for one in found[:NAMED]}))
        count, extra = len(found), _naming(changes, about, members, found)
    message = await _message(
        changes, about, alert.reason, count, extra, firing=True, still_open=True
    )
    message.extra["repeat"] = True
    await outbox.put_alert(tx, replace(alert, repeat_at=changes.now + DAY))
    await _queue(changes, message)


async def _any_open(changes: Changes, about: About) -> bool:
    if about.type == AlertType.LOOKALIKE:
        return bool(await lookalikes.unacknowledged(changes.tx, about.target, limit=1))
    return bool(await requests.in_state(changes.tx, about.target, State.REAPPEARED, limit=1))


def _naming(
    changes: Changes, about: About, members: Sequence[Request], found: Sequence[Lookalike]
) -> dict[str, Any]:
    """Where an ID gives content away, only the request is named."""
    ctx, named = changes.ctx, members[:NAMED]
    extra: dict[str, Any] = {
        "request_ids": [request.id for request in named],
        "memory_ids": [ctx.subject(one).memory_id for one in named if not ctx.hides_id(one)],
    }
    if about.type == AlertType.LOOKALIKE:
        hidden = any(map(ctx.hides_id, members))
        extra["lookalikes"] = []
        for one in found[:NAMED]:
            memory_id, source, created_at = ctx.keys.unseal(one.sealed)
            shown = {} if hidden else {"memory_id": memory_id, "source": source}
            extra["lookalikes"].append(
                {"request_id": one.request_id, **shown, "created_at": created_at}
            )
    return extra


async def _message(
    changes: Changes,
    about: About,
    reason: str,
    count: int,
    extra: dict[str, Any],
    *,
    firing: bool,
    still_open: bool,
) -> Message:
    """Also opens or closes the alert itself."""
    tx, now = changes.tx, changes.now
    was = await outbox.open_alert(tx, about)
    since = was.since if was else now
    if firing:
        # Purge alerts keep their own calendar.
        repeat_at = None if about.erasure_id else (was and was.repeat_at) or now + DAY
        kept = {name: value for name, value in extra.items() if not isinstance(value, list)}
        await outbox.put_alert(tx, Alert(about, reason, kept, since, repeat_at))
    elif not still_open:
        await outbox.close_alert(tx, about)
    status, message_id = FIRING if firing else RESOLVED, f"msg_{secrets.token_hex(12)}"
    # Every try must carry the same link, whichever replica or config makes it.
    extra = extra | {"base_url": changes.ctx.config.base_url}
    return Message(about, 0, message_id, status, reason, count, extra, still_open, since, now, now)


async def _queue(changes: Changes, message: Message) -> None:
    about, receivers = message.about, changes.ctx.config.receivers
    wanting = [name for name, one in receivers.items() if one.wants(about.type, about.target)]
    await outbox.add_message(changes.tx, message, wanting)
    changes.messages.append(message)
    changes.to_wake.update(map(receiver_duty, wanting))
