"""The rows that local Cairn keeps for forgotten memories, read without writing to its store."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

from forgetwatch.rules.dates import parse_time

_TRIES = 5


class Unreadable(Exception):
    """The store's layout is unknown, or its file cannot be read now."""


class _Layout(NamedTuple):
    table: str
    namespace: str
    updated: str
    versions: frozenset[int]


_LAYOUTS = {
    0x43414952: _Layout(
        "memories",
        "owner_id, scope, project_id",
        "updated_at",
        frozenset([*range(1, 35), 38, 48, 51, 52, 53]),
    ),
    0x434E5854: _Layout(
        "cairn_memories", "owner_id, namespace_key", "updated_at_us", frozenset(range(1, 9))
    ),
}


def last_writes(database: Path) -> dict[str, tuple[int, int, int]]:
    """By the suffix of each of the store's files. It differs once the store has been written."""
    found = {}
    for suffix in ("", "-wal", "-journal"):
        with suppress(OSError):
            stat = Path(f"{database.resolve()}{suffix}").stat()
            found[suffix] = stat.st_ino, stat.st_size, stat.st_mtime_ns
    return found


def forgotten(database: Path, control_id: str) -> dict[str, float | None]:
    """The ID and time of each forget in the control's namespace."""

    def ask(connection: sqlite3.Connection, layout: _Layout, rows: str) -> dict[str, float | None]:
        query = f"SELECT id, {layout.updated} {rows} AND deleted = 1 AND id != :control"
        found = connection.execute(query, {"control": control_id}).fetchall()
        return {str(memory_id): _time(updated) for memory_id, updated in found}

    return _read(database, control_id, ask)


def never_existed(database: Path, control_id: str, memory_ids: Sequence[str]) -> set[str]:
    def ask(connection: sqlite3.Connection, _: _Layout, rows: str) -> set[str]:
        query = f"SELECT 1 {rows} AND id = :id"
        return {
            memory_id
            for memory_id in memory_ids
            if not connection.execute(query, {"control": control_id, "id": memory_id}).fetchone()
        }

    return _read(database, control_id, ask)


def _read[T](
    database: Path, control_id: str, ask: Callable[[sqlite3.Connection, _Layout, str], T]
) -> T:
    """Even a read-only connection leaves `-wal` and `-shm` files beside a store that had none.

    So a store at rest is opened as immutable, and read again if it was written meanwhile.
    """
    for _ in range(_TRIES):
        before = last_writes(database)
        at_rest = list(before) == [""]
        uri = f"{database.absolute().as_uri()}?mode=ro&immutable={int(at_rest)}"
        answer: T | Unreadable
        try:
            with closing(sqlite3.connect(uri, uri=True, timeout=2)) as connection:
                answer = ask(connection, *_namespace(connection, control_id))
        except Unreadable as error:
            answer = error
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
            known = name != "SQLITE_ERROR"
            answer = Unreadable(f"cannot read the store ({name})" if known else "unknown layout")
        if at_rest and last_writes(database) != before:
            continue
        if isinstance(answer, Unreadable):
            raise answer
        return answer
    raise Unreadable("the store was written during every read")


def _namespace(connection: sqlite3.Connection, control_id: str) -> tuple[_Layout, str]:
    """The control's row names the namespace, so the format of its key need not be known."""
    application = connection.execute("PRAGMA application_id").fetchone()[0]
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    layout = _LAYOUTS.get(application)
    if layout is None or version not in layout.versions:
        raise Unreadable(f"unknown layout (application {application}, version {version})")
    control = f"SELECT {layout.namespace} FROM {layout.table} WHERE id = :control"
    if not connection.execute(control, {"control": control_id}).fetchone():
        raise Unreadable("the control is not in the store")
    return layout, f"FROM {layout.table} WHERE ({layout.namespace}) = ({control})"


def _time(updated: object) -> float | None:
    if isinstance(updated, int):
        return updated / 1e6 if updated > 0 else None
    with suppress(ValueError):
        return parse_time(str(updated), UTC)
    return None
