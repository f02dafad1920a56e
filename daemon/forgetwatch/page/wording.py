"""Template filters: times, counts and the fixed vocabulary, as people read them."""

from collections.abc import Callable
from datetime import datetime

from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from forgetwatch.evidence.wording import words
from forgetwatch.rules.dates import format_time, parse_time
from forgetwatch.rules.durations import format_duration
from forgetwatch.words import DAY


def _seconds(page: Context, time: float | str) -> float:
    """Views hold epoch seconds; the history holds RFC 3339."""
    return parse_time(time, page["zone"]) if isinstance(time, str) else time


@pass_context
def when(page: Context, time: float | str, form: str = "%Y-%m-%d %H:%M:%S") -> Markup:
    seconds = _seconds(page, time)
    local = datetime.fromtimestamp(seconds, page["zone"]).strftime(form)
    return Markup('<time datetime="{}">{}</time>').format(format_time(seconds), local)


@pass_context
def day(page: Context, time: float | str) -> Markup:
    return when(page, time, "%Y-%m-%d")


@pass_context
def ago(page: Context, time: float | str) -> str:
    past = round(page["now"] - _seconds(page, time))
    if past == 0:
        return "just now"
    return f"{format_duration(past)} ago" if past > 0 else f"in {format_duration(-past)}"


def count(number: int, one: str = "", many: str = "") -> str:
    noun = one if number == 1 else many or (one and f"{one}s")
    return f"{number:,} {noun}".strip()


def span(seconds: float) -> str:
    """A purge deadline is counted in days, until a part of one matters."""
    return (
        count(round(seconds / DAY), "day")
        if seconds >= 3 * DAY
        else format_duration(max(seconds, 0))
    )


def prose(text: str) -> Markup:
    """Advice and errors put commands and config keys between backticks."""
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else escape(part)
        for place, part in enumerate(text.split("`"))
    )


FILTERS: dict[str, Callable[..., str]] = {
    "when": when,
    "day": day,
    "ago": ago,
    "count": count,
    "span": span,
    "words": words,
    "prose": prose,
    "duration": format_duration,
}
