"""`forgetwatch import`."""

import json
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any
lazy from concurrent.futures import Future, ThreadPoolExecutor
lazy from datetime import datetime
lazy from zoneinfo import ZoneInfo

import typer

from forgetwatch.cli.client import Client
from forgetwatch.cli.output import Json, TargetName, finish, progress
from forgetwatch.cli.requests import status_of
from forgetwatch.cli.status import describe_pass
from forgetwatch.errors import Refused
from forgetwatch.rules.dates import DateOrder, format_time
from forgetwatch.words import MAX_BODY, MAX_TRACKED
lazy from forgetwatch.register import MAX_PROBLEMS, RegisterError, Row, read_register

_Rows = Callable[[Callable[[int, int | None], None]], Iterator["Row"]]


def import_register(
    target: TargetName,
    path: Annotated[
        Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False, help="CSV or JSON Lines.")
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the file, and store nothing.")
    ] = False,
    date_order: Annotated[DateOrder | None, typer.Option(help="How to read 01/02/2027.")] = None,
    encoding: Annotated[str, typer.Option(help="The file's encoding, if not UTF-8.")] = "utf-8-sig",
    as_json: Json = False,
) -> None:
    """Track every row of a register. Nothing is stored if a row is bad; repeating it is safe."""
    client = Client()
    daemon, size = client.get("/v1/status"), path.stat().st_size
    zone, now = ZoneInfo(daemon["time_zone"]), datetime.fromisoformat(daemon["now"]).timestamp()

    def rows(advance: Callable[[int, int | None], None]) -> Iterator[Row]:
        return read_register(
            path,
            zone=zone,
            order=date_order,
            now=now,
            encoding=encoding,
            progress=lambda done: advance(done, size),
        )

    result: dict[str, Any] = {
        "rows": _validate(rows, status_of(client, target)),
        "dry_run": dry_run,
    }
    if dry_run:
        finish(result, as_json, [f"{result['rows']:,} rows are fine. Nothing was stored."])
    result |= _send(target, rows)
    after = client.get("/v1/status", exact=True)
    watched = next(one for one in after["targets"] if one["name"] == target)
    line = (
        f"{result['created']:,} new, {result['known']:,} already known; {describe_pass(watched)}."
    )
    finish(result | {"pass_seconds": watched["pass_seconds"]}, as_json, [line])


def _validate(rows: _Rows, target: Any) -> int:
    """Also finds the rows that the daemon would refuse, as it stores a batch at a time."""
    count, problems = 0, []
    is_local, is_http = target["kind"] == "cairn-local", target["kind"] == "http"
    control = target["control_id"]
    spell: Callable[[str], str] = str.lower if target["kind"] == "cairn-hosted" else str
    try:
        with progress("Checking") as advance:
            for row in rows(advance):
                count += 1
                if spell(row.memory_id) == control:
                    problems.append(f"line {row.line}: that memory is the control")
                elif is_local and row.erasure_requested_at:
                    problems.append(f"line {row.line}: local Cairn has no purge process to request")
                elif is_http and not row.memory_id.strip("."):
                    problems.append(f"line {row.line}: memory_id is dots alone")
    except RegisterError as error:
        problems = error.problems + problems
    if problems:
        raise Refused(
            "bad_register", "\n".join(["nothing was stored", *problems[: MAX_PROBLEMS + 1]]), 422
        )
    return count


def _send(target: str, rows: _Rows) -> dict[str, int]:
    def body(row: Row) -> dict[str, object]:
        sent: dict[str, object] = {"target": target, "memory_id": row.memory_id, "topic": row.topic}
        if row.forgotten_at is not None:
            sent["forgotten_at"] = format_time(row.forgotten_at)
        if row.erasure_requested_at is not None:
            sent["erasure_requested_at"] = format_time(row.erasure_requested_at)
            sent["reference"] = row.reference
        return sent

    totals = Counter(created=0, known=0)
    storing: deque[Future[Any]] = deque()

    def wait_until(left: int) -> None:
        while len(storing) > left:
            answer = storing.popleft().result()
            totals.update({name: answer[name] for name in totals})

    # Two at a time, so that the daemon has the next batch ready when it has stored the last.
    with progress("Importing") as advance, ThreadPoolExecutor(2) as sender:
        for batch in _batches(map(body, rows(advance))):
            wait_until(left=1)
            storing.append(sender.submit(Client().call, "POST", "/v1/requests/batch", batch))
        wait_until(left=0)
    return dict(totals)


def _batches(bodies: Iterator[object]) -> Iterator[bytes]:
    """Each within the API's limits on rows and on bytes, and nearly full, as a commit is dear."""
    waiting: list[object] = []
    most = MAX_TRACKED
    while waiting := [*waiting, *islice(bodies, max(0, most - len(waiting)))]:
        count = min(most, len(waiting))
        sent = json.dumps({"requests": waiting[:count]}, separators=(",", ":")).encode()
        most = min(MAX_TRACKED, int(0.98 * count * MAX_BODY / len(sent)))
        if len(sent) <= MAX_BODY:
            del waiting[:count]
            yield sent
