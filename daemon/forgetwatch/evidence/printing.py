"""A report as printable HTML."""

from collections.abc import AsyncIterator
from functools import cache, lru_cache

import jinja2
from markupsafe import Markup, escape

from forgetwatch.evidence.report import Report
from forgetwatch.evidence.signature import Part
from forgetwatch.evidence.wording import words
from forgetwatch.rules.dates import format_time
from forgetwatch.rules.durations import format_duration


@lru_cache(1024)
def _when(time: str | None) -> Markup:
    shown = escape(time[:19].replace("T", " ") if time else "none")
    return Markup(f'<span class="time">{shown}</span>')


@lru_cache(64)
def _marked(text: str) -> Markup:
    adverse = text in ("reappeared", "lookalike", "forget_failed") or any(
        word in text for word in ("overdue", "late", "returned")
    )
    return Markup('<b class="adverse">{}</b>' if adverse else "<b>{}</b>").format(words(text))


@cache
def _template(name: str, *, is_async: bool) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("forgetwatch.evidence", "."),
        autoescape=True,
        enable_async=is_async,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"duration": format_duration, "time": format_time}
    templates.filters |= {"words": words, "when": _when, "marked": _marked}
    return templates.get_template(name)


def html(report: Report, header: Part) -> AsyncIterator[str]:
    # Only the frame waits for the database. An asynchronous template is far slower.
    frame, records = (
        _template("report.html", is_async=True),
        _template("records.html", is_async=False),
    )
    return frame.generate_async(header=header, report=report, records=records.module)
