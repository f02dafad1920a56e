"""The rows that local Cairn keeps for forgotten memories, read without writing to its store."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

from forgetwatch.rules.dates import parse_time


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


@contextmanager
def _namespace(
    database: Path, control_id: str
) -> Iterator[tuple[sqlite3.Connection, _Layout, str]]:
    """The control's row names the namespace, so the format of its key need not be known."""
    try:
        uri = f"{database.as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=2)) as connection:
            application = connection.execute("PRAGMA application_id").fetchone()[0]
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            layout = _LAYOUTS.get(application)
            if layout is None or version not in layout.versions:
                raise Unreadable(f"unknown layout (application {application}, version {version})")
            control = f"SELECT {layout.namespace} FROM {layout.table} WHERE id = :control"
            if not connection.execute(control, {"control": control_id}).fetchone():
                raise Unreadable("the control is not in the store")
            yield (
                connection,
                layout,
                f"FROM {layout.table} WHERE ({layout.namespace}) = ({control})",
            )
    except sqlite3.Error as error:
        known = getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_ERROR
        raise Unreadable(
            f"cannot read the store ({error.sqlite_errorname})" if known else "unknown layout"
        ) from None


def forgotten(database: Path, control_id: str) -> dict[str, float | None]:
    """The ID and time of each forget in the control's namespace."""
    with _namespace(database, control_id) as (connection, layout, rows):
        query = f"SELECT id, {layout.updated} {rows} AND deleted = 1"
        found = connection.execute(query, {"control": control_id}).fetchall()
    return {str(memory_id): _time(updated) for memory_id, updated in found}


def never_existed(database: Path, control_id: str, memory_ids: Sequence[str]) -> set[str]:
    with _namespace(database, control_id) as (connection, _, rows):
        query = f"SELECT 1 {rows} AND id = :id"
        return {
            memory_id
            for memory_id in memory_ids
            if not connection.execute(query, {"control": control_id, "id": memory_id}).fetchone()
        }


def _time(updated: object) -> float | None:
    if isinstance(updated, int):
        return updated / 1e6
    with suppress(ValueError):
        return parse_time(str(updated), UTC)
    return None
