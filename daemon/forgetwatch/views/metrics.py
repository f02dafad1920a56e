"""The status as Prometheus gauges. Replicas all report the same values: aggregate with `max`."""

import asyncio
from collections.abc import Callable, Iterable, Iterator

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from forgetwatch.errors import StoreUnavailable
from forgetwatch.views import status as status_view
from forgetwatch.views.status import Status, TargetStatus
from forgetwatch.views.tally import Tally
from forgetwatch.watch.context import Context
from forgetwatch.words import AlertType, ErasureState

# Under Prometheus's default of 10 seconds, so that a hung database is not taken for a dead daemon.
_ANSWER_WITHIN = 5.0

_BY_TARGET: dict[str, tuple[str, Callable[[TargetStatus], float | None]]] = {
    "requests_late": ("Requests over a minute past their due time.", lambda t: t.late),
    "requests_without_erasure": (
        "Hosted memories that were forgotten with no purge request.",
        lambda t: t.without_erasure,
    ),
    "unwatched_forgets": (
        "Forgets seen in a scope that has no target.",
        lambda t: t.unwatched_forgets,
    ),
    "budget_calls": ("The cap on scheduled calls in 24 hours.", lambda t: t.daily_calls),
    "budget_calls_left": ("Scheduled calls that the cap still allows.", lambda t: t.calls_left),
    "pass_duration_seconds": (
        "How long it takes to check every request once.",
        lambda t: t.pass_seconds,
    ),
    "last_conclusive_round_timestamp_seconds": (
        "When both controls last came back.",
        lambda t: t.last_conclusive_at,
    ),
    "next_purge_deadline_timestamp_seconds": (
        "The earliest deadline of an open erasure.",
        lambda t: t.next_deadline,
    ),
}


def _gauge(
    name: str,
    description: str,
    labels: list[str],
    samples: Iterable[tuple[list[str], float | None]],
) -> Metric:
    family = GaugeMetricFamily(f"forgetwatch_{name}", description, labels=labels)
    for values, value in samples:
        if value is not None:
            family.add_metric(values, value)
    return family


def _is_open(target: TargetStatus, alert: AlertType) -> bool:
    purges = {AlertType.DUE_SOON: ErasureState.DUE_SOON, AlertType.OVERDUE: ErasureState.OVERDUE}
    return bool(target.erasures[purges[alert]]) if alert in purges else alert in target.alerts


class _Gauges(Collector):
    def __init__(self, ctx: Context, status: Status | None) -> None:
        self._ctx, self._status = ctx, status

    def collect(self) -> Iterator[Metric]:
        ctx = self._ctx
        usable = self._status is not None and not ctx.database.trouble
        yield _gauge(
            "database_up", "Whether the database can be read and written.", [], [([], usable)]
        )
        yield _gauge(
            "config_last_reload_successful",
            "Whether the last reload was accepted.",
            [],
            [([], not ctx.reload_error)],
        )
        if self._status is None:
            return
        targets, receivers = self._status.targets, self._status.receivers
        yield _gauge(
            "requests",
            "Requests by state.",
            ["target", "state"],
            (([t.name, state], count) for t in targets for state, count in t.requests.items()),
        )
        yield _gauge(
            "erasures",
            "Erasures by state.",
            ["target", "state"],
            (([t.name, state], count) for t in targets for state, count in t.erasures.items()),
        )
        yield _gauge(
            "alert_open",
            "Whether an alert of this type is open on the target.",
            ["target", "type"],
            (([t.name, alert], _is_open(t, alert)) for t in targets for alert in AlertType),
        )
        for name, (description, read) in _BY_TARGET.items():
            yield _gauge(name, description, ["target"], (([t.name], read(t)) for t in targets))
        yield _gauge(
            "alerts_undelivered",
            "Alerts waiting for a receiver.",
            ["receiver"],
            (([one.name], one.undelivered) for one in receivers),
        )
        yield _gauge(
            "oldest_undelivered_alert_timestamp_seconds",
            "When the oldest waiting alert was ready to go.",
            ["receiver"],
            (([one.name], one.oldest_undelivered_at) for one in receivers),
        )


async def _status(ctx: Context, tally: Tally) -> Status | None:
    try:
        return await status_view.take(ctx, tally)
    except StoreUnavailable:
        return None


async def render(ctx: Context, tally: Tally) -> bytes:
    taking = asyncio.create_task(_status(ctx, tally))
    # Not a timeout, which would also wait for the driver to give up its hung connection.
    await asyncio.wait([taking], timeout=_ANSWER_WITHIN)
    status = None if taking.cancel() else taking.result()
    return generate_latest(_Gauges(ctx, status)) + generate_latest(ctx.meters.registry)
