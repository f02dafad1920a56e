"""Cairn's rules for saving, correcting and forgetting, over either layout."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..schema import Json
from ..text import clean, fingerprint
from ..wire import timestamp
from .layout import HIDE_WINDOW_MS, Layout, milliseconds
from .layout_a import LayoutA
from .layout_b import LayoutB
from .model import CairnError, Memory, Namespace, is_identifier, new_id
from .sidecar import Sidecar

_LAYOUTS: dict[int, type[Layout]] = {
    LayoutA.APPLICATION_ID: LayoutA,
    LayoutB.APPLICATION_ID: LayoutB,
}


class Store:
    """One namespace of a database. A missing file becomes an empty store, as in Cairn."""

    def __init__(self, path: Path, namespace: Namespace, layout: type[Layout] = LayoutA) -> None:
        self.path = path
        self.namespace = namespace
        self.sidecar = Sidecar(path)
        if not path.exists():
            path.touch(mode=0o600)
        if path.stat().st_mode & 0o077:
            raise CairnError("unsafe_database_permissions")
        self._db = sqlite3.connect(path, timeout=5, isolation_level=None)
        try:
            self.rows = self._open(layout)(self._db, namespace)
        except BaseException:
            self.close()
            raise
        self._listing: tuple[object, list[Memory]] = (None, [])

    def _open(self, layout: type[Layout]) -> type[Layout]:
        self._db.execute("PRAGMA synchronous = OFF")
        if self._pragma("schema_version") == 0:
            with self._transaction():
                # Another process may have won the race to create it.
                if self._pragma("schema_version") == 0:
                    self._db.execute(f"PRAGMA application_id = {layout.APPLICATION_ID}")
                    self._db.execute(f"PRAGMA user_version = {layout.USER_VERSION}")
                    for statement in layout.TABLES.split(";"):
                        self._db.execute(statement)
        found = _LAYOUTS.get(self._pragma("application_id"))
        if found is None:
            raise CairnError("unsupported_store")
        self._db.executescript(found.PRAGMAS)
        return found

    def close(self) -> None:
        self._db.close()

    def get(self, memory_id: str) -> Memory | None:
        if not is_identifier(memory_id):
            raise CairnError("invalid_input")
        return next(iter(self.rows.live(memory_id=memory_id)), None)

    def live(self) -> list[Memory]:
        # Reading every row again for each page would make a long listing quadratic.
        version = (self._pragma("data_version"), self._db.total_changes)
        if self._listing[0] != version:
            self._listing = (version, self.rows.live())
        return self._listing[1]

    def live_and_forgotten(self) -> list[Memory]:
        memories = self.sidecar.forgotten(self.namespace) | {m.id: m for m in self.live()}
        return sorted(memories.values(), key=lambda memory: memory.updated_at, reverse=True)

    def remember(self, content: str, kind: str = "fact") -> Memory:
        """Saving a live memory's text again adds a receipt and raises its revision."""
        content, now = _usable(content), timestamp()
        with self._transaction():
            twin = self._twin(content)
            memory = twin or Memory(new_id(), content, kind, 0, now, now, [])
            return self._revise(memory, receipts=[*memory.receipts, _receipt(content, now)])

    def correct(self, memory_id: str, revision: int, content: str, kind: str) -> Memory:
        content = _usable(content)
        with self._transaction():
            memory = self._at_revision(memory_id, revision)
            if memory is None:
                raise CairnError("memory_not_found")
            twin = self._twin(content)
            if twin is None:
                self.rows.set_suppressed(fingerprint(memory.content), True)
            elif twin.id != memory_id:
                raise CairnError("memory_conflict")
            self._hide_conversations(memory)
            corrected = memory._replace(content=content, kind=kind)
            return self._revise(corrected, receipts=[_receipt(content, timestamp())])

    def forget(self, memory_id: str, revision: int) -> bool:
        with self._transaction():
            memory = self._at_revision(memory_id, revision)
            if memory is None:
                return False
            self.sidecar.keep_forgotten(self.namespace, memory)
            self.rows.tombstone(memory_id, timestamp())
            self.rows.set_suppressed(fingerprint(memory.content), True)
            self._hide_conversations(memory)
            self.rows.advance_epoch()
        # Layout B empties its write-ahead log here. Layout A has none.
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        return True

    def restore(self, memory_id: str) -> None:
        """Undo a forget, which no tool of Cairn's can."""
        memory = self.sidecar.forgotten(self.namespace)[memory_id]
        with self._transaction():
            self.rows.put(memory)
            self.rows.set_suppressed(fingerprint(memory.content), False)
            self.rows.advance_epoch()

    def save_conversation(self, text: str, at: str) -> None:
        with self._transaction():
            self.rows.save_conversation(new_id(), text, milliseconds(at))

    def _at_revision(self, memory_id: str, revision: int) -> Memory | None:
        memory = self.get(memory_id)
        if memory is not None and memory.revision != revision:
            raise CairnError("revision_conflict")
        return memory

    def _twin(self, content: str) -> Memory | None:
        digest = fingerprint(content)
        if self.rows.is_suppressed(digest):
            raise CairnError("memory_suppressed")
        return next(iter(self.rows.live(digest=digest)), None)

    def _revise(self, memory: Memory, receipts: list[Json]) -> Memory:
        revision = memory.revision + 1
        memory = memory._replace(revision=revision, updated_at=timestamp(), receipts=receipts)
        self.rows.put(memory)
        self.rows.advance_epoch()
        return memory

    def _hide_conversations(self, memory: Memory) -> None:
        for receipt in memory.receipts:
            saved = milliseconds(receipt["createdAt"])
            self.rows.hide_conversations(saved - HIDE_WINDOW_MS, saved + HIDE_WINDOW_MS)

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield


def _usable(content: str) -> str:
    content = clean(content)
    if not content.replace("[REDACTED]", "").strip():
        raise CairnError("invalid_input")
    return content


def _receipt(excerpt: str, now: str) -> Json:
    return {
        "id": new_id(),
        "client": "cairn-local-mcp",
        "sessionId": "explicit-tool",
        "eventId": new_id(),
        "role": "user",
        "excerpt": excerpt,
        "createdAt": now,
    }
