"""The database of the engine that ships with installer 0.6.x.

The columns of the `raw_*` tables, apart from `raw_parts.sealed`, are guesses.
"""

from ..schema import Json
from ..text import fingerprint
from .layout import Layout
from .model import Memory

_COLUMNS = "owner_id TEXT NOT NULL, scope TEXT NOT NULL, project_id TEXT NOT NULL"
_HERE = "owner_id = ? AND scope = ? AND project_id = ?"
_RECEIPT_FIELDS = ("id", "client", "sessionId", "eventId", "role", "excerpt", "createdAt")
_RECEIPT_COLUMNS = "id, client, session_id, event_id, role, excerpt, created_at"


class LayoutA(Layout):
    APPLICATION_ID = 0x43414952
    USER_VERSION = 29
    # Cairn leaves secure_delete alone. Some builds of SQLite default to on, which would wipe the
    # old bytes that Cairn says may remain.
    PRAGMAS = "PRAGMA secure_delete = OFF;"
    TABLES = f"""
        CREATE TABLE memories (
            id TEXT PRIMARY KEY, {_COLUMNS}, fingerprint TEXT NOT NULL, content TEXT,
            kind TEXT NOT NULL, origin TEXT NOT NULL, confidence REAL NOT NULL,
            revision INTEGER NOT NULL, deleted INTEGER NOT NULL,
            created_at TEXT NOT NULL, updated_at TEXT NOT NULL,
            filing_status TEXT NOT NULL, currentness TEXT NOT NULL,
            CHECK ((deleted = 1) = (content IS NULL)));
        CREATE INDEX memories_by_fingerprint ON memories (fingerprint);
        CREATE TABLE receipts (
            id TEXT PRIMARY KEY, memory_id TEXT NOT NULL, receipt_key TEXT NOT NULL, client TEXT,
            session_id TEXT, event_id TEXT, role TEXT, excerpt TEXT, created_at TEXT);
        CREATE INDEX receipts_by_memory ON receipts (memory_id);
        CREATE TABLE suppressed (
            {_COLUMNS}, fingerprint TEXT NOT NULL,
            PRIMARY KEY (owner_id, scope, project_id, fingerprint));
        CREATE TABLE namespace_epochs (
            {_COLUMNS}, epoch INTEGER NOT NULL, PRIMARY KEY (owner_id, scope, project_id));
        CREATE TABLE store_metadata (
            singleton INTEGER PRIMARY KEY, store_id TEXT, cursor_secret TEXT);
        INSERT INTO store_metadata
            VALUES (1, lower(hex(randomblob(16))), lower(hex(randomblob(32))));
        CREATE TABLE memory_supersessions (
            {_COLUMNS}, previous_memory_id TEXT, previous_revision INTEGER,
            replacement_memory_id TEXT, replacement_revision INTEGER, receipt_ids TEXT);
        CREATE TABLE staged_capture_evidence (
            {_COLUMNS}, client TEXT, event_id TEXT, state TEXT, created_at TEXT, expires_at TEXT,
            payload TEXT, payload_bytes INTEGER);
        CREATE TABLE raw_conversations (id TEXT PRIMARY KEY, {_COLUMNS}, at_ms INTEGER);
        CREATE TABLE raw_messages (id TEXT PRIMARY KEY, conversation_id TEXT, role TEXT);
        CREATE TABLE raw_parts (message_id TEXT, ordinal INTEGER, sealed BLOB);
        CREATE TABLE raw_session_fences (conversation_id TEXT PRIMARY KEY);
        CREATE TABLE local_raw_hide_windows ({_COLUMNS}, start_ms INTEGER, end_ms INTEGER);
    """

    @property
    def _key(self) -> tuple[str, str, str]:
        return self.namespace.owner, self.namespace.scope, self.namespace.project or ""

    def live(self, *, memory_id: str | None = None, digest: str | None = None) -> list[Memory]:
        only = "AND id = ?" if memory_id else "AND fingerprint = ?" if digest else ""
        rows = self.db.execute(
            "SELECT id, content, kind, revision, created_at, updated_at FROM memories"
            f" WHERE {_HERE} AND deleted = 0 {only} ORDER BY updated_at DESC, rowid DESC",
            (*self._key, *filter(None, [memory_id or digest])),
        )
        return [Memory._make((*row, self._receipts(row[0]))) for row in rows.fetchall()]

    def _receipts(self, memory_id: str) -> list[Json]:
        query = f"SELECT {_RECEIPT_COLUMNS} FROM receipts WHERE memory_id = ? ORDER BY rowid"
        rows = self.db.execute(query, (memory_id,))
        return [dict(zip(_RECEIPT_FIELDS, row, strict=True)) for row in rows]

    def put(self, memory: Memory) -> None:
        body = (fingerprint(memory.content), memory.content, memory.kind, memory.revision)
        self.db.execute(
            "INSERT OR REPLACE INTO memories"
            " VALUES (?, ?, ?, ?, ?, ?, ?, 'explicit', 1, ?, 0, ?, ?, 'unfiled', 'current')",
            (memory.id, *self._key, *body, memory.created_at, memory.updated_at),
        )
        self.db.execute("DELETE FROM receipts WHERE memory_id = ?", (memory.id,))
        self.db.executemany(
            f"INSERT INTO receipts (memory_id, receipt_key, {_RECEIPT_COLUMNS})"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(memory.id, r["eventId"], *(r[f] for f in _RECEIPT_FIELDS)) for r in memory.receipts],
        )

    def tombstone(self, memory_id: str, now: str) -> None:
        self.db.execute(
            "UPDATE memories SET content = NULL, deleted = 1, revision = revision + 1,"
            " updated_at = ? WHERE id = ?",
            (now, memory_id),
        )
        self.db.execute("DELETE FROM receipts WHERE memory_id = ?", (memory_id,))
        self.db.execute(f"DELETE FROM staged_capture_evidence WHERE {_HERE}", self._key)

    def is_suppressed(self, digest: str) -> bool:
        query = f"SELECT 1 FROM suppressed WHERE {_HERE} AND fingerprint = ?"
        return bool(self.db.execute(query, (*self._key, digest)).fetchall())

    def set_suppressed(self, digest: str, suppressed: bool) -> None:
        add = "INSERT OR IGNORE INTO suppressed VALUES (?, ?, ?, ?)"
        remove = f"DELETE FROM suppressed WHERE {_HERE} AND fingerprint = ?"
        self.db.execute(add if suppressed else remove, (*self._key, digest))

    def epoch(self) -> int:
        query = f"SELECT total(epoch) FROM namespace_epochs WHERE {_HERE}"
        return int(self.db.execute(query, self._key).fetchone()[0])

    def advance_epoch(self) -> None:
        query = "INSERT OR REPLACE INTO namespace_epochs VALUES (?, ?, ?, ?)"
        self.db.execute(query, (*self._key, self.epoch() + 1))

    def save_conversation(self, conversation_id: str, text: str, at_ms: int) -> None:
        run = self.db.execute
        key = self._key
        run("INSERT INTO raw_conversations VALUES (?, ?, ?, ?, ?)", (conversation_id, *key, at_ms))
        run("INSERT INTO raw_messages VALUES (?, ?, 'user')", (conversation_id, conversation_id))
        run("INSERT INTO raw_parts VALUES (?, 0, ?)", (conversation_id, text.encode()))

    def hide_conversations(self, start_ms: int, end_ms: int) -> None:
        window = (*self._key, start_ms, end_ms)
        self.db.execute("INSERT INTO local_raw_hide_windows VALUES (?, ?, ?, ?, ?)", window)
        self.db.execute(
            "INSERT OR IGNORE INTO raw_session_fences"
            f" SELECT id FROM raw_conversations WHERE {_HERE} AND at_ms BETWEEN ? AND ?",
            window,
        )

    def conversations(self) -> list[tuple[str, str]]:
        return self.db.execute(
            "SELECT id, CAST(sealed AS TEXT) FROM raw_conversations JOIN raw_parts"
            f" ON message_id = id WHERE {_HERE} AND id NOT IN raw_session_fences",
            self._key,
        ).fetchall()
