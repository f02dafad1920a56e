"""What a report says. Its records are produced a few at a time, from one moment of the database."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from typing import Any, NamedTuple

from forgetwatch import __version__, advice
from forgetwatch.chunks import chunks
from forgetwatch.errors import Refused
from forgetwatch.evidence import audit, checks, wording
from forgetwatch.evidence.signature import FORMAT, Altered, Part, parse_public_key
from forgetwatch.rules.dates import format_time
from forgetwatch.rules.deadline import Erasure, state_of
from forgetwatch.rules.request import Request
from forgetwatch.store import erasures, requests, targets
from forgetwatch.store.database import Tx
from forgetwatch.views import erasures as erasure_views
from forgetwatch.views import requests as request_views
from forgetwatch.views import timelines
from forgetwatch.views.requests import RequestView
from forgetwatch.views.timelines import Timeline
from forgetwatch.watch.context import Context
from forgetwatch.words import ErasureState

_AT_A_TIME = 250

MEANINGS = {
    "absent": (
        "At the times checked, the ID was not returned by any configured read, while the control "
        "was. It does not show that the provider has erased anything."
    ),
    "unproven": (
        "The ID was not returned, but nothing shows that it ever would have been: a wrong ID or "
        "topic would look the same. It is not evidence of deletion."
    ),
    "purge confirmed by the provider": (
        "Someone recorded the provider's statement, with its reference. It is the provider's word "
        "alone: recall cannot check a purge."
    ),
}
_GLOSSARY = {
    "reappeared": "The same ID was returned after the forget. Each such check is a sighting.",
    "lookalike": "Another ID with similar content was returned.",
    "inconclusive": "The check failed, or the control was not returned. It shows nothing.",
    "forget_failed": "The provider refused the forget, or it did not take effect.",
    "pending": "Not checked yet.",
    "stopped": "The watch has ended. Nothing is known of the time since.",
    "control": "A harmless memory that is kept in the same scope, to show that the reads work.",
    "baseline": "Proof that the memory could be found before it was forgotten.",
    "erasure": "A purge request to the provider, as the operator recorded it.",
    "full page": "A search that returned as many results as it can, so more may lie beyond them.",
}
LIMITS = [
    "Nothing is known of the time between checks.",
    "A conversation that is already open may still hold the text. So may repository instructions "
    "and an assistant's own notes.",
    "A forget made elsewhere, such as on Cairn's web page or from Codex on hosted Cairn, is "
    "watched only once someone tracks it.",
    "The provider's backups are out of sight.",
    "Each round uses a fresh connection or process. On Linux a new local Cairn process may forward "
    "to a shared one, so this is not proof of a restart.",
    "A full paraphrase under another ID is not detected.",
    "Times come from the daemon's own clock, and whoever holds its secret key could write another "
    "history. A report that someone else has kept exposes any rewriting of what came before it.",
]


class Coverage(NamedTuple):
    """One request, one erasure, or a period."""

    request_id: int | None = None
    erasure_id: int | None = None
    target: str | None = None
    start: float | None = None
    end: float | None = None


class Place(NamedTuple):
    """A target as it was configured for a request."""

    kind: str
    where: dict[str, Any]
    control_id: str


class Line(NamedTuple):
    """What can be said of a request without reading its history."""

    request: Request
    place: Place
    erasure: Erasure | None
    purge: str


class Report:
    def __init__(self, ctx: Context, tx: Tx, coverage: Coverage) -> None:
        self._ctx, self._tx, self._coverage = ctx, tx, coverage
        self.keys, self._now = ctx.keys, ctx.clock.now()
        end = float(2**40) if coverage.end is None else coverage.end
        self._period = coverage.target, coverage.start or 0.0, end

    async def header(self) -> Part:
        """Refuses what is unknown, and evidence that has been altered."""
        covers = {name: one for name, one in self._coverage._asdict().items() if one is not None}
        covers |= {name: format_time(covers[name]) for name in ("start", "end") if name in covers}
        if "target" in covers and covers["target"] not in await targets.every(self._tx):
            raise Refused("unknown_target", "no such target", 404)
        try:
            head = await audit.check(self._tx, parse_public_key(self.keys.public_key))
        except Altered as altered:
            raise Refused(
                "history_altered", f"no report was made, as {altered}. Restore a backup"
            ) from None
        return {
            "format": FORMAT,
            "version": __version__,
            "generated_at": format_time(self._now),
            "covers": covers,
            "totals": await self._totals(),
            "head": head._asdict(),
            "public_key": self.keys.public_key,
            "meanings": MEANINGS | _GLOSSARY,
            "limits": LIMITS,
        }

    async def _totals(self) -> Part:
        recall, purge, deadlines = Counter[str](), Counter[str](), Counter[str]()
        async for line in self.outline():
            recall[line.request.state] += 1
            purge[line.purge] += 1
        async for batch in self._erasures():
            deadlines.update(wording.erasure(self._state(one), late=one.late) for one in batch)
        totals = {"requests": recall, "purges": purge, "erasures": deadlines}
        return {name: dict(sorted(counts.items())) for name, counts in totals.items()}

    async def outline(self) -> AsyncIterator[Line]:
        async for lines in self._lines():
            for line in lines:
                yield line

    async def requests(self) -> AsyncIterator[Part]:
        ctx, tx = self._ctx, self._tx
        async for lines in self._lines():
            batch = [line.request for line in lines]
            views = await request_views.show(ctx, tx, batch, topics=False)
            entries = await timelines.of_requests(tx, [request.id for request in batch])
            for line, view in zip(lines, views, strict=True):
                yield self._record(line, view, entries[view.id])

    async def erasures(self, *, brief: bool = False) -> AsyncIterator[Part]:
        """`brief` leaves out their memories and histories."""
        ctx, tx = self._ctx, self._tx
        async for batch in self._erasures():
            by_id = {erasure.id: erasure for erasure in batch}
            entries = await timelines.of_erasures(tx, [] if brief else list(by_id))
            async for view in erasure_views.show_each(ctx, tx, batch, 0 if brief else None):
                state = self._state(by_id[view.id])
                yield view.model_dump(mode="json") | {
                    "state": state,
                    "purge": wording.erasure(state, late=view.late),
                    "history": entries.get(view.id),
                }

    def _state(self, erasure: Erasure) -> ErasureState:
        return state_of(erasure, self._ctx.config.purge_warnings, self._now)

    async def _lines(self) -> AsyncIterator[list[Line]]:
        sealed = await targets.sealed_bindings(self._tx)
        places = {binding: Place(*self.keys.unseal(one)) for binding, one in sealed.items()}
        async for batch in self._requests():
            covering = await erasures.by_ids(
                self._tx, {r.erasure_id for r in batch if r.erasure_id}
            )
            lines = []
            for request in batch:
                place, erasure = places[request.binding], covering.get(request.erasure_id or 0)
                state = self._state(erasure) if erasure else None
                purge = wording.purge(place.kind, request, erasure, state)
                lines.append(Line(request, place, erasure, purge))
            yield lines

    def _record(self, line: Line, view: RequestView, entries: Timeline) -> Part:
        request, place, erasure, purge = line
        where = dict(place.where)
        where |= where.pop("scope", {}) | (view.scope or {})
        endings = [entry["detail"]["state"] for entry in entries if entry["kind"] == "watch_ended"]
        confirmed_at = erasure and erasure.confirmed_at
        return view.model_dump(mode="json", exclude={"topic", "can_acknowledge", "next_step"}) | {
            "target_kind": place.kind,
            "scope": where,
            "control_id": view.control_id or place.control_id,
            "state_at_end": endings[-1] if request.ended_at else None,
            **checks.summary(entries, view.run, request.created_at, request.ended_at or self._now),
            "purge": purge,
            "purge_note": advice.NO_LOCAL_PURGE if place.kind == "cairn-local" else None,
            "purge_due_at": format_time(erasure.due_at) if erasure else None,
            "purge_confirmed_at": format_time(confirmed_at) if confirmed_at else None,
            "history": entries,
        }

    async def _requests(self) -> AsyncIterator[Sequence[Request]]:
        tx, coverage = self._tx, self._coverage
        if coverage.request_id:
            yield [await request_views.load(tx, coverage.request_id)]
        elif coverage.erasure_id:
            erasure = await erasure_views.load(tx, coverage.erasure_id)
            ids = await erasures.covered_requests(tx, erasure, self._ctx.account(erasure.target))
            for some in chunks(ids, _AT_A_TIME):
                yield await requests.by_ids(tx, some)
        else:
            after = 0
            while batch := await requests.active_in(
                tx, *self._period, after=after, limit=_AT_A_TIME
            ):
                yield batch
                after = batch[-1].id

    async def _erasures(self) -> AsyncIterator[Sequence[Erasure]]:
        tx, coverage = self._tx, self._coverage
        if coverage.request_id:
            yield await erasures.of_request(tx, await request_views.load(tx, coverage.request_id))
        elif coverage.erasure_id:
            yield [await erasure_views.load(tx, coverage.erasure_id)]
        else:
            after = 0
            while batch := await erasures.active_in(
                tx, *self._period, after=after, limit=_AT_A_TIME
            ):
                yield batch
                after = batch[-1].id
