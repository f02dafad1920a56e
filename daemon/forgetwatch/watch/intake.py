"""Taking requests in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forgetwatch.errors import Refused
from forgetwatch.rules import fingerprint
from forgetwatch.rules import request as rules
from forgetwatch.rules.dates import format_time
from forgetwatch.rules.request import Baseline, Request, Subject
from forgetwatch.store import erasures, lookalikes, requests, targets
from forgetwatch.watch import fingerprints
from forgetwatch.watch.changes import Changes
from forgetwatch.watch.context import Context, Setup, target_duty
from forgetwatch.words import DAY, MAX_BATCH, Outcome


class Intake(NamedTuple):
    target: str
    subject: Subject
    forgotten_at: float | None = None
    baseline: Baseline | None = None
    outcome: Outcome | None = None


class Prepared(NamedTuple):
    """An intake with what can be worked out before its transaction."""

    intake: Intake
    key: bytes
    sealed: bytes


class Taken(NamedTuple):
    request: Request
    created: bool


def admit(ctx: Context, target: str, subject: Subject) -> Subject:
    """The subject as the target spells it, if it can be watched there."""
    store = ctx.setup(target).target
    memory_id = store.memory_id(subject.memory_id or "")
    if memory_id in (store.config.control.id, subject.control_id):
        raise Refused("is_control", "that memory is the control, which must be kept", 422)
    if subject.scope and not set(subject.scope) <= store.scope_names():
        allowed = ", ".join(sorted(store.scope_names())) or "nothing"
        raise Refused("bad_scope", f"on this target, scope can set: {allowed}", 422)
    if subject.scope and not subject.control_id:
        raise Refused("needs_control", "a request with its own scope needs a control in it", 422)
    return subject if memory_id == subject.memory_id else subject._replace(memory_id=memory_id)


async def require_active(changes: Changes, setup: Setup) -> None:
    if (await targets.get(changes.tx, setup.target.name)).retired_at is not None:
        raise Refused(
            "target_retired", "the target is retired; give it a new control to use it again"
        )


def prepare(ctx: Context, intakes: Sequence[Intake]) -> list[Prepared]:
    keys = [ctx.keys.memory_key(one.target, one.subject.memory_id or "") for one in intakes]
    sealed = ctx.keys.seal_each([one.subject for one in intakes])
    return list(map(Prepared, intakes, keys, sealed, strict=True))


def require_same_scope(known: Subject, given: Subject) -> None:
    if given.scope and given.scope != known.scope:
        raise Refused("scope_differs", "that ID is already watched with another scope")


def topic_repeats_text() -> Refused:
    return Refused(
        "topic_repeats_text",
        "the topic repeats most of the memory's text, so keeping it would keep a copy. "
        "Use fewer, harmless words",
        422,
    )


def repeats_fingerprint(ctx: Context, subject: Subject, topic: str) -> bool:
    return bool(subject.fingerprint) and fingerprints.matcher(subject)(
        fingerprint.features(ctx.keys.fingerprint, topic)
    )


def create(changes: Changes, number: int, prepared: Prepared, action: str, source: str) -> Request:
    """A new request. The caller schedules it and stores it."""
    (intake, key, sealed), now = prepared, changes.now
    setup = changes.ctx.setups[intake.target]
    private = setup.target.private_ids
    request = Request(number, intake.target, key, sealed, private, setup.binding, action, now, now)
    request.forgotten_at, request.unchecked_since = intake.forgotten_at, now
    if intake.baseline or intake.outcome:
        request.set_baseline(intake.baseline)
        request.outcome = intake.outcome
    changes.note(
        request.entry(
            "intake",
            action=action,
            source=source,
            memory=None if private else key.hex(),
            binding=setup.binding,
            forgotten_at=intake.forgotten_at and format_time(intake.forgotten_at),
            baseline_read=request.baseline_read,
            outcome=intake.outcome,
        )
    )
    return request


async def replace_subject(changes: Changes, request: Request, subject: Subject) -> None:
    old = changes.ctx.subject(request)
    if old != subject:
        await lookalikes.drop_anchors(changes.tx, fingerprints.anchors(request, old))
        await lookalikes.add_anchors(changes.tx, fingerprints.anchors(request, subject))
        request.sealed = changes.ctx.keys.seal(subject)
        if old.topic or old.fingerprint:
            await changes.wiped()


async def track(
    changes: Changes, batch: Sequence[Prepared], source: str, *, bulk: bool
) -> list[Taken]:
    """Watch memories that were forgotten elsewhere. A bulk intake never restarts an ended watch."""
    ctx, tx, now = changes.ctx, changes.tx, changes.now
    for name in {one.intake.target for one in batch}:
        await require_active(changes, ctx.setup(name))
        changes.to_wake.add(target_duty(name))
    keys = [one.key for one in batch]
    known = {request.key: request for request in await requests.by_keys(tx, keys)}
    fresh: dict[bytes, Prepared] = {}
    for one in batch:
        if one.key not in known:
            fresh.setdefault(one.key, one)
        elif not (bulk and known[one.key].ended_at):
            await _track_again(changes, known[one.key], one.intake, source, bulk=bulk)
    await changes.save()
    anchors, added = [], defaultdict(list)

    def new_requests(first: int) -> Iterator[Request]:
        for number, one in enumerate(fresh.values(), first):
            intake, key, _ = one
            request = known[key] = create(changes, number, one, "track", source)
            request.gone_at, request.gone_seq = now, changes.seq
            request.next_due = now
            age = now - (intake.forgotten_at or now)
            request.is_new = age < DAY and not bulk
            if age >= DAY:
                # The short first gaps are for a forget that has only just happened.
                request.step = len(ctx.setups[intake.target].target.config.schedule) - 1
            if intake.subject.fingerprint:
                anchors.extend(fingerprints.anchors(request, intake.subject))
            added[intake.target].append(key)
            yield request

    await requests.add(tx, new_requests(await requests.next_id(tx)))
    await lookalikes.add_anchors(tx, anchors)
    if bulk and len(batch) >= MAX_BATCH:
        ctx.batch_at = ctx.clock.steady()
    for name, some in added.items():
        await erasures.cover(tx, ctx.account(name), some)
    # An ID that is named twice counts as created once.
    return [Taken(known[key], fresh.pop(key, None) is not None) for key in keys]


async def _track_again(
    changes: Changes, request: Request, intake: Intake, source: str, *, bulk: bool
) -> None:
    ctx, now, given = changes.ctx, changes.now, intake.subject
    subject = ctx.subject(request)
    if request.ended_at is None:
        require_same_scope(subject, given)
    lacks_topic = subject.topic is None if bulk else not subject.topic
    takes_topic = bool(
        given.topic and lacks_topic and not repeats_fingerprint(ctx, subject, given.topic)
    )
    if not (request.ended_at or request.gone_at is None or takes_topic or intake.outcome):
        return
    changes.edit(request)
    if request.ended_at:
        changes.note(rules.resume_watch(request, ctx.setups[intake.target].binding, now))
        subject = given
    elif takes_topic:
        changes.note(rules.change_topic(request, now))
        subject = subject._replace(topic=given.topic)
    if intake.baseline and subject.topic == given.topic:
        request.set_baseline(intake.baseline)
    await replace_subject(
        changes, request, subject._replace(fingerprint=given.fingerprint or subject.fingerprint)
    )
    if request.gone_at is None or intake.outcome:
        rules.mark_gone(request, now, changes.seq)
        rules.restart_schedule(request, now)
        request.outcome = intake.outcome or request.outcome
        request.forgotten_at = intake.forgotten_at or request.forgotten_at
        changes.note(request.entry("tracked", source=source, outcome=intake.outcome))
