"""Finding local Cairn's command and database. Nothing here writes to its files."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from forgetwatch.errors import Failure
from forgetwatch.words import Reason

_LARGEST_RECORD = 64 << 10
_CUT_OVER = "cairn-capture-"


class Installation(NamedTuple):
    command: list[str]
    database: Path
    fixed_store: bool = False
    """The newer engine serves only the database that its record names."""

    def on(self, database: Path) -> list[str]:
        """The same command for another database."""
        place = self.command.index("--db") + 1
        return [*self.command[:place], str(database), *self.command[place + 1 :]]


def default_home() -> Path:
    return Path(os.environ.get("CAIRN_MEMORY_HOME") or Path.home() / ".cairn-memory")


def from_command(command: list[str]) -> Installation:
    database = Path(command[command.index("--db") + 1]).absolute()
    # Only a cutover names a database so.
    return Installation(command, database, database.name.startswith(_CUT_OVER))


def from_record(home: Path) -> Installation:
    """Read at each launch, as an upgrade moves the engine."""
    try:
        record = _read(home / "installation.json")
        if record["state"] != "installed":
            raise ValueError("not installed")
        database = Path(record["database"]["path"])
        engine = record["engine"]["id"]
        program = "cairn-memory-local-preview/bin/cairn-memory.mjs"
        if moved := _has_cut_over(home, record):
            digest = hashlib.sha256(record["database"]["path"].encode()).hexdigest()
            attempt = record["migration"]["cutover"]["attemptId"]
            database = database.with_name(f"{_CUT_OVER}{digest}-{attempt}.sqlite")
            engine = record["migration"]["targetEngineId"]
            program = "cairn-memory-core-local-candidate/packaging/core-local/cli.mjs"
        executable = home / "engine" / engine / "app/node_modules" / program
        command = [record["node"], executable, "--db", database, "--owner", record["ownerId"]]
        if record["projectId"] is not None:
            command += ["--project", record["projectId"]]
        return Installation([os.fspath(part) for part in command], database, moved)
    except OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError:
        raise Failure(Reason.STORE_MISSING, sent=False) from None


def _has_cut_over(home: Path, record: Any) -> bool:
    if record["version"] == "cairn-local-installation-v1":
        return False
    cutover = record["migration"]["cutover"]["id"]
    activation = _read(home / f".cutover-{cutover}" / "activation.json")
    # In the middle of a cutover there is no telling which database the assistant reads.
    if record["version"] != "cairn-local-installation-v2" or activation["phase"] != "active":
        raise ValueError("unknown or unfinished installation")
    return True


def _read(path: Path) -> Any:
    with path.open("rb") as file:
        return json.loads(file.read(_LARGEST_RECORD))
