"""`forgetwatch drill`."""

from contextlib import suppress
from pathlib import Path
lazy import asyncio
lazy import tempfile
lazy from dataclasses import asdict

from forgetwatch import advice
from forgetwatch.cli.client import Client, Unreachable
from forgetwatch.cli.output import ATTENTION, COULD_NOT_TELL, FINE, Json, TargetName, finish, table
from forgetwatch.cli.requests import status_of
from forgetwatch.cli.status import provider_pause
from forgetwatch.errors import ConfigError, Refused
from forgetwatch.words import State
lazy from forgetwatch.cli.direct import load_target, reading
lazy from forgetwatch.rounds import rehearsal
lazy from forgetwatch.targets.cairn_local import CairnLocal


def drill(target: TargetName, as_json: Json = False) -> None:
    """Rehearse with two invented memories: forget one, keep one, and check on a new connection."""
    store = load_target(target)
    if not (store.can("remember") and store.can("forget")):
        raise Refused(
            "cannot_drill", "a drill needs the target to have remember and forget calls", 422
        )
    pause = None
    with suppress(Unreachable, Refused, ConfigError):
        pause = provider_pause(status_of(Client(30), target))
    if pause:
        raise Refused("paused", f"nothing was written: {pause}", 424)
    with tempfile.TemporaryDirectory(prefix="forgetwatch-drill-") as folder:
        in_scratch = isinstance(store, CairnLocal)
        if isinstance(store, CairnLocal):
            store.use_scratch(Path(folder, "memory.sqlite"))
        result = asyncio.run(rehearsal.run(lambda: reading(store, report=not in_scratch)))
    left = "the kept memory" if result.state == State.ABSENT else "any memory named above"
    cleanup = "None: the scratch database is deleted." if in_scratch else f"Delete {left}."
    rows = [
        ("to be forgotten", result.forgotten_id),
        ("kept as the control", result.kept_id),
        ("baseline", "both were returned on every read" if result.baseline else "none"),
        ("forget outcome", result.outcome),
        ("on a fresh connection", f"{result.state} ({result.reason})"),
        ("next step", advice.for_state(result.state, result.reason) or "None."),
        ("clean-up", cleanup),
    ]
    code = {State.ABSENT: FINE, State.INCONCLUSIVE: COULD_NOT_TELL}.get(result.state, ATTENTION)
    finish(
        asdict(result) | {"target": target, "scope": store.place(), "scratch": in_scratch},
        as_json,
        table(rows),
        code,
    )
