"""A forget: take the baseline, store the intent, forget, store the outcome, check at once."""

from contextlib import ExitStack

from forgetwatch import advice
from forgetwatch.errors import Failure, Refused
from forgetwatch.logs import log
from forgetwatch.rounds import baseline
from forgetwatch.rounds.baseline import Found
from forgetwatch.rounds.reader import Reader
from forgetwatch.rules import request as rules
from forgetwatch.rules.request import Request, Subject
from forgetwatch.rules.topic import repeats
from forgetwatch.store import erasures, lookalikes, requests
from forgetwatch.targets.base import Probe
from forgetwatch.watch import fingerprints, intake, leftovers
from forgetwatch.watch.changes import changing
from forgetwatch.watch.context import Context, Setup
from forgetwatch.watch.intake import Intake, Taken
from forgetwatch.watch.watcher import Watcher
from forgetwatch.words import Outcome, Reason, State

_SETTLE_AFTER = 2.0
_SURELY_REFUSED = (Reason.UNAUTHORIZED, Reason.QUOTA, Reason.RATE_LIMITED)


async def forget(
    ctx: Context, watcher: Watcher, actor: str, given: Subject, *, force: bool
) -> Taken:
    setup = ctx.setup(watcher.name)
    if not setup.target.can("forget"):
        raise Refused(
            "cannot_forget", "this target has no forget call: delete it there, then track it", 422
        )
    key = ctx.keys.memory_key(watcher.name, given.memory_id or "")
    with ExitStack() as under_way:
        # Two writers on one file have been seen to undo each other's deletes.
        async with ctx.locks[f"forget:{setup.account[0]}"]:
            async with changing(ctx, actor) as changes:
                await intake.require_active(changes, setup)
                known = next(iter(await requests.by_keys(changes.tx, [key])), None)
            subject = given
            if known and not known.ended_at:
                subject = _with_known(given, ctx.subject(known))
            probe = Probe(subject.memory_id or "", subject.topic, subject.scope)
            async with watcher.reading(setup) as (reader, _):
                found = await baseline.take(reader, probe)
                await watcher.matcher.flush()
                if subject.topic and repeats(subject.topic, found.text):
                    if given.topic:
                        raise intake.topic_repeats_text()
                    subject = subject._replace(topic=rules.DROPPED)
                    found = found._replace(baseline=None)
                if not (found.baseline or known or force):
                    raise _no_baseline(found, subject)
                request, created = await _store_intent(ctx, setup, actor, key, subject, found)
                # Scheduled rounds pass it over until this ends, however it ends.
                ctx.forgetting.add(request.id)
                under_way.callback(ctx.forgetting.discard, request.id)
                outcome, problem = await _call(reader, probe)
                request = await _store_outcome(ctx, setup, actor, request.id, outcome, problem)
        log.info(
            "forget", target=watcher.name, request=request.id, outcome=outcome, problem=problem
        )
        if request.state != State.FORGET_FAILED:
            await watcher.check(request.id)
    if found.text and request.state != State.FORGET_FAILED:
        await leftovers.scan_and_record(ctx, setup.target, actor, request.id, found.text)
    return Taken(request, created)


def _with_known(given: Subject, known: Subject) -> Subject:
    intake.require_same_scope(known, given)
    merged = known._replace(topic=given.topic or known.topic)
    if given.control_id:
        return merged._replace(control_id=given.control_id, control_topic=given.control_topic)
    return merged


def _no_baseline(found: Found, subject: Subject) -> Refused:
    if found.problem:
        cause = (
            f"the target could not be read ({found.problem}). {advice.for_problem(found.problem)}"
        )
        return Refused("target_unreadable", f"nothing was deleted: {cause}", 424)
    cause = "no memory with that ID was found. Check the ID, the topic and the target"
    if found.memory:
        cause = "the memory exists, but the topic does not find it. Try other words"
    elif not subject.topic:
        cause = "the memory was not found. Check the ID, and give a topic that finds it"
    return Refused(
        "no_baseline", f"nothing was deleted, as there is no baseline: {cause}, or use force"
    )


async def _store_intent(
    ctx: Context, setup: Setup, actor: str, key: bytes, subject: Subject, found: Found
) -> Taken:
    name = setup.target.name
    taken = fingerprints.take(ctx.keys.fingerprint, found.text, subject.topic)
    subject = subject._replace(fingerprint=taken or subject.fingerprint)
    async with changing(ctx, actor) as changes:
        tx, now = changes.tx, changes.now
        known = await requests.by_keys(tx, [key])
        if known:
            request = known[0]
            changes.edit(request)
            old = ctx.subject(request)
            if request.ended_at:
                changes.note(rules.resume_watch(request, setup.binding, now))
            elif not found.baseline and subject.topic != rules.DROPPED:
                # A topic that found nothing, and was compared with no text, replaces nothing.
                subject = subject._replace(topic=old.topic)
            if subject.topic != old.topic:
                changes.note(rules.change_topic(request, now))
            await intake.replace_subject(changes, request, subject)
        else:
            number = await requests.next_id(tx)
            (prepared,) = intake.prepare(ctx, [Intake(name, subject)])
            request = intake.create(changes, number, prepared, "forget", "api")
            changes.add(request)
            await lookalikes.add_anchors(tx, fingerprints.anchors(request, subject))
        if found.baseline:
            request.set_baseline(found.baseline)
            request.binding = setup.binding
        changes.note(rules.begin_forget(request, now + _SETTLE_AFTER))
        await changes.save()
        await erasures.cover(tx, setup.account, [key])
    return Taken(request, not known)


async def _call(reader: Reader, probe: Probe) -> tuple[Outcome, Reason | None]:
    try:
        return await reader.connection.forget(probe), None
    except Failure as failure:
        if failure.wait is not None:
            reader.paused = failure
        refused = not failure.sent or failure.reason in _SURELY_REFUSED
        return Outcome.REFUSED if refused else Outcome.UNKNOWN, failure.reason


async def _store_outcome(
    ctx: Context,
    setup: Setup,
    actor: str,
    request_id: int,
    outcome: Outcome,
    problem: Reason | None,
) -> Request:
    async with changing(ctx, actor) as changes:
        (request,) = await requests.by_ids(changes.tx, [request_id])
        if request.ended_at:
            changes.note(request.entry("forget_outcome", outcome=outcome, problem=problem))
            return request
        changes.edit(request)
        changes.note(rules.end_forget(request, outcome, problem, changes.now, changes.seq))
        if request.state == State.FORGET_FAILED:
            request.next_due = changes.now + setup.target.config.schedule[0]
    return request
