"""Which of a target's files still hold a forgotten text. Reported apart from recall."""

import asyncio
import json
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from forgetwatch.errors import Failure
from forgetwatch.residue import Finding
from forgetwatch.rules.dates import format_time
from forgetwatch.rules.leftovers import overall, worst_first
from forgetwatch.store import requests
from forgetwatch.targets.base import Target
from forgetwatch.watch.changes import Changes, changing
from forgetwatch.watch.context import Context
from forgetwatch.words import MINUTE

_NAMED = 100
_SCAN_WITHIN = 5 * MINUTE


async def scan_and_record(
    ctx: Context, target: Target, actor: str, request_id: int, text: str
) -> None:
    findings: list[Finding] = []
    # With no findings the result is "could not tell".
    with suppress(Failure, ValueError, OSError):
        if not (paths := target.files()):
            return
        findings = await _scan(paths, text)
    async with changing(ctx, actor) as changes:
        await record(changes, request_id, findings)


async def _scan(paths: Sequence[Path], text: str) -> list[Finding]:
    """In a process of its own: closing a SQLite file here would drop the daemon's locks on it."""
    pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", "forgetwatch.residue", stdin=pipe, stdout=pipe, stderr=nowhere
    )
    try:
        async with asyncio.timeout(_SCAN_WITHIN):
            answer, _ = await process.communicate(
                json.dumps([list(map(str, paths)), text]).encode()
            )
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    return [Finding(*finding) for finding in json.loads(answer)]


async def record(changes: Changes, request_id: int, findings: Sequence[Finding]) -> None:
    (request,) = await requests.by_ids(changes.tx, [request_id])
    if request.ended_at:
        return
    counts = Counter[str](finding.result for finding in findings)
    result = overall(counts)
    named = [finding._asdict() for finding in worst_first(findings) if finding.result != "clean"]
    changes.edit(request)
    scanned = {"scanned_at": format_time(changes.now), "scanned": len(findings)}
    request.residue = json.dumps({"result": result, **scanned, "files": named[:_NAMED]})
    # File names can hold IDs, so the history gets only counts.
    changes.note(request.entry("files_scanned", result=result, **counts))
