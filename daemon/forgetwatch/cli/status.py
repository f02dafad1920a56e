"""`forgetwatch status`."""

from collections.abc import Iterator
from typing import Any

from forgetwatch.cli.client import Client
from forgetwatch.cli.output import ATTENTION, COULD_NOT_TELL, FINE, Json, finish, table, when
from forgetwatch.rules.durations import format_duration

_MARKS = {"attention": "!", "unsure": "?", "note": "-"}


def status(as_json: Json = False) -> None:
    """What needs attention, and each target's requests, budget and deadlines."""
    shown = Client().get("/v1/status")
    levels = {finding["level"] for finding in shown["findings"]}
    code = ATTENTION if "attention" in levels else COULD_NOT_TELL if "unsure" in levels else FINE
    finish(shown, as_json, _lines(shown, code), code)


def provider_pause(target: Any) -> str | None:
    """In words, if the provider has asked to be left alone. Commands keep to that too."""
    if target and target["paused_until"] and target["problem"] in ("quota", "rate_limited"):
        return f"{target['problem']}: no recall until {when(target['paused_until'])}"
    return None


def describe_pass(target: Any) -> str:
    real, planned = (
        format_duration(target[key]) for key in ("pass_seconds", "scheduled_gap_seconds")
    )
    return f"one pass takes {real}" + ("" if real == planned else f", not the scheduled {planned}")


def _lines(shown: Any, code: int) -> Iterator[str]:
    if code == FINE:
        yield "Nothing needs attention."
    for one in shown["findings"]:
        subject = f"{one['subject']}: " if one["subject"] else ""
        yield f"{_MARKS[one['level']]} {subject}{one['message']}. {one['next_step']}"
    if not shown["targets"]:
        yield "There are no targets: add one with `forgetwatch init`."
    for target in shown["targets"]:
        mark = "" if target["configured"] else ", not in this config"
        mark = ", retired" if target["retired"] else mark
        yield f"\n{target['name']} ({target['kind']}{mark})"
        cap = target["daily_calls"]
        rows = [
            ("requests", _counts(target["requests"]) or "none"),
            ("late", target["late"] and f"{target['late']:,}"),
            ("last conclusive round", when(target["last_conclusive_at"]) or "never"),
            (
                "paused",
                target["paused_until"]
                and f"until {when(target['paused_until'])} ({target['problem']})",
            ),
            ("budget", cap and f"{target['calls_left']:,} of {cap:,} daily calls left"),
            ("schedule", target["configured"] and describe_pass(target)),
            ("erasures", _counts(target["erasures"])),
            ("next purge deadline", when(target["next_deadline"])),
        ]
        yield from (f"  {line}" for line in table([row for row in rows if row[1]]))


def _counts(by_state: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in by_state.items() if count)
