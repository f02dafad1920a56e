"""A report as signed JSON, CSV or printable HTML."""

import csv
import io
import json
from collections.abc import AsyncIterator, Callable
from typing import Literal, NamedTuple

import jinja2

from forgetwatch.evidence.report import Coverage, Report
from forgetwatch.evidence.signature import SECTIONS, Part, Sealer, parts_of
from forgetwatch.rules.durations import format_duration
from forgetwatch.views import erasures, requests
from forgetwatch.watch.context import Context

Format = Literal["html", "csv", "json"]

_SENT_AT_A_TIME = 1 << 16
_COLUMNS = (
    *("record", "id", "target", "memory_id", "state", "reason", "outcome", "scope", "control_id"),
    *("fresh_connection", "reads", "baseline", "baseline_rank", "checks", "longest_gap_seconds"),
    *("sightings", "created_at", "forgotten_at", "checked_at", "sighted_at", "ended_at"),
    *("leftover_bytes", "erasure_id", "purge", "purge_due_at", "purge_confirmed_at"),
    *("whole_account", "memory_count", "reference", "requested_at", "due_at", "confirmed_at"),
    *("confirmation_reference", "late", "withdrawal_reason", "note"),
)


async def _json(report: Report) -> AsyncIterator[str]:
    sealer, header = Sealer(), await report.header()
    header["seal"] = sealer.seal("the header", header)
    yield f'{{"report": {json.dumps(header, indent=1)}'
    for section, records in zip(SECTIONS, (report.requests(), report.erasures()), strict=True):
        yield f',\n"{section}": ['
        separator = "\n"
        async for record in records:
            for label, part in parts_of(section, record):
                part["seal"] = sealer.seal(label, part)
            yield separator + json.dumps(record)
            separator = ",\n"
        yield "\n]"
    yield f',\n"signature": "{report.keys.sign(sealer.message)}"}}\n'


def _cell(value: object) -> object:
    if isinstance(value, dict):
        value = "; ".join(f"{name}={part}" for name, part in value.items() if part)
    elif isinstance(value, list):
        value = " ".join(value)
    # A spreadsheet would run it as a formula.
    if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@＝＋－＠")):
        return f"'{value}"
    return value


async def _csv(report: Report) -> AsyncIterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)

    def row(record: Part) -> str:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow([_cell(record.get(column)) for column in _COLUMNS])
        return buffer.getvalue()

    header = await report.header()
    # Without the byte order mark, Excel misreads anything but ASCII.
    yield "\ufeff" + row({column: column for column in _COLUMNS})
    async for record in report.requests():
        leftover = record["residue"] and record["residue"]["result"]
        yield row(
            record | {"record": "request", "leftover_bytes": leftover, "note": record["purge_note"]}
        )
    async for record in report.erasures():
        yield row(record | {"record": "erasure"})
    head = header["head"]
    notes = [
        f"Generated at {header['generated_at']}",
        f"History head: {head['seq']} {head['hash']}",
    ]
    notes += [f"{word}: {meaning}" for word, meaning in header["meanings"].items()]
    for note in notes + header["limits"]:
        yield row({"record": "note", "note": note})


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("forgetwatch.evidence", "."),
    autoescape=True,
    enable_async=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters["duration"] = format_duration


async def _html(report: Report) -> AsyncIterator[str]:
    page = _templates.get_template("report.html").generate_async(
        header=await report.header(), requests=report.requests(), erasures=report.erasures()
    )
    async for piece in page:
        yield piece


class _Form(NamedTuple):
    write: Callable[[Report], AsyncIterator[str]]
    media_type: str


FORMS: dict[Format, _Form] = {
    "html": _Form(_html, "text/html; charset=utf-8"),
    "csv": _Form(_csv, "text/csv; charset=utf-8"),
    "json": _Form(_json, "application/json"),
}


async def stream(ctx: Context, coverage: Coverage, form: Format) -> AsyncIterator[bytes]:
    """Refuses an unknown request or erasure now, before the first byte is due."""
    async with ctx.database.read() as tx:
        if coverage.request_id:
            await requests.load(tx, coverage.request_id)
        if coverage.erasure_id:
            await erasures.load(tx, coverage.erasure_id)

    async def pieces() -> AsyncIterator[bytes]:
        gathered, size = [], 0
        async with ctx.database.snapshot() as tx:
            async for piece in FORMS[form].write(Report(ctx, tx, coverage)):
                gathered.append(piece)
                if (size := size + len(piece)) > _SENT_AT_A_TIME:
                    yield "".join(gathered).encode(errors="replace")
                    gathered, size = [], 0
        yield "".join(gathered).encode(errors="replace")

    return pieces()
