"""The database of the rewritten engine, which an installation reaches by a cutover.

Guessed: the form of `namespace_key`, the JSON bodies, `cairn_owner_revisions`, and the columns of
`cairn_raw_messages` apart from `content`.
"""

import json

from ..schema import Json
from ..text import fingerprint
from .layout import Layout, milliseconds
from .model import Memory

_COLUMNS = "owner_id TEXT NOT NULL, namespace_key TEXT NOT NULL"
_HERE = "owner_id = ? AND namespace_key = ?"
_OF_MEMORY = f"cairn_receipts WHERE {_HERE} AND memory_id = ?"


class LayoutB(Layout):
    APPLICATION_ID = 0x434E5854
    USER_VERSION = 8
    PRAGMAS = "PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON;"
    TABLES = f"""
        CREATE TABLE cairn_memories (
            {_COLUMNS}, id TEXT NOT NULL, revision INTEGER NOT NULL, created_at_ms INTEGER,
            updated_at_us INTEGER, historical INTEGER NOT NULL, deleted INTEGER NOT NULL,
            text_hash TEXT, legacy_hash TEXT, body TEXT,
            PRIMARY KEY (owner_id, namespace_key, id));
        CREATE INDEX cairn_memories_by_hash ON cairn_memories (owner_id, namespace_key, text_hash);
        CREATE TABLE cairn_receipts (
            {_COLUMNS}, memory_id TEXT NOT NULL, ordinal INTEGER NOT NULL, source_key TEXT,
            legacy_receipt_key TEXT, body TEXT,
            PRIMARY KEY (owner_id, namespace_key, memory_id, ordinal));
        CREATE TABLE cairn_suppression_facts (
            {_COLUMNS}, slot TEXT NOT NULL, fact_id TEXT, incarnation INTEGER, epoch INTEGER,
            created_at_ms INTEGER, action_id TEXT, body TEXT,
            PRIMARY KEY (owner_id, namespace_key, slot));
        CREATE TABLE cairn_legacy_denials ({_COLUMNS}, fingerprint TEXT NOT NULL);
        CREATE TABLE cairn_raw_messages (
            {_COLUMNS}, id TEXT, at_ms INTEGER, hidden INTEGER, content TEXT);
        CREATE TABLE cairn_owner_revisions (owner_id TEXT PRIMARY KEY, revision INTEGER NOT NULL);
        CREATE TABLE cairn_store (
            singleton INTEGER PRIMARY KEY, store_id TEXT, session_hash_key BLOB);
        INSERT INTO cairn_store VALUES (1, lower(hex(randomblob(16))), randomblob(32));
    """

    @property
    def _key(self) -> tuple[str, str]:
        return self.namespace.owner, json.dumps([self.namespace.scope, self.namespace.project])

    def live(self, *, memory_id: str | None = None, digest: str | None = None) -> list[Memory]:
        only = "AND id = ?" if memory_id else "AND text_hash = ?" if digest else ""
        rows = self.db.execute(
            "SELECT id, revision, body FROM cairn_memories"
            f" WHERE {_HERE} AND deleted = 0 {only} ORDER BY updated_at_us DESC, rowid DESC",
            (*self._key, *filter(None, [memory_id or digest])),
        )
        return [
            Memory(found, revision=revision, receipts=self._receipts(found), **json.loads(body))
            for found, revision, body in rows.fetchall()
        ]

    def _receipts(self, memory_id: str) -> list[Json]:
        query = f"SELECT body FROM {_OF_MEMORY} ORDER BY ordinal"
        return [json.loads(body) for (body,) in self.db.execute(query, (*self._key, memory_id))]

    def put(self, memory: Memory) -> None:
        key = (*self._key, memory.id)
        body = {f: getattr(memory, f) for f in ("content", "kind", "created_at", "updated_at")}
        times = (milliseconds(memory.created_at), milliseconds(memory.updated_at) * 1000)
        digest = fingerprint(memory.content)
        self.db.execute(
            "INSERT OR REPLACE INTO cairn_memories VALUES (?, ?, ?, ?, ?, ?, 0, 0, ?, ?, ?)",
            (*key, memory.revision, *times, digest, digest, _json(body)),
        )
        self.db.execute(f"DELETE FROM {_OF_MEMORY}", key)
        self.db.executemany(
            "INSERT INTO cairn_receipts VALUES (?, ?, ?, ?, ?, NULL, ?)",
            [(*key, n, r["eventId"], _json(r)) for n, r in enumerate(memory.receipts)],
        )

    def tombstone(self, memory_id: str, now: str) -> None:
        self.db.execute(
            "UPDATE cairn_memories SET deleted = 1, revision = revision + 1, updated_at_us = ?,"
            f" body = NULL, text_hash = NULL, legacy_hash = NULL WHERE {_HERE} AND id = ?",
            (milliseconds(now) * 1000, *self._key, memory_id),
        )
        self.db.execute(f"DELETE FROM {_OF_MEMORY}", (*self._key, memory_id))

    def is_suppressed(self, digest: str) -> bool:
        query = f"SELECT 1 FROM cairn_suppression_facts WHERE {_HERE} AND slot = ?"
        return bool(self.db.execute(query, (*self._key, digest)).fetchall())

    def set_suppressed(self, digest: str, suppressed: bool) -> None:
        add = (
            "INSERT OR IGNORE INTO cairn_suppression_facts (owner_id, namespace_key, slot, body)"
            " VALUES (?, ?, ?, '{}')"
        )
        remove = f"DELETE FROM cairn_suppression_facts WHERE {_HERE} AND slot = ?"
        self.db.execute(add if suppressed else remove, (*self._key, digest))

    def epoch(self) -> int:
        query = "SELECT total(revision) FROM cairn_owner_revisions WHERE owner_id = ?"
        return int(self.db.execute(query, (self.namespace.owner,)).fetchone()[0])

    def advance_epoch(self) -> None:
        query = "INSERT OR REPLACE INTO cairn_owner_revisions VALUES (?, ?)"
        self.db.execute(query, (self.namespace.owner, self.epoch() + 1))

    def save_conversation(self, conversation_id: str, text: str, at_ms: int) -> None:
        query = "INSERT INTO cairn_raw_messages VALUES (?, ?, ?, ?, 0, ?)"
        self.db.execute(query, (*self._key, conversation_id, at_ms, text))

    def hide_conversations(self, start_ms: int, end_ms: int) -> None:
        query = f"UPDATE cairn_raw_messages SET hidden = 1 WHERE {_HERE} AND at_ms BETWEEN ? AND ?"
        self.db.execute(query, (*self._key, start_ms, end_ms))

    def conversations(self) -> list[tuple[str, str]]:
        query = f"SELECT id, content FROM cairn_raw_messages WHERE {_HERE} AND NOT hidden"
        return self.db.execute(query, self._key).fetchall()


def _json(body: Json) -> str:
    # JavaScript does not escape non-ASCII text, and that decides what a scan of the file finds.
    return json.dumps(body, ensure_ascii=False)
