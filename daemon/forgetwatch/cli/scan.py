"""`forgetwatch scan`."""

import sys
from typing import Annotated
lazy import getpass

import typer

from forgetwatch.cli.client import Client
from forgetwatch.cli.output import (
    ATTENTION,
    COULD_NOT_TELL,
    FINE,
    Json,
    TargetName,
    finish,
    progress,
    table,
)
from forgetwatch.cli.requests import locate
from forgetwatch.errors import ConfigError, Failure, Refused
from forgetwatch.rules.leftovers import overall, worst_first
from forgetwatch.words import MAX_BATCH
lazy from forgetwatch import residue
lazy from forgetwatch.cli.direct import load_target

_LONGEST_PHRASE = 1 << 20
_ENDINGS = {
    "found": ("Leftover bytes found. This says nothing about recall.", ATTENTION),
    "none": ("No leftover bytes in {:,} files.", FINE),
    "unknown": ("Could not tell: not every file could be read.", COULD_NOT_TELL),
}


def _piped_phrase() -> str:
    """Decoded strictly: a phrase with replaced bytes would be found nowhere."""
    phrase = sys.stdin.buffer.read(_LONGEST_PHRASE + 1)
    if len(phrase) > _LONGEST_PHRASE:
        raise ValueError("the phrase is longer than 1 MiB")
    return phrase.decode("utf-8-sig")


def scan(
    target: TargetName,
    request: Annotated[
        str | None, typer.Option(help="Also record the result on this request.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Look in a target's files for a phrase, read from stdin so that no shell history keeps it."""
    try:
        paths = load_target(target).files()
    except Failure:
        raise Refused("store_missing", "Cairn's store was not found", 424) from None
    if not paths:
        raise ConfigError(f"targets.{target} has no `files` to scan")
    route = request and locate(Client(), [request])
    if route and Client().get(route)["target"] != target:
        raise Refused("invalid", f"that request is not on {target}", 422)
    try:
        phrase = getpass.getpass("Phrase: ") if sys.stdin.isatty() else _piped_phrase()
        with progress("Scanning") as advance:
            findings = residue.scan(paths, phrase.strip(), advance)
    except UnicodeError:
        raise Refused("invalid", "the phrase is not UTF-8", 422) from None
    except ValueError as error:
        raise Refused("invalid", str(error), 422) from None
    files = [finding._asdict() for finding in findings]
    if route:
        Client().post(
            f"{route}/scan", files=[one._asdict() for one in worst_first(findings)[:MAX_BATCH]]
        )
    result = overall(finding.result for finding in findings)
    ending, code = _ENDINGS[result]
    rows = [(one.result, one.path, one.detail or "") for one in findings if one.result != "clean"]
    finish(
        {"result": result, "files": files}, as_json, [*table(rows), ending.format(len(files))], code
    )
