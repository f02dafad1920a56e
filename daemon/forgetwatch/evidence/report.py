"""What a report says. Its records are produced a few at a time, from one moment of the database."""

from collections.abc import AsyncIterator, Sequence
from typing import Any, NamedTuple

from forgetwatch import __version__, advice
from forgetwatch.chunks import chunks
from forgetwatch.evidence.signature import FORMAT, Part
from forgetwatch.rules.dates import format_time
from forgetwatch.rules.deadline import Erasure, state_of
from forgetwatch.rules.request import Request
from forgetwatch.store import erasures, history, requests, targets
from forgetwatch.store.database import Tx
from forgetwatch.views import erasures as erasure_views
from forgetwatch.views import requests as request_views
from forgetwatch.views import timelines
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
]
_PURGE = {
    ErasureState.OPEN: "requested, not confirmed",
    ErasureState.DUE_SOON: "requested, not confirmed",
    ErasureState.OVERDUE: "requested, overdue",
    ErasureState.CONFIRMED: "confirmed by the provider",
}


class Coverage(NamedTuple):
    """One request, one erasure, or a period."""

    request_id: int | None = None
    erasure_id: int | None = None
    target: str | None = None
    start: float | None = None
    end: float | None = None


class Report:
    def __init__(self, ctx: Context, tx: Tx, coverage: Coverage) -> None:
        self._ctx, self._tx, self._coverage = ctx, tx, coverage
        self.keys, self._now = ctx.keys, ctx.clock.now()
        self._period = coverage.target, coverage.start or 0.0, coverage.end or float(2**40)

    async def header(self) -> Part:
        covers = self._coverage._asdict()
        covers |= {name: covers[name] and format_time(covers[name]) for name in ("start", "end")}
        return {
            "format": FORMAT,
            "version": __version__,
            "generated_at": format_time(self._now),
            "covers": {name: value for name, value in covers.items() if value is not None},
            "head": (await history.head(self._tx))._asdict(),
            "public_key": self.keys.public_key,
            "meanings": MEANINGS,
            "limits": LIMITS,
        }

    async def requests(self) -> AsyncIterator[Part]:
        ctx, tx = self._ctx, self._tx
        sealed = await targets.sealed_bindings(tx)
        places = {binding: ctx.keys.unseal(one) for binding, one in sealed.items()}
        async for batch in self._requests():
            views = await request_views.show(ctx, tx, batch, topics=False)
            entries = await timelines.of_requests(tx, [request.id for request in batch])
            covering = await erasures.by_ids(tx, {r.erasure_id for r in batch if r.erasure_id})
            for request, view in zip(batch, views, strict=True):
                kind, place, control_id = places[request.binding]
                record = view.model_dump(
                    mode="json", exclude={"topic", "can_acknowledge", "next_step"}
                )
                yield record | {
                    "target_kind": kind,
                    "scope": place | (view.scope or {}),
                    "control_id": view.control_id or control_id,
                    "fresh_connection": True,
                    **_checks(entries[request.id], view.run),
                    **self._purge(kind, covering.get(request.erasure_id or 0)),
                    "history": entries[request.id],
                }

    async def erasures(self) -> AsyncIterator[Part]:
        async for batch in self._erasures():
            for erasure in batch:
                view = await erasure_views.show(self._ctx, self._tx, erasure, None)
                entries = await timelines.of_erasure(self._tx, erasure.id)
                yield view.model_dump(mode="json") | {"history": entries}

    def _purge(self, kind: str, erasure: Erasure | None) -> Part:
        state = erasure and state_of(erasure, self._ctx.config.purge_warnings, self._now)
        nothing = "no purge process" if kind == "cairn-local" else "no purge request"
        late = ", late" if erasure and erasure.late else ""
        return {
            "purge": _PURGE[state] + late if state else nothing,
            "purge_note": advice.NO_LOCAL_PURGE if kind == "cairn-local" else None,
            "purge_due_at": format_time(erasure.due_at) if erasure else None,
            "purge_confirmed_at": format_time(erasure.confirmed_at)
            if erasure and erasure.confirmed_at
            else None,
        }

    async def _requests(self) -> AsyncIterator[Sequence[Request]]:
        tx, coverage = self._tx, self._coverage
        if coverage.request_id:
            yield await requests.by_ids(tx, [coverage.request_id])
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
            covering = (await request_views.load(tx, coverage.request_id)).erasure_id
            yield [await erasure_views.load(tx, covering)] if covering else []
        elif coverage.erasure_id:
            yield [await erasure_views.load(tx, coverage.erasure_id)]
        else:
            after = 0
            while batch := await erasures.active_in(
                tx, *self._period, after=after, limit=_AT_A_TIME
            ):
                yield batch
                after = batch[-1].id


def _checks(entries: Timeline, current: dict[str, Any] | None) -> Part:
    runs = [entry["detail"]["ended_run"] for entry in entries if "ended_run" in entry["detail"]]
    runs += [current] if current else []
    return {
        "runs": runs,
        "checks": sum(run["count"] for run in runs),
        "reads": sorted({read for run in runs for read in (run["reads"] or "").split(",") if read}),
        "longest_gap_seconds": max((run["longest_gap_seconds"] for run in runs), default=None),
    }
