"""Commands about the daemon itself and its state."""

import os
from pathlib import Path
from typing import Annotated
lazy import asyncio

import typer
lazy import uvloop

from forgetwatch import state_dir
from forgetwatch.cli.output import ATTENTION, FINE, Json, finish, progress, table
from forgetwatch.config import file
from forgetwatch.errors import ConfigError
lazy from forgetwatch.cli.client import Settings
lazy from forgetwatch.clock import Clock
lazy from forgetwatch.config.load import load_own
lazy from forgetwatch.keys import Keys
lazy from forgetwatch.receivers import trial
lazy from forgetwatch.service.imports import load_lean
lazy from forgetwatch.service.serve import serve
lazy from forgetwatch.store import moving
lazy from forgetwatch.store.backup import back_up
lazy from forgetwatch_sandbox.demo import main


def run() -> None:
    """Run the daemon."""
    load_lean()
    uvloop.run(serve(file.find()))


def demo(
    stay: Annotated[
        bool | None, typer.Option(help="Keep the status page up. Default: on a terminal.")
    ] = None,
) -> None:
    """Watch a stand-in for Cairn: a forget, an outage and a comeback."""
    raise typer.Exit(main(os.isatty(0) and os.isatty(1) if stay is None else stay))


def test_alert(
    receiver: Annotated[str | None, typer.Argument(help="Only this receiver.")] = None,
    as_json: Json = False,
) -> None:
    """Send a test alert to each receiver, and print the answers."""
    config = load_own("receivers")
    names = [name for name in config.receivers if receiver in (None, name)]
    if not names:
        raise ConfigError(
            "the config has no such receiver" if receiver else "the config has no receivers"
        )
    answers = asyncio.run(trial.send(config, names, Clock()))
    rows = [
        (name, "ok" if answer.ok else "FAILED", answer.summary) for name, answer in answers.items()
    ]
    items = [
        {"receiver": name, "ok": one.ok, "answer": one.summary} for name, one in answers.items()
    ]
    finish(
        {"items": items},
        as_json,
        table(rows),
        FINE if all(one.ok for one in answers.values()) else ATTENTION,
    )


def backup(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="The new file.")],
    as_json: Json = False,
) -> None:
    """Make a consistent copy of the SQLite database, even while the daemon runs."""
    settings = Settings()
    if "database" in settings.raw:
        raise ConfigError("the state is in PostgreSQL: back it up with pg_dump")
    back_up(settings.state_dir / state_dir.DATABASE, path)
    key = (
        "secret_key" if "secret_key" in settings.raw else settings.state_dir / state_dir.SECRET_KEY
    )
    lines = [f"Wrote {path}. It cannot be read without {key}: keep a copy of that somewhere else."]
    finish({"path": str(path), "bytes": path.stat().st_size}, as_json, lines)


def move_state(as_json: Json = False) -> None:
    """Copy the SQLite state into the config's empty PostgreSQL database. Stop the daemon first."""
    config = load_own()
    if config.database is None:
        raise ConfigError('set database = "postgresql://..." in the config first')
    source, keys = config.state_dir / state_dir.DATABASE, Keys(config.read_secret_key())
    with state_dir.occupy(config.state_dir), progress("Copying") as advance:
        url = config.database.get_secret_value()
        rows = asyncio.run(
            moving.move(source, url, keys.public_key, lambda done: advance(done, None))
        )
    lines = [
        f"Copied {rows:,} rows.",
        f"Once the daemon runs on PostgreSQL, delete {source}: it still holds topics.",
    ]
    finish({"rows": rows}, as_json, lines)
