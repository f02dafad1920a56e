"""This process's counters. Gauges come from the database, in `metrics`."""

from collections import Counter
from collections.abc import Iterable

import prometheus_client as prometheus

from forgetwatch import __version__
from forgetwatch.rounds.reader import Answered
from forgetwatch.rules.verdict import Verdict
from forgetwatch.targets.base import Target
from forgetwatch.words import Reason, State

prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]


class Meters:
    def __init__(self) -> None:
        self.registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)

        def counter(name: str, description: str, *labels: str) -> prometheus.Counter:
            return prometheus.Counter(f"forgetwatch_{name}", description, labels, registry=registry)

        self._checks = counter("checks", "Checks of requests.", "target", "verdict", "reason")
        self._calls = counter("calls", "Calls to targets.", "target", "read", "result")
        self.deliveries = counter("deliveries", "Attempts to send alerts.", "receiver", "result")
        self.clock_jumps = counter("clock_jumps", "Jumps of the wall clock that were noticed.")
        self._durations = prometheus.Histogram(
            "forgetwatch_call_duration_seconds",
            "Time that calls to targets took.",
            ("target", "read"),
            buckets=(0.01, 0.05, 0.25, 1, 2.5, 10, 30),
            registry=registry,
        )
        prometheus.Info("forgetwatch_build", "The running version.", registry=registry).info(
            {"version": __version__}
        )

    def start(self, targets: Iterable[Target], receivers: Iterable[str]) -> None:
        """A series that starts at zero shows its first increase."""
        for target in targets:
            self._checks.labels(target.name, State.ABSENT, Reason.NOT_RETURNED)
            for read in target.reads:
                self._calls.labels(target.name, read.name, "ok")
                self._durations.labels(target.name, read.name)
        for receiver in receivers:
            for result in ("ok", "failed"):
                self.deliveries.labels(receiver, result)

    def call(self, target: str, answered: Answered) -> None:
        failure, read = answered.reply.failure, answered.read.name
        self._calls.labels(target, read, failure.reason if failure else "ok").inc()
        self._durations.labels(target, read).observe(answered.seconds)

    def checks(self, target: str, verdicts: Counter[Verdict]) -> None:
        for verdict, count in verdicts.items():
            self._checks.labels(target, *verdict).inc(count)
