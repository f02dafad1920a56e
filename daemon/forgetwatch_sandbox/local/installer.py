"""The files that Cairn's installer leaves in a home, with Python in the place of Node."""

import hashlib
import json
import sys
from pathlib import Path

from ..schema import Json
from ..wire import timestamp
from .model import Namespace, new_id

_ENGINE_A = "0.6.11-a1b2c3d4e5f6"
_ENGINE_B = "0.7.0-f6e5d4c3b2a1"
_PACKAGE_A = "cairn-memory-local-preview"
_PACKAGE_B = "cairn-memory-core-local-candidate"

# The path is spelt out because a client may start the server with an almost empty environment.
_LAUNCHER = """\
import sys

sys.path.insert(0, {source!r})
from forgetwatch_sandbox.local.cli import main

sys.exit(main(sys.argv[1:], {managed!r}))
"""


def options(database: Path, namespace: Namespace) -> dict[str, str]:
    project = {"--project": namespace.project} if namespace.project else {}
    return {"--db": str(database), "--owner": namespace.owner} | project


def install(home: Path, namespace: Namespace) -> tuple[Path, Path]:
    """Write a v1 installation, and return its executable and database path."""
    database = home / "data" / "memory.sqlite"
    home.mkdir(mode=0o700, parents=True)
    database.parent.mkdir(mode=0o700)
    executable = _write_launcher(home, _ENGINE_A, f"{_PACKAGE_A}/bin/cairn-memory.mjs", None)
    identity = {"ownerId": namespace.owner, "projectId": namespace.project}
    vector = {"engineId": _ENGINE_A, "node": sys.executable, "databasePath": str(database)}
    claude = {"server": "cairn-local", "scope": "user", "home": str(home.parent)}
    record = {
        "version": "cairn-local-installation-v1",
        "state": "installed",
        "installerVersion": "0.6.11",
        **identity,
        "database": {"path": str(database), "external": False},
        "engine": {
            "id": _ENGINE_A,
            "package": _PACKAGE_A,
            "packageVersion": "0.0.0-preview.1",
            "sha256": hashlib.sha256(executable.read_bytes()).hexdigest(),
        },
        "node": sys.executable,
        "operation": None,
        "clients": {"claude": claude | {"vector": vector | identity}, "codex": None},
        "createdAt": timestamp(),
        "updatedAt": timestamp(),
    }
    _write_json(home / "installation.json", record)
    return executable, database


def cut_over(home: Path, namespace: Namespace) -> tuple[Path, Path]:
    """Turn a v1 installation into v2, and return the executable and database path now in use.

    As in Cairn, the record's `database` and `engine` go on describing the old ones.
    """
    record = json.loads((home / "installation.json").read_text(encoding="utf-8"))
    old = record["database"]["path"]
    cutover = {"id": new_id(), "attemptId": new_id()}
    digest = hashlib.sha256(old.encode()).hexdigest()
    database = Path(old).with_name(f"cairn-capture-{digest}-{cutover['attemptId']}.sqlite")
    entry = f"{_PACKAGE_B}/packaging/core-local/cli.mjs"
    executable = _write_launcher(home, _ENGINE_B, entry, options(database, namespace))
    record["version"] = "cairn-local-installation-v2"
    record["migration"] = {"targetEngineId": _ENGINE_B, "cutover": cutover}
    _write_json(home / "installation.json", record)
    _write_json(home / f".cutover-{cutover['id']}" / "activation.json", {"phase": "active"})
    return executable, database


def _write_launcher(home: Path, engine: str, entry: str, managed: dict[str, str] | None) -> Path:
    path = home / "engine" / engine / "app" / "node_modules" / entry
    _write(path, _LAUNCHER.format(source=str(Path(__file__).parents[2]), managed=managed))
    return path


def _write_json(path: Path, value: Json) -> None:
    _write(path, json.dumps(value))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    path.write_text(text, encoding="utf-8")
