"""What a request's runs of verdicts add up to."""

from datetime import datetime
from typing import Any

from forgetwatch.views.timelines import Timeline
from forgetwatch.words import State


def summary(
    entries: Timeline, current: dict[str, Any] | None, start: float, end: float
) -> dict[str, Any]:
    """A check that could not tell leaves a gap, and so does the time since the last one."""
    runs = [run for entry in entries if (run := _ended_run(entry))] + ([current] if current else [])
    conclusive = [run for run in runs if run["verdict"] != State.INCONCLUSIVE]
    longest, last = 0.0, start
    for run in conclusive:
        longest = max(longest, _seconds(run["first"]) - last, run["longest_gap_seconds"])
        last = _seconds(run["last"])
    return {
        "runs": runs,
        "checks": sum(run["count"] for run in runs),
        "conclusive_checks": sum(run["count"] for run in conclusive),
        "fresh_connection": bool(runs),
        "reads": sorted({read for run in runs for read in (run["reads"] or "").split(",") if read}),
        "longest_gap_seconds": round(max(longest, end - last), 3),
    }


def _ended_run(entry: dict[str, Any]) -> dict[str, Any] | None:
    run: dict[str, Any] | None = entry["detail"].get("ended_run")
    # A change of topic records any run so far, but ends only one that rested on the topic.
    if run and entry["kind"] == "topic_changed":
        return run if run["verdict"] in (State.ABSENT, State.UNPROVEN) else None
    return run


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()
