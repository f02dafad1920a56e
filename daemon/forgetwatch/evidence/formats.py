"""A report as signed JSON, CSV or printable HTML."""

import csv
import io
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from typing import Literal, NamedTuple

from forgetwatch.evidence import printing
from forgetwatch.evidence.report import Coverage, Report
from forgetwatch.evidence.signature import SECTIONS, Part, Sealer, parts_of
from forgetwatch.watch.context import Context

Format = Literal["html", "csv", "json"]

_SENT_AT_A_TIME = 1 << 16
_COLUMNS = (
    *("record", "id", "target", "memory_id", "state", "reason", "state_at_end", "outcome"),
    *("scope", "control_id", "fresh_connection", "reads", "baseline", "baseline_rank", "checks"),
    *("conclusive_checks", "longest_gap_seconds", "sightings", "created_at", "forgotten_at"),
    *("checked_at", "sighted_at", "ended_at", "leftover_bytes", "erasure_id", "purge"),
    *("purge_due_at", "purge_confirmed_at", "whole_account", "memory_count", "reference"),
    *("requested_at", "due_at", "confirmed_at", "confirmation_reference", "reply_digest", "late"),
    *("withdrawn_at", "withdrawal_reason", "note"),
)
# A spreadsheet that splits at semicolons or tabs starts a cell after each, quoted or not.
_BEFORE_FORMULA = re.compile(r'(?:^|(?<=[;\t]))(?=[\s"]*[=+\-@＝＋－＠])')


async def _json(report: Report, header: Part) -> AsyncIterator[str]:
    sealer = Sealer()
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
    return _BEFORE_FORMULA.sub("'", value) if isinstance(value, str) else value


async def _csv(report: Report, header: Part) -> AsyncIterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)

    def row(record: Part) -> str:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow([_cell(record.get(column)) for column in _COLUMNS])
        return buffer.getvalue()

    # Without the byte order mark, Excel misreads anything but ASCII.
    yield "\ufeff" + row({column: column for column in _COLUMNS})
    async for record in report.requests():
        leftover = record["residue"] and record["residue"]["result"]
        yield row(
            record | {"record": "request", "leftover_bytes": leftover, "note": record["purge_note"]}
        )
    async for record in report.erasures():
        yield row(record | {"record": "erasure"})
        for memory_id in record["memory_ids"] or ():
            named = {"target": record["target"], "memory_id": memory_id, "erasure_id": record["id"]}
            yield row(named | {"record": "erasure_memory"})
    head = header["head"]
    notes = [
        f"Generated at {header['generated_at']}",
        f"History head: {head['seq']} {head['hash']}",
    ]
    notes += [f"{word}: {meaning}" for word, meaning in header["meanings"].items()]
    for note in notes + header["limits"]:
        yield row({"record": "note", "note": note})


class _Form(NamedTuple):
    write: Callable[[Report, Part], AsyncIterator[str]]
    media_type: str


FORMS: dict[Format, _Form] = {
    "html": _Form(printing.html, "text/html; charset=utf-8"),
    "csv": _Form(_csv, "text/csv; charset=utf-8"),
    "json": _Form(_json, "application/json"),
}


async def stream(ctx: Context, coverage: Coverage, form: Format) -> AsyncGenerator[bytes]:
    """Any refusal comes before the first piece."""
    gathered, size = [], 0
    async with ctx.database.snapshot() as tx:
        report = Report(ctx, tx, coverage)
        async for piece in FORMS[form].write(report, await report.header()):
            gathered.append(piece)
            if (size := size + len(piece)) > _SENT_AT_A_TIME:
                yield "".join(gathered).encode(errors="replace")
                gathered, size = [], 0
    yield "".join(gathered).encode(errors="replace")
