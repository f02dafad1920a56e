"""`forgetwatch report` and `forgetwatch verify`."""

import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal
lazy import asyncio
lazy from contextlib import aclosing

import typer
lazy from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from forgetwatch.cli.client import Client
from forgetwatch.cli.output import ATTENTION, Json, finish
from forgetwatch.cli.requests import locate
from forgetwatch.errors import ConfigError, Refused
lazy from forgetwatch.config.load import load_own
lazy from forgetwatch.evidence import audit
lazy from forgetwatch.evidence.saving import whole_file
lazy from forgetwatch.evidence.signature import Altered, check_report, parse_public_key
lazy from forgetwatch.keys import Keys
lazy from forgetwatch.rules.chain import Head
lazy from forgetwatch.store.database import Database

_BY_SUFFIX = {".html": "html", ".htm": "html", ".csv": "csv"}


def report(
    request: Annotated[
        str | None, typer.Option(help="One request: its number or memory ID.")
    ] = None,
    erasure: Annotated[
        int | None, typer.Option(help="One erasure, with the requests that it covers.")
    ] = None,
    target: Annotated[str | None, typer.Option(help="Only this target, for a period.")] = None,
    since: Annotated[str | None, typer.Option(help="The period's start.")] = None,
    until: Annotated[str | None, typer.Option(help="The period's end, not included.")] = None,
    form: Annotated[
        Literal["html", "csv", "json"] | None,
        typer.Option("--format", help="Default: from the output's name, else signed JSON."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="Default: stdout.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
) -> None:
    """Write a report for a request, an erasure or a period."""
    client = Client()
    number = request and locate(client, [request]).rpartition("/")[2]
    named = _BY_SUFFIX.get(output.suffix.lower()) if output and not as_json else None
    asked = {
        "request": number,
        "erasure": erasure,
        "target": target,
        "since": since,
        "until": until,
    }
    response = client.open("GET", "/v1/report", None, format=form or named or "json", **asked)
    with whole_file(output) if output else nullcontext(sys.stdout.buffer) as file:
        while piece := client.read(response):
            file.write(piece)


def verify(
    report: Annotated[
        Path | None,
        typer.Argument(metavar="[REPORT]", exists=True, dir_okay=False, help="A JSON report."),
    ] = None,
    public_key: Annotated[
        str | None,
        typer.Option(help="The key in base64, or a file that holds it. Default: this daemon's."),
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="An earlier report, to expose a rollback."),
    ] = None,
    database: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A backup, in place of the live database."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Check a signed report offline, or else the database's history. Needs no daemon."""
    if report and (against or database):
        raise Refused("invalid", "--against and --database check a database, not a report", 422)
    key = _public_key(public_key)
    try:
        if report:
            head = _check_report(report, key)
        else:
            earlier = _check_report(against, key) if against else None
            head = _check_database(database, key, earlier)
    except Altered as altered:
        finish(
            {"valid": False, "problem": str(altered)}, as_json, [f"FAILED: {altered}"], ATTENTION
        )
    what = (
        "The report is whole and signed."
        if report
        else "The history is whole and its head is signed."
    )
    finish(
        {"valid": True, "head": head._asdict()},
        as_json,
        [f"{what} Head: entry {head.seq}, {head.hash}"],
    )


def _public_key(given: str | None) -> Ed25519PublicKey:
    if given is None:
        try:
            return parse_public_key(Keys(load_own().read_secret_key()).public_key)
        except ConfigError as error:
            raise ConfigError(
                f"give --public-key, as the daemon's is not at hand ({error})"
            ) from None
    try:
        return parse_public_key(Path(given).read_text() if os.path.lexists(given) else given)
    except ValueError, OSError:
        raise ConfigError(
            "--public-key must be an Ed25519 key in base64, or a file that holds one"
        ) from None


def _check_report(path: Path, key: Ed25519PublicKey) -> Head:
    try:
        return Head(**check_report(path.read_bytes(), key)["report"]["head"])
    except Altered as altered:
        raise Altered(f"{path}: {altered}") from None


def _check_database(path: Path | None, key: Ed25519PublicKey, earlier: Head | None) -> Head:
    async def check() -> Head:
        location = path.absolute() if path else load_own().database_location
        database = Database(location, read_only=True)
        async with aclosing(database), database.snapshot() as tx:
            return await audit.check(tx, key, earlier)

    return asyncio.run(check())
