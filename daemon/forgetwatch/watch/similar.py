"""Finding other memories that repeat a forgotten one."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC

from forgetwatch.alerts import raising
from forgetwatch.rules import fingerprint
from forgetwatch.rules import request as rules
from forgetwatch.rules.dates import format_time, parse_time
from forgetwatch.store import lookalikes, requests
from forgetwatch.store.database import Tx
from forgetwatch.store.lookalikes import Lookalike
from forgetwatch.store.outbox import About
from forgetwatch.targets.replies import Memory
from forgetwatch.watch import fingerprints
from forgetwatch.watch.changes import changing
from forgetwatch.watch.context import Context
from forgetwatch.words import MAX_ID, AlertType, Reason

_KIND_OF_SOURCE = re.compile(r"[\w.:-]{1,32}")

_Matches = dict[tuple[int, bytes], Memory]
"""By the request, and the key of the other memory."""


async def compare(ctx: Context, target: str, memories: Sequence[Memory]) -> list[int]:
    """Record the new lookalikes among these memories. Returns the requests that were changed."""
    matches = await _matches(ctx, target, memories)
    if matches:
        # Most matches are old ones, which should not wait for the one writer.
        async with ctx.database.read() as tx:
            await _drop_known(tx, matches)
    return await _record(ctx, target, matches) if matches else []


async def repeats_forgotten(ctx: Context, target: str, text: str) -> bool:
    return bool(await _matches(ctx, target, [Memory("", text)]))


async def _matches(ctx: Context, target: str, memories: Sequence[Memory]) -> _Matches:
    def extract() -> list[tuple[Memory, frozenset[int]]]:
        return [
            (memory, fingerprint.features(ctx.keys.fingerprint, text[: fingerprints.LONGEST]))
            for memory in memories
            for text in {memory.text, *memory.receipts}
            if text
        ]

    texts = await asyncio.to_thread(extract)
    places = defaultdict(list)
    for place, (_, features) in enumerate(texts):
        for anchor in filter(fingerprint.may_anchor, features):
            places[anchor].append(place)
    candidates: dict[int, set[int]] = defaultdict(set)
    async with ctx.database.read() as tx:
        async for anchor, id_ in lookalikes.anchored(tx, target, list(places)):
            candidates[id_].update(places[anchor])
        forgotten = await requests.sealed_if_gone(tx, sorted(candidates))

    def match() -> _Matches:
        found = {}
        for id_, sealed in forgotten:
            subject = ctx.unseal_subject(sealed)
            resembles = fingerprints.matcher(subject)
            for place in candidates[id_]:
                memory, features = texts[place]
                if resembles(features) and subject.memory_id != memory.id:
                    found[id_, ctx.keys.memory_key(target, memory.id)] = memory
        return found

    # Memories made from one template share anchors by the thousand, and must not hold up the loop.
    return await asyncio.to_thread(match) if forgotten else {}


async def _drop_known(tx: Tx, matches: _Matches) -> None:
    for known in await lookalikes.of_requests(tx, sorted({id_ for id_, _ in matches})):
        matches.pop((known.request_id, known.key), None)


async def _record(ctx: Context, target: str, matches: _Matches) -> list[int]:
    async with changing(ctx) as changes:
        await _drop_known(changes.tx, matches)
        by_request = defaultdict(list)
        for (id_, key), memory in matches.items():
            shown = memory.id[:MAX_ID].encode(errors="replace").decode()
            sealed = ctx.keys.seal([shown, *_source(memory)])
            by_request[id_].append(Lookalike(id_, key, target, sealed, changes.now))
        members = [
            one for one in await requests.by_ids(changes.tx, list(by_request)) if not one.ended_at
        ]
        for request in members:
            changes.edit(request)
            changes.note(rules.add_lookalikes(request, len(by_request[request.id])))
        if found := [one for request in members for one in by_request[request.id]]:
            await lookalikes.add(changes.tx, found)
            about = About(AlertType.LOOKALIKE, target)
            await raising.about_requests(
                changes, about, Reason.SIMILAR_CONTENT, members, found, firing=True
            )
    return [request.id for request in members]


def _source(memory: Memory) -> tuple[str | None, str | None]:
    """These come from the reply, so only a short label and a time are let through."""
    kind = memory.source if _KIND_OF_SOURCE.fullmatch(memory.source or "") else None
    with suppress(ValueError):
        return kind, format_time(parse_time(memory.created_at or "", UTC))
    return kind, None
